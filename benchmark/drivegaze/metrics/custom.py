"""Metrics that a record carries with their code: `facts`, installed functions and users' own."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.digests import digest
from drivegaze.metrics.catalog import ALWAYS_COMPUTED, FACTS, fact_metrics
from drivegaze.metrics.metric import Metric, needs_of
from drivegaze.metrics.text.pooling import METEOR_COUNTS
from drivegaze.models.modules import UserModules
from drivegaze.models.registry import describe, registered
from drivegaze.models.sources import code_digest

_COLUMNS = (
    "frames",
    "videos",
    "video",
    "frame",
    "id",
    "items",
    "all",
    *METEOR_COUNTS,
)  # of records and tables
_BLEU_COUNTS = ("bleu_matches", "bleu_ngrams", "bleu_reference_length")


@dataclass(frozen=True)
class MetricFunction:
    """A metric with the function that computes it, for one frame or for a batch of texts.

    Attributes:
        beside: More metrics, for which a batched function gives a column each after the first.
    """

    metric: Metric
    function: Callable[..., Any]
    beside: tuple[Metric, ...] = ()

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (self.metric, *self.beside)

    def __call__(self, *arguments: object, **named: object) -> float:
        """The score; NaN if the function finds it undefined, by returning None or NaN."""
        with self.blamed():
            value = self.function(*arguments, **named)
            value = math.nan if value is None else float(value)
        if math.isinf(value):
            raise InputError(f"The metric {self.metric.key} is infinite. Give it an epsilon, or return None.")
        return value

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report any error as this metric's."""
        try:
            yield
        except Exception as error:
            raise InputError(f"The metric {self.metric.key} gave no number: {describe(error)}") from error


def load_metrics(given: Iterable[Any]) -> list[MetricFunction]:
    """Load functions, or their names. A built-in metric is always computed, so its name adds nothing."""
    loaded: list[MetricFunction] = []
    taken: dict[str, Metric] = {}
    for found in filter(
        None, map(_load, [given] if isinstance(given, str | Path) or callable(given) else given)
    ):
        loaded += [found] * (found.metric.key not in taken)
        for metric in found.metrics:
            if taken.setdefault(metric.key, metric) != metric:
                raise InputError(f"Two metrics are called '{metric.key}'. Rename one of the functions.")
    return loaded


def with_facts(added: Sequence[MetricFunction]) -> list[MetricFunction]:
    """The metrics of a benchmark with texts: `facts`, unless the user's own replaces it, and those added."""
    return [*added] if any(each.metric.key == FACTS for each in added) else [facts_function(), *added]


def facts_function(vocabulary: str | Path | None = None) -> MetricFunction:
    """The metric `facts`. With a user's vocabulary, it has the name of that file."""
    from drivegaze.metrics.text.facts.lexicon import load_lexicon
    from drivegaze.metrics.text.facts.scoring import FactScorer

    key = FACTS if vocabulary is None else re.sub(r"\W", "_", Path(vocabulary).stem)
    lexicon = load_lexicon(vocabulary)
    metric, *beside = fact_metrics(key, lexicon.code)
    return MetricFunction(metric, FactScorer(lexicon), tuple(beside))


def is_vocabulary(given: object) -> bool:
    return isinstance(given, str | Path) and str(given).casefold().endswith(".toml")


def _load(given: Any) -> MetricFunction | None:
    if isinstance(given, MetricFunction):
        return given
    if is_vocabulary(given):
        if (found := facts_function(given)).metric.key != FACTS:
            _require_free_name(found.metric.key, "file")
        return found
    function, key, version = given, getattr(given, "__name__", ""), ""
    try:
        if isinstance(given, str) and ":" in given:
            source, _, key = given.rpartition(":")
            function = UserModules(source).load(key)
        elif isinstance(given, str):
            points = registered("metrics")
            if (key := choose(given, [*ALWAYS_COMPUTED, *points], "metric")) in ALWAYS_COMPUTED:
                return None
            function, version = points[key].load(), getattr(points[key].dist, "version", "")
        if not (callable(function) and needs_of(function)):
            raise TypeError("it must be a function of (prediction, truth), or of (candidate, references)")
        _require_free_name(key, "function")
        code = getattr(function, "signature", "") or digest(code_digest(function), version)[:12]
        return MetricFunction(Metric.of(function, key, str(code)), function)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"The metric '{key or given}' could not be loaded: {describe(error)}") from error


def _require_free_name(key: str, named_after: str) -> None:
    if (
        not key.isidentifier()
        or key.casefold() in (*ALWAYS_COMPUTED, *_COLUMNS)
        or key.startswith(_BLEU_COUNTS)
    ):
        raise InputError(f"A metric of your own cannot be called '{key}'. Rename the {named_after}.")

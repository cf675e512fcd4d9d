"""Metrics that users add: plain functions, named as `file.py:name` or by an entry point."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.digests import digest
from drivegaze.metrics.catalog import BUILT_IN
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
    """A metric with the function that computes it for one frame."""

    metric: Metric
    function: Callable[..., Any]

    def __call__(self, *arguments: object, **named: object) -> float:
        """The score; NaN if the function finds it undefined, by returning None or NaN."""
        try:
            value = self.function(*arguments, **named)
            value = math.nan if value is None else float(value)
        except Exception as error:
            raise InputError(f"The metric {self.metric.key} gave no number: {describe(error)}") from error
        if math.isinf(value):
            raise InputError(f"The metric {self.metric.key} is infinite. Give it an epsilon, or return None.")
        return value


def load_metrics(given: Iterable[Any]) -> list[MetricFunction]:
    """Load functions, or their names. A built-in metric is always computed, so its name adds nothing."""
    loaded: dict[str, MetricFunction] = {}
    for each in [given] if isinstance(given, str) or callable(given) else given:
        if (found := _load(each)) and loaded.setdefault(found.metric.key, found).metric != found.metric:
            raise InputError(f"Two metrics are called '{found.metric.key}'. Rename one of the functions.")
    return list(loaded.values())


def _load(given: Any) -> MetricFunction | None:
    if isinstance(given, MetricFunction):
        return given
    function, key, version = given, getattr(given, "__name__", ""), ""
    try:
        if isinstance(given, str) and ":" in given:
            source, _, key = given.rpartition(":")
            function = UserModules(source).load(key)
        elif isinstance(given, str):
            points = registered("metrics")
            if (key := choose(given, [*BUILT_IN, *points], "metric")) in BUILT_IN:
                return None
            function, version = points[key].load(), getattr(points[key].dist, "version", "")
        if not (callable(function) and needs_of(function)):
            raise TypeError("it must be a function of (prediction, truth), or of (candidate, references)")
        if not key.isidentifier() or key.casefold() in (*BUILT_IN, *_COLUMNS) or key.startswith(_BLEU_COUNTS):
            raise InputError(f"A metric of your own cannot be called '{key}'. Rename the function.")
        return MetricFunction(Metric.of(function, key, digest(code_digest(function), version)[:12]), function)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"The metric '{key or given}' could not be loaded: {describe(error)}") from error

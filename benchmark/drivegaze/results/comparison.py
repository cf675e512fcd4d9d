"""Whether one result is better or worse than another, and the gate built on that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from drivegaze.common.errors import InputError, choose
from drivegaze.metrics.catalog import find_metric
from drivegaze.results.entries import (
    PRIMARY,
    Entry,
    find_versions,
    only_benchmark,
    require_same_frames,
)
from drivegaze.results.record import Signature
from drivegaze.results.result import Names, Result, split_names
from drivegaze.results.statistics import AVERAGES

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["better", "worse", "no evidence", "too few videos"]
Reference = Result | Entry | str | Path


@dataclass(frozen=True)
class Gate:
    """A regression is a gated metric that is significantly and materially worse, overall or in a stratum.

    Attributes:
        metrics: The gated metrics; by default KLD for maps and CIDEr-R for texts.
        alpha: The chance of any false verdict among all their tests, held by Holm's correction.
        min_relative: The smallest loss that matters, as a share of the old value.
        min_absolute: The same in the metric's own units. A loss must reach both.
        average: Over "frames", or over the means of "videos".
    """

    metrics: Names = None
    alpha: float = 0.05
    min_relative: float = 0.01
    min_absolute: float = 0.0
    average: str = "frames"

    def __post_init__(self) -> None:
        if not (0 < self.alpha < 1 and 0 <= self.min_relative < np.inf and 0 <= self.min_absolute < np.inf):
            raise InputError(
                "--alpha must lie between 0 and 1, and the smallest losses that matter cannot be negative."
            )
        object.__setattr__(self, "average", choose(self.average, AVERAGES, "average"))


class Difference(NamedTuple):
    """New less old, for one metric in one stratum. The interval is uncorrected, and the p-value corrected."""

    metric: str
    axis: str
    stratum: str
    frames: int
    videos: int
    old: float
    new: float
    difference: float
    low: float | None
    high: float | None
    p_value: float | None
    verdict: Verdict
    gated: bool
    regression: bool


class Comparison:
    def __init__(self, old: Entry, new: Entry, gate: Gate) -> None:
        if differences := old.first.signature.differences(new.first.signature):
            raise InputError(
                f"{old.name} and {new.name} are not comparable: "
                f"their signatures differ in {'; '.join(differences)}."
            )
        require_same_frames(old.first, new.first)
        self.old, self.new, self.gate = old, new, gate
        self.gated = (
            old.first.metric_keys(gate.metrics)
            if split_names(gate.metrics)
            else [key for key in PRIMARY if old.has(key)]
        )
        if not self.gated:
            raise InputError(
                f"{old.name} has neither KLD nor CIDEr-R. Name the metric to gate on with --metric."
            )
        if absent := [key for key in self.gated if not (old.has(key) and new.has(key))]:
            raise InputError(
                f"{old.name} and {new.name} are not comparable: {new.name} has no {absent[0]}. "
                "Name other metrics with --metric."
            )
        for entry in (old, new):
            if any(key in result.record.forfeits for key in self.gated for result in entry.results):
                raise InputError(
                    f"{entry.name} is not comparable: its predictions made the protocol skip frames. "
                    "Use the default protocol."
                )

    @cached_property
    def gated_differences(self) -> list[Difference]:
        return self._tested(self.gated, gated=True)

    @cached_property
    def differences(self) -> list[Difference]:
        """Every metric that both have. The gated ones are corrected together, and each other one alone."""
        others = [key for key in self.old.record.metrics if key not in self.gated and self.new.has(key)]
        return self.gated_differences + [each for key in others for each in self._tested([key], gated=False)]

    @property
    def regressions(self) -> list[Difference]:
        return [each for each in self.gated_differences if each.regression]

    @property
    def passed(self) -> bool:
        return not self.regressions

    @property
    def is_decidable(self) -> bool:
        """False if even all frames together come from too few videos for a verdict."""
        return any(each.p_value is not None for each in self.gated_differences)

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.differences)

    def worst_frames(self, count: int = 10) -> "pd.DataFrame | None":
        """The frames that lost most on the first gated metric; None without per-frame scores."""
        metric, sides = self.gated[0], []
        for entry in (self.old, self.new):
            tables = [result.scores for result in entry.results if result.scores is not None]
            if len(tables) < len(entry.results):
                return None
            sides.append(np.mean([table[metric] for table in tables], axis=0))
        (old, new), frames = sides, tables[0][["video", "frame", *self.old.record.axes]]
        loss = old - new if find_metric(metric).higher_is_better else new - old
        worst = np.argsort(-loss, kind="stable")[:count]
        worst = worst[loss[worst] > 1e-9]
        return frames.iloc[worst].assign(old=old[worst], new=new[worst]).reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "old": self.old.name,
            "new": self.new.name,
            "signature": str(self.old.first.signature),
            "passed": self.passed,
            "differences": [each._asdict() for each in self.differences],
        }

    def _tested(self, metrics: Sequence[str], gated: bool) -> list[Difference]:
        first, gate = self.old.first, self.gate
        pairs = [
            (metric, selection, old, new, new - old)
            for metric in metrics
            for selection in ((), *chain.from_iterable(first.strata.values()))
            if (old := self.old.estimate(metric, selection, gate.average))
            and (new := self.new.estimate(metric, selection, gate.average))
        ]
        p_values = holm([change.p_value for *_, change in pairs])
        differences = []
        for (metric, selection, old, new, change), p_value in zip(pairs, p_values, strict=True):
            loss = -change.value if find_metric(metric).higher_is_better else change.value
            verdict: Verdict = "too few videos" if p_value is None else "no evidence"
            if p_value is not None and p_value < gate.alpha:
                verdict = "better" if loss < 0 else "worse"
            material = loss >= max(gate.min_absolute, gate.min_relative * abs(old.value))
            axis, stratum = selection[0] if selection else ("overall", "all")
            low, high = change.interval or (None, None)
            differences.append(
                Difference(
                    metric,
                    axis,
                    stratum,
                    *first.sums.size(selection),
                    old.value,
                    new.value,
                    change.value,
                    low,
                    high,
                    p_value,
                    verdict,
                    gated,
                    regression=gated and verdict == "worse" and material,
                )
            )
        return differences

    def __str__(self) -> str:
        """Markdown, fit for a pull request comment."""
        from drivegaze.reports.changes import comparison_markdown

        return comparison_markdown(self)

    def __repr__(self) -> str:
        return f"<comparison of {self.old.name} with {self.new.name}: {len(self.regressions)} regressions>"


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction. A None was not tested, and does not count."""
    tested = sorted((p_value, index) for index, p_value in enumerate(p_values) if p_value is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for step, (p_value, index) in enumerate(tested):
        corrected[index] = highest = min(max(highest, p_value * (len(tested) - step)), 1.0)
    return corrected


def compare(
    old: Reference,
    new: Reference,
    *,
    results: str | Path = "results",
    dataset: str | None = None,
    split: str | None = None,
    protocol: str | None = None,
    signature: str | None = None,
    **gate: Any,
) -> Comparison:
    """Compare two results, paired by video.

    Each is a Result, the path of a record, or `model@version` in the folder `results`; a bare model
    means its latest version. `dataset`, `split`, `protocol` and `signature` choose among benchmarks.
    The other arguments are those of `Gate`.

    Raises:
        InputError: If they are not comparable, naming the field that differs.
    """

    def candidates(reference: Reference) -> dict[Signature, Entry]:
        if isinstance(reference, Path) or (isinstance(reference, str) and reference.endswith(".json")):
            if not Path(reference).is_file():
                raise InputError(f"{reference}: no such record. Give a record's path, or model@version.")
            reference = Result.load(reference)
        if isinstance(reference, str):
            found = find_versions(reference, results, dataset, split, protocol, signature)
            return {key: entries[-1] for key, entries in found.items()}
        entry = reference if isinstance(reference, Entry) else Entry([reference])
        return {entry.first.signature: entry}

    olds, news = candidates(old), candidates(new)
    if shared := [key for key in olds if key in news]:
        chosen = only_benchmark(shared, "Both results are")
        return Comparison(olds[chosen], news[chosen], Gate(**gate))
    closest = min(
        ((one, other) for one in olds for other in news), key=lambda pair: len(pair[0].differences(pair[1]))
    )
    return Comparison(olds[closest[0]], news[closest[1]], Gate(**gate))

"""Whether one result is better or worse than another, and the gate built on that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.results.definitions import share_axis
from drivegaze.results.entries import (
    PRIMARY,
    Entry,
    require_same_frames,
)
from drivegaze.results.result import Names, split_names
from drivegaze.results.statistics import AVERAGES

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-7  # of a mean, between processors

Verdict = Literal["better", "worse", "no evidence", "too few videos"]


@dataclass(frozen=True)
class Gate:
    """What a regression is, overall or in a stratum: a significant and material loss, or a passed limit.

    Attributes:
        metrics: The gated metrics; by default KLD for maps and CIDEr-R for texts. Any with a limit is gated
            too.
        alpha: The chance of any false verdict among all their tests, held by Holm's correction.
        min_relative: The smallest loss that matters, as a share of the old value.
        min_absolute: The same in the metric's own units. A loss must reach both.
        average: Over "frames", or over the means of "videos".
        plain: Whether a material loss is a regression with no test, as few videos require.
        at_most: By metric, upper limits that the new result must keep, whatever the old one scored.
        at_least: The same from below.
    """

    metrics: Names = None
    alpha: float = 0.05
    min_relative: float = 0.01
    min_absolute: float = 0.0
    average: str = "frames"
    plain: bool = False
    at_most: Mapping[str, float] = field(default_factory=dict)
    at_least: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (0 < self.alpha < 1 and 0 <= self.min_relative < np.inf and 0 <= self.min_absolute < np.inf):
            raise InputError(
                "--alpha must lie between 0 and 1, and the smallest losses that matter cannot be negative."
            )
        for key, limit in (*self.at_most.items(), *self.at_least.items()):
            if isinstance(limit, bool) or not isinstance(limit, Real) or not math.isfinite(limit):
                raise InputError(f"The limit on {key} is not a number. Write it as in --at-most kld=1.2.")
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
    passed_limit: float | None = None  # the limit that the new value is beyond


class Comparison:
    """Two entries of one benchmark, tested against each other by the rules of a gate."""

    def __init__(self, old: Entry, new: Entry, gate: Gate) -> None:
        if differences := old.first.signature.differences(new.first.signature):
            raise InputError(
                f"{old.name} and {new.name} are not comparable: "
                f"their signatures differ in {'; '.join(differences)}."
            )
        require_same_frames(old.first, new.first)
        old, new = (replace(each, shared=None) for each in (old, new))
        axes = dict.fromkeys(
            axis for entry in (old, new) for result in entry.results for axis in result.record.axes
        )
        self.axes = [
            axis
            for axis in axes
            if all(share_axis(old.record, result.record, axis) for result in (*old.results, *new.results))
        ]
        self.unshared_axes = [axis for axis in axes if axis not in self.axes]
        self._at_most, self._at_least = (
            {new.first.metric_keys([key])[0]: limit for key, limit in each.items()}
            for each in (gate.at_most, gate.at_least)
        )
        self.old, self.new, self.gate = old, new, gate
        self.gated = (
            old.first.metric_keys(gate.metrics)
            if split_names(gate.metrics)
            else [key for key in PRIMARY if old.has(key)]
        )
        if (self._at_most or self._at_least) and (
            unshared := [axis for axis in new.record.axes if axis not in self.axes]
        ):
            raise InputError(
                f"Limits hold in every stratum, but {old.name} lacks today's labels on {listing(unshared)}. "
                f"Score it again, or compare {new.name} with itself."
            )
        self.gated = list(dict.fromkeys([*self.gated, *self._at_most, *self._at_least]))
        if not self.gated:
            raise InputError(
                f"{old.name} has neither KLD nor CIDEr-R. Name the metric to gate on with --metric."
            )
        if absent := [key for key in self.gated if not (old.has(key) and new.has(key))]:
            raise InputError(
                f"{old.name} and {new.name} are not comparable: "
                f"{(new if old.has(absent[0]) else old).name} has no {absent[0]}. "
                "Name other metrics with --metric."
            )
        if changed := [key for key in self.gated if old.metric(key) != new.metric(key)]:
            raise InputError(
                f"{old.name} and {new.name} are not comparable: their {changed[0]} was computed by different "
                "code. Score the older one again, or gate on other metrics with --metric."
            )
        if shown_only := [key for key in self.gated if not old.metric(key).ranks]:
            raise InputError(
                f"{shown_only[0]} never gates, as a model could gain on it by saying less. "
                "Name other metrics with --metric."
            )
        for entry in (old, new):
            if reason := next(filter(None, map(entry.why_unranked, self.gated)), ""):
                raise InputError(
                    f"{entry.name} is not comparable: {reason}. "
                    "Use the default protocol, and a metric that scores every prediction."
                )

    @cached_property
    def gated_differences(self) -> list[Difference]:
        return self._tested(self.gated, gated=True)

    @cached_property
    def differences(self) -> list[Difference]:
        """Every metric that both have. The gated ones are corrected together, and each other one alone."""
        others = [
            key
            for key in self.old.record.metrics
            if key not in self.gated and self.new.has(key) and self.old.metric(key) == self.new.metric(key)
        ]
        return self.gated_differences + [each for key in others for each in self._tested([key], gated=False)]

    @property
    def regressions(self) -> list[Difference]:
        """The differences that fail the gate."""
        return [each for each in self.gated_differences if each.regression]

    @property
    def passed(self) -> bool:
        """True only if there is a verdict, and it finds no regression."""
        return self.is_decidable and not self.regressions

    @property
    def is_decidable(self) -> bool:
        """False if a gated metric has too few videos for a test even overall, and no other rule covers it."""
        tested = {each.metric for each in self.gated_differences if each.p_value is not None}
        return self.gate.plain or {*tested, *self._at_most, *self._at_least} >= set(self.gated)

    def table(self) -> "pd.DataFrame":
        """A row for each metric and stratum, with its difference, interval, p-value and verdict."""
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
        (old, new), frames = sides, tables[0][["video", "frame", *self.axes]]
        loss = self.old.metric(metric).sign * (old - new)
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
            "decidable": self.is_decidable,
            "unshared_axes": self.unshared_axes,
            "differences": [each._asdict() for each in self.differences],
        }

    def _tested(self, metrics: Sequence[str], gated: bool) -> list[Difference]:
        first, gate = self.old.first, self.gate
        pairs = [
            (metric, selection, old, new, new - old)
            for metric in metrics
            for selection in ((), *chain.from_iterable(first.strata[axis] for axis in self.axes))
            if (old := self.old.estimate(metric, selection, gate.average))
            and (new := self.new.estimate(metric, selection, gate.average))
        ]
        p_values = holm([change.p_value for *_, change in pairs])
        differences = []
        for (metric, selection, old, new, change), p_value in zip(pairs, p_values, strict=True):
            loss = -self.old.metric(metric).sign * change.value
            verdict: Verdict = "too few videos" if p_value is None else "no evidence"
            if p_value is not None and p_value < gate.alpha:
                verdict = "better" if loss < 0 else "worse"
            material = loss >= max(gate.min_absolute, gate.min_relative * abs(old.value))
            is_worse = verdict == "worse" or (gate.plain and loss > _ROUNDING)
            limit = self._passed_limit(metric, new.value) if gated else None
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
                    regression=gated and ((is_worse and material) or limit is not None),
                    passed_limit=limit,
                )
            )
        return differences

    def _passed_limit(self, metric: str, value: float) -> float | None:
        highest, lowest = self._at_most.get(metric, math.inf), self._at_least.get(metric, -math.inf)
        return highest if value > highest else lowest if value < lowest else None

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

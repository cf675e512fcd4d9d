"""What a benchmark's metrics and axes mean today, where its results were stored with different ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from drivegaze.metrics.catalog import find_metric
from drivegaze.metrics.metric import Metric
from drivegaze.results.record import Record
from drivegaze.results.result import Result
from drivegaze.results.statistics import Selection


class Definitions:
    """The latest code of each metric, and the latest labels of each axis, among some results.

    A score that rests on other code or other labels is never set beside those that rest on these.
    """

    def __init__(self, results: Iterable[Result]) -> None:
        self._results = sorted(results, key=lambda each: (each.record.provenance.time, each.record.order))
        self._text_revision = max(each.record.text_revision for each in self._results)
        self._labelled = {axis: result for result in self._results for axis in result.record.axes}
        self._held: dict[tuple[Result, str], bool] = {}
        self._holders: dict[tuple[str, ...], Result | None] = {}
        self.added = {metric.key: metric for each in self._results for metric in each.record.added_metrics}
        self.axes = {axis: result.record.axes[axis] for axis, result in self._labelled.items()}

    def metric(self, key: str) -> Metric:
        return find_metric(key, self.added.values(), self._text_revision)

    def holds(self, result: Result, axes: Iterable[str]) -> bool:
        """Whether a result has the latest labels on these axes."""
        for axis in axes:
            if (result, axis) not in self._held:
                latest = self._labelled.get(axis)
                self._held[result, axis] = bool(latest and share_axis(result.record, latest.record, axis))
            if not self._held[result, axis]:
                return False
        return True

    def selections(self, axes: Sequence[str]) -> list[Selection]:
        """The strata of one axis, or the crossed strata of several, that hold frames."""
        return holder.selections(axes) if (holder := self._holder(tuple(axes))) else []

    @cached_property
    def strata(self) -> dict[str, list[Selection]]:
        """For each axis, its strata that hold frames."""
        return {axis: result.strata[axis] for axis, result in self._labelled.items()}

    def size(self, selection: Selection = ()) -> tuple[int, int]:
        """The frames and the videos in a selection."""
        holder = self._holder(tuple(axis for axis, _ in selection))
        return holder.sums.size(selection) if holder else (0, 0)

    def _holder(self, axes: tuple[str, ...]) -> Result | None:
        if axes not in self._holders:
            self._holders[axes] = next((each for each in self._results if self.holds(each, axes)), None)
        return self._holders[axes]


def share_axis(one: Record, other: Record, axis: str) -> bool:
    """Whether two records of one benchmark give every frame the same label on an axis."""
    if axis not in one.axes or axis not in other.axes:
        return False
    if one.label_hashes and other.label_hashes:
        return one.label_hashes.get(axis) == other.label_hashes.get(axis)
    # Format 1 has one hash for all axes. If one was added since, each video's counts must vouch for the rest.
    if one.axes.keys() == other.axes.keys():
        return one.all_labels == other.all_labels
    return _counts(one, axis) == _counts(other, axis)


def _counts(record: Record, axis: str) -> Counter[tuple[str, tuple[str, ...]]]:
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for video, label, sums in record.cells:
        counts[video, record.labels[label][axis]] += int(sums[0])
    return counts

"""From a record's cells to estimates, for any selection of strata."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial, reduce

import numpy as np

from drivegaze.results.record import FRAMES, Record, count_column
from drivegaze.results.statistics import Estimate, Selection, jackknife

POOLED = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor")  # from counts; any other metric is a mean
_MOST_IN_BATCH = 64  # strata of an axis


class Sums:
    """A record's cells, ready to be summed over any selection of strata.

    Tables ask for all frames and for each stratum, so those are estimated in one batch.
    """

    def __init__(self, record: Record) -> None:
        videos, labels = record.cells.videos, record.cells.labels
        self.record, self.videos = record, sorted(set(videos))
        places = {name: place for place, name in enumerate(self.videos)}
        self.video_of = np.array([places[name] for name in videos])
        in_stratum = defaultdict(list)
        strata_of = [
            [(axis, stratum) for axis, strata in label.items() for stratum in strata]
            for label in record.labels
        ]
        for cell, label in enumerate(labels):
            for stratum in strata_of[label]:
                in_stratum[stratum].append(cell)
        self._in_stratum = {stratum: np.array(cells) for stratum, cells in in_stratum.items()}
        self.columns = dict(zip(record.columns, record.cells.sums.T, strict=True))
        few = {axis: strata for axis, strata in record.axes.items() if len(strata) <= _MOST_IN_BATCH}
        usual = [(), *(((axis, stratum),) for axis, strata in few.items() for stratum in strata)]
        self._batches = dict.fromkeys(usual, _Batch(self, usual))

    def size(self, selection: Selection = ()) -> tuple[int, int]:
        """The frames and the videos in a selection."""
        return self._batch(selection).sizes[selection]

    def estimate(self, metric: str, selection: Selection = (), average: str = "frames") -> Estimate | None:
        """None if the result lacks the metric, or no selected frame has it."""
        if metric not in self.record.metrics:
            return None
        return self._batch(selection).estimates(metric, average).get(selection)

    def cells_in(self, selection: Selection) -> np.ndarray:
        """The positions of the cells that lie in every stratum of a selection."""
        parts = [self._in_stratum.get(stratum, np.zeros(0, int)) for stratum in selection]
        return (
            reduce(partial(np.intersect1d, assume_unique=True), parts)
            if parts
            else np.arange(len(self.video_of))
        )

    def _batch(self, selection: Selection) -> "_Batch":
        if selection not in self._batches:
            self._batches[selection] = _Batch(self, [selection])
        return self._batches[selection]


class _Batch:
    """Selections that are summed together, into arrays with a row per selection and a column per video.

    A last column stays 0, so that leaving it out gives the whole.
    """

    def __init__(self, sums: Sums, selections: Sequence[Selection]) -> None:
        own = [sums.cells_in(selection) for selection in selections]
        rows, self._cells = np.repeat(np.arange(len(own)), list(map(len, own))), np.concatenate(own)
        self._selections, self._columns, self._width = selections, sums.columns, len(sums.videos) + 1
        self._places = rows * self._width + sums.video_of[self._cells]
        self._record = sums.record
        self._estimates: dict[tuple[str, str], dict[Selection, Estimate]] = {}
        self._frames = self._summed(FRAMES)
        self.sizes = {
            selection: (int(frames.sum()), int(np.count_nonzero(frames)))
            for selection, frames in zip(selections, self._frames, strict=True)
        }

    def estimates(self, metric: str, average: str) -> dict[Selection, Estimate]:
        if (metric, average) not in self._estimates:
            self._estimates[metric, average] = self._estimated(metric, average)
        return self._estimates[metric, average]

    def _estimated(self, metric: str, average: str) -> dict[Selection, Estimate]:
        counted_in = count_column(metric)
        weights = self._summed(counted_in) if counted_in in self._columns else self._frames
        columns, present = self._columns_of(metric, weights), weights > 0
        if average == "videos":
            weights = present * 1.0
            columns = {"sum": np.where(present, _pool(metric, columns), 0), "count": weights}
        pooled = _pool(
            metric, {name: each.sum(axis=1, keepdims=True) - each for name, each in columns.items()}
        )
        left_out = np.where(present, pooled, np.nan)[:, :-1]
        effective = weights.sum(axis=1) ** 2 / np.maximum((weights * weights).sum(axis=1), 1)
        parts = (pooled[:, -1], np.maximum(effective - 1, 1), *jackknife(left_out - pooled[:, -1:]))
        ends = self._record.metric(metric).range
        return {
            selection: Estimate(value, left_out[row], freedom, videos, error, range=ends)
            for row, (selection, value, freedom, videos, error) in enumerate(
                zip(self._selections, *(part.tolist() for part in parts), strict=True)
            )
            if effective[row]
        }

    def _columns_of(self, metric: str, counts: np.ndarray) -> dict[str, np.ndarray]:
        part, dot, name = metric.rpartition(".")
        if name not in POOLED:
            return {"sum": self._summed(metric), "count": counts}
        prefix = part + dot
        own = [column for column in self._columns if column.startswith(prefix + name.rstrip("1234"))]
        return {column.removeprefix(prefix): self._summed(column) for column in own} | {"items": counts}

    def _summed(self, column: str) -> np.ndarray:
        size = len(self._selections) * self._width
        return np.bincount(self._places, self._columns[column][self._cells], size).reshape(-1, self._width)


def _pool(metric: str, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    if "items" in columns:
        from drivegaze.metrics.text.pooling import pooled

        return pooled(metric.rpartition(".")[2], columns)
    with np.errstate(invalid="ignore", divide="ignore"):
        return columns["sum"] / columns["count"]

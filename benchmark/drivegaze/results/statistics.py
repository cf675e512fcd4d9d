"""Means, intervals and paired tests. Frames are not independent, so the video is what is resampled.

The resampling is the jackknife: each video is left out in turn, and the spread of the results is
referred to Student's t. It needs no seed, serves pooled BLEU as it does a mean, and unlike the
bootstrap keeps its coverage with a handful of videos of very different weight. The degrees of
freedom come from the effective number of videos, (sum w)² / sum w², since a stratum that one video
dominates is known less well than its count of videos suggests.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from drivegaze.metrics.catalog import find_metric
from drivegaze.results.record import FRAMES, Record, count_column

AVERAGES = ("frames", "videos")
CONFIDENCE = 0.95
FEWEST_VIDEOS = 5  # a cell with fewer is marked as thin, and gets no verdict

Selection = tuple[tuple[str, str], ...]  # pairs of axis and stratum; empty for all frames


@dataclass(frozen=True)
class Estimate:
    """A value, with the value that leaving out each of the benchmark's videos gives.

    `left_out` is NaN for the videos that the value does not draw on.
    """

    value: float
    left_out: np.ndarray
    freedom: float

    @cached_property
    def _spread(self) -> tuple[int, float]:
        replicates = self.left_out[~np.isnan(self.left_out)]
        count = len(replicates)
        return count, float(np.sqrt(((replicates - self.value) ** 2).sum() * (count - 1) / max(count, 1)))

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval; None if fewer than two videos contribute."""
        videos, error = self._spread
        if videos < 2:
            return None
        margin = _t_quantile(self.freedom) * error
        return self.value - margin, self.value + margin

    @property
    def p_value(self) -> float | None:
        """Two-sided, against a true value of 0; None with too few videos for a verdict."""
        from scipy.special import stdtr

        videos, error = self._spread
        if videos < FEWEST_VIDEOS:
            return None
        # Below this, a difference is the rounding of the stored sums.
        return float(2 * stdtr(self.freedom, -abs(self.value) / max(error, 1e-9)))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference, paired by video."""
        return Estimate(
            self.value - other.value, self.left_out - other.left_out, min(self.freedom, other.freedom)
        )


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    if len(estimates) == 1:
        return estimates[0]
    return Estimate(
        float(np.mean([each.value for each in estimates])),
        np.mean([each.left_out for each in estimates], axis=0),
        estimates[0].freedom,
    )


@lru_cache
def _t_quantile(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


class Sums:
    """A record's cells, ready to be summed over any selection of strata."""

    def __init__(self, record: Record) -> None:
        videos, labels, sums = zip(*record.cells, strict=True)
        self.record = record
        self.videos, self._video_of = np.unique(np.array(videos, object), return_inverse=True)
        self._label_of = np.array(labels)
        self._columns = dict(zip(record.columns, np.array(sums).T.copy(), strict=True))
        self._selected: dict[Selection, _VideoSums] = {}

    def _by_video(self, selection: Selection) -> "_VideoSums":
        if selection not in self._selected:
            fits = [
                all(stratum in label[axis] for axis, stratum in selection) for label in self.record.labels
            ]
            cells = np.flatnonzero(np.array(fits)[self._label_of])
            self._selected[selection] = _VideoSums(
                self._columns, cells, self._video_of[cells], len(self.videos)
            )
        return self._selected[selection]

    def size(self, selection: Selection = ()) -> tuple[int, int]:
        """The frames and the videos in a selection."""
        frames = self._by_video(selection)[FRAMES]
        return int(frames.sum()), int(np.count_nonzero(frames))

    def estimate(self, metric: str, selection: Selection = (), average: str = "frames") -> Estimate | None:
        """None if the result lacks the metric, or no selected frame has it."""
        if metric not in self.record.metrics:
            return None
        sums = self._by_video(selection)
        counts = sums[count_column(metric) if count_column(metric) in self._columns else FRAMES]
        present = counts > 0
        if not present.any():
            return None
        columns = {name: column[present] for name, column in self._columns_of(metric, sums, counts).items()}
        if average == "videos":
            metric, columns = "mean", {"sum": _pool(metric, columns), "count": np.ones(present.sum())}
        # The last entry leaves nothing out.
        pooled = _pool(
            metric, {name: column.sum() - np.append(column, 0) for name, column in columns.items()}
        )
        left_out = np.full(len(self.videos), np.nan)
        left_out[present] = pooled[:-1]
        weights = np.ones(present.sum()) if average == "videos" else counts[present]
        return Estimate(
            float(pooled[-1]), left_out, max(float(weights.sum() ** 2 / (weights @ weights)) - 1, 1)
        )

    def _columns_of(self, metric: str, sums: "_VideoSums", counts: np.ndarray) -> dict[str, np.ndarray]:
        if "text" not in find_metric(metric).needs:
            return {"sum": sums[metric], "count": counts}
        part, dot, name = metric.rpartition(".")
        prefix = part + dot
        own = [column for column in self._columns if column.startswith(prefix + name.rstrip("1234"))]
        return {column.removeprefix(prefix): sums[column] for column in own} | {"items": counts}


class _VideoSums(dict[str, np.ndarray]):
    """Each column of some cells, summed by video when first asked for."""

    def __init__(
        self, columns: Mapping[str, np.ndarray], cells: np.ndarray, videos: np.ndarray, count: int
    ) -> None:
        self._source = columns, cells, videos, count

    def __missing__(self, name: str) -> np.ndarray:
        columns, cells, videos, count = self._source
        return self.setdefault(name, np.bincount(videos, columns[name][cells], count))


def _pool(metric: str, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    if "items" in columns:
        from drivegaze.metrics.text.pooling import pooled

        return pooled(metric.rpartition(".")[2], columns)
    with np.errstate(invalid="ignore", divide="ignore"):
        return columns["sum"] / columns["count"]

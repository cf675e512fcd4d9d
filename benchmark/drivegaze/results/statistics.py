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
from math import sqrt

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
    deviation: float | None = None  # of the seeds that it is the mean of

    @cached_property
    def _spread(self) -> tuple[int, float]:
        offsets = self.left_out[~np.isnan(self.left_out)] - self.value
        count = len(offsets)
        return count, sqrt(float(offsets.dot(offsets)) * (count - 1) / max(count, 1))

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
    """The mean over seeds, with their sample standard deviation."""
    if len(estimates) == 1:
        return estimates[0]
    values = np.array([each.value for each in estimates])
    left_out = np.mean([each.left_out for each in estimates], axis=0)
    return Estimate(float(values.mean()), left_out, estimates[0].freedom, float(values.std(ddof=1)))


@lru_cache
def _t_quantile(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


class Sums:
    """A record's cells, ready to be summed over any selection of strata."""

    def __init__(self, record: Record) -> None:
        videos, labels, sums = zip(*record.cells, strict=True)
        names = sorted(set(videos))
        places = {name: place for place, name in enumerate(names)}
        self.record, self.videos = record, names
        self._video_of, self._label_of = np.array([places[name] for name in videos]), np.array(labels)
        self._columns = dict(zip(record.columns, np.array(sums).T.copy(), strict=True))
        self._samples: dict[tuple[Selection, str], _Sample] = {}

    def size(self, selection: Selection = ()) -> tuple[int, int]:
        """The frames and the videos in a selection."""
        sample = self._sample(selection, FRAMES)
        return sample.frames, len(sample.videos)

    def estimate(self, metric: str, selection: Selection = (), average: str = "frames") -> Estimate | None:
        """None if the result lacks the metric, or no selected frame has it."""
        if metric not in self.record.metrics:
            return None
        counted_in = count_column(metric)
        sample = self._sample(selection, counted_in if counted_in in self._columns else FRAMES)
        if not sample.frames:
            return None
        columns, freedom = self._columns_of(metric, sample), sample.effective_videos - 1
        if average == "videos":
            means = np.append(_pool(metric, columns)[:-1], 0)
            columns, freedom = {"sum": means, "count": np.sign(sample.counts)}, len(sample.videos) - 1
        pooled = _pool(metric, {name: column.sum() - column for name, column in columns.items()})
        left_out = np.full(len(self.videos), np.nan)
        left_out[sample.videos] = pooled[:-1]
        return Estimate(float(pooled[-1]), left_out, max(freedom, 1))

    def _sample(self, selection: Selection, counted_in: str) -> "_Sample":
        if (selection, counted_in) not in self._samples:
            fits = [
                all(stratum in label[axis] for axis, stratum in selection) for label in self.record.labels
            ]
            counts = self._columns[counted_in]
            cells = np.flatnonzero(np.array(fits)[self._label_of] & (counts > 0))
            self._samples[selection, counted_in] = _Sample(cells, self._video_of[cells], counts)
        return self._samples[selection, counted_in]

    def _columns_of(self, metric: str, sample: "_Sample") -> dict[str, np.ndarray]:
        if not is_text(metric):
            return {"sum": sample.by_video(self._columns[metric]), "count": sample.counts}
        part, dot, name = metric.rpartition(".")
        prefix = part + dot
        return {
            key.removeprefix(prefix): sample.by_video(column)
            for key, column in self._columns.items()
            if key.startswith(prefix + name.rstrip("1234"))
        } | {"items": sample.counts}


class _Sample:
    """The cells of a selection that hold frames with a metric, and the videos that they are of."""

    def __init__(self, cells: np.ndarray, video_of: np.ndarray, counts: np.ndarray) -> None:
        self._cells = cells
        self.videos, self._place_of = np.unique(video_of, return_inverse=True)
        self.counts = self.by_video(counts)
        self.frames = int(self.counts.sum())
        self.effective_videos = self.frames**2 / max(float(self.counts.dot(self.counts)), 1)

    def by_video(self, column: np.ndarray) -> np.ndarray:
        """A sum per video, and last a 0, so that leaving that entry out gives the whole."""
        return np.bincount(self._place_of, column[self._cells], len(self.videos) + 1)


def is_text(metric: str) -> bool:
    return "text" in find_metric(metric).needs


def _pool(metric: str, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    if "items" in columns:
        from drivegaze.metrics.text.pooling import pooled

        return pooled(metric.rpartition(".")[2], columns)
    with np.errstate(invalid="ignore", divide="ignore"):
        return columns["sum"] / columns["count"]

"""Means, intervals and paired tests. Frames are not independent, so the video is what is resampled.

The resampling is the jackknife: each video is left out in turn, and the spread of the results is
referred to Student's t. It needs no seed, serves pooled BLEU as it does a mean, and unlike the
bootstrap keeps its coverage with a handful of videos of very different weight. The degrees of
freedom come from the effective number of videos, (sum w)² / sum w², since a stratum that one video
dominates is known less well than its count of videos suggests.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

AVERAGES = ("frames", "videos")
CONFIDENCE = 0.95
FEWEST_VIDEOS = 5  # a cell with fewer is marked as thin, and gets no verdict

Selection = tuple[tuple[str, str], ...]  # pairs of axis and stratum; empty for all frames


@dataclass(slots=True)
class Estimate:
    """A value, with the value that leaving out each of the benchmark's videos gives.

    `left_out` is NaN for the videos that the value does not draw on, and `videos` counts the others.
    """

    value: float
    left_out: np.ndarray
    freedom: float
    videos: int
    error: float  # the standard error
    deviation: float | None = None  # of the seeds that it is the mean of
    range: tuple[float, float] = (-np.inf, np.inf)  # of its metric

    @classmethod
    def of(cls, value: float, left_out: np.ndarray, freedom: float) -> "Estimate":
        videos, error = jackknife(left_out - value)
        return cls(value, left_out, freedom, int(videos), float(error))

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval, within the metric's range; None if fewer than two videos contribute."""
        if self.videos < 2:
            return None
        margin = _t_quantile(self.freedom) * self.error
        lowest, highest = min(self.range[0], self.value), max(self.range[1], self.value)
        return max(self.value - margin, lowest), min(self.value + margin, highest)

    @property
    def p_value(self) -> float | None:
        """Two-sided, against a true value of 0; None with too few videos for a verdict."""
        from scipy.special import stdtr

        if self.videos < FEWEST_VIDEOS:
            return None
        # Below this, a difference is the rounding of the stored sums.
        return float(2 * stdtr(self.freedom, -abs(self.value) / max(self.error, 1e-9)))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference, paired by video."""
        return Estimate.of(
            self.value - other.value, self.left_out - other.left_out, min(self.freedom, other.freedom)
        )

    def __truediv__(self, other: "Estimate") -> "Estimate":
        """The ratio, paired by video."""
        with np.errstate(divide="ignore", invalid="ignore"):
            left_out = self.left_out / other.left_out
        ratio = Estimate.of(self.value / other.value, left_out, min(self.freedom, other.freedom))
        return replace(ratio, deviation=self.deviation and self.deviation / abs(other.value))


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over seeds, with their sample standard deviation."""
    if len(estimates) == 1:
        return estimates[0]
    values = np.array([each.value for each in estimates])
    left_out = np.mean([each.left_out for each in estimates], axis=0)
    mean = Estimate.of(float(values.mean()), left_out, estimates[0].freedom)
    return replace(mean, deviation=float(values.std(ddof=1)), range=estimates[0].range)


def jackknife(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The videos and the standard error, from how far leaving out each video moves a value. By rows."""
    videos = np.isfinite(offsets).sum(axis=-1)
    squares = np.fmax(offsets * offsets, 0).sum(axis=-1)  # fmax takes a NaN for 0
    return videos, np.sqrt(squares * (1 - 1 / np.maximum(videos, 1)))


@lru_cache
def _t_quantile(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))

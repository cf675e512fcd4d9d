"""Scoring a map that many frames share: it is sorted once, and each frame only looks its pixels up."""

from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, take, vector_subkernel
from drivegaze.metrics.maps.bins import BELOW, TIED
from drivegaze.metrics.maps.formulas import (
    AUC_DENSITY,
    SAUC_DENSITY,
    Moments,
    moments,
    score_density,
    sum_over_truth,
)
from drivegaze.metrics.maps.points import count_below_levels, score_points
from drivegaze.metrics.maps.stretches import pixels_of
from drivegaze.metrics.maps.truth import Chance, Fixated, Support, frame_of, points_of


class FixedMap(NamedTuple):
    """All that the metrics read from a prediction, tabulated by pixel."""

    values: np.ndarray
    share_below: np.ndarray  # of the pixels, a tie counting half
    baseline_below: np.ndarray
    standings: np.ndarray
    pool_ranks: np.ndarray
    below_level: np.ndarray
    shape: Moments


def tabulate(values: np.ndarray, chance: Chance) -> FixedMap:
    values = values.astype(np.float64)
    levels, level_of, counts = np.unique(values, return_inverse=True, return_counts=True)

    def outranked(pixel_levels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """For each level, the share of these pixels' weight that lies below it, a tie counting half."""
        if not pixel_levels.size:
            return np.full(levels.size, np.nan)
        by_level = np.bincount(pixel_levels, weights, levels.size)
        return (np.cumsum(by_level) - by_level / 2) / by_level.sum()

    tied = counts.astype(np.float64)
    shape = moments(levels, tied, levels[0], levels[-1])
    return FixedMap(
        values,
        outranked(level_of, None)[level_of],
        outranked(level_of[: chance.baseline.size], chance.baseline)[level_of],
        np.column_stack([np.cumsum(counts) - counts, counts]).astype(np.int32)[level_of],
        outranked(level_of[chance.pool_pixels], chance.pool_repeats)[level_of],
        count_below_levels(levels, tied, shape),
        shape,
    )


@kernel
def score_fixed(out: np.ndarray, fixed: FixedMap, first: int, support: Support, fixated: Fixated) -> None:
    """Score the batch's frames from `first` on, by reading the tables where there is truth."""
    image, share_below, baseline_below, all_standings, pool_ranks, below_level, shape = fixed
    for frame in range(first, first + len(out)):
        row, (true_map, true, stretches) = out[frame - first], frame_of(support, frame)
        if not len(stretches):
            continue
        sums = sum_over_truth(image, shape, true_map, true.per_total, stretches)
        score_density(row, sums, shape, true, support.baseline_kld[frame])
        areas = _weighted_sums(share_below, baseline_below, true_map, stretches)
        row[AUC_DENSITY], row[SAUC_DENSITY] = areas[0] * true.per_total, areas[1] * true.per_total
        points = points_of(fixated, frame)
        if points.size:
            standings = np.empty((points.size, 2))
            for i, pixel in enumerate(points):
                standings[i, BELOW], standings[i, TIED] = (
                    all_standings[pixel, BELOW],
                    all_standings[pixel, TIED],
                )
            score_points(row, image, frame, standings, take(pool_ranks, points), below_level, shape, fixated)


@vector_subkernel
def _weighted_sums(
    first: np.ndarray, second: np.ndarray, truth: np.ndarray, stretches: np.ndarray
) -> tuple[float, float]:
    first_total = second_total = 0.0
    for row in range(len(stretches)):
        for i in pixels_of(stretches, row):
            first_total += truth[i] * first[i]
            second_total += truth[i] * second[i]
    return first_total, second_total

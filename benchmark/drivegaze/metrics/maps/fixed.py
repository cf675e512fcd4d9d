"""Scoring a map that many frames share: it is sorted once, and each frame only looks its pixels up."""

from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, subkernel, take
from drivegaze.metrics.maps.bins import BELOW, TIED
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.formulas import AUC_DENSITY, SAUC_DENSITY, Moments, moments, score_density
from drivegaze.metrics.maps.points import count_below_levels, score_points
from drivegaze.metrics.maps.truth import Chance, Fixated, Support


class FixedMap(NamedTuple):
    """All that the metrics read from a prediction, tabulated by pixel."""

    values: np.ndarray
    table: np.ndarray  # a row per pixel: value, log probability, share of pixels and of baseline outranked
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
    logs = np.log(levels * shape.per_total + EPSILON)
    ranks = outranked(level_of, None), outranked(level_of[: chance.baseline.size], chance.baseline)
    return FixedMap(
        values,
        np.column_stack([levels, logs, *ranks])[level_of],
        np.column_stack([np.cumsum(counts) - counts, counts]).astype(np.int32)[level_of],
        outranked(level_of[chance.pool_pixels], chance.pool_repeats)[level_of],
        count_below_levels(levels, tied, shape),
        shape,
    )


@kernel
def score_fixed(out: np.ndarray, fixed: FixedMap, first: int, support: Support, fixated: Fixated) -> None:
    """Score the batch's frames from `first` on, by looking the truth's pixels up in the table."""
    image, table, all_standings, pool_ranks, below_level, shape = fixed
    for frame in range(first, first + len(out)):
        start, end = support.bounds[frame], support.bounds[frame + 1]
        if start == end:
            continue
        row, mass = out[frame - first], support.mass[start:end]
        values, logs, row[AUC_DENSITY], row[SAUC_DENSITY] = _look_up(table, support.pixels[start:end], mass)
        terms = support.self_log[frame], support.variation[frame], support.baseline_log[frame]
        score_density(row, mass, values, logs, shape, *terms)
        points = fixated.pixels[fixated.bounds[frame] : fixated.bounds[frame + 1]]
        if points.size:
            standings = np.empty((points.size, 2))
            for i, pixel in enumerate(points):
                standings[i, BELOW], standings[i, TIED] = (
                    all_standings[pixel, BELOW],
                    all_standings[pixel, TIED],
                )
            score_points(row, image, frame, standings, take(pool_ranks, points), below_level, shape, fixated)


@subkernel
def _look_up(
    table: np.ndarray, pixels: np.ndarray, mass: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    values, logs = np.empty(pixels.size), np.empty(pixels.size)
    cells, auc, baseline_auc = table.reshape(-1), 0.0, 0.0
    for i in range(pixels.size):
        row, q = np.uint64(pixels[i]) * np.uint64(4), mass[i]
        auc += q * cells[row + np.uint64(2)]
        baseline_auc += q * cells[row + np.uint64(3)]
        values[i], logs[i] = cells[row], cells[row + np.uint64(1)]
    return values, logs, auc, baseline_auc

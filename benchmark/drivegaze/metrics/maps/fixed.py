"""Scoring a map that many frames share: it is sorted once, and each frame only looks its pixels up."""

from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.bins import BELOW, TIED
from drivegaze.metrics.maps.compiled import EPSILON, kernel, vector_subkernel
from drivegaze.metrics.maps.formulas import AUC_DENSITY, SAUC_DENSITY, Moments, moments, score_density
from drivegaze.metrics.maps.points import count_below_levels, score_points
from drivegaze.metrics.maps.truth import Chance, Fixated, Support


class FixedMap(NamedTuple):
    """All that the metrics read from a prediction, tabulated by pixel."""

    values: np.ndarray
    table: np.ndarray  # a row per pixel: value, log probability, share of pixels and of baseline outranked
    standings: np.ndarray
    below_level: np.ndarray
    shape: Moments


def tabulate(values: np.ndarray, chance: Chance) -> FixedMap:
    values = values.astype(np.float64)
    levels, level_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    tied = counts.astype(np.float64)
    below = np.cumsum(tied) - tied
    baseline = np.bincount(level_of, chance.baseline) if chance.baseline.size else np.zeros_like(tied)
    shape = moments(levels, tied, levels[0], levels[-1])
    logs = np.log(levels * shape.per_total + EPSILON)
    table = np.column_stack(
        [levels, logs, (below + tied / 2) / values.size, np.cumsum(baseline) - baseline / 2]
    )
    standings = np.column_stack([below, tied]).astype(np.int32)
    return FixedMap(
        values, table[level_of], standings[level_of], count_below_levels(levels, tied, shape), shape
    )


@kernel
def score_fixed(
    out: np.ndarray, fixed: FixedMap, first: int, support: Support, fixated: Fixated, chance: Chance
) -> None:
    """Score the batch's frames from `first` on, by looking the truth's pixels up in the table."""
    for frame in range(first, first + len(out)):
        start, end = support.bounds[frame], support.bounds[frame + 1]
        if start == end:
            continue
        row, mass = out[frame - first], support.mass[start:end]
        values, logs, row[AUC_DENSITY], row[SAUC_DENSITY] = _look_up(
            fixed.table, support.pixels[start:end], mass
        )
        terms = support.self_log[frame], support.variation[frame], support.baseline_log[frame]
        score_density(row, mass, values, logs, fixed.shape, *terms)
        points = fixated.pixels[fixated.bounds[frame] : fixated.bounds[frame + 1]]
        if points.size:
            standings = np.empty((points.size, 2))
            for i, pixel in enumerate(points):
                standings[i, BELOW], standings[i, TIED] = (
                    fixed.standings[pixel, BELOW],
                    fixed.standings[pixel, TIED],
                )
            score_points(row, fixed.values, frame, standings, fixed.below_level, fixed.shape, fixated, chance)


@vector_subkernel
def _look_up(
    table: np.ndarray, pixels: np.ndarray, mass: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    values, logs = np.empty(pixels.size), np.empty(pixels.size)
    auc = baseline_auc = 0.0
    for i in range(pixels.size):
        values[i], logs[i] = table[pixels[i], 0], table[pixels[i], 1]
        auc += mass[i] * table[pixels[i], 2]
        baseline_auc += mass[i] * table[pixels[i], 3]
    return values, logs, auc, baseline_auc

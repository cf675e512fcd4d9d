"""Scoring float maps: those that change with every frame, and a prior's fixed one."""

from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.compiled import kernel, vector_kernel
from drivegaze.metrics.maps.formulas import (
    AUC_DENSITY,
    BORJI_STEPS,
    SAUC_DENSITY,
    Moments,
    borji_level,
    log_probability,
    moments,
    score_density,
    score_fixations,
)
from drivegaze.metrics.maps.ranks import BASELINE_RANK, BELOW, TIED, rank
from drivegaze.metrics.maps.truth import Chance, Fixated, Support


@kernel
def score_changing(
    out: np.ndarray,
    maps: np.ndarray,
    keys: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    first: int,
    support: Support,
    fixated: Fixated,
    chance: Chance,
    with_ranks: bool,
) -> None:
    """Score a map per row against the batch's frames from `first` on. `keys` are the maps' bits."""
    for i in range(len(maps)):
        if support.bounds[first + i] < support.bounds[first + i + 1]:
            _score_one(
                out[i],
                maps[i],
                keys[i],
                lowest[i],
                highest[i],
                first + i,
                support,
                fixated,
                chance,
                with_ranks,
            )


@kernel
def _score_one(
    out: np.ndarray,
    values: np.ndarray,
    keys: np.ndarray,
    lowest: int,
    highest: int,
    frame: int,
    support: Support,
    fixated: Fixated,
    chance: Chance,
    with_ranks: bool,
) -> None:
    shape = _moments(values, keys, lowest, highest)
    start, end = support.bounds[frame], support.bounds[frame + 1]
    mass, queries = support.mass[start:end], _take(keys, support.pixels[start:end])
    terms = support.self_log[frame], support.variation[frame], support.baseline_log[frame]
    score_density(out, mass, queries.view(values.dtype), None, shape, *terms)
    if not with_ranks:
        return
    start, end = fixated.bounds[frame], fixated.bounds[frame + 1]
    points = fixated.pixels[start:end]
    probes = _probes(values, keys, points, shape) if points.size else keys[:0].copy()
    out[AUC_DENSITY], out[SAUC_DENSITY], standings = rank(
        keys, lowest, highest, chance.baseline, queries, mass, probes
    )
    if points.size:
        below_level = _below_levels(standings[points.size :], shape)
        score_points(out, values, frame, standings, below_level, shape, fixated, chance)


class FixedMap(NamedTuple):
    """All that the metrics read from a prediction, tabulated by pixel."""

    values: np.ndarray
    table: np.ndarray  # a row per pixel: value, log probability, share of pixels and of baseline outranked
    standings: np.ndarray
    below_level: np.ndarray
    shape: Moments


@kernel
def tabulate(values: np.ndarray, keys: np.ndarray, lowest: int, highest: int, chance: Chance) -> FixedMap:
    shape = _moments(values, keys, lowest, highest)
    pixels = np.empty(values.size, np.uint32)
    for i in range(values.size):
        pixels[i] = i
    probes = _probes(values, keys, pixels, shape)
    mass = np.full(values.size, 1 / values.size)
    standings = rank(keys, lowest, highest, chance.baseline, probes[: values.size], mass, probes)[2]
    table = np.empty((values.size, 4))
    for i in range(values.size):
        table[i, 0], table[i, 1] = values[i], log_probability(values[i], shape)
        table[i, 2] = (standings[i, BELOW] + standings[i, TIED] / 2) / values.size
        table[i, 3] = standings[i, BASELINE_RANK]
    return FixedMap(values, table, standings, _below_levels(standings[values.size :], shape), shape)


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


@vector_kernel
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


@kernel
def score_points(
    out: np.ndarray,
    values: np.ndarray,
    frame: int,
    standings: np.ndarray,
    below_level: np.ndarray,
    shape: Moments,
    fixated: Fixated,
    chance: Chance,
) -> None:
    start, end = fixated.bounds[frame], fixated.bounds[frame + 1]
    at_points, in_pool = _take(values, fixated.pixels[start:end]), _take(values, chance.pool_pixels)
    repeats, baseline_log = fixated.repeats[start:end], fixated.baseline_log[frame]
    score_fixations(
        out, at_points, repeats, standings, below_level, shape, baseline_log, in_pool, chance.pool_shares
    )


@kernel
def _moments(values: np.ndarray, keys: np.ndarray, lowest: int, highest: int) -> Moments:
    ends = np.empty(2, keys.dtype)
    ends[0], ends[1] = lowest, highest
    low, high = ends.view(values.dtype)
    return moments(values, None, np.float64(low), np.float64(high))


@kernel
def _take(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    taken = np.empty(pixels.size, values.dtype)
    for i in range(pixels.size):
        taken[i] = values[pixels[i]]
    return taken


@kernel
def _probes(values: np.ndarray, keys: np.ndarray, pixels: np.ndarray, shape: Moments) -> np.ndarray:
    """The keys at `pixels`, then the smallest key of each Borji level that the map reaches."""
    levels = borji_level(shape.highest, shape)
    probes = np.empty(pixels.size + levels, keys.dtype)
    floats = probes.view(values.dtype)
    for i in range(pixels.size):
        probes[i] = keys[pixels[i]]
    for level in range(1, levels + 1):
        i = pixels.size + level - 1
        # This guess is right to a few units in the last place.
        floats[i] = shape.lowest + (shape.highest - shape.lowest) * (level / BORJI_STEPS)
        while borji_level(floats[i], shape) >= level:
            probes[i] -= 1
        while borji_level(floats[i], shape) < level:
            probes[i] += 1
    return probes


@kernel
def _below_levels(standings: np.ndarray, shape: Moments) -> np.ndarray:
    below_level = np.full(BORJI_STEPS + 2, shape.pixels)
    below_level[0] = 0
    for i in range(len(standings)):
        below_level[i + 1] = standings[i, BELOW]
    return below_level

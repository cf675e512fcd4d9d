"""Scoring float maps that change with every frame."""

import numpy as np

from drivegaze.common.compiled import kernel, subkernel, take
from drivegaze.metrics.maps.bins import BELOW
from drivegaze.metrics.maps.formulas import (
    AUC_DENSITY,
    SAUC_DENSITY,
    Moments,
    moments,
    score_density,
)
from drivegaze.metrics.maps.points import BORJI_STEPS, borji_level, rank_in_pool, score_points
from drivegaze.metrics.maps.ranks import rank
from drivegaze.metrics.maps.truth import Chance, Fixated, Support
from drivegaze.metrics.metric import Keys

MOST_EXACT_PIXELS = 1 << 17
_DENSITY_AREAS = {"auc_density", "sauc_density"}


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
    wanted: Keys,
) -> None:
    """Score a map per row against the batch's frames from `first` on. `keys` are the maps' bits."""
    with_areas, with_levels = not _DENSITY_AREAS.isdisjoint(wanted), "auc_borji" in wanted
    # None, not False: Numba then compiles the bounded ranking only where it is used.
    bounded = True if maps.shape[1] > MOST_EXACT_PIXELS else None
    _score(
        out, maps, keys, lowest, highest, first, support, fixated, chance, with_areas, with_levels, bounded
    )


@kernel
def _score(
    out: np.ndarray,
    maps: np.ndarray,
    all_keys: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    first: int,
    support: Support,
    fixated: Fixated,
    chance: Chance,
    with_areas: bool,
    with_levels: bool,
    bounded: bool | None,
) -> None:
    for i in range(len(maps)):
        row, values, keys, frame = out[i], maps[i], all_keys[i], first + i
        start, end = support.bounds[frame], support.bounds[frame + 1]
        if start == end:
            continue
        shape = _moments(values, keys, lowest[i], highest[i])
        mass, queries = support.mass[start:end], take(keys, support.pixels[start:end])
        terms = support.self_log[frame], support.variation[frame], support.baseline_log[frame]
        score_density(row, mass, queries.view(values.dtype), None, shape, *terms)

        points = fixated.pixels[fixated.bounds[frame] : fixated.bounds[frame + 1]]
        probes, ranked = _probes(values, keys, points, shape, with_levels), mass.size * with_areas
        if not probes.size + ranked:
            continue
        above, baseline_above, standings = rank(
            keys, lowest[i], highest[i], chance.baseline, queries[:ranked], mass[:ranked], probes, bounded
        )
        row[AUC_DENSITY], row[SAUC_DENSITY] = 1 - above / keys.size, 1 - baseline_above
        if points.size:
            below_level = _below_levels(standings[points.size :], shape)
            pool_ranks = rank_in_pool(values, points, chance)
            score_points(row, values, frame, standings, pool_ranks, below_level, shape, fixated)


@subkernel
def _moments(values: np.ndarray, keys: np.ndarray, lowest: int, highest: int) -> Moments:
    ends = np.empty(2, keys.dtype)
    ends[0], ends[1] = lowest, highest
    low, high = ends.view(values.dtype)
    return moments(values, None, np.float64(low), np.float64(high))


@subkernel
def _probes(
    values: np.ndarray, keys: np.ndarray, pixels: np.ndarray, shape: Moments, with_levels: bool
) -> np.ndarray:
    """The keys at `pixels`, then the smallest key of each Borji level that the map reaches."""
    levels = borji_level(shape.highest, shape) if pixels.size and with_levels else 0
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


@subkernel
def _below_levels(standings: np.ndarray, shape: Moments) -> np.ndarray:
    below_level = np.zeros(BORJI_STEPS + 2)
    for i in range(BORJI_STEPS + 1):
        below_level[i + 1] = standings[i, BELOW] if i < len(standings) else shape.pixels
    return below_level

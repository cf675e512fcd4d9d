"""Scoring float maps that change with every frame.

Ranking takes long to compile, so its kernels are kept apart from those that read the truth in its own type.
"""

from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, subkernel, vector_subkernel
from drivegaze.metrics.maps.bins import BELOW, TIED
from drivegaze.metrics.maps.bounded_ranks import rank_within_bound
from drivegaze.metrics.maps.exact_ranks import Ranks, list_queries, rank_exactly
from drivegaze.metrics.maps.formulas import (
    AUC_DENSITY,
    SAUC_DENSITY,
    Moments,
    moments,
    moments_at,
    put_moments,
    score_density,
    sum_over_truth,
)
from drivegaze.metrics.maps.points import BORJI_STEPS, borji_level, rank_in_pool, score_points
from drivegaze.metrics.maps.stretches import count_pixels
from drivegaze.metrics.maps.truth import Chance, Fixated, Support, TruthBatch, frame_of, points_of
from drivegaze.metrics.metric import Keys

MOST_EXACT_PIXELS = 1 << 17
_DENSITY_AREAS = {"auc_density", "sauc_density"}


class Keyed(NamedTuple):
    """Flat non-negative float maps, their bits, and the lowest bits of each and then the highest."""

    values: np.ndarray
    keys: np.ndarray
    ends: np.ndarray


class Summed(NamedTuple):
    """What ranking needs to know of each map, once its sums are taken."""

    shapes: np.ndarray  # rows of moments; NaN where the truth is blank
    on_lowest: np.ndarray


def score_changing(out: np.ndarray, maps: Keyed, first: int, truth: TruthBatch, wanted: Keys) -> None:
    """Score a map per row against the batch's frames from `first` on."""
    with_areas, with_levels = not _DENSITY_AREAS.isdisjoint(wanted), "auc_borji" in wanted
    support, fixated, chance = truth.support, truth.fixated, truth.chance
    summed = _score_sums(out, maps, first, support)
    if not (with_areas or fixated.pixels.size):
        return
    if maps.keys.shape[1] <= MOST_EXACT_PIXELS:
        queries = _list_all_queries(maps, first, support, with_areas)
        _rank_all_exactly(out, maps, summed, *queries, first, fixated, chance, with_levels)
        return
    for i in np.flatnonzero(~truth.blank[first : first + len(out)]).tolist():
        true_map, true, stretches = frame_of(support, first + i)
        probes, ends = _probes(maps, summed, i, first, fixated, with_levels), tuple(maps.ends[:, i].tolist())
        lit = stretches if with_areas else stretches[:0]
        ranks = rank_within_bound(maps.keys[i], ends, chance.baseline, true_map, true.per_total, lit, probes)
        _score_ranks(out, maps, summed, i, first, probes, ranks, fixated, chance)


@kernel
def _score_sums(out: np.ndarray, maps: Keyed, first: int, support: Support) -> Summed:
    summed = Summed(np.full((len(out), 6), np.nan), np.empty(len(out)))
    ends = maps.ends.view(maps.values.dtype)
    for i in range(len(out)):
        true_map, true, stretches = frame_of(support, first + i)
        if len(stretches):
            shape = moments(maps.values[i], None, np.float64(ends[0, i]), np.float64(ends[1, i]))
            sums = sum_over_truth(maps.values[i], shape, true_map, true.per_total, stretches)
            score_density(out[i], sums, shape, true, support.baseline_kld[first + i])
            put_moments(summed.shapes, i, shape)
            summed.on_lowest[i] = sums.on_lowest
    return summed


@kernel
def _list_all_queries(
    maps: Keyed, first: int, support: Support, wanted: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each map's queries and their mass, laid end to end, and where each map's start."""
    frames = len(maps.keys)
    room = wanted * count_pixels(support.stretches[support.bounds[first] : support.bounds[first + frames]])
    queries, mass, bounds = np.empty(room, maps.keys.dtype), np.empty(room), np.zeros(frames + 1, np.int64)
    for i in range(frames * wanted):
        true_map, true, stretches = frame_of(support, first + i)
        rest = queries[bounds[i] :], mass[bounds[i] :]
        found = list_queries(maps.keys[i], maps.ends[0, i], true_map, true.per_total, stretches, *rest)
        bounds[i + 1] = bounds[i] + found
    return queries, mass, bounds


@kernel
def _rank_all_exactly(
    out: np.ndarray,
    maps: Keyed,
    summed: Summed,
    queries: np.ndarray,
    mass: np.ndarray,
    bounds: np.ndarray,
    first: int,
    fixated: Fixated,
    chance: Chance,
    with_levels: bool,
) -> None:
    for i in range(len(out)):
        if not np.isnan(summed.shapes[i, 0]):
            probes, own = (
                _probes(maps, summed, i, first, fixated, with_levels),
                slice(bounds[i], bounds[i + 1]),
            )
            ends = np.int64(maps.ends[0, i]), np.int64(maps.ends[1, i])
            ranks = rank_exactly(maps.keys[i], ends, chance.baseline, queries[own], mass[own], probes)
            _score_ranks(out, maps, summed, i, first, probes, ranks, fixated, chance)


@kernel
def _probes(
    maps: Keyed, summed: Summed, i: int, first: int, fixated: Fixated, with_levels: bool
) -> np.ndarray:
    """The keys at a frame's fixations, then the smallest key of each Borji level that its map reaches."""
    pixels, shape = points_of(fixated, first + i), moments_at(summed.shapes, i)
    levels = borji_level(shape.highest, shape) if pixels.size and with_levels else 0
    probes = np.empty(pixels.size + levels, maps.keys.dtype)
    floats = probes.view(maps.values.dtype)
    for point in range(pixels.size):
        probes[point] = maps.keys[i, pixels[point]]
    for level in range(1, levels + 1):
        place = pixels.size + level - 1
        # This guess is right to a few units in the last place.
        floats[place] = shape.lowest + (shape.highest - shape.lowest) * (level / BORJI_STEPS)
        while borji_level(floats[place], shape) >= level:
            probes[place] -= 1
        while borji_level(floats[place], shape) < level:
            probes[place] += 1
    return probes


@kernel
def _score_ranks(
    out: np.ndarray,
    maps: Keyed,
    summed: Summed,
    i: int,
    first: int,
    probes: np.ndarray,
    ranks: Ranks,
    fixated: Fixated,
    chance: Chance,
) -> None:
    """Fill the AUCs and the point metrics. A map's lowest value is often a plateau, so is only counted."""
    above, baseline_above, standings = ranks
    row, shape, lowest, on_lowest = out[i], moments_at(summed.shapes, i), maps.ends[0, i], summed.on_lowest[i]
    plateau = weight = 0.0
    if on_lowest or _count_equal(probes, chance.baseline[:0], lowest)[0]:
        plateau, weight = _count_equal(maps.keys[i], chance.baseline, lowest)
    for place in range(probes.size):
        if probes[place] == lowest:
            standings[place, BELOW], standings[place, TIED] = 0, plateau
    row[AUC_DENSITY] = 1 - above / shape.pixels - on_lowest * (1 - plateau / shape.pixels / 2)
    row[SAUC_DENSITY] = 1 - baseline_above - on_lowest * (1 - weight / 2)
    points = points_of(fixated, first + i)
    if points.size:
        below_level, values = _below_levels(standings[points.size :], shape), maps.values[i]
        pool_ranks = rank_in_pool(values, points, chance)
        score_points(row, values, first + i, standings, pool_ranks, below_level, shape, fixated)


@vector_subkernel
def _count_equal(keys: np.ndarray, weights: np.ndarray, key: int) -> tuple[float, float]:
    count, weight = np.int32(0), 0.0
    for i in range(keys.size):
        count = np.int32(count + (keys[i] == key))
    for i in range(weights.size):
        weight += weights[i] * (keys[i] == key)
    return np.float64(count), weight


@subkernel
def _below_levels(standings: np.ndarray, shape: Moments) -> np.ndarray:
    below_level = np.zeros(BORJI_STEPS + 2)
    for i in range(BORJI_STEPS + 1):
        below_level[i + 1] = standings[i, BELOW] if i < len(standings) else shape.pixels
    return below_level

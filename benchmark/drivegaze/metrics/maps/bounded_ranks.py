"""Ranks in a large map, to within a guaranteed bound, without sorting it.

Treating a bin as one tie moves an AUC by at most half of (its share of the truth) x (its share of
the pixels). The worst bins are *refined*, which is to say resolved exactly, until those bounds sum
to less than TOLERANCE. Bins that hold a probe are always refined.
"""

from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.bins import (
    BELOW,
    TIED,
    bins_of,
    make_grid,
    running_totals,
    standing,
)
from drivegaze.metrics.maps.compiled import subkernel, vector_subkernel

TOLERANCE = 9e-6


class Bins(NamedTuple):
    """A map's pixels by bin. A refined bin lists its *strays*: the pixels off its commonest key."""

    before: np.ndarray  # pixels in earlier bins; one entry more than there are bins
    baseline_before: np.ndarray
    refined: np.ndarray
    common: np.ndarray
    start: np.ndarray
    end: np.ndarray
    stray_keys: np.ndarray
    stray_baseline: np.ndarray
    is_sorted: np.ndarray


@subkernel
def rank_within_bound(
    keys: np.ndarray,
    lowest: int,
    highest: int,
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    probes: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """As `rank_exactly`. The probes' standings are exact here too."""
    grid = make_grid(keys, lowest, highest, baseline, queries, mass, False)
    key_bins, query_bins, probe_bins = bins_of(keys, grid), bins_of(queries, grid), bins_of(probes, grid)
    before, baseline_before = running_totals(key_bins, baseline, grid.bins)
    refined = np.zeros(grid.bins, np.bool_)
    for b in probe_bins:
        refined[b] = True
    auc, baseline_auc, any_refined = _settle(query_bins, mass, before, baseline_before, refined)
    standings = np.empty((probes.size, 2))
    if any_refined:
        common = _common_keys(keys, key_bins, queries, query_bins, refined.size)
        bins = _refine(keys, key_bins, baseline, before, baseline_before, refined, common)
        refined_auc, refined_baseline_auc = _resolve(bins, queries, query_bins, mass, standings[:0])
        auc, baseline_auc = auc + refined_auc, baseline_auc + refined_baseline_auc
        _resolve(bins, probes, probe_bins, np.zeros(probes.size), standings)
    return auc / keys.size, baseline_auc, standings


@vector_subkernel
def _settle(
    query_bins: np.ndarray,
    mass: np.ndarray,
    before: np.ndarray,
    baseline_before: np.ndarray,
    refined: np.ndarray,
) -> tuple[float, float, bool]:
    """Mark the bins that must be refined, and sum the ranks of the others' queries as ties."""
    truth, error = np.zeros(refined.size), np.empty(refined.size)
    for i in range(query_bins.size):
        truth[query_bins[i]] += mass[i]
    after, baseline_after, pixel = before[1:], baseline_before[1:], 1 / before[-1]
    for b in range(refined.size):
        neighbours = after[b] - before[b] - 1
        share = max(neighbours * pixel, baseline_after[b] - baseline_before[b])
        error[b] = truth[b] * share / 2 if (neighbours > 0) & ~refined[b] else 0.0
    limit, total = 4 * TOLERANCE, 1.0
    while total > TOLERANCE:
        limit, total = limit / 4, 0.0
        for b in range(refined.size):
            total += error[b] if error[b] <= limit else 0.0
    auc = baseline_auc = 0.0
    any_refined = False
    for b in range(refined.size):
        refined[b] |= error[b] > limit
        any_refined |= refined[b]
        settled = 0.0 if refined[b] else truth[b] / 2
        auc += settled * (np.float64(before[b]) + after[b])
        baseline_auc += settled * (baseline_before[b] + baseline_after[b])
    return auc, baseline_auc, any_refined


@subkernel
def _common_keys(
    keys: np.ndarray, key_bins: np.ndarray, queries: np.ndarray, query_bins: np.ndarray, count: int
) -> np.ndarray:
    """Guess each bin's commonest key, so that a plateau is counted and never listed."""
    common = np.zeros(count, keys.dtype)
    for i in range(0, queries.size, queries.size // count | 1):
        common[query_bins[i]] = queries[i]
    for i in range(0, keys.size, 251):
        common[key_bins[i]] = keys[i]
    return common


@subkernel
def _refine(
    keys: np.ndarray,
    key_bins: np.ndarray,
    baseline: np.ndarray,
    before: np.ndarray,
    baseline_before: np.ndarray,
    refined: np.ndarray,
    common: np.ndarray,
) -> Bins:
    start, end = np.empty(refined.size, np.uint32), np.empty(refined.size, np.uint32)
    room = 0
    for b in range(refined.size):
        start[b] = end[b] = room
        room += (before[b + 1] - before[b]) * refined[b]
    stray_keys, stray_baseline = np.empty(room, keys.dtype), np.empty(room)
    for i in range(keys.size):
        b = key_bins[i]
        if refined[b] and keys[i] != common[b]:
            stray_keys[end[b]] = keys[i]
            stray_baseline[end[b]] = baseline[i] if baseline.size else 0.0
            end[b] += 1
    return Bins(
        before,
        baseline_before,
        refined,
        common,
        start,
        end,
        stray_keys,
        stray_baseline,
        np.zeros(room, np.bool_),
    )


@subkernel
def _resolve(
    bins: Bins, queries: np.ndarray, query_bins: np.ndarray, mass: np.ndarray, standings: np.ndarray
) -> tuple[float, float]:
    """Sum the exact ranks of the queries in refined bins, and fill `standings` unless it is empty."""
    before, baseline_before, refined, common, starts, ends, stray_keys, stray_baseline, is_sorted = bins
    after, baseline_after = before[1:], baseline_before[1:]
    auc = baseline_auc = 0.0
    for i in range(queries.size):
        key, b = queries[i], query_bins[i]
        if not refined[b]:
            continue
        less = at_most = 0
        outranked = stray_weight = 0.0
        if starts[b] < ends[b]:
            less, at_most, outranked, stray_weight = standing(
                stray_keys, stray_baseline, is_sorted, np.int64(starts[b]), np.int64(ends[b]), key
            )
        plateau = after[b] - before[b] - np.int64(ends[b] - starts[b])
        plateau_weight = baseline_after[b] - baseline_before[b] - stray_weight
        if common[b] < key:
            less, at_most, outranked = less + plateau, at_most + plateau, outranked + plateau_weight
        elif common[b] == key:
            at_most, outranked = at_most + plateau, outranked + plateau_weight / 2
        auc += mass[i] * (before[b] + (less + at_most) / 2)
        baseline_auc += mass[i] * (baseline_before[b] + outranked)
        if standings.size:
            standings[i, BELOW], standings[i, TIED] = before[b] + less, at_most - less
    return auc, baseline_auc

"""Exact ranks in a small map: order its pixels by bin, and compare each query with its few neighbours."""

import numpy as np

from drivegaze.metrics.maps.bins import (
    BELOW,
    TIED,
    bins_of,
    make_grid,
    running_totals,
    standing,
)
from drivegaze.metrics.maps.compiled import subkernel

_WINDOW = 4


@subkernel
def rank_exactly(
    keys: np.ndarray,
    lowest: int,
    highest: int,
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    probes: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """Rank `queries`, weighted by `mass`, and `probes`, one by one, among `keys`.

    Returns the queries' AUC against all pixels and against `baseline` (which may be empty), and the
    probes' standings.
    """
    grid = make_grid(keys, lowest, highest, baseline, queries, mass, True)
    key_bins, query_bins, probe_bins = bins_of(keys, grid), bins_of(queries, grid), bins_of(probes, grid)
    before, baseline_before = running_totals(key_bins, baseline, grid.bins)
    ordered, weights = _order_by_bin(keys, key_bins, baseline, before)
    after, is_sorted = before[1:], np.zeros(keys.size, np.bool_)

    auc = baseline_auc = 0.0
    for i in range(queries.size):
        key, b = queries[i], query_bins[i]
        if after[b] - before[b] <= _WINDOW:
            # A fixed window saves a coin-toss branch. Keys of later bins are higher, and add nothing.
            halves, outranked = 0, 0.0
            for step in range(_WINDOW):
                j = np.uint64(before[b] + step)
                share = int(ordered[j] < key) + int(ordered[j] <= key)
                halves, outranked = halves + share, outranked + weights[j] * share
            outranked /= 2
        else:
            less, at_most, outranked, _ = standing(ordered, weights, is_sorted, before[b], after[b], key)
            halves = less + at_most
        auc += mass[i] * (2 * before[b] + halves)
        baseline_auc += mass[i] * (baseline_before[b] + outranked)

    standings = np.empty((probes.size, 2))
    for i, b in enumerate(probe_bins):
        less, at_most, _, _ = standing(ordered, weights, is_sorted, before[b], after[b], probes[i])
        standings[i, BELOW], standings[i, TIED] = before[b] + less, at_most - less
    return auc / 2 / keys.size, baseline_auc, standings


@subkernel
def _order_by_bin(
    keys: np.ndarray, key_bins: np.ndarray, baseline: np.ndarray, before: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    places, next_place = np.empty(keys.size, np.uint32), np.empty(before.size, np.uint32)
    for b in range(before.size):
        next_place[b] = before[b]
    for i in range(keys.size):
        b = key_bins[i]
        place = next_place[b]
        places[i], next_place[b] = place, place + 1
    ordered, weights = np.empty(keys.size + _WINDOW, keys.dtype), np.empty(keys.size + _WINDOW)
    for i in range(keys.size):
        place = places[i]
        ordered[place], weights[place] = keys[i], baseline[i] if baseline.size else 0.0
    for i in range(keys.size, ordered.size):
        ordered[i], weights[i] = np.iinfo(keys.dtype).max, 0.0
    return ordered, weights

"""Ranking some pixels of a float map among all of them."""

import numpy as np

from drivegaze.common.compiled import inline_subkernel, subkernel, vector_subkernel
from drivegaze.metrics.maps.bins import BELOW, TIED, least_of
from drivegaze.metrics.maps.bounded_ranks import rank_within_bound
from drivegaze.metrics.maps.exact_ranks import rank_exactly


@inline_subkernel
def rank(
    keys: np.ndarray,
    lowest: int,
    highest: int,
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    probes: np.ndarray,
    bounded: bool | None,
) -> tuple[float, float, np.ndarray]:
    """As `rank_exactly`. Much of a map often lies at its lowest value, so that plateau is only counted."""
    plateau, plateau_weight, plateau_mass = np.int64(0), 0.0, 0.0
    raised = probes
    if min(least_of(queries), least_of(probes)) == lowest:
        plateau, plateau_weight = _count_equal(keys, baseline, lowest)
        plateau_mass = _count_equal(queries, mass, lowest)[1]
        queries, mass = _without(queries, mass, lowest)
        raised = probes.copy()
        for i in range(probes.size):
            raised[i] = highest if probes[i] == lowest else probes[i]
    ranking = keys, highest, baseline, queries, mass, raised
    above, baseline_above, standings = (
        rank_exactly(*ranking) if bounded is None else rank_within_bound(*ranking)
    )
    for i in range(probes.size):
        if probes[i] == lowest:
            standings[i, BELOW], standings[i, TIED] = 0, plateau
    above += plateau_mass * (keys.size - plateau / 2)
    baseline_above += plateau_mass * (1 - plateau_weight / 2)
    return above, baseline_above, standings


@vector_subkernel
def _count_equal(keys: np.ndarray, weights: np.ndarray, key: int) -> tuple[np.int64, float]:
    count, weight, wanted = np.int32(0), 0.0, keys.dtype.type(key)
    for i in range(keys.size):
        count = np.int32(count + (keys[i] == wanted))
    for i in range(weights.size):
        weight += weights[i] * (keys[i] == wanted)
    return np.int64(count), weight


@subkernel
def _without(queries: np.ndarray, mass: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray]:
    kept, kept_mass, found = np.empty_like(queries), np.empty_like(mass), np.uint64(0)
    for i in range(queries.size):
        if queries[i] != key:
            kept[found], kept_mass[found], found = queries[i], mass[i], found + np.uint64(1)
    return kept[:found], kept_mass[:found]

"""Exact ranks: the queries are put in order, and each pixel looks up its place among them.

A pixel's *slot* is twice the number of queries below it, plus one if it ties with the next.
"""

import numpy as np

from drivegaze.common.compiled import kernel, subkernel, vector_subkernel
from drivegaze.metrics.maps.bins import (
    BELOW,
    TIED,
    Grid,
    add_by_bin,
    find_bins,
    insert_in_order,
    least_above,
    make_grid,
    sampled,
    sort_together,
    span_of,
)
from drivegaze.metrics.maps.stretches import LONGEST_STRETCH, pixels_of, stretches_above

# The pixels that outrank the queries, a tie counting half; the same for the baseline; the probes' standings.
Ranks = tuple[float, float, np.ndarray]

_BINS_PER_QUERY, _FEWEST_BINS, _MOST_BINS = 2, 2048, 1 << 20
_WINDOW = 2  # the queries that a pixel is compared with before it searches
_CROWD = 16  # more queries than this in one bin are too many for an insertion sort
_HASH_BITS, _HASH_FACTOR = 12, np.uint64(0x9E3779B97F4A7C15)


@kernel
def list_queries(
    keys: np.ndarray,
    lowest: int,
    truth: np.ndarray,
    per_total: float,
    stretches: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
) -> int:
    """Write the keys above `lowest` where there is truth, and its probability there. Returns how many."""
    found = np.uint64(0)
    for row in range(len(stretches)):
        for i in pixels_of(stretches, row):
            if truth[i] > 0 and keys[i] > lowest:
                queries[found], mass[found], found = keys[i], truth[i] * per_total, found + np.uint64(1)
    return np.int64(found)  # type: ignore[return-value]


@kernel
def rank_exactly(
    keys: np.ndarray,
    ends: tuple[int, int],
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    probes: np.ndarray,
) -> Ranks:
    """Rank `queries`, weighted by `mass`, and `probes`, one by one, among `keys`.

    `ends` are the map's lowest and highest key. A probe at the lowest gets no true standing.
    `baseline` holds the pixels' weights, or is empty.
    """
    merged, merged_mass = _merge_equal(queries, mass, probes)
    span = span_of(least_above(merged, *ends), ends[1], np.int64(256))
    bins = min(max(_BINS_PER_QUERY * merged.size, _FEWEST_BINS), _MOST_BINS)
    grid = make_grid(span, sampled(merged, None, span), float(bins))
    ordered, ordered_mass, starts = _in_order(merged, merged_mass, grid)
    outranked = _outranked_by_slot(ordered, ordered_mass)

    counts, room = np.zeros(outranked.size + 1, np.uint32), np.empty(LONGEST_STRETCH, np.uint32)
    stretches, baseline_above = stretches_above(keys, span.floor - 1), 0.0
    for stretch in range(len(stretches)):
        start, end = stretches[stretch, 0], stretches[stretch, 1]
        _find_slots(keys[start:end], grid, ordered, starts, room)
        add_by_bin(counts, room[: end - start], None)
        baseline_above += _weigh(baseline[start:end], room, outranked)

    above, at_least = 0.0, 0
    for slot in range(outranked.size - 1, -1, -1):
        above += counts[np.uint64(slot)] * outranked[np.uint64(slot)]
        at_least += int(counts[np.uint64(slot)])
        counts[np.uint64(slot)] = at_least
    standings, slots = np.empty((probes.size, 2)), np.empty(probes.size, np.uint32)
    _find_slots(probes, grid, ordered, starts, slots)
    for i, own in enumerate(slots):
        standings[i, BELOW], standings[i, TIED] = keys.size - counts[own], counts[own] - counts[own + 1]
    return above, baseline_above, standings


@subkernel
def _merge_equal(queries: np.ndarray, mass: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The queries, with most of the equal ones as one, and then the probes, with no mass."""
    room = queries.size + probes.size + 1
    keys, totals = np.empty(room, queries.dtype), np.empty(room)
    places, found = np.zeros(1 << _HASH_BITS, np.uint32), np.uint64(0)  # where a key was last put, by hash
    keys[0] = -1
    for i in range(queries.size):
        key = queries[i]
        hashed = np.uint64(key) * _HASH_FACTOR >> np.uint64(64 - _HASH_BITS)
        if keys[places[hashed]] == key:
            totals[places[hashed]] += mass[i]
        else:
            keys[found], totals[found], places[hashed] = key, mass[i], found
            found += np.uint64(1)
    for i in range(probes.size):
        keys[found], totals[found] = probes[i], 0.0
        found += np.uint64(1)
    return keys[:found], totals[:found]


@subkernel
def _in_order(keys: np.ndarray, mass: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys in order, padded for the window; their mass; and where each bin starts among them."""
    places, starts = np.empty(keys.size, np.uint32), np.zeros(grid.bins + 1, np.uint32)
    find_bins(keys, grid, places, starts)
    fullest = total = np.uint32(0)
    for b in range(starts.size):
        fullest, total = max(fullest, starts[b]), np.uint32(total + starts[b])
        starts[b] = total
    ordered, ordered_mass = np.empty(keys.size + _WINDOW + 1, np.uint64), np.empty(keys.size)
    for i in range(keys.size):
        b = places[i]
        starts[b] = places[i] = starts[b] - 1
    for i in range(keys.size):
        place = places[i]
        ordered[place], ordered_mass[place] = keys[i], mass[i]
    for i in range(keys.size, ordered.size):
        ordered[i] = np.iinfo(np.uint64).max
    for b in range(grid.bins if fullest > _CROWD else 0):
        start, end = starts[b], starts[b + 1]
        if end - start > _CROWD:
            sort_together(ordered[start:end], ordered_mass[start:end])
    insert_in_order(ordered[: keys.size], ordered_mass, np.int64(1))
    return ordered, ordered_mass, starts


@subkernel
def _outranked_by_slot(ordered: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """The mass that a pixel outranks. Of equal queries, only the first one's slots are ever used."""
    outranked, below, first = np.empty(2 * mass.size + 1), 0.0, np.uint64(0)
    outranked[0] = 0.0
    for i in range(mass.size):
        first = first if ordered[first] == ordered[i] else np.uint64(i)
        below += mass[i]
        outranked[2 * i + 1] = outranked[2 * i + 2] = below
        outranked[first + first + np.uint64(1)] = (outranked[first + first] + below) / 2
    return outranked


@subkernel
def _find_slots(
    keys: np.ndarray, grid: Grid, ordered: np.ndarray, starts: np.ndarray, slots: np.ndarray
) -> None:
    find_bins(keys, grid, slots, None)
    one = np.uint64(1)
    for i in range(keys.size):
        key, b = np.uint64(keys[i]), slots[i]
        start = less = np.uint64(starts[b])
        if ordered[start + np.uint64(_WINDOW)] >= key:
            # A fixed window saves a coin-toss branch. Queries of later bins are higher, and add nothing.
            for step in range(_WINDOW):
                less += np.uint64(ordered[start + np.uint64(step)] < key)
        else:
            left = np.uint64(starts[b + one]) - start
            while left:
                half = left >> one
                less += (left - half) * np.uint64(ordered[less + half] < key)
                left = half
        slots[i] = less + less + np.uint64(ordered[less] == key)


@vector_subkernel
def _weigh(baseline: np.ndarray, slots: np.ndarray, outranked: np.ndarray) -> float:
    total = 0.0
    for i in range(baseline.size):
        total += baseline[i] * outranked[slots[i]]
    return total

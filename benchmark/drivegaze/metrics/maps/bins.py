"""Dealing the pixels of a float map into ordered bins, which is most of the way to ranking them.

Non-negative floats order as their bits do, so everything here works on integer *keys*. The bins are
narrowest where both the pixels and the *queries*, the keys to be ranked, are dense.
"""

from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.compiled import inner_subkernel, subkernel

BELOW, TIED = range(2)  # the columns of a table of *standings*: the pixels below a key, and those equal to it
MOST_BINS = 62_000  # with the coarse bins' minimum of one each, a bin number fits 16 bits
FRACTION_BITS = 40
FEW = 32  # more keys than this are sorted and searched, not scanned


class Grid(NamedTuple):
    """Equal coarse bins of keys, each cut into its own number of fine ones."""

    shift: np.uint64  # from a key to its coarse bin
    lowest: np.uint64  # the first coarse bin
    dropped: np.uint64  # low bits ignored, so that products fit 64 bits
    slopes: np.ndarray  # within a coarse bin, the fine bin is a linear function of the key
    intercepts: np.ndarray
    bins: int


@subkernel
def make_grid(
    keys: np.ndarray,
    lowest: int,
    highest: int,
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    exact: bool,
) -> Grid:
    """Share out the fine bins by sqrt(truth x pixels), which minimises the error bound.

    Both come from samples. A misleading sample costs time, never accuracy.
    """
    most_coarse, samples = (256, 512) if exact else (2048, 4096)
    shift = 0
    while (highest >> shift) - (lowest >> shift) >= most_coarse:
        shift += 1
    first = lowest >> shift
    coarse = (highest >> shift) - first + 1
    pixels, truth = np.zeros(coarse), np.zeros(coarse)
    for i in range(0, keys.size, keys.size // samples | 1):
        pixels[(keys[i] >> shift) - first] += 1 + (baseline[i] * keys.size if baseline.size else 0.0)
    for i in range(0, queries.size, queries.size // samples | 1):
        truth[(queries[i] >> shift) - first] += 1.0 if exact else mass[i] * queries.size
    total = 0.0
    for c in range(coarse):
        truth[c] = np.sqrt((truth[c] + 0.01) * (pixels[c] + 0.5))
        total += truth[c]
    budget = min(keys.size // 3, MOST_BINS) / total
    dropped = max(shift - FRACTION_BITS, 0)
    slopes, intercepts = np.empty(coarse, np.uint64), np.empty(coarse, np.uint64)
    bins = 0
    for c in range(coarse):
        width = 1 + int(truth[c] * budget)
        slopes[c] = width << (FRACTION_BITS - shift + dropped)
        intercepts[c] = (bins - (first + c) * width) << FRACTION_BITS  # may wrap; the sum wraps back
        bins += width
    return Grid(np.uint64(shift), np.uint64(first), np.uint64(dropped), slopes, intercepts, bins)


@subkernel
def bins_of(keys: np.ndarray, grid: Grid) -> np.ndarray:
    shift, lowest, dropped, slopes, intercepts, _ = grid
    shift, dropped, fraction = shift & np.uint64(63), dropped & np.uint64(63), np.uint64(FRACTION_BITS)
    bins = np.empty(keys.size, np.uint16)

    def assign(i: int) -> None:
        key = np.uint64(keys[np.uint64(i)])
        c = (key >> shift) - lowest
        bins[np.uint64(i)] = ((key >> dropped) * slopes[c] + intercepts[c]) >> fraction

    # Four at a time, or the compiler vectorises the look-ups and doubles their cost.
    for i in range(keys.size // 4):
        for lane in range(4):
            assign(4 * i + lane)
    for i in range(keys.size // 4 * 4, keys.size):
        assign(i)
    return bins


@subkernel
def running_totals(key_bins: np.ndarray, baseline: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    before, baseline_before = np.zeros(count + 1, np.int32), np.zeros(count + 1)
    pixels_in, baseline_in = before[1:], baseline_before[1:]
    if baseline.size:
        for i in range(key_bins.size):
            b = key_bins[i]
            pixels_in[b] += 1
            baseline_in[b] += baseline[i]
    else:
        for i in range(key_bins.size):
            pixels_in[key_bins[i]] += 1
    pixels, weight = 0, 0.0
    for b in range(count):
        pixels, weight = pixels + pixels_in[b], weight + baseline_in[b]
        pixels_in[b], baseline_in[b] = pixels, weight
    return before, baseline_before


@inner_subkernel
def standing(
    keys: np.ndarray, weights: np.ndarray, is_sorted: np.ndarray, start: int, end: int, key: int
) -> tuple[int, int, float, float]:
    """Within one bin: the keys below `key`, those at most `key`, the weight it outranks, and all the weight.

    A crowded bin is sorted when first asked, and its weights become running totals. `is_sorted` notes
    that at the bin's start.
    """
    less = at_most = 0
    outranked = total = 0.0
    if end - start <= FEW:
        for i in range(np.uint64(start), np.uint64(end)):
            less += keys[i] < key
            at_most += keys[i] <= key
            outranked += weights[i] * (np.int64(keys[i] < key) + np.int64(keys[i] <= key))
            total += weights[i]
    else:
        if not is_sorted[start]:
            is_sorted[start] = True
            sort_together(keys[start:end], weights[start:end])
            for i in range(start + 1, end):
                weights[i] += weights[i - 1]
        less, at_most = _count_below(keys, start, end, key), _count_below(keys, start, end, key + 1)
        outranked = (weights[start + less - 1] if less else 0.0) + (
            weights[start + at_most - 1] if at_most else 0.0
        )
        total = weights[end - 1]
    return less, at_most, outranked / 2, total


@inner_subkernel
def _count_below(keys: np.ndarray, start: int, end: int, key: int) -> int:
    if keys[start] >= key or keys[end - 1] < key:  # all there is to do on a plateau
        return 0 if keys[start] >= key else end - start
    low, high = start, end
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low - start


@inner_subkernel
def sort_together(keys: np.ndarray, companions: np.ndarray) -> None:
    """Shell sort, in place, of `keys` and their `companions`. Numba's argsort takes seconds to compile."""
    disorder = 0
    for i in range(1, keys.size):
        disorder += keys[i] < keys[i - 1]
    gap = int(disorder > 0)
    while gap and gap * 9 // 4 + 1 < keys.size:
        gap = gap * 9 // 4 + 1
    while gap:
        for i in range(gap, keys.size):
            key, companion, j = keys[i], companions[i], i
            while j >= gap and keys[j - gap] > key:
                keys[j], companions[j] = keys[j - gap], companions[j - gap]
                j -= gap
            keys[j], companions[j] = key, companion
        gap = gap * 4 // 9 if gap > 3 else int(gap > 1)

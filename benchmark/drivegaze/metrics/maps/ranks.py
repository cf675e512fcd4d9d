"""Where values stand among the pixels of a float map, without sorting the map.

Non-negative floats order as their bits do, so everything here works on integer *keys*. The keys
are dealt into ordered bins, narrowest where the truth and the pixels are both dense. Treating a
bin as one tie moves an AUC by at most half of (its share of the truth) x (its share of the
pixels). The worst bins are *refined*, which is to say resolved exactly, until those bounds sum to
less than TOLERANCE. Bins that hold a probe are always refined, and on small maps all are.
"""

from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.compiled import kernel, vector_kernel

TOLERANCE = 9e-6
ALWAYS_EXACT = 1 << 17  # pixels
MOST_BINS = 62_000  # with the coarse bins' minimum of one each, a bin number fits 16 bits
FRACTION_BITS = 40
FEW = 32  # a refined bin with more strays than this is sorted, not scanned
BELOW, TIED, BASELINE_RANK = range(3)


class Grid(NamedTuple):
    """Equal coarse bins of keys, each cut into its own number of fine ones."""

    shift: np.uint64  # from a key to its coarse bin
    lowest: np.uint64  # the first coarse bin
    dropped: np.uint64  # low bits ignored, so that products fit 64 bits
    slopes: np.ndarray  # within a coarse bin, the fine bin is a linear function of the key
    intercepts: np.ndarray
    bins: int


class Bins(NamedTuple):
    """A map's pixels by bin. A refined bin lists its *strays*: the pixels off its commonest key."""

    before: np.ndarray  # pixels in earlier bins; one entry more than there are bins
    baseline_before: np.ndarray
    refined: np.ndarray
    common: np.ndarray
    start: np.ndarray
    end: np.ndarray
    stray_keys: np.ndarray
    stray_baseline: np.ndarray  # running totals in a sorted bin


@kernel
def rank(
    keys: np.ndarray,
    lowest: int,
    highest: int,
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    probes: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """Rank `queries`, weighted by `mass`, and `probes`, one by one, among `keys`.

    Returns the queries' AUC against all pixels and against `baseline` (which may be empty), and for
    each probe the pixels BELOW it, those TIED with it, and its BASELINE_RANK.
    """
    exact = keys.size <= ALWAYS_EXACT
    grid = _grid(keys, lowest, highest, baseline, queries, mass, exact)
    key_bins, query_bins, probe_bins = _bins_of(keys, grid), _bins_of(queries, grid), _bins_of(probes, grid)
    before, baseline_before = _running_totals(key_bins, baseline, grid.bins)

    refined = np.zeros(grid.bins, np.bool_)
    for b in probe_bins:
        refined[b] = True
    auc = baseline_auc = 0.0
    if exact:
        for b in query_bins:
            refined[b] = True
        any_refined = True
    else:
        auc, baseline_auc, any_refined = _settle(query_bins, mass, before, baseline_before, refined)
    standings = np.empty((probes.size, 3))
    if any_refined:
        common = _common_keys(keys, key_bins, queries, query_bins, refined.size)
        bins = _refine(keys, key_bins, baseline, before, baseline_before, refined, common)
        refined_auc, refined_baseline_auc = _resolve(bins, queries, query_bins, mass, standings[:0])
        auc, baseline_auc = auc + refined_auc, baseline_auc + refined_baseline_auc
        _resolve(bins, probes, probe_bins, np.zeros(probes.size), standings)
    return auc / keys.size, baseline_auc, standings


@kernel
def _grid(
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
    budget = min(keys.size // 4, MOST_BINS) / total
    dropped = max(shift - FRACTION_BITS, 0)
    slopes, intercepts = np.empty(coarse, np.uint64), np.empty(coarse, np.uint64)
    bins = 0
    for c in range(coarse):
        width = 1 + int(truth[c] * budget)
        slopes[c] = width << (FRACTION_BITS - shift + dropped)
        intercepts[c] = (bins - (first + c) * width) << FRACTION_BITS  # may wrap; the sum wraps back
        bins += width
    return Grid(np.uint64(shift), np.uint64(first), np.uint64(dropped), slopes, intercepts, bins)


@kernel
def _bins_of(keys: np.ndarray, grid: Grid) -> np.ndarray:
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


@kernel
def _running_totals(key_bins: np.ndarray, baseline: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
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


@vector_kernel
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


@kernel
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


@kernel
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
    for b in range(refined.size):
        if end[b] > start[b] + FEW:
            _sort_strays(stray_keys[start[b] : end[b]], stray_baseline[start[b] : end[b]])
    return Bins(before, baseline_before, refined, common, start, end, stray_keys, stray_baseline)


@kernel
def _sort_strays(keys: np.ndarray, weights: np.ndarray) -> None:
    sort_together(keys, weights)
    for i in range(1, weights.size):
        weights[i] += weights[i - 1]


@kernel
def sort_together(keys: np.ndarray, companions: np.ndarray) -> None:
    """Shell sort, in place, of `keys` and their `companions`. Numba's argsort takes seconds to compile."""
    gap = 1
    while gap * 9 // 4 + 1 < keys.size:
        gap = gap * 9 // 4 + 1
    while gap:
        for i in range(gap, keys.size):
            key, companion, j = keys[i], companions[i], i
            while j >= gap and keys[j - gap] > key:
                keys[j], companions[j] = keys[j - gap], companions[j - gap]
                j -= gap
            keys[j], companions[j] = key, companion
        gap = gap * 4 // 9 if gap > 3 else int(gap > 1)


@kernel
def _resolve(
    bins: Bins, queries: np.ndarray, query_bins: np.ndarray, mass: np.ndarray, standings: np.ndarray
) -> tuple[float, float]:
    """Sum the exact ranks of the queries in refined bins, and fill `standings` unless it is empty."""
    before, baseline_before, refined, common, starts, ends, stray_keys, stray_baseline = bins
    one = np.uint64(1)
    auc = baseline_auc = 0.0
    for i in range(queries.size):
        key, b = queries[i], np.uint64(query_bins[i])
        if not refined[b]:
            continue
        start, end = np.uint64(starts[b]), np.uint64(ends[b])
        strays = int(np.int64(end - start))
        if strays == 0 and key == common[b] and standings.size == 0:
            auc += mass[i] * (np.float64(before[b]) + before[b + one]) / 2
            baseline_auc += mass[i] * (baseline_before[b] + baseline_before[b + one]) / 2
            continue
        less = at_most = 0
        weight_less = weight_at_most = weight = 0.0
        if strays <= FEW:
            for j in range(start, end):
                less += stray_keys[j] < key
                at_most += stray_keys[j] <= key
                weight_less += stray_baseline[j] * (stray_keys[j] < key)
                weight_at_most += stray_baseline[j] * (stray_keys[j] <= key)
                weight += stray_baseline[j]
        else:
            offset, step = int(np.int64(start)) - 1, 1
            while step * 2 <= strays:
                step *= 2
            while step:
                less += step * (stray_keys[offset + min(less + step, strays)] < key)
                at_most += step * (stray_keys[offset + min(at_most + step, strays)] <= key)
                less, at_most, step = min(less, strays), min(at_most, strays), step // 2
            weight_less = stray_baseline[offset + less] if less else 0.0
            weight_at_most = stray_baseline[offset + at_most] if at_most else 0.0
            weight = stray_baseline[offset + strays]
        plateau = before[b + one] - before[b] - strays
        plateau_weight = baseline_before[b + one] - baseline_before[b] - weight
        less += plateau * (common[b] < key)
        at_most += plateau * (common[b] <= key)
        plateau_weight *= np.int64(common[b] < key) + np.int64(common[b] <= key)
        baseline_rank = baseline_before[b] + (weight_less + weight_at_most + plateau_weight) / 2
        auc += mass[i] * (before[b] + (less + at_most) / 2)
        baseline_auc += mass[i] * baseline_rank
        if standings.size:
            standings[i, BELOW] = before[b] + less
            standings[i, TIED] = at_most - less
            standings[i, BASELINE_RANK] = baseline_rank
    return auc, baseline_auc

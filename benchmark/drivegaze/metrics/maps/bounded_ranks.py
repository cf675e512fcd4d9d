"""Ranks in a large map, to within a guaranteed bound, without sorting anything large.

Treating a bin as one tie moves an AUC by at most half of (its share of the truth) x (its share of
the pixels). The worst bins are *refined*, which is to say ranked exactly, until those bounds sum
to less than TOLERANCE. Bins that hold a probe are always refined.
"""

import numpy as np

from drivegaze.common.compiled import subkernel, take, vector_subkernel
from drivegaze.metrics.maps.bins import (
    BELOW,
    SAMPLES,
    Grid,
    add_by_bin,
    find_bins,
    make_grid,
    sampled,
    span_of,
    stretches_to_rank,
)
from drivegaze.metrics.maps.exact_ranks import merge_equal, rank_exactly

TOLERANCE = 9e-6
_SPARE_BINS = 1.5  # times what would meet the tolerance if the samples were right
_FEWEST_BINS = 8192


@subkernel
def rank_within_bound(
    keys: np.ndarray,
    highest: int,
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    probes: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """As `rank_exactly`. The probes' standings are exact here too."""
    if _often_tied(queries, mass):
        return rank_exactly(keys, highest, baseline, queries, mass, probes)
    grid = _grid(keys, highest, baseline, queries, mass, probes)
    counts, weights = np.zeros(grid.bins, np.uint32), np.zeros(grid.bins if baseline.size else 0)
    truth, refined = np.zeros(grid.bins), np.zeros(grid.bins, np.bool_)
    key_bins, key_stretches = _tally(keys, grid, counts, baseline, weights)
    query_bins, query_stretches = _tally(queries, grid, counts[:0], mass, truth)
    probe_bins = np.empty(probes.size, np.uint32)
    find_bins(probes, grid, probe_bins)
    for b in probe_bins:
        refined[b] = True

    held = _refine_worst(truth, counts, weights, keys.size, refined)
    listed = _in_refined(key_bins, key_stretches, refined, held)
    chosen = _in_refined(query_bins, query_stretches, refined, held)
    listed_baseline = take(baseline, listed) if baseline.size else baseline
    above, baseline_above, standings = rank_exactly(
        take(keys, listed), highest, listed_baseline, take(queries, chosen), take(mass, chosen), probes
    )
    above += _sum_from_top(truth, counts, refined)
    baseline_above += _sum_from_top(truth, weights, refined)
    for i in range(probes.size):
        standings[i, BELOW] += keys.size - held - counts[probe_bins[i]]
    return above, baseline_above, standings


@subkernel
def _often_tied(queries: np.ndarray, mass: np.ndarray) -> bool:
    """As in a map that was once saved in 8 bits. No bin is narrow enough for a tie."""
    sample = np.empty(min(SAMPLES, queries.size), queries.dtype)
    for i in range(sample.size):
        sample[i] = queries[i * (queries.size // sample.size)]
    return 8 * merge_equal(sample, mass, sample[:0])[0].size < 7 * sample.size


@subkernel
def _grid(
    keys: np.ndarray,
    highest: int,
    baseline: np.ndarray,
    queries: np.ndarray,
    mass: np.ndarray,
    probes: np.ndarray,
) -> Grid:
    """Share out the bins by sqrt(truth x pixels), which makes the bound their total squared over 2 x bins."""
    span = span_of(queries, probes, highest, np.int64(1024))
    shares, pixels = sampled(queries, mass, span), sampled(keys, mass[:0], span)
    weights, total = sampled(keys, baseline, span) if baseline.size else pixels, 0.0
    for c in range(span.coarse_bins):
        shares[c] = np.sqrt((shares[c] + 0.01 / SAMPLES) * (max(pixels[c], weights[c]) + 0.5 / SAMPLES))
        total += shares[c]
    bins = min(max(_SPARE_BINS * total**2 / (2 * TOLERANCE), _FEWEST_BINS), keys.size)
    return make_grid(span, shares, bins / total)


@subkernel
def _tally(
    keys: np.ndarray, grid: Grid, counts: np.ndarray, amounts: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill `counts` and `totals`, unless they are empty. Returns the keys' bins, and where those are set."""
    bins, stretches = np.empty(keys.size, np.uint32), stretches_to_rank(keys, grid.span.floor)
    for stretch in range(len(stretches)):
        start, end = stretches[stretch, 0], stretches[stretch, 1]
        part = bins[start:end]
        find_bins(keys[start:end], grid, part)
        if counts.size:
            add_by_bin(counts, part, None)
        if totals.size:
            add_by_bin(totals, part, amounts[start:end])
    return bins, stretches


@subkernel
def _in_refined(bins: np.ndarray, stretches: np.ndarray, refined: np.ndarray, most: int) -> np.ndarray:
    listed, found = np.empty(most, np.uint32), np.uint64(0)
    for stretch in range(len(stretches) if most else 0):
        for i in range(np.uint64(stretches[stretch, 0]), np.uint64(stretches[stretch, 1])):
            if refined[bins[i]]:
                listed[found], found = i, found + np.uint64(1)
    return listed[:found]


@vector_subkernel
def _refine_worst(
    truth: np.ndarray, counts: np.ndarray, weights: np.ndarray, pixels: int, refined: np.ndarray
) -> int:
    """Refine as many more bins as the bound needs. Returns the pixels in all the refined ones."""
    error, total, pixel = np.empty(truth.size), 0.0, 1 / pixels
    for b in range(truth.size):
        neighbours = counts[b] - 1.0  # a query does tie with itself
        share = max(neighbours * pixel, weights[b] if weights.size else 0.0)
        error[b] = truth[b] * share / 2 if (neighbours > 0) & ~refined[b] else 0.0
        total += error[b]
    limit = TOLERANCE
    while total > TOLERANCE:
        limit, total = limit / 2, 0.0
        for b in range(truth.size):
            total += error[b] if error[b] <= limit else 0.0
    held = 0
    for b in range(truth.size):
        refined[b] |= error[b] > limit
        held += np.int64(counts[b]) * refined[b]
    return held


@subkernel
def _sum_from_top(truth: np.ndarray, amounts: np.ndarray, refined: np.ndarray) -> float:
    """How much outranks the truth, leaving out what refined bins hold over one another.

    A refined bin's amount becomes the total of the unrefined bins above it.
    """
    above = total = unrefined = 0.0
    for step in range(amounts.size):
        b = np.uint64(amounts.size - 1 - step)
        amount = amounts[b]
        if refined[b]:
            above, amounts[b] = above + truth[b] * unrefined, unrefined
        else:
            above, unrefined = above + truth[b] * (total + amount / 2), unrefined + amount
        total += amount
    return above

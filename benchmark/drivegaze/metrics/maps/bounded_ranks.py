"""Ranks in a large map, to within a guaranteed bound, from a histogram.

Treating a bin as one tie moves an AUC by at most half of (its share of the truth) x (its share of
the pixels). The worst bins are *refined*, which is to say ranked exactly, until those bounds sum
to less than TOLERANCE. Bins that hold a probe are always refined.
"""

from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, read_only, subkernel, vector_kernel
from drivegaze.metrics.maps.bins import (
    BELOW,
    SAMPLES,
    Grid,
    add_by_bin,
    coarse_bin,
    find_bins,
    least_above,
    make_grid,
    sampled,
    span_of,
)
from drivegaze.metrics.maps.exact_ranks import Ranks, list_queries, rank_exactly
from drivegaze.metrics.maps.stretches import LONGEST_STRETCH, count_pixels, pixels_of, stretches_above

TOLERANCE = 9e-6
_SPARE_BINS = 1.4  # times what would meet the tolerance if the samples were right
_FEWEST_BINS, _BINS_PER_PROBE = 4096, 64
_TIE_SAMPLES, _NEIGHBOURS = 1024, 3


class Histogram(NamedTuple):
    """By bin: the pixels, the sum of the truth, the sum of the baseline, and whether it is refined."""

    counts: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    refined: np.ndarray


def rank_within_bound(
    keys: np.ndarray,
    ends: tuple[int, int],
    baseline: np.ndarray,
    truth: np.ndarray,
    per_total: float,
    stretches: np.ndarray,
    probes: np.ndarray,
) -> Ranks:
    """As `rank_exactly`, with the truth on `stretches` as the queries. The standings are exact here too."""
    floor, sample, sample_mass = _survey(keys, *ends, truth, per_total, stretches, probes)
    if _often_tied(sample):
        return _rank_exactly(keys, ends, baseline, truth, per_total, stretches, probes)
    baseline = baseline if len(stretches) else baseline[:0]
    grid, probe_bins = _grid(keys, floor, ends[1], baseline, sample, sample_mass, probes)
    refined = np.zeros(grid.bins, bool)
    refined[probe_bins] = probe_bins > 0
    histogram, listed = _tally(keys, grid, baseline, truth, stretches, refined, bool(probes.size))
    if len(stretches) and _refine_worst(histogram, grid, per_total, keys.size):
        histogram, listed = _tally(keys, grid, baseline, truth, stretches, refined, True)

    above, baseline_above, standings = _rank_bins(histogram, per_total, probe_bins, keys.size - listed.size)
    if not listed.size:
        return above, baseline_above, standings
    weights, lit = (
        baseline.take(listed) if baseline.size else baseline,
        np.array([[0, listed.size]])[: len(stretches)],
    )
    exact = _rank_exactly(
        keys.take(listed), ends, weights, read_only(truth.take(listed)), per_total, lit, probes
    )
    return above + exact[0], baseline_above + exact[1], standings + exact[2]


def _rank_exactly(
    keys: np.ndarray,
    ends: tuple[int, int],
    baseline: np.ndarray,
    truth: np.ndarray,
    per_total: float,
    stretches: np.ndarray,
    probes: np.ndarray,
) -> Ranks:
    room = np.diff(stretches).sum()
    queries, mass = np.empty(room, keys.dtype), np.empty(room)
    found = list_queries(keys, ends[0], truth, per_total, stretches, queries, mass)
    return rank_exactly(keys, ends, baseline, queries[:found], mass[:found], probes)


@kernel
def _survey(
    keys: np.ndarray,
    lowest: int,
    highest: int,
    truth: np.ndarray,
    per_total: float,
    stretches: np.ndarray,
    probes: np.ndarray,
) -> tuple[int, np.ndarray, np.ndarray]:
    """The least query or probe above `lowest`, and a sample of the queries with the mass it stands for."""
    key, step = keys.dtype.type, count_pixels(stretches) // SAMPLES | 1
    sample, mass = np.empty(2 * SAMPLES, keys.dtype), np.empty(2 * SAMPLES)
    floor, found, ahead = key(least_above(probes, lowest, highest)), 0, 0
    for row in range(len(stretches)):
        for i in pixels_of(stretches, row):
            floor = min(floor, keys[i] if (truth[i] > 0) & (keys[i] > key(lowest)) else key(highest))
        place = stretches[row, 0] + ahead
        while place < stretches[row, 1]:
            if truth[place] > 0 and keys[place] > lowest:
                sample[found], mass[found], found = keys[place], truth[place] * per_total * step, found + 1
            place += step
        ahead = place - stretches[row, 1]
    return np.int64(floor), sample[:found], mass[:found]  # type: ignore[return-value]


def _often_tied(sample: np.ndarray) -> bool:
    """As in a map that was once saved in 8 bits. No bin is narrow enough for a tie."""
    ordered = np.sort(sample[:: sample.size // _TIE_SAMPLES + 1])
    return 8 * int(np.count_nonzero(ordered[1:] == ordered[:-1])) > ordered.size


@kernel
def _grid(
    keys: np.ndarray,
    floor: int,
    highest: int,
    baseline: np.ndarray,
    sample: np.ndarray,
    sample_mass: np.ndarray,
    probes: np.ndarray,
) -> tuple[Grid, np.ndarray]:
    """A grid, and the probes' bins in it.

    Bins are shared out by sqrt(truth x pixels), which makes the bound their total squared over 2 x bins.
    """
    span = span_of(floor, highest, np.int64(1024))
    pixels, mass = sampled(keys, None, span), np.zeros(span.coarse_bins)
    weights, total = sampled(keys, baseline, span) if baseline.size else pixels, 0.0
    for i in range(sample.size):
        mass[coarse_bin(sample[i], span)] += sample_mass[i]
    for i in range(probes.size):
        mass[coarse_bin(probes[i], span)] += (0.1 if sample.size else 1.0) / probes.size
    shares = np.zeros(span.coarse_bins)
    for c in range(1, span.coarse_bins):
        negatives = max(_smoothed(pixels, c), _smoothed(weights, c))
        shares[c] = np.sqrt((_smoothed(mass, c) + 0.01 / SAMPLES) * (negatives + 0.5 / SAMPLES))
        total += shares[c]
    bins = _SPARE_BINS * total**2 / (2 * TOLERANCE) if sample.size else 0.0
    bins = max(bins, _FEWEST_BINS, _BINS_PER_PROBE * probes.size)
    grid, probe_bins = make_grid(span, shares, min(bins, keys.size) / total), np.empty(probes.size, np.uint32)
    find_bins(probes, grid, probe_bins, None)
    return grid, probe_bins


@subkernel
def _smoothed(shares: np.ndarray, c: int) -> float:
    """A coarse bin that the samples happened to miss is taken to be like its neighbours."""
    total = 0.0
    for other in range(max(c - _NEIGHBOURS, 1), min(c + _NEIGHBOURS + 1, shares.size)):
        total += shares[other]
    return max(shares[c] / 2, total / (2 * _NEIGHBOURS + 1))


@kernel
def _tally(
    keys: np.ndarray,
    grid: Grid,
    baseline: np.ndarray,
    truth: np.ndarray,
    lit: np.ndarray,
    refined: np.ndarray,
    any_refined: bool,
) -> tuple[Histogram, np.ndarray]:
    """The histogram of the pixels from the floor up, and a list of those in refined bins."""
    counts, mass = np.zeros(grid.bins, np.uint32), np.zeros(grid.bins if len(lit) else 0)
    weights, room = np.zeros(grid.bins if baseline.size else 0), np.empty(LONGEST_STRETCH, np.uint32)
    listed, found = np.empty(keys.size * any_refined, np.int64), np.uint64(0)
    stretches, next_lit = stretches_above(keys, grid.span.floor - 1), 0
    for row in range(len(stretches)):
        start, end = stretches[row, 0], stretches[row, 1]
        bins = room[: end - start]
        find_bins(keys[start:end], grid, bins, counts)
        if baseline.size:
            add_by_bin(weights, bins, baseline[start:end])
        while next_lit < len(lit) and lit[next_lit, 0] < end:
            first, last = max(lit[next_lit, 0], start), min(lit[next_lit, 1], end)
            if first < last:
                add_by_bin(mass, bins[first - start : last - start], truth[first:last])
            if lit[next_lit, 1] > end:
                break
            next_lit += 1
        for i in range(bins.size * any_refined):
            if refined[bins[i]]:
                listed[found], found = start + i, found + np.uint64(1)
    return Histogram(counts, mass, weights, refined), listed[:found]


@vector_kernel
def _refine_worst(histogram: Histogram, grid: Grid, per_total: float, pixels: int) -> bool:
    """Refine as many more bins as the bound needs, and say whether it needed any."""
    counts, truth, weights, refined = histogram
    error, total, pixel = np.zeros(grid.bins), 0.0, 1 / pixels
    for b in range(1, grid.bins):
        neighbours = counts[b] - 1.0  # a query does tie with itself
        share = max(neighbours * pixel, weights[b] if weights.size else 0.0)
        error[b] = truth[b] * per_total * share / 2 if (neighbours > 0) & ~refined[b] else 0.0
        total += error[b]
    if total <= TOLERANCE:
        return False
    limit = TOLERANCE
    while total > TOLERANCE:
        limit, total = limit / 2, 0.0
        for b in range(grid.bins):
            total += error[b] if error[b] <= limit else 0.0
    for b in range(grid.bins):
        refined[b] |= error[b] > limit
    return True


@kernel
def _rank_bins(histogram: Histogram, per_total: float, probe_bins: np.ndarray, unlisted: int) -> Ranks:
    """The ranks, less what the pixels of refined bins hold over one another. It spoils the histogram."""
    counts, truth, weights, refined = histogram
    above, baseline_above = _sum_from_top(truth, counts, refined), _sum_from_top(truth, weights, refined)
    standings = np.zeros((probe_bins.size, 2))
    for i, b in enumerate(probe_bins):
        standings[i, BELOW] = unlisted - counts[b]
    return above * per_total, baseline_above * per_total, standings


@subkernel
def _sum_from_top(truth: np.ndarray, amounts: np.ndarray, refined: np.ndarray) -> float:
    """How much outranks the truth. A refined bin's amount becomes that of the unrefined bins above it."""
    above = total = unrefined = 0.0
    for step in range(1, amounts.size):
        b = np.uint64(amounts.size - step)
        amount, mass = amounts[b], truth[b] if truth.size else 0.0
        if refined[b]:
            above, amounts[b] = above + mass * unrefined, unrefined
        else:
            above, unrefined = above + mass * (total + amount / 2), unrefined + amount
        total += amount
    return above

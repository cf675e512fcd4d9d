"""Dealing the pixels of a float map into ordered bins, which is most of the way to ranking them.

Non-negative floats order as their bits do, so everything here works on integer *keys*. The *queries* are
the keys to be ranked. Only the pixels that reach the lowest query are looked at, so ranks count from the top.

Some loops read eight pixels before they write any. In many virtual machines the processor holds each load
back until it knows the addresses of earlier stores, and a pixel at a time then takes five times as long.
"""

from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import subkernel

BELOW, TIED = range(2)  # the columns of a table of *standings*: the pixels below a key, and those equal to it
SAMPLES = 4096
_GROUP = 8
_SHIFT_BITS = 6


class Span(NamedTuple):
    """The keys from `floor` up, in equal coarse bins. Bin 0 is for all those below it."""

    floor: int
    shift: int  # from a height to its coarse bin
    coarse_bins: int


class Grid(NamedTuple):
    """A span with each coarse bin cut into its own power of two of fine ones."""

    span: Span
    cuts: np.ndarray  # by coarse bin: in the low bits a shift for heights, and above them what to add then
    bins: int


@subkernel
def span_of(floor: int, highest: int, most_coarse: int) -> Span:
    shift = 0
    while (highest - floor) >> shift >= most_coarse:
        shift += 1
    return Span(floor, shift, ((highest - floor) >> shift) + 2)


@subkernel
def least_above(keys: np.ndarray, lowest: int, highest: int) -> int:
    """The least key above `lowest`, or else `highest`."""
    least = top = keys.dtype.type(highest)
    for i in range(keys.size):
        least = min(least, keys[i] if keys[i] > keys.dtype.type(lowest) else top)
    return np.int64(least)  # type: ignore[return-value]


@subkernel
def coarse_bin(key: int, span: Span) -> np.uint64:
    return np.uint64(max(((key - span.floor) >> span.shift) + 1, 0))


@subkernel
def sampled(keys: np.ndarray, weights: np.ndarray | None, span: Span) -> np.ndarray:
    """Roughly, each coarse bin's share of the keys, or of their weights."""
    shares, step = np.zeros(span.coarse_bins), keys.size // SAMPLES | 1
    for i in range(0, keys.size, step):
        shares[coarse_bin(keys[np.uint64(i)], span)] += step * (
            1 / keys.size if weights is None else weights[i]
        )
    return shares


@subkernel
def make_grid(span: Span, shares: np.ndarray, bins_per_share: float) -> Grid:
    """The shares come from samples. A misleading one costs time, never accuracy."""
    cuts, bins = np.empty(span.coarse_bins, np.int64), 0
    for c in range(span.coarse_bins):
        finer = 0
        while c and finer < span.shift and 3 << finer < 2 * shares[c] * bins_per_share:
            finer += 1
        cuts[c] = (bins - (c << finer)) << _SHIFT_BITS | (span.shift - finer)
        bins += 1 << finer
    return Grid(span, cuts, bins)


@subkernel
def find_bins(keys: np.ndarray, grid: Grid, bins: np.ndarray, counts: np.ndarray | None) -> None:
    """Write each key's bin, and add it to any `counts`."""
    span, cuts = grid.span, grid.cuts
    origin, shift = span.floor - (1 << span.shift), span.shift & 63

    def find(i: int) -> np.uint64:
        height = max(keys[np.uint64(i)] - origin, 0)
        cut = cuts[np.uint64(height >> shift)]
        return np.uint64((height >> (cut & 63)) + (cut >> _SHIFT_BITS))

    def put(i: int, b: np.uint64) -> None:
        bins[np.uint64(i)] = b
        if counts is not None:
            counts[b] += 1

    for group in range(keys.size // _GROUP):
        i = _GROUP * group
        a, b, c, d = find(i), find(i + 1), find(i + 2), find(i + 3)
        e, f, g, h = find(i + 4), find(i + 5), find(i + 6), find(i + 7)
        put(i, a)
        put(i + 1, b)
        put(i + 2, c)
        put(i + 3, d)
        put(i + 4, e)
        put(i + 5, f)
        put(i + 6, g)
        put(i + 7, h)
    for i in range(keys.size // _GROUP * _GROUP, keys.size):
        put(i, find(i))


@subkernel
def add_by_bin(totals: np.ndarray, bins: np.ndarray, amounts: np.ndarray | None) -> None:
    """Add each amount, or else 1, to its bin."""

    def at(i: int) -> int:
        return bins[np.uint64(i)]

    def add(i: int, b: int) -> None:
        totals[b] += 1 if amounts is None else amounts[np.uint64(i)]

    for group in range(bins.size // _GROUP):
        i = _GROUP * group
        a, b, c, d = at(i), at(i + 1), at(i + 2), at(i + 3)
        e, f, g, h = at(i + 4), at(i + 5), at(i + 6), at(i + 7)
        add(i, a)
        add(i + 1, b)
        add(i + 2, c)
        add(i + 3, d)
        add(i + 4, e)
        add(i + 5, f)
        add(i + 6, g)
        add(i + 7, h)
    for i in range(bins.size // _GROUP * _GROUP, bins.size):
        add(i, at(i))


@subkernel
def sort_together(keys: np.ndarray, companions: np.ndarray) -> None:
    """Shell sort, in place, of `keys` and their `companions`. Numba's argsort takes seconds to compile."""
    disorder = 0
    for i in range(1, keys.size):
        disorder += keys[i] < keys[i - 1]
    gap = int(disorder > 0)
    while gap and gap * 9 // 4 + 1 < keys.size:
        gap = gap * 9 // 4 + 1
    while gap:
        insert_in_order(keys, companions, gap)
        gap = gap * 4 // 9 if gap > 3 else int(gap > 1)


@subkernel
def insert_in_order(keys: np.ndarray, companions: np.ndarray, gap: int) -> None:
    """Insertion sort of the keys that are `gap` apart."""
    step = np.uint64(gap)
    for i in range(step, np.uint64(keys.size)):
        key, companion, j = keys[i], companions[i], np.uint64(i)
        while j >= step and keys[j - step] > key:
            keys[j], companions[j] = keys[j - step], companions[j - step]
            j -= step
        keys[j], companions[j] = key, companion

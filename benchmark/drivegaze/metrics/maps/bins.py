"""Dealing the pixels of a float map into ordered bins, which is most of the way to ranking them.

Non-negative floats order as their bits do, so everything here works on integer *keys*. The *queries* are
the keys to be ranked. Only the pixels that reach the lowest query are looked at, so ranks count from the top.

Finding bins and counting into them are separate loops. Where a processor holds each load back until it knows
the addresses of earlier stores, as in many virtual machines, one loop for both takes twice as long.
"""

from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import subkernel

BELOW, TIED = range(2)  # the columns of a table of *standings*: the pixels below a key, and those equal to it
SAMPLES = 4096
LONGEST_STRETCH = 4096
_BLOCK = 64  # pixels that are passed over together
_SHIFT_BITS = 5


class Span(NamedTuple):
    """The keys from `floor` up, in equal coarse bins."""

    floor: int
    dropped: int  # low bits that bins ignore, so that a key's height above the floor fits 32 bits
    shift: int  # from a height to its coarse bin
    coarse_bins: int


class Grid(NamedTuple):
    """A span with each coarse bin cut into its own power of two of fine ones."""

    span: Span
    cuts: np.ndarray  # by coarse bin: its first fine bin, and in the low bits the shift to the others
    bins: int


@subkernel
def span_of(queries: np.ndarray, probes: np.ndarray, highest: int, most_coarse: int) -> Span:
    floor, shift = min(least_of(queries), least_of(probes), highest), 0
    while (highest - floor) >> shift >= most_coarse:
        shift += 1
    dropped = max(shift - 20, 0)
    return Span(floor, dropped, shift - dropped, ((highest - floor) >> shift) + 1)


@subkernel
def least_of(keys: np.ndarray) -> int:
    least = keys.dtype.type(np.iinfo(keys.dtype).max)
    for i in range(keys.size):
        least = min(least, keys[i])
    return np.int64(least)  # type: ignore[return-value]


@subkernel
def sampled(keys: np.ndarray, weights: np.ndarray, span: Span) -> np.ndarray:
    """Roughly, each coarse bin's share of the keys, or of their weights unless there are none."""
    shares, step = np.zeros(span.coarse_bins), keys.size // SAMPLES | 1
    share = step / keys.size
    for i in range(keys.size // step):
        key = keys[np.uint64(i * step)]
        if key >= span.floor:
            coarse = np.uint64((key - span.floor) >> (span.dropped + span.shift))
            shares[coarse] += weights[i * step] * step if weights.size else share
    return shares


@subkernel
def make_grid(span: Span, shares: np.ndarray, bins_per_share: float) -> Grid:
    """The shares come from samples. A misleading one costs time, never accuracy."""
    cuts, bins = np.empty(span.coarse_bins, np.uint32), 0
    for c in range(span.coarse_bins):
        shift = span.shift
        while shift and 3 << (span.shift - shift) < 2 * shares[c] * bins_per_share:
            shift -= 1
        cuts[c] = bins << _SHIFT_BITS | shift
        bins += 1 << (span.shift - shift)
    return Grid(span, cuts, bins)


@subkernel
def find_bins(keys: np.ndarray, grid: Grid, bins: np.ndarray) -> None:
    """A key below the floor is in the first bin. The first and last loops vectorise, in 32 bits."""
    key, word, cuts = keys.dtype.type, np.uint32, grid.cuts
    floor, dropped, shift = key(grid.span.floor), grid.span.dropped, word(grid.span.shift & 31)
    within = word((1 << shift) - 1)

    def height(i: int) -> np.uint32:
        return word(key(max(keys[i], floor) - floor) >> key(dropped & (8 * keys.itemsize - 1)))

    for i in range(keys.size):
        bins[i] = height(i) >> shift
    for i in range(
        keys.size // 4
    ):  # four at a time, or the look-ups are vectorised, which doubles their cost
        for lane in range(4):
            bins[np.uint64(4 * i + lane)] = cuts[bins[np.uint64(4 * i + lane)]]
    for i in range(keys.size // 4 * 4, keys.size):
        bins[i] = cuts[bins[i]]
    for i in range(keys.size):
        cut = bins[i]
        bins[i] = word(cut >> word(_SHIFT_BITS)) + word(word(height(i) & within) >> word(cut & word(31)))


@subkernel
def add_by_bin(totals: np.ndarray, bins: np.ndarray, amounts: np.ndarray | None) -> None:
    """Add each amount, or else 1, to its bin."""

    def add(b: int, i: int) -> None:
        totals[b] += 1 if amounts is None else amounts[np.uint64(i)]

    for group in range(bins.size // 4):
        i = 4 * group
        a, b, c, d = (
            bins[np.uint64(i)],
            bins[np.uint64(i + 1)],
            bins[np.uint64(i + 2)],
            bins[np.uint64(i + 3)],
        )
        add(a, i)
        add(b, i + 1)
        add(c, i + 2)
        add(d, i + 3)
    for i in range(bins.size // 4 * 4, bins.size):
        add(bins[i], i)


@subkernel
def stretches_to_rank(keys: np.ndarray, floor: int) -> np.ndarray:
    """The (start, end) of stretches that hold all the pixels from the floor up, and few others."""
    whole, least = keys.size // _BLOCK, keys.dtype.type(floor)
    stretches, found = np.empty((whole + 1, 2), np.int64), 1
    stretches[0, 0], stretches[0, 1] = whole * _BLOCK, keys.size
    for block in range(whole):
        start, reached = block * _BLOCK, np.int32(0)
        for i in range(_BLOCK):  # with no early exit, so that it vectorises
            reached = np.int32(reached + (keys[np.uint64(start + i)] >= least))
        if reached:
            if stretches[found - 1, 1] != start or start % LONGEST_STRETCH == 0:
                stretches[found, 0], found = start, found + 1
            stretches[found - 1, 1] = start + _BLOCK
    return stretches[:found]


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

"""The parts of a flat map that are worth reading, as rows of (start, end)."""

import numpy as np

from drivegaze.common.compiled import subkernel

LONGEST_STRETCH = 4096
BLOCK = 32  # pixels that are passed over together: a multiple of the vector width


@subkernel
def stretches_above(values: np.ndarray, level: float) -> np.ndarray:
    """Stretches that hold all the values above a level, and few others."""
    stretches = np.empty((room_for(values.size), 2), np.int64)
    return stretches[: add_stretches(values, level, stretches, np.int64(0))]


@subkernel
def add_stretches(values: np.ndarray, level: float, stretches: np.ndarray, found: int) -> int:
    """Write `stretches_above` from row `found` on, and return the next free row."""
    whole, limit, is_above = (
        values.size // BLOCK,
        values.dtype.type(level),
        np.empty(LONGEST_STRETCH, np.bool_),
    )
    words = is_above.view(np.uint64)
    for first in range(0, whole * BLOCK, LONGEST_STRETCH):
        size, end = min(whole * BLOCK - first, LONGEST_STRETCH), -1
        for i in range(size):
            is_above[i] = values[np.uint64(first + i)] > limit
        for block in range(size // BLOCK):
            reached, start = np.uint64(0), first + block * BLOCK
            for word in range(BLOCK // 8):
                reached |= words[np.uint64(block * BLOCK // 8 + word)]
            if reached:
                if end != start:
                    stretches[np.uint64(found), 0], found = start, found + 1
                stretches[np.uint64(found - 1), 1] = end = start + BLOCK
    stretches[found, 0], stretches[found, 1] = whole * BLOCK, values.size
    return found + (values.size > whole * BLOCK)


@subkernel
def room_for(pixels: int) -> int:
    """The most stretches that a map can have."""
    return pixels // (2 * BLOCK) + pixels // LONGEST_STRETCH + 2


@subkernel
def pixels_of(stretches: np.ndarray, row: int) -> range:
    """The pixels of a stretch. They are unsigned, which spares a check for negative indices."""
    return range(np.uint64(stretches[row, 0]), np.uint64(stretches[row, 1]))


@subkernel
def count_pixels(stretches: np.ndarray) -> int:
    pixels = 0
    for row in range(len(stretches)):
        pixels += stretches[row, 1] - stretches[row, 0]
    return pixels

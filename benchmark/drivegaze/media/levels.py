"""Compiled kernels that turn decoded pixels into a map's levels, in one pass where NumPy takes several."""

import numpy as np

from drivegaze.common.compiled import kernel


@kernel
def to_full_range(luma: np.ndarray, width: int) -> np.ndarray:
    """Stretch 16..235 to 0..255, and cut off the padding of the rows."""
    levels = np.empty((len(luma), width), np.uint8)
    for y in range(len(luma)):
        source, target = luma[y], levels[y]
        for x in range(width):
            height = np.uint16(min(max(source[x], np.uint8(16)), np.uint8(235)) - 16)
            target[x] = np.uint16(height * 255 + 109) // np.uint16(219)
    return levels


@kernel
def green_and_spread(rgb: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the green of flat RGB pixels, and the greatest distance of green or blue from red."""
    level = rgb.dtype.type
    greens, spread = np.empty(rgb.size // 3, rgb.dtype), level(0)
    for i in range(greens.size):
        red, green, blue = rgb[np.uint64(3 * i)], rgb[np.uint64(3 * i + 1)], rgb[np.uint64(3 * i + 2)]
        greens[i] = green
        spread = max(spread, level(max(red, green, blue) - red), level(red - min(red, green, blue)))
    return greens, spread

"""From the values that a model gave to a non-negative map of the truth's size."""

import numpy as np

from drivegaze.errors import InputError
from drivegaze.metrics.maps.resize import resize

Shape = tuple[int, int]


def read_values(image: np.ndarray, shape: Shape, values: str, subject: str = "The map") -> np.ndarray:
    """Check a map, read it as `values` declares and resize it. The result may share its memory."""
    lowest, highest = image.min(), image.max()
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError(f"{subject} holds NaN or infinite values. Every value must be finite.")
    if values == "log":
        image, highest = np.exp(np.subtract(image, highest, dtype=np.float64)), 1
    elif lowest < 0 and values == "density":
        raise InputError(
            f"{subject} has negative values, so it is no density. Declare its values as 'log' "
            "(log densities or logits) or as 'scores' (shifted so that the lowest is 0)."
        )
    peak = max(float(highest), -float(lowest)) if values == "scores" else float(highest)
    if image.shape != shape:
        # A power of two changes no digit, and keeps the map within the range of float32.
        image = resize(np.ldexp(image, -np.frexp(peak)[1], dtype=np.float64), shape)
    else:
        image = in_safe_range(image, np.float64(peak))
    if values == "scores" and lowest < 0:
        image = np.subtract(image, min(image.min(), 0), dtype=np.float64)
    return image


def in_safe_range(maps: np.ndarray, peaks: np.ndarray | np.float64) -> np.ndarray:
    """Rescale float64 maps whose sums of squares would overflow or vanish."""
    if maps.dtype != np.float64:
        return maps
    exponents = np.frexp(peaks)[1]
    return np.ldexp(maps, -exponents) if np.abs(exponents).max() > 300 else maps

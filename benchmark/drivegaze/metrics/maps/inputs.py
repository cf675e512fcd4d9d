"""From the values that a model gave to a non-negative map of the truth's size."""

import math

import numpy as np

from drivegaze.common.compiled import kernel, read_only
from drivegaze.common.errors import InputError
from drivegaze.metrics.maps.resize import resize

Shape = tuple[int, int]
BLANK, NEGATIVE = 1, 2  # what the last column of a sheet may say of a prediction


def flag_of(lowest: float, highest: float) -> int:
    """The flag of a prediction that is scored on values in this range."""
    return NEGATIVE if lowest < 0 else BLANK * (highest == 0)


def bits_of(maps: np.ndarray) -> np.ndarray:
    """Floats as integers, which for those that are not negative have the same order."""
    return read_only(maps.view(f"i{maps.itemsize}"))


def ends_of(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's lowest and highest value. One of them is NaN if any value is."""
    if flat.dtype.kind == "f" and (ends := integer_ends(bits_of(flat))).min() >= 0:
        lowest, highest = ends.view(flat.dtype)
        return lowest, highest
    return flat.min(axis=1), flat.max(axis=1)


@kernel
def integer_ends(rows: np.ndarray) -> np.ndarray:
    """The lowest of each row, then the highest. NumPy takes two passes, and twice as long."""
    ends = np.empty((2, len(rows)), rows.dtype)
    for row in range(len(rows)):
        values = rows[row]
        lowest = highest = values[0]
        for i in range(values.size):
            lowest, highest = min(lowest, values[i]), max(highest, values[i])
        ends[0, row], ends[1, row] = lowest, highest
    return ends


def checked_range(maps: np.ndarray, values: str, subject: str) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest value of a map, or of each in a stack, if `values` allows them."""
    lowest, highest = (
        maps.min((-2, -1), keepdims=True).astype(np.float64),
        maps.max((-2, -1), keepdims=True).astype(np.float64),
    )
    if not (np.isfinite(lowest).all() and np.isfinite(highest).all()):
        raise InputError(f"{subject} holds NaN or infinite values. Every value must be finite.")
    if values == "density" and (lowest < 0).any():
        raise InputError(
            f"{subject} has negative values, so it is no density. Declare its values (--values) as 'log', "
            "for log densities and logits, or as 'scores', to shift the lowest to 0."
        )
    return lowest, highest


def require_upright(predicted: tuple[int, ...], true: Shape) -> None:
    """Refuse a map that looks flattened or transposed, as stretching it would hide the mistake."""
    if predicted == true or predicted == (1, 1):
        return
    aspect, true_aspect = (math.log(width / height) for height, width in (predicted, true))
    sizes = f"Its shape is {predicted}, and the truth's (height, width) is {true}."
    if 1 in predicted and 1 not in true:
        raise InputError(f"The map looks flattened. {sizes} Reshape it.")
    if (
        aspect * true_aspect < 0
        and abs(aspect) > abs(true_aspect) / 3
        and abs(aspect) >= min(abs(true_aspect), 0.1) - 1e-9
    ):
        raise InputError(
            f"The map looks transposed. {sizes} Transpose it or, if it is only stretched, resize it."
        )


def read_values(maps: np.ndarray, shape: Shape, values: str, subject: str = "The prediction") -> np.ndarray:
    """Check a map or a stack, read it as `values` declares and resize it. It may come back uncopied."""
    lowest, highest = checked_range(maps, values, subject)
    peaks = np.maximum(highest, -lowest)
    if values == "log":
        maps, peaks = np.exp(maps - highest), np.ones_like(peaks)
    if maps.shape[-2:] != shape:
        # A power of two changes no digit, and keeps the map within the range of float32.
        maps = resize(maps * np.ldexp(1.0, -np.frexp(peaks)[1].clip(-1000)), shape)
    else:
        maps = in_safe_range(maps, peaks)
    if values == "scores" and maps.dtype.kind == "f":
        maps = maps - np.minimum(maps.min((-2, -1), keepdims=True), 0, dtype=np.float64)
    return maps


def in_safe_range(maps: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Rescale float64 maps whose sums of squares would overflow or vanish."""
    if maps.dtype != np.float64:
        return maps
    exponents = np.frexp(peaks)[1]
    return np.ldexp(maps, -exponents) if np.abs(exponents).max() > 300 else maps

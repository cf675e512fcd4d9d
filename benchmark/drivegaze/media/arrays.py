"""Converting a user's array to a map or to fixations."""

import numpy as np

from drivegaze.common.errors import InputError

VALUES = ("density", "log", "scores")
MOST_PIXELS = 8192 * 8192
_KEPT_TYPES = {np.dtype(name) for name in ("uint8", "uint16", "float32", "float64")}


def as_map(array: object, subject: str = "The map") -> np.ndarray:
    """Convert to a contiguous (height, width) array of uint8, uint16, float32 or float64."""
    image = _as_numbers(array, subject)
    if image.ndim != 2:
        shape, image = image.shape, image.squeeze()
        if image.ndim != 2:
            coloured = image.ndim == 3 and {image.shape[0], image.shape[2]} & {3, 4}
            remedy = (
                "Give one grey channel, not a colour picture or overlay." if coloured else "Give one map."
            )
            raise InputError(f"{subject} has shape {shape}, not (height, width). {remedy}")
    check_size(image.shape, subject)
    if image.dtype not in _KEPT_TYPES:
        image = image.astype(
            np.uint8 if image.dtype == bool else np.float32 if image.itemsize < 4 else np.float64
        )
    return np.ascontiguousarray(image)


def as_points(array: object, subject: str) -> np.ndarray:
    points = _as_numbers(array, subject).astype(np.float64)
    if points.size == 0 or points.shape == (2,):
        return points.reshape(-1, 2)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"{subject} must be rows of (x, y), not an array of shape {points.shape}.")
    return points


def check_size(shape: tuple[int, ...], subject: str) -> None:
    height, width = shape[:2]
    if not 0 < height * width <= MOST_PIXELS:
        raise InputError(f"{subject} is {width}x{height}. A map has from 1 to {MOST_PIXELS:,} pixels.")


def _as_numbers(array: object, subject: str) -> np.ndarray:
    if hasattr(array, "detach"):  # a torch tensor, perhaps with a gradient, or in a type that NumPy lacks
        tensor = array.detach().cpu()
        array = tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
    try:
        numbers = np.asarray(array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{subject} is not an array of numbers: {error}") from error
    if numbers.dtype.kind not in "buif":
        raise InputError(
            f"{subject} is not an array of real numbers: it is {type(array).__name__} ({numbers.dtype})."
        )
    return numbers

"""Telling a camera's grey picture from a map of attention."""

import numpy as np
from PIL import Image

_SIZE = (128, 72)  # at which a blurred fixation is still smooth, and pixel noise has averaged out
_LEAST_SIDE = 32


def is_footage(image: np.ndarray) -> bool:
    """Whether a grey image has a lit background with sharp edges all over it, as a road scene does.

    A map is smooth, or empty but for a few spots. Noise is rough too, but evenly so.
    """
    if min(image.shape) < _LEAST_SIDE or not np.isfinite(image).all():
        return False
    size = (min(image.shape[1], _SIZE[0]), min(image.shape[0], _SIZE[1]))
    small = np.asarray(Image.fromarray(image.astype(np.float32)).resize(size, Image.Resampling.BOX))
    slopes, bends = (
        np.abs(np.concatenate([np.diff(small, order, axis).ravel() for axis in (0, 1)])) for order in (1, 2)
    )
    span, bend = np.ptp(small), bends.mean()
    is_lit = np.median(small) - small.min() > span / 100
    # Measured on road scenes: the bends average 0.02 to 0.09 of the span, and 1.1 to 1.5 times the slopes.
    is_sharp = bend > 0.012 * span and bend > slopes.mean()
    is_uneven = np.sqrt(np.square(bends).mean()) > 1.4 * bend  # 1.25 for Gaussian noise
    return bool(is_lit and is_sharp and is_uneven)

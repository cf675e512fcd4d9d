"""Laying a map over a picture."""

from functools import cache

import numpy as np
from PIL import Image

_OPACITY = 0.75  # at the map's peak; where it is lowest the picture is untouched


def overlay(picture: np.ndarray, density: np.ndarray) -> np.ndarray:
    """Draw a map of any size over a (height, width, 3) RGB picture. The map's peak is yellow."""
    resized = Image.fromarray(density.astype(np.float32)).resize(
        picture.shape[1::-1], Image.Resampling.BILINEAR
    )
    heat = np.asarray(resized) - resized.getextrema()[0]
    levels = (heat / (heat.max() or 1) * 255).astype(np.uint8)
    colours, opacities = _palette()
    mask = Image.fromarray(opacities[levels])
    return np.asarray(Image.composite(Image.fromarray(colours[levels]), Image.fromarray(picture), mask))


@cache
def _palette() -> tuple[np.ndarray, np.ndarray]:
    from matplotlib import colormaps  # slow to import

    ramp = np.linspace(0, 1, 256)
    colours = colormaps["plasma"](0.25 + 0.75 * ramp, bytes=True)[:, :3]
    return colours, (255 * _OPACITY * np.sqrt(ramp)).astype(np.uint8)

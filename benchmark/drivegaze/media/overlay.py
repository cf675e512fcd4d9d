"""Laying a map over a picture."""

from functools import cache

import numpy as np
from PIL import Image

_OPACITY = 0.75  # at the map's peak
_FLAT = 6  # times the mean. A map whose peak is lower is a haze, and never reaches yellow.


def overlay(picture: np.ndarray, density: np.ndarray, with_floor: bool = False) -> np.ndarray:
    """Draw a map of any size over a (height, width, 3) RGB picture. The map's peak is yellow.

    Where the map is lowest the picture is untouched, as suits a captioner. `with_floor` shows that too.
    """
    resized = Image.fromarray(density.astype(np.float32)).resize(
        picture.shape[1::-1], Image.Resampling.BILINEAR
    )
    heat = np.asarray(resized)
    heat = levels_with_floor(heat) if with_floor else (heat - heat.min()) / (np.ptp(heat) or 1)
    levels = (heat * 255).astype(np.uint8)
    colours, opacities = palette()
    # The first of 256 steps of opacity would show as a contour around a faint map.
    mask = Image.fromarray(_opacity(heat) if with_floor else opacities[levels])
    return np.asarray(Image.composite(Image.fromarray(colours[levels]), Image.fromarray(picture), mask))


def levels_with_floor(density: np.ndarray, haze: float = 0) -> np.ndarray:
    """A map on the colour scale, from 0 to 1. A blank map counts as uniform, as it is scored.

    `haze` is the part of the scale that is spent on densities up to a uniform map's.
    """
    mass = density.astype(float) - min(density.min(), 0)
    relative = mass / mass.mean() if mass.any() else mass + 1
    return (1 - haze) * relative / max(relative.max(), _FLAT) + haze * np.sqrt(relative.clip(0, 1))


@cache
def palette() -> tuple[np.ndarray, np.ndarray]:
    """The RGB bytes and the opacity of each of 256 levels."""
    from matplotlib import colormaps  # slow to import

    ramp = np.linspace(0, 1, 256)
    colours = colormaps["plasma"](0.25 + 0.75 * ramp, bytes=True)[:, :3]
    return colours, _opacity(ramp)


def _opacity(heat: np.ndarray) -> np.ndarray:
    return (255 * _OPACITY * np.sqrt(heat)).astype(np.uint8)

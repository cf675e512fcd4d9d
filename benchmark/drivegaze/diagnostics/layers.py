"""Maps as small, partly transparent pictures, which a browser lays over a frame."""

from functools import cache

import numpy as np
from PIL import Image

from drivegaze.reports.html import image_address

_LEVELS = 64
_HAZE = 0.2  # the part of the colour scale that is spent on densities up to a uniform map's
_FLAT = 6  # times the mean. A map whose peak is lower never reaches yellow.
_LESS, _MORE = (40, 150, 255), (255, 135, 20)


def heat_layer(density: np.ndarray) -> str:
    """A map as a `data:` address: yellow at its peak, and violet where it holds a floor or a haze.

    A floor can hold much of a map's mass at a thousandth of its peak, so it has a scale of its own.
    """
    relative = density.astype(float) / density.mean(dtype=float)
    levels = (1 - _HAZE) * relative / max(relative.max(), _FLAT) + _HAZE * np.sqrt(relative.clip(0, 1))
    return _address(levels, _heat_palette())


def difference_layer(old: np.ndarray, new: np.ndarray) -> tuple[str, float]:
    """New less old as a `data:` address, orange for more and blue for less; and the share that moved."""
    change = new / new.sum(dtype=float) - old / old.sum(dtype=float)
    levels = np.sign(change) * np.sqrt(abs(change) / max(abs(change).max(), 1e-7))
    ramp = np.linspace(-1, 1, _LEVELS + 1)[:, None]
    palette = np.column_stack([np.where(ramp < 0, _LESS, _MORE), 215 * abs(ramp)])
    return _address((levels + 1) / 2, palette), float(abs(change).sum() / 2)


@cache
def _heat_palette() -> np.ndarray:
    from matplotlib import colormaps  # slow to import

    ramp = np.linspace(0, 1, _LEVELS + 1)
    colours = colormaps["plasma"](0.15 + 0.85 * ramp, bytes=True)[:, :3]
    return np.column_stack([colours, 200 * np.sqrt(ramp)])


def _address(levels: np.ndarray, palette: np.ndarray) -> str:
    """`levels` run from 0 to 1, over the RGBA rows of `palette`."""
    image = Image.fromarray(np.rint(levels * _LEVELS).astype(np.uint8))
    image.putpalette(palette.astype(np.uint8).tobytes(), "RGBA")
    return image_address(image, "png")

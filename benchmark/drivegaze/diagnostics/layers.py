"""Maps as small, partly transparent pictures, which a browser lays over a frame."""

import numpy as np
from PIL import Image

from drivegaze.media.overlay import levels_with_floor, palette
from drivegaze.reports.html import image_address

_LEVELS = 64
_HAZE = 0.15  # a floor can hold much of a map's mass at a thousandth of its peak
_LESS, _MORE = (40, 150, 255), (255, 135, 20)


def heat_layer(density: np.ndarray) -> str:
    """A map as a `data:` address: yellow at its peak, and violet where it holds a floor or a haze."""
    steps = np.linspace(0, 255, _LEVELS + 1).astype(int)
    return _address(levels_with_floor(density, _HAZE), np.column_stack(palette())[steps])


def difference_layer(old: np.ndarray, new: np.ndarray) -> tuple[str, float]:
    """New less old as a `data:` address, orange for more and blue for less; and the share that moved."""
    change = new / new.sum(dtype=float) - old / old.sum(dtype=float)
    levels = np.sign(change) * np.sqrt(abs(change) / max(abs(change).max(), 1e-7))
    ramp = np.linspace(-1, 1, _LEVELS + 1)[:, None]
    colours = np.column_stack([np.where(ramp < 0, _LESS, _MORE), 215 * abs(ramp)])
    return _address((levels + 1) / 2, colours), float(abs(change).sum() / 2)


def _address(levels: np.ndarray, colours: np.ndarray) -> str:
    """`levels` run from 0 to 1, over the RGBA rows of `colours`."""
    image = Image.fromarray(np.rint(levels * _LEVELS).astype(np.uint8))
    image.putpalette(colours.astype(np.uint8).tobytes(), "RGBA")
    return image_address(image, "png")

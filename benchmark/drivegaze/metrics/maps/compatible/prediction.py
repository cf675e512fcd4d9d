"""A predicted map as a paper's script sees it."""

from dataclasses import dataclass

import numpy as np

from drivegaze.metrics.maps.compatible.formulas import EVERY_LEVEL, count_levels
from drivegaze.metrics.maps.compatible.recipes import Recipe
from drivegaze.metrics.maps.compatible.roc import spelt_out
from drivegaze.metrics.maps.formulas import Moments, counted_moments, moments
from drivegaze.metrics.maps.inputs import Shape, checked_range
from drivegaze.metrics.maps.resize import resize

_WIDEST_EXPONENT = 80  # well inside float32, and so far from every epsilon that scale no longer matters


@dataclass
class Predicted:
    values: np.ndarray  # flat, uint8 or float32
    unit: float  # the value that the script reads as 1
    shape: Moments
    counts: np.ndarray | None = None  # of each level, if it has 8 bits
    _ordered: np.ndarray | None = None

    def ordered(self) -> np.ndarray:
        # Before Python 3.12, a cached_property would let one thread sort at a time.
        if self._ordered is None:
            self._ordered = np.sort(self.values) if self.counts is None else spelt_out(self.counts)
        return self._ordered


def read_map(
    image: np.ndarray, values: str, grid: Shape, recipe: Recipe, subject: str = "The prediction"
) -> Predicted:
    """Check a map and bring it to the grid. The scripts shift nothing, so "scores" stay negative."""
    unit = 1.0
    if values == "log" or image.dtype.kind == "f":
        lowest, highest = (end.item() for end in checked_range(image, values, subject))
        if values == "log":
            image = np.exp(image - np.float64(highest))
        elif abs(exponent := np.frexp(max(highest, -lowest))[1]) > _WIDEST_EXPONENT:
            image = np.ldexp(image, np.sign(exponent) * _WIDEST_EXPONENT - exponent)
    else:
        unit = (256**image.itemsize - 1) / recipe.white
    if image.dtype != np.uint8:
        image = image.astype(np.float32, copy=False)
    flat = (image if image.shape == grid else resize(image, grid, recipe.resize)).ravel()
    if flat.dtype == np.uint8:
        counts = count_levels(flat)
        return Predicted(flat, unit, counted_moments(EVERY_LEVEL, counts), counts)
    return Predicted(flat, unit, moments(flat, None, float(flat.min()), float(flat.max())))

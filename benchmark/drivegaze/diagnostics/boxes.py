"""Rectangles in fractions of the picture, and the share of a map that they hold."""

import numpy as np

from drivegaze.metrics.maps.inputs import Shape

Box = tuple[float, float, float, float]  # left, top, right, bottom


def coverage(box: Box, shape: Shape) -> np.ndarray:
    """The share of each cell of a grid that lies inside the box."""

    def along(start: float, stop: float, cells: int) -> np.ndarray:
        return np.diff(np.arange(cells + 1.0).clip(start * cells, stop * cells))

    left, top, right, bottom = box
    return np.outer(along(top, bottom, shape[0]), along(left, right, shape[1]))

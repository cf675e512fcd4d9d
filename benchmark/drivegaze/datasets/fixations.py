"""True maps made from gaze samples: count them on a grid, then blur."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from drivegaze.common.compiled import kernel, subkernel
from drivegaze.datasets.truth import Piece, Truth, TruthSource

_PIXELS_PER_PIECE = 1 << 20


@dataclass(frozen=True)
class Blur:
    """A frame's map sums a Gaussian per sample from `window` frames before it to `window` after.

    It equals scipy.ndimage.gaussian_filter of the counts, with mirrored edges, cut at 4 sigma.
    With `distinct`, the samples in one cell count as one.
    """

    shape: tuple[int, int]
    sigma: float
    window: int = 0
    distinct: bool = False

    @cached_property
    def weights(self) -> np.ndarray:
        radius = int(4 * self.sigma + 0.5)
        bell = np.exp(-((np.arange(-radius, radius + 1) / self.sigma) ** 2) / 2)
        return (bell / bell.sum()).astype(np.float32)

    def __str__(self) -> str:
        window = f", ±{self.window} frames" if self.window else ""
        repeats = ", repeats once" * self.distinct
        return f"fixations at {self.shape[1]}x{self.shape[0]}, sigma {self.sigma:g}{window}{repeats}"


class FixationTruth(TruthSource):
    """Maps blurred from gaze samples.

    `frames` rises, `cells` holds the (column, row) of each sample, inside the grid, and `observers`
    a number for whose it is.
    """

    def __init__(
        self, frames: np.ndarray, cells: np.ndarray, blur: Blur, observers: np.ndarray | None = None
    ) -> None:
        self.frames, self.cells, self.blur = frames, np.ascontiguousarray(cells, np.int32), blur
        self.observers = observers
        self.per_piece = max(_PIXELS_PER_PIECE // (blur.shape[0] * blur.shape[1]), 1)
        self.batch = 4 * self.per_piece

    def samples(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first sample of each frame's window, and one past its last."""
        return (
            self.frames.searchsorted(numbers - self.blur.window, "left"),
            self.frames.searchsorted(numbers + self.blur.window, "right"),
        )

    def pieces(self, numbers: np.ndarray) -> list[Piece]:
        parts = (numbers[start : start + self.per_piece] for start in range(0, len(numbers), self.per_piece))
        return [Piece(len(part), partial(self._load, part), "the fixations") for part in parts]

    def _load(self, numbers: np.ndarray) -> Truth:
        starts, stops = self.samples(numbers)
        maps, points = _render(
            self.cells, starts, stops, *self.blur.shape, self.blur.weights, self.blur.distinct
        )
        if self.observers is None:
            return Truth(maps, points)
        spans = map(slice, starts.tolist(), stops.tolist())
        return Truth(maps, points, np.concatenate([self.observers[span] for span in spans]))


@kernel
def _render(
    cells: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    height: int,
    width: int,
    weights: np.ndarray,
    distinct: bool,
) -> tuple[np.ndarray, np.ndarray]:
    maps = np.zeros((starts.size, height, width), np.float32)
    total = 0
    for f in range(starts.size):
        total += stops[f] - starts[f]
    points, listed = np.empty((total, 3)), 0
    across, down = np.zeros(width, np.float32), np.zeros(height, np.float32)
    last_marked_by = np.full(width, -1)
    for f in range(starts.size):
        samples = cells[starts[f] : stops[f]]
        for i in range(len(samples)):
            points[listed + i, 0], points[listed + i, 1], points[listed + i, 2] = (
                f,
                samples[i, 0],
                samples[i, 1],
            )
        listed += len(samples)
        # The blur is separable, so all the samples of one row make a single outer product.
        pending = np.ones(height, np.bool_)
        for first in range(len(samples)):
            row = samples[first, 1]
            if pending[row]:
                pending[row] = False
                left, right, line = width, 0, f * height + row
                for i in range(first, len(samples)):
                    if samples[i, 1] == row and not (distinct and last_marked_by[samples[i, 0]] == line):
                        last_marked_by[samples[i, 0]] = line
                        start, stop = _add_bell(across, samples[i, 0], weights)
                        left, right = min(left, start), max(right, stop)
                top, bottom = _add_bell(down, row, weights)
                _add_outer(maps[f], down, across, top, bottom, left, right)
    return maps, points


@subkernel
def _add_bell(line: np.ndarray, centre: int, weights: np.ndarray) -> tuple[int, int]:
    """Add the Gaussian to `line`, mirrored at its ends, and return the range that it touches."""
    start = centre - weights.size // 2
    if start >= 0 and start + weights.size <= line.size:
        for i in range(weights.size):
            line[np.uint64(start + i)] += weights[i]
    else:
        for i in range(weights.size):
            folded = (start + i) % (2 * line.size)
            line[min(folded, 2 * line.size - 1 - folded)] += weights[i]
    return max(start, 0), min(start + weights.size, line.size)


@subkernel
def _add_outer(
    image: np.ndarray, down: np.ndarray, across: np.ndarray, top: int, bottom: int, left: int, right: int
) -> None:
    """Add the outer product of the two lines, and clear them."""
    # Whole vectors are faster than a ragged end, and the line is zero beyond its range.
    span = min((right - left + 31) // 32 * 32, across.size)
    left = min(left, across.size - span)
    for y in range(top, bottom):
        weight, down[y] = down[y], 0
        for x in range(span):
            image[np.uint64(y), np.uint64(left + x)] += weight * across[np.uint64(left + x)]
    for x in range(span):
        across[np.uint64(left + x)] = 0

"""The truth of a batch of frames, with all that depends on it alone worked out once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import keep_scratch_memory, kernel, log, read_only, subkernel, vector_subkernel
from drivegaze.common.errors import InputError
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.formulas import (
    Moments,
    divergence_at,
    height_above,
    moments_at,
    moments_from,
    put_moments,
)
from drivegaze.metrics.maps.inputs import Shape, ends_of, in_safe_range, read_values
from drivegaze.metrics.maps.stretches import add_stretches, pixels_of, room_for


class Chance(NamedTuple):
    """The baseline map and the pool of fixations, at the truth's size. Absent ones are empty."""

    baseline: np.ndarray
    pool_pixels: np.ndarray
    pool_repeats: np.ndarray
    pool_size: int


def chance_at(shape: Shape, baseline: np.ndarray | None, pool: np.ndarray | None) -> Chance:
    """Bring a baseline map, and (x, y) pool points in fractions of the frame, to `shape`."""
    density = np.empty(0)
    if baseline is not None:
        density = read_values(baseline, shape, "density", "The baseline").ravel().astype(np.float64)
        if not density.any():
            raise InputError("The baseline is zero everywhere. Give the mean training map.")
        density /= density.sum()
    pixels = repeats = np.empty(0, np.intp)
    if pool is not None:
        pixels, repeats = np.unique(_pixels_inside(pool * shape[::-1], shape)[0], return_counts=True)
    return Chance(density, pixels.astype(np.uint32), repeats.astype(np.int32), int(repeats.sum()))


class Support(NamedTuple):
    """The flat true maps, with the stretches of each that are above zero laid end to end."""

    maps: np.ndarray
    bounds: np.ndarray
    stretches: np.ndarray
    shapes: np.ndarray  # a row of moments for each frame
    baseline_kld: np.ndarray  # NaN with no baseline


class Fixated(NamedTuple):
    """Each frame's distinct fixated pixels, laid end to end."""

    bounds: np.ndarray
    pixels: np.ndarray
    repeats: np.ndarray
    baseline_log: np.ndarray


@dataclass
class TruthBatch:
    """`maps` is (frames, height, width). `fixations` has rows of (position in the batch, x, y)."""

    maps: np.ndarray
    fixations: np.ndarray | None
    chance: Chance

    def __post_init__(self) -> None:
        self.shape: Shape = self.maps.shape[1], self.maps.shape[2]
        self.flat = self.maps.reshape(len(self.maps), -1)
        lowest, highest = ends_of(self.flat)
        self.blank = lowest == highest
        if self.flat.dtype.kind == "f" and not ((lowest >= 0) & (highest < np.inf)).all():
            raise InputError("The truth holds negative, NaN or infinite values. It must be a density.")
        self.flat = read_only(in_safe_range(self.flat, highest[:, None]))
        self._ends = in_safe_range(np.array([lowest, highest], np.float64), highest)
        self.fixated = self._distinct_fixations()
        # Not a cached_property: before Python 3.12, that would let one thread work at a time.
        self._support: Support | None = None

    @property
    def support(self) -> Support:
        if self._support is None:
            keep_scratch_memory()
            self._support = _find_support(self.flat, self._ends, self.chance.baseline)
        return self._support

    @property
    def baseline_kld(self) -> np.ndarray:
        """The baseline's KLD on each frame; NaN with no baseline."""
        return self.support.baseline_kld if self.chance.baseline.size else np.full(len(self.flat), np.nan)

    def _distinct_fixations(self) -> Fixated:
        frames = len(self.flat)
        if self.fixations is None:
            return Fixated(
                np.zeros(frames + 1, np.int64), np.empty(0, np.uint32), np.empty(0), np.empty(frames)
            )
        pixels, inside = _pixels_inside(self.fixations[:, 1:], self.shape)
        places = np.sort((self.fixations[:, 0][inside].astype(np.int64) << 32) + pixels)
        return _merge_repeats(places, frames, self.chance.baseline)


def _pixels_inside(points: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each (x, y) point inside the frame, and which points those are."""
    x, y = points.T
    inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    return y[inside].astype(np.int64) * shape[1] + x[inside].astype(np.int64), inside


@kernel
def _merge_repeats(places: np.ndarray, frames: int, baseline: np.ndarray) -> Fixated:
    """`places` is sorted, with each fixation's frame in the high half and its pixel in the low."""
    bounds, baseline_log = np.empty(frames + 1, np.int64), np.empty(frames)
    pixels, repeats = np.empty(places.size, np.uint32), np.empty(places.size)
    bounds[0] = found = i = 0
    for frame in range(frames):
        first, total = i, 0.0
        while i < places.size and places[i] >> 32 == frame:
            if i == first or places[i] != places[i - 1]:
                pixels[found], repeats[found] = places[i] & 0xFFFFFFFF, 0
                found += 1
            repeats[found - 1] += 1
            total += log(baseline[pixels[found - 1]] + EPSILON) if baseline.size else np.nan
            i += 1
        bounds[frame + 1], baseline_log[frame] = found, total / (i - first)
    return Fixated(bounds, pixels[:found], repeats[:found], baseline_log)


@subkernel
def points_of(fixated: Fixated, frame: int) -> np.ndarray:
    return fixated.pixels[fixated.bounds[frame] : fixated.bounds[frame + 1]]


@subkernel
def frame_of(support: Support, frame: int) -> tuple[np.ndarray, Moments, np.ndarray]:
    """A frame's flat map, its moments, and its stretches, of which a blank frame has none."""
    stretches = support.stretches[support.bounds[frame] : support.bounds[frame + 1]]
    return support.maps[frame], moments_at(support.shapes, frame), stretches


@kernel
def _find_support(maps: np.ndarray, ends: np.ndarray, baseline: np.ndarray) -> Support:
    frames, size = maps.shape
    bounds, stretches = np.zeros(frames + 1, np.int64), np.empty((frames * room_for(size), 2), np.int64)
    shapes, baseline_kld = np.empty((frames, 6)), np.full(frames, np.nan)
    for f in range(frames):
        bounds[f + 1] = (
            add_stretches(maps[f], 0, stretches, bounds[f]) if ends[0, f] < ends[1, f] else bounds[f]
        )
        own = stretches[bounds[f] : bounds[f + 1]]
        shape = _moments(maps[f], own, ends[0, f], ends[1, f])
        put_moments(shapes, f, shape)
        if baseline.size:
            baseline_kld[f] = _divergence(maps[f], shape.per_total, baseline, own)
    return Support(maps, bounds, stretches, shapes, baseline_kld)


@vector_subkernel
def _moments(image: np.ndarray, stretches: np.ndarray, lowest: float, highest: float) -> Moments:
    """If any pixel is outside the stretches, the lowest value is 0, and that pixel adds nothing."""
    total = squares = 0.0
    for row in range(len(stretches)):
        for i in pixels_of(stretches, row):
            height = height_above(image[i], lowest)
            total += height
            squares += height * height
    return moments_from(float(image.size), total, squares, lowest, highest)


@vector_subkernel
def _divergence(image: np.ndarray, per_total: float, baseline: np.ndarray, stretches: np.ndarray) -> float:
    total = 0.0
    for row in range(len(stretches)):
        for i in pixels_of(stretches, row):
            total += divergence_at(image[i] * per_total, baseline[i])
    return total

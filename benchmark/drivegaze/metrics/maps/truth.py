"""The truth of a batch of frames, with all that depends on it alone worked out once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import keep_scratch_memory, kernel, read_only, subkernel, vector_subkernel
from drivegaze.common.errors import InputError
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.formulas import truth_terms
from drivegaze.metrics.maps.inputs import Shape, ends_of, in_safe_range, read_values


class Chance(NamedTuple):
    """The baseline map and the pool of fixations, at the truth's size. Absent ones are empty."""

    baseline: np.ndarray
    baseline_logs: np.ndarray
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
    return Chance(
        density,
        np.log(density + EPSILON),
        pixels.astype(np.uint32),
        repeats.astype(np.int32),
        int(repeats.sum()),
    )


class Support(NamedTuple):
    """Each frame's pixels with truth above zero, laid end to end."""

    bounds: np.ndarray
    pixels: np.ndarray
    mass: np.ndarray
    self_log: np.ndarray
    variation: np.ndarray
    baseline_log: np.ndarray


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
        self.fixated = self._distinct_fixations()
        # Not a cached_property: before Python 3.12, that would let one thread work at a time.
        self._support: Support | None = None

    @property
    def support(self) -> Support:
        if self._support is None:
            keep_scratch_memory()
            self._support = _find_support(self.flat, self.blank, self.chance.baseline_logs)
        return self._support

    @property
    def baseline_log(self) -> np.ndarray:
        """sum(q ln b) of each frame; NaN with no baseline."""
        return self.support.baseline_log if self.chance.baseline.size else np.full(len(self.flat), np.nan)

    def _distinct_fixations(self) -> Fixated:
        frames = len(self.flat)
        if self.fixations is None:
            return Fixated(
                np.zeros(frames + 1, np.int64), np.empty(0, np.uint32), np.empty(0), np.empty(frames)
            )
        pixels, inside = _pixels_inside(self.fixations[:, 1:], self.shape)
        places = np.sort((self.fixations[:, 0][inside].astype(np.int64) << 32) + pixels)
        return _merge_repeats(places, frames, self.chance.baseline_logs)


def _pixels_inside(points: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each (x, y) point inside the frame, and which points those are."""
    x, y = points.T
    inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    return y[inside].astype(np.int64) * shape[1] + x[inside].astype(np.int64), inside


@kernel
def _merge_repeats(places: np.ndarray, frames: int, baseline_logs: np.ndarray) -> Fixated:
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
            total += baseline_logs[pixels[found - 1]] if baseline_logs.size else np.nan
            i += 1
        bounds[frame + 1], baseline_log[frame] = found, total / (i - first)
    return Fixated(bounds, pixels[:found], repeats[:found], baseline_log)


_BLOCK = 64


@kernel
def _find_support(maps: np.ndarray, blank: np.ndarray, baseline_logs: np.ndarray) -> Support:
    frames, size = maps.shape
    occupied = np.zeros((frames, (size + _BLOCK - 1) // _BLOCK), np.uint8)
    bounds = np.zeros(frames + 1, np.int64)
    for f in range(frames):
        bounds[f + 1] = bounds[f] + (0 if blank[f] else _count_blocks(maps[f], occupied[f]))
    pixels, mass = np.empty(bounds[-1] + 1, np.uint32), np.empty(bounds[-1] + 1)
    self_log, variation, baseline_log = np.empty(frames), np.empty(frames), np.empty(frames)
    for f in range(frames):
        start, end = bounds[f], bounds[f + 1]
        _collect(maps[f], occupied[f], pixels[start:], mass[start:])
        baseline_log[f] = _normalise(mass[start:end], pixels[start:end], baseline_logs)
        self_log[f], variation[f] = truth_terms(mass[start:end], None, size)
    return Support(bounds, pixels, mass, self_log, variation, baseline_log)


@subkernel
def _count_blocks(image: np.ndarray, occupied: np.ndarray) -> int:
    """Count the pixels above zero, block by block, so that empty blocks can be skipped."""
    total, whole = 0, image.size // _BLOCK
    for block in range(whole):
        count = np.int32(0)
        for i in range(_BLOCK):
            count = np.int32(count + (image[np.uint64(block * _BLOCK + i)] > 0))
        occupied[block] = count
        total += int(count)
    for i in range(whole * _BLOCK, image.size):
        occupied[whole] += image[i] > 0
        total += image[i] > 0
    return total


@subkernel
def _collect(image: np.ndarray, occupied: np.ndarray, pixels: np.ndarray, mass: np.ndarray) -> None:
    found = np.uint64(0)
    for block in range(occupied.size):
        start = np.uint64(block * _BLOCK)
        if occupied[block] == _BLOCK:
            for i in range(np.uint64(_BLOCK)):
                pixels[found + i], mass[found + i] = start + i, image[start + i]
            found += np.uint64(_BLOCK)
        elif occupied[block]:
            for i in range(start, np.uint64(min(block * _BLOCK + _BLOCK, image.size))):
                pixels[found], mass[found] = i, image[i]
                found += np.uint64(image[i] > 0)


@vector_subkernel
def _normalise(mass: np.ndarray, pixels: np.ndarray, baseline_logs: np.ndarray) -> float:
    """Scale `mass` to sum to 1, and return its mean of the baseline's logarithm."""
    total = baseline_log = 0.0
    for i in range(mass.size):
        total += mass[i]
    per_total = 1 / total
    for i in range(mass.size):
        mass[i] *= per_total
    if baseline_logs.size == 0:
        return np.nan
    for i in range(mass.size):
        baseline_log += mass[i] * baseline_logs[pixels[i]]
    return baseline_log

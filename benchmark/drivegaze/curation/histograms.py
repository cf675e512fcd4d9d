"""Reading a video's maps once, and keeping a small histogram of each (lines 1-3 of Algorithm 1)."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import lru_cache, partial
from itertools import groupby

import numpy as np

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.means import UNIFORM_SHARE
from drivegaze.datasets.skimming import KeptFrames, sampled
from drivegaze.datasets.truth import video_under

GRID = (18, 32)
_LATTICE = (72, 128)  # four pixels along each side of a cell
_LEVELS_CROP = (576, 1280)  # the authors'
_BLOCK = 32  # frames

Histogram = Callable[[np.ndarray], np.ndarray]


def histograms(
    dataset: Dataset,
    video: str,
    numbers: np.ndarray,
    kind: str,
    pool: Executor,
    kept_frames: KeptFrames | None = None,
) -> Iterator[np.ndarray]:
    """Yield blocks with a row per frame, which sums to 1 or, for a blank map, to 0.

    The frames of a video that is sampled are added to `kept_frames`.
    """
    is_spatial, histogram = kind == "spatial", _spatial if kind == "spatial" else _levels
    through = partial(sampled, least=_LATTICE, kept_frames=kept_frames) if is_spatial else lambda truth: truth
    with dataset.read(video, numbers, through=through) as reader:
        size, is_sampled = max(_BLOCK, reader.batch), is_spatial and video_under(reader.truth)
        for start in range(0, len(numbers), size):
            if is_sampled:  # each is shrunk as it is decoded, and too little is left to share among threads
                maps = [reader.take(1)[0].truth().maps for _ in numbers[start : start + size]]
                parts = [_counts(histogram, np.concatenate([*alike])) for _, alike in groupby(maps, np.shape)]
            else:
                parts = list(
                    pool.map(lambda block: _counts(histogram, block.truth().maps), reader.take(size))
                )
            counts = np.concatenate(parts, dtype=np.float64)
            totals = counts.sum(axis=1, keepdims=True)
            shares = counts / np.where(totals, totals, 1)
            if is_spatial:
                shares = ((1 - UNIFORM_SHARE) * shares + UNIFORM_SHARE / shares.shape[1]) * (totals > 0)
            yield shares


def _counts(histogram: Histogram, maps: np.ndarray) -> np.ndarray:
    return histogram(maps) * (maps.min(axis=(1, 2)) < maps.max(axis=(1, 2)))[:, None]


def _spatial(maps: np.ndarray) -> np.ndarray:
    down, across = _shares(maps.shape[1], GRID[0]), _shares(maps.shape[2], GRID[1])
    return (down @ maps.astype(np.float32, copy=False) @ across.T).reshape(len(maps), -1)


@lru_cache
def _shares(pixels: int, cells: int) -> np.ndarray:
    """How much of each pixel lies in each cell."""
    edges = np.linspace(0, pixels, cells + 1)[:, None]
    return np.diff((edges - np.arange(pixels)).clip(0, 1), axis=0).astype(np.float32)


def _levels(maps: np.ndarray) -> np.ndarray:
    if maps.dtype != np.uint8:
        peaks = maps.max(axis=(1, 2), keepdims=True)
        maps = np.rint(maps / np.where(peaks, peaks, 1) * 255).astype(np.uint8)
    top, left = (max(side - most, 0) // 2 for side, most in zip(maps.shape[1:], _LEVELS_CROP, strict=True))
    crops = maps[:, top : top + _LEVELS_CROP[0], left : left + _LEVELS_CROP[1]]
    return np.array([np.bincount(crop.ravel(), minlength=256) for crop in crops])

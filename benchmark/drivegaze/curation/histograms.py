"""Reading a video's maps once, and keeping a small histogram of each (lines 1-3 of Algorithm 1)."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from functools import lru_cache, partial
from itertools import groupby

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.curation.videos import KeptFrames, sampled
from drivegaze.datasets.means import UNIFORM_SHARE
from drivegaze.datasets.truth import Piece, TruthSource, video_under

GRID = (18, 32)
_LATTICE = (72, 128)  # four pixels along each side of a cell
_LEVELS_CROP = (576, 1280)  # the authors'
_BLOCK = 32  # frames

Histogram = Callable[[np.ndarray], np.ndarray]


def histograms(
    source: TruthSource, numbers: np.ndarray, kind: str, pool: Executor, kept_frames: KeptFrames | None = None
) -> Iterator[np.ndarray]:
    """Blocks with a row per frame, which sums to 1 or, for a blank map, to 0.

    The frames of a video that is sampled are added to `kept_frames`.
    """
    is_sampled = kind == "spatial" and video_under(source) is not None
    histogram, size = _spatial if kind == "spatial" else _levels, max(_BLOCK, source.batch)
    with closing(sampled(source, _LATTICE, kept_frames) if is_sampled else source) as truth:
        for block in np.split(numbers, range(size, len(numbers), size)):
            if is_sampled:  # each is shrunk as it is decoded, and too little is left to share among threads
                maps = [load(truth.pieces(number)[0]) for number in block[:, None]]
                parts = [_counts(histogram, np.concatenate([*alike])) for _, alike in groupby(maps, np.shape)]
            else:
                parts = list(pool.map(partial(_counts_of, histogram), truth.pieces(block)))
            counts = np.concatenate(parts, dtype=np.float64)
            totals = counts.sum(axis=1, keepdims=True)
            shares = counts / np.where(totals, totals, 1)
            if kind == "spatial":
                shares = ((1 - UNIFORM_SHARE) * shares + UNIFORM_SHARE / shares.shape[1]) * (totals > 0)
            yield shares


def load(piece: Piece) -> np.ndarray:
    maps = piece.read().maps
    if maps.dtype.kind == "f" and not 0 <= maps.min() <= maps.max() < np.inf:
        raise InputError(f"{piece.place}: The map has negative, infinite or NaN values. Save it again.")
    return maps


def _counts_of(histogram: Histogram, piece: Piece) -> np.ndarray:
    return _counts(histogram, load(piece))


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

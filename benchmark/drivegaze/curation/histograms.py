"""Reading a video's maps once, and keeping a small histogram of each (lines 1-3 of Algorithm 1)."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from drivegaze.datasets.means import UNIFORM_SHARE
from drivegaze.datasets.truth import Piece, TruthSource
from drivegaze.errors import InputError
from drivegaze.media.frames import Frames, Renumbered
from drivegaze.media.videos import VideoFrames, grey_map

if TYPE_CHECKING:
    from av import VideoFrame

GRID = (18, 32)
_LEVELS_CROP = (576, 1280)  # the authors'
_BLOCK = 128  # frames
_SAMPLES = 4  # the least taken along each side of a cell, from a video
_FULL_RANGE = np.rint((np.arange(256).clip(16, 235) - 16) * (255 / 219)).astype(np.uint8)


def histograms(source: TruthSource, numbers: np.ndarray, kind: str, pool: Executor) -> Iterator[np.ndarray]:
    """Blocks with a row per frame, which sums to 1 or, for a blank map, to 0."""
    video = video_under(source)
    reduce = partial(_reduce, _spatial if kind == "spatial" else _levels)
    # A video's decoder has threads of its own, and leaves too little to hand to another.
    apply = map if video else pool.map
    with closing(source), _sampling(video if kind == "spatial" else None):
        for start in range(0, len(numbers), _BLOCK):
            block, batch = numbers[start : start + _BLOCK], 1 if video else _BLOCK
            pieces = (
                piece for at in range(0, len(block), batch) for piece in source.pieces(block[at : at + batch])
            )
            counts = np.concatenate(list(apply(reduce, pieces)), dtype=np.float64)
            totals = counts.sum(axis=1, keepdims=True)
            shares = counts / np.where(totals, totals, 1)
            if kind == "spatial":
                shares = ((1 - UNIFORM_SHARE) * shares + UNIFORM_SHARE / shares.shape[1]) * (totals > 0)
            yield shares


def video_under(frames: Frames | TruthSource | None) -> VideoFrames | None:
    """The video file that some maps or pictures come from, if there is one."""
    if isinstance(frames, Renumbered):
        return video_under(frames.source)
    if isinstance(frames, TruthSource):
        return video_under(getattr(frames, "maps", None))
    return frames if isinstance(frames, VideoFrames) else None


def load(piece: Piece) -> np.ndarray:
    try:
        return piece.load().maps
    except InputError as error:
        raise InputError(f"{piece.place}: {error}") from error


def _reduce(histogram: Callable[[np.ndarray], np.ndarray], piece: Piece) -> np.ndarray:
    maps = load(piece)
    lowest, highest = maps.min(axis=(1, 2)), maps.max(axis=(1, 2))
    if maps.dtype.kind == "f" and not ((lowest >= 0) & (highest < np.inf)).all():
        raise InputError(f"{piece.place}: the map has negative, infinite or NaN values. Save it again.")
    return histogram(maps) * (lowest < highest)[:, None]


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


@contextmanager
def _sampling(video: VideoFrames | None) -> Iterator[None]:
    """Have a video give only a lattice of its pixels, as converting them all costs more than decoding."""
    if video is None:
        yield
        return
    whole, video.convert = video.convert, _lattice
    try:
        yield
    finally:
        video.convert = whole


def _lattice(frame: "VideoFrame") -> np.ndarray:
    stride = max(min(frame.height // GRID[0], frame.width // GRID[1]) // _SAMPLES, 1)
    taken = slice(stride // 2, None, stride)
    if frame.format.name != "yuv420p" or frame.color_range > 1:  # not the usual 16 to 235
        return grey_map(frame)[taken, taken]
    plane = frame.planes[0]
    luma = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    return _FULL_RANGE.take(luma[: plane.height, : plane.width][taken, taken])

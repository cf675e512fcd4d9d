"""The user's fixations, as lists or as binary maps, and the truth that they make."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets.fixations import Blur, FixationTruth
from drivegaze.datasets.folder.settings import FolderOptions
from drivegaze.datasets.truth import MapTruth, Piece, Truth, TruthSource
from drivegaze.digests import digest
from drivegaze.media.frames import Deferred, Frames, fetch_or_fail_later
from drivegaze.media.map_digests import digest_maps

Shape = tuple[int, int]
_MOST_TABLE_COLUMNS = 8


class Points(NamedTuple):
    """The fixations of one frame, and the (height, width) that they refer to."""

    places: np.ndarray  # (x, y) rows inside the picture
    shape: Shape
    observers: np.ndarray | None = None


class VideoGaze(ABC):
    """The fixations of one video."""

    numbers: Sequence[int]
    observers: np.ndarray | None = None  # whose each fixation of a table is, if it says

    @abstractmethod
    def around(self, number: int, window: int) -> Callable[[], Points]:
        """Fetch the fixations from `window` frames before a frame to as many after, like `Frames.fetch`."""

    @abstractmethod
    def digest(self) -> str: ...

    def place(self, number: int) -> str:
        return "the fixations"

    def close(self) -> None:  # noqa: B027 (a list holds nothing open)
        """Close any open file."""


class GazeList(VideoGaze):
    """Fixations from a table. `shapes` must be filled in for each frame that is asked for."""

    def __init__(
        self,
        frames: np.ndarray,
        points: np.ndarray,
        settings: FolderOptions,
        observers: np.ndarray | None = None,
    ) -> None:
        self.numbers = np.unique(frames).tolist()
        known = np.flatnonzero(~np.isnan(points).any(axis=1))
        order = known[np.lexsort((*points[known].T, frames[known]))]
        self.frames, self.points, self.settings = frames[order], points[order], settings
        self.lost = (self.points == -settings.first_pixel).all(axis=1)  # trackers write (0, 0) for no gaze
        self.observers = None if observers is None else observers[order]
        self.shapes: dict[int, Shape] = {}

    def on_scored_frames(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the samples of the frames in `shapes`: their pixels, (width, height), and which are lost."""
        numbers = sorted(self.shapes)
        rows = np.isin(self.frames, numbers)
        sizes = np.array([self.shapes[number][::-1] for number in numbers]).reshape(-1, 2)
        sizes = sizes[np.searchsorted(numbers, self.frames[rows])]
        return self._pixels(self.points[rows], sizes), sizes, self.lost[rows]

    def around(self, number: int, window: int) -> Callable[[], Points]:
        rows, size = self._rows(number, window), np.array(self.shapes[number][::-1])
        points = self._pixels(self.points[rows], size)
        valid = ((points >= 0) & (points < size)).all(axis=1) & ~self.lost[rows]
        observers = None if self.observers is None else self.observers[rows][valid]
        return lambda: Points(points[valid], self.shapes[number], observers)

    def _pixels(self, points: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Convert points to pixels from the top left of a picture of this (width, height)."""
        if self.settings.origin == "bottom-left":
            x, y = points.T
            # A whole y names a row, and the bottom row is height - 1.
            from_top = 1 - y if self.settings.fractions else size[..., 1] - y - (y == np.floor(y))
            points = np.column_stack([x, from_top])
        if self.settings.fractions:
            return np.where(points == 1, size - 0.5, points.clip(-1, 2) * size)
        return points

    def _rows(self, number: int, window: int) -> slice:
        return slice(*self.frames.searchsorted((number - window, number + window + 1)))

    def digest(self) -> str:
        stored = [self.frames.astype("<i8").tobytes(), self.points.astype("<f8").tobytes(), self.shapes]
        # Results that took lost samples for gaze in the corner must not be compared with these.
        lost, window = self.frames[self.lost & (not self.settings.first_pixel)], self.settings.window
        scored = np.array(sorted(self.shapes), int)
        is_moved = (scored.searchsorted(lost - window) < scored.searchsorted(lost + window, "right")).any()
        return digest(*stored, *["without lost samples"] * bool(is_moved))


class GazeMaps(VideoGaze):
    """Fixations as the marked pixels of binary maps."""

    def __init__(self, maps: Frames) -> None:
        self.maps, self.numbers, self.present = maps, maps.numbers, set(maps.numbers)
        self.recent: dict[int, Callable[[], Points]] = {}

    def around(self, number: int, window: int) -> Callable[[], Points]:
        self.recent = near = {
            other: self.recent.get(other) or cache(partial(_marked, fetch_or_fail_later(self.maps, other)))
            for other in range(number - window, number + window + 1)
            if other in self.present
        }

        def load() -> Points:
            points, shapes, _ = zip(*(marked() for marked in near.values()), strict=True)
            if len(set(shapes)) > 1:
                raise InputError("The fixation maps within this frame's window differ in size.")
            return Points(np.concatenate(points), shapes[0])

        return load

    def digest(self) -> str:
        return digest(digest_maps(self.maps), list(self.numbers))

    def place(self, number: int) -> str:
        return self.maps.place(number)

    def close(self) -> None:
        self.recent = {}
        self.maps.close()


class GazeTruth(TruthSource):
    """Each frame's fixations, with its stored map or else with their blur. Frames may differ in size."""

    def __init__(self, gaze: VideoGaze, maps: Frames | None, settings: FolderOptions) -> None:
        self.gaze, self.maps, self.settings = gaze, MapTruth(maps) if maps else None, settings

    def pieces(self, numbers: np.ndarray) -> list[Piece]:
        listed = numbers.tolist()
        points = [self.gaze.around(number, self.settings.window) for number in listed]
        if self.maps is None:
            places = map(self.gaze.place, listed)
            return [Piece(1, partial(self._blurred, own), at) for own, at in zip(points, places, strict=True)]
        return [
            Piece(1, partial(_on_map, own, piece.load), f"{piece.place} or {self.gaze.place(number)}")
            for own, piece, number in zip(points, self.maps.pieces(numbers), listed, strict=True)
        ]

    def _blurred(self, load: Callable[[], Points]) -> Truth:
        assert self.settings.sigma
        points, shape, observers = load()
        blur = Blur(shape, self.settings.sigma)
        source = FixationTruth(np.zeros(len(points), np.int64), points, blur, observers)
        return source.pieces(np.zeros(1, np.int64))[0].load()

    def close(self) -> None:
        self.gaze.close()
        if self.maps:
            self.maps.close()


def _marked(decode: Deferred) -> Points:
    image = decode()
    rows, columns = image.nonzero()
    marks = image[rows, columns]
    if marks.size and not (0 < marks.min() == marks.max() and 2 * marks.size <= image.size):
        if min(image.shape) <= _MOST_TABLE_COLUMNS:
            raise InputError(
                f"The array has the shape {image.shape} and is not binary, so it is no fixation map. "
                "If it is a table of fixations, name its columns, as in -D fixations_header=x,y."
            )
        raise InputError(
            "The fixation map is not binary. Mark fixated pixels with one value on a ground of 0, "
            "in a lossless format. Blurred maps belong under maps."
        )
    return Points(np.column_stack([columns, rows]) + 0.5, image.shape)


def _on_map(load_points: Callable[[], Points], load_map: Callable[[], Truth]) -> Truth:
    (points, shape, observers), maps = load_points(), load_map().maps
    return Truth(maps, np.insert(points * np.divide(maps.shape[1:], shape)[::-1], 0, 0, axis=1), observers)

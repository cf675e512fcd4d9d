"""How a dataset hands over the true maps of one video."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from drivegaze.media.frames import Deferred, Frames, Renumbered, fetch_or_fail_later
from drivegaze.media.videos import VideoFrames


class Truth(NamedTuple):
    """The true `maps` of some frames and, where they are known, their `fixations` and `observers`."""

    maps: np.ndarray  # (frames, height, width)
    fixations: np.ndarray | None = None  # rows of (position among the maps, x, y)
    observers: np.ndarray | None = None  # whose each fixation is, where that is known


class Piece(NamedTuple):
    """The truth of some consecutive frames, to be loaded by any thread."""

    frames: int
    load: Callable[[], Truth]
    place: str


class TruthSource(ABC):
    """The truth of one open video. A dataset's `truth` returns one."""

    batch = 8  # the frames worth asking for at a time

    @abstractmethod
    def pieces(self, numbers: np.ndarray) -> list[Piece]:
        """Cover the frames `numbers`. One thread calls this, with rising numbers."""

    def close(self) -> None:  # noqa: B027 (most hold nothing open)
        """Let go of any open file."""


class MapTruth(TruthSource):
    """Truth stored as maps, with each frame's (x, y) fixations if `fixations` is given.

    Fixations are in pixels of the map, or of a `scene` of that (width, height).
    """

    def __init__(
        self,
        maps: Frames,
        fixations: Callable[[int], np.ndarray] | None = None,
        scene: tuple[int, int] | None = None,
    ) -> None:
        self.maps, self.fixations, self.scene = maps, fixations, scene

    def pieces(self, numbers: np.ndarray) -> list[Piece]:
        return [
            Piece(
                1,
                partial(self._load, fetch_or_fail_later(self.maps, number), number),
                self.maps.place(number),
            )
            for number in numbers.tolist()
        ]

    def _load(self, decode: Deferred, number: int) -> Truth:
        image = decode()
        if self.fixations is None:
            return Truth(image[None])
        points = self.fixations(number)
        if self.scene:
            points = (points + 0.5) * image.shape[::-1] / self.scene
        return Truth(image[None], np.insert(points, 0, 0, axis=1))

    def close(self) -> None:
        self.maps.close()


def video_under(source: Frames | TruthSource | None) -> VideoFrames | None:
    """The video file that some maps or pictures come from, if there is one."""
    if source is None or isinstance(source, VideoFrames):
        return source
    return video_under(getattr(source, inner_name(source), None))


def inner_name(source: Frames | TruthSource) -> str:
    """The attribute that holds what a source is wrapped around."""
    return "source" if isinstance(source, Renumbered) else "maps"

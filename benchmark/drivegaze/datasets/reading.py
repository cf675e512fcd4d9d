"""The one walk over a video's truth and pictures, which `Dataset.read` starts."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from threading import Lock
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np

from drivegaze.common.cores import usable_cores
from drivegaze.common.errors import DataError, InputError
from drivegaze.datasets.truth import Piece, Truth, TruthSource, video_under
from drivegaze.media.frames import Deferred, Frames, fetch_or_fail_later
from drivegaze.models.cards import Layer

Layers = Sequence[Literal["map", Layer]]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_FRAMES_PER_TAKE = 8  # where no truth says how many suit it


class Block(NamedTuple):
    """Some frames of one video, fetched in order and left for any thread to decode.

    Attributes:
        piece: Their truth; None if "map" was not asked for.
        pictures: For each other layer that was asked for, a function per frame that decodes it.
    """

    frames: np.ndarray
    piece: Piece | None
    pictures: Mapping[Layer, list[Deferred]]

    def truth(self) -> Truth:
        """Decode the true maps and fixations. A fault names its place."""
        assert self.piece
        try:
            truth = self.piece.load()
            if truth.maps.dtype.kind == "f" and not 0 <= truth.maps.min() <= truth.maps.max() < np.inf:
                raise InputError("The map has negative, infinite or NaN values. Save a density.")
        except InputError as error:
            raise DataError(f"{self.piece.place}: {error}") from error
        return truth


class VideoReader:
    """An open video. Iterate over it for its blocks, or `take` them; its pictures may be fetched at any time.

    A video file cannot go back, so the last `frames_kept` frames of each layer stay at hand.
    """

    def __init__(
        self,
        video: str,
        frames: np.ndarray,
        truth: TruthSource | None,
        layers: Collection[Layer],
        open_layer: Callable[[Layer], Frames],
    ) -> None:
        self.video, self.truth, self.frames_kept = video, truth, 1
        self._left, self._layers, self._open_layer = frames, layers, open_layer
        self._opened: dict[Layer, Frames] = {}
        self._kept: dict[Layer, dict[int, tuple[Deferred, Deferred]]] = {}  # to decode anew, and just once
        self._lock = Lock()

    @property
    def batch(self) -> int:
        """The frames that are worth taking at a time."""
        return self.truth.batch if self.truth else _FRAMES_PER_TAKE

    def take(self, count: int) -> list[Block]:
        """The blocks of the next `count` frames."""
        frames, self._left = self._left[:count], self._left[count:]
        blocks, start = [], 0
        for piece in self.truth.pieces(frames) if self.truth else [None]:
            own = frames[start : (start := start + (piece.frames if piece else count))]
            pictures = {layer: [self.fetch(layer, each) for each in own.tolist()] for layer in self._layers}
            blocks.append(Block(own, piece, pictures))
        return blocks

    def __iter__(self) -> Iterator[Block]:
        with self:
            while self._left.size:
                yield from self.take(self.batch)

    def fetch(self, layer: Layer, frame: int, reach: int = 0) -> Deferred:
        """A function that decodes a frame. Those up to `reach` numbers before it may be wanted next."""
        return self._fetched(layer, frame, reach)[0]

    def image(self, frame: int, reach: int = 0) -> np.ndarray:
        """A frame's RGB bytes, decoded once for all who ask. They must not be written to."""
        return self._fetched("video", frame, reach)[1]()

    def _fetched(self, layer: Layer, frame: int, reach: int) -> tuple[Deferred, Deferred]:
        with self._lock:
            if layer not in self._opened:
                try:
                    self._opened[layer], self._kept[layer] = self._open_layer(layer), {}
                except InputError as error:
                    raise DataError(*error.faults) from error
            frames, kept = self._opened[layer], self._kept[layer]
            if frame not in kept:
                first, known = max(frame - reach, next(reversed(kept), -1) + 1), frames.numbers
                passed = known[bisect_left(known, first) : bisect_left(known, frame)]
                for number in (*(passed if reach and video_under(frames) else ()), frame):
                    decode = partial(_with_place, fetch_or_fail_later(frames, number), frames.place(number))
                    kept[number] = decode, cache(decode)
                while len(kept) > self.frames_kept + reach:
                    del kept[next(iter(kept))]
            return kept[frame]

    def close(self) -> None:
        for source in filter(None, (self.truth, *self._opened.values())):
            source.close()
        self._opened, self._kept = {}, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _with_place(decode: Deferred, place: str) -> np.ndarray:
    try:
        return decode()
    except InputError as error:
        raise DataError(f"{place}: {error}") from error


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Apply a function to each item with a thread per core, in order. Few items are taken ahead."""
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(cores := usable_cores()) as threads:
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

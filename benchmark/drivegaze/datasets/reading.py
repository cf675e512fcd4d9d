"""The walk over a video's truth, a block of frames at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple, TypeVar

import numpy as np

from drivegaze.common.cores import usable_cores
from drivegaze.datasets.truth import Piece, Truth, TruthSource

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Block(NamedTuple):
    """Some frames of one video, fetched in order and left for any thread to decode."""

    video: str
    frames: np.ndarray
    piece: Piece

    def truth(self) -> Truth:
        return self.piece.read()


def read_blocks(video: str, source: TruthSource, frames: np.ndarray) -> Iterator[Block]:
    with closing(source):
        while frames.size:
            for piece in source.pieces(frames[: source.batch]):
                yield Block(video, frames[: piece.frames], piece)
                frames = frames[piece.frames :]


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Like `map`, with a thread per core. Only a few items are taken ahead, so memory stays flat."""
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(cores := usable_cores()) as threads:
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

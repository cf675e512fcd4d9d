"""Cutting a dataset's rows into videos, and a video into batches."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.reading import Block, VideoReader
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.running.predicting import Caller

_SHORT = 32  # frames; videos of no more than this go together
_PREDICTED_PIXELS_PER_BATCH = 1 << 20  # larger stacks leave the cache, and come fresh from the system
_MOST_TEXTS_PER_BATCH = 64
_MOST_PICTURES_PER_BATCH = 16  # each is kept until every model has had the batch
_SECONDS_AT_RISK = 0.05  # of predicting, where a batch could as well be shorter and be saved sooner


class Video(NamedTuple):
    """A unit of work: the rows to score of one video, or of several short ones, by the video's name."""

    dataset: Dataset
    scorers: Sequence[MapScorer]
    rows: dict[str, np.ndarray]


class Batch(NamedTuple):
    """Frames that are predicted together, with their truth fetched."""

    rows: np.ndarray
    parts: list[tuple[VideoReader, list[int]]]  # each video that it touches, with the numbers of those frames
    blocks: list[tuple[str, Block]]


def by_video(dataset: Dataset, rows: np.ndarray, most: int) -> Iterator[dict[str, np.ndarray]]:
    """Split rising rows by video. Short videos are joined until they have `most` frames."""
    stops = np.searchsorted(rows, [span.stop for span in dataset.spans.values()]).tolist()
    joined: dict[str, np.ndarray] = {}
    first = 0
    for name, start, stop in zip(dataset.spans, [0, *stops], stops, strict=False):
        if joined and (stop - start > _SHORT or start - first >= most):
            yield joined
            joined = {}
        if stop - start > _SHORT:
            yield {name: rows[start:stop]}
        elif stop > start:
            first, joined[name] = first if joined else start, rows[start:stop]
    if joined:
        yield joined


def batches(video: Video, callers: Sequence[Caller]) -> Iterator[Batch]:
    """Yield batches, each of which must be predicted before the next is asked for.

    Only for stateless models is a video cut by the clock. For others, short videos go together whole.
    """
    dataset, models = video.dataset, [caller.model for caller in callers]
    wanted = max(model.batch_size for model in models) or 1
    joinable = max((model.batch_size for model in models if model.stateless), default=0)
    reach = max((model.card.frames for model in models if "video" in model.card.inputs), default=0)
    stateless, numbers = all(model.stateless for model in models), dataset.frames["frame"].to_numpy()
    waiting, pace = deque(video.rows.items()), 1
    readers: deque[VideoReader] = deque()

    def reader_of(name: str, rows: np.ndarray) -> VideoReader:
        if not (readers and readers[-1].video == name):
            readers.append(dataset.read(name, numbers[rows], ["map"] if video.scorers else []))
        return readers[-1]

    try:
        while waiting:
            most = _batch_size(reader_of(*waiting[0]), callers, reach > 0)
            size = max((min(most, pace) if stateless else most) // wanted, 1) * wanted
            room = size if stateless else max(min(most, pace, _SHORT), joinable)
            taken: list[np.ndarray] = []
            parts, blocks = [], []
            while waiting and room > 0 and (stateless or not taken or len(waiting[0][1]) <= room):
                name, rows = waiting.popleft()
                reader, own = reader_of(name, rows), rows[: room if taken else size]
                reader.frames_kept, room = len(own) + reach, room - len(own)
                taken.append(own)
                parts.append((reader, numbers[own].tolist()))
                blocks += [(name, block) for block in reader.take(len(own))]
                if len(own) < len(rows):
                    waiting.appendleft((name, rows[len(own) :]))
                    break
            began = time.perf_counter()
            yield (batch := Batch(np.concatenate(taken), parts, blocks))
            share = _SECONDS_AT_RISK / max(time.perf_counter() - began, 1e-6)
            pace = max(min(int(len(batch.rows) * share), 16 * pace), 1)
            while readers and not (waiting and readers[0].video == waiting[0][0]):
                readers.popleft().close()
    finally:
        for reader in readers:
            reader.close()


def _batch_size(reader: VideoReader, callers: Sequence[Caller], reads_pictures: bool) -> int:
    """As many frames as suit the truth, but fewer for pictures, and for maps that are large or unseen."""
    most = reader.batch if reader.truth else _MOST_TEXTS_PER_BATCH
    most = min(most, _MOST_PICTURES_PER_BATCH) if reads_pictures else most
    if any(caller.largest_map is None for caller in callers):
        return 1
    return max(
        min(most, *(_PREDICTED_PIXELS_PER_BATCH // (caller.largest_map or 1) for caller in callers)), 1
    )

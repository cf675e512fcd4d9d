"""A split's pictures and truth at the size for training, kept in the cache and read in any order.

A video cannot be read at random, and decoding it again in each epoch would cost more than most networks do.
So it is read once. Whatever is later found damaged or gone is prepared again, and must come out the same.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from drivegaze.common.errors import InputError, choose
from drivegaze.common.files import cached
from drivegaze.common.progress import log, track
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.reading import Block, in_threads
from drivegaze.digests import digest, stamp
from drivegaze.media.checked_arrays import packed, read_array, read_index, write_arrays
from drivegaze.media.frames import Deferred
from drivegaze.models.cards import Layer

_REVISION = 1  # raise it whenever a reader gives other pixels for the same files
_FRAMES_PER_FILE = 64  # at least, so that stills and short videos share one
_NEUTRAL_OPTIONS = ("partial", "rate", "typicality")  # of a dataset: they change no picture or map


class Converter(ABC):
    """What a `FrameStore` keeps of each frame. Its methods are called from several threads.

    Attributes:
        key: Its text changes whenever the arrays do.
        layers: The pictures to keep.
        targets: The names of what `target` gives. With none, the truth is not read.
        threads: Makes the pool that converts, in place of one with a thread per core.
    """

    key: object
    layers: Sequence[Layer]
    targets: Sequence[str]
    threads: Callable[[], Executor] | None = None

    @abstractmethod
    def picture(self, image: np.ndarray) -> np.ndarray:
        """Convert one layer of a frame, given as (height, width, channels)."""

    @abstractmethod
    def target(self, truth: np.ndarray, fixations: np.ndarray, frame: tuple[int, int]) -> list[np.ndarray]:
        """Convert a true map and its (x, y) fixations. `frame` is the size of its picture, or its own."""


class _Video(NamedTuple):
    name: str
    scored: np.ndarray
    kept: np.ndarray  # the scored frames, and those that their clips show
    file: int
    first: int  # the place of its frames in that file


class FrameStore:
    """The frames of a dataset whose truth is not blank, by position. It can be pickled, or used after a fork.

    Args:
        shown: For each video, any other frames whose pictures are wanted.

    Attributes:
        frames: Their rows of `dataset.frames`, with the same index.
        spans: The positions of each video that has any.
        identity: Changes whenever the arrays do.
    """

    def __init__(self, dataset: Dataset, converter: Converter, shown: Mapping[str, np.ndarray]) -> None:
        self._converter, self._kinds = converter, (*converter.layers, *converter.targets)
        self._axes, self._name, self._reopen = dataset.axes, f"{dataset.name}/{dataset.split}", dataset.reopen
        self._opened: dict[int, tuple[Dataset, Lock]] = {os.getpid(): (dataset, Lock())}
        self._videos = list(_laid_out(dataset, shown))
        self._files: list[list[_Video]] = [[] for _ in range(self._videos[-1].file + 1)]
        for video in self._videos:
            self._files[video.file].append(video)
        self._keys = list(self._keys_of(dataset))
        self._indexes: list[np.ndarray] = []
        with track(f"Preparing {self._name}", len(dataset.videos)) as advance:
            for file, (key, videos) in enumerate(zip(self._keys, self._files, strict=True)):
                count = sum(len(video.kept) for video in videos) * len(self._kinds)
                index = self._cached(file, partial(read_index, key=key, count=count))
                self._indexes.append(index)
                advance(len(videos))

        sound = [self._has_truth(video) for video in self._videos]
        self.frames = dataset.frames.reset_index(drop=True)[np.concatenate(sound)]
        if self.frames.empty:
            raise InputError(f"Every chosen map of {self._name} is blank. Choose others.")
        self._numbers, self._bounds = self.frames["frame"].to_numpy(), np.cumsum([0, *map(np.sum, sound)])
        self.spans = [span for span in map(range, self._bounds, self._bounds[1:]) if span]
        self.identity = digest(*self._keys)

    def __len__(self) -> int:
        return len(self._numbers)

    def locate(self, position: int) -> tuple[str, int]:
        """The video and the frame at a position."""
        return self._video_at(position).name, int(self._numbers[position])

    def read(self, position: int, kind: str, frame: int | None = None) -> np.ndarray:
        """A layer or target of the frame at a position, or a layer of another `frame` of its video."""
        video = self._video_at(position)
        entry = self._entries(video, self._numbers[position] if frame is None else frame, kind)
        return self._cached(video.file, partial(read_array, entry=entry))

    def weights(self, by: str) -> np.ndarray:
        """Each position's chance of being drawn, if first a stratum of the axis `by` is, and then a frame."""
        by = choose(by, self._axes, f"axis of {self._name}:")
        return self._axes[by].even_weights(self.frames[by].tolist())

    def __getstate__(self) -> dict[str, Any]:
        """Leave the dataset behind where it can be opened again, as it may hold open files."""
        return vars(self) | {"_opened": {}, "_reopen": self._reopen or self._dataset()[0].as_found}

    def _video_at(self, position: int) -> _Video:
        return self._videos[int(self._bounds.searchsorted(position, "right")) - 1]

    def _entries(self, video: _Video, frames: Any, kind: str) -> Any:
        places = video.first + video.kept.searchsorted(frames)
        return self._indexes[video.file][places * len(self._kinds) + self._kinds.index(kind)]

    def _has_truth(self, video: _Video) -> np.ndarray:
        if not self._converter.targets:
            return np.ones(len(video.scored), bool)
        return self._entries(video, video.scored, self._converter.targets[0])["size"] > 0

    def _keys_of(self, dataset: Dataset) -> Iterator[str]:
        options = sorted(item for item in dataset.options.items() if item[0] not in _NEUTRAL_OPTIONS)
        common = _REVISION, self._converter.key, self._kinds, type(dataset).__name__, self._name
        files: Sequence[Path] | None = None
        for videos in self._files:
            parts: list[object] = [common, dataset.variant, options]
            for name, scored, kept, *_ in videos:
                parts += [name, scored.tobytes(), kept.tobytes()]
                parts += [dataset.source_digest(name)] if self._converter.targets else []
                for layer in self._converter.layers:
                    source = dataset.pictures(name) if layer == "video" else dataset.layer(name, layer)
                    if source.files is not files:  # stills share the list of their folder
                        files, stamps = source.files, digest([stamp(file) for file in source.files])
                    parts.append(stamps)
            yield digest(*parts)

    def _dataset(self) -> tuple[Dataset, Lock]:
        """This process's own dataset, as a forked one shares its open files, and the lock on reading it."""
        if os.getpid() not in self._opened:
            dataset = self._reopen().as_found() if self._reopen else next(iter(self._opened.values()))[0]
            self._opened.setdefault(os.getpid(), (dataset, Lock()))
        return self._opened[os.getpid()]

    def _cached(self, file: int, read: Callable[[Path], np.ndarray]) -> np.ndarray:
        return cached(f"training/{self._keys[file]}.arrays", partial(self._write, file), read, verify=False)

    def _write(self, file: int, path: Path) -> None:
        place, is_in_use = f"{self._name}, video {self._files[file][0].name}", file < len(self._indexes)
        if is_in_use:
            log.warning("%s: its frames in the cache are damaged or gone, and are being read again.", place)
        dataset, lock = self._dataset()
        with lock, ExitStack() as readers:
            fetched = self._fetched(dataset, self._files[file], readers)
            arrays = chain.from_iterable(in_threads(self._converted, fetched, self._converter.threads))
            index = write_arrays(path, self._keys[file], arrays)
        if is_in_use and not np.array_equal(index, self._indexes[file]):
            raise InputError(f"{place}: its files have changed since the training began. Start it again.")

    def _fetched(
        self, dataset: Dataset, videos: Sequence[_Video], readers: ExitStack
    ) -> Iterator[tuple[list[Deferred], Block | None]]:
        """Yield each kept frame's pictures and, if it is scored, its truth."""
        has_maps = bool(self._converter.targets)
        for name, scored, kept, *_ in videos:
            reader = readers.enter_context(dataset.read(name, scored, ["map"] if has_maps else []))
            for frame, is_scored in zip(kept.tolist(), np.isin(kept, scored), strict=True):
                pictures = [reader.fetch(layer, frame) for layer in self._converter.layers]
                yield pictures, reader.take(1)[0] if is_scored and has_maps else None

    def _converted(self, fetched: tuple[list[Deferred], Block | None]) -> list[bytes]:
        images, block = [decode() for decode in fetched[0]], fetched[1]
        arrays = [self._converter.picture(image) for image in images]
        if block:
            [truth], fixations, _ = block.truth()
            if truth.min() < truth.max():
                points = np.empty((0, 2)) if fixations is None else fixations[:, 1:]
                arrays += self._converter.target(truth, points, (images or [truth])[0].shape[:2])
        return [*map(packed, arrays), *[b""] * (len(self._kinds) - len(arrays))]


def _laid_out(dataset: Dataset, shown: Mapping[str, np.ndarray]) -> Iterator[_Video]:
    file = first = 0
    for name in dataset.videos:
        scored = dataset.numbers(name)
        kept = np.union1d(scored, shown.get(name, scored))
        if first >= _FRAMES_PER_FILE or (first and len(kept) >= _FRAMES_PER_FILE):
            file, first = file + 1, 0
        yield _Video(name, scored, kept, file, first)
        first += len(kept)

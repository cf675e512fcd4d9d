"""The numbered maps or pictures of one video, however they are stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from drivegaze.errors import InputError
from drivegaze.media.arrays import as_map, check_size
from drivegaze.media.entries import Entry
from drivegaze.media.images import array_header, decode_map, decoding

Deferred = Callable[[], np.ndarray]


class Frames(ABC):
    """Frames are fetched in rising order by one thread, and decoded by any."""

    numbers: Sequence[int]
    files: Sequence[Path]
    positional = False  # whether the numbers only count the frames of an array or a video, from 0

    @abstractmethod
    def fetch(self, number: int) -> Deferred:
        """Do the part of reading a frame that must go in order, and return the rest."""

    @abstractmethod
    def place(self, number: int) -> str:
        """Where a frame is, for a message."""

    def close(self) -> None:  # noqa: B027 (most hold nothing open)
        """Let go of any open file. Fetching again opens it again."""


class FileFrames(Frames):
    """A file per frame."""

    def __init__(
        self, entries: Mapping[int, Entry], decode: Callable[[bytes, str], np.ndarray] = decode_map
    ) -> None:
        self.entries, self.decode = entries, decode
        self.numbers = sorted(entries)
        self.files = list(dict.fromkeys(entries[number].path for number in self.numbers))

    def fetch(self, number: int) -> Deferred:
        entry = self.entries[number]
        return lambda: self.decode(entry.read(), entry.suffix)

    def place(self, number: int) -> str:
        return self.entries[number].place


class ArrayFrames(Frames):
    """One (frames, height, width) `.npy` array, read a frame at a time."""

    positional = True

    def __init__(self, entry: Entry) -> None:
        self.entry, self.files = entry, [entry.path]
        with decoding(), entry.open() as file:
            shape, fortran_order, self.dtype = array_header(file)
            self.start = file.tell()
        if fortran_order:
            raise InputError("The array is in Fortran order. Save numpy.ascontiguousarray(maps).")
        count, *sides = (side for side in shape if side != 1)
        self.numbers, self.shape = range(count), tuple(sides)
        check_size(self.shape, "Each map")
        self.file: IO[bytes] | None = None

    def fetch(self, number: int) -> Deferred:
        size = self.shape[0] * self.shape[1] * self.dtype.itemsize
        with decoding():
            self.file = self.file or self.entry.open()
            self.file.seek(self.start + number * size)
            image = np.frombuffer(self.file.read(size), self.dtype).reshape(self.shape)
        return lambda: as_map(image).copy()

    def place(self, number: int) -> str:
        return f"{self.entry.place}[{number}]"

    def close(self) -> None:
        if self.file:
            self.file.close()
        self.file = None


class Renumbered(Frames):
    """Some frames of another source, under other numbers."""

    def __init__(self, source: Frames, originals: Mapping[int, int]) -> None:
        self.source, self.originals = source, originals
        self.numbers, self.files = sorted(originals), source.files

    def fetch(self, number: int) -> Deferred:
        return self.source.fetch(self.originals[number])

    def place(self, number: int) -> str:
        return self.source.place(self.originals[number])

    def close(self) -> None:
        self.source.close()


def fetch_or_fail_later(frames: Frames, number: int) -> Deferred:
    """Fetch a frame so that a fault of either stage is raised by the second."""
    try:
        return frames.fetch(number)
    except InputError as error:
        faults = error.faults

        def fail() -> np.ndarray:
            raise InputError(*faults)

        return fail

"""The numbered maps or pictures of one video, however they are stored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.media.arrays import as_map, check_size
from drivegaze.media.entries import FileEntry, file_entry
from drivegaze.media.images import array_header, decode_map, decoding

Deferred = Callable[[], np.ndarray]
Held = TypeVar("Held")


class Frames(ABC):
    """The numbered maps or pictures of one video. One thread fetches them in rising order; any decodes."""

    numbers: Sequence[int]
    files: Sequence[Path]
    positional = False  # whether the numbers only count the frames of an array or a video, from 0

    @abstractmethod
    def fetch(self, number: int) -> Deferred:
        """Do the part of reading a frame that must go in order, and return the rest."""

    @abstractmethod
    def place(self, number: int) -> str:
        """Say where a frame is stored, for a message."""

    def close(self) -> None:  # noqa: B027 (most hold nothing open)
        """Close any open file. Fetching again opens it again."""


class FileFrames(Frames):
    """Frames stored as a file each, in a folder or an archive."""

    def __init__(
        self,
        entries: Mapping[int, FileEntry],
        decode: Callable[[bytes, str], np.ndarray] = decode_map,
        *,
        positional: bool = False,
    ) -> None:
        self.entries, self.decode, self.positional = entries, decode, positional
        self.numbers = sorted(entries)
        self.files = list(dict.fromkeys(entries[number].path for number in self.numbers))

    def fetch(self, number: int) -> Deferred:
        entry = self.entries[number]
        return lambda: self.decode(entry.read(), entry.suffix)

    def place(self, number: int) -> str:
        return self.entries[number].place


class ArrayFrames(Frames):
    """Frames stored as one (frames, height, width) `.npy` array, read a frame at a time."""

    positional = True

    def __init__(self, entry: FileEntry) -> None:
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
        return self.source.fetch(_held(self.originals, number))

    def place(self, number: int) -> str:
        return self.source.place(self.originals[number]) if number in self.originals else f"Frame {number}"

    def close(self) -> None:
        self.source.close()


class PathFrames(Frames):
    """Frames stored as a file each on disk. Paths stay strings until used, as there may be a million."""

    def __init__(
        self, paths: Mapping[int, str], decode: Callable[[bytes, str], np.ndarray] = decode_map
    ) -> None:
        self.paths, self.decode, self.numbers = paths, decode, sorted(paths)

    @cached_property
    def files(self) -> list[Path]:  # type: ignore[override]
        return [Path(self.paths[number]) for number in self.numbers]

    def fetch(self, number: int) -> Deferred:
        entry = file_entry(Path(_held(self.paths, number)))
        return lambda: self.decode(entry.read(), entry.suffix)

    def place(self, number: int) -> str:
        return self.paths.get(number, f"Frame {number}")


class Cropped(Renumbered):
    """Frames cropped to the rows and columns that `window` picks from each one's (height, width)."""

    def __init__(self, source: Frames, window: Callable[[int, int], tuple[slice, slice]]) -> None:
        super().__init__(source, {number: number for number in source.numbers})
        self.window = window

    def fetch(self, number: int) -> Deferred:
        decode = super().fetch(number)

        def crop() -> np.ndarray:
            image = decode()
            return np.ascontiguousarray(image[self.window(*image.shape[:2])])

        return crop


def is_stack(array: FileEntry) -> bool:
    """Whether a `.npy` file holds several maps, as (frames, height, width)."""
    with decoding(), array.open() as file:
        shape, _, dtype = array_header(file)
        if file.tell() + math.prod(shape) * dtype.itemsize > array.size:
            raise EOFError(f"it is too short for an array of shape {shape}")
    sides = [side for side in shape if side != 1]
    return len(sides) == 3 and sides[2] > 4  # up to four are the channels of a picture


def shifted(source: Frames, shift: int) -> Frames:
    """Return the same frames with `shift` added to their numbers."""
    return Renumbered(source, {number + shift: number for number in source.numbers}) if shift else source


def _held(frames: Mapping[int, Held], number: int) -> Held:
    if number not in frames:
        raise InputError("The download lacks this frame. Unpack or copy it again.")
    return frames[number]


def fetch_or_fail_later(frames: Frames, number: int) -> Deferred:
    """Fetch a frame so that a fault of either stage is raised by the second."""
    try:
        return frames.fetch(number)
    except InputError as error:
        faults = error.faults

        def fail() -> np.ndarray:
            raise InputError(*faults)

        return fail

"""The user's fixations, as lists or as binary maps, and the truth that they make."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.fixations import Blur, FixationTruth
from drivegaze.datasets.folder.rows import KEYS, ids_of, read_rows, videos_of
from drivegaze.datasets.folder.settings import FolderOptions
from drivegaze.datasets.truth import MapTruth, Piece, Truth, TruthSource
from drivegaze.digests import digest, digest_files
from drivegaze.media import cells
from drivegaze.media.entries import FileEntry, faults_of
from drivegaze.media.frames import Deferred, Frames, fetch_or_fail_later
from drivegaze.media.ids import Finder
from drivegaze.media.layout import first_spellings, locate, split_name

Shape = tuple[int, int]

_COLUMNS = KEYS | {"x": ("x", "gaze_x", "fixation_x"), "y": ("y", "gaze_y", "fixation_y")}
_COLUMNS["observer"] = ("observer", "observer_id", "subject", "subject_id", "participant", "participant_id")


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
        self, frames: np.ndarray, points: np.ndarray, fractions: bool, observers: np.ndarray | None = None
    ) -> None:
        self.numbers = np.unique(frames).tolist()
        known = np.flatnonzero(~np.isnan(points).any(axis=1))
        order = known[np.lexsort((*points[known].T, frames[known]))]
        self.frames, self.points, self.fractions = frames[order], points[order], fractions
        self.observers = None if observers is None else observers[order]
        self.shapes: dict[int, Shape] = {}

    def near(self, number: int, window: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return a frame's points in pixels, and which of them lie inside the picture."""
        size = self.shapes[number][::-1]
        points = self.points[self._rows(number, window)]
        if self.fractions:
            points = np.where(points == 1, np.subtract(size, 0.5), points.clip(-1, 2) * size)
        return points, np.logical_and(*((points >= 0) & (points < size)).T)

    def around(self, number: int, window: int) -> Callable[[], Points]:
        points, inside = self.near(number, window)
        observers = None if self.observers is None else self.observers[self._rows(number, window)][inside]
        return lambda: Points(points[inside], self.shapes[number], observers)

    def _rows(self, number: int, window: int) -> slice:
        return slice(*self.frames.searchsorted((number - window, number + window + 1)))

    def digest(self) -> str:
        return digest(self.frames.astype("<i8").tobytes(), self.points.astype("<f8").tobytes(), self.shapes)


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
        return digest(digest_files(self.maps.files), list(self.numbers))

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


def read_lists(
    entries: Sequence[FileEntry], settings: FolderOptions, finder: Finder, faults: list[str]
) -> dict[str, GazeList]:
    """Read tables of fixations, and group their rows by video."""
    tables = []
    for entry in entries:
        with faults_of(entry.place, faults):
            tables.append(_read_list(entry, settings, finder, len(entries) == 1))
    if not tables:
        return {}
    table = pd.concat(tables)
    points = table[["x", "y"]].dropna().to_numpy()
    if not points.size:
        faults.append(f"{entries[0].place}: no row with x and y is left. Check the file and fixations_where.")
    elif settings.fractions != (np.median(np.abs(points).max(axis=1)) <= 1):
        faults.append(
            f"{entries[0].place}: x and y look like "
            + ("pixels. Leave out fractions=true." if settings.fractions else "fractions of the frame. ")
            + "Declare that with -D fractions=true." * (not settings.fractions)
        )
    usual = first_spellings(table["video"].unique())
    spelled = {name: finder.named(name) or first for name, first in usual.items()}
    return {
        video: GazeList(
            rows["frame"].to_numpy(np.int64) + settings.reading("fixations").shift,
            rows[["x", "y"]].to_numpy() - settings.first_pixel,
            settings.fractions,
            pd.factorize(rows["observer"])[0] if "observer" in rows else None,
        )
        for video, rows in table.groupby(table["video"].map(spelled), sort=False)
    }


def _read_list(entry: FileEntry, settings: FolderOptions, finder: Finder, alone: bool) -> pd.DataFrame:
    """Read one table of fixations. A filtered row keeps its frame, with no point, so that it is counted."""
    table, kept = read_rows(
        entry,
        settings.reading("fixations"),
        _COLUMNS,
        lambda names: {"x", "y"} <= names,
        "the columns video, frame, x and y (see fixations_columns and fixations_header)",
    )
    located, x, y = cells.together(
        lambda: _frames_of(table, kept, entry, finder, alone),
        lambda: cells.numbers(table["x"][kept]),
        lambda: cells.numbers(table["y"][kept]),
    )
    if "observer" in table:
        located["observer"] = table["observer"].str.strip().str.casefold()
    return located.join(pd.DataFrame({"x": x, "y": y}, table.index[kept]))


def _frames_of(
    table: pd.DataFrame, kept: np.ndarray, entry: FileEntry, finder: Finder, alone: bool
) -> pd.DataFrame:
    """Return the video and frame of each row, indexed by line."""
    if "frame" in table:
        # A tracker also logs samples that have neither a frame nor a place.
        placed = kept & ~table["x"].str.strip().str.lower().isin(cells.MISSING).to_numpy()
        table = table[placed | ~np.isnan(cells.whole_numbers(table["frame"], required=False))]
        videos, frames = videos_of(table, entry, finder, alone), cells.whole_numbers(table["frame"])
        return pd.DataFrame({"video": videos, "frame": frames})
    if "id" in table and "video" not in table:
        codes, ids = pd.factorize(ids_of(table))
        found = [finder.frame(name) or split_name(name) for name in ids]
        return pd.DataFrame([found[code] for code in codes], table.index, ["video", "frame"])
    if alone:
        raise InputError("No column gives the frame. Name it with -D fixations_columns=frame=NAME.")
    return pd.DataFrame([locate(entry)] * len(table), table.index, ["video", "frame"])


def _marked(decode: Deferred) -> Points:
    image = decode()
    rows, columns = image.nonzero()
    marks = image[rows, columns]
    if marks.size and not (0 < marks.min() == marks.max() and 2 * marks.size <= image.size):
        raise InputError(
            "The fixation map is not binary. Mark fixated pixels with one value on a ground of 0, "
            "in a lossless format. Blurred maps belong under maps."
        )
    return Points(np.column_stack([columns, rows]) + 0.5, image.shape)


def _on_map(load_points: Callable[[], Points], load_map: Callable[[], Truth]) -> Truth:
    (points, shape, observers), maps = load_points(), load_map().maps
    return Truth(maps, np.insert(points * np.divide(maps.shape[1:], shape)[::-1], 0, 0, axis=1), observers)

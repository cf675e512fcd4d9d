"""Tables of labels per video, frame or range of frames, whose columns become axes."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.common.limits import FEW_LABELLED_FRAMES, MOST_AXES, MOST_ROWS_PER_FRAME, MOST_STRATA
from drivegaze.common.terms import SPLITS
from drivegaze.datasets.folder.parts import FolderIndex
from drivegaze.datasets.folder.rows import KEYS, ids_of, read_rows, videos_of
from drivegaze.datasets.folder.settings import FolderOptions
from drivegaze.media import cells
from drivegaze.media.entries import FileEntry, faults_of
from drivegaze.media.ids import Finder
from drivegaze.media.layout import UNNAMED, natural_order
from drivegaze.strata.axes import ACTION, CONTEXT, JOINER, Axis

_KEYS = KEYS | {
    "first_frame": ("first_frame", "start_frame", "frame_start", "first", "start", "from"),
    "last_frame": ("last_frame", "end_frame", "frame_end", "last", "end", "to"),
    "split": ("split",),
}
_TAKEN = ("references", "question")  # columns of a dataset's frame table
_USUAL = {"action": ACTION.strata, "context": CONTEXT.strata}
_NO_LABEL = cells.MISSING - {"none"}  # which is an action
_ENDLESS = 10**16


class VideoRows(NamedTuple):
    rows: np.ndarray  # of the dataset's frames
    numbers: np.ndarray  # the frames of those rows
    known: Sequence[int]


class SplitRows(NamedTuple):
    """The videos and frames of one split, for matching rows of labels to them."""

    name: str
    videos: Mapping[str, VideoRows]
    finder: Finder
    partial: bool  # the user chose some frames, so rows about others are no surprise


class LabelTable:
    """One table of labels. A row covers a video's frames from `first` to `last`, or what its id names."""

    def __init__(
        self, entry: FileEntry, settings: FolderOptions, part: str, finder: Finder, alone: bool
    ) -> None:
        self.settings, self.part, reading = settings, part, settings.reading(part)
        table, kept = read_rows(
            entry,
            settings,
            part,
            _KEYS,
            lambda names: bool(names & {"video", "frame", "first_frame", "id"} and names - _KEYS.keys()),
            "a column video, frame, first_frame or id, and one of labels",
            totals_under_keys=True,
        )
        if not kept.any():
            filtered = f" and the value of {part}_where" * bool(reading.where)
            raise InputError(f"No row of labels is left. Check the file{filtered}.")
        table, self.place, self.shift = table[kept], entry.place, reading.shift
        self.lines = table.index.to_numpy()
        self.has_ranges = bool({"first_frame", "last_frame"} & set(table))
        self.by_id = not self.has_ranges and not {"video", "frame"} & set(table)
        self.names, (self.first, self.last), self.splits, self.labels = cells.together(
            lambda: (
                ids_of(table, entry, of_videos=True) if self.by_id else videos_of(table, entry, finder, alone)
            ),
            lambda: self._bounds(table),
            lambda: _splits(table["split"]) if "split" in table else None,
            lambda: _axes(table, reading.keep, self.advice("keep", "NAME,NAME")),
        )

    def advice(self, option: str, example: str) -> str:
        return self.settings.advice(f"{self.part}_{option}", example)

    def _bounds(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's first and last frame. A row that gives none covers its whole video."""
        if self.has_ranges and not {"first_frame", "last_frame"} <= set(table):
            raise InputError("A range needs both first_frame and last_frame. Add the other column.")
        single, first, last = cells.together(
            *(partial(_frame_numbers, table, name) for name in ("frame", "first_frame", "last_frame"))
        )
        if self.has_ranges:
            half = np.isnan(first) != np.isnan(last)
            cells.refuse(table["last_frame"], half | (last < first), "does not end a range. Give both ends.")
        first, last = np.where(np.isnan(first), single, [first, last]) + self.shift
        return np.nan_to_num(first, nan=-_ENDLESS).astype(int), np.nan_to_num(last, nan=_ENDLESS).astype(int)

    def match(self, split: SplitRows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the covered rows of the frames, this table's row for each, and which of its rows fit."""
        first, last, fits = self.first.copy(), self.last.copy(), np.zeros(len(self.first), bool)
        own = np.arange(len(first))
        if self.splits is not None:
            own = own[(self.splits.isna() | (self.splits == split.name)).to_numpy()]
        groups = self.names.iloc[own].groupby(self.names.iloc[own], sort=False).indices
        by_video = defaultdict(list)
        for name, positions in groups.items():
            rows, video = own[positions], split.finder.named(name)
            if video is None and self.by_id and (frame := split.finder.frame(name, self.shift)):
                video, first[rows], last[rows] = frame[0], frame[1], frame[1]
            elif video is None and (len(groups) == 1 or name == UNNAMED):
                video = split.finder.video(name)
            if video is not None:
                by_video[video].append(rows)
        frames, sources = [np.empty(0, int)], [np.empty(0, int)]
        scored = sum(len(video.rows) for video in split.videos.values())
        room = max(MOST_ROWS_PER_FRAME * scored, FEW_LABELLED_FRAMES)
        for name, parts in by_video.items():
            rows, (targets, numbers, known) = np.concatenate(parts), split.videos[name]
            starts, stops = numbers.searchsorted(first[rows]), numbers.searchsorted(last[rows], "right")
            counts = stops - starts
            if (room := room - counts.sum()) < 0:
                raise InputError(
                    f"The rows cover each frame over {MOST_ROWS_PER_FRAME} times, which is the limit. "
                    "A row with no frame covers its whole video. If a column gives the frame, name it with "
                    f"{self.advice('columns', 'frame=NAME')}."
                )
            frames.append(targets[np.arange(counts.sum()) + np.repeat(stops - counts.cumsum(), counts)])
            sources.append(np.repeat(rows, counts))
            fits[rows] = split.partial or counts.all() or self._reach(first[rows], last[rows], known)
        return np.concatenate(frames), np.concatenate(sources), fits

    def _reach(self, first: np.ndarray, last: np.ndarray, known: Sequence[int]) -> np.ndarray:
        """Mark the rows that touch the video. A log may outlast it, so adjoining ranges count as one."""
        if not self.has_ranges:
            if isinstance(known, range):  # which may be too long to lay out
                return (first <= known[-1]) & (last >= known[0])
            return np.searchsorted(known, first) < np.searchsorted(known, last, "right")
        order = first.argsort()
        reached = np.maximum.accumulate(last[order])
        runs = np.empty(len(first), int)
        runs[order] = np.cumsum(np.append(0, first[order][1:] > reached[:-1] + 1))
        return np.isin(runs, runs[(first <= known[-1]) & (last >= known[0])])

    def describe(self, rows: np.ndarray) -> str:
        names = [name for name in self.names[rows].unique() if name != UNNAMED]
        return f"{cells.lines(self.lines[rows].tolist())}{f' ({listing(names, 8)})' if names else ''}"


class Labeller:
    """Gathers the labels of one split from any number of tables."""

    def __init__(self, split: SplitRows, frames: pd.DataFrame) -> None:
        self.split, self.frames = split, frames
        self.given: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.tables: dict[str, LabelTable] = {}

    def add(self, table: LabelTable, others: Callable[[], Sequence[SplitRows]]) -> np.ndarray:
        """Add a table's labels, and return which of its rows fit neither this split nor the `others`."""
        frames, sources, fits = table.match(self.split)
        self.tables[table.place] = table
        for axis, labels in table.labels.items():
            given = {"row": frames, "label": labels.to_numpy()[sources], "line": table.lines[sources]}
            self.given[axis].append(pd.DataFrame(given).assign(place=table.place))
        for other in () if fits.all() else others():
            fits |= table.match(other)[2]
        if table.splits is not None and frames.size:
            fits |= (table.splits.notna() & (table.splits != self.split.name)).to_numpy() & ~self._ours(table)
        return ~fits

    def _ours(self, table: LabelTable) -> np.ndarray:
        """Mark the rows about a video of this split that no row places in this split."""
        assert table.splits is not None
        placed = set(table.names[table.splits == self.split.name])
        strayed = {name for name in set(table.names) - placed if self.split.finder.named(name)}
        return table.names.isin(strayed).to_numpy()

    def axes(self, faults: list[str]) -> dict[str, tuple[Axis, np.ndarray]]:
        """Build each axis, with every frame's label. Frames that no row covers have none."""
        axes = {}
        for name, parts in self.given.items():
            given = pd.concat(parts, ignore_index=True)
            given = given[given["label"] != ""]
            strata = {
                cell: _contexts(cell) if name == "context" else [cell] for cell in given["label"].unique()
            }
            usual = _USUAL.get(name, ())
            present = set().union(*strata.values())
            order = [*filter(present.__contains__, usual), *sorted(present - set(usual), key=_in_order)]
            labels = np.full(len(self.frames), "", object)
            if len(order) > MOST_STRATA:
                table = self.tables[given["place"].iloc[0]]
                faults.append(
                    f"{table.place}: '{name}' has {len(order):,} values, and an axis has at most "
                    f"{MOST_STRATA}. Choose the columns of labels with {table.advice('keep', 'NAME,NAME')}."
                )
            elif name == "context":
                for stratum in order:
                    naming = [cell for cell, named in strata.items() if stratum in named]
                    rows = given["row"][given["label"].isin(naming)].to_numpy()
                    labels[rows] = np.where(labels[rows] == "", stratum, labels[rows] + JOINER + stratum)
            else:
                given = given.drop_duplicates(["row", "label"])
                faults += self._conflicts(name, given)
                labels[given["row"]] = given["label"]
            if order:
                axes[name] = Axis(tuple(order), overlapping=name == "context"), labels
        return axes

    def _conflicts(self, axis: str, given: pd.DataFrame) -> list[str]:
        repeated = given["row"].duplicated()
        pairs = given[repeated].merge(given[~repeated], on="row", suffixes=("", "_before"))
        pairs = pairs.drop_duplicates(["place", "line", "place_before", "line_before"])
        faults = []
        for pair in pairs.head(10).itertuples():
            video, frame = self.frames[["video", "frame"]].iloc[pair.row]
            where = f"line {pair.line_before}" + f" of {pair.place_before}" * (
                pair.place != pair.place_before
            )
            faults.append(
                f"{pair.place}: Line {pair.line} gives frame {frame} of video {video} the {axis} "
                f"'{pair.label}', but {where} gives it '{pair.label_before}'. "
                "Keep one; a range includes both its ends."
            )
        return faults + [f"There are {len(pairs) - 10:,} more conflicts under '{axis}'."] * (len(pairs) > 10)


def own_faults(tree: FolderIndex, split: str, settings: FolderOptions) -> list[str]:
    """List the faults that a split's tables have whatever its frames are."""
    try:
        sources = tree.labels(split, settings)
    except InputError as error:
        return list(error.faults)
    faults: list[str] = []
    for part, entries, _ in sources:
        for entry in entries:
            with faults_of(entry.place, faults):
                LabelTable(entry, settings, part, Finder(()), len(entries) == 1)
    return faults


def _frame_numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    return cells.whole_numbers(table[name], required=False) if name in table else np.full(len(table), np.nan)


def _splits(column: pd.Series) -> pd.Series:
    written = column.str.strip().str.lower()
    splits = written.map(SPLITS)
    cells.refuse(
        column, (splits.isna() & (written != "")).to_numpy(), "is no split. Write train, val or test."
    )
    return splits


def _axes(table: pd.DataFrame, keep: Sequence[str], advice: str) -> dict[str, pd.Series]:
    axes = [name for name in table if name not in _KEYS]
    axes = [choose(name, axes, "column to keep:") for name in keep] or axes
    if len(axes) > MOST_AXES:
        raise InputError(
            f"{len(axes):,} columns are over the limit of {MOST_AXES} axes. Choose some with {advice}."
        )
    if taken := [name for name in axes if name in _TAKEN]:
        raise InputError(f"'{taken[0]}' cannot name an axis. Choose the columns with {advice}.")
    return dict(zip(axes, cells.together(*(partial(_labels, table[name]) for name in axes)), strict=True))


def _labels(column: pd.Series) -> pd.Series:
    column = cells.names(column)
    spelled = {cell: cells.folded(cell).removesuffix(".") for cell in set(column)}
    labels = column.map({cell: "" if label in _NO_LABEL else label for cell, label in spelled.items()})
    cells.refuse(
        column, labels.str.contains(r"[\x00-\x1f]").to_numpy(), "has a control character. Retype it."
    )
    return labels


def _contexts(cell: str) -> list[str]:
    return [re.sub(r"\s*/\s*", "/", name.strip()) for name in re.split(r"[+;,|]", cell) if name.strip()]


def _in_order(label: str) -> tuple[list[tuple[int, str]], str]:
    return natural_order(label), label

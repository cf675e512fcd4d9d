"""Reading the user's tables of fixations, and checking them against the size of the pictures."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.folder.gaze import GazeList
from drivegaze.datasets.folder.rows import KEYS, ids_of, read_rows, videos_of
from drivegaze.datasets.folder.settings import FolderOptions
from drivegaze.media import cells, totals
from drivegaze.media.entries import FileEntry, faults_of
from drivegaze.media.ids import Finder
from drivegaze.media.layout import first_spellings, locate
from drivegaze.media.matrices import MATRIX_SUFFIXES, holds_cells
from drivegaze.media.names import split_name
from drivegaze.media.tables import LIST_SUFFIXES

_COLUMNS = KEYS | {"x": ("x", "gaze_x", "fixation_x"), "y": ("y", "gaze_y", "fixation_y")}
_COLUMNS["observer"] = ("observer", "observer_id", "subject", "subject_id", "participant", "participant_id")
# The share of fixations that may fall outside. The size of the maps is the weakest evidence of theirs.
_MOST_OUTSIDE, _MOST_OUTSIDE_IF_UNSURE = 0.5, 0.05
_FEW = 10  # fixations, which show no pattern


def table_files(entries: Sequence[FileEntry], settings: FolderOptions) -> list[FileEntry]:
    """Pick the files that are tables. Arrays are tables if their columns are named, or if they are cells."""
    arrays = [entry for entry in entries if entry.suffix in MATRIX_SUFFIXES]
    texts = [entry for entry in entries if entry.suffix in LIST_SUFFIXES]
    are_tables = arrays and ((settings.reading("fixations").header and not texts) or holds_cells(arrays[0]))
    return texts + arrays if are_tables else texts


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
    points = points[points.any(axis=1)]
    if not points.size:
        filtered = " and the value of fixations_where" * ("fixations_where" in settings.given)
        faults.append(
            f"{entries[0].place}: no row with x and y is left, and (0, 0) is a lost sample. "
            f"Check the file{filtered}."
        )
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
            settings,
            pd.factorize(rows["observer"])[0] if "observer" in rows else None,
        )
        for video, rows in table.groupby(table["video"].map(spelled), sort=False)
    }


def count_left_out(lists: Iterable[GazeList], settings: FolderOptions, sized_by: str) -> dict[str, int]:
    """Count the samples on scored frames that are no fixations, and refuse a pattern that shows a misreading.

    `sized_by` is "pictures" or "maps", whichever gave the size unless the user did.
    """
    points, sizes, lost = map(np.concatenate, zip(*(gaze.on_scored_frames() for gaze in lists), strict=True))
    points, sizes = points[~lost], sizes[~lost]
    if not points.size:
        raise InputError("No fixation falls on a scored frame. Check the video names and frame numbers.")
    before, beyond = points < 0, points >= sizes
    is_outside = (before | beyond).any(axis=1)
    outside = int(is_outside.sum())
    # Gaze on a larger picture spills over the two far edges alone. A driver looks past the others too.
    is_larger = outside >= _FEW and beyond.any(axis=0).all() and before.sum() < outside / _FEW
    is_sure = settings.size or (sized_by == "pictures" and not is_larger)
    if outside > len(points) * (_MOST_OUTSIDE if is_sure else _MOST_OUTSIDE_IF_UNSURE):
        raise InputError(
            f"{outside:,} of {len(points):,} fixations lie outside the "
            f"{'pictures' if settings.size else sized_by}. Check the columns x and y, and give the size that "
            f"they refer to with {settings.advice('size', 'WIDTHxHEIGHT')}."
        )
    in_corner = ((points < 1) | (points >= sizes - 1)).all(axis=1) & ~is_outside
    corners, repeats = np.unique(points[in_corner], axis=0, return_counts=True)
    if repeats.max(initial=0) >= max(_FEW / 2, len(points) / 100):
        x, y = corners[repeats.argmax()].astype(int)
        raise InputError(
            f"{repeats.max():,} of {len(points):,} fixations lie on one corner of the picture, {x} pixels "
            f"from the left and {y} from the top, as a tracker's lost samples do. Empty their x and y, or "
            f"choose the valid rows with {settings.advice('fixations_where', 'COLUMN=VALUE')}."
        )
    counts = {"fixations outside the picture": outside, "samples lost at (0, 0)": int(lost.sum())}
    return {reason: count for reason, count in counts.items() if count}


def _read_list(entry: FileEntry, settings: FolderOptions, finder: Finder, alone: bool) -> pd.DataFrame:
    """Read one table of fixations. A filtered row keeps its frame, with no point, so that it is counted."""
    table, kept = read_rows(
        entry,
        settings,
        "fixations",
        _COLUMNS,
        lambda names: {"x", "y"} <= names,
        "the columns video, frame, x and y",
    )
    name = "video" if "video" in table else "id"
    if name in table and (name == "video" or "frame" not in table):
        rows = totals.without_subtotals(table, name, entry.place, finder.named)
        table, kept = rows, kept[table.index.isin(rows.index)]
    located, x, y = cells.together(
        lambda: _frames_of(table, kept, entry, settings, finder, alone),
        lambda: cells.numbers(table["x"][kept]),
        lambda: cells.numbers(table["y"][kept]),
    )
    if "observer" in table:
        located["observer"] = table["observer"].str.strip().str.casefold()
    located = located.join(pd.DataFrame({"x": x, "y": y}, table.index[kept]))
    if "video" in table or "id" in table:
        totals.refuse_sums(located["video"], located[["x", "y"]].to_numpy(), finder.named)
    return located


def _frames_of(
    table: pd.DataFrame,
    kept: np.ndarray,
    entry: FileEntry,
    settings: FolderOptions,
    finder: Finder,
    alone: bool,
) -> pd.DataFrame:
    """Return the video and frame of each row, indexed by line."""
    if "frame" in table:
        # A tracker also logs samples that have neither a frame nor a place.
        placed = kept & ~table["x"].str.strip().str.lower().isin(cells.MISSING).to_numpy()
        table = table[placed | ~np.isnan(cells.whole_numbers(table["frame"], required=False))]
        videos, frames = videos_of(table, entry, finder, alone), cells.whole_numbers(table["frame"])
        return pd.DataFrame({"video": videos, "frame": frames})
    if "id" in table and "video" not in table:
        codes, ids = pd.factorize(ids_of(table, entry))
        found = [finder.frame(name) or split_name(name) for name in ids]
        return pd.DataFrame([found[code] for code in codes], table.index, ["video", "frame"])
    video, frame = locate(entry)
    is_of_a_whole_video = video == entry.name and finder.named(video) and not finder.is_still(video)
    if (alone and not entry.video) or is_of_a_whole_video:
        advice = settings.advice("fixations_columns", "frame=NAME")
        raise InputError(f"No column gives the frame. Name it with {advice}.")
    return pd.DataFrame([(video, frame)] * len(table), table.index, ["video", "frame"])

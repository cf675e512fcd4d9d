"""Reading a table of fixations or labels under the column names that the harness uses."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.datasets.folder.settings import FolderOptions, PartOptions
from drivegaze.media import cells, tables, totals
from drivegaze.media.entries import FileEntry
from drivegaze.media.ids import Finder, ids_within, without_extension
from drivegaze.media.layout import UNNAMED, canonical
from drivegaze.media.matrices import MATRIX_SUFFIXES, read_matrices
from drivegaze.media.videos import VIDEO_SUFFIXES

KEYS = {
    "video": tables.VIDEO_COLUMNS,
    "frame": tables.FRAME_COLUMNS,
    "id": ("image", "file", "filename", "file_name", "image_id", "id"),
}


def read_rows(
    entry: FileEntry,
    settings: FolderOptions,
    part: str,
    spellings: Mapping[str, Sequence[str]],
    suffices: Callable[[set[str]], bool],
    header: str,
    *,
    totals_under_keys: bool = False,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Read a table, with each of `spellings` renamed to its meaning, and mark the rows that are kept.

    `suffices` says whether some column names make a header, and `header` describes one. With
    `totals_under_keys`, a word such as "average" in a column that has no meaning is data.
    """
    reading = settings.reading(part)
    declared = {meaning: tables.column_name(name) for meaning, name in reading.columns}
    taken = set(declared.values())
    usual = {meaning: [name for name in known if name not in taken] for meaning, known in spellings.items()}

    def renaming(names: Sequence[str]) -> dict[str, str]:
        found = tables.find_columns(names, usual) | declared
        kept = {name: name for name in names if name and name not in found and name not in found.values()}
        return kept | found

    def is_header(names: Sequence[str]) -> bool:
        return taken <= set(names) and suffices(set(renaming(names)))

    needs = f"{header}{f', with the columns {listing(sorted(taken))} that were named' if taken else ''}"
    if reading.header and not is_header(reading.header):
        raise InputError(f"The header that was declared needs {needs}.")
    if entry.suffix in MATRIX_SUFFIXES and part == "fixations":
        if not reading.header:
            raise InputError(
                "The file holds cells of fixations, which do not say what their columns are. Name them in "
                f"order, as in -D {part}_header=video,frame,x,y or x,y, or save them as a CSV table."
            )
        table = read_matrices(entry, reading.header, "" if "frame" in renaming(reading.header) else "frame")
    elif reading.header:
        table = tables.read_headless(entry, reading.header)
    else:
        unused = [name for name in (f"{part}_columns", f"{part}_header") if name not in settings.given]
        table = tables.read_table(entry, is_header, f"{needs} (see {' and '.join(unused)})")
    names = renaming(list(table.columns))
    keys = [written for meaning, written in names.items() if meaning in spellings]
    table = totals.without_totals(table, entry.place, keys if totals_under_keys else table)
    kept = _filtered(table, reading, names)
    return table[list(names.values())].set_axis(list(names), axis=1), kept


def videos_of(table: pd.DataFrame, entry: FileEntry, finder: Finder, alone: bool) -> pd.Series:
    """Return each row's video as written, or with no such column the file's name, if that looks like one."""
    if "video" in table:
        names = cells.names(table["video"], "video")
        names = names.map({name: without_extension(name, VIDEO_SUFFIXES) for name in set(names)})
        if entry.video:
            others = {name for name in set(names) if canonical(name) != canonical(entry.video)}
            cause = (
                f"is not {entry.video}, which the path gives. Mend it, or leave {{video}} out of the path."
            )
            cells.refuse(table["video"], names.isin(others).to_numpy(), cause)
        return names
    if entry.video:
        return pd.Series(entry.video, table.index, object)
    named = not alone or finder.named(entry.name) or any(map(str.isdigit, entry.name))
    return pd.Series(entry.name if named else UNNAMED, table.index, object)


def ids_of(table: pd.DataFrame, entry: FileEntry, *, of_videos: bool = False) -> pd.Series:
    """Return each row's id, within any video that the path gives. `of_videos` lets an id mean all of it."""
    ids = cells.names(table["id"], "picture").map(without_extension)
    if not entry.video:
        return ids
    names = [name for name in ids.unique() if not (of_videos and canonical(name) == canonical(entry.video))]
    spelled = dict(zip(names, ids_within(entry.video, names), strict=True))
    return ids.map(lambda name: spelled.get(name, name))


def _filtered(table: pd.DataFrame, reading: PartOptions, names: Mapping[str, str]) -> np.ndarray:
    """Mark the rows that have one of the wanted values in every column that the filter names."""
    kept = np.ones(len(table), bool)
    for column in dict(reading.where):
        name = choose(column, dict.fromkeys([*table.columns, *names]), "column to filter by:")
        codes, written = pd.factorize(cells.names(table[name if name in table else names[name]]))
        wanted = {canonical(value) for other, value in reading.where if other == column}
        kept &= np.array([canonical(cell) in wanted for cell in written], bool)[codes]
    return kept

"""Reading a table of fixations or labels under the column names that the harness uses."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.datasets.folder.settings import PartOptions
from drivegaze.media import cells, tables
from drivegaze.media.entries import FileEntry
from drivegaze.media.ids import Finder, without_extension
from drivegaze.media.layout import UNNAMED, canonical
from drivegaze.media.videos import VIDEO_SUFFIXES

KEYS = {
    "video": tables.VIDEO_COLUMNS,
    "frame": tables.FRAME_COLUMNS,
    "id": ("image", "file", "filename", "file_name", "image_id", "id"),
}


def read_rows(
    entry: FileEntry,
    reading: PartOptions,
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
    if not reading.header:
        table = tables.read_table(entry, is_header, needs)
    elif is_header(reading.header):
        table = tables.read_headless(entry, reading.header)
    else:
        raise InputError(f"The header that was declared needs {needs}.")
    names = renaming(list(table.columns))
    keys = [written for meaning, written in names.items() if meaning in spellings]
    table = tables.without_totals(table, entry.place, keys if totals_under_keys else table)
    kept = _filtered(table, reading, names)
    return table[list(names.values())].set_axis(list(names), axis=1), kept


def videos_of(table: pd.DataFrame, entry: FileEntry, finder: Finder, alone: bool) -> pd.Series:
    """Return each row's video as written, or with no such column the file's name, if that looks like one."""
    if "video" in table:
        names = cells.names(table["video"], "video")
        return names.map({name: without_extension(name, VIDEO_SUFFIXES) for name in set(names)})
    named = not alone or finder.named(entry.name) or any(map(str.isdigit, entry.name))
    return pd.Series(entry.name if named else UNNAMED, table.index, object)


def ids_of(table: pd.DataFrame) -> pd.Series:
    return cells.names(table["id"], "picture").map(without_extension)


def _filtered(table: pd.DataFrame, reading: PartOptions, names: Mapping[str, str]) -> np.ndarray:
    """Mark the rows that have one of the wanted values in every column that the filter names."""
    kept = np.ones(len(table), bool)
    for column in dict(reading.where):
        name = choose(column, dict.fromkeys([*table.columns, *names]), "column to filter by:")
        codes, written = pd.factorize(cells.names(table[name if name in table else names[name]]))
        wanted = {canonical(value) for other, value in reading.where if other == column}
        kept &= np.array([canonical(cell) in wanted for cell in written], bool)[codes]
    return kept

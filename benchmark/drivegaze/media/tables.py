"""Reading a table as people save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, listing
from drivegaze.common.limits import MOST_CELLS, MOST_COLUMNS, MOST_TITLE_ROWS
from drivegaze.media.cells import lines
from drivegaze.media.entries import FileEntry
from drivegaze.media.workbooks import Rows, sheets

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv"}
LIST_SUFFIXES = TABLE_SUFFIXES | {".txt", ".dat"}  # where a file cannot be prose
_SEPARATORS = ",;\t| "

VIDEO_COLUMNS = ("video", "video_id", "video_name", "clip", "clip_id")
FRAME_COLUMNS = ("frame", "frame_id", "frame_number", "frame_index", "frame_no")


@lru_cache(maxsize=1024)
def column_name(cell: str) -> str:
    """Normalise a heading to lower case, with one underscore between words."""
    return re.sub(r"[\s_-]+", "_", cell.strip().casefold())


def read_table(entry: FileEntry, is_header: Callable[[list[str]], bool], header: str) -> pd.DataFrame:
    """Read the cells below the header as text, indexed by line, under their `column_name`s.

    The header is the first row that `is_header` accepts, which also settles the separator or the sheet.
    `header` describes it, for the message if there is none.
    """
    start = ""
    for rows, line_count in _readings(entry):
        for _, cells in islice(rows, MOST_TITLE_ROWS + 1):
            if is_header([column_name(cell) for cell in cells[:MOST_COLUMNS]]):
                return _body(cells, rows, line_count)
            start = start or f" The file starts with: {listing(cells, 12)[:200]!r}"
    raise InputError(f"No header row was found in the first {MOST_TITLE_ROWS + 1}. It needs {header}.{start}")


def read_headless(entry: FileEntry, header: Sequence[str]) -> pd.DataFrame:
    """Read a table that has no header row, as `read_table` does. The first row settles the separator."""
    for rows, line_count in _readings(entry):
        line, cells = next(rows, (0, []))
        if len(cells) >= len(header) and not "".join(cells[len(header) :]).strip():
            return _body(list(header), chain([(line, cells)], rows), line_count)
    raise InputError(f"The first row does not have the {len(header)} cells {listing(header)}.")


def find_columns(names: Iterable[str], spellings: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Map each meaning that a header has a column for to the first of its spellings that it uses."""
    present = set(names)
    return {
        meaning: found[0]
        for meaning, known in spellings.items()
        if (found := [name for name in known if name in present])
    }


def csv_text(table: pd.DataFrame) -> str:
    """Format a table as CSV, with an apostrophe before any text that a spreadsheet would run."""
    plain = table.astype(object).map(_inert)
    return plain.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _readings(entry: FileEntry) -> Iterator[tuple[Rows, int]]:
    """Yield the filled rows of each sheet, or of a text file under each separator with its count of lines."""
    if entry.suffix in WORKBOOK_SUFFIXES:
        return ((rows, 0) for rows in sheets(entry.read(), entry.suffix))
    data = entry.text().encode()
    csv.field_size_limit(max(csv.field_size_limit(), len(data)))
    return ((_split(data, separator), max(map(data.count, b"\r\n"))) for separator in _SEPARATORS)


def _split(data: bytes, separator: str) -> Rows:
    """Yield the filled rows. A stray quote ends them with a row of no cells, which `_body` reports."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        yield line, []


def _body(header: list[str], rows: Rows, line_count: int) -> pd.DataFrame:
    if "".join(header[MOST_COLUMNS:]).strip():
        raise InputError(f"The table is over the limit of {MOST_COLUMNS:,} columns. Keep those in use.")
    names = [column_name(cell) for cell in header[:MOST_COLUMNS]]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"The header has two columns called '{twice[0][:60]}'. Rename one.")
    width = max(i for i, name in enumerate(names) if name) + 1
    if line_count * width > MOST_CELLS:
        raise InputError(f"The table is over the limit of {MOST_CELLS:,} cells. Save a file per video.")
    body, numbers, overlong = [], [], []
    for line, cells in rows:
        if cells == header:  # files that were joined end to end
            continue
        if len(cells) != width:
            if not cells:
                raise InputError(f"Line {line} has a stray quote. Double the quotes inside a quoted cell.")
            if "".join(cells[width:]).strip():
                overlong.append(line)
            cells = cells[:width] + [""] * (width - len(cells))
        body += cells
        numbers.append(line)
    if overlong:
        raise InputError(f"{lines(overlong)}: more cells than the header has. Quote any with a separator.")
    table = pd.DataFrame(np.array(body, object).reshape(-1, width), numbers, names[:width], object)
    return table.loc[:, table.columns != ""]

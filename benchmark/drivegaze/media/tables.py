"""Reading a table as people save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import pandas as pd

from drivegaze.errors import InputError, listing
from drivegaze.media.cells import lines
from drivegaze.media.entries import Entry
from drivegaze.media.images import decoding

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv"}
LIST_SUFFIXES = TABLE_SUFFIXES | {".txt", ".dat"}  # where a file cannot be prose
MOST_TITLE_ROWS = 30
_SEPARATORS = ",;\t| "

VIDEO_COLUMNS = ("video", "video_id", "video_name", "clip", "clip_id")
FRAME_COLUMNS = ("frame", "frame_id", "frame_number", "frame_index", "frame_no")

Rows = Iterator[tuple[int, list[str]]]


@lru_cache(maxsize=1024)
def column_name(cell: str) -> str:
    """Lower case, with one underscore between words."""
    return re.sub(r"[\s_-]+", "_", cell.strip().casefold())


def as_text(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} is not UTF-8. Save the file as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from error
    if "\0" in text[:200]:
        raise InputError("The file is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8').")
    return text


def read_table(entry: Entry, is_header: Callable[[list[str]], bool], header: str) -> pd.DataFrame:
    """The cells below the header as text, indexed by line, under `column_name`s.

    The header is the first row that `is_header` accepts, which also settles the separator or the sheet.
    `header` describes it, for the message if there is none.
    """
    widest: list[str] = []
    for rows in _readings(entry):
        found = None
        with suppress(InputError):  # quotes that make no sense with this separator
            for number, (_, cells) in enumerate(islice(rows, MOST_TITLE_ROWS)):
                if is_header(names := [column_name(cell) for cell in cells]):
                    found = names
                    break
                if not number:
                    widest = max(widest, [cell[:30] for cell in cells], key=len)
        if found:
            return _body(found, rows)
    start = f" The file starts with: {listing(widest, 12)}" if widest else ""
    raise InputError(f"No header row was found. It needs {header}.{start}")


def read_headless(entry: Entry, header: Sequence[str]) -> pd.DataFrame:
    """As `read_table`, for a file with no header row. The first row settles the separator."""
    for rows in _readings(entry):
        first = None
        with suppress(InputError):
            first = next(rows, None)
        if first and len(first[1]) >= len(header) and not "".join(first[1][len(header) :]).strip():
            return _body([column_name(name) for name in header], chain([first], rows))
    raise InputError(f"The first row does not have the {len(header)} cells {listing(header)}.")


def find_columns(names: Iterable[str], spellings: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each meaning that a header has a column for, the first of its spellings that it uses."""
    present = set(names)
    return {
        meaning: found[0]
        for meaning, known in spellings.items()
        if (found := [name for name in known if name in present])
    }


def csv_text(table: pd.DataFrame) -> str:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    plain = table.astype(object).map(_inert)
    return plain.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _readings(entry: Entry) -> Iterator[Rows]:
    data = entry.read()
    if entry.suffix in WORKBOOK_SUFFIXES:
        for sheet in _sheets(data, merges=entry.suffix != ".ods"):
            yield _filled(enumerate(([cell_text(cell) for cell in row] for row in sheet), 1))
    else:
        text = as_text(data)
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        for separator in _SEPARATORS:
            yield _filled(_split(text, separator))


def _sheets(data: bytes, merges: bool) -> Iterator[list[list[Any]]]:
    """A cell that is merged with those below it gives them its value."""
    from python_calamine import CalamineWorkbook

    with decoding():
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
            rows = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            yield rows


def _filled(rows: Rows) -> Rows:
    return (row for row in rows if "".join(row[1]).strip())


def cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _split(text: str, separator: str) -> Rows:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} has a stray quote ({error}). Double the quotes inside a quoted cell."
        ) from error


def _body(names: list[str], rows: Iterable[tuple[int, list[str]]]) -> pd.DataFrame:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"The header has two columns called '{twice[0]}'. Rename one.")
    width = max(i for i, name in enumerate(names) if name) + 1
    body, overlong = {}, []
    for line, cells in rows:
        if "".join(cells[width:]).strip():
            overlong.append(line)
        body[line] = cells[:width] + [""] * (width - len(cells))
    if overlong:
        raise InputError(
            f"{lines(overlong)}: there are more cells than the header has. "
            "Put quotes around a cell that holds the separator."
        )
    table = pd.DataFrame(list(body.values()), index=list(body), columns=names[:width], dtype=object)
    return table.loc[:, table.columns != ""]

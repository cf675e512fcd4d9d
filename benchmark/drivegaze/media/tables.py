"""Reading a table as people save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import pandas as pd

from drivegaze.errors import InputError
from drivegaze.media.entries import Entry
from drivegaze.media.images import decoding

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv"}
MOST_TITLE_ROWS = 30
_SEPARATORS = ",;\t| "

Rows = Iterator[tuple[int, list[str]]]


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
    for rows in _readings(entry):
        try:
            for _, cells in islice(
                (row for row in rows if any(cell.strip() for cell in row[1])), MOST_TITLE_ROWS
            ):
                if is_header(names := [column_name(cell) for cell in cells]):
                    break
            else:
                continue
        except InputError:
            continue  # quotes that make no sense with this separator
        return _body(names, rows)
    raise InputError(f"No header row was found. It needs {header}.")


def _readings(entry: Entry) -> Iterator[Rows]:
    data = entry.read()
    if entry.suffix in WORKBOOK_SUFFIXES:
        from python_calamine import CalamineWorkbook

        with decoding():
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
            sheets = [
                workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in workbook.sheet_names
            ]
        for sheet in sheets:
            yield enumerate(([_cell_text(cell) for cell in row] for row in sheet), 1)
    else:
        text = as_text(data)
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        for separator in _SEPARATORS:
            yield _split(text, separator)


def _cell_text(cell: object) -> str:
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
    body = {}
    for line, cells in rows:
        if "".join(cells[width:]).strip():
            raise InputError(
                f"Line {line} has more cells than the header. "
                "Put quotes around a cell that holds the separator."
            )
        if "".join(cells).strip():
            body[line] = cells[:width] + [""] * (width - len(cells))
    table = pd.DataFrame(list(body.values()), index=list(body), columns=names[:width], dtype=object)
    return table.loc[:, table.columns != ""]

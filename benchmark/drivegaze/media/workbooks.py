"""Reading the rows of a workbook, in a process of its own.

Calamine lays a sheet out as a full grid, so a stray cell or a repeated text can turn a kilobyte into
gigabytes. When memory runs out it aborts the process, which must therefore not be the user's.
"""

import io
import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from drivegaze.common.errors import InputError
from drivegaze.common.limits import MOST_CELLS, MOST_FILE_BYTES, MOST_WORKBOOK_MEMORY

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

Rows = Iterator[tuple[int, list[str]]]  # each with its number, from 1

_TOO_LARGE = (
    f"The workbook is over the limit of {MOST_CELLS:,} cells, {MOST_FILE_BYTES >> 30} GiB of text or "
    f"{MOST_WORKBOOK_MEMORY >> 30} GiB of memory. Delete stray cells far from the table, or save it as CSV."
)


def cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def sheets(data: bytes, suffix: str) -> Iterator[Rows]:
    """Yield the filled rows of each sheet. A cell that is merged with those below gives them its value."""
    done = subprocess.run([sys.executable, "-P", "-m", __name__, suffix], input=data, capture_output=True)
    if done.returncode < 0:
        raise InputError(_TOO_LARGE)
    if done.returncode:
        raise InputError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    for _, rows in groupby(map(json.loads, io.BytesIO(done.stdout)), lambda row: row[0]):
        yield ((number, cells) for _, number, cells in rows)


def _print_rows(data: bytes, merges: bool) -> None:
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    cells = characters = 0
    for index, name in enumerate(workbook.sheet_names):
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
        if (cells := cells + sheet.height * sheet.width) > MOST_CELLS:
            raise MemoryError
        for number, row in _filled_rows(sheet, merges):
            if (characters := characters + sum(map(len, row))) > MOST_FILE_BYTES:
                raise MemoryError
            print(json.dumps([index, number, row]))


def _filled_rows(sheet: "CalamineSheet", merges: bool) -> Rows:
    first_column = (sheet.start or (0, 0))[1]
    waiting = sorted((merges and sheet.merged_cell_ranges) or (), reverse=True)
    merged: dict[int, tuple[int, object]] = {}  # by column: the last row that shares a value, and the value
    for index, row in enumerate(sheet.iter_rows()):
        while waiting and waiting[-1][0][0] <= index:
            (_, left), (bottom, _) = waiting.pop()
            if 0 <= (column := left - first_column) < len(row):
                merged[column] = bottom, row[column]
        for column, (bottom, value) in merged.items():
            if index <= bottom:
                row[column] = value  # type: ignore[call-overload]
        if row.count("") < len(row) and "".join(cells := list(map(cell_text, row))).strip():
            yield index + 1, cells


def _main(suffix: str) -> None:
    if sys.platform == "linux":  # no other system enforces it
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= soft < MOST_WORKBOOK_MEMORY:
            resource.setrlimit(resource.RLIMIT_AS, (MOST_WORKBOOK_MEMORY, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        _print_rows(sys.stdin.buffer.read(), merges=suffix != ".ods")
    except BaseException as error:  # a panic in Rust is no Exception
        cause = " ".join(str(error).split())
        if isinstance(error, MemoryError) or "limit exceeded" in cause:
            sys.exit(_TOO_LARGE)
        sys.exit(f"The file cannot be read ({cause}). It may be corrupt or cut short: save it again.")


if __name__ == "__main__":
    _main(sys.argv[1])

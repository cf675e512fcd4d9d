"""Names and numbers from the text cells of a table. Numbers have a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, listing
from drivegaze.common.limits import MOST_NAME_CHARACTERS

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-"})
_PLAIN = re.compile(r"[-+]?([0-9]++[.,]?[0-9]*+|[.,][0-9]+)(e[-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,\s'\u2019])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 and 1.234
_WHOLE = re.compile(r"([0-9]+)[.,]0")
_LARGEST_WHOLE = 10**15


def folded(cell: str) -> str:
    """One spelling for what differs only in letter case, spacing, Unicode form or a ".0" after a number."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return whole[1] if text.endswith("0") and (whole := _WHOLE.fullmatch(text)) else text


def lines(numbers: Sequence[int]) -> str:
    return f"Line{'s' * (len(numbers) > 1)} {listing(numbers, 8)}"


def refuse(column: pd.Series, bad: np.ndarray, cause: str) -> None:
    """Raise a fault that names the lines that `bad` marks, and the first of their values."""
    if bad.any():
        shown = column[bad]
        raise InputError(
            f"{lines(shown.index.tolist())}: {shown.iloc[0][:60]!r} under '{column.name}' {cause}"
        )


def together(*readings: Callable[[], Any]) -> list[Any]:
    """What each reading gives, or else the faults of them all."""
    results = []
    faults: list[str] = []
    for read in readings:
        try:
            results.append(read())
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*faults)
    return results


def names(column: pd.Series, of: str = "") -> pd.Series:
    """A column of names or labels, trimmed. If they are the names `of` something, none may be empty."""
    codes, cells = pd.factorize(column)
    trimmed = np.array([cell.strip() for cell in cells.tolist()], object)
    lengths = np.array([len(cell) for cell in trimmed], int)[codes]
    too_long = f"is over the limit of {MOST_NAME_CHARACTERS:,} characters. Shorten it."
    refuse(column, lengths > MOST_NAME_CHARACTERS, too_long)
    refuse(column, (lengths == 0) & bool(of), f"names no {of}. Fill it in on every row.")
    return pd.Series(trimmed[codes], column.index, object, column.name)


def numbers(column: pd.Series) -> np.ndarray:
    """A column's numbers, with NaN for cells that are empty or say that the value is missing."""
    codes, cells = _distinct(column)
    either_way = np.array([bool(_EITHER_WAY.fullmatch(cell)) for cell in cells], bool)
    plain = [None if open_ else _plain(cell) for cell, open_ in zip(cells, either_way, strict=True)]
    # The cells that can be read only one way show which mark the column uses for decimals.
    decimals = {mark for cell in plain if cell for mark in ".," if mark in cell} or {"."}
    doubtful = either_way & np.array([decimals != {cell[-4:-3]} for cell in cells], bool)
    refuse(
        column,
        doubtful[codes],
        "could have decimals or thousands. Write decimals with a point, and thousands with no mark.",
    )
    values, unread = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
    for position, cell in enumerate(cells):
        if text := cell if either_way[position] else plain[position]:
            values[position] = float(text.replace(",", "."))
        else:
            unread[position] = cell not in MISSING
    refuse(column, (unread | np.isinf(values))[codes], "is not a number. Give the number alone.")
    return values[codes]


def whole_numbers(column: pd.Series, *, required: bool = True) -> np.ndarray:
    """As `numbers`, for frame numbers. "1.000" is refused, as it may be one or a thousand."""
    codes, cells = _distinct(column)
    marked = np.array([bool(_EITHER_WAY.fullmatch(cell)) for cell in cells], bool)
    refuse(column, marked[codes], "could have decimals or thousands. Write it with digits alone.")
    values = numbers(column)
    whole = (values == np.round(values)) & (np.abs(values) < _LARGEST_WHOLE)
    refuse(column, ~whole & (required | ~np.isnan(values)), "is not a whole number. Give a frame's number.")
    return values


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, cells = pd.factorize(column)
    return codes, [cell.strip().lower().replace("\u2212", "-") for cell in cells.tolist()]


def _plain(cell: str) -> str | None:
    """A number without its marks between thousands, or None if the cell holds none."""
    if _PLAIN.fullmatch(cell):
        return cell
    return cell.replace(grouped[1], "") if (grouped := _GROUPED.fullmatch(cell)) else None

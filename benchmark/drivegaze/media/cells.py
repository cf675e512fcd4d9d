"""Parsing names and numbers from a table's cells. Numbers have a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drivegaze.common.errors import InputError, listing
from drivegaze.common.limits import MOST_NAME_CHARACTERS

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-"})
# A number, given its decimal mark and its mark between thousands.
_NUMBER = (
    r"^[-+]?((\d+[{0}]?\d*|[{0}]\d+)(e[-+]?\d+)?"
    r"|[1-9]\d?\d?(([{1}]\d\d\d)+|([\s\pZ'\x{{2019}}]\d\d\d)+)([{0}]\d+)?)$"
)
_WHOLE = re.compile(r"([0-9]+)[.,]0")
_LARGEST_WHOLE = 10**15


def folded(cell: str) -> str:
    """Normalise a cell's letter case, spacing and Unicode form, and drop a ".0" after a number."""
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
    """Call each function and return the results, or raise the faults of them all."""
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
    """Trim a column of names or labels. If they are the names `of` something, none may be empty."""
    codes, cells = pd.factorize(column)
    trimmed = np.array([cell.strip() for cell in cells.tolist()], object)
    lengths = np.array([len(cell) for cell in trimmed], int)[codes]
    too_long = f"is over the limit of {MOST_NAME_CHARACTERS:,} characters. Shorten it."
    refuse(column, lengths > MOST_NAME_CHARACTERS, too_long)
    refuse(column, (lengths == 0) & bool(of), f"names no {of}. Fill it in on every row.")
    return pd.Series(trimmed[codes], column.index, object, column.name)


def numbers(column: pd.Series, *, whole: bool = False) -> np.ndarray:
    """Parse a column of numbers, with NaN for missing values. Among `whole` ones, "1.000" is ambiguous."""
    codes, written = pd.factorize(column)
    trimmed = pc.utf8_trim_whitespace(pa.array(written.to_numpy(object), pa.string()))
    cells = pc.replace_substring(pc.utf8_lower(trimmed), "\u2212", "-")
    (point, has_point), (comma, has_comma) = _parse(cells, ".", ","), _parse(cells, ",", ".")
    # The cells that can be read only one way show which mark the column uses for decimals.
    points, commas = (has_point & np.isnan(comma)).any(), (has_comma & np.isnan(point)).any()
    doubtful = (abs(point) > abs(comma)) & (whole or points or not commas)
    doubtful |= (abs(point) < abs(comma)) & (whole or commas)
    remedy = "it with digits alone" if whole else "decimals with a point, and thousands with no mark"
    refuse(column, doubtful[codes], f"could have decimals or thousands. Write {remedy}.")
    values = np.where(np.isnan(point) | (abs(point) > abs(comma)), comma, point)
    missing = np.asarray(pc.is_in(cells, pa.array(MISSING)))
    refuse(column, ~(np.isfinite(values) | missing)[codes], "is not a number. Give the number alone.")
    return values[codes]


def whole_numbers(column: pd.Series, *, required: bool = True) -> np.ndarray:
    """Parse a column of frame numbers. Unless they are `required`, a missing one is NaN."""
    values = numbers(column, whole=True)
    whole = (values == np.round(values)) & (np.abs(values) < _LARGEST_WHOLE)
    refuse(column, ~whole & (required | ~np.isnan(values)), "is not a whole number. Give a frame's number.")
    return values


def _parse(cells: pa.Array, decimal: str, thousands: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's value under these marks, or NaN, and whether it has the decimal mark."""
    valid = pc.if_else(pc.match_substring_regex(cells, _NUMBER.format(decimal, thousands)), cells, "nan")
    digits = pc.replace_substring(pc.replace_substring_regex(valid, rf"[^-\dena{decimal}]", ""), decimal, ".")
    return np.asarray(digits.cast("float64")), np.asarray(pc.match_substring(valid, decimal))

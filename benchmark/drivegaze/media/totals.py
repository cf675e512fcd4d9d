"""Finding the rows of totals that spreadsheets add to a table, so that none is read as data."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from drivegaze.common.progress import log
from drivegaze.media import cells

_LAST_ROW = re.compile(r"((grand |sub)?totals?|sum|average|mean|count):?", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_LIKE_A_WORD = re.compile(r"[a-zA-Z]{3}|[^\x00-\x7f]")  # unlike "7" or "v2"
_TOTALS = {"total", "totals", "subtotal", "subtotals", "sum", "average", "avg", "mean", "median"}
_MAYBE_TOTALS = {
    "count",
    "min",
    "minimum",
    "max",
    "maximum",
    "std",
    "stdev",
    "stddev",
    "sd",
    "all",
    "overall",
}
_FILLERS = {"grand", "sub", "of", "for", "dev"}
_DOUBT = "could be a row of totals or a video. Delete the row, or rename the video."


def _unknown(name: str) -> bool:
    return False


def without_totals(table: pd.DataFrame, place: str, among: Iterable[str]) -> pd.DataFrame:
    """Drop the last rows that have a word such as "Total" in one of these columns, and otherwise numbers."""
    among, end = set(among), len(table)
    while end > 1 and _is_total(table, end - 1, among):
        end -= 1
    return _without(table, np.arange(len(table)) >= end, place)


def without_subtotals(
    table: pd.DataFrame, column: str, place: str, is_video: Callable[[str], object] = _unknown
) -> pd.DataFrame:
    """Drop rows such as "Total" or "town average" from anywhere in a table of samples, or refuse them.

    `column` names each row's video. A name is a video if `is_video` says so, or if it has one run of rows.
    """
    codes, names = pd.factorize(table[column])
    words = [tuple(_WORD.findall(name.casefold())) for name in names]
    runs = np.bincount(codes[np.diff(codes, prepend=-1) != 0], minlength=len(names))
    suspect, known = (runs > 1) | (np.bincount(codes, minlength=len(names)) == 1), {(), *words}
    summaries = _TOTALS | _MAYBE_TOTALS
    for code in np.flatnonzero(suspect):
        rest = tuple(word for word in words[code] if word not in summaries and word not in _FILLERS)
        suspect[code] = summaries.intersection(words[code]) and rest in known and not is_video(names[code])
    if not suspect.any():
        return table
    # Totals stand between the videos. Where the videos' rows are mixed, any name may be one of them.
    is_grouped = (runs[~suspect] == 1).all() and not suspect.all()
    certain = np.array([is_grouped and not _TOTALS.isdisjoint(own) for own in words])
    cells.refuse(table[column], (suspect & ~certain)[codes], _DOUBT)
    return _without(table, suspect[codes], place)


def refuse_sums(videos: pd.Series, values: np.ndarray, is_video: Callable[[str], object] = _unknown) -> None:
    """Refuse a lone row whose `values` are the sums or means of the video beside it, or of all the rows.

    This finds totals under any name and in any language. `values` has a row for each of `videos`.
    """
    codes, names = pd.factorize(videos)
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    stops = np.append(starts[1:], len(codes))[: len(starts)]
    lengths, summed = stops - starts, np.zeros(len(codes), bool)
    # A total is called by words and perhaps a video's name. "clip_7" is a video, whatever its values.
    known = {"", *names}
    is_word = np.array([_is_worded(name, known) for name in names], bool)
    beside_a_video = (np.append(0, lengths[:-1]) > 1) | (np.append(lengths[1:], 0) > 1)
    for run in np.flatnonzero((lengths <= 2) & is_word[codes[starts]] & beside_a_video):
        row = starts[run]
        blocks = [
            values[starts[near] : stops[near]] for near in (run - 1, run + 1) if 0 <= near < len(starts)
        ]
        if run in (0, len(starts) - 1):
            blocks.append(np.delete(values, slice(row, stops[run]), axis=0))
        is_lone = lengths[run] == 1 or (values[row] == values[row + 1]).all()
        summed[row] = (
            is_lone
            and not is_video(names[codes[row]])
            and any(_sums_up(values[row], block) for block in blocks)
        )
    cells.refuse(videos, summed, _DOUBT)


def _is_worded(name: str, videos: set[str]) -> bool:
    numbered = " ".join(word for word in name.split() if any(map(str.isdigit, word)))
    return bool(_LIKE_A_WORD.search(name)) and numbered != name and numbered in videos


def _sums_up(row: np.ndarray, block: np.ndarray) -> bool:
    block = block[~np.isnan(block).any(axis=1)]
    if len(block) < 2:
        return False
    # A row that repeats those beside it is their mean too, and is no total for that.
    totals = [block.sum(axis=0), *[block.mean(axis=0)] * bool(np.ptp(block, axis=0).any())]
    rounding = np.where((row == row.round()) & (abs(row) > 10), 0.5, 1e-3 * abs(row))
    return bool(row.any()) and any((abs(row - total) <= rounding).all() for total in totals)


def _is_total(table: pd.DataFrame, row: int, among: set[str]) -> bool:
    worded = {name: cell for name, cell in table.iloc[row].items() if any(map(str.isalpha, cell))}
    if len(worded) != 1:
        return False
    [(name, cell)] = worded.items()
    # A word that stands on other rows too is a name.
    return name in among and bool(_LAST_ROW.fullmatch(cell.strip())) and (table[name] == cell).sum() == 1


def _without(table: pd.DataFrame, totals: np.ndarray, place: str) -> pd.DataFrame:
    if not totals.any():
        return table
    log.warning("%s: %s: passed over as totals.", place, cells.lines(table.index[totals].tolist()))
    return table[~totals]

"""Lists of frames, with or without their scenarios: plain lines, tables, and FSDAM's workbooks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.folder.rows import KEYS
from drivegaze.errors import InputError, counted, listing
from drivegaze.media import cells, tables
from drivegaze.media.entries import file_entry
from drivegaze.media.ids import Finder, without_extension

_FSDAM_IDS = ("video_framenumber", "video_no.")  # these name a scenario only on the first row of its group
_COLUMNS = {
    **KEYS,
    "id": (*_FSDAM_IDS, *KEYS["id"]),
    "scenario": ("scenario", "category", "label"),
    "selected": ("selected",),
    "range": ("first_frame", "start_frame", "start"),
}
_MARKS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0", ""), False
)


class Listed(NamedTuple):
    name: str  # of a frame or of a whole video
    scenario: str = ""


def read_list(path: Path) -> list[Listed]:
    """Of a table with a column `selected`, only the rows that it marks."""
    path.stat()
    entry = file_entry(path)
    try:
        if entry.suffix not in tables.WORKBOOK_SUFFIXES:
            lines = [
                line.strip() for line in tables.as_text(entry.read()).splitlines() if line.strip(" ,;\t")
            ]
            words = (re.split(r'[,;\t|"]', line) for line in lines[: tables.MOST_TITLE_ROWS])
            if not any(_is_header([tables.column_name(word) for word in row]) for row in words):
                return [Listed(line) for line in lines]
        return _rows(tables.read_table(entry, _is_header, "a column id, or video and perhaps frame"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def marks(column: pd.Series) -> pd.Series:
    """A column of yes and no."""
    marked = column.map(cells.folded).map(_MARKS)
    cells.refuse(column, marked.isna().to_numpy(), "is neither yes nor no. Write one of them.")
    return marked.astype(bool)


def locate(
    listed: Sequence[Listed], numbers: Mapping[str, np.ndarray], ids: Mapping[str, tuple[str, int]]
) -> Iterator[tuple[Listed, str, np.ndarray, bool]]:
    """Each item, its video, its positions (if any) in that video's `numbers`, and whether it is one frame."""
    finder = Finder(numbers, ids)
    for item in listed:
        name = without_extension(re.sub(r"\s*[/,;\t]\s*(?=[0-9]+$)", "/", item.name))
        if name not in ids and (video := finder.named(name)):
            yield item, video, np.arange(len(numbers[video])), False
        elif frame := finder.frame(name):
            yield item, frame[0], np.arange(*numbers[frame[0]].searchsorted([frame[1], frame[1] + 1])), True
        else:
            yield item, "", np.arange(0), False


def listed_rows(dataset: Dataset, path: Path) -> dict[int, str]:
    """The rows of `dataset.frames` that a file lists, in order, each with its scenario or ""."""
    frames = dataset.frames
    ids = {
        str(name): (video, number)
        for name, video, number in zip(frames.get("id", ()), frames["video"], frames["frame"], strict=False)
    }
    numbers = {video: dataset.numbers(video) for video in dataset.videos}
    rows, unknown = {}, []
    for item, video, positions, _ in locate(read_list(path), numbers, ids):
        if positions.size:
            rows |= dict.fromkeys((dataset.spans[video].start + positions).tolist(), item.scenario)
        else:
            unknown.append(item.name)
    if unknown:
        raise InputError(
            f"{path}: {counted(len(unknown), 'line')} with no frame in {dataset.name}/{dataset.split}: "
            f"{listing(unknown, 5)}. Write each as video/frame, such as "
            f"{dataset.videos[0]}/{frames['frame'].iloc[0]}."
        )
    if not rows:
        raise InputError(f"{path} lists no frame. Write one video/frame on each line.")
    return dict(sorted(rows.items()))


def _is_header(names: Sequence[str]) -> bool:
    return bool(tables.find_columns(names, _COLUMNS).keys() & {"id", "video"})


def _rows(table: pd.DataFrame) -> list[Listed]:
    found = tables.find_columns(table.columns, _COLUMNS)
    if "range" in found:
        raise InputError("A row names one frame or one video. Give ranges to a dataset, as its labels.")
    columns = {meaning: table[name].str.strip() for meaning, name in found.items()}
    names = columns["id" if "id" in found and not {"video", "frame"} <= found.keys() else "video"]
    cells.refuse(names, (names == "").to_numpy(), "names nothing. Fill it in on every row.")
    if "frame" in found and names.name == found.get("video"):
        frames = cells.whole_numbers(columns["frame"], required=False)
        names = names + ["" if np.isnan(frame) else f"/{frame:.0f}" for frame in frames]
    scenarios = columns.get("scenario", pd.Series("", table.index))
    if found.get("id") in _FSDAM_IDS:
        scenarios = scenarios.mask(scenarios == "").ffill().fillna("")
    kept = marks(columns["selected"]) if "selected" in found else slice(None)
    return list(map(Listed, names[kept], scenarios[kept]))

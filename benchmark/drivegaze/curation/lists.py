"""Lists of frames, with or without their scenarios: plain lines, tables, and FSDAM's workbooks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, counted, listing
from drivegaze.common.limits import MOST_TITLE_ROWS
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.folder.rows import KEYS
from drivegaze.datasets.readers.download import NO_FRAMES, Download
from drivegaze.media import cells, tables
from drivegaze.media.entries import file_entry
from drivegaze.media.ids import Finder, Frame, without_extension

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
            lines = [line.strip() for line in entry.text().splitlines() if line.strip(" ,;\t")]
            words = (re.split(r'[,;\t|"]', line) for line in lines[:MOST_TITLE_ROWS])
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


def locate(item: Listed, finder: Finder) -> tuple[str | None, int | None]:
    """The video that an item names, if any, and its frame, unless the whole video is meant."""
    name = without_extension(re.sub(r"\s*[/,;\t]\s*(?=[0-9]+$)", "/", item.name))
    if name not in finder.ids and (video := finder.named(name)):
        return video, None
    return finder.frame(name) or (None, None)


def held_frames(dataset: Dataset, video: str) -> np.ndarray:
    """A video's frames, with those that a download holds but the benchmark does not score."""
    scored = dataset.numbers(video) if video in dataset.spans else NO_FRAMES
    if isinstance(dataset, Download) and "text" not in dataset.gives:
        with suppress(InputError):
            held = np.asarray(dataset.frames_with_truth(video), np.int64)
            if "video" in dataset.inputs:
                held = np.intersect1d(held, dataset.pictures(video).numbers)
            return np.union1d(scored, held)
    return scored


def listed_frames(dataset: Dataset, path: Path) -> dict[Frame, str]:
    """The frames that a file lists, each with its scenario or "". They are among the `held_frames`."""
    rows = dataset.frames
    ids = {
        str(name): (video, number)
        for name, video, number in zip(rows.get("id", ()), rows["video"], rows["frame"], strict=False)
    }
    unscored = set(dataset.all_videos).difference(dataset.whole.videos)
    finder, held = Finder([*dataset.videos, *unscored], ids), cache(partial(held_frames, dataset))
    frames: dict[Frame, str] = {}
    unknown = []
    for item in read_list(path):
        video, frame = locate(item, finder)
        scored = dataset.numbers(video) if video in dataset.spans else NO_FRAMES
        if video and frame is None and scored.size:
            for number in scored.tolist():
                frames.setdefault((video, number), item.scenario)
        elif video and frame is not None and (frame in scored or frame in held(video)):
            frames[video, frame] = item.scenario
        else:
            unknown.append(item.name)
    if unknown:
        raise InputError(
            f"{path}: {counted(len(unknown), 'line')} with no frame in {dataset.name}/{dataset.split}: "
            f"{listing(unknown, 5)}. Write each as video/frame, such as "
            f"{dataset.videos[0]}/{rows['frame'].iloc[0]}."
        )
    if not frames:
        raise InputError(f"{path} lists no frame. Write one video/frame on each line.")
    return frames


def _is_header(names: Sequence[str]) -> bool:
    """Not "video,12", which is a frame of a flat folder."""
    return bool(tables.find_columns(names, _COLUMNS).keys() & {"id", "video"}) and not any(
        map(str.isdigit, names)
    )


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

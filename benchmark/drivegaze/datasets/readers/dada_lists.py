"""DADA-2000's split files and label sheet, each of which belongs to one of its two releases."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.base import Dataset
from drivegaze.media.entries import file_entry
from drivegaze.media.tables import read_table

SHEET = "dada_text_annotations.xlsx"
RELEASES = {"split": "53 GB release", "full": "full release"}
LAST_SPLIT_CATEGORY = 54
PHASES = ("before", "lead-up", "collision", "after")
_TIMES = ("abnormal_start_frame", "accident_frame", "abnormal_end_frame")
# By axis: how the sheet's heading starts, and what its codes mean from 1 up.
_CODED = {
    "weather": ("weather", ("sunny", "rainy", "snowy", "foggy")),
    "time_of_day": ("light", ("day", "night")),
    "location": ("scenes", ("highway", "tunnel", "mountain", "urban", "rural")),
}


def clip_name(category: object, clip: object) -> str:
    return f"{int(str(category))}/{int(str(clip)):03d}"


def read_split_file(path: Path) -> dict[str, str]:
    """Each clip's serial number, which starts again in every split."""
    try:
        return {clip_name(*clip): str(serial) for clip, serial in json.loads(path.read_bytes())}
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a list of [[category, clip], serial] ({error}). Copy it again from LOTVS-DADA."
        ) from error


def read_label_sheet(path: Path) -> pd.DataFrame:
    """A row per clip of the full release: its attributes, and the frames that bound its phases."""
    try:
        cells = read_table(file_entry(path), lambda names: _TIMES[0] in names, "the column 'type' and others")
        table = cells[list(_TIMES)].astype(int).assign(category=cells["type"])
        for axis, (heading, meanings) in _CODED.items():
            codes = cells.filter(regex=f"^{heading}").iloc[:, 0].astype(int)
            table[axis] = codes.map(dict(enumerate(meanings, 1))).fillna("")
        table.index = list(map(clip_name, cells["type"], cells["video"]))
    except (ValueError, LookupError, OverflowError) as error:
        raise InputError(f"{path} cannot be read ({error}). Copy it again from LOTVS-MM-AU.") from error
    return table[~table.index.duplicated()]


def release_of(
    root: Path,
    given: str | None,
    clips: Collection[str],
    in_lists: Collection[str],
    in_sheet: Collection[str],
) -> str:
    """The two releases give the same names to different clips, so a doubtful case is left to the user."""
    beyond = any(int(clip.partition("/")[0]) > LAST_SPLIT_CATEGORY for clip in clips)
    if given is not None:
        release = choose(str(given), RELEASES, "value of release:")
        if release == "split" and beyond:
            raise InputError(
                f"{root} has categories above {LAST_SPLIT_CATEGORY}, so it is the full release, to which the "
                "split files do not apply. Drop -D release=split."
            )
        return release
    fits = {
        release: bool(known) and all(clip in known for clip in clips)
        for release, known in (("split", in_lists), ("full", in_sheet))
    }
    if beyond or (fits["full"] and not fits["split"]):
        return "full"
    if fits["split"] and not (fits["full"] and clips):
        return "split"
    raise InputError(
        f"{root} could be either release of DADA-2000, and they number their clips differently. For the "
        "53 GB one, put {train,val,test}_file.json from LOTVS-DADA in the root and add -D release=split. "
        "For the 116 GB one, which has no splits, add -D release=full."
    )


def add_sheet_axes(dataset: Dataset, sheet: pd.DataFrame) -> None:
    codes = np.zeros(len(dataset.frames), np.int8)
    times: Mapping[str, list[int]] = dict(
        zip(sheet.index, sheet[list(_TIMES)].to_numpy().tolist(), strict=True)
    )
    for video in dataset.spans.keys() & times.keys():
        (start, collision, end), frames = times[video], dataset.numbers(video)
        hit = (frames >= collision) & (collision >= start)  # a near miss has -1 there
        codes[dataset.spans[video]] = np.select([frames < start, frames > end, hit], [1, 4, 3], 2)
    dataset.add_axis("phase", PHASES, pd.Categorical.from_codes(codes, ["", *PHASES]))
    dataset.add_video_axes(sheet[["category", *_CODED]])

"""What each sheet and list of the annotations holds, but for the gaze."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.scout.sheets import labels, numbers, read_sheet
from drivegaze.strata.actions import LATERAL, LONGITUDINAL, longitudinal_labels
from drivegaze.strata.contexts import KINDS, PRIORITIES

BDDA_SPLITS = {"train": "training", "val": "validation", "test": "test"}
ATTRIBUTES = ("weather", "time_of_day", "location")
GPS = ["lat", "lon", "lat_m", "lon_m"]
_CONTEXT = re.compile(rf"({'|'.join(KINDS)})\s*;\s*({'|'.join(PRIORITIES)})(?:\s*;\s*(\d+))?")


def read_list(path: Path, key: str) -> list:
    try:
        return list(json.loads(path.read_bytes())[key])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} has no list '{key}' ({error}). Restore the file from the SCOUT repository."
        ) from error


def parse_bdda_labels(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, ["type", "vid_id", "issues", *ATTRIBUTES])
    return _as_words(sheet[["issues", *ATTRIBUTES]]).assign(
        type=labels(sheet["type"], list(BDDA_SPLITS.values()), {}), video=numbers(sheet["vid_id"]).astype(int)
    )


def parse_lbw_labels(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, ["vid_id", *ATTRIBUTES])
    return _as_words(sheet[list(ATTRIBUTES)]).assign(video=sheet["vid_id"].astype(str))


def _as_words(cells: pd.DataFrame) -> pd.DataFrame:
    """Lower-case text, where "" stands for an empty cell and for the "-" that means unknown."""
    return cells.fillna("").map(lambda cell: str(cell).strip().lower()).replace("-", "")


def parse_vehicle_sheet(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, ["frame", "speed", "acc", "lat action", "context"], optional=GPS)
    speed, acceleration = numbers(sheet["speed"]), numbers(sheet["acc"])
    # The authors test the speed as stored, so this is 1 km/h in DR(eye)VE and 1 m/s in BDD-A.
    longitudinal = longitudinal_labels(
        acceleration.to_numpy(), ((acceleration == 0) & (speed < 1)).to_numpy()
    )
    gps = {name: numbers(sheet[name], required=False) for name in GPS}
    return _labelled(sheet, "frame", longitudinal=longitudinal, speed=speed, acceleration=acceleration, **gps)


def parse_lbw_sheet(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, ["frame_id", "lat action", "lon action", "context"])
    return _labelled(
        sheet, "frame_id", longitudinal=labels(sheet["lon action"], LONGITUDINAL, {"": "maintain"})
    )


def _labelled(sheet: pd.DataFrame, frame_column: str, **columns: object) -> pd.DataFrame:
    written = sheet["context"].dropna().astype(str).str.strip().str.lower()
    matches = {row: _CONTEXT.fullmatch(text) for row, text in written.items() if text}
    if bad := [row for row, match in matches.items() if match is None]:
        raise InputError(f"row {bad[0]} has the context {written[bad[0]]!r}, which is not 'type;priority'")
    groups = {row: match.groups() for row, match in matches.items() if match}
    events = pd.DataFrame.from_dict(groups, "index", object, ["kind", "priority", "start"]).reindex(
        sheet.index
    )
    table = pd.DataFrame(
        {
            "frame": numbers(sheet[frame_column]).astype(np.int32),
            "lateral": labels(sheet["lat action"], LATERAL, {"": "straight", "drive straight": "straight"}),
            "kind": events["kind"].astype(pd.CategoricalDtype(list(KINDS))),
            "priority": events["priority"].astype(pd.CategoricalDtype(list(PRIORITIES))),
            "start": events["start"].astype(np.float32),
            **columns,
        }
    )
    if table.empty or table["frame"].duplicated().any():
        raise InputError("it must list each frame once")
    return table.sort_values("frame")  # one sheet has its context rows moved to the top

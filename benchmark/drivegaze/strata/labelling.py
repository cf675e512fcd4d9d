"""A labels table for the `folder` dataset, from files of telemetry."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.common.limits import MOST_HOURS, MOST_TRACK_FRAMES
from drivegaze.common.terms import SPLITS
from drivegaze.media.entries import faults_of, list_entries
from drivegaze.media.layout import natural_order
from drivegaze.media.tables import TABLE_SUFFIXES
from drivegaze.strata.actions import action_strata
from drivegaze.strata.axes import ACTION
from drivegaze.strata.speeds import PENALTY, labelled_spans, longitudinal_at
from drivegaze.strata.telemetry_files import DREYEVE_FILE, TelemetryOptions, Track, read_tracks

_DOWNLOADS = [f"{'*/' * depth}{name}" for name in (DREYEVE_FILE, "gps_jsons/*.json") for depth in range(3)]


class Labelled(NamedTuple):
    """The actions of some videos.

    Attributes:
        table: A row per stretch: `video`, `first_frame`, `last_frame` (included) and `action`, which is
            empty where the speed is unknown. A `split` comes first if the files are from several.
        faults: For each video whose telemetry has any, their counts by kind.
    """

    table: pd.DataFrame
    faults: dict[str, dict[str, int]]


def label(
    paths: str | Path | Sequence[str | Path],
    *,
    video: str | None = None,
    penalty: float = PENALTY,
    **declared: Any,
) -> Labelled:
    """Label frames as none, acc, dec or stop. Speed does not show turns, so never as lat or latlon.

    Args:
        paths: Files of telemetry, folders of them, or a download of DR(eye)VE or BDD-A.
        video: What to call the video, if there is one, in place of its file's name.
        penalty: The cost of a change point. A lower one finds shorter stretches.
        declared: The units and columns of tables: the attributes of `telemetry_files.TelemetryOptions`.
    """
    if not 0 < penalty < math.inf:
        raise InputError("--penalty takes a number above 0.")
    given = [paths] if isinstance(paths, str | Path) else paths
    tracks = _read_all([Path(path).expanduser() for path in given], TelemetryOptions(**declared))
    if video is not None:
        if len(tracks) > 1:
            raise InputError(f"--video names one video, but the telemetry is of {len(tracks):,}.")
        tracks = {(split, video): track for (split, _), track in tracks.items()}
    several = len({split for split, _ in tracks}) > 1
    rows, faults = [], {}
    for (split, name), track in tracks.items():
        rows += [(split, name, *stretch) for stretch in _stretches(track, penalty)]
        if track.faults:
            faults[f"{split}/{name}" if several and split else name] = track.faults
    table = pd.DataFrame(rows, columns=["split", "video", "first_frame", "last_frame", "action"])
    if not (table["action"] != "").any():
        raise InputError(
            *(f"Video {name} has {describe_faults(counts)}." for name, counts in faults.items()),
            "No frame can be labelled: that takes two sound speeds close together, within the video. "
            "Check the files, --time-unit and --start.",
        )
    return Labelled(table if several else table.drop(columns="split"), faults)


def describe_faults(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in counts.items())


def _read_all(paths: Sequence[Path], declared: TelemetryOptions) -> dict[tuple[str, str], Track]:
    """Each track by split and video. BDD-A uses some names in two splits."""
    tracks: dict[tuple[str, str], Track] = {}
    sources: dict[tuple[str, str], Path] = {}
    faults: list[str] = []
    for file in dict.fromkeys(file for path in paths for file in files_of(path)):
        folder = file.absolute().parent
        split = SPLITS.get(folder.parent.name.lower(), "") if folder.name == "gps_jsons" else ""
        try:
            read = read_tracks(file, declared)
        except InputError as error:
            faults += error.faults
            continue
        with faults_of(str(file), faults):
            for video, track in read.items():
                if (first := sources.setdefault((split, video), file)) != file:
                    raise InputError(f"Video {video} is also in {first}. Keep one of the two.")
                tracks[split, video] = _checked(track)
    if faults:
        raise InputError(*faults)
    return dict(sorted(tracks.items(), key=lambda item: (item[0][0], natural_order(item[0][1]))))


def files_of(path: Path) -> list[Path]:
    """The files of telemetry that a path stands for."""
    if not path.is_dir():
        return [path]
    found = sorted(file for pattern in _DOWNLOADS for file in path.glob(pattern) if file.name[0] != ".") or [
        entry.path for entry in list_entries(path) if entry.suffix in TABLE_SUFFIXES | {".json"}
    ]
    if not found:
        raise InputError(f"{path} holds no {DREYEVE_FILE}, GPS files or tables. Is it the right folder?")
    return found


def _checked(track: Track) -> Track:
    if track.rate is None:
        raise InputError("Labels are per frame, so give --rate, the video's frames per second.")
    first, last = float(track.times.min(initial=track.span[0])), float(track.times.max(initial=track.span[1]))
    if not (last - first <= MOST_HOURS * 3600 and (last - first) * track.rate <= MOST_TRACK_FRAMES):
        raise InputError(
            f"The times run from {first:g} s to {last:g} s, and the limit is {MOST_HOURS} hours or "
            f"{MOST_TRACK_FRAMES:,} frames. Check --time-unit, and look for a stray time."
        )
    return track


def _stretches(track: Track, penalty: float) -> list[tuple[int, int, str]]:
    assert track.rate
    first, last = (round(time * track.rate) for time in track.span)
    if last < 0 or not track.span[1] > track.span[0]:
        return []
    first = max(first, 0)
    # Of a gap, only the frames at its edges are looked at.
    near = [
        np.arange(
            max(math.floor(start * track.rate) - 1, first), min(math.ceil(stop * track.rate) + 1, last) + 1
        )
        for start, stop in labelled_spans(track)
    ]
    frames = np.sort(np.concatenate([[first], *near]), kind="stable")
    longitudinal = longitudinal_at(frames / track.rate, track, penalty)
    straight = pd.Categorical.from_codes(np.zeros(len(frames), np.int8), ["straight"])
    codes = np.where(longitudinal.isna(), -1, action_strata(straight, longitudinal).codes)
    changes = np.append(True, codes[1:] != codes[:-1])
    starts, actions = frames[changes].tolist(), np.array([*ACTION.strata, ""], object)[codes[changes]]
    return list(zip(starts, [*(start - 1 for start in starts[1:]), last], actions, strict=True))

"""How much of each action is lost: to gaps, to blank truth, and to blinks and looks inside the vehicle."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.audit.makeup import lost_after, percent
from drivegaze.audit.pixels import Seen
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.gaze_only import DreyeveGaze, GazeOnly
from drivegaze.datasets.readers.dreyeve import Dreyeve
from drivegaze.datasets.readers.maad import Maad, on_screen
from drivegaze.datasets.scout.gaze import read_dreyeve_samples
from drivegaze.datasets.scout.sheets import parse_once
from drivegaze.strata.axes import ACTION
from drivegaze.strata.timeline import Timeline

ALL = "all"
GAZE_KINDS = ("scene", "in_vehicle", "out_of_frame", "saccade", "blink", "error")


def data_loss(
    splits: Sequence[Dataset], seen: Sequence[Mapping[str, Seen]]
) -> dict[str, dict[str, float | None]]:
    """By action. A gap counts for the action of the frame before it."""
    labelled: Counter[str] = Counter()
    lost, checked, blank = labelled.copy(), labelled.copy(), labelled.copy()
    for split, decoded in zip(splits, seen, strict=True):
        for video, line in split.timelines().items():
            lost.update(_by_action(line, lost_after(line.frames, split.step)))
            labelled.update(_by_action(line, np.ones(len(line.frames))))
            if isinstance(split, GazeOnly):  # its blank frames never reach its table
                looked_at = split.drives.eligible(line)
                empty = looked_at & np.equal(*split.truth(video).samples(line.frames))
            elif video in decoded:
                looked_at, empty = (np.isin(line.frames, frames) for frames in decoded[video][1:])
            else:
                continue
            checked.update(_by_action(line, looked_at))
            blank.update(_by_action(line, empty))
    return {
        stratum: {
            "frames_in_gaps": lost[stratum],
            "percent_in_gaps": percent(lost[stratum], lost[stratum] + labelled[stratum]),
            "blank_frames": blank[stratum] if checked else None,
            "percent_blank": percent(blank[stratum], checked[stratum]) if checked else None,
        }
        for stratum in (*ACTION.strata, ALL)
        if labelled
    }


def _by_action(line: Timeline, weights: np.ndarray) -> dict[str, int]:
    sums = np.bincount(line.action.codes + 1, weights, len(ACTION.strata) + 1).astype(int).tolist()
    return {**dict(zip(ACTION.strata, sums[1:], strict=True)), ALL: sum(sums)}


def gaze_shares(splits: Sequence[Dataset]) -> dict[str, dict[str, float]]:
    """By action, the percentage of the eye tracker's samples of each kind. DR(eye)VE and MAAD tell."""
    samples: dict[str, Counter[str]] = defaultdict(Counter)
    for split in splits:
        for video, table in _sample_kinds(split).items():
            line = split.timeline(video)
            inside = table[table["frame"].between(line.frames[0], line.frames[-1])]
            rows, kinds = line.frames.searchsorted(inside["frame"]), inside["kind"].to_numpy()
            for code, kind in enumerate(GAZE_KINDS):
                per_row = np.bincount(rows[kinds == code], minlength=len(line.frames))
                for stratum, count in _by_action(line, per_row).items():
                    samples[stratum][kind] += count
    return {
        stratum: {
            "samples": counts.total(),
            **{kind: percent(counts[kind], counts.total()) for kind in GAZE_KINDS},
        }
        for stratum, counts in samples.items()
    }


def _sample_kinds(split: Dataset) -> dict[str, pd.DataFrame]:
    """For each video, the frame of each sample and its place in `GAZE_KINDS`."""
    if isinstance(split, Dreyeve | DreyeveGaze):
        videos = split.drives.videos
        paths = split.drives.files.get([DreyeveGaze.gaze_file.format(video) for video in videos])
        return dict(zip(videos, parse_once(paths, _parse_dreyeve_kinds), strict=True))
    if isinstance(split, Maad) and split.videos:
        runs = split.gaze()
        return {video: _maad_kinds(runs[video]) for video in split.videos}
    return {}


def _parse_dreyeve_kinds(path: Path) -> pd.DataFrame:
    samples = read_dreyeve_samples(path)
    place = samples["loc"].astype(object).fillna("").astype(str)
    places = [place == "Scene", place.str.startswith("In-vehicle"), place == "Out-of-frame"]
    return _kinds(samples["frame_gar"], samples["event_type"], places)


def _maad_kinds(samples: pd.DataFrame) -> pd.DataFrame:
    seen, tracked = on_screen(samples), samples[["x", "y"]].notna().all(axis=1)
    return _kinds(samples["frame"], samples["event"], [seen, False, tracked & ~seen])


def _kinds(frames: pd.Series, events: pd.Series, places: Sequence[pd.Series | bool]) -> pd.DataFrame:
    """`places` marks the samples in the scene, in the vehicle and out of the frame."""
    conditions = [
        *((events == "Fixation") & place for place in places),
        events == "Saccade",
        events == "Blink",
    ]
    kinds = np.select(conditions, range(len(conditions)), GAZE_KINDS.index("error"))
    return pd.DataFrame({"frame": frames.astype(np.int32), "kind": kinds.astype(np.int8)})

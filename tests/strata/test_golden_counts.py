import json
from pathlib import Path

import numpy as np
import pytest

from drivegaze.datasets.scout.drives import BddaDrives, DreyeveDrives, LbwDrives
from drivegaze.strata.axes import ACTION, CONTEXT
from drivegaze.strata.timeline import frame_table

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
DRIVES = {"dreyeve": DreyeveDrives, "bdda": BddaDrives, "lbw": LbwDrives}


@pytest.mark.parametrize("split", ["train", "val", "test"])
@pytest.mark.parametrize("name", DRIVES)
def test_splits_have_the_golden_videos_and_rows(annotations, name, split):
    timelines = DRIVES[name](split, annotations).timelines
    found = {"videos": len(timelines), "rows": sum(len(timeline.frames) for timeline in timelines.values())}
    assert found == GOLDEN["splits"][name][split]


@pytest.mark.parametrize("windows", ["official", "paper"])
@pytest.mark.parametrize("rows", ["labelled", "eligible"])
@pytest.mark.parametrize("name", DRIVES)
def test_strata_of_the_test_split_have_the_golden_counts(annotations, name, rows, windows):
    drives, expected = DRIVES[name]("test", annotations, windows), GOLDEN["test_counts"][name][rows]
    kept = {
        video: drives.eligible(timeline) if rows == "eligible" else timeline.action.codes >= 0
        for video, timeline in drives.timelines.items()
    }
    frames = frame_table(drives.timelines, kept)
    assert (frames["video"].nunique(), len(frames)) == (expected["videos"], expected["frames"])
    assert {stratum: (frames["action"] == stratum).sum() for stratum in ACTION.strata} == expected["action"]

    context = expected[f"context_{windows}"]
    assert (frames["context"] != "").sum() == context["frames_in_any"]
    assert frames["context"].str.contains("+", regex=False).sum() == context["frames_in_several_strata"]
    for stratum in CONTEXT.strata:
        inside = frames[
            frames["context"].isin(
                [label for label in frames["context"].unique() if stratum in CONTEXT.strata_in(label)]
            )
        ]
        covered = [
            np.count_nonzero(
                kept[video] & (timeline.frames >= event.first) & (timeline.frames <= event.frame)
            )
            for video, timeline in drives.timelines.items()
            for event in timeline.intersections
            if event.stratum == stratum
        ]
        found = {
            "frames": len(inside),
            "frames_with_repeats": sum(covered),
            "events": np.count_nonzero(covered),
            "videos": inside["video"].nunique(),
        }
        assert found == context["strata"][stratum], stratum

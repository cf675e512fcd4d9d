"""What a model is told of the car's motion never depends on what comes later."""

import numpy as np
import pandas as pd
import pytest

from drivegaze.datasets.scout.drives import BddaDrives, DreyeveDrives


def timeline_of(drives_type, speeds, planned=0.0):
    unlabelled = pd.Categorical([None] * len(speeds), ["any"])
    columns = dict.fromkeys(["kind", "priority", "lateral", "longitudinal"], unlabelled)
    sheet = pd.DataFrame(
        columns | {"frame": np.arange(len(speeds)), "speed": speeds, "acceleration": planned}
    )
    return drives_type("test")._timeline(sheet.assign(start=np.nan, lat=np.nan))


def test_acceleration_is_the_change_of_speed_over_the_last_second():
    timeline = timeline_of(DreyeveDrives, [36.0] * 50 + [54.0] * 50, planned=1.25)
    motion = np.array([timeline.telemetry(frame) for frame in (0, 49, 50, 74, 75)])
    assert motion == pytest.approx(np.array([(10, 0), (10, 0), (15, 5), (15, 5), (15, 0)]))
    assert timeline.planned(0) == (10, 1.25)


@pytest.mark.parametrize("seed", range(5))
def test_later_speeds_change_nothing_even_across_junk(seed):
    random = np.random.default_rng(seed)
    speeds = random.uniform(0, 100, (2, 200))
    speeds[1, :101], speeds[:, 95:110] = speeds[0, :101], 11110
    one, other = (timeline_of(DreyeveDrives, each, random.normal()) for each in speeds)
    assert all(one.telemetry(frame) == other.telemetry(frame) for frame in range(110))
    assert one.planned(100) != other.planned(100)


def test_a_speed_between_two_gps_fixes_waits_for_the_second():
    fixes = np.arange(14.5, 200, 29)
    one, other = (
        timeline_of(BddaDrives, np.interp(np.arange(200), fixes, [5, 6, 7, 8, fifth, 8, 8]))
        for fifth in (9, 0)
    )
    differing = [frame for frame in range(200) if one.telemetry(frame) != other.telemetry(frame)]
    assert differing[0] == np.ceil(fixes[4])

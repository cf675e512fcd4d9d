import json

import numpy as np
import pytest

from drivegaze import InputError
from drivegaze.strata.telemetry_files import read_track

SECONDS = {"speed_unit": "m/s", "time_unit": "s"}


@pytest.fixture
def table(tmp_path):
    def write(text, name="drive.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "time,speed\n0,10\n0.5,10.5\n1,11\n",
        "\ufeffTime;SPEED\r\n0;10\r\n0,5;10,5\r\n1;11\r\n",
        "Drive of 3 May\n\ntime\tspeed\n0\t10\n\n0.5\t10.5\n1\t11\n\t\n",
        "Time [s],Speed (m/s)\n0,10\n0.5,10.5\n1,11\n",
        'time,speed\n0,10\n"0,5","10,5"\n1,11\n',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(table, text):
    track = read_track(table(text), **SECONDS)
    assert (track.times.tolist(), track.speeds.tolist(), track.faults) == ([0, 0.5, 1], [10, 10.5, 11], {})


@pytest.mark.parametrize(
    ("times", "declared"),
    [
        (("0", "500"), {"time_unit": "ms"}),
        (("0", "15"), {"time_unit": "frames", "rate": 30}),
        (("1700000000.5", "1700000001"), {"time_unit": "s", "start": "first"}),
        (("14:03:07", "14:03:07.5"), {"time_unit": "clock", "start": "14:03:07"}),
        (("2024-05-31T23:59:59.75", "2024-06-01T00:00:00.25"), {"time_unit": "clock", "start": "first"}),
    ],
)
def test_declared_units_are_converted(table, times, declared):
    path = table("when,v\n{},36\n{},72\n".format(*times))
    track = read_track(path, speed_unit="KM/H", time_column="When", speed_column="v", **declared)
    assert track.times == pytest.approx([0, 0.5])
    assert track.speeds == pytest.approx([10, 20])


@pytest.mark.parametrize(
    ("text", "declared", "words"),
    [
        ("time,speed\n0,1\n", {}, "--speed-unit (m/s, km/h, mph, knots) and --time-unit"),
        ("time,speed\n0,90\n1,95\n2,99\n", SECONDS, "Check --speed-unit"),
        ("time,speed\n1700000000,1\n", SECONDS, "--start"),
        ("time,speed\n0,1\n1,fast\n", SECONDS, "Line 3: 'fast' under 'speed'"),
        ("time;speed\n0;1\n1,250;2\n", SECONDS, "Line 3: '1,250' under 'time' could have decimals or thou"),
        ("time,speed_kmh\n0,1\n", SECONDS, "another unit than --speed-unit m/s"),
        ("a,b\n0,1\n", SECONDS, "--time-column"),
    ],
)
def test_what_is_unclear_is_refused_with_its_remedy(table, text, declared, words):
    with pytest.raises(InputError, match=r"drive\.csv") as refused:
        read_track(table(text), **declared)
    assert words in str(refused.value)


def test_unsound_rows_are_dropped_and_counted(table):
    track = read_track(table("time,speed\n0,1\n2,3\n1,2\n2,5\n3,\n4,-1\n5,900\n,1\n20,6\n"), **SECONDS)
    assert (track.times.tolist(), track.speeds.tolist()) == ([0, 1, 2, 20], [1, 2, 4, 6])
    assert track.faults == {
        "rows with no time": 1,
        "rows out of order": 1,
        "repeated times": 1,
        "unknown speeds": 2,
        "junk speeds": 1,
        "gaps": 1,
    }


def test_gps_times_count_from_the_start_of_the_clip(table):
    fixes = [{"timestamp": 9500 + 1000 * n, "speed": n, "course": n} for n in range(2)]
    track = read_track(table(json.dumps({"locations": fixes, "startTime": 9000, "endTime": 11000}), "7.json"))
    assert (track.times.tolist(), track.speeds.tolist(), track.span) == ([0.5, 1.5], [0, 1], (0, 2))


@pytest.mark.parametrize(
    ("run", "faults"),
    [
        ("06", {}),
        ("11", {"unknown courses": 7, "courses over 360": 1}),
        ("42", {"junk speeds": 84, "unknown courses": 37}),
        ("51", {"junk speeds": 1}),
    ],
)
def test_the_faults_of_real_dreyeve_files_are_counted(shared, run, faults):
    track = read_track(shared / "data/dreyeve-sample/DREYEVE_DATA" / run / "speed_course_coord.txt")
    assert track.faults == faults
    assert len(track.times) == 7500 - faults.get("junk speeds", 0)
    assert np.max(track.speeds) < 120 / 3.6


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("training/gps_jsons/2", {"frozen course"}),
        ("test/gps_jsons/1261", {"unknown speeds"}),
        ("test/gps_jsons/220", {"unknown courses"}),
        ("test/gps_jsons/115", {"gaps"}),
        ("test/gps_jsons/456", {"too few speeds"}),
        ("validation/gps_jsons/1891", {"empty locations", "no duration", "too few speeds"}),
        ("validation/gps_jsons/1894", {"no duration", "too few speeds"}),
    ],
)
def test_the_faults_of_real_gps_files_are_named(shared, name, kinds):
    assert read_track(shared / "data/bdda-gps/BDDA" / f"{name}.json").faults.keys() >= kinds

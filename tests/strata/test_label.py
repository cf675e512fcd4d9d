import io
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drivegaze.datasets.scout.drives import DreyeveDrives
from drivegaze.strata.change_points import segment_ends
from drivegaze.strata.labelling import label

UNITS = "--speed-unit m/s --time-unit s"


def drive(hertz=10):
    """Stands for 5 s, gains 2 m/s² for 5 s, cruises for 10 s and loses 1 m/s² for 5 s."""
    times = np.arange(25 * hertz + 1) / hertz
    return pd.DataFrame({"time": times, "speed": np.interp(times, [0, 5, 10, 20, 25], [0, 0, 10, 10, 5])})


def per_frame(table):
    return np.repeat(table["action"].to_numpy(), table["last_frame"] - table["first_frame"] + 1)


@pytest.mark.parametrize("seed", range(4))
def test_change_points_equal_those_of_ruptures(seed):
    import ruptures

    random = np.random.default_rng(seed)
    signal = np.repeat(random.normal(0, 0.4, 8), 41).cumsum() + random.normal(0, 1, 328)
    with_time = np.column_stack([signal, np.arange(328), np.ones(328)])
    expected = ruptures.Pelt("linear", min_size=10, jump=5).fit(with_time).predict(pen=30)
    assert len(expected) > 2
    assert segment_ends(signal, 30, 10, 5, len(signal)).tolist() == expected


def test_the_search_of_a_steady_signal_looks_back_only_so_far():
    lengths = np.diff(segment_ends(np.zeros(1_000), 30, 10, 5, 300), prepend=0)
    assert len(lengths) == 4
    assert lengths.max() <= 300


def test_labels_are_not_written_over_telemetry_in_a_folder(cli):
    Path("logs").mkdir()
    drive().to_csv("logs/a.csv", index=False)
    assert "the telemetry itself" in cli(f"label logs {UNITS} --rate 5 -o logs/a.csv").err
    assert pd.read_csv("logs/a.csv").equals(pd.read_csv(io.StringIO(drive().to_csv(index=False))))


@pytest.mark.parametrize(("hertz", "rate"), [(10, 30), (1, 25), (100, 5)])
def test_the_phases_of_a_drive_are_found_at_any_rate(cli, hertz, rate):
    drive(hertz).to_csv("drive.csv", index=False)
    rows = cli(f"label drive.csv {UNITS} --rate {rate} --json").json
    assert [row["action"] for row in rows] == ["stop", "acc", "none", "dec"]
    assert [row["first_frame"] / rate for row in rows] == pytest.approx([0, 5, 10, 20], abs=0.25)
    assert all(before["last_frame"] + 1 == after["first_frame"] for before, after in pairwise(rows))


def test_a_spike_changes_nothing_and_a_long_gap_has_no_label(cli):
    table = drive()
    table.loc[20, "speed"], table.loc[30, "speed"] = 8, 1e9
    table[~table["time"].between(11, 19)].to_csv("drive.csv", index=False)
    outcome = cli(f"label drive.csv {UNITS} --rate 10 --json")
    actions = per_frame(pd.DataFrame(outcome.json))
    assert (set(actions[:50]), set(actions[125:175]), actions[230]) == ({"stop"}, {""}, "dec")
    assert "junk speeds (1), gaps (1)" in outcome.err


def test_a_column_names_the_videos_and_the_names_stay_text(cli):
    drive().assign(video="=b").to_csv("formula.csv", index=False)
    assert cli(f"label formula.csv {UNITS} --rate 10").out.splitlines()[1].startswith("'=b,0,")
    pd.concat([drive().assign(video=1), drive().assign(video=2)]).to_excel("both.xlsx", index=False)
    assert [row["video"] for row in cli(f"label both.xlsx {UNITS} --rate 10 --json").json] == [*"11112222"]


def test_the_faults_of_all_files_come_in_one_pass_and_nothing_is_written(cli):
    Path("a.csv").write_text("time,speed\n0,x\n")
    Path("b.json").write_text("[1]")
    drive().to_csv("c.csv", index=False)
    outcome = cli(f"label a.csv b.json c.csv d.csv {UNITS} -o labels.csv")
    assert outcome.status == 2
    assert all(words in outcome.err for words in ("a.csv: Line 2", "b.json: It is not", "--rate", "d.csv"))
    assert not Path("labels.csv").exists()


def test_a_download_of_bdda_is_labelled_by_split(cli, shared):
    outcome = cli("label", shared / "data/bdda-gps")
    table = pd.read_csv(io.StringIO(outcome.out), dtype={"video": str}, keep_default_na=False)
    actions = {key: per_frame(rows) for key, rows in table.groupby(["split", "video"])}
    assert len(actions["train", "2"]) == 291
    assert actions["test", "1261"][6 * 29] == "dec"  # from 10.4 to 6.0 m/s in that second
    assert set(actions["test", "115"]) == set(actions["test", "456"]) == {""}
    assert "Video val/1891 has" in outcome.err


def test_a_download_of_dreyeve_keeps_its_frame_numbers(shared):
    table, faults = label(shared / "data/dreyeve-sample")
    spans = table.groupby("video").agg({"first_frame": "min", "last_frame": "max"})
    assert spans.to_numpy().tolist() == [[1, 7500]] * 8
    assert faults["54"]["junk speeds"] == 188


def test_labels_agree_with_the_shipped_ones_on_dreyeve(annotations, tmp_path):
    sheets = DreyeveDrives("test", annotations).sheets
    for video, sheet in sheets.items():
        sheet[["frame", "speed"]].to_csv(tmp_path / f"{video}.csv", index=False)
    table = label(tmp_path, speed_unit="km/h", time_unit="frames", rate=25).table
    names = {"maintain": "none", "accelerate": "acc", "decelerate": "dec", "stopped": "stop"}
    shipped = np.concatenate([sheet["longitudinal"].astype(str).map(names) for sheet in sheets.values()])
    agreement = np.mean(per_frame(table) == shipped)
    print(f"agreement {agreement:.4f}")
    assert agreement >= 0.94

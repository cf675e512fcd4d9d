from pathlib import Path

import pytest
from own_files import refused, save_maps

from drivegaze.results.record import Record


def data_options(**options):
    return [word for key, value in options.items() for word in ("-D", f"{key}={value}")]


def test_dreyeve_model_maps_score_against_each_frames_own_fixations(cli, shared, annotations):
    sample = shared / "data/dreyeve-sample"
    run = sample / "DREYEVE_DATA/54"
    assert cli("label -o actions.csv", run / "speed_course_coord.txt").status == 0
    command = ["score --json --dataset folder --root", run.parent, sample / "predictions"]
    command += data_options(
        frames="{video}/frames",
        fixations=annotations / "extra_annotations/DReyeVE/gaze_data/54.txt",
        fixations_columns="frame=frame_gar,x=X_gar,y=Y_gar",
        fixations_where="event_type=Fixation,loc=Scene",
        first_pixel=1,
        sigma=60,
        only="15-74",
        labels="dr(eye)ve_design.txt",
        labels_header="video,time,weather,place,driver,set",
        labels_where="video=54",
        labels2="subsequences.txt",
        labels2_header="video,first_frame,last_frame,kind",
        labels2_where="video=54",
        labels3="actions.csv",
    )
    refused(cli(*command), "shifted by one", "--shift -1")
    [result] = cli(*command, "--shift", "-1").json
    assert result["frames"] == 44
    assert result["overall"]["nss"] == pytest.approx(7.06, abs=0.02)
    assert (
        Record.model_validate_json(Path(result["path"]).read_text()).counts["frames with blank truth"] == 16
    )
    assert result["strata"]["time"]["night"]["frames"] == 44
    assert result["strata"]["kind"]["k"]["frames"] == 32
    assert sum(cell["frames"] for cell in result["strata"]["action"].values()) == 44


def test_stills_with_matlab_fixations_are_a_dataset(cli, shared):
    Path("labels.csv").write_text("first_frame,last_frame,size\n1,40,small\n41,100,large\n")
    command = ["run center --json --dataset folder --root", shared / "data/traffic-fixations/data"]
    command += data_options(fixations="eye_tracking_data/top-down attention", sigma=25, stills="true")
    [pictured] = cli(*command, *data_options(frames="traffic_images", only="frames")).json
    [both_sizes] = cli(*command, *data_options(labels="labels.csv", only="38-43")).json
    assert pictured["frames"] == 6
    assert pictured["overall"]["auc_judd"] > 0.5
    assert {name: cell["videos"] for name, cell in both_sizes["strata"]["size"].items()} == {
        "small": 2,
        "large": 3,
    }


def test_labels_from_real_gps_files_join_their_split(cli, shared):
    save_maps("own/test/{video}/{frame}.png", ("115", "220", "456", "1261"), (58, 174))
    assert cli("label -o own/labels.csv", shared / "data/bdda-gps").status == 0
    [result] = cli("run center --truth own --json").json
    assert result["frames"] == 8
    assert sum(cell["frames"] for cell in result["strata"]["action"].values()) == 4

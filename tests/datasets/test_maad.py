import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from datasets.miniature import ROWS, copy_the_picture, corner, marker, number_in, write_video

from drivegaze import open_dataset
from drivegaze.datasets.readers.maad import RUNS
from drivegaze.datasets.readers.maad_file import convert_maad

NAME = "att_aware_data_full/all_videos_subjects_tasks_gaze_data_dict.pkl"


def samples(event="Fixation"):
    """One sample on each frame's marker, one lost and one off the screen."""
    points = [np.multiply(corner(frame), 15) + 60 for frame in range(ROWS + 1)] + [(np.nan, 0), (-40, 9)]
    return pd.DataFrame(points, columns=["X", "Y"]).assign(
        frame_etg=0, frame_gar=[*range(ROWS + 1), 20, 20], event_type=event, code=0
    )


def write_pickle(root, content):
    (root / NAME).parent.mkdir(parents=True, exist_ok=True)
    (root / NAME).write_bytes(pickle.dumps(content))
    return root


@pytest.fixture
def root(tmp_path):
    subjects = {1: {"control": samples(), "blurred": samples()}, 2: {"control": samples()}}
    subjects[3] = {"control": samples("Saccade")}
    return write_pickle(tmp_path / "maad", (dict.fromkeys(map(int, RUNS), subjects), []))


def test_the_pickle_is_loaded_only_by_the_explicit_command(cli, root, small_annotations):
    scoring = "run center --json --dataset maad --root", root, "--annotations", small_annotations
    refused = cli(*scoring)
    assert refused.status == 2
    assert f"drivegaze convert-maad {root}" in refused.err
    converted = cli("convert-maad", root)
    assert converted.status == 0
    assert "can run code" in converted.err
    [result] = cli(*scoring).json
    assert (result["frames"], result["partial"]) == (2 * (ROWS - 16), False)
    assert result["overall"]["ig"] is not None


def test_a_pickle_that_asks_for_more_than_tables_is_refused(cli, tmp_path):
    class Intruder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    outcome = cli("convert-maad", write_pickle(tmp_path, Intruder()))
    assert outcome.status == 2
    assert "mkdir, which a table of gaze does not need" in outcome.err
    assert not (tmp_path / "made").exists()


def test_a_task_pools_its_subjects_fixations_on_the_screen(root, small_annotations):
    convert_maad(root)
    for task, subjects in (("control", 2), ("blurred", 1)):
        dataset = open_dataset("maad", root=root, annotations=small_annotations, task=task)
        assert dataset.variant.startswith(f"{task} task")
        assert np.count_nonzero(dataset.truth("53").frames == 20) == subjects


def test_the_pictures_come_from_dreyeve_and_line_up(cli, root, tmp_path, small_annotations):
    convert_maad(root)
    footage = tmp_path / "DREYEVE_DATA"
    for run in ("53", "60"):
        write_video(footage / run / "video_garmin.avi", [marker(number) for number in range(ROWS + 1)], 25)
    dataset = open_dataset("maad", root=root, annotations=small_annotations, dreyeve=footage)
    truth, pictures = dataset.truth("53"), dataset.pictures("53")
    for frame in dataset.numbers("53").tolist():
        x, y = truth.cells[truth.frames == frame][0] * 10 // 15
        assert number_in(pictures.fetch(frame)()) == frame
        assert marker(frame)[y, x]
    outcome = copy_the_picture(
        cli, "maad", root, "--annotations", small_annotations, "-D", f"dreyeve={footage}"
    )
    assert outcome.json[0]["frames"] == 2 * (ROWS - 16)


def test_the_papers_split_takes_the_last_fifth_of_every_chunk(root, annotations):
    convert_maad(root)
    dataset = open_dataset("maad", root=root, annotations=annotations, splits="chunks")
    assert dataset.videos == dataset.training.videos == list(RUNS)
    assert set(dataset.frames["frame"] % 750) == set(range(600, 750))
    assert set(dataset.training.frames["frame"] % 750) == set(range(600))


def test_the_audit_sets_lab_gaze_beside_road_gaze_on_their_common_runs(cli, root, small_annotations):
    convert_maad(root)
    found = cli("audit --json --dataset maad --root", root, "--annotations", small_annotations).json
    assert found["properties"]["videos"] == len(RUNS)
    assert found["gaze"]["all"]["saccade"] == pytest.approx(100 / 3)
    command = "audit --dataset dreyeve-gaze --by priority --figure gaze.svg --beside"
    assert cli(command, f"maad={root}", "--annotations", small_annotations).status == 0
    assert Path("gaze.svg").read_text().count("<!-- 7 videos -->") == 2  # dreyeve-gaze leaves run 6 out

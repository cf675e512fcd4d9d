import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drivegaze
from drivegaze.diagnostics.shortlist import Offer, Shortlists

FEW = "-d demo --every 16"
OWN = """
import numpy as np
from pathlib import Path
Path("was-run").touch()
def predict(clip):
    return np.random.normal(size=(9, 16)) * 4
"""


def assert_explained(outcome, *words):
    assert (outcome.status, [word for word in words if word not in outcome.err]) == (2, []), outcome.err


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo").subset(every=8)


def true_map(demo, video, frame):
    return demo.truth(video).pieces(np.array([frame]))[0].load().maps[0]


def test_a_run_gives_the_scores_of_evaluate_and_the_figures_of_single_maps(demo):
    def logits(clip):
        return 5 * np.random.default_rng(clip.frame).normal(size=(9, 16))

    found = drivegaze.diagnose(logits, demo, values="log", workers=3, count=3)
    frames, scores = found.frames, drivegaze.evaluate(logits, demo, values="log").scores
    pd.testing.assert_frame_equal(frames[scores.columns], scores)
    for row in frames[::9].itertuples():
        single = drivegaze.diagnose_map(logits(row), true_map(demo, row.video, row.frame), values="log")
        assert (row.missed, row.spurious, row.spread, row.peak_distance, row.edge) == pytest.approx(
            single[:5]
        )
        assert row.failure == single.failure
    assert found.shown["Worst frames"][0].row == frames["kld"].idxmax()

    table, strata = found.table("action"), frames.groupby("action", observed=True)
    assert table["missed"].to_dict() == pytest.approx(strata["missed"].mean().to_dict())
    assert table["spread"]["none"] == pytest.approx(np.exp(np.log(strata.get_group("none")["spread"]).mean()))
    # On the demo nearly every frame is in view, so this mean and its interval are those of the score.
    figures = found.subjects[0].figures((("action", "acc"),))
    assert figures["in_view"].interval == pytest.approx(figures["kld"].interval)


def test_two_subjects_show_their_largest_changes_with_the_maps_that_made_them(demo):
    def spoilt_on(*spoilt):
        def predict(clip):
            is_spoilt = (clip.video_id, clip.frame) == spoilt
            return np.roll(true_map(demo, clip.video_id, clip.frame), 30 * is_spoilt, axis=1)

        return predict

    found = drivegaze.diagnose(spoilt_on("test-02", 40), demo, against=spoilt_on("test-05", 8))
    assert found.summary()["gallery"] == {
        "Largest losses": [{"video": "test-02", "frame": 40}],
        "Largest gains": [{"video": "test-05", "frame": 8}],
    }
    true, old, new = found.shown["Largest losses"][0].maps
    expected = true_map(demo, "test-02", 40)
    assert true == pytest.approx(expected / expected.sum())
    assert old == pytest.approx(true)
    assert new == pytest.approx(np.roll(true, 30, axis=1))


def test_declared_values_leave_a_registered_model_beside_them_alone(demo):
    found = drivegaze.diagnose(lambda clip: -np.eye(4), demo, against="center", values="log", count=0)
    assert [each.result.record.card.values for each in found.subjects] == ["density", "log"]


def test_the_shortlist_is_the_same_in_any_order_and_shows_a_moment_once():
    demo, random = drivegaze.open_dataset("demo"), np.random.default_rng(0)
    merits, chosen = np.convolve(random.random(1290), np.ones(11), "valid").round(1), []
    for _ in range(4):
        shortlists = Shortlists(demo, [], 5)
        for rows in np.split(random.permutation(1280), 40):
            shortlists.add("", Offer(rows, merits[rows], 0 * rows, np.full(32, -1), lambda row: []))
        chosen.append([pick.row for pick in shortlists.picks()[""][(), ""]])
    assert chosen == [chosen[0]] * 4
    assert (len(chosen[0]), chosen[0][0]) == (5, merits.argmax())
    assert all(a // 160 != b // 160 or b - a >= 60 for a in chosen[0] for b in chosen[0] if a < b)


def test_a_stored_result_of_a_registered_model_is_made_again(cli):
    for shrinkage in (1, 1000):
        [stored] = cli(f"run task-prior {FEW} --option shrinkage={shrinkage} --json").json
    found = cli("diagnose task-prior@1 --count 1 --json", stored["path"]).json
    assert [each["name"] for each in found["subjects"]] == ["task-prior@1", "task-prior@2"]
    assert found["signature"] == stored["signature"]
    assert found["subjects"][1]["overall"]["figures"]["kld"] == stored["overall"]["kld"]
    assert_explained(
        cli("diagnose task-prior@1 --option shrinkage=5"), "do not give the scores of task-prior@1"
    )
    assert_explained(cli("diagnose task-prior@1 --signature 123"), "Unknown signature")
    assert_explained(cli("diagnose task-prior@1 -d demo --every 5"), "other data", "subset")


def test_a_records_own_code_runs_only_if_the_user_names_it(cli):
    Path("mine.py").write_text(OWN)
    [stored] = cli(f"run mine.py:predict {FEW} --values log --seed 3 --save kept --json").json
    Path("was-run").unlink()
    assert_explained(cli("diagnose mine@1"), "no predictions", "--predictions")
    from_files = cli("diagnose mine@1 --predictions kept --count 0 --json").json
    assert not Path("was-run").exists()
    assert cli("diagnose mine@1 --predictions mine.py:predict --count 0 --json").json == from_files
    assert from_files["subjects"][0]["overall"]["figures"]["kld"] == stored["overall"]["kld"]

    shutil.rmtree("diagnosis")
    shutil.copy("kept/test-01/000000.npy", "kept/test-01/000016.npy")
    assert_explained(cli("diagnose mine@1 --predictions kept"), "do not give the scores of mine@1")
    assert not Path("diagnosis").exists()


def test_an_option_that_could_name_code_is_not_taken_from_a_record(cli):
    path = Path(cli(f"run center {FEW} --json").json[0]["path"])
    path.write_text(json.dumps(json.loads(path.read_text()) | {"options": {"captioner": "theirs.py:Model"}}))
    assert_explained(cli("diagnose center@1"), "captioner=theirs.py:Model", "--option")


def test_own_files_with_blank_truth_and_no_pictures(cli):
    cue = np.zeros((20, 40))
    cue[8:12, 8:12] = 1
    for folder, maps in (("truth", [cue, 0 * cue, cue]), ("maps", [cue, cue, cue + cue[:, ::-1]])):
        Path(folder).mkdir()
        for number, image in enumerate(maps):
            np.save(f"{folder}/{number}.npy", image)
    Path("maps/predictions.json").write_text('{"epochs": 3}')
    assert "Distracted" in cli("diagnose maps --truth truth").out
    frames = pd.read_parquet("diagnosis/frames.parquet")
    assert frames["frame"].tolist() == [0, 2]
    assert frames["failure"].astype(object).fillna("good").tolist() == ["good", "distracted"]
    assert Path("diagnosis/.gitignore").read_text().endswith("\n*\n")
    Path("maps/2.npy").unlink()
    assert_explained(cli("diagnose maps --truth truth"), "map is missing")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("center", "Name the dataset"),
        (f"centre {FEW}", "Did you mean 'center'"),
        (f"no/such {FEW}", "no such file or folder"),
        (f"center {FEW} --metric kdl", "Did you mean 'kld'"),
        (f"center {FEW} --metric cider_r", "cider_r"),
        (f"center {FEW} --by weather", "Unknown axis"),
        (f"center {FEW} --count 201", "0 to 200"),
        (f"center {FEW} --predictions .", "once for each stored result"),
        (f"center constant-text {FEW}", "only maps and the other only texts"),
        (f"center center center {FEW}", "one subject or two"),
        (f"center {FEW} -o results/gallery", "inside the results folder"),
    ],
)
def test_bad_input_is_explained(cli, arguments, message):
    assert_explained(cli(f"diagnose {arguments}"), message)


def test_the_gallery_goes_into_no_other_results_folder_and_no_folder_in_use(cli):
    assert cli(f"run center {FEW} --results site").status == 0
    assert_explained(cli(f"diagnose center {FEW} -o site/pictures"), "inside the results folder")
    Path("notes").mkdir()
    Path("notes/.gitignore").write_text("mine")
    assert_explained(cli(f"diagnose center {FEW} -o notes"), "new or empty folder")

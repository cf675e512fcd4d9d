import random
import re
from pathlib import Path

import numpy as np
import pytest
from metrics.maps import oracle

import drivegaze
from drivegaze import InputError, ModelCard, Prediction
from drivegaze.datasets.demo.dataset import Demo
from drivegaze.datasets.means import reference_of
from drivegaze.running import models

FIVE_LINES = """\
import numpy as np

def predict(clip):
    print("chatter that must not reach the JSON")
    return clip.image.std(axis=2) + 1
"""


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo").subset(every=8)


def moving(clip):
    return np.random.default_rng(clip.frame).random((27, 48), np.float32)


class Batched:
    card = ModelCard(name="moving")

    def __init__(self, batch_size):
        self.batch_size, self.calls = batch_size, []

    def start_video(self):
        self.calls.append("start")

    def predict(self, clips):
        self.calls.append([(clip.video_id, clip.frame) for clip in clips])
        return [Prediction(moving(clip)) for clip in clips]


def test_a_newcomers_function_runs_from_its_file(cli):
    Path("my.py").write_text(FIVE_LINES)
    [result] = cli("run my.py:predict --dataset demo --every 8 --json").json
    assert (result["model"], result["version"], result["frames"]) == ("my", "1", 160)
    assert result["strata"]["action"]["none"].keys() == {"frames", "videos", "metrics"}
    record = drivegaze.Result.load(result["path"]).record
    assert record.card.inputs == ("video", "question")
    assert record.provenance.command == "drivegaze run my.py:predict --dataset demo --every 8"
    assert {"drivegaze", "python", "numpy", "numba"} <= record.provenance.versions.keys()


def test_a_runs_scores_equal_the_oracles(demo):
    reference = reference_of(demo.training)
    for row in drivegaze.evaluate(moving, demo).scores.iloc[::23].itertuples():
        maps, fixations, _ = next(iter(demo.read(row.video, np.array([row.frame])))).truth()
        expected = oracle.score(moving(row), maps[0], fixations[:, 1:], reference.baseline, reference.pool)
        assert {key: getattr(row, key) for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("batch_size", "workers"), [(1, 1), (7, 4), (500, 2)])
def test_the_numbers_are_the_same_for_any_batch_size_and_workers(demo, batch_size, workers):
    model = Batched(batch_size)
    assert (
        drivegaze.evaluate(model, demo, workers=workers).record.cells
        == drivegaze.evaluate(moving, demo).record.cells
    )
    batches = [call for call in model.calls if call != "start"]
    assert model.calls.count("start") == len(demo.videos)
    assert max(map(len, batches)) <= batch_size
    assert [clip for batch in batches for clip in batch] == list(
        zip(demo.frames["video"], demo.frames["frame"], strict=True)
    )


def test_a_reused_buffer_is_scored_as_it_was_at_each_frame(demo):
    buffer = np.empty((27, 48), np.float32)

    def reusing(clip):
        buffer[:] = moving(clip)
        return buffer

    assert drivegaze.evaluate(reusing, demo).record.cells == drivegaze.evaluate(moving, demo).record.cells


def test_a_random_model_depends_on_its_seed_and_on_nothing_else(demo):
    def noise(clip):
        return np.random.random((9, 16)) + random.random()

    def other_noise(clip):
        return np.random.random((3, 3))

    alone = drivegaze.evaluate(noise, demo).record.cells
    assert drivegaze.evaluate_all([other_noise, noise], demo)[1].record.cells == alone
    assert drivegaze.evaluate(noise, demo, seed=1).record.cells != alone


def test_the_truth_is_read_once_for_all_models(demo, monkeypatch):
    drivegaze.evaluate("mean-map", demo)
    asked, read = [], Demo.truth
    monkeypatch.setattr(Demo, "truth", lambda self, video: asked.append(video) or read(self, video))
    drivegaze.evaluate_all(["center", "mean-map", moving], demo)
    assert asked == demo.videos


def test_a_clip_holds_only_what_the_card_declares_and_no_future(demo):
    class Looking:
        card = ModelCard(name="looking", inputs=["video", "telemetry"], frames=3)

        def predict(self, clips):
            for clip in clips:
                expected = [max(clip.frame - back, 0) for back in (2, 1, 0)]
                assert [earlier.frame for earlier in clip.history] == expected
                assert (clip.video[0] == demo.pictures(clip.video_id).fetch(expected[0])()).all()
                assert clip.telemetry.speed >= 0
                with pytest.raises(InputError, match="does not declare"):
                    _ = clip.task
            return [np.ones(clip.shape) for clip in clips]

    assert drivegaze.evaluate(Looking(), demo.subset(limit=5)).frames == 5


def test_a_model_may_give_a_map_and_a_text_and_its_files_score_the_same(demo, tmp_path):
    def both(clip):
        return Prediction(
            moving(clip), {"what": "the lead vehicle ahead", "why": f"to keep gap {clip.frame % 3}"}
        )

    ran = drivegaze.evaluate(both, demo, save=tmp_path / "kept")
    assert {"kld", "cider_r", "why.meteor"} <= {
        key for key, value in ran.overall.items() if value is not None
    }
    scored = drivegaze.evaluate(tmp_path / "kept", demo)
    assert (ran.record.origin, scored.record.origin) == ("measured", "scored")
    assert scored.record.cells == ran.record.cells
    with pytest.raises(InputError, match="holds other files"):
        drivegaze.evaluate(moving, demo, save=tmp_path / "kept")


def test_a_fixed_map_is_saved_for_every_frame(demo, tmp_path):
    ran = drivegaze.evaluate("center", demo, save=tmp_path / "kept")
    assert len(list((tmp_path / "kept").rglob("*.npy"))) == len(demo.frames)
    assert drivegaze.evaluate(tmp_path / "kept", demo).overall == pytest.approx(ran.overall, abs=1e-9)


def test_a_stratums_texts_are_pooled_and_weighed_by_the_whole_split(demo):
    def describe(clip):
        return (
            f"Region 1: the {'lead' if clip.frame % 16 else 'waiting'} vehicle ahead. Reason 1: "
            "to keep a safe distance"
        )

    texts = [describe(row) for row in demo.frames.itertuples()]
    rows = np.flatnonzero(demo.frames["action"] == "dec")
    whole = drivegaze.score_texts(texts, demo.references())
    alone = drivegaze.score_texts([texts[row] for row in rows], [demo.references()[row] for row in rows])
    found = drivegaze.evaluate(describe, demo).table("action").loc["dec"]
    assert [found["bleu4"], found["meteor"]] == pytest.approx([alone.corpus["bleu4"], alone.corpus["meteor"]])
    assert found["cider_r"] == pytest.approx(whole.per_item["cider_r"][rows].mean())
    assert found["cider_r"] != pytest.approx(alone.corpus["cider_r"])


def test_the_floors_join_every_text_leaderboard(cli):
    Path("mute.py").write_text("def predict(clip):\n    return ''")
    [result] = cli("run mute.py:predict --dataset demo --every 8 --json").json
    assert (result["frames"], result["overall"]["meteor"], result["overall"]["rouge_l"]) == (160, 0, 0)
    table = cli("table --format markdown").out
    assert "constant-text" in table
    assert "shuffled-text" in table


def test_subsets_have_their_own_signature(cli):
    runs = [
        cli(f"run center --dataset demo --json {flags}").json[0]
        for flags in ("", "--videos TEST-2,test-01", "--every 4", "--limit 9")
    ]
    assert [run["frames"] for run in runs] == [1280, 320, 320, 9]
    assert [run["partial"] for run in runs] == [False, True, True, True]
    assert len({run["signature"] for run in runs}) == 4


def test_every_fault_of_a_run_is_listed_and_nothing_is_stored(cli):
    Path("bad.py").write_text(
        "import numpy as np\n"
        "def predict(clip):\n"
        "    bad = {3: np.full((4, 4), np.nan), 4: np.full((4, 4), np.nan), 9: -np.ones((4, 4)), 11: "
        "np.ones((4, 4, 3)), 12: None}\n"
        "    return bad.get(clip.frame, np.ones((4, 4))) if clip.video_id == 'test-02' else np.ones((4, 4))\n"
        "def crash(clip):\n"
        "    return np.ones((4, 4)) * (1 / (clip.frame - 5)) ** 2\n"
    )
    outcome = cli("run center bad.py:predict bad.py:crash --dataset demo")
    assert outcome.status == 2
    for expected in (
        "NaN",
        "test-02, frames 3-4",
        "negative",
        "frame 9",
        "colour",
        "missing",
        "ZeroDivisionError",
        "bad.py, line 6",
    ):
        assert expected in outcome.err
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run centre meanmap --dataset demo", r"Did you mean 'center'?(?s:.*)Did you mean 'mean-map'"),
        ("run center --dataset dmeo", "Did you mean 'demo'"),
        ("run center --dataset demo --protocol defualt", "Did you mean 'default'"),
        ("run center --dataset demo --split tset", "Did you mean 'test'"),
        ("run center --dataset demo --videos test-99", "Unknown video"),
        ("run center --dataset demo --every 0", "from 1 up"),
        ("run center --dataset demo --option sigma=3", "Unknown option"),
        ("run center center --dataset demo", "Two models are called"),
        ("run center", "Give either --dataset"),
        ("run absent.py:predict --dataset demo", "no such file"),
        ("run broken.py:predict --dataset demo", "could not be loaded: SyntaxError"),
        ("run fine.py --dataset demo", "fine.py:predict"),
        ("run fine.py:perdict --dataset demo", "Did you mean 'predict'"),
        ("run fine.py:Short --dataset demo", "Return one each"),
        ("run fine.py:predict --dataset demo", "does not declare"),
        ("run center --dataset dreyeve-gaze --annotations nowhere", "no such file or folder"),
        ("run center --dataset dreyeve-gaze --annotations .", "lacks these annotation files"),
        ("run center --dataset demo --results fine.py", "is a file"),
        ("score nowhere --dataset demo", "no such file or folder"),
        ("table", "holds no results"),
    ],
)
def test_bad_input_exits_with_2_and_a_remedy(cli, command, message):
    Path("broken.py").write_text("def predict(clip:")
    Path("fine.py").write_text(
        "from drivegaze import ModelCard\n"
        "def predict(clip): return clip.task\n"
        "class Short:\n"
        "    card = ModelCard(name='short')\n"
        "    def predict(self, clips): return []\n"
    )
    outcome = cli(command)
    assert outcome.status == 2
    assert re.search(message, outcome.err), outcome.err


def test_a_model_says_before_any_work_what_the_dataset_lacks(annotations):
    class Seeing:
        card = ModelCard(name="seeing", inputs=["video"])
        predict = None

    with pytest.raises(InputError, match="needs the input video, which lbw-gaze lacks"):
        drivegaze.evaluate(Seeing(), drivegaze.open_dataset("lbw-gaze", annotations=annotations))


def test_a_registered_model_is_refused_before_it_is_built(cli, monkeypatch):
    monkeypatch.setattr(models, "load_model", None)
    Path("truth").mkdir()
    np.save("truth/0.npy", np.eye(4))
    assert "deepgaze2e needs the input video" in cli("run DeepGaze2E --truth truth").err


def test_records_hold_no_secret_and_no_path(cli, tmp_path):
    Path("keyed.py").write_text(
        "import numpy as np\nfrom drivegaze import ModelCard\n"
        "class Model:\n"
        "    card = ModelCard(name='keyed')\n"
        "    def __init__(self, weights, api_key, url): pass\n"
        "    def predict(self, clips): return [np.ones((2, 2))] * len(clips)\n"
    )
    Path("w.bin").write_text("weights")
    options = "--option api_key=hunter2 --option url=https://me:hunter2@example.org/v1?key=hunter2"
    [result] = cli(
        f"run {tmp_path}/keyed.py:Model --dataset demo --limit 3 --json {options} --weights",
        tmp_path / "w.bin",
    ).json
    text = Path(result["path"]).read_text()
    assert "w.bin (sha256 " in text
    assert "hunter2" not in text
    assert str(tmp_path) not in text

"""Real processes are killed at chosen points, and the same command must end as if they had not been."""

import multiprocessing
import os
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import drivegaze
from drivegaze.cli import main
from drivegaze.common import files
from drivegaze.common.progress import log
from drivegaze.results.store import Store
from drivegaze.running import batches, runs, saved_work
from drivegaze.running.identity import inputs_digest
from drivegaze.running.saved_predictions import PredictionFolder
from drivegaze.running.saved_work import SavedWork

MODEL = """\
import os, signal, time
import numpy as np
from resume_helper import OFFSET

WEIGHTS = np.load("weights.npy")

def predict(clip):
    failure, _, place = os.environ.get("FAILURE", "").partition(" at ")
    if place == f"{clip.video_id}/{clip.frame}":
        if failure == "crash":
            raise RuntimeError("out of memory")
        time.sleep(1 if failure == "SIGKILL" else 0)  # for the frames before this to be scored
        os.kill(os.getpid(), getattr(signal, failure))
        time.sleep(30)
    with open("asked.log", "a") as log:
        print(f"{clip.video_id}/{clip.frame}", file=log)
    noise = np.random.default_rng(clip.frame) if predict.stateless else np.random
    return noise.random((9, 16)) + WEIGHTS + OFFSET + clip.image.mean() / 255

predict.stateless = os.path.exists("stateless")
predict.fingerprint = os.environ.get("REVISION", "")
"""
RUN = "run model.py:predict --truth data --json"
FRAMES = [f"{video}/{frame}" for video in "abcd" for frame in range(12)]


def save_picture(path, seed, shape=(9, 16)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)).save(path)


@pytest.fixture(autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would every process that these tests start."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def model(cli, monkeypatch, tmp_path):
    """Runs the command, and returns its outcome and the frames that the model was asked for."""
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    Path("model.py").write_text(MODEL)
    Path("resume_helper.py").write_text("OFFSET = 0")
    np.save("weights.npy", np.eye(9, 16))
    for seed, name in enumerate(FRAMES):
        save_picture(f"data/maps/{name}.png", seed)
        save_picture(f"data/frames/{name}.png", 100 + seed, (9, 16, 3))

    def run(flags=""):
        Path("asked.log").write_text("")
        return cli(f"{RUN} {flags}"), Path("asked.log").read_text().split()

    return run


def scores(outcome):
    return pd.read_parquet(Path(outcome.json[0]["path"]).with_suffix(".parquet"))


def assert_same(outcome, expected):
    pd.testing.assert_frame_equal(scores(outcome), scores(expected), check_exact=True)
    assert outcome.json[0]["overall"] == expected.json[0]["overall"]


def redone(asked):
    """The frames that were predicted in earnest, after the few that test the saved work."""
    return asked[4:]


def in_a_process(flags="", failure="", prepare=lambda: None):
    """The exit status of the command. The process is forked, which spares it seconds of imports."""

    def child():
        os.environ["FAILURE"] = failure
        files._sweep.cache_clear()
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
        prepare()
        main(shlex.split(f"{RUN} {flags}"))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    files._sweep.cache_clear()  # as in a new process
    return process.exitcode


def crash(model, flags="", at="c/5"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAILURE", f"crash at {at}")
        outcome, _ = model(flags)
    assert outcome.status == 2
    return outcome


def litter():
    return [str(path) for path in Path().rglob(".scratch*")] + list(map(str, Path().rglob("*.npz")))


@pytest.mark.parametrize(
    ("failure", "status", "at", "again_from"),
    [
        ("crash", 2, "c/5", "c/0"),
        ("SIGINT", 130, "c/5", "c/0"),
        ("SIGTERM", 143, "d/0", "d/0"),
        ("SIGKILL", -9, "a/3", "a/0"),
        ("SIGKILL", -9, "c/5", "c/0"),
    ],
)
def test_an_interrupted_run_goes_on_from_its_last_whole_video(model, failure, status, at, again_from):
    expected, _ = model("--results elsewhere")
    assert in_a_process(failure=f"{failure} at {at}", prepare=one_video_at_a_time) == status
    assert not Path("results").exists()
    outcome, asked = model()
    assert (asked if again_from == "a/0" else redone(asked)) == FRAMES[FRAMES.index(again_from) :]
    assert_same(outcome, expected)
    assert not litter()
    assert model()[1] == FRAMES  # a finished run leaves nothing to reuse


def one_video_at_a_time():
    """As for a model that takes any time at all."""
    batches._SECONDS_AT_RISK = 0


@pytest.mark.parametrize(
    ("failure", "at"), [("crash", "c/5"), ("SIGINT", "a/7"), ("SIGTERM", "c/5"), ("SIGKILL", "b/0")]
)
def test_a_stateless_model_goes_on_from_the_very_frame(model, failure, at):
    Path("stateless").touch()
    expected, _ = model("--results elsewhere")
    prepare = one_video_at_a_time if failure == "SIGKILL" else lambda: None
    assert in_a_process(failure=f"{failure} at {at}", prepare=prepare) != 0
    outcome, asked = model()
    assert redone(asked) == FRAMES[FRAMES.index(at) :]
    assert_same(outcome, expected)


def test_ctrl_c_ends_the_real_command_without_a_traceback(model):
    stopped = subprocess.run(
        [sys.executable, "-m", "drivegaze", *RUN.split()],
        env=os.environ | {"FAILURE": "SIGINT at c/5"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert stopped.returncode == 130
    assert stopped.stderr.endswith("The same command goes on from the work that was saved.\n")
    assert "Traceback" not in stopped.stderr
    assert redone(model()[1]) == FRAMES[24:]


def limit_files(most_bytes):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))


def disk_fills(during, killed):
    """The system refuses to write more, as on a full disk, or else kills the writer halfway."""

    def prepare():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        one_video_at_a_time()
        see_block, add = PredictionFolder.see_block, Store.add

        def keeping(self, block):
            if during == "keeping" and block.rows[0] == 30:
                time.sleep(1)  # for the frames before this to be saved
                limit_files(500)
            see_block(self, block)

        def storing(*arguments):
            time.sleep(1)
            limit_files(500)
            return add(*arguments)

        PredictionFolder.see_block, Store.add = keeping, storing

    return prepare


@pytest.mark.parametrize("killed", [False, True], ids=["full disk", "killed"])
@pytest.mark.parametrize(("during", "kept"), [("keeping", 24), ("storing", 48)])
def test_a_write_that_is_cut_short_costs_only_what_it_held(model, cli, during, kept, killed):
    expected, _ = model("--results elsewhere")
    status = in_a_process("--save kept --workers 1", prepare=disk_fills(during, killed))
    assert status == (-signal.SIGXFSZ if killed else 2)
    assert not list(Path("results").rglob("*@*"))
    assert "did not finish" in cli("score kept --truth data").err
    outcome, asked = model("--save kept")
    assert redone(asked) == FRAMES[kept:]
    assert_same(outcome, expected)
    assert_same(cli("score kept --truth data --json"), expected)
    assert not litter()


def test_a_full_disk_is_not_blamed_on_the_model(model, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full)
    outcome, _ = model("--save kept")
    assert f"{Path('kept/a/000000.npy')}: No space left on device" in outcome.err
    assert "model raised" not in outcome.err


def test_a_crash_says_what_is_kept_and_the_next_run_says_that_it_goes_on(model):
    assert "The work so far is kept: 24 of 48 frames. The same command goes on" in crash(model).err
    assert "going on after the 24 of 48 frames" in model()[0].err


def test_a_saved_prediction_that_is_lost_is_made_again(model):
    crash(model, "--save kept")
    Path("kept/a/000004.npy").write_bytes(b"")
    assert model("--save kept")[1] == ["b/0", "b/1", *FRAMES[:12], *FRAMES[24:]]


def replace_keeping_size_and_time(path, content):
    before = Path(path).stat()
    assert len(content) == before.st_size
    Path(path).write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "code": lambda: Path("model.py").write_text(MODEL.replace("+ OFFSET", "+ 2")),
    "imported code": lambda: replace_keeping_size_and_time("resume_helper.py", b"OFFSET = 1"),
    "weights": lambda: np.save("weights.npy", 2 * np.eye(9, 16)),
    "a picture": lambda: save_picture("data/frames/a/3.png", 0, (9, 16, 3)),
    "the truth": lambda: save_picture("data/maps/a/3.png", 0),
    "the fingerprint": lambda: os.environ.update(REVISION="2"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_saved_work_is_dropped_after_a_change(model, monkeypatch, change):
    monkeypatch.setenv("REVISION", "")
    crash(model)
    CHANGES[change]()
    outcome, asked = model()
    assert asked[-48:] == FRAMES
    assert_same(outcome, model("--results elsewhere")[0])


@pytest.mark.parametrize("flags", ["--seed 1", "--values scores", "--protocol scout"])
def test_saved_work_is_not_used_under_other_settings(model, flags):
    crash(model)
    assert model(flags)[1] == FRAMES


@pytest.mark.parametrize("stateless", [False, True])
@pytest.mark.parametrize(("change", "is_kept"), [(1e-7, True), (1e-2, False)])
def test_saved_work_allows_for_rounding_and_for_no_other_checkpoint(model, stateless, change, is_kept):
    if stateless:
        Path("stateless").touch()
    crash(model)
    np.save("weights.npy", np.eye(9, 16) * (1 + change))
    outcome, asked = model()
    assert ("it now gives other predictions" in outcome.err) != is_kept
    assert ("b/5" in redone(asked)) != is_kept


def test_a_model_with_a_fingerprint_is_taken_at_its_word(model, monkeypatch):
    monkeypatch.setenv("REVISION", "1")
    crash(model)
    assert model()[1] == FRAMES[24:]


def test_an_outage_while_saved_work_is_tested_loses_none_of_it(model):
    crash(model)
    crash(model, at="a/0")
    assert redone(model()[1]) == FRAMES[24:]


def test_a_cache_that_cannot_be_written_costs_only_the_saved_work(model, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    expected, _ = model("--results elsewhere")
    monkeypatch.setattr(saved_work.Scores, "save", full)
    assert "The work so far is kept" not in crash(model).err
    outcome, _ = model()
    assert "cannot be saved" in outcome.err
    assert_same(outcome, expected)


def test_saved_work_is_dropped_when_drivegaze_changes(model, monkeypatch):
    crash(model)
    monkeypatch.setattr(runs, "package_digest", lambda: "edited")
    assert model()[1] == FRAMES


def test_a_helper_that_is_imported_in_mid_run_counts_too(model, monkeypatch):
    monkeypatch.setenv("REVISION", "1")
    Path("model.py").write_text(
        MODEL.replace("from resume_helper import OFFSET", "").replace(
            "    noise =", "    from resume_helper import OFFSET\n    noise ="
        )
    )
    crash(model)
    Path("resume_helper.py").write_text("OFFSET = 1")
    assert model()[1] == FRAMES


def test_prediction_files_go_on_unless_one_changes(model, cli, monkeypatch):
    model("--save kept")

    def interrupted():
        with monkeypatch.context() as patch:
            patch.setattr(Store, "add", lambda *arguments: Path("absent/file").read_text())
            assert cli("score kept --truth data").status == 2

    interrupted()
    assert "going on after the 48 of 48" in cli("score kept --truth data").err
    interrupted()
    np.save("kept/a/000000.npy", np.eye(9, 16))
    assert "going on" not in cli("score kept --truth data").err


def test_saved_work_is_not_used_for_other_telemetry_or_questions():
    demo = drivegaze.open_dataset("demo")
    before = [inputs_digest(demo, [name]) for name in ("telemetry", "question")]
    demo.timeline("test-03").speed[7] += 1
    assert inputs_digest(demo, ["telemetry"]) != before[0]
    assert inputs_digest(demo, ["question"]) == before[1]
    demo.frames.loc[5, "question"] = "Why?"
    assert inputs_digest(demo, ["question"]) != before[1]


@pytest.mark.parametrize("seed", range(6))
def test_saved_work_damaged_anywhere_never_changes_the_numbers(model, seed):
    expected, _ = model("--results elsewhere")
    crash(model, at="d/5")
    random = np.random.default_rng(seed)
    for path in Path("cache/work").glob("*/*.npz"):
        content = bytearray(path.read_bytes())
        place = int(random.integers(len(content)))
        if seed % 3:
            content[place:] = bytes(len(content) - place) * (seed % 3 - 1)  # cut short, or zeroed
        else:
            content[place] ^= 1
        path.write_bytes(content)
    assert_same(model()[0], expected)


def test_a_second_run_says_that_it_waits_and_then_adds_nothing(model, monkeypatch):
    monkeypatch.setattr(files, "_SILENT_WAIT", 0.01)
    context = multiprocessing.get_context("fork")
    holding, waited = context.Event(), context.Event()

    def pause_while_saving():
        save = SavedWork.see_scores
        SavedWork.see_scores = lambda *arguments: (holding.set(), waited.wait(60), save(*arguments))

    first = context.Process(target=lambda: sys.exit(in_a_process(prepare=pause_while_saving)))
    first.start()
    assert holding.wait(60)
    warn = log.warning
    monkeypatch.setattr(log, "warning", lambda *words: (warn(*words), waited.set()))
    outcome, _ = model()
    first.join()
    assert first.exitcode == 0
    assert "Waiting for another run of the same model" in outcome.err
    assert [path.name for path in Path("results").rglob("*.json")] == ["model@1.json"]


def test_the_scratch_file_of_a_living_writer_is_left_alone(tmp_path):
    with files.replacing(tmp_path / "first") as scratch:
        scratch.write_text("whole")
        files._sweep.cache_clear()
        files.write_text(tmp_path / "second", "")
    assert (tmp_path / "first").read_text() == "whole"

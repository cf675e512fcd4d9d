import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

MODEL = """\
import os, signal, time
import numpy as np
from resume_helper import OFFSET

WEIGHTS = np.load("weights.npy")

def predict(clip):
    if clip.frame == 0:
        time.sleep(0.06)  # a video that took next to no time is saved only with the next
        with open("videos.log", "a") as log:
            print(clip.video_id, file=log)
    if (clip.video_id, clip.frame) == ("test-06", 120) and (failure := os.environ.get("FAILURE")):
        if failure == "crash":
            raise RuntimeError("out of memory")
        os.kill(os.getpid(), getattr(signal, failure))
        time.sleep(30)
    return np.random.random((9, 16)) + WEIGHTS + OFFSET
"""
RUN = "run model.py:predict --dataset demo --every 2 --json"


@pytest.fixture
def model(cli, monkeypatch):
    Path("model.py").write_text(MODEL)
    Path("resume_helper.py").write_text("OFFSET = 0")
    np.save("weights.npy", np.eye(9, 16))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(flags=""):
        """The result, and the videos that the model was asked for."""
        sys.modules.pop("resume_helper", None)
        Path("videos.log").write_text("")
        outcome = cli(f"{RUN} {flags}")
        return outcome, Path("videos.log").read_text().split()

    return run


def crash(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FAILURE", "crash")
        assert model()[0].status == 2


@pytest.mark.parametrize("failure", ["crash", "SIGINT", "SIGKILL"])
def test_an_interrupted_run_goes_on_where_it_stopped_and_gives_the_same_numbers(model, failure):
    [expected] = model("--results elsewhere")[0].json
    command = [sys.executable, "-m", "drivegaze", *RUN.split()]
    stopped = subprocess.run(
        command, env=os.environ | {"FAILURE": failure}, capture_output=True, text=True, check=False
    )
    assert stopped.returncode == {"crash": 2, "SIGINT": 130, "SIGKILL": -signal.SIGKILL}[failure]
    assert "Traceback" not in stopped.stderr
    assert not Path("results").exists()

    outcome, videos = model()
    assert videos[-3:] == ["test-06", "test-07", "test-08"]
    assert len(videos) <= (4 if failure == "SIGKILL" else 3)
    assert outcome.json[0]["strata"] == expected["strata"]
    assert len(model()[1]) == 8  # a finished run leaves nothing to reuse


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("model.py").write_text(MODEL.replace("+ OFFSET", "+ 2")),
        lambda: Path("resume_helper.py").write_text("OFFSET = 1"),
        lambda: np.save("weights.npy", 2 * np.eye(9, 16)),
    ],
    ids=["code", "imported code", "weights"],
)
def test_saved_work_is_dropped_when_the_model_changes(model, monkeypatch, change):
    crash(model, monkeypatch)
    change()
    assert len(model()[1]) == 8


@pytest.mark.parametrize("flags", ["--seed 1", "--values scores", "-D seed=1"])
def test_saved_work_is_dropped_when_the_settings_or_the_truth_change(model, monkeypatch, flags):
    crash(model, monkeypatch)
    assert len(model(flags)[1]) == 8


def test_damaged_saved_work_is_done_again(model, monkeypatch, tmp_path):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    [expected] = model("--results elsewhere")[0].json
    crash(model, monkeypatch)
    for part in tmp_path.glob("cache/work/*/part-*.npz"):
        part.write_bytes(part.read_bytes()[:100])
    assert model()[0].json[0]["strata"] == expected["strata"]

"""A real scheduler and two worker processes, on loopback. No GPU is used: only their names are handed out."""

import json
import os
import socket
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import drivegaze
from drivegaze import InputError, ModelCard
from drivegaze.running.cluster import connecting, gpus
from drivegaze.running.saved_work import SavedWork

distributed = pytest.importorskip("distributed")

import psutil  # noqa: E402

from drivegaze.running.cluster import dispatch, messages  # noqa: E402

MODEL = """\
import os, signal, time
import numpy as np
from drivegaze import ModelCard, Prediction
from cluster_helper import OFFSET

def note(name, *words):
    with open(name, "a") as log:
        print(*words, file=log)

class Model:
    card = ModelCard(name="own", inputs=["video"])

    def __init__(self):
        self.weights = np.load("weights.npy")
        note("loads.log", os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES"))

    def predict(self, clips):
        for clip in clips:
            if clip.frame == 0:
                note("videos.log", clip.video_id)
            if (clip.video_id, clip.frame) == ("test-06", 80):
                if os.path.exists("crash"):
                    raise RuntimeError("out of memory")
                if os.path.exists("kill"):
                    os.remove("kill")
                    os.kill(os.getpid(), signal.SIGKILL)
            yield np.random.random((9, 16)) + self.weights + OFFSET + clip.image.mean() / 255
"""


@pytest.fixture(scope="module")
def client():
    """The cluster that `--gpus 0,1` starts in a job that was given the machine's GPUs 4 and 7."""
    with (
        connecting._workers_on(["4", "7"]) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo").subset(every=16)


@pytest.fixture
def model(cli, monkeypatch):
    Path("model.py").write_text(MODEL)
    Path("cluster_helper.py").write_text("OFFSET = 0")
    np.save("weights.npy", np.eye(9, 16))
    return "model.py:Model"


def logged(name):
    lines = [line.split() for line in Path(name).read_text().splitlines()]
    Path(name).unlink()
    return lines


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert one.scores.equals(other.scores)
        assert one.record.model_dump(exclude={"provenance"}) == other.record.model_dump(
            exclude={"provenance"}
        )


def test_every_kind_of_model_gives_the_local_numbers_to_the_bit(client, demo, model):
    def function(clip):
        flags = ["at the start"] * (clip.frame == 0)
        return drivegaze.Prediction(np.random.random((5, 7)), f"the car in lane {clip.frame}", flags=flags)

    function.hub_revisions = {"some/one": "5f1c2ab"}
    drivegaze.evaluate(function, demo, save="files")
    models = [model, "task-prior", "shuffled-text", function, Path("files")]
    found = drivegaze.evaluate_all(models, demo, scheduler=client, save="kept")
    loads = logged("loads.log")
    assert sorted(gpu for _, gpu in loads) == ["4", "7"]  # once on each worker, and never here
    assert sorted(logged("videos.log")) == [[video] for video in demo.videos]
    assert_same(found, drivegaze.evaluate_all(models, demo))
    assert found[3].record.flags == {"at the start": len(demo.videos)}
    assert found[3].record.provenance.hub_revisions == function.hub_revisions
    assert drivegaze.evaluate(Path("kept/own"), demo).record.cells == found[0].record.cells


def test_all_that_drivegaze_starts_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    for process in processes:
        listening = [each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"]
        assert len(listening) >= 2  # Dask's own port, and HTTP
        assert set(listening) == {"127.0.0.1"}


def test_a_crashed_run_goes_on_and_the_workers_take_up_an_edit(client, cli, model):
    command = f"run {model} --dataset demo --every 16 --json"
    on_cluster = f"{command} --scheduler {client.scheduler.address}"
    [expected] = cli(f"{command} --results elsewhere").json
    Path("crash").touch()
    outcome = cli(on_cluster)
    assert "RuntimeError: out of memory" in outcome.err
    assert "The work so far is kept" in outcome.err
    Path("crash").unlink()
    logged("videos.log")
    assert cli(on_cluster).json[0]["strata"] == expected["strata"]
    after_the_check = {video for [video] in logged("videos.log")[2:]}
    assert {"test-06"} <= after_the_check <= {"test-06", "test-07", "test-08"}

    Path("cluster_helper.py").write_text("OFFSET = 10")
    edited = cli(on_cluster).json[0]["strata"]
    assert expected["strata"] != edited == cli(f"{command} --results elsewhere").json[0]["strata"]


def test_a_slow_stateless_model_is_saved_before_its_video_ends(client, cli, monkeypatch):
    Path("slow.py").write_text(
        "import os, time\nimport numpy as np\n"
        "def predict(clip):\n"
        "    if os.path.exists('slow'):\n"
        "        time.sleep(0.4)\n"
        "    return np.eye(4) + clip.frame\n"
        "predict.stateless = True\n"
    )
    command = f"run slow.py:predict --dataset demo --videos test-01 --scheduler {client.scheduler.address}"
    take = SavedWork.see_scores

    def interrupted(*arguments):
        take(*arguments)
        raise KeyboardInterrupt

    Path("slow").touch()
    with monkeypatch.context() as patch:
        patch.setattr(SavedWork, "see_scores", interrupted)
        assert cli(command).status == 130
    client.submit(int, workers=list(client.nthreads())[:1], pure=False).result(20)  # the task is given up
    client.submit(int, workers=list(client.nthreads())[1:], pure=False).result(20)
    Path("slow").unlink()
    saved = int(cli(command).err.split("going on after the ")[1].split()[0])
    assert 0 < saved < 10


def test_tiny_videos_go_in_few_tasks_and_the_dataset_is_sent_once(client, cli, monkeypatch):
    rows = [{"id": number, "references": [f"car {number}"]} for number in range(2000)]
    Path("truth.json").write_text(json.dumps(rows))
    dataset, submitted, submit = drivegaze.open_dataset("folder", root="truth.json"), [], client.submit
    monkeypatch.setattr(
        client, "submit", lambda call, *a, **k: submitted.append(call) or submit(call, *a, **k)
    )
    assert drivegaze.evaluate(lambda clip: "car", dataset, scheduler=client).frames == 2000
    assert submitted.count(bytes) == 2  # the job and the plan
    assert len(submitted) < 60


@pytest.mark.parametrize(
    ("changed", "subject"),
    [("truth/a/0.npy", "the truth"), ("files/a/0.npy", "the files of files"), ("pictures", "the inputs of")],
)
def test_a_worker_that_sees_other_files_is_refused(client, cli, monkeypatch, changed, subject):
    """The worker's working folder is a copy of ours, in which one file differs."""
    from PIL import Image

    for folder in ("here", "there"):
        for name in ("truth/a/0.npy", "files/a/0.npy"):
            Path(folder, name).parent.mkdir(parents=True)
            np.save(Path(folder, name), np.eye(4) + (folder == "there" and name == changed))
        Path(folder, "pictures/a").mkdir(parents=True)
        Image.new("RGB", (4, 4), "red" if folder == "here" else "blue").save(f"{folder}/pictures/a/0.png")
    monkeypatch.chdir("here")
    job_of, there = messages.Job.of, str(Path("../there").resolve())
    monkeypatch.setattr(
        messages.Job, "of", lambda *given: messages.Job(**vars(job_of(*given)) | {"folder": there})
    )
    dataset = drivegaze.open_dataset("folder", maps="truth", frames="pictures")
    model = (lambda clip: np.eye(4)) if changed == "pictures" else Path("files")
    with pytest.raises(InputError, match=f"differs from the rest of the run in {subject}"):
        drivegaze.evaluate(model, dataset, scheduler=client)


def test_a_worker_that_loaded_other_weights_is_refused(client, demo, model, monkeypatch):
    run = dispatch.Cluster.map

    def run_after_a_change(*arguments):
        np.save("weights.npy", 2 * np.eye(9, 16))
        return run(*arguments)

    monkeypatch.setattr(dispatch.Cluster, "map", run_after_a_change)
    with pytest.raises(InputError, match=r"differs from the rest of the run in what own predicts"):
        drivegaze.evaluate(model, demo, scheduler=client)


def test_a_worker_with_another_drivegaze_is_refused(client, demo, monkeypatch):
    monkeypatch.setattr(messages, "package_digest", lambda: "another")
    with pytest.raises(InputError, match="runs another version of drivegaze"):
        drivegaze.evaluate("center", demo, scheduler=client)


def test_a_model_that_cannot_be_loaded_or_sent_gets_a_clear_message(client, demo):
    class Locked:
        card, lock, predict = ModelCard(name="locked"), threading.Lock(), None

    with pytest.raises(InputError, match="Did you mean 'center'"):
        drivegaze.evaluate("centre", demo, scheduler=client)
    with pytest.raises(InputError, match="cannot be sent to the workers"):
        drivegaze.evaluate(Locked(), demo, scheduler=client)


def test_the_videos_of_a_killed_worker_are_done_again(client, demo, model):
    expected = drivegaze.evaluate(model, demo)
    logged("videos.log")
    Path("kill").touch()
    found = drivegaze.evaluate(model, demo, scheduler=client.scheduler.address)
    assert logged("videos.log").count(["test-06"]) == 2
    assert_same([found], [expected])
    client.wait_for_workers(2, timeout=60)  # it is started again


def test_a_cluster_without_workers_says_so(cli, monkeypatch):
    monkeypatch.setattr(dispatch, "SECONDS_WITHOUT_WORKERS", 0)
    scheduler = {"cls": distributed.Scheduler, "options": connecting._LOOPBACK | {"port": 0}}
    with distributed.SpecCluster({}, scheduler) as empty:
        outcome = cli(f"run center --dataset demo --scheduler {empty.scheduler_address}")
    assert outcome.status == 2
    assert "has had no workers" in outcome.err


def test_a_scheduler_that_does_not_answer_says_so(cli, monkeypatch):
    monkeypatch.setattr(connecting, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = cli(f"run center --dataset demo --scheduler 127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.status == 2
    assert "No Dask scheduler answers" in outcome.err


def test_without_dask_the_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in cli("run center --dataset demo --gpus all").err


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [("all", ["4", "7", "9"]), ("2, 0", ["9", "4"]), ("cuda:1,CUDA:1", ["7", "7"]), ([1], ["7"])],
)
def test_gpus_are_numbered_among_those_that_the_job_was_given(monkeypatch, wanted, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7,9")
    assert gpus.chosen_gpus(wanted) == expected


def test_gpus_are_otherwise_those_that_the_driver_lists(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="finds no NVIDIA GPU"):
        gpus.chosen_gpus("all")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert gpus.chosen_gpus("all") == ["GPU-a", "GPU-b"]
    with pytest.raises(InputError, match="numbers from 0 to 1"):
        gpus.chosen_gpus("0,2")

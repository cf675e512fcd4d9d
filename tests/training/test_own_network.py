"""`train file.py:Net`, and `run` with its checkpoint."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from own_files import save
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close

import drivegaze
from drivegaze.plugins import FrameStore
from drivegaze_baselines.training.loop import Loop

BRIEFLY = "-d demo --device cpu --every 40 --epochs 1 --option validation_frames=8 --option size=[18,32]"
NETWORKS = """
import torch
from torch import nn
from drivegaze import ModelCard
from layers import convolution

class Net(nn.Sequential):
    def __init__(self, width=4):
        super().__init__(convolution(3, width), nn.ReLU(), nn.Dropout(0.2), convolution(width, 1))

net = Net()

class Driven(nn.Module):
    card = ModelCard(name="driven", inputs=["task", "telemetry"], frames=3, spacing=0.4)

    def __init__(self, size):
        super().__init__()
        self.size, self.first, self.gain = size, nn.LazyConv3d(1, (3, 1, 1)), nn.Linear(24, 1)
        self.tied = self.gain

    def forward(self, clips, task, telemetry):
        assert clips.shape[1:] == (3, 3, *self.size) and clips.dtype == torch.float32 and clips.max() <= 1
        return self.first(clips) * self.tied(torch.cat([task, telemetry], 1))[..., None, None, None]

class OfClips(nn.Module):
    def __init__(self, weights=None):
        super().__init__()
        self.floor = float(open(weights).read()) if weights else 1.0

    def forward(self, clip):
        return clip.image.std(axis=2) + self.floor

class Routed(Net):
    card = ModelCard(name="routed", inputs=["route"])

colours, wrong, frozen = nn.Conv2d(3, 3, 1), nn.Conv2d(4, 1, 1), Net().requires_grad_(False)
function = lambda clip: clip
"""


@pytest.fixture(autouse=True)
def files(cli):
    save("own.py", NETWORKS)
    save("layers.py", "import torch\nconvolution = lambda *sides: torch.nn.Conv2d(*sides, 3, padding=1)\n")


def overall(cli, arguments):
    return cli(f"run {arguments} -d demo --every 40 --json").json[0]["overall"]


def test_three_layers_beat_the_mean_map(cli):
    layers = "Conv2d(3, 16, 5, 2, 2), ReLU(), Conv2d(16, 16, 5, 1, 2), ReLU(), Conv2d(16, 1, 5, 1, 2)"
    save("three.py", f"from torch.nn import *\nNet = Sequential({layers})")
    cli("train three.py:Net -d demo --every 8 --option size=[54,96] --option validation_frames=32")
    trained, prior = (
        overall(cli, each) for each in ("three.py:Net --weights net-demo.safetensors", "mean-map")
    )
    assert trained["kld"] < prior["kld"]
    assert trained["cc"] > prior["cc"]


def test_the_checkpoint_holds_only_tensors_and_json_and_brings_its_options(cli):
    account = cli(f"train own.py:Net {BRIEFLY} --option width=6 --shots 9 --by action -o w --json").json
    with safe_open("w", "pt") as file:
        [header] = map(json.loads, file.metadata().values())
    assert (header["options"], header["notes"]["size"]) == ({"width": 6}, [18, 32])
    predictor = drivegaze.load_model("own.py:Net", weights="w")
    assert (predictor.card.regime, predictor.card.training_data) == ("few-shot", ("demo/train",))
    assert predictor.network[0].out_channels == 6
    assert account["training"]["frames"] == 9


def test_a_run_scores_what_was_validated(cli):
    """At the truth's size, the validation loss is the benchmark's KLD, but for targets in half precision."""
    account = cli(f"train own.py:Driven {BRIEFLY} --option size=[54,96] -o w --json").json
    validation = drivegaze.open_dataset("demo", split="val").thinned(8)
    results = [
        drivegaze.evaluate("own.py:Driven", validation, options={"weights": "w", "batch_size": batch_size})
        for batch_size in (1, 3)
    ]
    assert results[0].record.card.inputs == ("video", "task", "telemetry")
    for result in results:
        assert result.overall["kld"] == pytest.approx(account["epochs"][0]["validation_loss"], abs=1e-3)


def test_the_seed_decides_the_weights_of_a_module_that_its_file_builds(cli):
    for output, seed in {"first": 1, "again": 1, "other": 2}.items():
        cli(f"train own.py:net {BRIEFLY} --learning-rate 1e-9 -o {output} --seed {seed}")
    first, again, other = (load_file(name)["0.weight"] for name in ("first", "again", "other"))
    assert first.equal(again)
    assert not first.allclose(other, atol=1e-3)


def test_a_stopped_run_goes_on_to_the_same_weights_but_not_with_other_code(cli, monkeypatch):
    command, step = f"train own.py:Net {BRIEFLY} --epochs 2 --balance action --save-every 0 -o", Loop.step

    def stopping(loop, batches):
        if loop.progress.steps == 5:
            raise KeyboardInterrupt
        return step(loop, batches)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "step", stopping)
        assert cli(command, "stopped").status
    source = Path("layers.py").read_text()
    save("layers.py", source.replace("padding=1", "padding=2"))
    assert "differs in: code" in cli(command, "stopped").err
    save("layers.py", source)
    assert "Going on from step 5" in cli(command, "stopped").err
    cli(command, "whole")
    assert_close(load_file("stopped"), load_file("whole"), atol=0, rtol=0)


def test_damage_to_the_cache_within_an_epoch_changes_no_weight(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    command, step = f"train own.py:Net {BRIEFLY} --batch-size 4 -o", Loop.step
    cli(command, "sound")

    def damaging(loop, batches):
        for path in Path("cache/training").glob("*.arrays") if loop.progress.steps == 2 else ():
            with path.open("r+b") as file:
                file.write(bytes(path.stat().st_size // 2))
        return step(loop, batches)

    monkeypatch.setattr(Loop, "step", damaging)
    assert "damaged or gone" in cli(command, "damaged").err
    assert_close(load_file("damaged"), load_file("sound"), atol=0, rtol=0)


def test_balance_trains_on_each_stratum_as_often(cli, monkeypatch):
    seen, read = [], FrameStore.read

    def noting(store, position, kind, frame=None):
        seen.extend([store.frames["action"].iloc[position]] * (kind == "target" and len(store) > 8))
        return read(store, position, kind, frame)

    monkeypatch.setattr(FrameStore, "read", noting)
    settings = "--every 8 --balance Action --batch-size 200 --option clips_per_epoch=1200 --json"
    assert cli(f"train own.py:Net {BRIEFLY} {settings}").json["recipe"]["balance"] == "action"
    assert np.unique(seen, return_counts=True)[1] == pytest.approx([200] * 6, abs=45)  # 3.5 sigma


def test_a_class_in_memory_trains_and_a_plain_state_dict_runs():
    class Net(nn.Conv2d):
        size = (18, 32)

        def __init__(self):
            super().__init__(3, 1, 1)

    demo = drivegaze.open_dataset("demo", split="train").subset(limit=8)
    drivegaze.train(Net, demo, "w", epochs=1, device="cpu")
    torch.save(load_file("w"), "plain.pt")
    ours, plain = (drivegaze.evaluate(drivegaze.load_model(Net, weights=w), demo) for w in ("w", "plain.pt"))
    assert ours.overall == plain.overall
    assert (ours.model, ours.record.card.regime, plain.record.card.regime) == ("Net", "full", "undeclared")


def test_a_module_that_takes_clips_still_gets_them(cli):
    save("floor.txt", "1")
    assert overall(cli, "own.py:OfClips --weights floor.txt") == overall(cli, "own.py:OfClips")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train own.py:function", "Name a torch module"),
        ("train own.py:Drivn", "Did you mean 'Driven'"),
        ("train own.py:Net --option widht=3", "Did you mean 'width'"),
        ("train own.py:Net --option width=wide", "could not be built: TypeError"),
        ("train own.py:Net --option size=[0,3]", "option size"),
        ("train own.py:net --option width=3", "is not a class"),
        ("train own.py:Net --backbone vgg", "built-in models"),
        ("train own.py:Net --balance acton", "Did you mean 'action'"),
        ("train own.py:Net --log tensorbored", "Did you mean 'tensorboard'"),
        ("train own.py:Net --log aim", "pip install aim"),
        ("train own.py:Net --learning-rate 1e30", "own.Net diverged"),
        ("train own.py:Routed", "declares the input route"),
        ("train own.py:colours", "returned the shape (2, 3, 18, 32)"),
        ("train own.py:wrong", "failed on pictures of the shape (2, 3, 18, 32): RuntimeError"),
        ("train own.py:frozen", "nothing to learn"),
        ("run own.py:Net", "give its checkpoint as --weights"),
        ("run own.py:Net --weights absent", "absent: no such file"),
        (
            "run own.py:Net --weights other.pt",
            'other.pt: does not fit own.Net. Missing key(s) in state_dict: "0.w',
        ),
        ("run own.py:Net --weights whole.pt", "holds pickled code"),
    ],
)
def test_bad_requests_are_refused(command, message, cli):
    torch.save(nn.Linear(1, 1).state_dict(), "other.pt")
    torch.save(nn.Linear(1, 1), "whole.pt")
    verb, model, *more = command.split()
    done = cli(f"{verb} {model} {BRIEFLY if verb == 'train' else '-d demo --limit 1'}", *more)
    assert done.status == 2
    assert message in " ".join(done.err.split())


def test_tensorboard_and_wandb_get_the_losses(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    pytest.importorskip("wandb")
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    offline |= {f"WANDB_X_DISABLE_{part}": "true" for part in ("STATS", "META", "MACHINE_INFO")}
    offline |= {f"WANDB_{kind}_DIR": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA")}
    arguments = f"train own.py:Net {BRIEFLY} --epochs 2 --log tensorboard --log wandb --json".split()
    command = [sys.executable, "-m", "drivegaze", *arguments]
    epochs = json.loads(subprocess.check_output(command, env=os.environ | offline))["epochs"]

    board = events.EventAccumulator("logs/net-demo/drivegaze").Reload()
    [run] = Path("logs/net-demo/wandb").glob("offline-run-*/*.wandb")
    for key in ("training_loss", "validation_loss"):
        assert [each.step for each in board.Scalars(key)] == [4, 8]
        assert [each.value for each in board.Scalars(key)] == pytest.approx([each[key] for each in epochs])
        assert all(repr(each[key]).encode() in run.read_bytes() for each in epochs)  # it keeps JSON text
    steps = [each.value for each in board.Scalars("step_loss")]
    assert np.mean(steps[:4]) == pytest.approx(epochs[0]["training_loss"])

import json
import os
import socket
import subprocess
import sys
import time
import tracemalloc

import pytest
import torch
from gaze.footage import SMALL, flags
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from torchvision.models import vgg

import drivegaze
from drivegaze import InputError
from drivegaze.running.training import train
from drivegaze_baselines.gaze.checkpoints import load_with_notes
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.training import start_from
from drivegaze_baselines.imaging import imagenet_scaled
from drivegaze_baselines.training.examples import Examples
from drivegaze_baselines.training.loop import Loop

BRIEFLY = "--dataset demo --device cpu --limit 16 --epochs 1 --batch-size 4 --option validation_frames=4"
COMMAND = [sys.executable, "-m", "drivegaze"]


def briefly(name, more=""):
    return ["train", name, *f"{BRIEFLY} {more}".split(), *flags(SMALL[name])]


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo", split="train")


def test_a_checkpoint_records_its_training_and_run_shows_it(cli):
    account = cli("", *briefly("vinet", "--json --seed 3")).json
    _, notes = load_with_notes("vinet", "vinet-demo.safetensors")
    assert notes["training"] == account["training"]
    assert (notes["training"]["frames"], notes["training"]["synthetic"], notes["seed"]) == (16, True, 3)
    assert notes["validation"]["split"] == "val"
    assert notes["recipe"]["learning_rate"] == 1e-4
    [result] = drivegaze.evaluate_all(
        ["vinet"], drivegaze.open_dataset("demo").subset(limit=1), options={"weights": account["path"]}
    )
    card = result.record.card
    assert (card.training_data, card.regime, card.frames, card.untrained) == (
        ("demo/train",),
        "full",
        16,
        False,
    )


def test_a_listed_subset_is_few_shot_and_adds_to_the_earlier_training(cli, tmp_path):
    cli("", *briefly("cdnn", "-o first"))
    (tmp_path / "shots.csv").write_text("video,frame\ntrain-01,3\ntrain-01/9\n\n")
    account = cli(
        "train cdnn -d demo --subset shots.csv --weights first --epochs 1 --json",
        *flags({"validation_frames": 4}),
    ).json
    assert (account["regime"], account["training"]["frames"], account["size"]) == ("few-shot", 2, [24, 40])
    assert account["start"]["weights"].startswith("first (sha256 ")
    assert drivegaze.load_model("cdnn", weights=account["path"]).card.regime == "few-shot"


def test_deepgaze_keeps_the_centre_bias_of_its_training_data(cli):
    done = cli("", *briefly("deepgaze1"))
    assert "never trains its backbones" in done.err
    template = open_model("deepgaze1", "deepgaze1-demo.safetensors").network.template
    assert template.exp().sum() == pytest.approx(1, abs=1e-4)
    assert template[0, 0] < template.max() - 5


def test_the_seed_decides_the_weights(cli):
    for output, seed in {"first": 1, "again": 1, "other": 2}.items():
        cli("", *briefly("cdnn", f"-o {output} --seed {seed}"))
    first, again, other = (load_file(name)["output.weight"] for name in ("first", "again", "other"))
    assert first.equal(again)
    assert not first.equal(other)


def test_the_best_epoch_is_kept_and_a_plateau_lowers_the_rate_then_stops(demo, tmp_path, monkeypatch):
    losses, seen = iter([3.0, 1.0, 2.0, 2.0, 2.0, 0.0]), []

    def validate(loop, examples):
        seen.append((loop.model.network.output.weight.clone(), loop.optimizer.param_groups[0]["lr"]))
        return next(losses)

    monkeypatch.setattr(Loop, "_validate", validate)
    settings = {"options": SMALL["cdnn"], "patience": 3, "plateau": 1, "device": "cpu"}
    account = train("cdnn", demo.subset(limit=20), tmp_path / "best", **settings)
    assert (len(account["epochs"]), account["best_epoch"]) == (5, 2)
    assert [rate for _, rate in seen] == pytest.approx([1e-3] * 4 + [1e-4])
    assert load_file(tmp_path / "best")["output.weight"].equal(seen[1][0])
    assert (account["training"]["frames"], account["validation"]["frames"]) == (18, 2)  # none was given


def test_a_killed_run_goes_on_to_the_same_weights(cli, tmp_path):
    arguments = briefly("mlnet", "--limit 96 --epochs 2 --json")
    state = tmp_path / "killed.resume"
    with subprocess.Popen([*COMMAND, *arguments, "-o", "killed", "--save-every", "0"]) as process:
        while not state.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert "differs in: learning_rate" in cli("", *arguments, "-o", "killed", "--learning-rate", 0.5).err
    resumed, whole = (cli("", *arguments, "-o", output) for output in ("killed", "whole"))
    assert "Going on from step" in resumed.err
    assert resumed.json["epochs"] == whole.json["epochs"]
    assert_close(load_file("killed"), load_file("whole"), atol=0, rtol=0)
    assert not state.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named as on Linux")
def test_two_processes_learn_what_one_does(cli):
    arguments = briefly("deepgaze1", "--epochs 2 --json --option optimizer=sgd --learning-rate 0.1")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
    group |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
    processes = [
        subprocess.Popen(
            [*COMMAND, *arguments, "-o", "two"],
            env=os.environ
            | {key: str(value) for key, value in (group | {"RANK": rank, "LOCAL_RANK": rank}).items()},
            stdout=subprocess.PIPE,
        )
        for rank in (0, 1)
    ]
    try:
        first, second = (process.communicate(timeout=300)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    one, two = cli("", *arguments, "-o", "one").json, json.loads(first)
    assert (two["processes"], second) == (2, b"")
    assert one["epochs"][1]["validation_loss"] != pytest.approx(one["epochs"][0]["validation_loss"], rel=1e-4)
    assert two["epochs"][1] == pytest.approx(one["epochs"][1], rel=1e-5)
    assert_close(load_file("two"), load_file("one"))


def test_mixed_precision_is_recorded_and_keeps_float32_weights(cli):
    reduced, exact = (
        cli("", *briefly("cdnn", f"--limit 4 --json -o {each} --precision {each}")).json
        for each in ("bfloat16", "float32")
    )
    assert reduced["precision"] == "bfloat16"
    assert reduced["epochs"][0] != exact["epochs"][0]
    assert reduced["epochs"][0] == pytest.approx(exact["epochs"][0], rel=0.05)
    assert load_file("bfloat16")["output.weight"].dtype == torch.float32


def test_examples_are_not_held_in_memory(demo):
    model = open_model("cdnn", None)
    examples = Examples(model, demo.subset(limit=100))
    examples.example(0)
    tracemalloc.start()
    for position in range(100):
        examples.example(position)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * 3 * 192 * 320  # the bytes of ten pictures


@pytest.mark.parametrize("name", ["mlnet", "mlnet-port"])
def test_a_classifier_from_the_hub_sees_what_it_was_trained_on(name, tmp_path, monkeypatch):
    classifier = vgg.make_layers([step if step == "M" else step // 8 for step in vgg.cfgs["D"]])
    save_file(classifier.state_dict(prefix="features."), tmp_path / "model.safetensors")
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda repo, file: asked.append(repo) or tmp_path / file
    )
    model = open_model(name, None, **SMALL[name])
    start_from(model, ["timm/vgg16.tv_in1k"])
    picture = torch.randint(256, (3, 8, 8), dtype=torch.uint8)
    assert asked == ["timm/vgg16.tv_in1k"]
    # VGG's mean colour is ImageNet's to within half a level of 255.
    assert_close(
        model.network.features[:4](model.scaled(picture)),
        classifier[:4](imagenet_scaled(picture)),
        atol=0.01,
        rtol=0,
    )
    model.save(tmp_path / "own.safetensors", {})
    trained = drivegaze.load_model(name, weights=tmp_path / "own.safetensors")
    assert trained.hub_revisions == {"timm/vgg16.tv_in1k": tmp_path.name}
    with pytest.raises(InputError, match="fits no backbone"):
        start_from(open_model(name, None, width=16), [str(tmp_path / "model.safetensors")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--epochs 0", "training setting epochs"),
        ("--option optimizer=lion", "'adam' or 'sgd'"),
        ("--option seed=1", "flag of its own"),
        ("-o taken", "taken: exists already"),
        ("-o .", "is a folder"),
        ("-o broken", "broken.resume: the state of an unfinished run is damaged"),
        ("--subset taken", "taken: 1 line with no frame in demo/train: test-01/3"),
        ("--subset absent", "absent: No such file"),
        ("--backbone taken", "no backbone"),
        ("--learning-rate 1e30", "cdnn diverged"),
    ],
)
def test_bad_requests_are_refused(arguments, message, cli, tmp_path):
    for name in ("taken", "broken.resume"):
        (tmp_path / name).write_text("test-01/3")
    done = cli("", *briefly("cdnn", arguments))
    assert done.status == 2
    assert message in done.err
    assert (tmp_path / "taken").read_text() == "test-01/3"


def test_what_cannot_be_trained_says_so(cli, demo, tmp_path):
    assert "has no trainer" in cli("train mean-map -d demo").err
    stills = demo.subset(limit=4)
    stills.has_clips = False
    with pytest.raises(InputError, match="reads clips of 16 frames"):
        train("scout", stills, tmp_path / "never")


def test_accelerates_mixed_precision_is_taken_as_the_precision(tmp_path):
    """Accelerate's own autocast would also cover the loss, and CDNN's refuses that on a GPU."""
    script = """
import json, torch, drivegaze
from drivegaze_baselines.gaze import losses
plain = losses.binary_cross_entropy
def checked(*maps):
    assert not torch.is_autocast_enabled("cpu")
    return plain(*maps)
losses.binary_cross_entropy = checked
options = {"size": [16, 16], "validation_frames": 2}
print(json.dumps(drivegaze.train("cdnn", "demo", "out.safetensors", options=options, every=160, epochs=1)))
"""
    environment = os.environ | {"ACCELERATE_MIXED_PRECISION": "bf16"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, check=True
    )
    assert json.loads(done.stdout)["precision"] == "bfloat16"

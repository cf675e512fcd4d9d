"""`probe` on tiny random backbones, and the head that ships on real stills."""

import shutil

import numpy as np
import pytest
import torch
import transformers

import drivegaze
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.probe.backbone import Backbone
from drivegaze_baselines.probe.model import SHIPPED

TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "patch_size": 4,
    "image_size": 16,
}
SMALL = "--option size=[52,96] --option width=16 --option heads=1 --option validation_frames=16"


def saved_backbone(folder, kind="Dinov2", seed=0):
    torch.manual_seed(seed)
    config = getattr(transformers, f"{kind}Config")(**TINY, intermediate_size=32)
    getattr(transformers, f"{kind}Model")(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return saved_backbone(tmp_path_factory.mktemp("backbones") / "tiny")


def test_it_learns_and_computes_each_pictures_features_once(cli, backbone, monkeypatch):
    calls, features = [], Backbone.features
    monkeypatch.setattr(Backbone, "features", lambda *given: calls.append(1) or features(*given))
    assert cli(f"train probe -d demo {SMALL} --every 16 --epochs 4 --backbone", backbone).status == 0
    assert len(calls) == 2 * (160 + 16)  # two sizes, each of a picture with its mirror image
    [probe] = cli("run probe -d demo --every 16 --weights probe-demo.safetensors --json").json
    [prior] = cli("run mean-map -d demo --every 16 --json").json
    assert (probe["model"], probe["backbone"]) == ("probe-tiny", "tiny")
    assert probe["overall"]["kld"] < prior["overall"]["kld"] - 0.2


def test_it_takes_clips_task_and_telemetry(cli, backbone):
    inputs = "--option frames=2 --option spacing=0.4 --option inputs=task,telemetry"
    assert cli(f"train probe -d demo {SMALL} {inputs} --every 64 --epochs 1 --backbone", backbone).status == 0
    model = drivegaze.load_model("probe", weights="probe-demo.safetensors")
    assert (model.card.name, model.card.frames) == ("probe-tiny-task-telemetry-clips", 2)
    assert model.card.inputs == ("video", "task", "telemetry")
    demo = drivegaze.open_dataset("demo").subset(["test-01"], limit=25)
    whole, sparse = (drivegaze.evaluate(model, each).scores["kld"] for each in (demo, demo.subset(every=6)))
    assert sparse.tolist() == pytest.approx(whole[::6].tolist(), abs=1e-6)
    demo.timeline("test-01").speed[:] += 10
    del vars(demo.timeline("test-01"))["_measured_motion"]
    assert np.abs(drivegaze.evaluate(model, demo).scores["kld"] - whole).max() > 1e-5


@pytest.mark.parametrize("kind", ["Dinov2", "Dinov2WithRegisters", "ViT", "ViTMAE", "CLIPVision"])
def test_features_come_patch_by_patch_from_any_vision_transformer(kind, tmp_path):
    frozen = Backbone(str(saved_backbone(tmp_path, kind)), Placement.chosen("cpu"))
    pictures = torch.full((2, 3, 24, 40), 128, dtype=torch.uint8)
    pictures[1, :, 8:12, 28:32] = torch.randint(256, (3, 4, 4))
    plain, marked = frozen.features(pictures, (6, 10)).float()
    assert plain.shape == (60, 5 * 16)  # five layers of each patch
    assert (marked - plain).norm(dim=1).argmax() == 2 * 10 + 7


def test_a_head_runs_only_on_the_backbone_that_it_was_trained_on(cli, backbone, tmp_path):
    shutil.copytree(backbone, "here")
    cli(f"train probe -d demo {SMALL} --every 64 --epochs 1 --backbone here -o head.safetensors")
    run = "run probe -d demo --limit 2 --weights head.safetensors"
    before = cli(f"{run} --json").json
    shutil.move("here", "there")
    assert cli(f"{run} --option backbone=there --json").json == before
    assert (
        "has other weights"
        in cli(f"{run} --option backbone={saved_backbone(tmp_path / 'other', seed=1)}").err
    )
    assert "not a checkpoint of probe" in cli("run probe -d demo --weights there/model.safetensors").err


def test_a_backbone_without_one_grid_of_patches_is_refused(cli):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])
    transformers.ResNetModel(config).save_pretrained("convolutional")
    assert "no single grid of patches" in cli("train probe -d demo --backbone convolutional").err


def test_the_shipped_head_runs_with_no_options(shared):
    assert SHIPPED.stat().st_size < 2_000_000
    root = shared / "data/traffic-fixations"
    stills = drivegaze.open_dataset("traffic-stills", root=root, split="val", partial=True).subset(["25"])
    probe, prior = drivegaze.evaluate_all(["probe", "center"], stills)
    assert probe.record.card.training_data == ("traffic-stills/train",)
    [(backbone, commit)] = probe.record.provenance.hub_revisions.items()
    assert (backbone, len(commit)) == (probe.record.card.backbone, 40)
    assert probe.overall["kld"] < prior.overall["kld"] / 2

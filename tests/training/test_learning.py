"""That the models learn. docs/training.md has the longer runs."""

from functools import partial

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from gaze.footage import SMALL, clips_of, flags
from scipy.ndimage import gaussian_filter
from torch.utils.data import default_collate

import drivegaze
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.gaze.catalog import gaze_entries
from drivegaze_baselines.gaze.layers import Frozen
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.seeded import seeded_ranges, seeded_tensor
from drivegaze_baselines.training.loop import Loop

RATES = {"deepgaze1": 0.1, "deepgaze2e": 0.03, "bddanet": 3e-4, "cdnn": 0.01, "dreyevenet": 5e-4}
# The coarse maps of these need more room for a peak.
LARGER = {
    "deepgaze2e": {"size": [128, 192], "heads": 1},
    "mlnet": {"size": [72, 96]},
    "mlnet-port": {"size": [72, 96]},
    "bddanet": {"size": [192, 320]},
}
MOST_STEPS = 300
FRAME = 144, 256


@pytest.fixture(scope="module")
def opposites():
    """Two frames with gaze on opposite sides, so that no one map fits both."""
    demo = drivegaze.open_dataset("demo", split="train")
    rows = [
        max(row for row, [text] in enumerate(demo.references()) if words in text.lower()) - 3
        for words in ("the circling vehicle on the left", "the red traffic light on the right")
    ]
    return demo.keeping(demo.frames.iloc[sorted(rows)], "two frames")


def broad_truths(dataset):
    """Blurred further, since networks this small cannot draw anything narrow."""
    pieces = [dataset.truth(video).pieces(dataset.numbers(video))[0] for video in dataset.videos]
    return [gaussian_filter(truth, 6) for piece in pieces for truth in piece.load().maps]


def untrained(name):
    """Frozen parts get seeded weights. The batch never changes, so each of them runs only once."""
    options = SMALL[name] | LARGER.get(name, {})
    model = open_model(name, "seeded" if name == "bddanet" else None, **options)
    frozen = {f"{key}.": part for key, part in model.network.named_modules() if isinstance(part, Frozen)}
    if name.startswith("deepgaze"):
        seed(model.network, tuple(frozen))
    for part in frozen.values():
        part.forward = partial(first_answer, part.forward, [])
    return model


def seed(network, prefixes):
    layout, ranges = network.layout, seeded_ranges(network)
    for key, tensor in network.state_dict().items():
        if key.startswith(prefixes) and (theirs := layout.their_key(key)) in ranges:
            tensor.copy_(seeded_tensor(theirs, tensor.shape, *ranges[theirs][1]))


def first_answer(backbone, answers, pictures):
    if not answers:
        answers.append(backbone(pictures))
    return answers[0]


@torch.no_grad()
def fit(model, batch, truths):
    """The lower of the two frames' correlations with their true maps, after post-processing."""
    maps = model.finished(model.outputs(*batch.inputs)[0], FRAME, truths[0].shape)
    return min(
        drivegaze.score_map(predicted, truth, values=model.card.values)["cc"]
        for predicted, truth in zip(maps, truths, strict=True)
    )


@pytest.mark.parametrize("name", gaze_entries())
def test_every_model_overfits_one_batch(name, opposites):
    torch.manual_seed(0)
    model, truths, examples = untrained(name), broad_truths(opposites), []
    for (video, frame), truth in zip(opposites.frames[["video", "frame"]].to_numpy(), truths, strict=True):
        window = model.window(*clips_of(opposites, model.card, [frame], video))
        pictures = [
            each and model.picture([each.fetch(layer)() for layer in model.layers]) for each in window
        ]
        target = model.target(torch.tensor(truth), np.empty((0, 2)), FRAME)
        examples.append(model.example(window, pictures, target, None))
    batch = default_collate(examples)
    recipe = model.recipe.model_copy(update={"optimizer": "adam", "learning_rate": RATES.get(name, 1e-3)})
    loop = Loop(model, recipe, 0, Placement.chosen("cpu"), Accelerator(cpu=True))
    assert fit(model, batch, truths) < 0.5
    for _ in range(MOST_STEPS // 5):
        for _ in range(5):
            loop.step([batch])
        if (reached := fit(model, batch, truths)) > 0.8:
            break
    assert reached > 0.8
    # Several processes would wait for ever for the gradient of a tensor that is never used.
    assert all(each.grad is not None for each in model.network.parameters() if each.requires_grad)


def test_a_tiny_cdnn_beats_the_mean_map_on_the_test_videos(cli):
    settings = "--every 8 --epochs 3 --batch-size 8 --learning-rate 0.003 --option validation_frames=32"
    cli(f"train cdnn -d demo -o cdnn {settings}", *flags(SMALL["cdnn"]))
    [trained], [prior] = (
        cli(f"run {model} -d demo --every 8 --json").json for model in ("cdnn --weights cdnn", "mean-map")
    )
    assert trained["overall"]["cc"] > prior["overall"]["cc"]
    assert trained["overall"]["kld"] < prior["overall"]["kld"]

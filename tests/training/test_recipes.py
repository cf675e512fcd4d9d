"""Few-shot draws, and the parts of a recipe that the language models brought."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from gaze.footage import SMALL, flags
from safetensors.torch import load_file
from torch.testing import assert_close

import drivegaze
from drivegaze_baselines.training.batches import shuffled
from drivegaze_baselines.training.loop import _optimizer
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.shots import drawn

USUAL = {"learning_rate": 1, "batch_size": 1, "epochs": 1}


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo", split="train")


@pytest.mark.parametrize("shots", [1, 7, 90, 1500])
def test_strata_share_the_shots_alike_until_they_run_out(shots, demo):
    there = Counter(demo.frames["action"])
    first, again, other = (drawn(demo, shots, "Action", seed).frames for seed in (1, 1, 2))
    got = Counter(first["action"])
    assert len(first.drop_duplicates(["video", "frame"])) == shots
    assert all(got[name] >= min(there[name], max(got.values()) - 1) for name in there)
    assert first.equals(again)
    assert not first.equals(other)


def test_three_seeds_of_a_few_shot_study_make_one_row(cli):
    scores = []
    for seed in (1, 2, 3):
        training = f"train cdnn -d demo --shots 6 --by action --epochs 1 --seed {seed} --json"
        account = cli(training, *flags(SMALL["cdnn"] | {"validation_frames": 2})).json
        assert (account["regime"], account["training"]["frames"]) == ("few-shot", 6)
        weights = f"cdnn-demo-6-shots-seed-{seed}.safetensors"
        [result] = cli(f"run cdnn -d demo --every 80 --seed {seed} --weights {weights} --json").json
        scores.append(result["overall"]["kld"])
    table = cli("table --metric kld --format markdown").out.replace("&nbsp;", " ")
    assert f"{np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}" in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--shots 9999", "up to the 2,560 frames"),
        ("--shots 4 --by acton", "Did you mean 'action'"),
        ("--by action", "--shots too"),
    ],
)
def test_a_draw_that_cannot_be_made_says_why(arguments, message, cli):
    assert message in cli(f"train cdnn -d demo {arguments}").err


def test_the_rate_warms_up_then_fades():
    recipe = Recipe(**USUAL, warm_up=2, fade=True, drop=2)
    assert [recipe.rate(step, 6, 0) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert recipe.rate(2, 6, drops=2) == 0.25


def test_adamw_decays_only_matrices_and_adapters_have_their_own_rate():
    head, adapter = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2, bias=False)
    model = SimpleNamespace(
        network=torch.nn.ModuleList([head, adapter]), adapter_parameters=adapter.parameters
    )
    groups = _optimizer(
        model, Recipe(**USUAL, optimizer="adamw", weight_decay=0.05, adapter_rate=0.5)
    ).param_groups
    found = {tensor: (group["lr"], group["weight_decay"]) for group in groups for tensor in group["params"]}
    assert found == {head.weight: (1, 0.05), head.bias: (1, 0), adapter.weight: (0.5, 0.05)}


def test_sources_are_drawn_by_their_weights_and_not_their_sizes():
    class Examples:
        dataset = SimpleNamespace(axes={"source"}, frames=pd.DataFrame({"source": ["a"] * 90 + ["b"] * 10}))
        rows = np.arange(100)

        def __len__(self):
            return 100

    order = shuffled(Examples(), Recipe(**USUAL, clips_per_epoch=20_000, mix={"a": 1, "b": 3, "c": 5}), 0)
    assert (order >= 90).mean() == pytest.approx(0.75, abs=0.01)


def test_accumulated_batches_are_one_larger_batch_and_clipping_bounds_the_step(demo, tmp_path):
    def trained(name, **recipe):
        settings = {
            "options": SMALL["deepgaze1"],
            "optimizer": "sgd",
            "epochs": 1,
            "device": "cpu",
        }
        drivegaze.train("deepgaze1", demo.subset(limit=5), tmp_path / name, **settings, **recipe)
        return torch.cat([tensor.flatten().double() for tensor in load_file(tmp_path / name).values()])

    whole, still = trained("whole", batch_size=4, learning_rate=0.1), trained("still", learning_rate=1e-20)
    assert_close(trained("halves", batch_size=2, accumulation=2, learning_rate=0.1), whole, atol=1e-5, rtol=0)
    clipped = trained("clipped", batch_size=4, learning_rate=0.1, clip=0.01)
    assert (clipped - still).norm() == pytest.approx(0.1 * 0.01 * 1.9, rel=0.01)  # Nesterov's first step
    assert (whole - still).norm() > 0.01

"""Which frames `show` picks, and what it draws."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

import drivegaze


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo").subset(every=32)


def words(figure):
    return [each.get_text() for each in figure.findobj(Text)]


def kld(model, demo):
    scores = drivegaze.evaluate(model, demo).scores
    return scores.set_index(scores["video"].astype(str) + "/" + scores["frame"].astype(str))


@pytest.mark.parametrize("rule", ["best", "worst", "typical", "differ"])
def test_a_rule_picks_its_frame_and_the_figure_says_so(demo, rule):
    first, second = kld("center", demo)["kld"], kld("uniform", demo)["kld"]
    distances = {
        "best": first,
        "worst": -first,
        "typical": (first - first.median()).abs(),
        "differ": -(first - second).abs(),
    }
    expected = distances[rule].idxmin()
    shown = words(drivegaze.show(["center", "uniform"], demo, pick=rule, count=1))
    assert {expected, f"{first[expected]:.2f}", f"{second[expected]:.2f}", "Frame", "Truth", "center"} <= set(
        shown
    )
    assert any(f"rule '{rule}'" in each for each in shown)


def test_each_stratum_gets_its_own_frame(demo):
    scores = kld("center", demo)
    worst = scores.groupby("action", observed=True)["kld"].idxmax()
    assert {*worst.index, *worst} <= set(words(drivegaze.show("center", demo, pick="worst", by="action")))


def test_a_model_with_state_is_drawn_as_it_is_scored(demo):
    def noise(clip):
        return drivegaze.Prediction(np.random.random((9, 16)) ** 8, "the $lead$ car")

    shown = words(drivegaze.show(noise, demo, frames="test-03/96"))
    assert f"{kld(noise, demo)['kld']['test-03/96']:.2f}" in shown
    assert "the $lead$ car" in shown


@pytest.mark.parametrize(("name", "start"), [("f.png", b"\x89PNG"), ("f.pdf", b"%PDF"), ("f.svg", b"<?xml")])
def test_files_and_models_are_drawn_in_each_format(cli, name, start):
    cli("run center --dataset demo --limit 2 --save kept")
    for _ in range(2):
        assert cli(f"show kept uniform --dataset demo --limit 2 --frames test-01/1 -o {name}").status == 0
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--frames test-01/999", "not among the chosen frames"),
        ("--pick differ", "Name two"),
        ("--count 0", "1 to 60 frames"),
        ("--by actoin", "Did you mean"),
    ],
)
def test_bad_choices_are_named(cli, flags, message):
    assert message in cli(f"show center --dataset demo --limit 4 -o f.png {flags}").err

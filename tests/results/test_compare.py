import json
from pathlib import Path

import numpy as np
import pytest
from results.made_up import drives

import drivegaze
from drivegaze.results.store import Store

DRIVES = drives()
LATERAL = (DRIVES.frames["action"] == "lat").to_numpy()


def scores(seed, lateral=0.0, straight=0.0):
    noise = np.random.default_rng(seed).normal(0, 0.002, (2, 80))
    return {"kld": 2 + noise[0] + np.where(LATERAL, lateral, straight), "cc": 0.5 + noise[1]}


@pytest.fixture
def versions(cli):
    """1; 2, which is better; and 3, which is better still on the whole but worse in `lat`."""
    for each in (scores(1), scores(2, -0.2, -0.2), scores(3, 0.1, -0.6)):
        Store("results").add([DRIVES.result(**each)], [None])


@pytest.mark.usefixtures("versions")
def test_the_gate_fails_on_a_loss_in_one_stratum(cli):
    assert cli("compare model@1 model@2").status == 0
    outcome = cli("compare MODEL@2 model --format markdown")
    assert outcome.status == 1
    assert outcome.out.startswith("### Regression: model@3 is worse than model@2 in KLD (action lat).")
    assert "Frames that lost most" in outcome.out
    verdicts = drivegaze.compare("model@2", "model@3").table().set_index(["metric", "stratum"])["verdict"]
    assert verdicts["kld"].to_dict() == {
        "all": "better",
        "none": "better",
        "lat": "worse",
        "signalized/yield": "too few videos",
    }
    assert verdicts["cc", "all"] == "no evidence"


@pytest.mark.usefixtures("versions")
@pytest.mark.parametrize(
    "flags", ["--min-relative 0.2", "--min-absolute 0.4", "--metric cc", "--alpha 1e-30"]
)
def test_the_gates_thresholds_and_metrics_can_be_set(cli, flags):
    assert cli(f"compare model@2 model@3 {flags}").status == 0


def test_a_significant_but_trifling_loss_passes():
    comparison = drivegaze.compare(DRIVES.result(**scores(1)), DRIVES.result(**scores(2, 0.01, 0.01)))
    assert comparison.gated_differences[0].verdict == "worse"
    assert comparison.passed


def test_for_a_metric_where_higher_is_better_a_fall_is_the_loss():
    low, high = DRIVES.result(cc=scores(1)["cc"]), DRIVES.result(cc=scores(2)["cc"] + 0.1)
    assert [drivegaze.compare(*pair, metrics="cc").passed for pair in ((low, high), (high, low))] == [
        True,
        False,
    ]


def test_the_frames_that_lost_most_are_listed():
    worse = np.ones(80)
    worse[[13, 57]] = 2, 5
    frames = drivegaze.compare(DRIVES.result(kld=np.ones(80)), DRIVES.result(kld=worse)).worst_frames()
    assert frames[["video", "frame", "new"]].to_numpy().tolist() == [["5", 7, 5], ["1", 3, 2]]


@pytest.mark.usefixtures("versions")
def test_unlike_results_are_not_comparable_and_the_field_is_named(cli):
    [other, dropped] = Store("results").add(
        [DRIVES.result("other", protocol="coco", **scores(1)), DRIVES.result("dropped", cc=np.ones(80))],
        [None] * 2,
    )
    for new in ("other@1", other.path):
        outcome = cli("compare model@1", new)
        assert outcome.status == 2
        assert "protocol (default against coco)" in outcome.err
    assert "has no kld" in cli("compare model@1", dropped.path).err
    assert "Did you mean 'model@" in cli("compare model@1 model@7").err


@pytest.mark.usefixtures("versions")
def test_a_model_on_two_datasets_needs_the_dataset_named(cli):
    for seed in (1, 2):
        Store("results").add([drives(name="second").result(**scores(seed))], [None])
    assert "--dataset" in cli("compare model@1 model@2").err
    assert cli("compare model@1 model@2 --dataset second --json").json["passed"]


@pytest.mark.usefixtures("versions")
def test_history_marks_where_the_regression_came_in(cli):
    outcome = cli("history model --format markdown --plot plot.png")
    assert [
        "REGRESSION in KLD (action lat)" in line
        for line in outcome.out.splitlines()
        if line[:3] in ("| 1", "| 2", "| 3")
    ] == [False, False, True]
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert [len(step["regressions"]) for step in cli("history model --json").json] == [0, 0, 1]
    cli("history model --json --output steps.json")
    assert len(json.loads(Path("steps.json").read_text())) == 3

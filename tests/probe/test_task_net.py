"""`task-net`, on the synthetic drives and with a shorter fit."""

import pytest

import drivegaze
from drivegaze_baselines.task_net import model


@pytest.fixture(autouse=True)
def short_fit(monkeypatch):
    monkeypatch.setattr(model, "NETWORKS", 2)
    monkeypatch.setattr(model, "STEPS", 80)


def test_it_beats_the_mean_map_in_turns_without_a_picture():
    net, prior = drivegaze.evaluate_all(["task-net", "mean-map"], "demo")
    assert net.record.card.inputs == ("task", "telemetry")
    assert net.record.card.training_data == ("demo/train",)
    ours, theirs = (each.table(by="action", metric="kld")["kld"] for each in (net, prior))
    assert ours["latlon"] < theirs["latlon"] - 0.3
    assert net.overall["kld"] < prior.overall["kld"]


def test_a_seed_fixes_its_numbers_and_a_variant_has_its_own_name(cli):
    run = "run task-net -d demo --every 16 --json --option planned=false --option telemetry=false"
    [first], [again], [other] = (cli(f"{run} --seed {seed}").json for seed in (1, 1, 2))
    assert first["model"] == "task-net-no-planned-no-telemetry"
    assert first["overall"] == again["overall"] != other["overall"]


def test_it_takes_the_task_alone_where_there_is_no_telemetry(annotations, monkeypatch):
    monkeypatch.setattr(model, "MOST_FRAMES", 500)
    dataset = drivegaze.open_dataset("lbw-gaze", annotations=annotations).subset(every=50)
    assert drivegaze.evaluate("task-net", dataset).record.card.inputs == ("task",)

import numpy as np
import pytest

import drivegaze
from drivegaze.datasets.fingerprint import maps_digest, texts_digest
from drivegaze.metrics.text import is_well_formed
from drivegaze.strata.axes import ACTION, CONTEXT


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_every_split_has_every_stratum(split):
    frames = drivegaze.open_dataset("demo", split=split).frames
    assert set(frames["action"]) == set(ACTION.strata)
    assert set(frames["context"]) == {"", *CONTEXT.strata}
    assert all(is_well_formed(answer) for [answer] in frames["references"])


def test_the_seed_alone_decides_the_drives():
    first, again, other = (drivegaze.open_dataset("DEMO", seed=seed) for seed in (0, 0, 1))
    assert (maps_digest(first), texts_digest(first)) == (maps_digest(again), texts_digest(again))
    assert first.source_digest("test-01") != other.source_digest("test-01")


def test_gaze_can_be_learnt_from_the_pictures_and_from_the_task():
    def pedestrian_colour(clip):
        found = (np.abs(clip.image.astype(int) - (242, 84, 45)).sum(axis=2) < 10).astype(float)
        return found + 1e-3

    scores = drivegaze.evaluate(pedestrian_colour, drivegaze.open_dataset("demo").subset(every=8)).scores
    assert (scores["cc"] > 0.3).mean() > 0.05
    mean, task = (
        result.table("action", "kld")["kld"]
        for result in drivegaze.evaluate_all(["mean-map", "task-prior"], "demo")
    )
    assert (task[["lat", "latlon"]] < mean[["lat", "latlon"]] - 0.5).all()


def test_the_demo_prints_a_leaderboard_labelled_synthetic(cli, tmp_path):
    outcome = cli("demo")
    assert outcome.status == 0
    for expected in ("synthetic data", "task-prior", "KLD ↓", "CIDEr-R ↑", "shuffled-text", "latlon"):
        assert expected in outcome.out
    assert "Synthetic data" in (tmp_path / "results/LEADERBOARD.md").read_text()
    assert "/synthetic/" in (tmp_path / "results/.gitignore").read_text()

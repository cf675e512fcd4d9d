"""The human ceiling, against leaving each observer out by brute force."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

import drivegaze
from drivegaze.metrics.maps.ceiling import CEILING_KEYS, Gaze, Smoothing, information_gains, score_observers
from drivegaze.metrics.maps.truth import chance_at

SHAPE = (30, 44)


def others_map(gaze, observer, baseline, sigma, weight):
    counts, others = np.zeros(SHAPE), gaze.observers != observer
    np.add.at(counts, (gaze.rows[others], gaze.columns[others]), 1)
    return gaussian_filter(counts, sigma) + weight * baseline


@pytest.mark.parametrize(("observers", "sigma"), [(20, 1.5), (3, 2.0), (2, 14.0), (1, 2.0)])
def test_each_observer_is_scored_as_a_model_would_be_on_the_others_map(observers, sigma):
    random = np.random.default_rng(observers)
    gaze = Gaze(random.integers(0, 30, 20), random.integers(0, 44, 20), np.arange(20) % observers, SHAPE)
    baseline, pool = random.random(SHAPE) + 0.1, random.random((50, 2))
    baseline /= baseline.sum()
    singly = pd.DataFrame(
        drivegaze.score_map(
            others_map(gaze, observer, baseline, sigma, 2),
            baseline,
            fixations=[x, y],
            baseline=baseline,
            pool=pool,
        )
        for y, x, observer in zip(*gaze[:3], strict=True)
    )
    expected = singly[list(CEILING_KEYS)].mean()
    alarm_rates = np.sort(2 * (1 - singly["auc_judd"])).round(12)  # one fixation's curve is a triangle
    hit_rates = alarm_rates.searchsorted(alarm_rates, "right") / 20
    expected["auc_judd"] = np.trapezoid([0, *hit_rates, 1], [0, *alarm_rates, 1])
    chance = chance_at(SHAPE, baseline, pool)
    assert score_observers(gaze, chance, Smoothing(sigma, 2)) == pytest.approx(expected.to_numpy(), abs=1e-7)
    assert information_gains(gaze, chance, [sigma], np.array([2])).item() == pytest.approx(expected["ig"])


def write_gaze(root, spread=2.0, repeats=1, ids=True, test_spread=None):
    """Six observers look near one place in each frame, and the tracker logs each look `repeats` times."""
    for split, seed in (("train", 0), ("test", 1)):
        random, rows = np.random.default_rng(seed), []
        for video, frame in np.ndindex(6, 4):
            deviation = test_spread if split == "test" and test_spread else spread
            looks = random.uniform(15, 45, 2) + random.normal(0, deviation, (6, 2))
            rows += [(f"{split}{video}", frame, *look, f"P{n}") for n, look in enumerate(looks)] * repeats
        table = pd.DataFrame(rows, columns=["video", "frame", "x", "y", "Subject"])
        (root / split).mkdir(parents=True)
        table.iloc[:, : 5 if ids else 4].to_csv(root / split / "fixations.csv", index=False)
    return root


def ceiling_of(root, **options):
    dataset = drivegaze.open_dataset("folder", root=root, size="64x64", sigma=3, **options)
    return drivegaze.evaluate("human", dataset)


def test_without_ids_an_observer_helps_themselves_and_the_result_says_so(tmp_path):
    named, unnamed = (
        ceiling_of(write_gaze(tmp_path / str(ids), repeats=3, ids=ids)) for ids in (True, False)
    )
    assert unnamed.overall["ig"] > named.overall["ig"] + 1
    assert "optimistic" in unnamed.record.card.summary
    assert "optimistic" not in named.record.card.summary


def test_the_blur_follows_the_training_split_alone(tmp_path):
    usual, wide_test, wide_training = (
        ceiling_of(write_gaze(tmp_path / str(n), **spreads)).record.card.summary
        for n, spreads in enumerate([{}, {"test_spread": 6}, {"spread": 6, "test_spread": 2}])
    )
    assert usual == wide_test != wide_training


def test_the_ceiling_stands_apart_and_gives_each_stratum_a_share(cli):
    done = cli("run center human task-prior -d demo --every 8 --json").json
    assert [each["model"] for each in done] == ["center", "human", "task-prior"]
    center, human, _ = done
    assert human["overall"]["kld"] is None
    rows = {row["Model"]: row for row in cli("table --metric ig_share --by action --json").json}
    assert (rows["human"]["Rank"], rows["human"]["Group"]) == ("", "Ceiling, unranked")
    for stratum, own in center["strata"]["action"].items():
        share = own["metrics"]["ig"] / human["strata"]["action"][stratum]["metrics"]["ig"]
        assert rows["center"][f"action (IG share): {stratum}"] == pytest.approx(share)
    by_nss = cli("table --metric nss --by none -f markdown").out.splitlines()
    assert "**" not in next(line for line in by_nss if "| human" in line)
    assert cli("leaderboard").status == cli("check").status == 0


def test_the_share_asks_for_the_ceiling(cli):
    cli("run center -d demo --every 8")
    assert "drivegaze run human" in cli("table --metric ig_share").err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run center -d demo --name human", "kept for the human ceiling"),
        ("run center -d demo --regime ceiling", "Unknown training regime"),
        ("run human -d demo --protocol mit", "default protocol"),
        ("diagnose human -d demo", "no model"),
    ],
)
def test_no_model_passes_for_the_ceiling(cli, command, message):
    refused = cli(command)
    assert (refused.status, message in refused.err) == (2, True)


def test_with_one_observer_it_says_why_there_is_none(cli, annotations, tmp_path):
    assert "one observer, the driver" in cli("run human -d lbw-gaze --annotations", annotations).err
    with pytest.raises(drivegaze.InputError, match="one observer each"):
        ceiling_of(write_gaze(tmp_path / "one"), fixations_where="subject=P2")
    with pytest.raises(drivegaze.InputError, match="no column 'observer'"):
        ceiling_of(write_gaze(tmp_path / "pooled", ids=False), window=1)

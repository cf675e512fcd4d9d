"""What the papers' protocols add to the scripts: scales, declared values, undefined scores and runs."""

import subprocess
import sys

import numpy as np
import pytest
from metrics.maps.scenes import blobs, eight_bit
from PIL import Image

from drivegaze import score_map
from drivegaze.metrics.maps.compatible import RECIPES, prediction
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.protocols import find_protocol

_random = np.random.default_rng(0)
TRUTH, PREDICTED, BASELINE = (blobs(_random, (45, 80), sigma) for sigma in (0.04, 0.08, 0.2))
each_protocol = pytest.mark.parametrize("protocol", RECIPES)


def score(predicted, truth, protocol, **options):
    return score_map(predicted, truth, baseline=BASELINE, protocol=protocol, **options)


@each_protocol
def test_float_and_sixteen_bit_truth_score_as_if_saved_in_eight_bits(protocol):
    saved = eight_bit(TRUTH)
    for truth in (TRUTH * 1e-200, (TRUTH * 37).astype(np.float32), saved.astype(np.uint16) * 40):
        assert score(PREDICTED, truth, protocol) == score(PREDICTED, saved, protocol)


@each_protocol
def test_sixteen_bit_predictions_share_the_white_of_eight_bit_ones(protocol):
    levels = eight_bit(PREDICTED)
    expected = pytest.approx(score(levels, TRUTH, protocol), abs=1e-6)
    assert score(levels.astype(np.uint16) * 257, TRUTH, protocol) == expected


@each_protocol
def test_log_values_score_as_their_density_with_a_peak_of_one(protocol):
    density = PREDICTED + 1e-3
    expected = pytest.approx(score(density / density.max(), TRUTH, protocol), abs=1e-6)
    assert score(np.log(density) - 900, TRUTH, protocol, values="log") == expected


@each_protocol
def test_predictions_beyond_float32_keep_their_shape(protocol):
    assert score(PREDICTED * 2.0**600, TRUTH, protocol) == pytest.approx(
        score(PREDICTED * 2.0**60, TRUTH, protocol)
    )
    assert score(PREDICTED * 2.0**-600, TRUTH, protocol)["cc"] == pytest.approx(
        score(PREDICTED, TRUTH, protocol)["cc"]
    )


@each_protocol
def test_negative_density_is_refused(protocol):
    with pytest.raises(ValueError, match="negative values"):
        score(PREDICTED - 0.1, TRUTH, protocol)


@each_protocol
def test_each_metric_alone_has_its_usual_value(protocol):
    for key, value in score(PREDICTED, TRUTH, protocol).items():
        assert score(PREDICTED, TRUTH, protocol, metrics=[key]) == {key: value}


def test_only_the_protocols_metrics_that_the_arguments_allow_are_given():
    assert list(score_map(PREDICTED, TRUTH, fixations=[[3, 4]], protocol="dreyeve")) == ["kld", "cc"]
    with pytest.raises(ValueError, match="needs the argument baseline="):
        score_map(PREDICTED, TRUTH, protocol="dreyeve", metrics=["ig"])
    with pytest.raises(ValueError, match="sim"):
        score_map(PREDICTED, TRUTH, protocol="bdda", metrics=["sim"])


def test_a_flat_baseline_leaves_information_gain_undefined():
    assert score_map(PREDICTED, TRUTH, baseline=np.ones((4, 4)), protocol="dreyeve")["ig"] is None


def test_sheet_tells_the_truths_gaps_from_the_predictions():
    bright, speck = eight_bit(TRUTH), np.zeros(TRUTH.shape, np.uint8)
    speck[20, 42] = 1  # lost on the grid, yet not blank
    scorer = MapScorer(find_protocol("fsdam"), None, None)
    truth = scorer.prepare(np.stack([bright, bright // 2, 0 * bright, speck]), None)
    sheet = scorer.blank_sheet(4)

    scorer.score(sheet, np.zeros((4, 9, 9), np.float32), "density", truth, 0)

    assert truth.blank.tolist() == [False, False, True, False]
    np.testing.assert_equal(sheet[0, 1:], [0, np.inf, np.inf, np.inf, 0.5, 1])
    np.testing.assert_equal(sheet[1, 1:], [0, np.inf, np.nan, np.inf, 0.5, 1])
    assert np.isnan(sheet[2:]).all()


@each_protocol
def test_a_fixed_map_is_resized_once_and_scores_like_any_other(protocol, monkeypatch):
    resize, calls = prediction.resize, []
    maps = np.stack([blobs(np.random.default_rng(seed), TRUTH.shape, 0.04) for seed in range(4)])
    scorer, image = MapScorer(find_protocol(protocol), BASELINE, None), PREDICTED[::2, ::2].copy()
    truth, sheet = scorer.prepare(maps, None), scorer.blank_sheet(4)
    monkeypatch.setattr(prediction, "resize", lambda *arguments: calls.append(1) or resize(*arguments))

    scorer.score_fixed(sheet[:1], image, "prior", "density", truth, 0)
    scorer.score_fixed(sheet[1:], image, "prior", "density", truth, 1)

    assert len(calls) == 1
    assert sheet[:, :-1].tolist() == [list(score(image, each, protocol).values()) for each in maps]


def test_default_protocol_loads_no_other():
    code = (
        "import sys; from drivegaze.metrics.maps.scoring import MapScorer, find_protocol;"
        "MapScorer(find_protocol('default'), None, None); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert "maps.default" in modules
    assert "maps.compatible" not in modules


def test_one_run_scores_several_protocols_and_unranks_a_model_that_skips_frames(cli, tmp_path):
    truth, good = eight_bit(TRUTH), eight_bit(PREDICTED)
    for folder, images in {
        "truth": [truth] * 3,
        "good": [good] * 3,
        "lapse": [truth, truth, 0 * good],
    }.items():
        (tmp_path / folder).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / folder / f"{number}.png")

    results = cli("score good --truth truth --json --protocol", ",".join(RECIPES)).json
    assert cli("score lapse --truth truth --protocol scout,llada").status == 0
    table = cli("table --protocol scout,llada --metric sim --format markdown").out

    for protocol, result in zip(RECIPES, results, strict=True):
        expected = score_map(good, truth, protocol=protocol)
        assert {key: result["overall"][key] for key in expected} == pytest.approx(expected)
    rows = {cells[1].strip(): cells[2:4] for line in table.splitlines() if len(cells := line.split("|")) > 3}
    assert [cell.count("(1)") for cell in rows["lapse"] + rows["good"]] == [1, 0, 0, 1]
    assert "lapse has no place under llada: its predictions made this protocol skip SIM on 1 frame" in table
    assert cli("leaderboard").status == 0

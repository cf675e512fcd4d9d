"""The `mit` protocol against the MATLAB code's results, and against its steps written out."""

import numpy as np
import pytest
from metrics.maps.test_golden import GOLDEN, load
from PIL import Image

from drivegaze import score_map
from drivegaze.metrics.maps.resize import resize

CASES = [case for case in GOLDEN["cases"] if "mit_matlab" in case["expected"]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_mit_meets_the_golden_value(case):
    prediction, truth = load(case["pred"]), load(case["gt"])
    if prediction.shape != truth.shape:  # the MATLAB code was given the default protocol's resizing
        prediction = resize(prediction / (255 if prediction.dtype == np.uint8 else 1), truth.shape)
    scores = score_map(
        prediction,
        truth,
        fixations=case["fixations"],
        baseline=load(GOLDEN["baseline"]),
        pool=GOLDEN["shuffle_points"],
        protocol="mit",
        values="scores" if "negative" in case["id"] else "density",
    )
    expected = case["expected"]["mit_matlab"]
    assert list(scores) == sorted((key.removesuffix("_sampled") for key in expected), key=list(scores).index)
    for key, value in expected.items():
        tolerance = GOLDEN["tolerance"]["compat"]
        if key.endswith("_sampled"):  # a mean of four runs, whose spread is itself uncertain
            key, value, spread = key.removesuffix("_sampled"), value["mean"], value["sd"]
            tolerance = GOLDEN["tolerance"]["compat_auc"] + 3 * (0 if spread == "nan" else spread)
        assert scores[key] == pytest.approx(None if value == "nan" else value, abs=tolerance), key


@pytest.mark.parametrize("scale", [1, 1e-7, 3e-6])
def test_auc_judd_is_the_mean_over_many_jitters(scale):
    random = np.random.default_rng(0)
    prediction = random.integers(0, 4, (6, 8)) * scale / 3
    fixated = np.zeros((6, 8), bool)
    fixated.flat[random.choice(48, 5, replace=False)] = True
    areas = []
    for _ in range(4000):
        hits = fixated.ravel()[np.argsort(-(prediction + random.random((6, 8)) * 1e-7), axis=None)]
        alarm_rates = np.cumsum(~hits)[hits] / 43
        areas.append(np.trapezoid([0, 0.2, 0.4, 0.6, 0.8, 1, 1], [0, *alarm_rates, 1]))
    scores = score_map(prediction, fixated, fixations=np.argwhere(fixated)[:, ::-1], protocol="mit")
    assert scores["auc_judd"] == pytest.approx(np.mean(areas), abs=4 * np.std(areas) / 4000**0.5)


@pytest.mark.parametrize("shape", [(90, 130), (17, 23)])
def test_away_from_the_edges_the_bicubic_resizing_is_pillows(shape):
    image = np.random.default_rng(0).random((40, 50), np.float32)
    expected = np.asarray(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BICUBIC))
    inner = np.s_[6:-6, 6:-6]
    assert resize(image, shape, "matlab_bicubic")[inner] == pytest.approx(expected[inner], abs=1e-5)


def test_the_edges_are_mirrored_as_in_matlab():
    # Doubling weighs four inputs by (-3, 29, 111, -9) / 128, and the first output reads inputs 1, 0, 0, 1.
    assert resize(np.array([[0.0, 128, 0]]), (1, 6), "matlab_bicubic")[0, 0] == pytest.approx(-12)


def test_a_cubic_overshoot_leaves_a_density_a_density():
    prediction, truth = np.zeros((4, 4)), np.ones((16, 16)) + np.eye(16)
    prediction[1, 1] = 1
    clipped = resize(prediction, (16, 16), "matlab_bicubic").clip(0)
    assert score_map(prediction, truth, protocol="mit") == pytest.approx(
        score_map(clipped, truth, protocol="mit")
    )

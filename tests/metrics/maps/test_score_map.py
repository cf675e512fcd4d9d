import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metrics.maps import oracle
from metrics.maps.scenes import blobs, eight_bit, fixations_from

from drivegaze import score_map
from drivegaze.common.compiled import log
from drivegaze.media.arrays import as_map
from drivegaze.metrics.maps.formulas import KERNEL_KEYS
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.protocols import find_protocol

# Each turns a smooth map and noise into a prediction that strains the ranking in its own way.
PREDICTIONS = {
    "smooth": lambda smooth, noise: smooth,
    "float32": lambda smooth, noise: smooth.astype(np.float32),
    "8-bit": lambda smooth, noise: eight_bit(smooth),
    "noisy 8-bit": lambda smooth, noise: eight_bit(smooth + 0.2 * noise + 0.1),
    "16-bit": lambda smooth, noise: (smooth * 65535).astype(np.uint16),
    "8-bit as float": lambda smooth, noise: eight_bit(smooth) / np.float32(255),
    "noisy": lambda smooth, noise: (smooth + 0.05 * noise).astype(np.float32),
    "on a floor": lambda smooth, noise: (smooth**8 + 0.01).astype(np.float32),
    "saturated": lambda smooth, noise: np.tanh(30 * smooth).astype(np.float32),
    "crowded": lambda smooth, noise: np.where(noise == noise.max(), 0, 1 + 1e-9 * smooth),
    "one spike": lambda smooth, noise: np.where(noise == noise.max(), 1e30, 5 + smooth).astype(np.float32),
    "rectified": lambda smooth, noise: np.maximum(smooth + 0.1 * noise - 0.6, 0).astype(np.float32),
    "noise": lambda smooth, noise: noise.astype(np.float32),
    "binary": lambda smooth, noise: smooth > 0.3,
    "minus zero": lambda smooth, noise: np.where(smooth > 0.3, smooth, -0.0),
    "constant": lambda smooth, noise: 0 * smooth + 0.1,
    "blank": lambda smooth, noise: eight_bit(smooth) * 0,
}
TRUTHS = {
    "8-bit": eight_bit,
    "dense": lambda truth: truth,
    "16-bit": lambda truth: (truth * 999).astype(np.uint16),
}


def scene(seed, shape, prediction, truth="8-bit", prediction_shape=None):
    random = np.random.default_rng(seed)
    true_map = TRUTHS[truth](blobs(random, shape, 0.04))
    size = prediction_shape or shape
    extras = {
        "fixations": fixations_from(random, true_map, 30),
        "baseline": blobs(random, (18, 32), 0.1) + 1e-3,
        "pool": random.uniform(0.2, 0.8, (200, 2)),
    }
    return PREDICTIONS[prediction](blobs(random, size, 0.08), random.random(size)), true_map, extras


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 1000),
    st.tuples(st.integers(8, 70), st.integers(8, 70)),
    st.sampled_from(sorted(PREDICTIONS)),
    st.sampled_from(sorted(TRUTHS)),
)
def test_small_maps_equal_the_oracle(seed, shape, kind, truth_kind):
    prediction, truth, extras = scene(seed, shape, kind, truth_kind)
    assert score_map(prediction, truth, **extras) == pytest.approx(
        oracle.score(prediction, truth, **extras), abs=1e-9
    )


@pytest.mark.parametrize("truth_kind", ["8-bit", "dense"])
@pytest.mark.parametrize("kind", PREDICTIONS)
def test_large_maps_equal_the_oracle_within_the_bound_on_binned_aucs(kind, truth_kind):
    prediction, truth, extras = scene(1, (361, 643), kind, truth_kind)
    expected = oracle.score(prediction, truth, **extras)
    for key, value in score_map(prediction, truth, **extras).items():
        assert value == pytest.approx(expected[key], abs=1e-5 if "auc_density" in key else 1e-9), key


@pytest.mark.parametrize("kind", ["float32", "rectified", "8-bit as float", "one spike", "constant"])
def test_a_metric_does_not_depend_on_which_others_are_asked_for(kind):
    prediction, truth, extras = scene(7, (361, 643), kind)
    every = score_map(prediction, truth, **extras)
    for key, value in every.items():
        alone = score_map(prediction, truth, **extras, metrics=[key])[key]
        assert alone == pytest.approx(value, abs=2e-5 if "auc_density" in key else 1e-12), key
    without_fixations = score_map(prediction, truth)["auc_density"]
    assert without_fixations == pytest.approx(every["auc_density"], abs=2e-5)


@pytest.mark.parametrize("shape", [(40, 61), (361, 643)])
@pytest.mark.parametrize("kind", PREDICTIONS)
def test_a_fixed_map_is_scored_exactly(kind, shape):
    prediction, truth, extras = scene(2, shape, kind)
    scorer = MapScorer(find_protocol("default"), extras["baseline"], extras["pool"])
    batch = scorer.prepare(truth[None], np.insert(extras["fixations"], 0, 0, axis=1))
    scores = scorer.blank_sheet(1)
    scorer.score_fixed(scores, as_map(prediction), kind, "density", batch, 0)
    expected = oracle.score(prediction, truth, **extras)
    assert dict(zip(KERNEL_KEYS, scores[0, :-1], strict=True)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("size", [(9, 16), (45, 80), (200, 31), (80, 45), (131, 303)])
@pytest.mark.parametrize(
    ("values", "encode"), [("density", np.asarray), ("log", np.log), ("scores", lambda image: image - 0.3)]
)
def test_values_are_read_as_declared_at_any_size(values, encode, size):
    prediction, truth, extras = scene(3, (45, 80), "noisy", prediction_shape=size)
    expected = oracle.score(encode(prediction), truth, **extras, values=values)
    assert score_map(encode(prediction), truth, **extras, values=values) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("size", [(45, 80), (20, 20)])
@pytest.mark.parametrize("factor", [1e-250, 1e-40, 3.0, 1e300])
def test_scaling_either_map_changes_nothing(factor, size):
    prediction, truth, extras = scene(4, (45, 80), "smooth", "dense", size)
    expected = pytest.approx(score_map(prediction, truth, **extras), abs=1e-6)
    assert score_map(prediction * factor, truth, **extras) == expected
    assert score_map(prediction, truth * factor, **extras) == expected


def test_a_case_worked_by_hand():
    scores = score_map([[1, 1], [2, 4]], [[0, 0], [1, 1]], fixations=[(1.9, 1.2)])
    assert scores["kld"] == pytest.approx(math.log(2) / 2)
    assert scores["sim"] == pytest.approx(0.75)
    assert scores["nss"] == pytest.approx(2 / math.sqrt(1.5))
    assert scores["auc"] == pytest.approx(3.5 / 4)
    assert scores["auc_density"] == pytest.approx((2.5 + 3.5) / 2 / 4)


def test_only_the_metrics_that_the_arguments_allow_come_back():
    prediction, truth, extras = scene(5, (20, 30), "smooth")
    assert list(score_map(prediction, truth)) == list(KERNEL_KEYS[:6])
    assert list(score_map(prediction, truth, metrics=["SIM", "kld"])) == ["sim", "kld"]
    assert score_map(prediction, truth, fixations=[(-1, 3)])["nss"] is None
    with pytest.raises(ValueError, match="'sauc' needs the argument pool="):
        score_map(prediction, truth, fixations=extras["fixations"], metrics=["sauc"])


def test_layout_and_spare_axes_do_not_matter_and_arguments_are_left_alone():
    prediction, truth, _ = scene(6, (20, 30), "noisy")
    expected, original = score_map(prediction, truth), prediction.copy()
    prediction.flags.writeable = False
    for same in (
        prediction[None, None],
        prediction[..., None],
        np.asfortranarray(prediction),
        prediction.astype(">f4"),
    ):
        assert score_map(same, truth) == pytest.approx(expected, abs=1e-12)
    assert (prediction == original).all()


@pytest.mark.parametrize(
    ("prediction", "cause"),
    [
        (np.full((4, 6), np.nan), "NaN"),
        (np.full((2, 3), np.inf), "infinite"),
        (-np.ones((4, 6)), "'log'.*'scores'"),
        (-np.ones((4, 6), np.int8), "negative"),
        (np.ones((4, 6, 3)), "colour"),
        (np.ones(24), "shape"),
        (np.ones((0, 6)), "pixels"),
        ("map.png", "not an array"),
        (None, "not an array"),
        ([[1, 2], [3]], "not an array"),
    ],
)
def test_a_bad_prediction_raises_with_its_cause(prediction, cause):
    with pytest.raises(ValueError, match=cause):
        score_map(prediction, np.eye(4, 6))


@pytest.mark.parametrize("fault", [-1, np.nan, np.inf])
def test_bad_truth_raises(fault):
    with pytest.raises(ValueError, match="The truth holds"):
        score_map(np.ones((2, 2)), [[0, 1], [1, fault]])


def test_the_vectorisable_logarithm_equals_libm():
    for x in np.exp(np.random.default_rng(0).uniform(-690, 5, 2000)):
        assert log(x) == pytest.approx(math.log(x), abs=1e-12)

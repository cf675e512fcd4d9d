"""`score_maps` against `score_map`, whose kernels are held to other programs' values."""

import subprocess
import sys

import numpy as np
import pytest
from metrics.maps.scenes import blobs

from drivegaze import InputError, score_map, score_maps

torch = pytest.importorskip("torch")

SHAPE = (13, 21)
SMOOTH = ["kld", "cc", "sim", "nss_density", "ig_density", "nss", "ig"]
KINDS = pytest.mark.parametrize("kind", [np.asarray, torch.tensor], ids=["numpy", "torch"])


def counts_of(points):
    return np.histogram2d(*points.T[::-1], SHAPE, [(0, side) for side in SHAPE])[0]


def awkward(random, shape, values):
    """Smooth, tied, sparse, blank, constant, tiny and huge predictions."""
    smooth = blobs(random, shape, 0.1) + 0.01 * random.random(shape)
    maps = [smooth, random.integers(0, 256, shape), smooth > 0.3, 0 * smooth, 0 * smooth + 0.3]
    maps += [smooth * 1e-200, smooth * 1e200] if values != "log" else [smooth * 50 + 1e4]
    return np.array(maps + [random.normal(size=shape), 0 * smooth - 2] * (values != "density"), float)


@KINDS
@pytest.mark.parametrize("values", ["density", "log", "scores"])
@pytest.mark.parametrize("shape", [SHAPE, (5, 8), (40, 70), (13, 9), (30, 11)])
def test_every_metric_equals_that_of_score_map(kind, values, shape):
    random = np.random.default_rng(shape)
    predictions = awkward(random, shape, values)
    truths = random.random((len(predictions), *SHAPE)) * (random.random((len(predictions), *SHAPE)) < 0.5)
    points = [random.integers(0, SHAPE[::-1], (count, 2)) for count in (9, 0, *[5] * (len(truths) - 2))]
    baseline, pool = random.random((7, 9)), random.integers(0, SHAPE[::-1], (60, 2))
    found = score_maps(
        kind(predictions),
        kind(truths),
        values=values,
        fixations=np.array([counts_of(each) for each in points]),
        baseline=baseline,
        pool=counts_of(pool),
    )
    assert {type(scores) for scores in found.values()} == {type(kind(truths))}
    others = {"values": values, "baseline": baseline, "pool": (pool + 0.5) / SHAPE[::-1]}
    for frame, (prediction, truth) in enumerate(zip(predictions, truths, strict=True)):
        expected = score_map(prediction, truth, fixations=points[frame], **others)
        own = {key: None if np.isnan(score := float(found[key][frame])) else score for key in found}
        assert own == pytest.approx(expected, abs=1e-5), frame


@KINDS
def test_a_batch_of_several_parts_scores_as_each_map_does_in_float32(kind):
    random = np.random.default_rng(0)
    predictions, truths = (
        np.array([blobs(random, shape, 0.1) for _ in range(12)]) for shape in ((56, 56), (224, 224))
    )
    predictions, truths = predictions.astype(np.float32) + 0.01, (255 * truths).astype(np.uint8)
    found = score_maps(kind(predictions[:, None]), kind(truths), metrics=["KLD", "cc", "sim"])
    assert found["kld"].dtype == kind(predictions).dtype
    expected = [score_map(*pair) for pair in zip(predictions, truths, strict=True)]
    for key, scores in found.items():
        assert scores.tolist() == pytest.approx([each[key] for each in expected], abs=1e-5)


@pytest.mark.parametrize("values", ["density", "log", "scores"])
@pytest.mark.parametrize("shape", [(4, 6), (3, 4), (9, 13)])
def test_the_gradients_are_those_of_finite_differences(values, shape):
    torch.manual_seed(0)
    predictions = torch.rand(2, *shape, dtype=torch.float64) + (0.1 if values == "density" else -0.8)
    truths, fixations, baseline = (
        torch.rand(2, 4, 6).double() + 0.1,
        torch.rand(2, 4, 6) < 0.3,
        torch.rand(2, 3),
    )
    others = {"metrics": SMOOTH, "values": values, "fixations": fixations, "baseline": baseline}
    assert torch.autograd.gradcheck(
        lambda *maps: tuple(score_maps(*maps, **others).values()),
        (predictions.requires_grad_(), truths.requires_grad_()),
    )


def test_blank_and_constant_maps_leave_the_gradients_finite():
    sound, constant = torch.rand(SHAPE), torch.full(SHAPE, 0.3)
    predictions = torch.stack([sound, sound, 0 * sound, constant]).requires_grad_()
    scores = score_maps(predictions, torch.stack([0 * sound, constant, sound, sound]))
    assert all(each.isnan().tolist() == [True, True, False, False] for each in scores.values())
    sum(each.nanmean() for each in scores.values()).backward()
    assert predictions.grad.isfinite().all()
    assert not predictions.grad[:2].any()


def test_all_stays_on_the_device_of_the_predictions():
    predictions = torch.empty(3, 1, 5, 8, device="meta", dtype=torch.bfloat16, requires_grad=True)
    others = {"fixations": torch.ones(3, *SHAPE), "baseline": np.ones((2, 2)), "pool": np.ones(SHAPE)}
    metrics = [*SMOOTH, "auc", "sauc", "auc_borji", "zero_mass"]
    scores = score_maps(predictions, np.ones((3, *SHAPE)), values="log", metrics=metrics, **others)
    assert {(each.device.type, each.dtype, each.shape) for each in scores.values()} == {
        ("meta", torch.float32, (3,))
    }
    scores["kld"].sum().backward()
    assert predictions.grad.is_meta


def test_mixed_precision_does_not_reach_the_scores():
    predictions, truths = torch.rand(2, 5, 8), torch.rand(2, *SHAPE)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = score_maps(predictions, truths)
    torch.testing.assert_close(mixed, score_maps(predictions, truths), atol=0, rtol=0)


@KINDS
@pytest.mark.parametrize(
    ("predictions", "settings", "message"),
    [
        ([[[1, 2]], [[1, -2]]], {}, "Map 1 of the predictions has negative values.*values='log'"),
        ([[[1, np.nan]], [[1, 2]]], {"values": "log"}, "Map 0 of the predictions holds NaN"),
        ([[1, 2], [3, 4]], {}, r"shape \(2, 2\), not \(n, height, width\)"),
        ([[[1, 2]]], {}, "1 prediction and 2 truths"),
        ([[[1, 2]]] * 2, {"metrics": "nss"}, "needs the argument fixations="),
        ([[[1, 2]]] * 2, {"metrics": ["kl"]}, "Did you mean 'kld'"),
        ([[[1, 2]]] * 2, {"fixations": np.ones((2, 5, 2))}, "Count the fixations on each pixel"),
        ([[[1, 2]]] * 2, {"baseline": [[1, 2]]}, "is a list"),
    ],
)
def test_bad_input_is_refused(kind, predictions, settings, message):
    with pytest.raises(InputError, match=message):
        score_maps(kind(predictions), np.array([[[0, 1]]] * 2), **settings)


def test_arrays_are_scored_without_torch():
    script = (
        "import sys, numpy, drivegaze\nmaps = numpy.eye(2)[None]\n"
        "print(drivegaze.score_maps(maps, maps)['sim'][0], 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1.0", "False"]

"""The kernels against the plain definitions, and the definitions on torch against NumPy."""

import numpy as np
import pytest

from drivegaze import score_map
from drivegaze.metrics.maps.definitions import DEFINITIONS
from drivegaze.metrics.metric import needs_of

SHAPE = (13, 21)


def drawn(seed):
    """A prediction with zeros and ties, and a map or points for each need."""
    random = np.random.default_rng(seed)
    prediction = random.integers(0, 40, SHAPE) if seed % 2 else random.random(SHAPE) ** 4
    truth, baseline = random.random(SHAPE) * (random.random(SHAPE) < 0.5), random.random(SHAPE)
    fixations, pool = (random.integers(0, SHAPE[::-1], (count, 2)) for count in (9, 60))
    return prediction.astype(float), truth, baseline, fixations, pool


def arguments(function, prediction, truth, baseline, fixations, pool):
    points = {"fixations": fixations, "pool": pool}
    maps = {"map": truth, "baseline": baseline} | {
        need: np.histogram2d(*each.T[::-1], SHAPE, [(0, side) for side in SHAPE])[0]
        for need, each in points.items()
    }
    return [each / each.sum() for each in (prediction, *(maps[need] for need in needs_of(function).values()))]


@pytest.mark.parametrize("seed", range(6))
def test_the_kernels_equal_the_definitions(seed):
    prediction, truth, baseline, fixations, pool = given = drawn(seed)
    found = score_map(
        prediction, truth, fixations=fixations, baseline=baseline, pool=(pool + 0.5) / SHAPE[::-1]
    )
    expected = {metric.key: float(each(*arguments(each, *given))) for metric, each in DEFINITIONS.items()}
    assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("function", DEFINITIONS.values(), ids=lambda function: function.__name__)
def test_a_batch_of_tensors_scores_as_its_arrays_do(function):
    torch = pytest.importorskip("torch")
    frames = [arguments(function, *drawn(seed)) for seed in range(3)]
    batch = [torch.tensor(np.stack(maps)) for maps in zip(*frames, strict=True)]
    assert function(*batch).tolist() == pytest.approx([float(function(*each)) for each in frames], abs=1e-12)

"""`score_map` at 1280x720, beside plain NumPy in the same process."""

import timeit

import numpy as np
import pytest
from metrics.maps.scenes import blobs, eight_bit
from speed.plain import five_metrics

from drivegaze import score_map

RANDOM, SHAPE = np.random.default_rng(11), (720, 1280)
GAZE, SMOOTH, NOISE = blobs(RANDOM, SHAPE, 0.03), blobs(RANDOM, SHAPE, 0.07), RANDOM.random(SHAPE)
SPARSE = eight_bit(GAZE)  # about a tenth of its pixels are above zero
# The prediction, the truth, and the least speed-up where there is a target.
CASES = {
    "8-bit": (eight_bit(SMOOTH), SPARSE, 40),
    "8-bit, noisy": (eight_bit(SMOOTH + 0.2 * NOISE), SPARSE, 40),
    "8-bit, noisy truth": (eight_bit(SMOOTH), eight_bit(GAZE + 0.02 * NOISE), None),
    "float32": (SMOOTH.astype(np.float32), SPARSE / np.float32(255), 20),
    "float32, noisy": ((SMOOTH + 0.05 * NOISE).astype(np.float32), SPARSE / np.float32(255), 20),
    "float32, 256 levels": (eight_bit(SMOOTH) / np.float32(255), SPARSE / np.float32(255), None),
    "float32, truth with no zeros": (SMOOTH.astype(np.float32), (GAZE + 1e-6).astype(np.float32), None),
}


@pytest.mark.parametrize("case", CASES)
def test_five_metrics(benchmark, case):
    prediction, truth, target = CASES[case]
    expected = five_metrics(prediction, truth)
    plain = min(timeit.repeat(lambda: five_metrics(prediction, truth), number=1, repeat=10))
    scores = benchmark.pedantic(
        score_map, (prediction, truth), {"metrics": list(expected)}, rounds=100, warmup_rounds=2
    )
    speed_up = plain / benchmark.stats["min"]
    benchmark.extra_info.update(plain_seconds=plain, speed_up=speed_up)
    assert scores == pytest.approx(expected, abs=1e-5)
    assert target is None or speed_up >= target

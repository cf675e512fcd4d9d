"""`score_map` on one core, beside pysaliency and plain NumPy."""

import io
from functools import partial

import numpy as np
import pytest
from metrics.maps.scenes import blobs, eight_bit, fixations_from
from PIL import Image
from speed.commands import in_turns
from speed.inputs import HD, encoded
from speed.plain import five_metrics

from drivegaze import score_map

RANDOM = np.random.default_rng(11)
GAZE, SMOOTH, NOISE = blobs(RANDOM, HD, 0.03), blobs(RANDOM, HD, 0.07), RANDOM.random(HD)
SPARSE = eight_bit(GAZE)  # about a tenth of its pixels are above zero
JPEG = np.asarray(Image.open(io.BytesIO(encoded(GAZE + 0.02 * NOISE, ".jpg"))))
FIXATIONS = fixations_from(RANDOM, GAZE, 24).astype(int)
CASES = {
    "8-bit": (eight_bit(SMOOTH), SPARSE),
    "8-bit, noisy": (eight_bit(SMOOTH + 0.2 * NOISE), SPARSE),
    "8-bit, noisy truth": (eight_bit(SMOOTH), eight_bit(GAZE + 0.02 * NOISE)),
    "8-bit, noisy JPEG truth": (eight_bit(SMOOTH), JPEG),
    "float32": (SMOOTH.astype(np.float32), SPARSE / np.float32(255)),
    "float32, noisy": ((SMOOTH + 0.05 * NOISE).astype(np.float32), SPARSE / np.float32(255)),
    "float32, 256 levels": (eight_bit(SMOOTH) / np.float32(255), SPARSE / np.float32(255)),
    "float32, truth with no zeros": (SMOOTH.astype(np.float32), (GAZE + 1e-6).astype(np.float32)),
}
# The least speed-up over plain NumPy.
OVER_NUMPY = {"8-bit": 40, "8-bit, noisy": 40, "float32": 20, "float32, noisy": 20}


@pytest.mark.targets
@pytest.mark.parametrize("case", CASES)
def test_the_five_metrics_of_pysaliency(benchmark, figures, pysaliency, case):
    prediction, truth = CASES[case]
    theirs, expected = pysaliency("arrays", prediction=prediction, truth=truth, fixations=FIXATIONS)
    score = partial(score_map, prediction, truth, fixations=FIXATIONS, metrics=list(expected))
    assert benchmark.pedantic(score, rounds=100, warmup_rounds=2) == pytest.approx(expected, abs=1e-9)
    target = 150 if prediction.dtype == np.uint8 else 40
    figures.speed_up(f"`score_map` at 720p, {case}", benchmark.stats["min"], "pysaliency", theirs, target)


@pytest.mark.parametrize("size", ["720p", "64x36"])
@pytest.mark.parametrize("case", CASES)
def test_five_metrics_with_no_fixations(benchmark, figures, case, size):
    step = 1 if size == "720p" else 20
    prediction, truth = (image[::step, ::step].copy() for image in CASES[case])
    expected = five_metrics(prediction, truth)
    score = partial(score_map, prediction, truth, metrics=list(expected))
    assert benchmark.pedantic(score, rounds=100, warmup_rounds=2) == pytest.approx(expected, abs=1e-5)
    [theirs] = in_turns([partial(five_metrics, prediction, truth)], turns=10)
    work, target = (
        f"`score_map` at {size} with no fixations, {case}",
        OVER_NUMPY.get(case) if step == 1 else None,
    )
    figures.speed_up(work, benchmark.stats["min"], "plain NumPy", theirs, target)

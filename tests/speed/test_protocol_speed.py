"""The papers' protocols, beside the default protocol and plain NumPy in the same run."""

from functools import partial

import numpy as np
import pytest
from metrics.maps.scenes import blobs, eight_bit
from metrics.maps.test_protocols_plain import PLAIN
from speed.commands import in_turns

from drivegaze import score_map

KINDS = {"8-bit": eight_bit, "float32": lambda image: image.astype(np.float32)}


def scene(shape, kind, noisy=False):
    """A prediction and 8-bit truth. Noise leaves hardly a zero in either."""
    random = np.random.default_rng(0)
    prediction, truth = (
        blobs(random, shape, sigma) + 0.03 * noisy * random.random(shape) for sigma in (0.08, 0.04)
    )
    return KINDS[kind](prediction), eight_bit(truth)


@pytest.mark.targets
@pytest.mark.parametrize("noisy", [False, True], ids=["clean", "noisy"])
@pytest.mark.parametrize("kind", KINDS)
def test_llada_costs_at_most_twice_the_default(benchmark, figures, kind, noisy):
    default = partial(score_map, *scene((256, 256), kind, noisy))
    llada = partial(default, protocol="llada")
    assert len(benchmark.pedantic(llada, rounds=20, warmup_rounds=1)) == 6
    ours, theirs = in_turns([llada, default], turns=15, calls=50)
    figures.cost(f"`llada` at 256x256, {kind}{', noisy' * noisy}", ours, "`default`", theirs, at_most=2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("protocol", PLAIN)
def test_protocol_is_three_times_faster_than_plain_numpy(benchmark, figures, protocol, kind):
    prediction, truth = scene((720, 1280), kind)
    baseline = blobs(np.random.default_rng(1), truth.shape, 0.2).astype(np.float32)
    score = partial(score_map, prediction, truth, baseline=baseline, protocol=protocol)
    benchmark.pedantic(score, rounds=20, warmup_rounds=1)
    ours, theirs = in_turns([score, partial(PLAIN[protocol], prediction, truth, baseline)], turns=9, calls=2)
    figures.speed_up(f"`{protocol}` at 720p, {kind}", ours, "plain NumPy", theirs, at_least=3)

"""The papers' protocols, beside the default protocol and plain NumPy in the same run."""

import time
import timeit
from functools import partial

import numpy as np
import pytest
from metrics.maps.scenes import blobs, eight_bit
from metrics.maps.test_protocols_plain import PLAIN

from drivegaze import score_map

KINDS = {"8-bit": eight_bit, "float32": lambda image: image.astype(np.float32)}


def scene(shape, kind, noisy=False):
    """A prediction and 8-bit truth. Noise leaves hardly a zero in either."""
    random = np.random.default_rng(0)
    prediction, truth = (
        blobs(random, shape, sigma) + 0.03 * noisy * random.random(shape) for sigma in (0.08, 0.04)
    )
    return KINDS[kind](prediction), eight_bit(truth)


def cost_ratio(benchmark, ours, other, calls):
    """Our CPU time over the other's: the best of several turns each."""
    turns = [
        [timeit.timeit(each, timer=time.process_time, number=calls) / calls for each in (ours, other)]
        for _ in range(9)
    ]
    our_time, other_time = np.min(turns, axis=0).tolist()
    benchmark.pedantic(ours, rounds=20)
    benchmark.extra_info.update(cpu_ms=our_time * 1e3, other_cpu_ms=other_time * 1e3)
    return our_time / other_time


@pytest.mark.parametrize("noisy", [False, True], ids=["clean", "noisy"])
@pytest.mark.parametrize("kind", KINDS)
def test_llada_costs_at_most_twice_the_default(benchmark, kind, noisy):
    score = partial(score_map, *scene((256, 256), kind, noisy))
    assert cost_ratio(benchmark, partial(score, protocol="llada"), score, calls=50) <= 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("protocol", PLAIN)
def test_protocol_is_three_times_faster_than_plain_numpy(benchmark, protocol, kind):
    prediction, truth = scene((720, 1280), kind)
    baseline = blobs(np.random.default_rng(1), truth.shape, 0.2).astype(np.float32)
    ours = partial(score_map, prediction, truth, baseline=baseline, protocol=protocol)
    assert (
        cost_ratio(benchmark, ours, partial(PLAIN[protocol], prediction, truth, baseline), calls=2) <= 1 / 3
    )

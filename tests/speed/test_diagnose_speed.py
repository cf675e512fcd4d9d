"""`diagnose` on one frame, and on all 267,500 frames of dreyeve-gaze."""

import json

import numpy as np
import pytest
from metrics.maps.scenes import blobs, eight_bit
from speed.commands import best, timed

from drivegaze import diagnose_map


@pytest.mark.parametrize("shape", [(108, 192), (720, 1280)], ids=str)
def test_one_frame(benchmark, shape):
    random = np.random.default_rng(11)
    prediction, truth = blobs(random, shape, 0.07).astype(np.float32), eight_bit(blobs(random, shape, 0.03))
    assert benchmark.pedantic(diagnose_map, (prediction, truth), rounds=100, warmup_rounds=2).failure


def test_dreyeve_gaze_takes_little_more_memory_than_its_scores(benchmark, annotations):
    arguments = "mean-map", "--dataset", "dreyeve-gaze", "--annotations", annotations, "--json"
    scoring = timed("run", *arguments)
    diagnosing = best(benchmark, 1, "diagnose", *arguments)
    assert json.loads(diagnosing.out)["subjects"][0]["overall"]["frames"] == 267_500
    assert diagnosing.megabytes < scoring.megabytes + 300  # its maps would take 22,000

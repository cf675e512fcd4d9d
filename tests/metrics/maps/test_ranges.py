"""No rounding takes a score out of its metric's range."""

import numpy as np
import pytest
from metrics.maps.scenes import eight_bit

from drivegaze import score_map
from drivegaze.metrics.catalog import find_metric
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.protocols import find_protocol

PROTOCOLS = ("default", "scout", "scout_torch", "llada", "fsdam", "dreyeve", "bdda", "mit")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("form", [np.uint8, np.float32], ids=["8-bit", "float32"])
def test_the_best_and_the_worst_predictions_score_within_range(protocol, form):
    scorer, random = MapScorer(find_protocol(protocol), None, None), np.random.default_rng(0)
    for number in range(40):
        truth = eight_bit(random.random(grid_of(protocol)))
        truth[truth < 6 * number] = 0
        batch = scorer.prepare(truth[None], np.array([[0, *np.argwhere(truth == 255)[0][::-1]]], float))
        for name, image in (("best", form(truth)), ("worst", form(255 - truth))):
            sheet = scorer.blank_sheet(2)
            scorer.score(sheet[:1], image[None], "density", batch, 0)
            scorer.score_fixed(sheet[1:], image, (number, name), "density", batch, 0)
            for key, scores in zip(scorer.keys, sheet.T, strict=False):
                lowest, highest = find_metric(key).range
                if key != "kld" or protocol in ("default", "scout"):
                    assert not ((scores < lowest) | (scores > highest)).any(), key
            assert sheet[:, scorer.keys.index("cc")] == pytest.approx(1 if name == "best" else -1)


def grid_of(protocol):
    return {"llada": (256, 256), "fsdam": (64, 64), "bdda": (36, 64)}.get(protocol, (9, 16))


def test_a_script_whose_kld_is_negative_keeps_it():
    image = np.random.default_rng(0).integers(1, 256, (256, 256), np.uint8)
    found = score_map(image, image, protocol="llada")["kld"]
    q = image / image.sum()
    assert found == pytest.approx(-(q * np.log1p(1e-7 / q)).sum(), abs=1e-6)
    assert found < -1e-3

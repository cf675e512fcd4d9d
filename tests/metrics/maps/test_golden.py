import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from drivegaze import score_map
from drivegaze.metrics.maps.formulas import KERNEL_KEYS

FOLDER = Path(__file__).with_name("golden")
GOLDEN = json.loads((FOLDER / "expected.json").read_text())


def load(name):
    return np.load(FOLDER / name) if name.endswith(".npy") else np.asarray(Image.open(FOLDER / name))


@pytest.mark.parametrize("case", GOLDEN["cases"], ids=lambda case: case["id"])
def test_default_protocol_meets_the_golden_value(case):
    expected = case["expected"]["default"]

    def score():
        return score_map(
            load(case["pred"]),
            load(case["gt"]),
            fixations=case["fixations"],
            baseline=load(GOLDEN["baseline"]),
            pool=GOLDEN["shuffle_points"],
            values="scores" if "negative" in case["id"] else "density",
        )

    if expected["status"] == "invalid_pred":
        with pytest.raises(ValueError, match="NaN or infinite"):
            score()
        return
    scores = score()
    assert list(scores) == list(KERNEL_KEYS)
    for key, value in scores.items():
        resized_auc = "auc" in key and case["gt_shape"] != case["pred_shape"]
        tolerance = GOLDEN["tolerance"]["default_auc_resized" if resized_auc else "default"]
        assert value == pytest.approx(expected.get(key), abs=tolerance), key

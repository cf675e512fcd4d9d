"""The papers' protocols against what their own scripts gave."""

import pytest
from metrics.maps.test_golden import GOLDEN, load

from drivegaze import score_map
from drivegaze.metrics.maps.compatible import RECIPES


@pytest.mark.parametrize("case", GOLDEN["cases"], ids=lambda case: case["id"])
@pytest.mark.parametrize("protocol", RECIPES)
def test_protocol_meets_the_golden_value(protocol, case):
    def score():
        return score_map(
            load(case["pred"]),
            load(case["gt"]),
            baseline=load(GOLDEN["baseline"]),
            protocol=protocol,
            values="scores" if "negative" in case["id"] else "density",
        )

    status = case["expected"]["default"]["status"]
    if status == "invalid_pred":
        with pytest.raises(ValueError, match="NaN or infinite"):
            score()
        return
    scores, expected = score(), case["expected"][protocol]
    assert list(scores) == [key for key in expected if not key.endswith(("_sampled", "_no_eps"))]
    for key, value in scores.items():
        if status == "blank_gt":
            assert value is None, key
        elif f"{protocol}.{key}" not in case["unchecked"]:
            number = None if isinstance(expected[key], str) else expected[key]  # NaN, or a crash
            tolerance = GOLDEN["tolerance"]["compat_auc" if "auc" in key else "compat"]
            assert value == pytest.approx(number, abs=tolerance), key

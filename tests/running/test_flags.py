"""What a model tells a record beside its predictions: flags, and the commits of its backbones."""

from pathlib import Path

import numpy as np
import pytest

import drivegaze
from drivegaze import InputError, Prediction


def flagged(clip):
    return Prediction(np.eye(9, 16) + 1, flags=["fallback", "fallback"] * (clip.frame % 2) + ["slow"])


flagged.hub_revisions = {"some/one": "5f1c2ab"}


def peak(prediction, truth):
    return prediction.max()


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo").subset(limit=5)


def test_each_flag_counts_once_for_a_frame_and_moves_no_score(demo):
    result, plain = drivegaze.evaluate_all([flagged, lambda clip: np.eye(9, 16) + 1], demo)
    assert (result.record.flags, plain.record.flags) == ({"fallback": 2, "slow": 5}, {})
    assert result.overall == plain.overall


def test_a_fixed_prediction_is_counted_on_every_frame(demo):
    fixed = Prediction(np.eye(9, 16), fixed=True, flags="a guess")
    assert drivegaze.evaluate(lambda clip: fixed, demo).record.flags == {"a guess": 5}


@pytest.mark.parametrize("flags", [[""], ["two\nlines"], [3], 3])
def test_a_flag_is_a_short_line(flags):
    with pytest.raises(InputError, match="A flag is a line"):
        Prediction(text="", flags=flags)


def test_scoring_the_saved_files_with_another_metric_keeps_the_facts_of_the_run(demo, tmp_path):
    first = drivegaze.evaluate(flagged, demo, results=tmp_path / "results", save=tmp_path / "flagged")
    drivegaze.evaluate(Path(tmp_path / "flagged"), demo, results=tmp_path / "results", metrics=[peak])
    record = drivegaze.Result.load(first.path).record
    assert (record.origin, record.flags, "peak" in record.metrics) == ("measured", first.record.flags, True)
    assert record.provenance.hub_revisions == flagged.hub_revisions
    assert record.provenance.command == f"{first.record.provenance.command} --metric peak"

import json

import numpy as np
import pytest

import drivegaze
from drivegaze.datasets.means import reference_of


def test_the_mean_map_is_the_mean_of_the_training_maps_with_a_little_uniform():
    training = drivegaze.open_dataset("demo").training
    assert training.split == "train"
    maps = np.concatenate(
        [
            piece.load().maps
            for video in training.videos
            for piece in training.truth(video).pieces(training.numbers(video))
        ]
    )
    mean = (maps / maps.sum(axis=(1, 2), keepdims=True, dtype=float)).mean(axis=0)
    reference = reference_of(training)
    np.testing.assert_allclose(reference.baseline, 0.999 * mean + 0.001 / mean.size, rtol=1e-9)
    assert reference.pool.shape == (10_000, 2)


def test_the_task_prior_tells_left_from_right_and_shrinks_to_the_mean():
    training = drivegaze.open_dataset("demo", split="train")
    sharp, shrunk = (drivegaze.load_model("task-prior", shrinkage=seconds) for seconds in (1, 1e9))
    sharp.fit(training)
    shrunk.fit(training)
    left, right = (
        sharp.predictions[f"turn {side}", "accelerate"].map[:, :48].sum() for side in ("left", "right")
    )
    assert left > 0.8 > 0.2 > right
    np.testing.assert_allclose(
        shrunk.predictions["turn left", "accelerate"].map, reference_of(training).baseline, atol=1e-7
    )


@pytest.mark.parametrize("floor", ["constant-text", "shuffled-text"])
def test_text_floors_answer_with_training_answers(floor, tmp_path):
    dataset = drivegaze.open_dataset("demo")
    drivegaze.evaluate(floor, dataset.subset(every=10), save=tmp_path / "kept")
    answers = {
        json.loads(line)["prediction"] for line in (tmp_path / "kept/texts.jsonl").read_text().splitlines()
    }
    assert answers <= {answer for [answer] in dataset.training.references()}
    assert (len(answers) == 1) == (floor == "constant-text")


def test_a_negative_shrinkage_is_refused(cli):
    outcome = cli("run task-prior --dataset demo --option shrinkage=-1")
    assert outcome.status == 2
    assert "a number of seconds from 0 up" in outcome.err

"""A model that its caller has fitted is scored as it is, and any other is fitted for each dataset."""

from pathlib import Path

import numpy as np
import pytest

import drivegaze
from drivegaze import InputError, ModelCard


def blob(centre):
    y, x = np.mgrid[:12, :20]
    return np.exp(-((x - centre) ** 2 + (y - 6) ** 2) / 8)


@pytest.fixture
def sides(cli):
    for name, centre in ("left", 4), ("right", 16):
        for split in "train", "test":
            Path(name, split, split).mkdir(parents=True)
            np.save(f"{name}/{split}/{split}/0.npy", blob(centre))
    return [drivegaze.open_dataset("folder", root=name) for name in ("left", "right")]


def first_map(training):
    return next(iter(training.read(training.videos[0]))).truth().maps[0]


class Assigning:
    card = ModelCard(name="own")

    def fit(self, training):
        self.map = first_map(training)

    def predict(self, clips):
        return [self.map for _ in clips]


class StartingEmpty(Assigning):
    def __init__(self, unkept=0):
        self.map = None


class StartingFlat(Assigning):
    def __init__(self):
        self.map = np.ones((2, 2))


class Appending:
    card = ModelCard(name="own")

    def __init__(self):
        self.maps = []

    def fit(self, training):
        self._add(first_map(training))

    def _add(self, image):
        self.maps.append(image)

    def predict(self, clips):
        return [self.maps[-1] for _ in clips]


class InPlace(StartingFlat):
    def __init__(self):
        self.map = np.zeros((12, 20))

    def fit(self, training):
        np.copyto(self.map, first_map(training))


class StartingRandom(Assigning):
    def __init__(self):
        self.map = np.random.default_rng().random((2, 2))


MODELS = [
    lambda: drivegaze.load_model("mean-map"),
    Assigning,
    StartingEmpty,
    StartingFlat,
    Appending,
    InPlace,
]


def cc(model, dataset):
    return drivegaze.evaluate(model, dataset).overall["cc"]


@pytest.mark.parametrize("build", MODELS)
def test_a_callers_fit_is_kept_and_a_runs_own_is_redone(sides, build):
    left, right = sides
    across = np.corrcoef(blob(4).ravel(), blob(16).ravel())[0, 1]
    fitted, unfitted = build(), build()
    fitted.fit(left.training)
    assert [cc(fitted, right), cc(fitted, left), cc(fitted, right)] == pytest.approx(
        [across, 1, across], abs=1e-3
    )
    assert [cc(unfitted, left), cc(unfitted, right)] == pytest.approx([1, 1], abs=1e-3)
    unfitted.fit(left.training)
    assert cc(unfitted, right) == pytest.approx(across, abs=1e-3)


def test_where_it_cannot_be_told_the_model_must_say(sides):
    model = StartingRandom()
    with pytest.raises(InputError, match="is_fitted"):
        cc(model, sides[0])
    model.is_fitted = False
    assert cc(model, sides[0]) == pytest.approx(1)


def test_a_prior_from_elsewhere_says_so_in_its_name_and_card(sides):
    left, right = sides
    model = drivegaze.load_model("mean-map")
    model.fit(left.training)
    card = drivegaze.evaluate(model, right).record.card
    assert (card.name, card.training_data) == ("mean-map-from-folder-left", ("folder/train (left)",))
    assert drivegaze.evaluate(model, left).model == "mean-map"

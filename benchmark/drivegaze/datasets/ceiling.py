"""The human ceiling of a dataset: how well its other observers predict each one's fixations."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple, NoReturn

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.means import reference_of
from drivegaze.datasets.reading import Block
from drivegaze.datasets.truth import Truth
from drivegaze.metrics.maps.ceiling import CEILING_KEYS, Gaze, Smoothing, information_gains, score_observers
from drivegaze.metrics.maps.truth import Chance, chance_at

MOST_TUNING_FRAMES = 200
_SIGMAS = 2 ** (np.arange(-32, -11) / 4)  # as shares of the width, from 1/256 to 1/8
_WEIGHTS = 2 ** (np.arange(-10, 21) / 2)


class Ceiling(NamedTuple):
    scores: np.ndarray  # a row per frame and a column per entry of CEILING_KEYS; NaN with no fixations
    blank: np.ndarray  # which frames have blank truth
    smoothing: Smoothing
    has_ids: bool  # whether fixations were left out by observer, and not one at a time


def human_ceiling(dataset: Dataset) -> Ceiling:
    """Score every observer against the others, with the smoothing that suits the training split best."""
    none = f"{dataset.name} has no human ceiling"
    if "fixations" not in dataset.gives:
        raise InputError(f"{none}: it has no fixations, so its observers cannot be told apart.")
    if dataset.no_ceiling:
        raise InputError(f"{none}: {dataset.no_ceiling}.")
    training = dataset.training
    if training is None or "fixations" not in training.gives:
        raise InputError(f"{none}: it has no training fixations to choose the blur and the baseline from.")
    reference = reference_of(training)
    chance = lru_cache(8)(lambda shape: chance_at(shape, reference.baseline, reference.pool))
    smoothing = _best_smoothing(training.thinned(MOST_TUNING_FRAMES), chance, none)

    def of_block(block: Block) -> tuple[np.ndarray, np.ndarray, bool]:
        truth = block.truth()
        scores = np.full((len(truth.maps), len(CEILING_KEYS)), np.nan)
        for position, gaze in _gazes(truth):
            scores[position] = score_observers(gaze, chance(gaze.shape), smoothing)
        return scores, np.ptp(truth.maps, axis=(1, 2)) == 0, truth.observers is not None

    scores, blank, has_ids = zip(*dataset.map_blocks(of_block, "Scoring the observers"), strict=True)
    return Ceiling(np.concatenate(scores), np.concatenate(blank), smoothing, all(has_ids))


def no_predictor() -> NoReturn:
    """Stands where the registry expects a model's factory."""
    raise InputError(
        "The human ceiling reads the truth, so it is no model. Score it with: drivegaze run human"
    )


def _best_smoothing(training: Dataset, chance: Callable[[tuple[int, int]], Chance], none: str) -> Smoothing:
    sigmas = (_SIGMAS * training.map_shape(training.videos[0])[1]).round(2).clip(0.25).tolist()

    def of_block(block: Block) -> list[np.ndarray]:
        return [
            information_gains(gaze, chance(gaze.shape), sigmas, _WEIGHTS)
            for _, gaze in _gazes(block.truth())
            if np.ptp(gaze.observers)
        ]

    gains = [each for found in training.map_blocks(of_block, "Choosing the ceiling's blur") for each in found]
    if not gains:
        raise InputError(f"{none}: its training frames have one observer each, and no other to predict from.")
    sigma, weight = np.unravel_index(np.sum(gains, axis=0).argmax(), gains[0].shape)
    return Smoothing(sigmas[sigma], round(float(_WEIGHTS[weight]), 3))


def _gazes(truth: Truth) -> Iterator[tuple[int, Gaze]]:
    """The frames that have fixations, by position. Without ids, each fixation is an observer."""
    assert truth.fixations is not None
    positions, columns, rows = np.floor(truth.fixations).astype(np.int64).T
    observers = np.arange(len(rows)) if truth.observers is None else truth.observers
    _, height, width = truth.maps.shape
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    for position in np.unique(positions[inside]).tolist():
        own = inside & (positions == position)
        yield position, Gaze(rows[own], columns[own], observers[own], (height, width))

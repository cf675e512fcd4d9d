"""Map priors."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from drivegaze import Clip, Dataset, InputError, Prediction
from drivegaze.plugins import LATERAL, LONGITUDINAL, above_zero, mean_maps, reference_of


class Uniform:
    prediction = Prediction(np.ones((2, 2)), fixed=True)

    def predict(self, clips: Sequence[Clip]) -> list[Prediction]:
        return [self.prediction] * len(clips)


class Center:
    def predict(self, clips: Sequence[Clip]) -> list[Prediction]:
        return [_central_gaussian(clips[0].shape)] * len(clips)


@lru_cache(maxsize=8)
def _central_gaussian(shape: tuple[int, int]) -> Prediction:
    down, across = (np.exp(-(((np.arange(side) - (side - 1) / 2) / (side / 8)) ** 2) / 2) for side in shape)
    return Prediction(np.outer(down, across), fixed=True)


class MeanMap(Uniform):
    """Predicts the dataset's own baseline, so its information gain is 0."""

    def fit(self, training: Dataset) -> None:
        self.fitted_on = training
        self.prediction = Prediction(reference_of(training).baseline, fixed=True)


class TaskPrior:
    """A mean map for each pair of lateral and longitudinal manoeuvre.

    Each is shrunk towards the mean of its lateral manoeuvre, and that towards the overall mean, as if
    it had seen `shrinkage` more seconds of the broader mean. The default was chosen on the
    validation videos of DR(eye)VE and LBW.
    """

    def __init__(self, shrinkage: float = 100) -> None:
        if not (isinstance(shrinkage, int | float) and 0 <= shrinkage <= 1e12):
            raise InputError(f"The option shrinkage is a number of seconds from 0 up, not {shrinkage!r}.")
        self.shrinkage = float(shrinkage)

    def fit(self, training: Dataset) -> None:
        self.fitted_on = training
        manoeuvres = list(product(LATERAL, LONGITUDINAL))
        codes = np.concatenate([_manoeuvre_codes(training, video) for video in training.videos])
        means = mean_maps(training, [np.flatnonzero(codes == code) for code in range(len(manoeuvres))])
        frame_time = training.step / training.timeline(training.videos[0]).rate
        seconds = np.bincount(codes, minlength=len(manoeuvres)) * (means.counts > 0) * frame_time

        def shrunk(chosen: list[int], broader: np.ndarray) -> np.ndarray:
            total = np.tensordot(seconds[chosen], means.maps[chosen], 1) + self.shrinkage * broader
            return total / (seconds[chosen].sum() + self.shrinkage) if seconds[chosen].any() else broader

        overall = np.tensordot(seconds, means.maps, 1) / seconds.sum()
        self.predictions = {}
        for lateral in LATERAL:
            alike = [code for code, manoeuvre in enumerate(manoeuvres) if manoeuvre[0] == lateral]
            broader = shrunk(alike, overall)
            unseen = Prediction(above_zero(broader), fixed=True)
            for code in alike:
                own = Prediction(above_zero(shrunk([code], broader)), fixed=True) if seconds[code] else unseen
                self.predictions[manoeuvres[code]] = own

    def predict(self, clips: Sequence[Clip]) -> list[Prediction]:
        return [self.predictions[clip.task[:2]] for clip in clips]


def _manoeuvre_codes(training: Dataset, video: str) -> np.ndarray:
    timeline = training.timeline(video)
    rows = timeline.frames.searchsorted(training.numbers(video))
    return timeline.lateral.codes[rows].astype(int) * len(LONGITUDINAL) + timeline.longitudinal.codes[rows]

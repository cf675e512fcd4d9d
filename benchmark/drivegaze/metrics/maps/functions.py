"""Scoring maps by metrics that are plain functions, with no kernel."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from drivegaze.metrics.custom import MetricFunction
from drivegaze.metrics.maps.inputs import read_values
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.maps.truth import TruthBatch
from drivegaze.metrics.metric import Keys, Need, needs_of
from drivegaze.metrics.protocols import find_protocol


class FunctionScorer(MapScorer):
    """Gives each function its maps at the truth's size, as the default protocol reads them.

    A blank prediction is given as uniform, so that it too sums to 1.
    """

    def __init__(
        self, functions: Sequence[MetricFunction], baseline: np.ndarray | None, pool: np.ndarray | None
    ) -> None:
        super().__init__(find_protocol("default"), baseline, pool)
        self.functions = functions
        self.needs = {each.metric.key: each.metric.needs for each in functions}
        self._arguments = [needs_of(each.function) for each in functions]

    def __reduce__(self) -> tuple[type, tuple]:
        return FunctionScorer, (self.functions, self.baseline, self.pool)

    def score(
        self,
        sheet: np.ndarray,
        maps: np.ndarray,
        values: str,
        truth: TruthBatch,
        first: int,
        keys: Keys | None = None,
    ) -> None:
        for frame, (row, image) in enumerate(zip(sheet, maps, strict=True), first):
            if truth.blank[frame]:
                continue
            read = read_values(image, truth.shape, values)
            prediction = _density(read if read.any() else np.ones(truth.shape), truth.shape)
            known = {need: _map_of(need, truth, frame) for need in set().union(*self.needs.values())}
            for column, (function, arguments) in enumerate(zip(self.functions, self._arguments, strict=True)):
                if all(known[need] is not None for need in arguments.values()):
                    named = {name: known[need].copy() for name, need in arguments.items()}
                    row[column] = function(prediction.copy(), **named)
                    row[column] = np.inf if np.isnan(row[column]) else row[column]

    def score_fixed(
        self,
        sheet: np.ndarray,
        image: np.ndarray,
        identity: Hashable,
        values: str,
        truth: TruthBatch,
        first: int,
    ) -> None:
        self.score(sheet, np.broadcast_to(image, (len(sheet), *image.shape)), values, truth, first)


def _map_of(need: Need, truth: TruthBatch, frame: int) -> Any:
    """The density that a function asks for; None where there are no fixations, baseline or pool."""
    fixated, chance, size = truth.fixated, truth.chance, truth.flat.shape[1]
    if need == "fixations":
        own = slice(*fixated.bounds[frame : frame + 2])
        return _density(np.bincount(fixated.pixels[own], fixated.repeats[own], size), truth.shape)
    if need == "pool":
        return _density(np.bincount(chance.pool_pixels, chance.pool_repeats, size), truth.shape)
    return _density(chance.baseline if need == "baseline" else truth.flat[frame], truth.shape)


def _density(values: np.ndarray, shape: tuple[int, int]) -> Any:
    total = values.sum(dtype=np.float64)
    return values.reshape(shape) / total if total else None

"""Looking at each prediction while a run scores it, so that none has to be made twice or kept."""

import copy
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drivegaze.common.terms import Text
from drivegaze.datasets.base import Dataset
from drivegaze.diagnostics.prioritisation import (
    FAILURES,
    FIGURES,
    compare_densities,
    densities,
    edge_shares,
    true_densities,
)
from drivegaze.diagnostics.shortlist import Offer, Shortlists
from drivegaze.metrics.maps.resize import resize
from drivegaze.metrics.metric import Metric
from drivegaze.results.result import Result
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.models import Model
from drivegaze.running.records import Recorder
from drivegaze.running.scores import Scores
from drivegaze.running.scoring import Observer, ScoredBlock

_SKETCH = (36, 64)


class Seen(NamedTuple):
    """What a run showed of one model."""

    result: Result
    dataset: Dataset
    rows: np.ndarray  # those of the dataset whose truth is not blank
    figures: dict[str, Any]  # each has a value for each of `rows`
    texts: dict[int, Text]
    sketches: np.ndarray | None  # by row, the maps to hold its texts against: its own, or else the true ones


class MapObserver(Observer):
    """Measures how each map fails, and offers it to the gallery's shortlists by one metric.

    Beside texts, whose scores and shuffles are not known until the end, it leaves a sketch of each map in
    a temporary file.
    """

    def __init__(
        self, benchmark: Benchmark, models: Sequence[Model], shortlists: Shortlists, metric: Metric
    ) -> None:
        self._benchmark, self._models = benchmark, models
        self._shortlists, self._sign = shortlists, metric.sign
        self._column = next(
            (
                (sheet, each.keys.index(metric.key))
                for sheet, each in enumerate(benchmark.scorers)
                if metric.key in each.keys
            ),
            None,
        )
        count = len(benchmark.dataset.frames)
        self._edge = np.full(count, np.nan)
        self._figures = np.full((len(models), count, len(FIGURES) + 1), np.nan)
        self._keeps_sketches = any(model.card.outputs != ("map",) for model in models)
        with TemporaryFile() as file:
            shape = 1 + len(models), count if self._keeps_sketches else 1, *_SKETCH
            self._sketches = np.memmap(file, np.float16, "w+", shape=shape)

    def see_block(self, block: ScoredBlock) -> None:
        rows, true = block.rows, None if block.truth is None else true_densities(block.truth)
        sketches = self._keeps_sketches and block.has_texts
        if true is not None:
            self._edge[rows] = edge_shares(true)
            if sketches:
                self._sketches[0, rows] = _sketch(true)
        predicted: list[dict[int, np.ndarray]] = [{} for _ in self._models]  # by position in the block
        for number, model in enumerate(self._models):
            for own, maps in block.maps.get(model, ()):
                shown = densities(maps, _SKETCH if true is None else true.shape[1:], model.card.values)
                if sketches:
                    self._sketches[1 + number, rows[own]] = _sketch(shown)
                if true is not None:
                    self._figures[number, rows[own]] = compare_densities(shown, true[own])
                    predicted[number] |= enumerate(np.broadcast_to(shown, true[own].shape), own.start)
        if true is not None and self._column and all(predicted):
            sheet, column = self._column
            every = dict(enumerate(true)), *predicted
            *earlier, losses = (-self._sign * block.sheets[model][sheet][:, column] for model in self._models)

            def copies(row: int) -> list[np.ndarray | None]:  # so that the block can be freed
                return [copy.copy(each.get(int(rows.searchsorted(row)))) for each in every]

            failures = self._figures[-1, rows, -1].astype(int)
            self._shortlists.add_scores(Offer(rows, losses, np.zeros(len(rows)), failures, copies), *earlier)

    def seen(self, scores: Sequence[Scores]) -> list[Seen]:
        """What the finished run showed of each model."""
        benchmark, recorder = self._benchmark, Recorder(self._benchmark.dataset, scores[0].blank)
        rows, has_truth, found = recorder.rows, bool(benchmark.scorers), []
        for number, (model, own) in enumerate(zip(self._models, scores, strict=True)):
            [result], has_maps = recorder.results(model, own, [benchmark]), "map" in own.outputs
            figures = {"edge": self._edge[rows]} if has_truth else {}
            if has_truth and has_maps:
                *columns, codes = self._figures[number, rows].T
                figures |= dict(zip(FIGURES, columns, strict=True))
                figures["failure"] = pd.Categorical.from_codes(codes.astype(int), FAILURES)
            sketches = self._sketches[1 + number] if has_maps else self._sketches[0] if has_truth else None
            found.append(Seen(result, benchmark.dataset, rows, figures, dict(own.texts), sketches))
        return found

    def sketched(self, row: int) -> list[np.ndarray | None]:
        """Small copies of a row's true map, and of each model's."""
        return [np.array(sketch) if sketch.any() else None for sketch in self._sketches[:, row]]


def _sketch(maps: np.ndarray) -> np.ndarray:
    return maps if maps.shape[1:] == _SKETCH else resize(maps, _SKETCH)

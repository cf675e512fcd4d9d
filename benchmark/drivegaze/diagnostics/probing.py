"""Looking at each prediction while a run scores it, so that none has to be made twice or kept."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.common.progress import track
from drivegaze.common.terms import Text
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.truth import Piece, Truth, TruthSource
from drivegaze.diagnostics.prioritisation import (
    FAILURES,
    FIGURES,
    compare_densities,
    densities,
    edge_shares,
    true_densities,
)
from drivegaze.diagnostics.shortlist import Ranking
from drivegaze.metrics.maps.resize import resize
from drivegaze.models.predictor import Prediction
from drivegaze.results.result import Result
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.entering import enter, useless_outputs
from drivegaze.running.entrant import Entrant
from drivegaze.running.evaluation import raise_faults
from drivegaze.running.pipeline import Pipeline
from drivegaze.running.provenance import provenance_of
from drivegaze.running.summing import Summer

_SKETCH = (36, 64)
_FLAT = Prediction(np.ones((2, 2)), fixed=True)


def asking_for_both(dataset: Dataset) -> Dataset:
    """The dataset, as if it could score maps and texts. Their consistency needs no truth."""
    both = copy.copy(dataset)
    both.gives = dataset.gives | {"map", "text"}
    if "map" not in dataset.gives:
        both.truth = lambda video: _NoTruth()  # type: ignore[method-assign]
    return both


class _NoTruth(TruthSource):
    def pieces(self, numbers: np.ndarray) -> list[Piece]:
        return [Piece(len(numbers), lambda: Truth(np.ones((len(numbers), *_SKETCH), np.float32)), "")]


class Seen(NamedTuple):
    """What a run showed of one subject."""

    result: Result
    dataset: Dataset
    rows: np.ndarray  # those of the dataset whose truth is not blank
    figures: dict[str, Any]  # each has a value for each of `rows`
    texts: dict[int, Text]
    sketches: np.ndarray | None  # by row, the maps to hold its texts against: its own, or else the true ones


@dataclass
class _Batch:
    shape: tuple[int, int]
    blank: np.ndarray
    true: np.ndarray
    predicted: list[dict[int, np.ndarray]]  # for each subject, by row

    def maps(self, row: int, place: int) -> list[np.ndarray | None]:
        """Copies, so that the batch can be freed."""
        return [copy.copy(each) for each in (self.true[place], *(own.get(row) for own in self.predicted))]


class Probe:
    """Takes a scorer's place in the pipeline, after the real one.

    Its sheets only say whose rows they are. Beside texts, whose scores and shuffles are not known until
    the end, it leaves a sketch of each map in a temporary file.
    """

    def __init__(
        self, benchmark: Benchmark, entrants: Sequence[Entrant], ranking: Ranking, metric: str
    ) -> None:
        self._benchmark, self._entrants, self._ranking = benchmark, entrants, ranking
        keys = benchmark.scorer.keys if benchmark.scorer else ()
        self._column = keys.index(metric) if metric in keys else None
        count, self._sheets = len(benchmark.dataset.frames), 0
        self._edge = np.full(count, np.nan)
        self._figures = np.full((len(entrants), count, len(FIGURES) + 1), np.nan)
        maps_only = all(entrant.card.outputs == ("map",) for entrant in entrants)
        with TemporaryFile() as file:
            shape = 1 + len(entrants), 1 if maps_only else count, *_SKETCH
            self._sketches = np.memmap(file, np.float16, "w+", shape=shape)

    def run(self, workers: int) -> list[Seen]:
        benchmark, dataset = self._benchmark, self._benchmark.dataset
        scorers = [benchmark.scorer] if benchmark.scorer else []
        pipeline = self._pass("Diagnosing", [*scorers, self], self._entrants, workers)
        raise_faults(pipeline)
        if faults := [fault for entrant in self._entrants for fault in useless_outputs(entrant, dataset)]:
            raise InputError(*faults)
        if scorers and not any("map" in entrant.card.outputs for entrant in self._entrants):
            # A scorer is shown the truth only beside a map.
            stand_in = enter(lambda clip: _FLAT, dataset, 0, {}, {})
            self._pass("Reading the truth of", [self], [stand_in], workers)
        summer = Summer(dataset, pipeline.blank)
        return [self._seen(subject, summer) for subject in range(len(self._entrants))]

    def _seen(self, subject: int, summer: Summer) -> Seen:
        benchmark, entrant, rows = self._benchmark, self._entrants[subject], summer.rows
        has_truth, has_maps = benchmark.scorer is not None, "map" in entrant.card.outputs
        sheet = entrant.sheets[0] if has_truth else None
        result = summer.result(entrant, benchmark, sheet, provenance_of(entrant, benchmark), {})
        figures = {"edge": self._edge[rows]} if has_truth else {}
        if has_truth and has_maps:
            *columns, codes = self._figures[subject, rows].T
            figures |= dict(zip(FIGURES, columns, strict=True))
            figures["failure"] = pd.Categorical.from_codes(codes.astype(int), FAILURES)
        sketches = self._sketches[1 + subject] if has_maps else self._sketches[0] if has_truth else None
        return Seen(result, benchmark.dataset, rows, figures, entrant.texts, sketches)

    def _pass(self, title: str, scorers: list[Any], entrants: Sequence[Entrant], workers: int) -> Pipeline:
        dataset = self._benchmark.dataset
        pipeline = Pipeline(asking_for_both(dataset), scorers, entrants, workers)
        title += f" {dataset.name}{' (synthetic)' * dataset.synthetic}"
        with track(title, len(dataset.frames)) as advance:
            pipeline.run(advance)
        return pipeline

    def sketched(self, row: int) -> list[np.ndarray | None]:
        return [np.array(sketch) if sketch.any() else None for sketch in self._sketches[:, row]]

    def blank_sheet(self, frames: int) -> np.ndarray:
        subject, self._sheets = self._sheets, self._sheets + 1
        return np.column_stack([np.full(frames, subject), np.arange(frames)])

    def prepare(self, maps: np.ndarray, fixations: np.ndarray | None) -> _Batch:
        blank = np.zeros(len(maps), bool)  # where there is a real scorer, the pipeline goes by its word
        return _Batch(
            (maps.shape[1], maps.shape[2]), blank, true_densities(maps), [{} for _ in self._entrants]
        )

    def score_fixed(
        self, sheet: np.ndarray, image: np.ndarray, identity: Hashable, values: str, batch: _Batch, first: int
    ) -> None:
        self.score(sheet, image[None], values, batch, first)

    def score(self, sheet: np.ndarray, maps: np.ndarray, values: str, batch: _Batch, first: int) -> None:
        subject, rows = int(sheet[0, 0]), sheet[:, 1]
        true, has_truth = batch.true[first : first + len(rows)], self._benchmark.scorer is not None
        has_texts = any("text" in entrant.card.outputs for entrant in self._entrants)
        if has_truth:
            self._edge[rows] = edge_shares(true)
            if has_texts:
                self._sketches[0, rows] = _sketch(true)
        if subject == len(self._entrants):  # the stand-in
            return
        predicted = densities(maps, batch.shape, values)
        if has_texts:
            self._sketches[1 + subject, rows] = _sketch(predicted)
        if has_truth:
            self._figures[subject, rows] = compare_densities(predicted, true)
            batch.predicted[subject] |= zip(
                rows.tolist(), np.broadcast_to(predicted, true.shape), strict=True
            )
            if subject == len(self._entrants) - 1 and self._column is not None:
                scores = [entrant.sheets[0][rows, self._column] for entrant in self._entrants]
                self._ranking.offer(rows, scores, lambda row: batch.maps(row, first + row - rows[0]))


def _sketch(maps: np.ndarray) -> np.ndarray:
    return maps if maps.shape[1:] == _SKETCH else resize(maps, _SKETCH)

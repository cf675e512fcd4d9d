"""Looking at each prediction while a run scores it, so that none has to be made twice or kept."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.truth import Piece, Truth, TruthSource
from drivegaze.diagnostics.prioritisation import (
    FIGURES,
    compare_densities,
    densities,
    edge_shares,
    true_densities,
)
from drivegaze.diagnostics.shortlist import Ranking
from drivegaze.errors import InputError
from drivegaze.metrics.maps.resize import resize
from drivegaze.predictor import Prediction
from drivegaze.progress import track
from drivegaze.results.result import Result
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.entering import enter, useless_outputs
from drivegaze.running.entrant import Entrant
from drivegaze.running.faults import report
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

    Its sheets only say whose rows they are. What it finds is in its own arrays, by row of the dataset.

    Attributes:
        figures: For each subject, the columns of `compare_densities`.
        sketches: Small copies of the truth and of each subject's maps, in a temporary file. They are
            made only beside texts, whose scores and shuffles are not known until the end.
    """

    def __init__(
        self, benchmark: Benchmark, entrants: Sequence[Entrant], ranking: Ranking, metric: str
    ) -> None:
        self._benchmark, self._entrants, self._ranking = benchmark, entrants, ranking
        keys = benchmark.scorer.keys if benchmark.scorer else ()
        self._column = keys.index(metric) if metric in keys else None
        count, self._sheets = len(benchmark.dataset.frames), 0
        self.edge = np.full(count, np.nan)
        self.figures = np.full((len(entrants), count, len(FIGURES) + 1), np.nan)
        with TemporaryFile() as file:
            self.sketches = np.memmap(file, np.float16, "w+", shape=(1 + len(entrants), count, *_SKETCH))

    def run(self, workers: int) -> tuple[list[Result], np.ndarray]:
        """The subjects' results, and the rows that they cover: those whose truth is not blank."""
        benchmark, dataset = self._benchmark, self._benchmark.dataset
        scorers = [benchmark.scorer] if benchmark.scorer else []
        pipeline = self._pass("Diagnosing", [*scorers, self], self._entrants, workers)
        faults = report("The truth", pipeline.truth_faults, dataset.frames)
        for entrant in self._entrants:
            faults += getattr(entrant.predictor, "faults", []) if entrant.is_files else []
            faults += report(entrant.card.name, entrant.faults, dataset.frames) + useless_outputs(
                entrant, dataset
            )
        if faults:
            raise InputError(*dict.fromkeys(faults))
        if scorers and not any("map" in entrant.card.outputs for entrant in self._entrants):
            # A scorer is shown the truth only beside a map.
            self._pass(
                "Reading the truth of", [self], [enter(lambda clip: _FLAT, dataset, 0, {}, {})], workers
            )
        summer = Summer(dataset, pipeline.blank)
        return [
            summer.result(
                each, benchmark, each.sheets[0] if scorers else None, provenance_of(each, benchmark), {}
            )
            for each in self._entrants
        ], summer.rows

    def _pass(self, title: str, scorers: list[Any], entrants: Sequence[Entrant], workers: int) -> Pipeline:
        dataset = self._benchmark.dataset
        pipeline = Pipeline(asking_for_both(dataset), scorers, entrants, workers)
        with track(
            f"{title} {dataset.name}{' (synthetic)' * dataset.synthetic}", len(dataset.frames)
        ) as advance:
            list(pipeline.run(dataset.videos, {}, advance))
        return pipeline

    def sketched(self, row: int) -> list[np.ndarray | None]:
        return [np.array(sketch) if sketch.any() else None for sketch in self.sketches[:, row]]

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
            self.edge[rows] = edge_shares(true)
            if has_texts:
                self.sketches[0, rows] = _sketch(true)
        if subject == len(self._entrants):
            return
        predicted = densities(maps, batch.shape, values)
        if has_texts:
            self.sketches[1 + subject, rows] = _sketch(predicted)
        if has_truth:
            self.figures[subject, rows] = compare_densities(predicted, true)
            batch.predicted[subject] |= zip(
                rows.tolist(), np.broadcast_to(predicted, true.shape), strict=True
            )
            if subject == len(self._entrants) - 1 and self._column is not None:
                scores = [entrant.sheets[0][rows, self._column] for entrant in self._entrants]
                self._ranking.offer(rows, scores, lambda row: batch.maps(row, first + row - rows[0]))


def _sketch(maps: np.ndarray) -> np.ndarray:
    return maps if maps.shape[1:] == _SKETCH else resize(maps, _SKETCH)

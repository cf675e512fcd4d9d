"""Predicting in one thread, in order, while the others load the truth and score."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import compress, pairwise

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.progress import Advance
from drivegaze.datasets.base import Dataset
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.maps.truth import TruthBatch
from drivegaze.models.predictor import Prediction
from drivegaze.running.batches import Batch, Batcher
from drivegaze.running.entrant import Entrant, Stretch
from drivegaze.running.faults import Fault
from drivegaze.running.files import Stored

Finished = Callable[[Entrant, np.ndarray], None]  # told of an entrant's rows as they become done


class Pipeline:
    """Scores rows into the entrants' sheets, reading each true map once for all models and protocols."""

    def __init__(
        self, dataset: Dataset, scorers: Sequence[MapScorer], entrants: Sequence[Entrant], workers: int
    ) -> None:
        self.dataset, self.scorers, self.entrants, self.workers = dataset, scorers, entrants, workers
        self.blank = np.zeros(len(dataset.frames), bool)
        self.truth_faults: list[Fault] = []
        self._batcher = Batcher(dataset, bool(scorers))
        self._sound = {entrant: np.zeros_like(self.blank) for entrant in entrants}
        for entrant in entrants:
            entrant.sheets = [scorer.blank_sheet(len(dataset.frames)) for scorer in scorers]
            entrant.done = np.zeros_like(self.blank)

    def run(self, advance: Advance, finished: Finished | None = None, rows: range | None = None) -> None:
        """Score what is not done of the dataset, or of `rows`, which are whole videos.

        A thread of its own makes the calls, in order, so that nothing waits for a slow model to be
        saved. Whatever ends the run, all that was predicted is first scored and handed over.
        """
        pending: deque[Future[None]] = deque()

        def settle(batch: Batch, scored: Future[None]) -> None:
            scored.result()
            self._settle(batch, finished)
            advance(len(batch.rows))

        with (
            closing(self._batcher),
            ThreadPoolExecutor(self.workers) as threads,
            ThreadPoolExecutor(1) as clerk,
        ):
            for batch in self._batches(rows or range(len(self.blank)), advance):
                try:
                    self._batcher.predict(batch)
                finally:
                    pending.append(clerk.submit(settle, batch, threads.submit(self._score, batch)))
                while pending and (len(pending) > self.workers + 2 or pending[0].done()):
                    pending.popleft().result()
            for each in pending:
                each.result()

    def _batches(self, rows: range, advance: Advance) -> Iterator[Batch]:
        """Each is for the entrants that need all of its rows."""
        done = np.array([entrant.done[rows.start : rows.stop] for entrant in self.entrants])
        changes = rows.start + 1 + np.flatnonzero((done[:, 1:] != done[:, :-1]).any(axis=0))
        for start, stop in pairwise([rows.start, *changes.tolist(), rows.stop]):
            needing = list(compress(self.entrants, ~done[:, start - rows.start]))
            while start < stop and (active := [each for each in needing if not each.stopped]):
                batch = self._batcher.cut(start, stop, active)
                yield batch
                start = batch.rows.stop
            advance(stop - start)

    def _settle(self, batch: Batch, finished: Finished | None) -> None:
        self.truth_faults += batch.truth_faults
        for entrant, answers in batch.answers.items():
            # A frame with blank truth is left out, so its prediction need not be sound, or exist.
            faults = [fault for fault in answers.faults if not self.blank[fault.row]]
            entrant.faults.extend(faults)
            if batch.truth_faults:
                continue
            sound = self._sound[entrant]
            sound[answers.start : answers.stop] = True
            sound[[fault.row for fault in faults]] = False
            if entrant.stateless:
                rows = answers.start + np.flatnonzero(sound[answers.start : answers.stop])
            else:
                ended = [video.rows for video, _ in batch.parts if video.rows.stop <= answers.stop]
                whole = [span for span in ended if sound[span.start : span.stop].all()]
                rows = np.array([row for span in whole for row in span], np.int64)
            if rows.size and finished:
                finished(entrant, rows)
            entrant.done[rows] = True

    def _score(self, batch: Batch) -> None:
        row = batch.rows.start
        for piece in batch.pieces:
            rows = range(row, row := row + piece.frames)
            try:
                truth = piece.load()
                prepared = [scorer.prepare(truth.maps, truth.fixations) for scorer in self.scorers]
            except InputError as error:
                batch.truth_faults.append(Fault(rows.start, str(error), piece.place))
                continue
            self.blank[rows.start : rows.stop] = prepared[0].blank
            for entrant, answers in batch.answers.items():
                for stretch in answers.stretches:
                    if shared := range(max(stretch.start, rows.start), min(stretch.stop, rows.stop)):
                        self._score_stretch(entrant, stretch, shared, rows.start, prepared, answers.faults)

    def _score_stretch(
        self,
        entrant: Entrant,
        stretch: Stretch,
        rows: range,
        first_row: int,
        batches: list[TruthBatch],
        faults: list[Fault],
    ) -> None:
        if self.blank[rows.start : rows.stop].all():
            return
        maps, values, first = stretch.maps, entrant.card.values, rows.start - first_row
        try:
            if isinstance(maps, Stored):
                maps = maps.load()[None]  # type: ignore[misc]
            for scorer, sheet, batch in zip(self.scorers, entrant.sheets, batches, strict=True):
                part = sheet[rows.start : rows.stop]
                if isinstance(maps, Prediction):
                    scorer.score_fixed(part, maps.map, maps, values, batch, first)  # type: ignore[arg-type]
                else:
                    scorer.score(
                        part,
                        maps[rows.start - stretch.start : rows.stop - stretch.start],
                        values,
                        batch,
                        first,
                    )
        except InputError as error:
            if len(rows) > 1 and isinstance(
                maps, np.ndarray
            ):  # find out which maps of the stack are at fault
                for row in rows:
                    self._score_stretch(entrant, stretch, range(row, row + 1), first_row, batches, faults)
            else:
                place = stretch.maps.place if isinstance(stretch.maps, Stored) else ""
                faults += [Fault(row, str(error), place) for row in rows]

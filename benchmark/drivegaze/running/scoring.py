"""`score_video`: the one path from a model and a video to scores."""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.metrics.maps.inputs import require_upright
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.maps.truth import TruthBatch
from drivegaze.models.modules import sources_of
from drivegaze.models.predictor import Prediction
from drivegaze.running.batches import Batch, Video, batches
from drivegaze.running.faults import Fault
from drivegaze.running.files import Stored
from drivegaze.running.models import Model
from drivegaze.running.predicting import Caller, MapSpan, Predictions
from drivegaze.running.scores import Scores

MOST_FAULTS = 2_000  # of a model that is being run; files are cheap enough to check to the end


class ScoredBlock(NamedTuple):
    """Some frames of one video, with their maps and scores.

    Attributes:
        truth: The true maps; None if the dataset has none.
        maps: Each model's sound maps, as (positions in the block, a stack). A fixed map is a stack of one.
        sheets: Each model's scores, for each scorer.
        has_texts: Whether any of the models gives texts.
    """

    video: str
    frames: np.ndarray
    rows: np.ndarray
    truth: np.ndarray | None
    maps: Mapping[Model, list[tuple[slice, np.ndarray]]]
    sheets: Mapping[Model, list[np.ndarray]]
    has_texts: bool


class Observer:
    """Is shown a run as it goes, and changes no score. Override either method."""

    def see_block(self, block: ScoredBlock) -> None:
        """Look at maps before they are freed. It is called from any thread, in any order."""

    def see_scores(self, scores: Mapping[Model, Scores]) -> None:
        """Take the scores of a batch. It is called from one thread, in order."""


def score_video(
    models: Sequence[Model], video: Video, observers: Sequence[Observer] = (), threads: int = 1
) -> dict[Model, Scores]:
    """Predict a video in this thread, while others load its truth, once for all models, and score.

    Whatever ends it, all that was predicted is first scored and shown to the observers.
    """
    callers = [Caller(model, video.dataset) for model in models]
    parts: dict[Model, list[Scores]] = {model: [] for model in models}
    faults = dict.fromkeys(models, 0)
    pending: deque[Future[None]] = deque()

    def gather(scored: Future[dict[Model, Scores]]) -> None:
        for model, scores in scored.result().items():
            parts[model].append(scores)
            faults[model] += len(scores.faults)
        for observer in observers:
            observer.see_scores(scored.result())

    with (
        closing(batches(video, callers)) as cut,  # type: ignore[type-var]
        ThreadPoolExecutor(threads) as scoring,
        ThreadPoolExecutor(1) as in_order,
    ):
        for batch in cut:
            given = {caller: Predictions(batch.rows.tolist()) for caller in callers}
            try:
                for caller, predictions in given.items():
                    caller.predict(batch.parts, predictions)
            finally:
                scored = scoring.submit(_score_batch, batch, given, video.scorers, observers)
                pending.append(in_order.submit(gather, scored))
            while pending and (len(pending) > threads + 2 or pending[0].done()):
                pending.popleft().result()
            callers[:] = [
                caller
                for caller, predictions in given.items()
                if not (predictions.crash or has_too_many(caller.model, faults[caller.model]))
            ]
            if not callers:
                break
        for each in pending:
            each.result()
    return {model: Scores.join(own) for model, own in parts.items()}


def has_too_many(model: Model, faults: int) -> bool:
    """Whether a model is asked no more, as it has this many faults."""
    return faults > MOST_FAULTS and not model.is_files


def _score_batch(
    batch: Batch,
    given: Mapping[Caller, Predictions],
    scorers: Sequence[MapScorer],
    observers: Sequence[Observer],
) -> dict[Model, Scores]:
    count, stop = len(batch.rows), 0
    blank, faults = np.zeros(count, bool), []
    filling = {caller.model: _Sheets(caller, each, scorers, blank) for caller, each in given.items()}
    has_texts = any("text" in caller.outputs for caller in given)
    for name, block in batch.blocks:
        own = slice(stop, stop := stop + len(block.frames))
        try:
            truth = block.piece.load() if block.piece else None
            prepared = [scorer.prepare(truth.maps, truth.fixations) for scorer in scorers] if truth else []
        except InputError as error:
            place = block.piece.place if block.piece else ""
            faults += [Fault(row, str(error), place, is_of_data=True) for row in batch.rows[own].tolist()]
            continue
        if prepared:
            blank[own] = prepared[0].blank
        maps = {model: sheets.fill(own, prepared) for model, sheets in filling.items()}
        sheets = {model: [sheet[own] for sheet in each.sheets] for model, each in filling.items()}
        for observer in observers:
            observer.see_block(
                ScoredBlock(
                    name,
                    block.frames,
                    batch.rows[own],
                    truth.maps if truth else None,
                    maps,
                    sheets,
                    has_texts,
                )
            )
    return {model: sheets.scores(batch.rows, faults) for model, sheets in filling.items()}


class _Sheets:
    """One model's scores on a batch, filled in block by block."""

    def __init__(
        self, caller: Caller, given: Predictions, scorers: Sequence[MapScorer], blank: np.ndarray
    ) -> None:
        self._caller, self._given, self._scorers, self._blank = caller, given, scorers, blank
        self.sheets = [scorer.blank_sheet(len(blank)) for scorer in scorers]
        self._shapes, self._faults = np.zeros((len(blank), 4), np.int32), list(given.faults)
        self._spans = deque(given.spans)

    def fill(self, block: slice, truths: list[TruthBatch]) -> list[tuple[slice, np.ndarray]]:
        """Score the next block, and return the maps that are sound."""
        sound = []
        while self._spans and (span := self._spans[0]).start < block.stop:
            if (start := max(span.start, block.start)) < (stop := min(span.stop, block.stop)):
                sound += self._score(span, start, stop, block.start, truths)
            if span.stop > block.stop:
                break
            self._spans.popleft()
        return sound

    def _score(
        self, span: MapSpan, start: int, stop: int, offset: int, truths: list[TruthBatch]
    ) -> list[tuple[slice, np.ndarray]]:
        given, values, first = span.maps, self._caller.model.card.values, start - offset
        try:
            if isinstance(given, np.ndarray):
                maps = given[start - span.start : stop - span.start]
            else:
                maps = (given.map() if isinstance(given, Stored) else given.map)[None]  # type: ignore[misc, index]
            if truths and not self._blank[start:stop].all():
                require_upright(maps.shape[1:], truths[0].shape)
                self._shapes[start:stop] = *maps.shape[1:], *truths[0].shape
                for scorer, sheet, truth in zip(self._scorers, self.sheets, truths, strict=True):
                    if isinstance(given, Prediction):
                        scorer.score_fixed(sheet[start:stop], maps[0], given, values, truth, first)
                    else:
                        scorer.score(sheet[start:stop], maps, values, truth, first)
        except InputError as error:
            if isinstance(given, np.ndarray) and stop - start > 1:  # find out which maps are at fault
                return [
                    each
                    for at in range(start, stop)
                    for each in self._score(span, at, at + 1, offset, truths)
                ]
            place = given.place if isinstance(given, Stored) else ""
            self._faults += [Fault(row, str(error), place) for row in self._given.rows[start:stop]]
            return []
        return [(slice(first, stop - offset), maps)]

    def scores(self, rows: np.ndarray, truth_faults: list[Fault]) -> Scores:
        given, model = self._given, self._caller.model
        sources = sources_of(model.predictor)
        scores = Scores(
            rows,
            self._blank,
            self._shapes,
            self.sheets,
            given.texts,
            self._caller.outputs,
            sources,
            timings=[(given.seconds, given.count)],
        )
        if given.count == len(rows) and not (self._faults or truth_faults or given.crash):
            return scores
        # A frame with blank truth is left out, so its prediction need not be sound, or exist.
        left_out = set(rows[self._blank].tolist())
        faults = [*truth_faults, *(fault for fault in self._faults if fault.row not in left_out)]
        sound = (np.arange(len(rows)) < given.count) & ~np.isin(rows, [fault.row for fault in faults])
        faults += filter(None, [given.crash])
        return replace(scores.only(sound), faults=faults, crashed=bool(given.crash))

"""Predicting in one thread, in order, while the others load the truth and score."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.truth import Piece
from drivegaze.errors import InputError
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.maps.truth import TruthBatch
from drivegaze.predictor import Prediction
from drivegaze.progress import Advance
from drivegaze.running.clips import VideoInputs
from drivegaze.running.entrant import Entrant, Stretch
from drivegaze.running.faults import Fault
from drivegaze.running.files import Stored

_PREDICTED_PIXELS_PER_BATCH = 1 << 22
_MOST_TEXTS_PER_BATCH = 64


@dataclass
class _Video:
    name: str
    entrants: list[Entrant]
    faults: dict[int, list[Fault]]  # by the id of each entrant
    truth_faults: list[Fault] = field(default_factory=list)


class Pipeline:
    """Scores videos into the entrants' sheets, reading each true map once for all models and protocols."""

    def __init__(
        self, dataset: Dataset, scorers: Sequence[MapScorer], entrants: Sequence[Entrant], workers: int
    ) -> None:
        self.dataset, self.scorers, self.entrants, self.workers = dataset, scorers, entrants, workers
        self.blank = np.zeros(len(dataset.frames), bool)
        self.truth_faults: list[Fault] = []
        for entrant in entrants:
            entrant.sheets = [scorer.blank_sheet(len(dataset.frames)) for scorer in scorers]

    def run(
        self, videos: Iterable[str], done: Mapping[int, Collection[str]], advance: Advance
    ) -> Iterator[tuple[Entrant, str]]:
        """Yield each entrant and video that is finished without fault. `done` has, by id, what to skip."""
        # In order: a batch's future and size, or else the video that the batches before it complete.
        pending: deque[tuple[Future[None] | None, int, _Video]] = deque()

        def settle(keep: int) -> Iterator[tuple[Entrant, str]]:
            while pending and (len(pending) > keep or pending[0][0] is None or pending[0][0].done()):
                future, frames, video = pending[0]
                if future:
                    future.result()
                pending.popleft()
                advance(frames)
                if not frames:
                    yield from self._finish(video)

        threads = ThreadPoolExecutor(self.workers)
        try:
            for name in videos:
                entrants = [
                    each for each in self.entrants if not each.stopped and name not in done.get(id(each), ())
                ]
                if not entrants:
                    advance(len(self.dataset.numbers(name)))
                    continue
                video = _Video(name, entrants, {id(entrant): [] for entrant in entrants})
                for future, frames in self._batches(video, threads):
                    pending.append((future, frames, video))
                    yield from settle(self.workers + 2)
                video.entrants = [entrant for entrant in entrants if not entrant.stopped]
                pending.append((None, 0, video))
                yield from settle(2 * self.workers + 2)
            yield from settle(0)
        except KeyboardInterrupt:
            yield from settle(0)  # a moment more, to keep the videos that are already predicted
            raise
        finally:
            threads.shutdown(cancel_futures=True)

    def _batches(self, video: _Video, threads: Executor) -> Iterator[tuple[Future[None] | None, int]]:
        numbers, first_row = self.dataset.numbers(video.name), self.dataset.spans[video.name].start
        source = self.dataset.truth(video.name) if self.scorers else None
        inputs = VideoInputs(self.dataset, video.name)
        for entrant in video.entrants:
            entrant.start_video(inputs)
        start = 0
        while start < len(numbers) and (active := [each for each in video.entrants if not each.stopped]):
            batch = numbers[
                start : start + _batch_size(source.batch if source else _MOST_TEXTS_PER_BATCH, active)
            ]
            readers = [entrant.card.frames for entrant in active if "video" in entrant.card.inputs]
            inputs.pictures_kept = len(batch) + max(readers, default=0)
            row, listed = first_row + start, batch.tolist()
            outputs = [
                (entrant, entrant.predict(row, listed, video.faults[id(entrant)])) for entrant in active
            ]
            yield (
                threads.submit(self._score, video, row, source.pieces(batch), outputs) if source else None,
                len(batch),
            )
            start += len(batch)
        inputs.close()
        if source:
            source.close()

    def _finish(self, video: _Video) -> Iterator[tuple[Entrant, str]]:
        self.truth_faults += video.truth_faults
        for entrant in self.entrants:
            # A frame with blank truth is left out, so its prediction need not be sound, or exist.
            faults = [fault for fault in video.faults.get(id(entrant), ()) if not self.blank[fault.row]]
            entrant.faults += faults
            if not faults and not video.truth_faults and any(entrant is each for each in video.entrants):
                yield entrant, video.name

    def _score(
        self, video: _Video, row: int, pieces: list[Piece], outputs: list[tuple[Entrant, list[Stretch]]]
    ) -> None:
        for piece in pieces:
            rows = range(row, row := row + piece.frames)
            try:
                truth = piece.load()
                batches = [scorer.prepare(*truth) for scorer in self.scorers]
            except InputError as error:
                video.truth_faults.append(Fault(rows.start, str(error), piece.place))
                continue
            self.blank[rows.start : rows.stop] = batches[0].blank
            for entrant, stretches in outputs:
                for stretch in stretches:
                    if shared := range(max(stretch.start, rows.start), min(stretch.stop, rows.stop)):
                        self._score_stretch(
                            entrant, stretch, shared, rows.start, batches, video.faults[id(entrant)]
                        )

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


def _batch_size(most: int, entrants: Sequence[Entrant]) -> int:
    """As many frames as the truth likes, fewer for large predictions, but all that a model asks for."""
    for entrant in entrants:
        if "video" in entrant.card.inputs:
            most = min(most, 16)  # each picture is kept until every model has had the batch
        if not entrant.card.outputs:
            most = 1  # until it is known how large its maps are
        most = min(most, max(_PREDICTED_PIXELS_PER_BATCH // max(entrant.largest_map, 1), 1))
    return max(most, *(getattr(entrant.predictor, "batch_size", None) or 1 for entrant in entrants))

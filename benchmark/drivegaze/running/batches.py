"""Cutting a run into batches of consecutive rows, and asking the models for each."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.truth import Piece
from drivegaze.running.clips import VideoInputs
from drivegaze.running.entrant import Answers, Entrant
from drivegaze.running.faults import Fault

_PREDICTED_PIXELS_PER_BATCH = 1 << 20  # larger stacks leave the cache, and come fresh from the system
_MOST_TEXTS_PER_BATCH = 64
_MOST_PICTURES_PER_BATCH = 16  # each is kept until every model has had the batch
_MOST_FRAMES_OF_JOINED_VIDEOS = 32
_SECONDS_AT_RISK = 0.05  # of predicting, where a batch could as well be shorter and be saved sooner


class Video:
    """A video that is open."""

    def __init__(self, dataset: Dataset, name: str, with_truth: bool) -> None:
        self.rows = range(dataset.spans[name].start, dataset.spans[name].stop)
        self.numbers = dataset.numbers(name)
        self.truth = dataset.truth(name) if with_truth else None
        self.inputs = VideoInputs(dataset, name)
        self.started: set[Entrant] = set()

    def close(self) -> None:
        self.inputs.close()
        if self.truth:
            self.truth.close()


@dataclass
class Batch:
    rows: range
    parts: list[tuple[Video, list[int]]]  # each video that it touches, with the numbers of those frames
    pieces: list[Piece]
    answers: dict[Entrant, Answers]
    truth_faults: list[Fault] = field(default_factory=list)


class Batcher:
    """Goes through the rows in order, from one thread.

    A model with state is asked for the same clips together wherever a run starts. Only a stateless
    one has its videos cut by the clock, or gets clips of several videos at once.
    """

    def __init__(self, dataset: Dataset, with_truth: bool) -> None:
        self._dataset, self._with_truth, self._names = dataset, with_truth, dataset.videos
        self._stops = [span.stop for span in dataset.spans.values()]
        self._open: list[Video] = []
        self._pace = 1  # the frames that take about `_SECONDS_AT_RISK`

    def cut(self, start: int, limit: int, entrants: Sequence[Entrant]) -> Batch:
        """The next batch from the row `start`, with its truth fetched and nothing predicted yet."""
        self.close(before=start)
        stop = self._stop(start, limit, entrants)
        reach = max((each.card.frames for each in entrants if "video" in each.card.inputs), default=0)
        parts, pieces, row = [], [], start
        while row < stop:
            video = self._video_at(row)
            numbers = video.numbers[row - video.rows.start : stop - video.rows.start]
            video.inputs.pictures_kept = len(numbers) + reach
            parts.append((video, numbers.tolist()))
            pieces += video.truth.pieces(numbers) if video.truth else []
            row += len(numbers)
        return Batch(range(start, stop), parts, pieces, {each: Answers(start, start) for each in entrants})

    def predict(self, batch: Batch) -> None:
        began = time.perf_counter()
        for entrant, answers in batch.answers.items():
            joins, clips = entrant.stateless and entrant.batch_size, []
            for video, numbers in batch.parts:
                if entrant not in video.started:
                    video.started.add(entrant)
                    entrant.start_video(video.inputs)
                clips += entrant.clips(numbers)
                if not (entrant.stopped or (joins and video is not batch.parts[-1][0])):
                    entrant.answer(clips, answers)
                    clips = []
        share = _SECONDS_AT_RISK / max(time.perf_counter() - began, 1e-6)
        self._pace = max(min(int(len(batch.rows) * share), 2 * self._pace), 1)

    def close(self, before: int | None = None) -> None:
        """Close the videos that end before a row, or all."""
        while self._open and (before is None or self._open[0].rows.stop <= before):
            self._open.pop(0).close()

    def _video_at(self, row: int) -> Video:
        if not (self._open and row in self._open[-1].rows):
            name = self._names[bisect_right(self._stops, row)]
            self._open.append(Video(self._dataset, name, self._with_truth))
        return self._open[-1]

    def _stop(self, start: int, limit: int, entrants: Sequence[Entrant]) -> int:
        video = self._video_at(start)
        most = _batch_size(video.truth.batch if video.truth else _MOST_TEXTS_PER_BATCH, entrants)
        wanted = max(each.batch_size for each in entrants) or 1
        if all(each.stateless for each in entrants):
            most = min(most, self._pace, max(video.rows.stop - start, _MOST_FRAMES_OF_JOINED_VIDEOS))
            return min(start + max(most // wanted, 1) * wanted, limit)
        # Tiny videos go together, but only whole.
        joinable = max((each.batch_size for each in entrants if each.stateless), default=0)
        room = max(min(most, self._pace, _MOST_FRAMES_OF_JOINED_VIDEOS), joinable)
        last = bisect_right(self._stops, start + room) - 1
        if last >= 0 and self._stops[last] > video.rows.stop:
            return min(self._stops[last], limit)
        return min(start + max(most // wanted, 1) * wanted, video.rows.stop, limit)


def _batch_size(most: int, entrants: Sequence[Entrant]) -> int:
    """As many frames as the truth likes, but fewer for pictures and for large predictions."""
    for entrant in entrants:
        if "video" in entrant.card.inputs:
            most = min(most, _MOST_PICTURES_PER_BATCH)
        if not entrant.card.outputs:
            most = 1  # until it is known how large its maps are
        most = min(most, max(_PREDICTED_PIXELS_PER_BATCH // max(entrant.largest_map, 1), 1))
    return most

"""Keeping the few most telling frames of many, whatever the order in which they come."""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np

from drivegaze.datasets.base import Dataset

_APART = 60  # frame numbers: about two seconds. Nearer frames show the same scene.


class Pick(NamedTuple):
    row: int
    merit: float
    maps: list[np.ndarray | None]  # the truth, then each subject's prediction


class Shortlist:
    """The `count` frames of highest merit, no two of them from one moment. Safe to share between threads."""

    def __init__(self, dataset: Dataset, count: int) -> None:
        self._count, self._lock = count, Lock()
        self._apart = min(_APART, len(dataset.frames) // (6 * max(count, 1))) or 1  # less in a small dataset
        spans = [span.stop - span.start for span in dataset.spans.values()]
        numbers = dataset.frames["frame"].to_numpy()
        # A clock through all the videos, which jumps between them.
        ticks = np.diff(numbers, prepend=numbers[0]).clip(0, self._apart)
        ticks[np.cumsum(spans)[:-1]] = self._apart
        self._times = np.cumsum(ticks)
        self._best: dict[int, Pick] = {}  # by stretch of time
        self._floor = -np.inf

    def offer(
        self, rows: np.ndarray, merits: np.ndarray, maps: Callable[[int], list[np.ndarray | None]]
    ) -> None:
        """`maps` gives those of a row. A merit of NaN is passed over."""
        with self._lock:
            for place in np.flatnonzero(merits >= self._floor).tolist():
                pick = Pick(int(rows[place]), float(merits[place]), [])
                stretch = int(self._times[pick.row]) // self._apart
                rival = self._best.get(stretch)
                if pick.merit >= self._floor and (rival is None or _rank(pick) < _rank(rival)):
                    self._best[stretch] = pick._replace(maps=maps(pick.row))
                    self._trim()

    def _trim(self) -> None:
        # Each frame that is shown can rule out the best of the stretch on either side.
        if len(self._best) > 3 * self._count:
            self._floor = self._best.pop(max(self._best, key=lambda key: _rank(self._best[key]))).merit

    def picks(self) -> list[Pick]:
        chosen: list[Pick] = []
        for pick in sorted(self._best.values(), key=_rank):
            if all(abs(self._times[pick.row] - self._times[other.row]) >= self._apart for other in chosen):
                chosen.append(pick)
        return chosen[: self._count]


def _rank(pick: Pick) -> tuple[float, int]:
    return -pick.merit, pick.row


class Ranking:
    """By one metric: a subject's worst frames or, of two subjects, where the second lost and gained most."""

    def __init__(self, dataset: Dataset, subjects: int, count: int, higher_is_better: bool) -> None:
        self._sign = -1 if higher_is_better else 1
        self.shortlists = [Shortlist(dataset, count) for _ in range(subjects)]

    def offer(
        self, rows: np.ndarray, scores: list[np.ndarray], maps: Callable[[int], list[np.ndarray | None]]
    ) -> None:
        losses = [self._sign * np.where(np.isfinite(each), each, np.nan) for each in scores]
        if len(losses) == 1:
            self.shortlists[0].offer(rows, losses[0], maps)
        else:
            change = losses[1] - losses[0]
            for shortlist, merits in zip(self.shortlists, (change, -change), strict=True):
                shortlist.offer(rows, np.where(merits > 1e-9, merits, np.nan), maps)

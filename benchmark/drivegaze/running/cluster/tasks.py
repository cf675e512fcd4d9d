"""Grouping videos into tasks: small at first and at the end, and otherwise worth a round trip."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from drivegaze.datasets.base import Dataset
from drivegaze.running.cluster.messages import Task
from drivegaze.running.entrant import Entrant

_SECONDS_PER_TASK = 5


class Tasks:
    """Hands out each video that an entrant still needs, in order and once."""

    def __init__(self, dataset: Dataset, entrants: Sequence[Entrant]) -> None:
        self._entrants = entrants
        self._bounds = [0, *(span.stop for span in dataset.spans.values())]
        self._position = 0
        self._least = max(each.batch_size for each in entrants) or 1
        self._frames = self._least

    def remain(self) -> bool:
        return bool(self._needed().size)

    def next(self, workers: int) -> Task | None:
        if not (needed := self._needed()).size:
            return None
        count = max(min(self._frames, len(needed) // (2 * workers)), self._least)
        first, last = int(needed[0]), int(needed[:count][-1])
        start = self._bounds[bisect_left(self._bounds, first + 1) - 1]
        stop = self._position = self._bounds[bisect_left(self._bounds, last + 1)]
        return Task(range(start, stop), [each.done[start:stop] | each.stopped for each in self._entrants])

    def took(self, seconds: float) -> None:
        if seconds < _SECONDS_PER_TASK:
            self._frames = min(2 * self._frames, self._bounds[-1])
        elif seconds > 4 * _SECONDS_PER_TASK:
            self._frames = max(self._frames // 2, self._least)

    def _needed(self) -> np.ndarray:
        """The rows not handed out yet."""
        undone = [~each.done[self._position :] for each in self._entrants if not each.stopped]
        return self._position + np.flatnonzero(np.any(undone, axis=0))

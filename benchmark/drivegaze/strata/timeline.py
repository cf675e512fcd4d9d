"""What is known of a drive, frame by frame: the source of its strata, telemetry and task."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from drivegaze.errors import InputError
from drivegaze.predictor import Task, Telemetry
from drivegaze.strata.actions import action_strata
from drivegaze.strata.contexts import Intersection, context_bits, context_labels


@dataclass
class Timeline:
    frames: np.ndarray
    lateral: pd.Categorical
    longitudinal: pd.Categorical
    intersections: list[Intersection]  # in order
    rate: float  # frame numbers per second
    speed: np.ndarray | None = None  # m/s
    acceleration: np.ndarray | None = None  # m/s²

    @cached_property
    def action(self) -> pd.Categorical:
        return action_strata(self.lateral, self.longitudinal)

    def telemetry(self, frame: int) -> Telemetry:
        if self.speed is None or self.acceleration is None:
            raise InputError("This drive has no telemetry.")
        row = self._row(frame)
        return Telemetry(float(self.speed[row]), float(self.acceleration[row]))

    def task(self, frame: int) -> Task:
        row = self._row(frame)
        lateral, longitudinal = self._labels
        doing = lateral[self.lateral.codes[row]], longitudinal[self.longitudinal.codes[row]]
        following = bisect_left(self.intersections, (frame,))
        if following == len(self.intersections):
            return Task(*doing, None, None, None, None)
        event = self.intersections[following]
        there = self._row(event.frame)
        distance = None if self.speed is None else float(self.travelled[there] - self.travelled[row])
        return Task(*doing, lateral[self.lateral.codes[there]], event.kind, event.priority, distance)

    def _row(self, frame: int) -> int:
        """A frame that the labels skip takes those of the one before it, or of the first."""
        return max(int(self.frames.searchsorted(frame, "right")) - 1, 0)

    @cached_property
    def _labels(self) -> tuple[list[str], list[str]]:
        return list(self.lateral.categories), list(self.longitudinal.categories)

    @cached_property
    def travelled(self) -> np.ndarray:
        """Metres from the first frame."""
        return np.cumsum(np.diff(self.frames, prepend=self.frames[0]) * self.speed) / self.rate


def frame_table(timelines: dict[str, Timeline], kept: dict[str, np.ndarray]) -> pd.DataFrame:
    """The video, frame, action and context of the rows of each timeline that `kept` marks."""
    if not timelines:
        raise InputError("The split has no videos.")
    pairs = [(timeline, kept[video]) for video, timeline in timelines.items()]
    videos = np.repeat(np.arange(len(pairs)), [np.count_nonzero(rows) for _, rows in pairs])
    actions = np.concatenate([timeline.action.codes[rows] for timeline, rows in pairs])
    bits = np.concatenate(
        [context_bits(timeline.frames, timeline.intersections)[rows] for timeline, rows in pairs]
    )
    return pd.DataFrame(
        {
            "video": pd.Categorical.from_codes(videos, list(timelines)),
            "frame": np.concatenate([timeline.frames[rows] for timeline, rows in pairs]).astype(np.int64),
            "action": pd.Categorical.from_codes(actions, dtype=pairs[0][0].action.dtype),
            "context": context_labels(bits),
        }
    )

"""What is known of a drive, frame by frame: the source of its strata, telemetry and task."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.models.predictor import Task, Telemetry
from drivegaze.strata.actions import action_strata
from drivegaze.strata.contexts import Intersection, context_bits, context_labels

_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999014e-3  # WGS 84


@dataclass
class Timeline:
    frames: np.ndarray
    lateral: pd.Categorical
    longitudinal: pd.Categorical
    intersections: list[Intersection]  # in order
    rate: float  # frame numbers per second
    speed: np.ndarray | None = None  # m/s
    acceleration: np.ndarray | None = None  # m/s², the mean over a stretch that reaches into the future
    gps: np.ndarray | None = None  # rows of latitude and longitude, as measured and then as map-matched
    measured_speed: np.ndarray | None = None  # the last one measured, where `speed` is interpolated

    @cached_property
    def action(self) -> pd.Categorical:
        return action_strata(self.lateral, self.longitudinal)

    def telemetry(self, frame: int) -> Telemetry:
        """What was known of the car's motion by this frame."""
        return Telemetry(*self._measured_motion[self.row(frame)].tolist())

    @cached_property
    def _measured_motion(self) -> np.ndarray:
        speed = self.speed if self.measured_speed is None else self.measured_speed
        if speed is None:
            raise InputError("This drive has no telemetry.")
        earlier = np.maximum(self.frames.searchsorted(self.frames - self.rate, "right") - 1, 0)
        seconds = np.maximum(self.frames - self.frames[earlier], self.rate) / self.rate
        return np.column_stack([speed, (speed - speed[earlier]) / seconds])

    def planned(self, frame: int) -> Telemetry | None:
        if self.speed is None or self.acceleration is None:
            return None
        row = self.row(frame)
        return Telemetry(float(self.speed[row]), float(self.acceleration[row]))

    def task(self, frame: int) -> Task:
        return self._task(self.row(frame), self.intersections[bisect_left(self.intersections, (frame,)) :])

    def approach(self, first: int, last: int) -> Task:
        """The task on frame `last`, for the first intersection after frame `first` that can be located."""
        row, ahead = self.row(last), self.intersections[bisect_left(self.intersections, (first + 1,)) :]
        if self.gps is None:
            task = self._task(row, ahead)
            distance = task.intersection_distance and abs(task.intersection_distance)
        else:
            ahead = [event for event in ahead if np.isfinite(self.gps[self.row(event.frame)]).all()]
            task = self._task(row, ahead)
            distance = metres_between(self.gps[row], self.gps[self.row(ahead[0].frame)]) if ahead else None
        return task._replace(intersection_distance=distance)

    def _task(self, row: int, ahead: list[Intersection]) -> Task:
        lateral, longitudinal = self._labels
        doing = lateral[self.lateral.codes[row]], longitudinal[self.longitudinal.codes[row]]
        if not ahead:
            return Task(*doing, None, None, None, None)
        event = ahead[0]
        there = self.row(event.frame)
        distance = None if self.speed is None else float(self.travelled[there] - self.travelled[row])
        return Task(*doing, lateral[self.lateral.codes[there]], event.kind, event.priority, distance)

    def row(self, frame: int) -> int:
        """A frame that the labels skip takes those of the one before it, or of the first."""
        return max(int(self.frames.searchsorted(frame, "right")) - 1, 0)

    @cached_property
    def _labels(self) -> tuple[list[str], list[str]]:
        return list(self.lateral.categories), list(self.longitudinal.categories)

    @cached_property
    def travelled(self) -> np.ndarray:
        """Metres from the first frame."""
        return np.cumsum(np.diff(self.frames, prepend=self.frames[0]) * self.speed) / self.rate


def metres_between(here: np.ndarray, there: np.ndarray) -> float | None:
    """The geodesic between two rows of `gps`, within a centimetre over a few kilometres."""
    north, east = np.radians(there[:2] - here[:2])
    latitude = math.radians(here[0]) + north / 2
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    angle = math.hypot(north * (1 - _ECCENTRICITY_SQUARED) / flattening, east * math.cos(latitude))
    return None if math.isnan(angle) else angle * _EQUATOR_RADIUS / math.sqrt(flattening)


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

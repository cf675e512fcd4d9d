"""The `demo` dataset."""

from functools import partial
from random import Random

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.demo.episodes import AT_INTERSECTIONS, LENGTH, ON_THE_ROAD, Cast
from drivegaze.datasets.demo.world import Moment, Thing
from drivegaze.datasets.fixations import Blur, FixationTruth
from drivegaze.digests import digest
from drivegaze.media.frames import Deferred, Frames
from drivegaze.models.cards import Layer
from drivegaze.strata.actions import LATERAL, longitudinal_labels
from drivegaze.strata.axes import ACTION, CONTEXT
from drivegaze.strata.contexts import Intersection
from drivegaze.strata.timeline import Timeline, frame_table

VIDEOS = {"train": 16, "val": 4, "test": 8}
RATE = 5  # frames per second
OBSERVERS = 12
BLUR = Blur((54, 96), sigma=2.5)
QUESTION = "You are the driver. Which regions hold your attention, and why?"
_OPENINGS = ("To {}.", "To {}, and stay safe.", "To {} in good time.")


class Drive(Frames):
    """One synthetic video. As `Frames`, it gives its pictures."""

    files = ()

    def __init__(self, name: str, index: int, seed: int) -> None:
        self.name, self.index = name, index
        random = Random(f"{seed} {name}")
        self.moments: list[Moment] = []
        intersections = []
        # Five of the eight kinds each, in rotation, so that every stratum is in several videos.
        for turn in random.sample(range(5), 5):
            for episodes in (ON_THE_ROAD, AT_INTERSECTIONS):
                episode, cast = episodes[(5 * index + turn) % len(episodes)], Cast.drawn(random)
                first = len(self.moments)
                self.moments += [episode.moment(step / (LENGTH - 1), cast) for step in range(LENGTH)]
                if episode.intersection:
                    intersections.append(Intersection(first + LENGTH - 1, first, *episode.intersection))
        self.numbers = range(len(self.moments))
        self.timeline = self._timeline(intersections)
        self.cells = self._gaze(np.random.RandomState(random.getrandbits(32)))
        self.answers = [_answer(moment, random) for moment in self.moments]

    def _timeline(self, intersections: list[Intersection]) -> Timeline:
        speeds = [10.0]
        for moment in self.moments:
            speeds.append(
                0.0 if moment.stopped else min(max(speeds[-1] + moment.acceleration / RATE, 1.0), 30.0)
            )
        acceleration = np.array([moment.acceleration for moment in self.moments])
        lateral = pd.Categorical([moment.lateral for moment in self.moments], LATERAL)
        longitudinal = longitudinal_labels(
            acceleration, np.array([moment.stopped for moment in self.moments])
        )
        speed = np.array(speeds[1:])
        return Timeline(
            np.array(self.numbers), lateral, longitudinal, intersections, RATE, speed, acceleration
        )

    def _gaze(self, random: np.random.RandomState) -> np.ndarray:
        """A fixation per observer and frame, shared among the moment's regions by weight."""
        targets = []
        for moment, draws in zip(
            self.moments, random.random((len(self.moments), OBSERVERS)).tolist(), strict=True
        ):
            first, last = moment.looks[0], moment.looks[-1]
            targets += [
                first.at if draw * (first.weight + last.weight) < first.weight else last.at for draw in draws
            ]
        size = np.array(BLUR.shape[::-1])
        return np.clip(
            np.array(targets) * size + random.normal(0, 1.3, (len(targets), 2)), 0, size - 1
        ).astype("<i4")

    def fetch(self, number: int) -> Deferred:
        from drivegaze.datasets.demo.drawing import draw

        return partial(draw, self.moments[number], self.index, self.timeline.travelled[number])

    def place(self, number: int) -> str:
        return f"{self.name}, frame {number}"


def _answer(moment: Moment, random: Random) -> str:
    """What and why, laid out as in W3DA."""
    looks = sorted(moment.looks, key=lambda look: -look.weight)
    regions = "\n".join(f"Region {number}: {look.what.capitalize()}" for number, look in enumerate(looks, 1))
    reasons = "\n".join(
        f"Reason {number}: {random.choice(_OPENINGS).format(look.why)}"
        for number, look in enumerate(looks, 1)
    )
    return f"1. Number of regions: {len(looks)}\n2. {regions}\n3. {reasons}"


class Demo(Dataset):
    synthetic = True
    gives = frozenset({"map", "fixations", "text"})
    inputs = frozenset({"video", "flow", "segmentation", "telemetry", "task", "route", "question"})
    axes = {"action": ACTION, "context": CONTEXT}  # noqa: RUF012

    def __init__(self, split: str, seed: int = 0) -> None:
        if not isinstance(seed, int):
            raise InputError(f"The demo's seed must be a whole number, not {seed!r}.")
        self.split, self.seed, self.variant = split, seed, f"synthetic, seed {seed}"
        names = [f"{split}-{index + 1:02d}" for index in range(VIDEOS[split])]
        self.drives = {name: Drive(name, index, seed) for index, name in enumerate(names)}
        timelines = {name: drive.timeline for name, drive in self.drives.items()}
        self.frames = frame_table(timelines, {name: line.frames >= 0 for name, line in timelines.items()})
        self.frames["references"] = [[answer] for drive in self.drives.values() for answer in drive.answers]
        self.frames["question"] = QUESTION

    def source_digest(self, video: str) -> str:
        return digest(self.drives[video].cells.tobytes(), BLUR)

    def truth(self, video: str) -> FixationTruth:
        drive = self.drives[video]
        frames, observers = np.divmod(np.arange(len(drive.cells)), OBSERVERS)
        return FixationTruth(frames, drive.cells, BLUR, observers)

    def map_shape(self, video: str) -> tuple[int, int]:
        return BLUR.shape

    def pictures(self, video: str) -> Frames:
        return self.drives[video]

    def layer(self, video: str, name: Layer) -> Frames:
        from drivegaze.datasets.demo.surroundings import Painted, flow, segmentation

        drive = self.drives[video]
        return Painted(drive, partial(flow if name == "flow" else segmentation, drive.moments))

    def route(self, video: str) -> tuple[np.ndarray, np.ndarray]:
        from drivegaze.datasets.demo.surroundings import route_map

        return route_map(self.timeline(video))

    def timeline(self, video: str) -> Timeline:
        return self.drives[video].timeline

    def things(self, video: str, frame: int) -> list[Thing]:
        """The objects in a picture, each with its `kind` and true `box`."""
        return self.drives[video].moments[frame].things

    def open_training(self) -> Dataset:
        return Demo("train", self.seed)

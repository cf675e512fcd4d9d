"""Spoilt clips, which show whether a model uses the inputs that it declares."""

from collections.abc import Callable
from functools import cached_property
from random import Random

import numpy as np

from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.clips import ClipInputs
from drivegaze.models.cards import ModelCard
from drivegaze.models.predictor import Route, Task, Telemetry
from drivegaze.strata.timeline import Timeline


class ShuffledFrames(ClipInputs):
    """The earlier frames of each clip come in another order. The last, which is scored, keeps its place."""

    def history(self, frame: int) -> list[int]:
        in_order = super().history(frame)[:-1]
        earlier, random = in_order[:], Random(f"{self.video_id} {frame}")
        while earlier == in_order and len(set(earlier)) > 1:
            random.shuffle(earlier)
        return [*earlier, frame]


class FrozenFrames(ClipInputs):
    """Every frame of a clip is the one that is scored."""

    def history(self, frame: int) -> list[int]:
        return [frame] * self._card.frames


class _FromNextVideo(ClipInputs):
    @cached_property
    def _other_video(self) -> str:
        videos = self._dataset.whole.videos
        return videos[(videos.index(self.video_id) + 1) % len(videos)]

    @cached_property
    def _other(self) -> Timeline:
        return self._dataset.whole.timeline(self._other_video)

    def _there(self, frame: int) -> int:
        """The frame that lies as far into the other video, which repeats if it is shorter."""
        return int(self._other.frames[self._timeline.row(frame) % len(self._other.frames)])


class OtherTelemetry(_FromNextVideo):
    """The speed and acceleration are those of the next video of the split."""

    def telemetry(self, frame: int) -> Telemetry:
        self._require("telemetry")
        return self._other.telemetry(self._there(frame))


class OtherTask(_FromNextVideo):
    """The task, the planned speeds and the route are those of the next video of the split."""

    def task(self, frame: int) -> Task:
        self._require("task")
        return self._other.task(self._there(frame))

    def planned(self, frame: int) -> Telemetry | None:
        self._require("task")
        return self._other.planned(self._there(frame))

    def approach(self, frame: int) -> Task:
        self._require("task")
        last = self._there(frame)
        return self._other.approach(min(self._there(self.history(frame)[0]), last), last)

    def route(self, frame: int) -> Route:
        self._require("route")
        streets, places = self._route
        return Route(streets, *places[self._other.row(self._there(frame))].tolist())

    @cached_property
    def _route(self) -> tuple[np.ndarray, np.ndarray]:
        return self._dataset.whole.route(self._other_video)


CONTROLS: dict[str, tuple[type[ClipInputs], Callable[[ModelCard], bool], str]] = {
    "shuffled-frames": (ShuffledFrames, lambda card: card.frames > 2, "clips of three frames or more"),
    "frozen-frames": (FrozenFrames, lambda card: card.frames > 1, "clips of several frames"),
    "other-task": (OtherTask, lambda card: bool({"task", "route"} & {*card.inputs}), "the task or the route"),
    "other-telemetry": (OtherTelemetry, lambda card: "telemetry" in card.inputs, "the telemetry"),
}


def controls_for(card: ModelCard, dataset: Dataset, names: list[str]) -> list[str]:
    """Those of some controls that spoil an input of a model. The name "all" stands for every one."""
    chosen = [choose(name, ["all", *CONTROLS], "control") for name in names]
    found = [
        name for name, (_, applies, _) in CONTROLS.items() if {name, "all"} & {*chosen} and applies(card)
    ]
    if len(dataset.whole.spans) < 2 and (swapping := [name for name in found if name.startswith("other")]):
        raise InputError(
            f"The control {swapping[0]} takes an input from another video, and the split has only one."
        )
    return found

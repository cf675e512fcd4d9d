"""Making clips that hold the inputs that a model's card declares, and no others."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from drivegaze.common.errors import InputError, listing
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.reading import VideoReader
from drivegaze.media.frames import Deferred
from drivegaze.models.cards import Input, Layer, ModelCard
from drivegaze.models.predictor import Clip, Route, Task, Telemetry
from drivegaze.strata.timeline import Timeline

_USUAL_RATE = 30  # frames per second, where a dataset does not say


def require_inputs(card: ModelCard, dataset: Dataset) -> None:
    """Refuse a model that needs an input, or clips, which the dataset lacks."""
    if lacking := [name for name in card.inputs if name not in dataset.inputs]:
        raise InputError(
            f"{card.name} needs the input {listing(lacking)}, which {dataset.name} lacks. "
            f"Its inputs are: {listing(sorted(dataset.inputs)) or 'none'}."
        )
    if card.frames > 1 and not dataset.has_clips:
        raise InputError(
            f"{card.name} reads clips of {card.frames} frames, but the frames of {dataset.name} are far "
            "apart or unrelated."
        )


def require_outputs(card: ModelCard, dataset: Dataset) -> None:
    """Refuse a model that gives nothing which the dataset can score."""
    if card.outputs and dataset.gives and not dataset.gives & set(card.outputs):
        raise InputError(
            f"{card.name} gives only {card.outputs[0]}s, and {dataset.name} has none to score them against."
        )


class ClipInputs:
    """What one model may see of one open video. Each input loads on first use."""

    def __init__(self, dataset: Dataset, reader: VideoReader, card: ModelCard) -> None:
        self._dataset, self._reader, self._card, self.video_id = dataset, reader, card, reader.video

    def clips(self, frames: Iterable[int]) -> list[Clip]:
        return list(map(Clip, repeat(self), frames))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self._dataset.map_shape(self.video_id)

    @cached_property
    def rate(self) -> float | None:
        rate = self._dataset.rate(self.video_id)
        return rate and rate / self._dataset.step

    def history(self, frame: int) -> list[int]:
        """The frames of a clip. It goes back until it is full, or the video starts or has a gap."""
        frames = [frame]
        if self._card.frames > 1:
            position, span = bisect_left(self._known_frames, frame), (self._card.frames - 1) * self._stride
            for earlier in reversed(self._known_frames[max(position - span, 0) : position]):
                if frames[-1] - earlier > self._dataset.step:
                    break
                frames.append(earlier)
        frames = frames[:: self._stride]
        return [frames[-1]] * (self._card.frames - len(frames)) + frames[::-1]

    def image(self, frame: int) -> np.ndarray:
        self._require("video")
        return self._reader.image(frame, self._reach)

    def fetch(self, layer: Layer, frame: int) -> Deferred:
        self._require(layer)
        return self._reader.fetch(layer, frame, self._reach)

    def telemetry(self, frame: int) -> Telemetry:
        self._require("telemetry")
        return self._timeline.telemetry(frame)

    def task(self, frame: int) -> Task:
        self._require("task")
        return self._timeline.task(frame)

    def planned(self, frame: int) -> Telemetry | None:
        self._require("task")
        return self._timeline.planned(frame)

    def approach(self, frame: int) -> Task:
        self._require("task")
        return self._timeline.approach(self.history(frame)[0], frame)

    def route(self, frame: int) -> Route:
        self._require("route")
        streets, places = self._route
        return Route(streets, *places[self._timeline.row(frame)].tolist())

    def question(self, frame: int) -> str:
        self._require("question")
        return self._questions.get(frame, "")

    @cached_property
    def _stride(self) -> int:
        spacing = self._card.spacing
        return max(round(spacing * (self.rate or _USUAL_RATE)), 1) if spacing else 1

    @property
    def _reach(self) -> int:
        return (self._card.frames - 1) * self._stride * self._dataset.step

    @cached_property
    def _known_frames(self) -> Sequence[int]:
        return self._dataset.known_frames(self.video_id)

    @cached_property
    def _timeline(self) -> Timeline:
        return self._dataset.timeline(self.video_id)

    @cached_property
    def _route(self) -> tuple[np.ndarray, np.ndarray]:
        return self._dataset.route(self.video_id)

    @cached_property
    def _questions(self) -> dict[int, str]:
        whole = self._dataset.whole
        asked = whole.frames["question"].array[whole.spans[self.video_id]]
        return dict(zip(whole.numbers(self.video_id).tolist(), asked, strict=True))

    def _require(self, name: Input) -> None:
        if name in self._card.inputs:
            return
        if name not in self._dataset.inputs:
            raise InputError(
                f"The model reads the input '{name}', which the dataset {self._dataset.name} lacks."
            )
        raise InputError(
            f"The model reads the input '{name}', which its card does not declare. "
            f"Give it a card such as ModelCard(name=..., inputs=['{name}'])."
        )


def clips_of(
    dataset: Dataset, video: str, card: ModelCard, frames: Iterable[int] | None = None
) -> list[Clip]:
    """What a model with this card sees of some frames of a video, by default the scored ones."""
    inputs = ClipInputs(dataset, dataset.read(video, layers=()), card)
    return inputs.clips(dataset.numbers(video).tolist() if frames is None else frames)

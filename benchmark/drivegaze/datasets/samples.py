"""A split as a sequence of samples, for the user's own training loop."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from PIL import Image

from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.clips import ClipInputs, require_inputs
from drivegaze.datasets.frame_store import Converter, FrameStore
from drivegaze.media.arrays import check_size
from drivegaze.metrics.maps.resize import resize
from drivegaze.metrics.text.answers import Answer
from drivegaze.models.cards import Input, Layer, ModelCard, changed
from drivegaze.models.predictor import Task, Telemetry

_INPUTS = [name for name in get_args(Input) if name != "route"]  # maps of streets differ in size


class Samples(Sequence[dict[str, Any]]):
    """What `Dataset.samples` gives: a dictionary for each scored frame whose truth is not blank.

    Attributes:
        frames: The samples' rows of the dataset's `frames`, with their labels and all their references.
    """

    def __init__(
        self,
        dataset: Dataset,
        size: Sequence[int] | None,
        frames: int,
        spacing: float,
        inputs: Iterable[str] | None,
        fixations: bool,
        texts: bool,
        strata: bool,
    ) -> None:
        names = (
            [inputs] if isinstance(inputs, str) else dataset.inputs & {"video"} if inputs is None else inputs
        )
        self._inputs = list(dict.fromkeys(choose(name, _INPUTS, "input of a sample:") for name in names))
        settings = {"inputs": self._inputs, "frames": frames, "spacing": spacing}
        card = changed(ModelCard(name="A sample"), settings, "argument")
        require_inputs(card, dataset)
        for wanted, truth, noun in ((fixations, "fixations", "fixations"), (texts, "text", "texts")):
            if wanted and truth not in dataset.gives:
                raise InputError(f"{dataset.name} has no {noun}. Leave out {noun}=True.")
        self._has_texts, self._axes = texts or "map" not in dataset.gives, list(dataset.axes) * strata
        self._layers = [layer for layer in get_args(Layer) if layer in self._inputs]
        self._targets = ["map"] * ("map" in dataset.gives) + ["fixations"] * fixations
        if size is None:
            size = dataset.map_shape(dataset.videos[0]) if self._layers or self._targets else (1, 1)

        clips = {video: _clips(dataset, video, card) for video in dataset.videos if self._layers}
        self._store = FrameStore(dataset, _Resizer(_checked_size(size), self._layers, self._targets), clips)
        self.frames = self._store.frames.reset_index(drop=True)
        self._clips = np.concatenate(list(clips.values()))[self._store.frames.index] if clips else None
        self._columns = {name: column.array for name, column in self.frames.items()}
        is_driving = {"task", "telemetry"} & set(self._inputs)
        self._timelines = {video: dataset.timeline(video) for video in dataset.videos if is_driving}
        self._has_strata = strata

    def __len__(self) -> int:
        return len(self._store)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        position = range(len(self))[operator.index(index)]
        video, frame = self._store.locate(position)
        sample: dict[str, Any] = {"video_id": video, "frame": frame}
        if self._clips is not None:
            clip = self._clips[position].tolist()
            for layer in self._layers:
                sample[layer] = np.stack([self._store.read(position, layer, each) for each in clip])
        sample |= {name: self._store.read(position, name) for name in self._targets}
        if "task" in self._inputs:
            *labels, distance = self._timelines[video].task(frame)
            known = np.float32(math.nan if distance is None else distance)  # None cannot be collated
            sample["task"] = Task._make([*(label or "" for label in labels), known])
        if "telemetry" in self._inputs:
            sample["telemetry"] = Telemetry._make(
                np.array(self._timelines[video].telemetry(frame), np.float32)
            )
        if "question" in self._inputs:
            sample["question"] = self._columns["question"][position]
        if self._has_texts:
            sample["text"] = Answer(self._columns["references"][position][0]).text
        if self._has_strata:
            sample["strata"] = {axis: self._columns[axis][position] for axis in self._axes}
        return sample

    def weights(self, by: str) -> np.ndarray:
        """A weight for each sample, under which every stratum of the axis `by` is drawn as often.

        They sum to 1. The frames in no stratum count as one more, and a frame in several has a share of each.
        """
        return self._store.weights(by)

    def __repr__(self) -> str:
        return f"<{len(self):,} samples of {len(self._store.spans):,} videos>"


@dataclass
class _Resizer(Converter):
    """Resizes with an antialiased bilinear filter, as scoring and Pillow do."""

    key: tuple[int, int]  # the size
    layers: Sequence[Layer]
    targets: Sequence[str]

    def picture(self, image: np.ndarray) -> np.ndarray:
        if image.dtype == np.uint8 and image.shape[2] == 3:
            return np.asarray(Image.fromarray(image).resize(self.key[::-1], Image.Resampling.BILINEAR))
        return resize(image.transpose(2, 0, 1).astype(np.float32), self.key).transpose(1, 2, 0)

    def target(self, truth: np.ndarray, fixations: np.ndarray, frame: tuple[int, int]) -> list[np.ndarray]:
        scaled = truth / truth.max() if truth.dtype == np.float64 else truth  # into the range of float32
        sized = scaled if scaled.shape == self.key else resize(scaled, self.key)
        arrays = [(sized / sized.sum(dtype=np.float64)).astype(np.float32)]
        if "fixations" in self.targets:
            centres = np.floor(fixations[:, ::-1]) + 0.5
            counts, _ = np.histogramdd(centres, self.key, [(0, side) for side in truth.shape])
            arrays.append(counts.astype(np.float32))
        return arrays


def _clips(dataset: Dataset, video: str, card: ModelCard) -> np.ndarray:
    """The frames of each scored frame's clip, as a model with this card is shown them."""
    inputs = ClipInputs(dataset, dataset.read(video, layers=()), card)
    return np.array([inputs.history(frame) for frame in dataset.numbers(video).tolist()])


def _checked_size(size: Any) -> tuple[int, int]:
    try:
        height, width = map(operator.index, size)
    except (TypeError, ValueError):
        height = width = 0
    if min(height, width) < 1:
        raise InputError(f"The size is (height, width), in whole pixels from 1 up, not {size!r}.")
    check_size((height, width), "The size")
    return height, width

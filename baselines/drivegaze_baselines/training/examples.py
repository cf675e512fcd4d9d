"""A split as a model's training examples, in any order. Memory holds only the batches in hand."""

from functools import lru_cache, partial
from random import Random

import numpy as np
import torch
from torch import Tensor

from drivegaze import Clip, Dataset
from drivegaze.digests import digest
from drivegaze.plugins import ClipInputs, Converter, FrameStore, clips_of
from drivegaze_baselines.devices import cpu_cores, threads_of
from drivegaze_baselines.training.answers import what_and_why
from drivegaze_baselines.training.trainable import Example, Trainable

_REVISION = 2  # raise it whenever a model's pictures or targets change
_OPEN_VIDEOS = 64


class Examples:
    """The frames of `dataset` whose truth is not blank.

    Attributes:
        rows: Each example's row of the dataset's frames.
        spans: The positions of each video's examples.
        identity: Changes whenever the examples do.
    """

    def __init__(self, model: Trainable, dataset: Dataset) -> None:
        self.model, self.dataset = model, dataset
        self._has_maps = "map" in dataset.gives
        shown = {video: self._shown(video) for video in dataset.videos}
        self.store = FrameStore(dataset, _ForModel(model, self._has_maps), shown)
        self.rows, self.spans = self.store.frames.index.to_numpy(), self.store.spans
        self._texts = []
        if "text" in model.card.outputs:
            questions = dataset.frames.get("question", [""] * len(dataset.frames))
            self._texts = list(zip(questions, dataset.references(), strict=True))
        self.identity = digest(self.store.identity, *self._texts)
        self._opened = lru_cache(_OPEN_VIDEOS)(self._open)

    def __len__(self) -> int:
        return len(self.store)

    def example(self, position: int, random: Random | None = None) -> Example:
        video, frame = self.store.locate(position)
        window = self.model.window(Clip(self._opened(video), frame))
        pictures = {each.frame: self._picture(position, each) for each in window if each}
        in_order = [pictures[each.frame] if each else None for each in window]
        # With texts alone, no loss reads the target.
        target = torch.tensor(self.store.read(position, "target") if self._has_maps else [[1]]).float()
        example = self.model.example(window, in_order, target, random)
        if self._texts:
            question, answers = self._texts[self.rows[position]]
            example.inputs.append(question)
            example.targets.extend(what_and_why(random.choice(answers) if random else answers[0]))
        return example

    def colours(self, position: int, frame: int | None = None) -> Tensor:
        """The resized frame of one example, or another `frame` of its clip."""
        return torch.from_numpy(self.store.read(position, "video", frame))

    def _picture(self, position: int, clip: Clip) -> Tensor:
        colours = self.colours(position, clip.frame)
        # The other layers are a file per frame already, and far too large to keep twice.
        others = [clip.fetch(layer)() for layer in self.model.layers[1:]]
        return torch.cat([colours, self.model.picture(others)]) if others else colours

    def _open(self, video: str) -> ClipInputs:
        return ClipInputs(self.dataset, self.dataset.read(video, layers=()), self.model.card)

    def _shown(self, video: str) -> np.ndarray:
        windows = map(self.model.window, clips_of(self.dataset, video, self.model.card))
        return np.fromiter({each.frame for window in windows for each in window if each}, np.int64)


class _ForModel(Converter):
    """Makes pictures and targets as one model wants them."""

    layers = ("video",)

    def __init__(self, model: Trainable, has_maps: bool) -> None:
        self.targets = ["target"] * has_maps
        self.model, self.threads = model, partial(threads_of, cpu_cores(), 1)
        self.key = _REVISION, type(model).__name__, model.size, model.map_size, model.picture_key

    def picture(self, image: np.ndarray) -> np.ndarray:
        return self.model.picture([image]).numpy()

    def target(self, truth: np.ndarray, fixations: np.ndarray, frame: tuple[int, int]) -> list[np.ndarray]:
        return [self.model.target(torch.tensor(truth.astype(np.float32)), fixations, frame).half().numpy()]

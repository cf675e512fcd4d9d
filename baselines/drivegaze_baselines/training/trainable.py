"""What the training loop asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze import Clip, Dataset, ModelCard
from drivegaze.plugins import Layer
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.training.recipe import Recipe

Window = Sequence[Clip | None]  # the frames of a clip, oldest first; None stands for a frame of zeros


class Example(NamedTuple):
    """What the network is given for one frame, and what it should answer. A batch has the same form.

    For a model that gives texts, the inputs end with the question, and the targets with the answer's
    two parts: what, and why.
    """

    inputs: list[Any]
    targets: list[Any]


class Trainable(ABC):
    """A model that learns from frames.

    Attributes:
        network: All that training changes and a checkpoint holds.
        size: The (height, width) that frames are resized to.
        code: A hash of the user's source, if it has any. A killed run goes on only with the same.
    """

    card: ModelCard
    network: nn.Module
    size: tuple[int, int]
    code: str | None = None
    layers: ClassVar[tuple[Layer, ...]] = ("video",)
    recipe: ClassVar[Recipe]

    @property
    @abstractmethod
    def map_size(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def options(self) -> Mapping[str, Any]:
        """What makes this network differ from others of its name, as JSON can hold it."""

    @property
    def picture_key(self) -> object:
        """What its cached pictures depend on, beside its class and sizes."""
        return None

    @property
    def least_batch(self) -> int:
        """The fewest frames that each of several processes needs for the loss to mean what it should."""
        return 1

    def window(self, clip: Clip) -> Window:
        return clip.history

    def picture(self, layers: Sequence[np.ndarray]) -> Tensor:
        """One frame's (height, width, channels) layers, as a (channels, *size) tensor."""
        # Writable, or torch would warn. Left channels last, bytes take its quickest resizing.
        tensors = [torch.from_numpy(np.require(layer, requirements="W")) for layer in layers]
        resized = [self.resized(tensor[None].permute(0, 3, 1, 2))[0] for tensor in tensors]
        return resized[0] if len(resized) == 1 else torch.cat(resized)

    @abstractmethod
    def resized(self, frames: Tensor) -> Tensor: ...

    def target(self, truth: Tensor, fixations: np.ndarray, frame: tuple[int, int]) -> Tensor:
        """A true map, with its (x, y) fixations, as the loss wants it."""
        resized = functional.interpolate(truth[None, None], self.map_size, mode="bilinear", antialias=True)
        return resized[0, 0] / (resized.max() or 1)

    @abstractmethod
    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        """`random` is for augmentation, and None in validation."""

    def prepare(self, training: Dataset, pictures: Iterable[Tensor]) -> None:  # noqa: B027
        """Take what is needed from the training data and some of its pictures, before the first step."""

    def adapter_parameters(self) -> Iterable[nn.Parameter]:
        """Those that learn at the recipe's `adapter_rate`."""
        return ()

    @abstractmethod
    def batch_loss(self, batch: Example, placement: Placement) -> Tensor: ...

    @abstractmethod
    def save(self, path: Path, notes: Mapping[str, Any]) -> None: ...

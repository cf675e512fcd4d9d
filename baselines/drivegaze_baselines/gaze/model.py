"""The base class of the gaze models: the steps from frames to a map, for prediction and training.

picture (once per frame) -> packed, encode (once per `span` frames) -> decode -> finished, or loss
"""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from drivegaze import Clip, Dataset, InputError, ModelCard
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.gaze.checkpoints import save_network
from drivegaze_baselines.gaze.network import GazeNetwork
from drivegaze_baselines.imaging import Size, resized
from drivegaze_baselines.training.trainable import Example, Trainable, Window


class GazeModel(Trainable):
    """A network with its pre-processing, post-processing, loss and recipe.

    Attributes:
        size: The (height, width) that frames are resized to; by default, the authors'.
        smallest, multiple: What each side must reach, and be a multiple of.
        cell: Input pixels per side of a cell of the network's map.
        input_options: The options that `configure_inputs` takes.
        hub_revisions: The commit of each Hub repository that its training started from.
    """

    network_class: ClassVar[type[GazeNetwork]]
    network: GazeNetwork
    smallest: ClassVar[int] = 8
    multiple: ClassVar[int] = 8
    cell: ClassVar[int] = 1
    input_options: ClassVar[tuple[str, ...]] = ()

    def __init__(self, network: GazeNetwork, card: ModelCard, size: object = None) -> None:
        self.network, self.card = network, card
        self.hub_revisions: dict[str, str] = {}
        match self.size if size is None else size:
            case [int(height), int(width)] if all(
                self.smallest <= side <= 4096 and side % self.multiple == 0 for side in (height, width)
            ):
                self.size = height, width
            case _:
                raise InputError(
                    f"{card.name} cannot take the size {size}. Write it as size=[HEIGHT,WIDTH], "
                    f"each a multiple of {self.multiple} from {self.smallest} to 4096."
                )
        if self.size != (usual := type(self).size):
            sizes = f"{self.size[1]}x{self.size[0]}, in place of {usual[1]}x{usual[0]}"
            self.card = card.model_copy(update={"summary": f"{card.summary}. Its input is {sizes}"})

    @property
    def map_size(self) -> Size:
        return self.size[0] // self.cell, self.size[1] // self.cell

    @property
    def options(self) -> Mapping[str, Any]:
        return self.network.options

    def configure_inputs(
        self, path: Path | None, notes: Mapping[str, Any], trained_on: str | None, **options: Any
    ) -> None:
        """Match the inputs to the weights in `path`, by its notes or by what the user declared."""

    def resized(self, frames: Tensor) -> Tensor:
        return resized(frames, self.size)

    def scaled(self, picture: Tensor) -> Tensor:
        """Convert a picture to the units that the network expects."""
        return picture.float()

    def packed(self, pictures: Sequence[Tensor | None]) -> Tensor:
        """Scale and stack pictures into a (channels, time, height, width) input."""
        return torch.stack(
            [torch.zeros(3, *self.size) if each is None else self.scaled(each) for each in pictures], dim=1
        )

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        """Make the network's other inputs, from a window's real frames and the picture of the last."""
        return []

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        """Compute the maps of the scored frames, from what `network.encode` gave."""
        return self.network.decode(features, *context)

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        """Post-process maps as the authors do, given the sizes of the frame and of its true map."""
        return maps

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        assert pictures[-1] is not None
        context = self.context([clip for clip in window if clip], pictures[-1])
        return Example([self.packed(pictures), *context], [target])

    def outputs(self, packed: Tensor, *context: Tensor) -> list[Tensor]:
        """Predict a batch of maps for each of an example's targets."""
        return [self.decode(self.network.encode(packed), *context)]

    @abstractmethod
    def loss(self, maps: Tensor, targets: Tensor) -> Tensor: ...

    def batch_loss(self, batch: Example, placement: Placement) -> Tensor:
        device = placement.device
        with placement.autocast():
            outputs = self.outputs(*(each.to(device) for each in batch.inputs))
        if not all(maps.isfinite().all() for maps in outputs):  # which some losses would abort on
            return torch.stack([maps.sum() for maps in outputs]).sum() * math.nan
        pairs = zip(outputs, batch.targets, strict=True)
        return torch.stack([self.loss(maps.float(), truth.to(device)) for maps, truth in pairs]).sum()

    def prepare(self, training: Dataset, pictures: Iterable[Tensor]) -> None:
        if self.network.template is None:
            self.network.template = self.learn_template(training, pictures)

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        save_network(self.network, path, {**notes, "hub_revisions": self.hub_revisions})

    def backbones(self) -> list[nn.Module]:
        """The parts that can start from a classifier's weights, under torchvision's keys."""
        return []

    def adapt_backbones(self) -> None:
        """Allow for inputs that are scaled unlike those of the classifier that was just loaded."""

    def read_template(self, path: Path | None) -> Tensor | None:
        """Read the centre bias or mean frame of the authors' weights, from `path` or its usual place."""
        if path:
            raise InputError(f"{self.card.name} uses no template. Leave that option out.")
        return None

    def learn_template(self, training: Dataset, pictures: Iterable[Tensor]) -> Tensor | None:
        """Compute the centre bias or mean frame from the training data and some of its pictures."""
        return None

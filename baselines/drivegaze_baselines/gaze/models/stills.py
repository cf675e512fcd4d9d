"""The models that see one frame."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from drivegaze import Clip, Dataset, ModelCard
from drivegaze.common.errors import InputError, counted, listing
from drivegaze.datasets.means import above_zero, mean_maps
from drivegaze.media.images import decode_map
from drivegaze_baselines.gaze import losses, processing
from drivegaze_baselines.gaze.models.base import GazeModel
from drivegaze_baselines.gaze.networks.backbones import ENSEMBLE, Backbone
from drivegaze_baselines.gaze.networks.base import Size
from drivegaze_baselines.gaze.networks.deepgaze import DeepGazeIIE
from drivegaze_baselines.gaze.networks.layers import IMAGENET_DEVIATION, imagenet_scaled, per_channel
from drivegaze_baselines.gaze.sources import CENTER_BIAS, fetch
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Example, Window


class DeepGazeModel(GazeModel):
    """Its template is the centre bias, as a log density. Without one, the bias is uniform."""

    size, smallest, multiple = (576, 1024), 64, 2  # as wide as the pictures that it was trained on
    recipe = Recipe(learning_rate=1e-3, plateau=1, patience=5, batch_size=4, epochs=20)

    def resized(self, frames: Tensor) -> Tensor:
        return processing.resized(frames, self.size, antialias=True)

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        template = torch.zeros(1, 1) if self.network.template is None else self.network.template
        return [processing.deepgaze_center_bias(template, self.size)[0]]

    def target(self, truth: Tensor, fixations: np.ndarray, frame: Size) -> Tensor:
        """Counts of fixations, whose likelihood is maximised. The map stands in where there are none."""
        extent = [(0, side) for side in truth.shape]
        counts, *_ = np.histogram2d(fixations[:, 1], fixations[:, 0], self.size, extent)
        return torch.from_numpy(counts).float() if counts.any() else super().target(truth, fixations, frame)

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.cross_entropy(maps, targets)

    def backbones(self) -> list[nn.Module]:
        return [part.layers for part in self.network.modules() if isinstance(part, Backbone)]

    def read_template(self, path: Path | None) -> Tensor:
        path = path or fetch(CENTER_BIAS)
        try:
            template = torch.tensor(decode_map(path.read_bytes(), ".npy"), dtype=torch.float32)
        except InputError as error:
            raise InputError(f"{path}: {error} The centre bias is a .npy file of log densities.") from error
        if not template.isfinite().all():
            raise InputError(f"{path}: has NaN or infinite values. Give a centre bias that is nowhere zero.")
        return template

    def learn_template(self, training: Dataset, pictures: Iterable[Tensor]) -> Tensor:
        [mean] = mean_maps(training, [np.arange(len(training.frames))]).maps
        return torch.tensor(np.log(above_zero(mean)), dtype=torch.float32)


class DeepGazeIIEModel(DeepGazeModel):
    """With fewer than its four backbones it is another model, so its name lists those that it has."""

    def __init__(self, network: DeepGazeIIE, card: ModelCard, size: object = None) -> None:
        if len(names := network.backbone_names) < len(ENSEMBLE):
            heads = counted(network.options.get("heads", 30), "read-out")
            summary = f"DeepGaze IIE cut down to {heads} on each of: {listing(names)}"
            card = card.model_copy(update={"name": "-".join([card.name, *names]), "summary": summary})
        super().__init__(network, card, size)


class DeepGazeIModel(DeepGazeModel):
    smallest = 128  # AlexNet's strides leave nothing of less


class MLNetPortModel(GazeModel):
    size, cell = (240, 320), 8
    recipe = Recipe(learning_rate=1e-3, weight_decay=1e-4, batch_size=16, epochs=10)
    flat_prior = 1

    def resized(self, frames: Tensor) -> Tensor:
        return processing.letterboxed(frames, self.size)

    def scaled(self, picture: Tensor) -> Tensor:
        return imagenet_scaled(picture)

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return processing.mlnet_output(maps, frame)

    def target(self, truth: Tensor, fixations: np.ndarray, frame: Size) -> Tensor:
        boxed = processing.letterboxed(truth[None, None], self.map_size, frame, antialias=True)
        return processing.peak_scaled(boxed[0, 0])

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.mlnet_loss(maps, targets, self.network.get_parameter("prior") - self.flat_prior)

    def backbones(self) -> list[nn.Module]:
        return [nn.ModuleDict({"features": self.network.get_submodule("features")})]


class MLNetModel(MLNetPortModel):
    size = 480, 640
    recipe = Recipe(optimizer="sgd", learning_rate=1e-3, decay=5e-4, patience=5, batch_size=10, epochs=20)
    flat_prior = 0

    def scaled(self, picture: Tensor) -> Tensor:
        return picture.flip(0) - per_channel(processing.VGG_BGR_MEAN, picture)

    def adapt_backbones(self) -> None:
        """The means are ImageNet's already, so the first layer can take over the order and the scale."""
        kernels = self.network.get_parameter("features.0.weight").data
        kernels.copy_((kernels / (255 * per_channel(IMAGENET_DEVIATION, kernels))).flip(1))


class CDNNModel(GazeModel):
    size, smallest = (192, 320), 16
    recipe = Recipe(learning_rate=1e-3, weight_decay=1e-4, batch_size=32, epochs=100)

    def resized(self, frames: Tensor) -> Tensor:
        return processing.resized(frames, self.size, "bicubic")

    def scaled(self, picture: Tensor) -> Tensor:
        return picture / 255

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        example = super().example(window, pictures, target, random)
        if random and random.random() < 0.5:
            return Example([example.inputs[0].flip(-1)], [target.flip(-1)])
        return example

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.binary_cross_entropy(maps, targets)

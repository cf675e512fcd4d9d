"""MLNet (Cornia et al., 2016) and its PyTorch port: two networks whose weights are not interchangeable."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines import imaging
from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.layers import outputs_at, start_positive, theano_upsample
from drivegaze_baselines.gaze.layouts import KERAS_SUFFIXES, CheckpointLayout, Rename, by_position
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.gaze.network import GazeNetwork
from drivegaze_baselines.imaging import Size, peak_scaled, per_channel, size_of
from drivegaze_baselines.training.recipe import Recipe

STAGES = ((1, 1), (2, 2), (4, 4, 4), (8, 8, 8), (8, 8, 8))  # VGG-16's channels, in multiples of its first's
CONVS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
LEVELS = (16, 23, 29)  # pool 3, pool 4 and conv5_3

_KERAS_RENAMES: list[Rename] = [
    *by_position("^features", {at: f"convolution2d_{number}" for number, at in enumerate(CONVS, 1)}),
    *by_position("^head", {1: "convolution2d_14", 3: "convolution2d_15"}),
    ("^prior", "eltwiseproduct_1_W"),
    *KERAS_SUFFIXES,
]


class _MultiLevel(GazeNetwork):
    """VGG-16 without its last pool, under torchvision's keys, and a head on three of its levels."""

    def __init__(
        self, width: int, pools: list[nn.Module], dropout: nn.Module, activation: type[nn.Module]
    ) -> None:
        super().__init__()
        self.features, channels = nn.Sequential(), 3
        for stage, multiples in enumerate(STAGES):
            for multiple in multiples:
                conv = nn.Conv2d(channels, multiple * width, 3, padding=1)
                self.features.extend([conv, nn.ReLU(inplace=True)])
                channels = conv.out_channels
            self.features.extend(pools[stage : stage + 1])
        for layer in self.features:
            if isinstance(layer, nn.Conv2d):  # thirteen layers with no normalisation fade at the default gain
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.head = nn.Sequential(
            dropout,
            nn.Conv2d(20 * width, 64, 3, padding=1),
            activation(),
            start_positive(nn.Conv2d(64, 1, 1)),
            activation(),
        )

    def saliency(self, frames: Tensor) -> Tensor:
        """Compute the maps, before the learned prior."""
        return self.head(torch.cat(outputs_at(self.features, frames, LEVELS), dim=1))[:, 0].float()


class _TheanoPool(nn.MaxPool2d):
    """A 2x2 pool padded on the top and left only."""

    def __init__(self, stride: int) -> None:
        super().__init__(2, stride, padding=1)
        self.step = stride

    def forward(self, features: Tensor) -> Tensor:
        height, width = (-(-side // self.step) for side in size_of(features))
        return super().forward(features)[..., :height, :width]


class MLNet(_MultiLevel):
    """Maps (batch, 3, height, width) BGR less its means to maps >= 0 at 1/8 size.

    `width` is the number of channels in VGG's first layer.
    """

    layout = CheckpointLayout(
        "eltwiseproduct_",
        _KERAS_RENAMES,
        "theano",
        seeded_ranges={"^eltwiseproduct": (-0.5, 0.5), "_15_b$": (1.5, 2)},
        seeded_variances={"_1_W$": 1 / 3600, "_15_W$": 0.25},  # the first layer sees values up to 255
    )

    def __init__(self, width: int = 64) -> None:
        super().__init__(width, [*map(_TheanoPool, (2, 2, 2, 1))], nn.Dropout(0.5), nn.ReLU)
        self.prior = nn.Parameter(torch.zeros(6, 8))

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.saliency(frames)
        return (maps * theano_upsample(1 + self.prior, size_of(maps))).relu()


class MLNetPort(_MultiLevel):
    """Maps (batch, 3, height, width) ImageNet-scaled RGB to maps >= 0 at 1/8 size."""

    layout = CheckpointLayout(
        "pre_final_conv",
        by_position("^head", {1: "int_conv", 3: "pre_final_conv"}),
        seeded_ranges={"^prior$": (0.5, 1.5), r"final_conv\.bias": (1.5, 2)},
        seeded_variances={"final_conv": 0.1},
    )

    def __init__(self, width: int = 64) -> None:
        pools: list[nn.Module] = [*map(nn.MaxPool2d, (2, 2, 2)), nn.MaxPool2d(5, stride=1, padding=2)]
        super().__init__(width, pools, nn.Dropout2d(0.5), nn.Identity)
        self.prior = nn.Parameter(torch.ones(1, 1, 3, 4))

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.saliency(frames)
        prior = functional.interpolate(self.prior, size_of(maps), mode="bilinear", align_corners=True)
        return (maps * prior[0]).relu()


def letterboxed(frames: Tensor, size: Size, aspect: Size | None = None, antialias: bool = False) -> Tensor:
    """Fit into `size`, centred on black, at the proportions of `aspect` or else their own."""
    (height, width), (rows, columns) = aspect or size_of(frames), size
    fitted = max(min(rows, height * columns // width), 1), max(min(columns, width * rows // height), 1)
    below, right = rows - fitted[0], columns - fitted[1]
    margins = (right // 2, right - right // 2, below // 2, below - below // 2)
    return functional.pad(imaging.resized(frames, fitted, antialias=antialias), margins)


def unletterboxed(maps: Tensor, size: Size) -> Tensor:
    """Undo the letterbox: cover a frame of `size`, crop to its centre, and scale to a peak of 1."""
    (rows, columns), (height, width) = size_of(maps), size
    covering = max(height, rows * width // columns), max(width, columns * height // rows)
    top, left = (covering[0] - height) // 2, (covering[1] - width) // 2
    return peak_scaled(imaging.resized_maps(maps, covering)[:, top : top + height, left : left + width])


class MLNetPortModel(GazeModel):
    network_class: ClassVar[type[GazeNetwork]] = MLNetPort
    size, cell = (240, 320), 8
    recipe = Recipe(learning_rate=1e-3, weight_decay=1e-4, batch_size=16, epochs=10)
    flat_prior = 1

    def resized(self, frames: Tensor) -> Tensor:
        return letterboxed(frames, self.size)

    def scaled(self, picture: Tensor) -> Tensor:
        return imaging.imagenet_scaled(picture)

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return unletterboxed(maps, frame)

    def target(self, truth: Tensor, fixations: np.ndarray, frame: Size) -> Tensor:
        boxed = letterboxed(truth[None, None], self.map_size, frame, antialias=True)
        return peak_scaled(boxed[0, 0])

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.mlnet_loss(maps, targets, self.network.get_parameter("prior") - self.flat_prior)

    def backbones(self) -> list[nn.Module]:
        return [nn.ModuleDict({"features": self.network.get_submodule("features")})]


class MLNetModel(MLNetPortModel):
    network_class = MLNet
    size = 480, 640
    recipe = Recipe(optimizer="sgd", learning_rate=1e-3, decay=5e-4, patience=5, batch_size=10, epochs=20)
    flat_prior = 0

    def scaled(self, picture: Tensor) -> Tensor:
        return picture.flip(0) - per_channel(imaging.VGG_BGR_MEAN, picture)

    def adapt_backbones(self) -> None:
        """Move the channel order and the scale into the first layer. The means are ImageNet's already."""
        kernels = self.network.get_parameter("features.0.weight").data
        kernels.copy_((kernels / (255 * per_channel(imaging.IMAGENET_DEVIATION, kernels))).flip(1))

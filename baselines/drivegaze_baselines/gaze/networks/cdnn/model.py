"""CDNN, the small U-Net of Deng et al., 2020."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.layouts import CheckpointLayout, Rename
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.gaze.network import GazeNetwork
from drivegaze_baselines.imaging import resized
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Example, Window

_RENAMES: list[Rename] = [
    (r"^down\.(\d)", lambda block: f"convd{int(block[1]) + 1}"),
    (r"^up\.(\d)", lambda block: f"convu{3 - int(block[1])}"),
    ("^output", "convu0"),
]


def _block(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class CDNN(GazeNetwork):
    """A U-Net from (batch, 3, height, width) RGB in 0..1 to maps in 0..1 of that size."""

    layout = CheckpointLayout(r"convd1\.", _RENAMES)

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_block(*channels) for channels in pairwise((3, 24, 48, 96, 96)))
        self.up = nn.ModuleList([_block(192, 96), _block(144, 48), _block(72, 24)])
        self.output = nn.Conv2d(24, 1, 3, padding=1)

    def forward(self, frames: Tensor) -> Tensor:
        first, *deeper = self.down
        features, skips = first(frames), []
        for block in deeper:
            skips.append(features)
            features = block(functional.max_pool2d(features, 2))
        for block in self.up:
            doubled = functional.interpolate(features, scale_factor=2, mode="bilinear", align_corners=True)
            features = block(torch.cat([skips.pop(), doubled], dim=1))
        return self.output(features)[:, 0].float().sigmoid()


class CDNNModel(GazeModel):
    network_class = CDNN
    size, smallest = (192, 320), 16
    recipe = Recipe(learning_rate=1e-3, weight_decay=1e-4, batch_size=32, epochs=100)

    def resized(self, frames: Tensor) -> Tensor:
        return resized(frames, self.size, "bicubic")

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

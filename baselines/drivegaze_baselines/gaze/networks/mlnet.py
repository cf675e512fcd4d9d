"""MLNet (Cornia et al., 2016) and its PyTorch port: two networks whose weights are not interchangeable."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import vgg

from drivegaze_baselines.gaze.networks.base import GazeNetwork, size_of
from drivegaze_baselines.gaze.networks.layers import start_positive, tapped, theano_upsample

POOLS = (4, 9, 16, 23)
LEVELS = (16, 23, 29)  # pool 3, pool 4 and conv5_3


class _MultiLevel(GazeNetwork):
    """VGG-16 without its last pool, under torchvision's keys, and a head on three of its levels."""

    def __init__(self, width: int, dropout: nn.Module, activation: type[nn.Module]) -> None:
        super().__init__()
        plan = [step if step == "M" else step * width // 64 for step in vgg.cfgs["D"][:-1]]
        self.features = vgg.make_layers(plan)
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
        """The maps before the learned prior."""
        return self.head(torch.cat(tapped(self.features, frames, LEVELS), dim=1))[:, 0].float()


class _TheanoPool(nn.MaxPool2d):
    """A 2x2 pool padded on the top and left only."""

    def __init__(self, stride: int) -> None:
        super().__init__(2, stride, padding=1)
        self.step = stride

    def forward(self, features: Tensor) -> Tensor:
        height, width = (-(-side // self.step) for side in size_of(features))
        return super().forward(features)[..., :height, :width]


class MLNet(_MultiLevel):
    """(batch, 3, height, width) BGR less its means to maps >= 0 at 1/8 size. The authors use 480x640.

    `width` is the number of channels in VGG's first layer.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__(width, nn.Dropout(0.5), nn.ReLU)
        for position, stride in zip(POOLS, (2, 2, 2, 1), strict=True):
            self.features[position] = _TheanoPool(stride)
        self.prior = nn.Parameter(torch.zeros(6, 8))

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.saliency(frames)
        return (maps * theano_upsample(1 + self.prior, size_of(maps))).relu()


class MLNetPort(_MultiLevel):
    """(batch, 3, height, width) ImageNet-scaled RGB to maps >= 0 at 1/8 size. The port uses 240x320."""

    def __init__(self, width: int = 64) -> None:
        super().__init__(width, nn.Dropout2d(0.5), nn.Identity)
        self.features[POOLS[-1]] = nn.MaxPool2d(5, stride=1, padding=2)
        self.prior = nn.Parameter(torch.ones(1, 1, 3, 4))

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.saliency(frames)
        prior = functional.interpolate(self.prior, size_of(maps), mode="bilinear", align_corners=True)
        return (maps * prior[0]).relu()

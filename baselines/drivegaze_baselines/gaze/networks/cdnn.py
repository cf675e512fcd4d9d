"""CDNN, the small U-Net of Deng et al., 2020."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.gaze.networks.base import GazeNetwork, require_multiple


def _block(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class CDNN(GazeNetwork):
    """(batch, 3, height, width) RGB in 0..1 to maps in 0..1 of that size. The authors use 192x320."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_block(*channels) for channels in pairwise((3, 24, 48, 96, 96)))
        self.up = nn.ModuleList([_block(192, 96), _block(144, 48), _block(72, 24)])
        self.output = nn.Conv2d(24, 1, 3, padding=1)

    def forward(self, frames: Tensor) -> Tensor:
        require_multiple(frames, 8, "CDNN")
        first, *deeper = self.down
        features, skips = first(frames), []
        for block in deeper:
            skips.append(features)
            features = block(functional.max_pool2d(features, 2))
        for block in self.up:
            doubled = functional.interpolate(features, scale_factor=2, mode="bilinear", align_corners=True)
            features = block(torch.cat([skips.pop(), doubled], dim=1))
        return self.output(features)[:, 0].float().sigmoid()

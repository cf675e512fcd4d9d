"""Layers and operations that several networks share."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from drivegaze_baselines.imaging import Size


def theano_upsample(maps: Tensor, size: Size) -> Tensor:
    """Upsample bilinearly as Theano does, which for even factors is neither of PyTorch's two ways."""

    def weights(old: int, new: int) -> Tensor:
        factor = new / old
        lag = max(factor - 1, 0) // 2
        positions = ((torch.arange(new) - lag) / factor).clamp(0, old - 1)
        return (1 - (positions[:, None] - torch.arange(old)).abs()).relu().to(maps)

    return weights(maps.shape[-2], size[0]) @ maps @ weights(maps.shape[-1], size[1]).T


def start_positive(conv: nn.Conv2d) -> nn.Conv2d:
    """Initialise a one-channel output so that the ReLU after it passes a gradient from the start."""
    assert conv.bias is not None
    nn.init.uniform_(conv.weight, 0, 1 / conv.weight.numel())
    nn.init.ones_(conv.bias)
    return conv


def outputs_at(layers: nn.Sequential, features: Tensor, positions: tuple[int, ...]) -> list[Tensor]:
    """Run `layers` and keep the outputs of those at `positions`."""
    outputs = []
    for position, layer in enumerate(layers):
        features = layer(features)
        if position in positions:
            outputs.append(features)
    return outputs


class Frozen(nn.Module):
    """A pretrained part that training leaves alone, its running statistics included."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers.requires_grad_(False)
        self.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, pictures: Tensor) -> Any:
        return self.layers(pictures)

"""Operations that several networks, or their pre- and post-processing, share."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.gaze.networks.base import Size

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def per_channel(values: tuple[float, ...], pictures: Tensor) -> Tensor:
    """Shape `values` to broadcast over (..., channel, height, width) pictures."""
    return torch.tensor(values, device=pictures.device).view(-1, 1, 1)


def imagenet_scaled(pictures: Tensor) -> Tensor:
    """Standardise (..., 3, height, width) RGB in 0..255 as ImageNet classifiers expect."""
    return (pictures / 255 - per_channel(IMAGENET_MEAN, pictures)) / per_channel(IMAGENET_DEVIATION, pictures)


def gaussian_kernel(sigma: Tensor, radius: int) -> Tensor:
    """2 * radius + 1 weights that sum to 1."""
    offsets = torch.arange(-radius, radius + 1, device=sigma.device)
    return (-0.5 * (offsets / sigma) ** 2).softmax(0)


def blur_rows(maps: Tensor, kernel: Tensor, border: str) -> Tensor:
    """Convolve along the last axis. `border` is a mode of `torch.nn.functional.pad`."""
    radius = len(kernel) // 2
    rows = functional.pad(maps.reshape(-1, 1, maps.shape[-1]), (radius, radius), mode=border)
    return functional.conv1d(rows, kernel.view(1, 1, -1)).view(maps.shape)


def blur(maps: Tensor, kernel: Tensor, border: str) -> Tensor:
    """Convolve along the last two axes."""
    return blur_rows(blur_rows(maps.mT, kernel, border).mT, kernel, border)


def theano_upsample(maps: Tensor, size: Size) -> Tensor:
    """Theano's bilinear upsampling, which for even factors is neither of PyTorch's two."""

    def weights(old: int, new: int) -> Tensor:
        factor = new / old
        lag = max(factor - 1, 0) // 2
        positions = ((torch.arange(new) - lag) / factor).clamp(0, old - 1)
        return (1 - (positions[:, None] - torch.arange(old)).abs()).relu().to(maps)

    return weights(maps.shape[-2], size[0]) @ maps @ weights(maps.shape[-1], size[1]).T


def start_positive(conv: nn.Conv2d) -> nn.Conv2d:
    """Initialise a one-channel output so that the ReLU after it is not born dead."""
    assert conv.bias is not None
    nn.init.uniform_(conv.weight, 0, 1 / conv.weight.numel())
    nn.init.ones_(conv.bias)
    return conv


def tapped(layers: nn.Sequential, features: Tensor, taps: tuple[int, ...]) -> list[Tensor]:
    """Run `layers` and keep the outputs of those at the positions `taps`."""
    outputs = []
    for position, layer in enumerate(layers):
        features = layer(features)
        if position in taps:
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

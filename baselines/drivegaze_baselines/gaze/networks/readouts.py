"""DeepGaze's trained part: pointwise networks from backbone features to one map per head."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.gaze.networks.base import Size

EPSILON = 1e-12


def _gathered(features: Sequence[Tensor], size: Size) -> Tensor:
    return torch.cat([functional.interpolate(tap, size) for tap in features], dim=1).contiguous()


class LinearReadout(nn.Module):
    """DeepGaze I's one weighted sum of channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, 1, 1, bias=False)
        self.resizes_first = True

    def faster(self) -> Self:
        self.resizes_first = False  # a pointwise layer commutes with a nearest-neighbour resize
        return self

    def forward(self, features: Sequence[Tensor], size: Size) -> Tensor:
        if self.resizes_first:
            return self.conv(_gathered(features, size))
        return _gathered([self.conv(*features)], size)


def _head(channels: int) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise((channels, 8, 16, 1, 128, 16)):
        layers.extend([nn.GroupNorm(1, inputs, EPSILON), nn.Conv2d(inputs, outputs, 1), nn.Softplus()])
    return layers.append(nn.Conv2d(16, 1, 1, bias=False))


class DeepReadouts(nn.Module):
    """DeepGaze IIE's heads on one backbone."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(_head(channels) for _ in range(heads))

    def forward(self, features: Sequence[Tensor], size: Size) -> Tensor:
        gathered = _gathered(features, size)
        return torch.cat([head(gathered) for head in self.heads], dim=1)

    def faster(self) -> Self:
        """Run all heads as one, normalising the features that they share only once."""
        norms, convs, *rest = zip(*(head.children() for head in self.heads), strict=True)
        shared = nn.GroupNorm(1, convs[0].in_channels, EPSILON, affine=False)
        for norm, conv in zip(norms, convs, strict=True):
            conv.bias += conv.weight.flatten(1) @ norm.bias
            conv.weight *= norm.weight[:, None, None]
        first = _SideBySide(convs, shared_input=True)
        self.heads = nn.ModuleList([nn.Sequential(shared, first, *map(_joined, rest))])
        return self


class _SideBySide(nn.Module):
    """Several pointwise convolutions as one batched matrix product."""

    def __init__(self, convs: Sequence[Any], shared_input: bool = False) -> None:
        super().__init__()
        weights = torch.stack([conv.weight.flatten(1) for conv in convs])
        biases = torch.stack([weights.new_zeros(1) if conv.bias is None else conv.bias for conv in convs])
        groups = 1 if shared_input else len(convs)
        self.weights = nn.Parameter(weights.view(groups, -1, weights.shape[-1]))
        self.biases = nn.Parameter(biases.view(groups, -1, 1))

    def forward(self, features: Tensor) -> Tensor:
        grouped = features.flatten(2).unflatten(1, (len(self.weights), -1))
        return (self.weights @ grouped).add_(self.biases).flatten(1, 2).unflatten(2, features.shape[2:])


def _joined(layers: Sequence[Any]) -> nn.Module:
    """One layer that does the work of the same layer of every head."""
    match layers[0]:
        case nn.Conv2d():
            return _SideBySide(layers)
        case nn.GroupNorm(num_channels=channels):
            norm = nn.GroupNorm(len(layers), len(layers) * channels, EPSILON)
            norm.weight = nn.Parameter(torch.cat([layer.weight for layer in layers]))
            norm.bias = nn.Parameter(torch.cat([layer.bias for layer in layers]))
            return norm
        case activation:
            return activation

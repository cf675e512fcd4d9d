"""DeepGaze's trained part: pointwise read-outs of backbone features, and their way to a log density."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.imaging import Size, blur, blur_rows, gaussian_kernel, size_of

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
    """Join the same layer of every head into one."""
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


def subsampled(pictures: Tensor, factor: int) -> Tensor:
    """Take every `factor`-th row and column, dropping a last incomplete step."""
    height, width = (side - side % factor for side in size_of(pictures))
    return pictures[..., :height:factor, :width:factor]


def log_normalised(logits: Tensor) -> Tensor:
    return logits - logits.logsumexp((-2, -1), keepdim=True)


def log_mean(log_densities: list[Tensor]) -> Tensor:
    return torch.stack(log_densities).logsumexp(0) - math.log(len(log_densities))


class Finalizer(nn.Module):
    """One head's blur and weight of the centre bias."""

    def __init__(self) -> None:
        super().__init__()
        self.sigma = nn.Parameter(torch.tensor(8.0))
        self.center_bias_weight = nn.Parameter(torch.ones(1))

    def kernel(self) -> Tensor:
        return gaussian_kernel(self.sigma, math.ceil(3 * self.sigma.item()))


class DensityMixture(nn.Module):
    """Averages the densities of (batch, head, rows, columns) read-outs.

    Each is resized to 1/`factor` of the frame, blurred, added to the centre bias and normalised.
    """

    def __init__(self, heads: int, factor: int) -> None:
        super().__init__()
        self.finalizers = nn.ModuleList(Finalizer() for _ in range(heads))
        self.factor = factor

    def heads(self) -> list[Finalizer]:
        return [head for head in self.finalizers if isinstance(head, Finalizer)]

    def forward(self, readouts: Tensor, center_bias: Tensor) -> Tensor:
        bias = subsampled(center_bias, self.factor)[:, None]
        log_densities = []
        for readout, head in zip(readouts.split(1, dim=1), self.heads(), strict=True):
            logits = blur(functional.interpolate(readout, size_of(bias)), head.kernel(), "replicate")
            logits = functional.interpolate(logits + head.center_bias_weight * bias, size_of(center_bias))
            log_densities.append(log_normalised(logits[:, 0]))
        return log_mean(log_densities)

    def faster(self) -> nn.Module:
        return _MatrixMixture(self)


def _nearest_sources(old: int, new: int) -> Tensor:
    """An (old, new) matrix with 1 where a nearest-neighbour resize copies an old position to a new one."""
    return functional.interpolate(torch.eye(old)[None], new)[0]


class _MatrixMixture(nn.Module):
    """A faster `DensityMixture`, which resizes and blurs by one matrix per axis, and mixes at low size."""

    center_bias_weights: Tensor

    def __init__(self, plain: DensityMixture) -> None:
        super().__init__()
        self.factor = plain.factor
        self.kernels = [head.kernel().cpu() for head in plain.heads()]
        self.register_buffer(
            "center_bias_weights", torch.cat([head.center_bias_weight for head in plain.heads()])
        )
        self._planned_for: tuple[Size, Size, torch.device] | None = None
        self._plan: list[Tensor] = []

    def _axis(self, readout: int, full: int) -> list[Tensor]:
        """Each head's resize-and-blur matrix, and how often the last resize repeats each position."""
        small = full // self.factor
        resize = _nearest_sources(readout, small)
        smoothing = torch.stack([blur_rows(resize, kernel, "replicate") for kernel in self.kernels])
        return [smoothing, _nearest_sources(small, full).sum(1)]

    def forward(self, readouts: Tensor, center_bias: Tensor) -> Tensor:
        coarse, full, device = wanted = size_of(readouts), size_of(center_bias), readouts.device
        if wanted != self._planned_for:
            self._plan = [
                part.to(device) for sides in zip(coarse, full, strict=True) for part in self._axis(*sides)
            ]
            self._planned_for = wanted
        down, row_repeats, across, column_repeats = self._plan
        logits = down.mT @ readouts @ across
        logits.addcmul_(
            self.center_bias_weights[:, None, None], subsampled(center_bias, self.factor)[:, None]
        )
        masses = logits.sub_(logits.amax((-2, -1), keepdim=True)).exp_()
        shares = 1 / (masses @ column_repeats @ row_repeats * len(self.kernels))
        density = (shares[:, None] @ masses.flatten(2)).unflatten(2, size_of(masses))
        return functional.interpolate(density.clamp_min(torch.finfo(density.dtype).tiny).log(), full)[:, 0]

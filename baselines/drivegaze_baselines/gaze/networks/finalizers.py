"""DeepGaze's last step, from read-outs to a log density: resize, blur, add the centre bias, normalise."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.gaze.networks.base import Size, size_of
from drivegaze_baselines.gaze.networks.layers import blur, blur_rows, gaussian_kernel


def subsampled(pictures: Tensor, factor: int) -> Tensor:
    """Every `factor`-th row and column, dropping a last incomplete step."""
    height, width = (side - side % factor for side in size_of(pictures))
    return pictures[..., :height:factor, :width:factor]


def log_normalised(logits: Tensor) -> Tensor:
    return logits - logits.logsumexp((-2, -1), keepdim=True)


def log_mean(log_densities: list[Tensor]) -> Tensor:
    return torch.stack(log_densities).logsumexp(0) - math.log(len(log_densities))


class Finalizer(nn.Module):
    """The two numbers that a head learns here."""

    def __init__(self) -> None:
        super().__init__()
        self.sigma = nn.Parameter(torch.tensor(8.0))
        self.center_bias_weight = nn.Parameter(torch.ones(1))

    def kernel(self) -> Tensor:
        return gaussian_kernel(self.sigma, math.ceil(3 * self.sigma.item()))


class Mixture(nn.Module):
    """Finalises (batch, head, rows, columns) read-outs at 1/`factor` size, and averages their densities."""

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
    """(old, new): 1 where a nearest-neighbour resize copies that old position to that new one."""
    return functional.interpolate(torch.eye(old)[None], new)[0]


class _MatrixMixture(nn.Module):
    """Resizing and blurring are linear, so each axis is one matrix per head; and all mixing is done small."""

    center_bias_weights: Tensor

    def __init__(self, plain: Mixture) -> None:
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

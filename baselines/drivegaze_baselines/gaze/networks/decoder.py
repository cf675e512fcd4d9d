"""The decoder of ViNet, which SCOUT adopts: skip connections join along time, not channels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Doubling(nn.Upsample):
    def __init__(self) -> None:
        super().__init__(scale_factor=(1, 2, 2), mode="trilinear")

    def faster(self) -> nn.Module:
        return _DoublingByFrame()


class _DoublingByFrame(nn.Module):
    """Time is not resampled, so the 2-D kernel does the same with half the reads."""

    def forward(self, features: Tensor) -> Tensor:
        frames = features.transpose(1, 2).flatten(0, 1)
        doubled = functional.interpolate(frames, scale_factor=2, mode="bilinear")
        return doubled.unflatten(0, (len(features), -1)).transpose(1, 2)


def _stage(inputs: int, outputs: int, steps: int) -> nn.Sequential:
    """Merge every `steps` time slices into one, dropping any left over, and double the size."""
    conv = nn.Conv3d(inputs, outputs, (steps, 3, 3), stride=(steps, 1, 1), padding=(0, 1, 1), bias=False)
    return nn.Sequential(conv, nn.ReLU(inplace=True), _Doubling())


class Decoder(nn.Module):
    """Four (batch, channel, time, height, width) levels, coarsest first, to maps in 0..1.

    `widths` are the channels of those levels and then of the last two stages. The fifth stage merges
    `last_steps` time slices, and `spare_steps` more may be left for a layer of their own.
    """

    def __init__(self, widths: Sequence[int], last_steps: int, spare_steps: int = 1) -> None:
        super().__init__()
        self.stages = nn.ModuleList(map(_stage, widths, widths[1:], (1, 3, 5, 5, last_steps)))
        self.merge = nn.Sequential()
        if spare_steps > 1:
            window = (spare_steps, 1, 1)
            self.merge.extend([nn.Conv3d(widths[-1], widths[-1], window, window, bias=False), nn.ReLU()])
        self.output = nn.Conv3d(widths[-1], 1, 1)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        first, *joining, last = self.stages
        features = first(levels[0])
        for stage, level in zip(joining, levels[1:], strict=True):
            features = stage(torch.cat([features, level], dim=2))
        return self.output(self.merge(last(features)))[:, 0, 0].float().sigmoid()

"""What ViNet and SCOUT share: a decoder whose skip connections join along time, and their input clips."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze import Clip
from drivegaze_baselines.gaze.layouts import Rename
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.imaging import imagenet_scaled, resized
from drivegaze_baselines.training.trainable import Window

DECODER_RENAME: Rename = (r"stages\.([0-2])", lambda stage: f"convtsp{int(stage[1]) + 1}")
# Kotseruba and Tsotsos give a model half a second. In a video as slow as LBW's, zeros fill the rest.
SLOW_RATE, SLOW_FRAMES = 5, 3


class _Doubling(nn.Upsample):
    def __init__(self) -> None:
        super().__init__(scale_factor=(1, 2, 2), mode="trilinear")

    def faster(self) -> nn.Module:
        return _DoublingByFrame()


class _DoublingByFrame(nn.Module):
    """Doubles each frame's size with the 2-D kernel, which needs half the reads of the 3-D one."""

    def forward(self, features: Tensor) -> Tensor:
        frames = features.transpose(1, 2).flatten(0, 1)
        doubled = functional.interpolate(frames, scale_factor=2, mode="bilinear")
        return doubled.unflatten(0, (len(features), -1)).transpose(1, 2)


def _stage(inputs: int, outputs: int, steps: int) -> nn.Sequential:
    """Merge every `steps` time slices into one, dropping any left over, and double the size."""
    conv = nn.Conv3d(inputs, outputs, (steps, 3, 3), stride=(steps, 1, 1), padding=(0, 1, 1), bias=False)
    return nn.Sequential(conv, nn.ReLU(inplace=True), _Doubling())


class Decoder(nn.Module):
    """Decodes four (batch, channel, time, height, width) levels, coarsest first, to maps in 0..1.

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


class VideoModel(GazeModel):
    """A model that sees consecutive frames, resized as Pillow does and with ImageNet's scaling."""

    smallest = multiple = 32

    def window(self, clip: Clip) -> Window:
        if clip.rate and clip.rate <= SLOW_RATE:
            return [*[None] * (self.card.frames - SLOW_FRAMES), *clip.history[-SLOW_FRAMES:]]
        return clip.history

    def resized(self, frames: Tensor) -> Tensor:
        return resized(frames, self.size, antialias=True)

    def scaled(self, picture: Tensor) -> Tensor:
        return imagenet_scaled(picture)

"""DReyeVENet (Palazzi et al., 2018): the sum of three branches, on colour, optical flow and segmentation."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from drivegaze_baselines.gaze.networks.base import GazeNetwork, require_frames, size_of
from drivegaze_baselines.gaze.networks.layers import start_positive, theano_upsample

BRANCH_CHANNELS = {"image": 3, "optical_flow": 3, "segmentation": 19}
C3D_STAGES = (((64,), (1, 2, 2)), ((128,), (2, 2, 2)), ((256, 256), (2, 2, 2)), ((512, 512), (4, 1, 1)))


def _c3d(channels: int) -> nn.Sequential:
    layers = nn.Sequential()
    for widths, pool in C3D_STAGES:
        for width in widths:
            layers.extend([nn.Conv3d(channels, width, 3, padding=1), nn.ReLU(inplace=True)])
            channels = width
        layers.append(nn.MaxPool3d(pool))
    return layers


def _to_map(channels: int) -> nn.Sequential:
    return nn.Sequential(start_positive(nn.Conv2d(channels, 1, 3, padding=1)), nn.ReLU())


class Branch(nn.Module):
    """Predicts a coarse map from a small clip, and refines it on the clip's last frame at full size."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.c3d = _c3d(channels)
        self.coarse = _to_map(512)
        self.refine = nn.Sequential()
        for inputs, outputs in pairwise((1 + channels, 32, 16, 8)):
            self.refine.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.LeakyReLU(0.001, inplace=True)])
        self.refine.extend(_to_map(8))
        self.crop = _to_map(512)

    def _features(self, clip: Tensor) -> Tensor:
        require_frames(clip.shape[2], 16, "DReyeVENet")
        return theano_upsample(self.c3d(clip)[:, :, 0], size_of(clip))

    def forward(self, clip: Tensor, frame: Tensor) -> Tensor:
        coarse = theano_upsample(self.coarse(self._features(clip)), size_of(frame))
        return self.refine(torch.cat([coarse, frame], dim=1))[:, 0].float()

    def on_crop(self, clip: Tensor) -> Tensor:
        return self.crop(self._features(clip))[:, 0].float()


class DReyeVENet(GazeNetwork):
    """Maps >= 0 at the frames' size, from one clip and one frame per branch, in `BRANCH_CHANNELS` order.

    The authors use (batch, channel, 16, 112, 112) clips and (batch, channel, 448, 448) frames.
    """

    def __init__(self) -> None:
        super().__init__()
        self.image, self.optical_flow, self.segmentation = map(Branch, BRANCH_CHANNELS.values())

    @property
    def branches(self) -> tuple[Branch, ...]:
        return self.image, self.optical_flow, self.segmentation

    def forward(self, clips: Sequence[Tensor], frames: Sequence[Tensor]) -> Tensor:
        maps = [branch(clip, frame) for branch, clip, frame in zip(self.branches, clips, frames, strict=True)]
        return torch.stack(maps).sum(0)

    def on_crops(self, clips: Sequence[Tensor]) -> Tensor:
        """The second output, for training only: random crops keep C3D from learning the centre bias."""
        maps = [branch.on_crop(clip) for branch, clip in zip(self.branches, clips, strict=True)]
        return torch.stack(maps).sum(0)

"""DeepGaze I (Kümmerer et al., 2015, as retrained in PyTorch) and DeepGaze IIE (Linardos et al., 2021)."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from drivegaze import InputError
from drivegaze.plugins import choose, listing
from drivegaze_baselines.gaze.network import GazeNetwork
from drivegaze_baselines.gaze.networks.deepgaze import backbones, layouts
from drivegaze_baselines.gaze.networks.deepgaze.heads import (
    DeepReadouts,
    DensityMixture,
    LinearReadout,
    log_mean,
    subsampled,
)
from drivegaze_baselines.imaging import imagenet_scaled, size_of


class Member(nn.Module):
    """One backbone with its heads, which read it at 1/`stride` of the frame's size."""

    def __init__(
        self, backbone: backbones.FeatureExtractor, readout: nn.Module, mixture: DensityMixture, stride: int
    ) -> None:
        super().__init__()
        self.backbone, self.readout, self.mixture = backbone, readout, mixture
        self.taps, self.stride = backbone.taps, stride

    def forward(self, pictures: Tensor, center_bias: Tensor) -> Tensor:
        features = self.backbone(pictures)
        size = tuple(math.ceil(side / self.stride) for side in size_of(center_bias))
        # The heads are cheap and their log densities are sensitive, so they never run in reduced precision.
        with torch.autocast(pictures.device.type, enabled=False):
            return self.mixture(self.readout([features[tap].float() for tap in self.taps], size), center_bias)


class _DeepGaze(GazeNetwork):
    def __init__(self, members: Iterable[Member]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, frames: Tensor, center_bias: Tensor) -> Tensor:
        """Map (batch, 3, height, width) RGB in 0..255 to log densities of that size.

        `center_bias` is a (batch or 1, height, width) log density. The result depends on scale:
        the authors trained on pictures about 1024 pixels wide.
        """
        pictures = imagenet_scaled(subsampled(frames, 2))
        return log_mean([member(pictures, center_bias) for member in self.members])


class DeepGazeI(_DeepGaze):
    """A linear read-out of AlexNet."""

    layout = layouts.DEEPGAZE_I

    def __init__(self) -> None:
        backbone = backbones.alexnet()
        readout = LinearReadout(backbone.channels)
        super().__init__([Member(backbone, readout, DensityMixture(1, factor=4), stride=8)])


class DeepGazeIIE(_DeepGaze):
    """The mean density of `heads` read-outs on each of four backbones, or on the `members` named."""

    layout = layouts.DEEPGAZE_IIE

    def __init__(self, heads: int = 30, members: Sequence[str] = tuple(backbones.ENSEMBLE)) -> None:
        listed = members.split(",") if isinstance(members, str) else members
        chosen = {choose(str(name), backbones.ENSEMBLE, "backbone of DeepGaze IIE:") for name in listed}
        if not chosen:
            raise InputError(f"The option members takes some of: {listing(list(backbones.ENSEMBLE))}.")
        self.backbone_names = [name for name in backbones.ENSEMBLE if name in chosen]
        super().__init__(
            Member(each, DeepReadouts(each.channels, heads), DensityMixture(heads, factor=2), stride=32)
            for each in (backbones.ENSEMBLE[name]() for name in self.backbone_names)
        )

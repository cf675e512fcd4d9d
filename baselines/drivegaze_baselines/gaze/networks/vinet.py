"""ViNet (Jain et al., 2021): an S3D encoder and a 3-D convolutional decoder."""

from torch import Tensor
from torchvision.models.video import s3d

from drivegaze.common.errors import InputError
from drivegaze_baselines.gaze.networks.base import ClipNetwork, require_frames, require_multiple
from drivegaze_baselines.gaze.networks.decoder import Decoder
from drivegaze_baselines.gaze.networks.layers import tapped

LEVELS = (2, 5, 11, 14)  # counted from the layer after the stem


class ViNet(ClipNetwork):
    """ImageNet-scaled clips to a map in 0..1 for the last frame. The authors use 224x384."""

    def __init__(self, frames: int = 32) -> None:
        super().__init__()
        if frames not in (16, 32):
            raise InputError(f"ViNet has no variant for {frames} frames. Choose 16 or 32.")
        self.frames = frames
        self.features = s3d().features
        self.decoder = Decoder((1024, 832, 480, 192, 64, 32), last_steps=2, spare_steps=frames // 16)

    def encode(self, frames: Tensor) -> Tensor:
        require_multiple(frames, 32, "ViNet")
        spatial, _ = self.features[0]
        return spatial(frames)

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        require_frames(features.shape[2], self.frames, "ViNet")
        _, temporal = self.features[0]
        return self.decoder(tapped(self.features[1:], temporal(features), LEVELS)[::-1])

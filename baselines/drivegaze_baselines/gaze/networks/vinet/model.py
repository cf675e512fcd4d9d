"""ViNet (Jain et al., 2021): an S3D encoder and a 3-D convolutional decoder."""

import re

from torch import Tensor, nn
from torchvision.models.video import s3d

from drivegaze import InputError, ModelCard
from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.layers import outputs_at
from drivegaze_baselines.gaze.layouts import CheckpointLayout, Rename, by_position
from drivegaze_baselines.gaze.network import ClipNetwork, GazeNetwork, require_frames
from drivegaze_baselines.gaze.video import DECODER_RENAME, Decoder, VideoModel
from drivegaze_baselines.imaging import Size, resized_maps, smoothed
from drivegaze_baselines.training.recipe import Recipe

LEVELS = (2, 5, 11, 14)  # counted from the layer after the stem
_SEPARABLE = r"^(features\.[03]|.*branch[12]\.1)"


def _s3d_layer(key: re.Match[str]) -> str:
    position = int(key[1])
    group, start = max((group, start) for group, start in enumerate((0, 5, 8, 14), 1) if start <= position)
    return f"backbone.base{group}.{position - start}"


def _layout(frames: int) -> CheckpointLayout:
    """The layout of either variant. That of 16 frames has one layer fewer, so its output comes earlier."""
    renames: list[Rename] = [
        *by_position(rf"{_SEPARABLE}\.0", {0: r"\1.conv_s", 1: r"\1.bn_s"}),
        *by_position(rf"{_SEPARABLE}\.1", {0: r"\1.conv_t", 1: r"\1.bn_t"}),
        (r"branch0", "branch0.0"),
        (r"^(features.*)\.([01])(?=\.\w+$)", lambda key: f"{key[1]}.{('conv', 'bn')[int(key[2])]}"),
        (r"^features\.(\d+)", _s3d_layer),
        DECODER_RENAME,
        *by_position(r"stages", {3: "convtsp4"}),
        (r"stages\.4\.0", "convtsp4.3"),
        (r"merge\.0", "convtsp4.6"),
        ("output", f"convtsp4.{6 if frames == 16 else 8}"),
    ]
    return CheckpointLayout(
        r"backbone\.base1",
        renames,
        options=lambda state: {"frames": 16 if "decoder.convtsp4.6.bias" in state else 32},
    )


class ViNet(ClipNetwork):
    """Maps ImageNet-scaled clips to a map in 0..1 for the last frame."""

    layout = _layout(32)

    def __init__(self, frames: int = 32) -> None:
        super().__init__()
        if frames not in (16, 32):
            raise InputError(f"ViNet has no variant for {frames} frames. Choose 16 or 32.")
        self.frames, self.layout = frames, _layout(frames)
        self.features = s3d().features
        self.decoder = Decoder((1024, 832, 480, 192, 64, 32), last_steps=2, spare_steps=frames // 16)

    def encode(self, frames: Tensor) -> Tensor:
        spatial, _ = self.features[0]
        return spatial(frames)

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        require_frames(features.shape[2], self.frames, "ViNet")
        _, temporal = self.features[0]
        return self.decoder(outputs_at(self.features[1:], temporal(features), LEVELS)[::-1])


class ViNetModel(VideoModel):
    network_class = ViNet
    size = 224, 384
    recipe = Recipe(learning_rate=1e-4, batch_size=8, epochs=40, clips_per_epoch="videos")

    def __init__(self, network: GazeNetwork, card: ModelCard, size: object = None) -> None:
        super().__init__(network, card.model_copy(update={"frames": network.frames}), size)

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return smoothed(resized_maps(maps, frame))

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.kl_divergence(maps, targets, losses.VINET_EPSILON)

    def backbones(self) -> list[nn.Module]:
        return [nn.ModuleDict({"features": self.network.get_submodule("features")})]

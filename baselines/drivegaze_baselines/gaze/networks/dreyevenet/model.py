"""DReyeVENet (Palazzi et al., 2018): the sum of three branches, on colour, optical flow and segmentation."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn

from drivegaze import Clip, Dataset, InputError
from drivegaze.plugins import decode_picture
from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.layers import start_positive, theano_upsample
from drivegaze_baselines.gaze.layouts import KERAS_SUFFIXES, CheckpointLayout, Rename, by_position
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.gaze.network import GazeNetwork, require_frames
from drivegaze_baselines.imaging import VGG_BGR_MEAN, Size, per_channel, resized, resized_maps, size_of
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Example, Window

CHANNELS = [3, 3, 19]  # of the branches: colour, optical flow and segmentation
CROPPED_FROM = 256 / 448  # of each side: the size of the frames that training crops are cut out of
C3D_STAGES = (((64,), (1, 2, 2)), ((128,), (2, 2, 2)), ((256, 256), (2, 2, 2)), ((512, 512), (4, 1, 1)))

_RENAMES: list[Rename] = [
    *by_position("c3d", {0: "conv1", 3: "conv2", 6: "conv3a", 8: "conv3b", 11: "conv4a", 13: "conv4b"}),
    *by_position(r"^(\w+)\.refine", {2 * layer: rf"\1.\1_refine_conv{layer + 1}" for layer in range(4)}),
    (r"^(\w+)\.crop\.0", r"\1.\1_crop_final_conv"),
    *(
        (rf"(?<=^{branch}\.)coarse\.0", f"convolution2d_{number}")
        for number, branch in enumerate(("image", "optical_flow", "segmentation"), 1)
    ),
    (r"^(\w+)\.", r"\1_saliency_branch/"),
    *KERAS_SUFFIXES,
]
_MAP_LAYERS = r"(/convolution2d_\d|refine_conv4|final_conv)"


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
    """Predicts maps >= 0 at the frames' size, from one clip and one frame for each branch.

    The authors use (batch, channel, 16, 112, 112) clips and (batch, channel, 448, 448) frames.
    """

    layout = CheckpointLayout(
        "image_saliency_branch",
        _RENAMES,
        "theano",
        seeded_ranges={f"{_MAP_LAYERS}_b$": (1.5, 2)},
        seeded_variances={_MAP_LAYERS: 0.25},
    )

    def __init__(self) -> None:
        super().__init__()
        self.image, self.optical_flow, self.segmentation = map(Branch, CHANNELS)

    def forward(self, clips: Sequence[Tensor], frames: Sequence[Tensor]) -> Tensor:
        inputs = zip(self.children(), clips, frames, strict=True)
        return torch.stack([branch(clip, frame) for branch, clip, frame in inputs]).sum(0)

    def on_crops(self, clips: Sequence[Tensor]) -> Tensor:
        """Predict maps for crops of the clips. In training, they keep C3D from learning the centre bias."""
        branches = self.image, self.optical_flow, self.segmentation
        maps = [branch.on_crop(clip) for branch, clip in zip(branches, clips, strict=True)]
        return torch.stack(maps).sum(0)


class DReyeVENetModel(GazeModel):
    """DReyeVENet, on pictures that stack colour, optical flow and segmentation.

    Its template is the mean training frame. Untrained weights have none, and take ImageNet's mean colour.
    """

    network: DReyeVENet
    network_class = DReyeVENet
    size, smallest, multiple = (448, 448), 32, 32
    layers = ("video", "flow", "segmentation")
    recipe = Recipe(learning_rate=1e-4, batch_size=16, epochs=20, clips_per_epoch=8192)

    @property
    def clip_size(self) -> Size:
        return self.size[0] // 4, self.size[1] // 4

    def scaled(self, picture: Tensor) -> Tensor:
        colour, flow, segmentation = picture.split(CHANNELS)
        if self.network.template is None:
            mean = per_channel(VGG_BGR_MEAN, picture)
        else:
            mean = resized(self.network.template[None], self.size)[0].flip(0)
        return torch.cat([colour.flip(0) - mean, (flow - flow.mean((1, 2), True)).flip(0), segmentation])

    def packed(self, pictures: Sequence[Tensor | None], size: Size | None = None) -> Tensor:
        scaled = (self.scaled(picture)[None] for picture in pictures if picture is not None)
        return torch.stack([resized(each, size or self.clip_size)[0] for each in scaled], dim=1)

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        return [self.scaled(picture)]

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        return self.network(features.split(CHANNELS, 1), context[0].split(CHANNELS, 1))

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        """Add a crop of the clip and of its map: a random one, or in validation the central one."""
        whole = super().example(window, pictures, target, random)
        size = round(self.size[0] * CROPPED_FROM), round(self.size[1] * CROPPED_FROM)
        rows, columns = (
            slice(start := random.randint(0, side - kept) if random else (side - kept) // 2, start + kept)
            for side, kept in zip(size, self.clip_size, strict=True)
        )
        clip, truth = self.packed(pictures, size), resized_maps(target[None], size)[0]
        return Example([*whole.inputs, clip[..., rows, columns].clone()], [target, truth[rows, columns]])

    def outputs(self, packed: Tensor, *context: Tensor) -> list[Tensor]:
        frame, crop = context
        return [self.decode(packed, frame), self.network.on_crops(crop.split(CHANNELS, 1))]

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.kl_divergence(maps, targets, losses.DREYEVENET_EPSILON)

    def read_template(self, path: Path | None) -> Tensor:
        if path is None:
            raise InputError(
                "dreyevenet: its authors' weights go with the mean frame of DR(eye)VE's training runs. "
                "Pass that picture as --option template=FILE."
            )
        try:
            return self.picture([decode_picture(path.read_bytes(), path.suffix)]).float()
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def learn_template(self, training: Dataset, pictures: Iterable[Tensor]) -> Tensor:
        return torch.stack(list(pictures)).mean(0, dtype=torch.float32)

"""DReyeVENet, whose pictures stack colour, optical flow and segmentation."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from drivegaze import Clip, Dataset
from drivegaze.common.errors import InputError
from drivegaze.media.images import decode_picture
from drivegaze_baselines.gaze import losses, processing
from drivegaze_baselines.gaze.models.base import GazeModel
from drivegaze_baselines.gaze.networks.base import Size
from drivegaze_baselines.gaze.networks.dreyevenet import BRANCH_CHANNELS, DReyeVENet
from drivegaze_baselines.gaze.networks.layers import per_channel
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Example, Window

CHANNELS = list(BRANCH_CHANNELS.values())
CROPPED_FROM = 256 / 448  # of each side: the size of the frames that training crops are cut out of


class DReyeVENetModel(GazeModel):
    """Its template is the mean training frame. Without one, ImageNet's mean colour is subtracted."""

    network: DReyeVENet
    size, smallest, multiple = (448, 448), 32, 32
    layers = ("video", "flow", "segmentation")
    recipe = Recipe(learning_rate=1e-4, batch_size=16, epochs=20, clips_per_epoch=8192)

    @property
    def clip_size(self) -> Size:
        return self.size[0] // 4, self.size[1] // 4

    def scaled(self, picture: Tensor) -> Tensor:
        colour, flow, segmentation = picture.split(CHANNELS)
        if self.network.template is None:
            mean = per_channel(processing.VGG_BGR_MEAN, picture)
        else:
            mean = processing.resized(self.network.template[None], self.size)[0].flip(0)
        return torch.cat([colour.flip(0) - mean, (flow - flow.mean((1, 2), True)).flip(0), segmentation])

    def packed(self, pictures: Sequence[Tensor | None], size: Size | None = None) -> Tensor:
        scaled = (self.scaled(picture)[None] for picture in pictures if picture is not None)
        return torch.stack([processing.resized(each, size or self.clip_size)[0] for each in scaled], dim=1)

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        return [self.scaled(picture)]

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        return self.network(features.split(CHANNELS, 1), context[0].split(CHANNELS, 1))

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        """Adds a crop of the clip and of its map: a random one, or in validation the central one."""
        whole = super().example(window, pictures, target, random)
        size = round(self.size[0] * CROPPED_FROM), round(self.size[1] * CROPPED_FROM)
        rows, columns = (
            slice(start := random.randint(0, side - kept) if random else (side - kept) // 2, start + kept)
            for side, kept in zip(size, self.clip_size, strict=True)
        )
        clip, truth = self.packed(pictures, size), processing.resized_maps(target[None], size)[0]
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

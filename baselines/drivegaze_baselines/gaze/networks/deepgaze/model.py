"""The DeepGaze models: their input size, centre bias, targets and recipe."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from drivegaze import Clip, Dataset, InputError, ModelCard
from drivegaze.plugins import above_zero, counted, decode_map, listing, mean_maps
from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.layers import Frozen
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.gaze.networks.deepgaze import CENTER_BIAS
from drivegaze_baselines.gaze.networks.deepgaze.backbones import ENSEMBLE
from drivegaze_baselines.gaze.networks.deepgaze.heads import log_normalised
from drivegaze_baselines.gaze.networks.deepgaze.network import DeepGazeI, DeepGazeIIE
from drivegaze_baselines.imaging import Size, resized
from drivegaze_baselines.training.recipe import Recipe


class DeepGazeModel(GazeModel):
    """Either DeepGaze. Its template is the centre bias as a log density, uniform for untrained weights."""

    size, smallest, multiple = (576, 1024), 64, 2  # as wide as the pictures that it was trained on
    recipe = Recipe(learning_rate=1e-3, plateau=1, patience=5, batch_size=4, epochs=20)

    def resized(self, frames: Tensor) -> Tensor:
        return resized(frames, self.size, antialias=True)

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        template = torch.zeros(1, 1) if self.network.template is None else self.network.template
        return [log_normalised(resized(template[None, None], self.size, "nearest")[0])[0].float()]

    def target(self, truth: Tensor, fixations: np.ndarray, frame: Size) -> Tensor:
        """Count the fixations, whose likelihood is maximised. The map stands in where there are none."""
        extent = [(0, side) for side in truth.shape]
        counts, *_ = np.histogram2d(fixations[:, 1], fixations[:, 0], self.size, extent)
        return torch.from_numpy(counts).float() if counts.any() else super().target(truth, fixations, frame)

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.cross_entropy(maps, targets)

    def backbones(self) -> list[nn.Module]:
        return [part.layers for part in self.network.modules() if isinstance(part, Frozen)]

    def read_template(self, path: Path | None) -> Tensor:
        path = path or CENTER_BIAS.fetch(self.card.name)
        try:
            template = torch.tensor(decode_map(path.read_bytes(), ".npy"), dtype=torch.float32)
        except InputError as error:
            raise InputError(f"{path}: {error} The centre bias is a .npy file of log densities.") from error
        if not template.isfinite().all():
            raise InputError(f"{path}: has NaN or infinite values. Give a centre bias that is nowhere zero.")
        return template

    def learn_template(self, training: Dataset, pictures: Iterable[Tensor]) -> Tensor:
        [mean] = mean_maps(training, [np.arange(len(training.frames))]).maps
        return torch.tensor(np.log(above_zero(mean)), dtype=torch.float32)


class DeepGazeIIEModel(DeepGazeModel):
    """DeepGaze IIE. With fewer than its four backbones it is another model, whose name lists them."""

    network_class = DeepGazeIIE

    def __init__(self, network: DeepGazeIIE, card: ModelCard, size: object = None) -> None:
        if len(names := network.backbone_names) < len(ENSEMBLE):
            heads = counted(network.options.get("heads", 30), "read-out")
            summary = f"DeepGaze IIE cut down to {heads} on each of: {listing(names)}"
            card = card.model_copy(update={"name": "-".join([card.name, *names]), "summary": summary})
        super().__init__(network, card, size)


class DeepGazeIModel(DeepGazeModel):
    network_class = DeepGazeI
    smallest = 128  # AlexNet's strides leave nothing of less

"""A mixture of Gaussians whose weights, places and widths follow from the driver's task."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from drivegaze import Clip, Dataset, InputError
from drivegaze.plugins import UNIFORM_SHARE, clips_of, resize, track
from drivegaze_baselines.driving import driving_features
from drivegaze_baselines.task_net import TASK_NET

# Chosen by cross-validation over the training videos of DR(eye)VE, and on its validation videos.
NETWORKS, COMPONENTS, HIDDEN = 5, 16, 32
STEPS, BATCH, RATE, WEIGHT_DECAY = 600, 256, 1e-2, 0.5
MOST_FRAMES, GRID = 25_000, (27, 48)  # what it learns from
_SPAN = 10  # the width and height of the frame, in the network's units
_LARGEST = (108, 192)  # of its maps, which are smooth


class Mixture(nn.Module):
    """Its Gaussians start at places drawn from the mean map, and the features move them from there."""

    def __init__(self, features: int, mean_map: Tensor) -> None:
        super().__init__()
        last = nn.Linear(HIDDEN, 5 * COMPONENTS)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.layers = nn.Sequential(nn.Linear(features, HIDDEN), nn.SiLU(), nn.Dropout(0.1), last)
        cells = torch.multinomial(mean_map.flatten().sqrt() + 1e-9, COMPONENTS)
        rows, columns = _centres(GRID[0])[cells // GRID[1]], _centres(GRID[1])[cells % GRID[1]]
        self.usual = nn.Parameter(torch.stack([rows, columns, *torch.zeros(3, COMPONENTS)]))

    def forward(self, features: Tensor) -> Tensor:
        """(batch, 5, components): y, x, the logarithms of their sigmas, and that of the weight."""
        gaussians = self.layers(features).unflatten(1, self.usual.shape) + self.usual
        return torch.cat([gaussians[:, :4], gaussians[:, 4:].log_softmax(2)], dim=1)


def densities(gaussians: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The maps of some mixtures, laid side by side along the last axis, in which each counts alike."""
    y, x, log_height, log_width, log_weight = gaussians[..., None].unbind(1)
    down, across = (
        (-0.5 * ((_centres(side) - place) / log_sigma.exp()) ** 2).clamp(min=-30).softmax(-1)
        for side, place, log_sigma in zip(shape, (y, x), (log_height, log_width), strict=True)
    )
    maps = (down * (log_weight.softmax(1) * (1 - UNIFORM_SHARE))).mT @ across
    return maps.add_(UNIFORM_SHARE / (shape[0] * shape[1]))


def _centres(cells: int) -> Tensor:
    return ((torch.arange(cells) + 0.5) / cells - 0.5) * _SPAN


class TaskNet:
    """The mean of a few such mixtures, fitted as a run starts.

    Args:
        planned: Whether it reads the planned acceleration, which looks ahead.
        telemetry: Whether it reads the speed and acceleration so far, where the dataset has them.
    """

    takes_what_there_is = True

    def __init__(self, planned: bool = True, telemetry: bool = True) -> None:
        if not (isinstance(planned, bool) and isinstance(telemetry, bool)):
            raise InputError("The options planned and telemetry are true or false.")
        self._wanted = {"task", *["planned"] * planned, *["telemetry"] * telemetry}
        left_out = [name for name in ("planned", "telemetry") if name not in self._wanted]
        self.card = TASK_NET.card.model_copy(
            update={
                "name": "-no-".join([TASK_NET.card.name, *left_out]),
                "inputs": ("task", *["telemetry"] * telemetry),
            }
        )

    def fit(self, training: Dataset) -> None:
        self.fitted_on = training
        self._inputs = self._wanted if "telemetry" in training.inputs else self._wanted - {"telemetry"}
        training = training.thinned(MOST_FRAMES)
        features = self._features(
            [clip for video in training.videos for clip in clips_of(training, video, self.card)]
        )
        shrunk = training.map_blocks(
            lambda block: resize(block.truth().maps, GRID), "Reading the training maps"
        )
        maps = torch.from_numpy(np.concatenate(list(shrunk)))
        totals = maps.sum((1, 2))
        if not totals.any():
            raise InputError(f"Every training map of {training.name} is blank.")
        features, maps = features[totals > 0], (maps / totals[:, None, None])[totals > 0]
        with track("Fitting task-net", NETWORKS) as advance:
            self.networks = []
            for _ in range(NETWORKS):
                self.networks.append(_fitted(features, maps))
                advance(1)

    def predict(self, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
        features = self._features(clips)
        with torch.inference_mode():
            gaussians = torch.cat([network(features) for network in self.networks], dim=2)
            return iter(densities(gaussians, tuple(map(min, clips[0].shape, _LARGEST))).numpy())

    def _features(self, clips: Sequence[Clip]) -> Tensor:
        return torch.from_numpy(np.array([driving_features(clip, self._inputs) for clip in clips]))


def _fitted(features: Tensor, maps: Tensor) -> Mixture:
    network = Mixture(features.shape[1], maps.mean(0))
    groups: list[dict] = [
        {"params": network.layers.parameters()},
        {"params": [network.usual], "lr": 5 * RATE, "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    for batch in torch.randint(len(maps), (STEPS, BATCH)):
        optimizer.zero_grad()
        predicted = densities(network(features[batch]), GRID)
        (-(maps[batch] * predicted.log()).sum((1, 2)).mean()).backward()
        optimizer.step()
        schedule.step()
    return network.eval()

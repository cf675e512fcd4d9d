"""The SCOUT models, with the task attributes and the route map as their authors compute them."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, multimode
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from drivegaze import Clip, InputError, ModelCard
from drivegaze.plugins import Route, choose, footage
from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.network import GazeNetwork
from drivegaze_baselines.gaze.networks.scout.network import FRAMES, Scout, ScoutNoTask, ScoutPlus
from drivegaze_baselines.gaze.video import VideoModel
from drivegaze_baselines.imaging import Size, resized_maps, smoothed
from drivegaze_baselines.training.recipe import Recipe

ATTRIBUTES = 6
SPEED_UNITS = {"km/h": 1 / 3.6, "m/s": 1}  # in m/s
AUTHORS_UNITS = {"dreyeve": "km/h", "bdda": "m/s"}  # they pass speeds as each dataset stores them
FAR = 10_000.0  # metres: the distance of an intersection that is too far off to matter
ROUTE_REACH, ROUTE_SIDE = 100, 128  # pixels

# Rows of the embedding; anything else is 0. Ties go to the lowest, as to the authors' first word.
ACTION_IDS = {"straight": 5, "lane change left": 6, "lane change right": 7, "turn left": 8, "turn right": 9}
PRIORITY_IDS = {"right-of-way": 15, "yield": 16}


def task_attributes(clips: Sequence[Clip], speed_unit: float) -> tuple[Tensor, Tensor]:
    """Make the `measures` and `labels` of `Scout`. With under 16 frames, the first's measures repeat."""
    telemetry = [each for clip in (*[clips[0]] * (FRAMES - len(clips)), *clips) if (each := clip.planned)]
    speeds = [each.speed / speed_unit for each in telemetry]
    ahead = clips[-1].approach
    distance, priority = ahead.intersection_distance, ahead.intersection_priority
    if distance is None or not distance < 2.22 * fmean(speeds) + 37.144:
        distance, priority = FAR, None
    measures = [[each.acceleration for each in telemetry], speeds, [distance] * FRAMES]
    labels = [
        min(multimode(ACTION_IDS.get(clip.task.manoeuvre, 0) for clip in clips)),
        ACTION_IDS.get(ahead.next_manoeuvre or "", 0),
        PRIORITY_IDS.get(priority or "", 0),
    ]
    return torch.tensor(measures, dtype=torch.float32), torch.tensor(labels)


def route_crop(earlier: Route, now: Route) -> Tensor:
    """Cut out the (1, 128, 128) map around the car, turned so that the car has come from below."""
    x, y = int(now.x), int(now.y)
    around = Image.fromarray(now.map).crop(
        (x - ROUTE_REACH, y - ROUTE_REACH, x + ROUTE_REACH, y + ROUTE_REACH)
    )
    angle = 270 + math.degrees(math.atan2(earlier.y - now.y, earlier.x - now.x))
    turned = around.rotate(angle, Image.Resampling.BILINEAR)
    return (
        torch.tensor(np.array(turned.resize((ROUTE_SIDE, ROUTE_SIDE), Image.Resampling.BILINEAR)))[None] / 255
    )


class ScoutNoTaskModel(VideoModel):
    network_class = ScoutNoTask
    size = 224, 224
    recipe = Recipe(learning_rate=1e-4, plateau=2, patience=3, batch_size=4, epochs=10, every=8)

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return smoothed(resized_maps(maps, truth))

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.kl_divergence(smoothed(maps), targets, losses.SCOUT_EPSILON)


class ScoutModel(ScoutNoTaskModel):
    """SCOUT with task. Its weights fit one unit of speed, which a checkpoint from `train` records."""

    network_class = Scout
    input_options = ("speed_unit",)
    _speed_unit: str | None = None  # for a new network, it follows from the training data

    def __init__(self, network: GazeNetwork, card: ModelCard, size: object = None) -> None:
        if network.options.get("attributes", ATTRIBUTES) != ATTRIBUTES:
            raise InputError(
                f"This SCOUT reads {network.options['attributes']} task attributes, and only the authors' "
                f"default {ATTRIBUTES} can be supplied. Use weights without global context."
            )
        super().__init__(network, card, size)

    @property
    def speed_unit(self) -> str:
        return self._speed_unit or _authors_unit(next(iter(self.card.training_data), "")) or "km/h"

    @property
    def options(self) -> Mapping[str, Any]:
        return self.network.options | ({"speed_unit": self._speed_unit} if self._speed_unit else {})

    def configure_inputs(
        self, path: Path | None, notes: Mapping[str, Any], trained_on: str | None, **options: Any
    ) -> None:
        given = choose(str(options["speed_unit"]), SPEED_UNITS, "speed_unit") if options else None
        # Older checkpoints from `train` name no unit, and had the one of their first training data.
        recorded = notes.get("speed_unit", self.speed_unit if notes.get("training_data") else None)
        if recorded not in (None, *SPEED_UNITS):
            raise InputError(f"{path}: has the unknown speed_unit {recorded!r}. Upgrade drivegaze.")
        if given and recorded and given != recorded:
            raise InputError(
                f"{path}: was trained with speeds in {recorded}, not {given}. Leave speed_unit out."
            )
        self._speed_unit = recorded or given or (_authors_unit(str(trained_on)) if path else None)
        if path and not self._speed_unit:
            raise InputError(
                f"{path}: does not record its unit of speed, which SCOUT's maps depend on. Its authors use "
                "m/s on BDD-A and km/h on DR(eye)VE, so add --option trained_on=bdda/train or --option "
                "trained_on=dreyeve/train. For other data, add --option speed_unit=m/s or speed_unit=km/h."
            )

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        return list(task_attributes(clips, SPEED_UNITS[self.speed_unit]))

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        super().save(path, {**notes, "speed_unit": self.speed_unit})


class ScoutPlusModel(ScoutNoTaskModel):
    network_class = ScoutPlus

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        return [route_crop(clips[len(clips) // 2].route, clips[-1].route)]


def _authors_unit(training_data: str) -> str | None:
    return AUTHORS_UNITS.get(footage(training_data.partition("/")[0]))

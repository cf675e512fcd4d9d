"""The task attributes of SCOUT and the route map of SCOUT+, as their authors compute them."""

import math
from collections.abc import Sequence
from statistics import fmean, multimode

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from drivegaze import Clip
from drivegaze.models.predictor import Route
from drivegaze_baselines.gaze.networks.scout import FRAMES

ATTRIBUTES = 6
KM_PER_HOUR = 1 / 3.6  # in m/s
FAR = 10_000.0  # metres: the distance of an intersection that is too far off to matter
ROUTE_REACH, ROUTE_SIDE = 100, 128  # pixels

# Rows of the embedding; anything else is 0. Ties go to the lowest, as to the authors' first word.
ACTION_IDS = {"straight": 5, "lane change left": 6, "lane change right": 7, "turn left": 8, "turn right": 9}
PRIORITY_IDS = {"right-of-way": 15, "yield": 16}


def task(clips: Sequence[Clip], speed_unit: float) -> tuple[Tensor, Tensor]:
    """The `measures` and `labels` of `Scout`. With fewer than 16 frames, the first one's measures repeat."""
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
    """The (1, 128, 128) map around the car, turned so that it has come from below."""
    x, y = int(now.x), int(now.y)
    around = Image.fromarray(now.map).crop(
        (x - ROUTE_REACH, y - ROUTE_REACH, x + ROUTE_REACH, y + ROUTE_REACH)
    )
    angle = 270 + math.degrees(math.atan2(earlier.y - now.y, earlier.x - now.x))
    turned = around.rotate(angle, Image.Resampling.BILINEAR)
    return (
        torch.tensor(np.array(turned.resize((ROUTE_SIDE, ROUTE_SIDE), Image.Resampling.BILINEAR)))[None] / 255
    )

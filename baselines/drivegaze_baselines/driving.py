"""The driver's task and the car's motion, as the numbers that a network is given."""

import math
from collections.abc import Collection

import numpy as np

from drivegaze import Clip

_MANOEUVRES = ("turn left", "turn right", "lane change left", "lane change right")
_LONGITUDINAL = ("accelerate", "decelerate", "stopped")
_INTERSECTIONS = ("signalized", "unsignalized", "enter roundabout", "exit roundabout", "merge")
_REACHES = (10, 25, 60)  # metres, over which the nearness of an intersection fades
FEATURE_COUNTS = {"task": 20, "planned": 1, "telemetry": 4}


def driving_features(clip: Clip, inputs: Collection[str]) -> np.ndarray:
    """A vector of values near 1. `inputs` has any of "task", "planned" and "telemetry".

    Its length depends on `inputs` alone. What a dataset does not know, such as a distance, is 0.
    """
    values: list[float] = []
    if "task" in inputs:
        task = clip.task
        distance = task.intersection_distance
        nearness = [0 if distance is None else math.exp(-abs(distance) / reach) for reach in _REACHES]
        ahead = [task.next_manoeuvre == each for each in _MANOEUVRES]
        ahead += [task.intersection_type == each for each in _INTERSECTIONS]
        ahead += [task.intersection_priority == "yield"]
        values += [task.manoeuvre == each for each in _MANOEUVRES]
        values += [task.longitudinal == each for each in _LONGITUDINAL]
        # What lies ahead matters once it is near.
        values += [*nearness, *(each * (1 if distance is None else nearness[1]) for each in ahead)]
    if "planned" in inputs:
        values.append(math.tanh(planned.acceleration) if (planned := clip.planned) else 0)
    if "telemetry" in inputs:
        speed, acceleration = clip.telemetry
        values += [speed / 15, math.exp(-speed / 5), math.exp(-speed), math.tanh(acceleration)]
    return np.array(values, np.float32)

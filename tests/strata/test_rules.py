import numpy as np
import pandas as pd
import pytest

from drivegaze.models.predictor import Task
from drivegaze.strata.actions import LATERAL, action_strata, longitudinal_labels
from drivegaze.strata.contexts import Intersection, context_bits, context_labels
from drivegaze.strata.timeline import Timeline


@pytest.mark.parametrize(
    ("lateral", "acceleration", "stopped", "stratum"),
    [
        ("straight", 0.4, False, "none"),
        ("straight", 0.41, False, "acc"),
        ("straight", -0.4, False, "dec"),
        ("turn left", 0, False, "lat"),
        ("lane change right", -1, False, "latlon"),
        ("turn left", 0, True, "stop"),
        ("U-turn", 0, True, None),
        ("reverse", 0, False, None),
    ],
)
def test_each_frame_gets_one_action(lateral, acceleration, stopped, stratum):
    along = longitudinal_labels(np.array([acceleration]), np.array([stopped]))
    [found] = action_strata(pd.Categorical([lateral], LATERAL), along)
    assert found == stratum if stratum else pd.isna(found)


def test_a_frame_counts_once_in_each_context_that_covers_it():
    events = [
        Intersection(2, 1, "merge", "yield"),
        Intersection(3, 2, "merge", "yield"),
        Intersection(4, 3, "signalized", "right-of-way"),
    ]
    labels = context_labels(context_bits(np.arange(6), events))
    assert list(labels) == [
        "",
        "highway/yield",
        "highway/yield",
        "signalized/row+highway/yield",
        "signalized/row",
        "",
    ]


def test_the_task_looks_ahead_to_the_next_intersection():
    lateral = pd.Categorical(["straight", "straight", "turn left", "straight"], LATERAL)
    along = longitudinal_labels(np.array([0, -1, 0, 0]), np.zeros(4, bool))
    timeline = Timeline(
        np.arange(4),
        lateral,
        along,
        [Intersection(2, 0, "signalized", "yield")],
        2,
        np.full(4, 10.0),
        np.zeros(4),
    )
    assert timeline.task(1) == Task("straight", "decelerate", "turn left", "signalized", "yield", 5.0)
    assert timeline.task(3) == Task("straight", "maintain", None, None, None, None)

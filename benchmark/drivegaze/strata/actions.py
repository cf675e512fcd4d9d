"""From a frame's lateral and longitudinal labels to its action stratum."""

import numpy as np
import pandas as pd

from drivegaze.strata.axes import ACTION

LATERAL = (
    "straight",
    "turn left",
    "turn right",
    "lane change left",
    "lane change right",
    "U-turn",
    "reverse",
)
LONGITUDINAL = ("maintain", "accelerate", "decelerate", "stopped", "reverse")
ACCELERATION_THRESHOLD = 0.4  # m/s²


def longitudinal_labels(acceleration: np.ndarray, stopped: np.ndarray) -> pd.Categorical:
    changing = [stopped, acceleration <= -ACCELERATION_THRESHOLD, acceleration > ACCELERATION_THRESHOLD]
    codes = [LONGITUDINAL.index(label) for label in ("stopped", "decelerate", "accelerate")]
    return pd.Categorical.from_codes(np.select(changing, codes), LONGITUDINAL)


def action_strata(lateral: pd.Categorical, longitudinal: pd.Categorical) -> pd.Categorical:
    """Each frame's stratum; missing for U-turns and reversing, which are left out of everything."""
    table = np.array(
        [[_stratum(across, along) for along in longitudinal.categories] for across in lateral.categories]
    )
    return pd.Categorical.from_codes(table[lateral.codes, longitudinal.codes], ACTION.strata)


def _stratum(lateral: str, longitudinal: str) -> int:
    if lateral in ("U-turn", "reverse") or longitudinal == "reverse":
        return -1
    if longitudinal == "stopped":
        name = "stop"
    elif lateral == "straight":
        name = {"maintain": "none", "accelerate": "acc", "decelerate": "dec"}[longitudinal]
    else:
        name = "lat" if longitudinal == "maintain" else "latlon"
    return ACTION.strata.index(name)

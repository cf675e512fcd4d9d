"""Every choice in which the papers' scripts differ."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.inputs import Shape
from drivegaze.metrics.maps.weights import Rule

FLOAT32_EPSILON = 2.0**-23
BRIGHT = 0.7 - 1e-6  # the share of white from which LLada takes a pixel for fixated


class Kld(NamedTuple):
    """sum q ln(epsilon + q / max(p + epsilon, floor)), with `epsilon` added to each map's sum too."""

    epsilon: float = 0.0
    haze: float = 0.0  # added to every pixel before normalising
    floor: float = 0.0


class Nss(NamedTuple):
    """The mean of (P - mean) / (deviation + epsilon) where the truth is above `threshold` of white."""

    threshold: float = 0.0
    weighted: bool = False  # by the truth
    epsilon: float = 0.0
    ddof: int = 0  # the variance divides by this many fewer than all pixels


@dataclass(frozen=True)
class Recipe:
    """The AUCs are LLada's and information gain is DR(eye)VE's: no other script's are reproduced."""

    metrics: tuple[str, ...]
    resize: Rule  # of the prediction and the baseline
    kld: Kld
    grid: Shape | None = None  # by default the truth's size
    truth_resize: Rule = "pillow_8_bit"
    white: float = 1.0  # the value of a full pixel of an image file, which matters beside an epsilon
    constant_cc: float = math.nan  # the CC of a constant prediction
    min_max_sim: bool = True
    nss: Nss = Nss()  # noqa: RUF009


_LLADA = Recipe(
    ("kld", "cc", "sim", "nss", "auc_judd", "auc_borji"),
    "antialiased",
    Kld(epsilon=1e-7),
    grid=(256, 256),
    constant_cc=0.0,
    nss=Nss(threshold=BRIGHT),
)
RECIPES = {
    "scout": Recipe(
        ("kld", "cc", "sim", "nss"),
        "scikit_image",
        Kld(haze=EPSILON),
        constant_cc=0.0,
        min_max_sim=False,
        nss=Nss(epsilon=FLOAT32_EPSILON),
    ),
    "scout_torch": Recipe(
        ("kld", "cc", "sim", "nss"),
        "linear",
        Kld(epsilon=FLOAT32_EPSILON),
        nss=Nss(weighted=True, epsilon=FLOAT32_EPSILON, ddof=1),
    ),
    "llada": _LLADA,
    "fsdam": replace(_LLADA, grid=(64, 64)),
    "dreyeve": Recipe(("kld", "cc", "ig"), "linear", Kld(epsilon=FLOAT32_EPSILON), white=255.0),
    "bdda": Recipe(("kld", "cc"), "area", Kld(floor=1e-12), grid=(36, 64), truth_resize="area", white=255.0),
}

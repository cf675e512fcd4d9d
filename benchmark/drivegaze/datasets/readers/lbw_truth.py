"""LBW's true maps, which the download leaves to be computed from a gaze ray and a depth map."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.media.frames import Deferred, PathFrames

SCENE = (942, 489)
# The calibration that Kasahara, Stent and Park publish with their code: the scene camera's focal lengths
# and centre in pixels, and the rotation from its axes to those of the camera that faces the driver.
FOCAL, CENTRE = (465.3929, 466.073), (470.4788, 250.1418)
ROTATION = np.array(
    [
        [-0.9632241638552976, -0.025111068382940187, -0.26770934547563735],
        [0.060190152981401394, 0.9501778047578586, -0.30578856853843567],
        [0.2620559780835716, -0.31056534512112516, -0.9137301941471672],
    ]
)
_ENTRY = re.compile(r"\b(\w++)\s*+:\s*+\[([^][]*+)\]")


class Gaze(NamedTuple):
    point: np.ndarray  # (x, y) in the scene
    direction: np.ndarray  # the mean over the eyes that were tracked, like the next
    eye: np.ndarray


def read_gaze(path: str) -> Gaze:
    try:
        entries = {
            key: np.array(numbers.replace(",", " ").split(), float)
            for key, numbers in _ENTRY.findall(Path(path).read_text())
        }
        sides = [side for side in ("Left", "Right") if f"{side}_Gaze_Dir" in entries] or ["Left"]
        direction, eye = (
            np.mean([entries[f"{side}_{key}"].reshape(3) for side in sides], axis=0)
            for key in ("Gaze_Dir", "3D_Eye_Loc")
        )
        return Gaze(entries["Gaze_Loc_2D"].reshape(2), direction, eye)
    except (OSError, ValueError, KeyError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The gaze file {path} cannot be read ({cause}). Copy it again.") from error


def alignment(depth: np.ndarray, gaze: Gaze) -> np.ndarray:
    """At each pixel, the cosine between the gaze and the line from the eye to that pixel's point in space."""
    across, down = _rays(depth.shape)
    eye, direction = gaze.eye.astype(np.float32), (gaze.direction @ ROTATION).astype(np.float32)
    depth = depth.astype(np.float32, copy=False)
    with np.errstate(invalid="ignore", divide="ignore"):
        x, y, z = depth * across - eye[0], depth * down - eye[1], depth - eye[2]
        return (direction[0] * x + direction[1] * y + direction[2] * z) / np.sqrt(x * x + y * y + z * z)


@lru_cache(maxsize=2)
def _rays(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    across, down = (
        (((np.arange(count) + 0.5) * side / count - 0.5 - centre) / focal).astype(np.float32)
        for count, side, centre, focal in zip(shape[::-1], SCENE, CENTRE, FOCAL, strict=True)
    )
    return across, down[:, None]


class DepthMaps(PathFrames):
    """Each map is exp(`exponent` of the alignment), summing to 1. A pixel with no depth gets nothing."""

    def __init__(
        self,
        depths: Mapping[int, str],
        gazes: Mapping[int, str],
        exponent: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        super().__init__({number: path for number, path in depths.items() if number in gazes})
        self.gazes, self.exponent = gazes, exponent

    def fetch(self, number: int) -> Deferred:
        read_depth = super().fetch(number)

        def compute() -> np.ndarray:
            weights = np.exp(self.exponent(alignment(read_depth(), read_gaze(self.gazes[number]))))
            weights[np.isnan(weights)] = 0
            return weights / np.float32(weights.sum(dtype=np.float64) or 1)

        return compute

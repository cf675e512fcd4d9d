"""A flat world seen from a car: the things in it, and where they fall in the picture."""

from dataclasses import dataclass, field
from typing import NamedTuple

HORIZON = 0.42  # of the picture's height
CAMERA_HEIGHT = 1.6  # metres
FOCAL = (0.7, 0.7 * 16 / 9)  # in widths and in heights of the picture
LANE = 3.5

# Width, height and height above the road, in metres.
_SIZES = {
    "vehicle": (1.9, 1.5, 0.0),
    "pedestrian": (0.7, 1.8, 0.0),
    "traffic light": (0.9, 2.0, 2.6),
    "stop sign": (1.2, 1.2, 1.8),
    "island": (7.0, 1.0, 0.0),
}


def project(x: float, z: float, height: float = 0.0) -> tuple[float, float]:
    """From metres to the right, ahead and up, to fractions of the picture."""
    return 0.5 + FOCAL[0] * x / z, HORIZON + FOCAL[1] * (CAMERA_HEIGHT - height) / z


class Thing(NamedTuple):
    kind: str
    x: float
    z: float
    colour: str

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, in fractions of the picture."""
        width, height, lift = _SIZES[self.kind]
        return *project(self.x - width / 2, self.z, lift + height), *project(self.x + width / 2, self.z, lift)

    @property
    def centre(self) -> tuple[float, float]:
        left, top, right, bottom = self.box
        return (left + right) / 2, (top + bottom) / 2


class Look(NamedTuple):
    """One region of attention, with the words that explain it."""

    at: tuple[float, float]
    weight: float
    what: str
    why: str


@dataclass
class Moment:
    """All there is to one frame."""

    lateral: str = "straight"
    acceleration: float = 0.0
    stopped: bool = False
    drift: float = 0.0  # metres that the car has moved to the right of its lane
    bend: float = 0.0  # how far the road ahead swings to the right, in widths of the picture
    side_road: float | None = None  # metres to a crossing road
    ramp: int = 0  # the side on which a lane joins: -1 left, 1 right
    braking_ahead: bool = False
    things: list[Thing] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)

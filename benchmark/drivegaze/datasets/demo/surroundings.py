"""The rarer inputs of a synthetic drive: its route map, optical flow and segmentation."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from drivegaze.datasets.demo.drawing import HEIGHT, WIDTH
from drivegaze.datasets.demo.world import HORIZON, Moment, Thing, project
from drivegaze.media.frames import Deferred, Frames
from drivegaze.strata.timeline import Timeline

_TURNS = {"turn left": -0.22, "turn right": 0.22}  # radians per frame, clockwise
_MARGIN, _SIDE_ROAD = 100, 40  # pixels of a route map, each a metre
# Cityscapes' 19 training classes.
_CLASSES, _ROAD, _TERRAIN, _SKY = 19, 0, 9, 10
_CLASS_OF = {"traffic light": 6, "stop sign": 7, "island": _TERRAIN, "pedestrian": 11, "vehicle": 13}
_SIZE = WIDTH // 2, HEIGHT // 2


class Painted(Frames):
    """Frames that `paint` makes from their numbers."""

    files = ()

    def __init__(self, source: Frames, paint: Callable[[int], np.ndarray]) -> None:
        self.source, self.numbers, self.paint = source, source.numbers, paint

    def fetch(self, number: int) -> Deferred:
        return partial(self.paint, number)

    def place(self, number: int) -> str:
        return self.source.place(number)


def route_map(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """The road that was driven, bright, with a dim one across it at each intersection."""
    heading = np.cumsum([_TURNS.get(manoeuvre, 0) for manoeuvre in timeline.lateral])
    forward = np.column_stack([np.sin(heading), -np.cos(heading)])
    places = np.cumsum(forward * np.diff(timeline.travelled, prepend=0)[:, None], axis=0)
    places += _MARGIN - places.min(axis=0)
    width, height = (places.max(axis=0) + _MARGIN).astype(int).tolist()
    image = Image.new("L", (width, height))
    pen = ImageDraw.Draw(image)
    for event in timeline.intersections:
        place, across = places[event.frame], forward[event.frame, ::-1] * (_SIDE_ROAD, -_SIDE_ROAD)
        pen.line([*(place - across), *(place + across)], 128, 3)
    pen.line(places.ravel().tolist(), 255, 3)
    return np.asarray(image), places


def segmentation(moments: Sequence[Moment], number: int) -> np.ndarray:
    """A score of 1 for the class of each pixel, with a straight road and things as their boxes."""
    image = Image.new("L", _SIZE, _SKY)
    pen, (width, height) = ImageDraw.Draw(image), _SIZE
    pen.rectangle((0, HORIZON * height, width, height), _TERRAIN)
    corners = [project(x, z) for x, z in ((-5, 2), (-5, 150), (5, 150), (5, 2))]
    pen.polygon([(x * width, y * height) for x, y in corners], _ROAD)
    for thing in _far_to_near(moments[number]):
        pen.rectangle(np.multiply(thing.box, _SIZE * 2).tolist(), _CLASS_OF[thing.kind])
    return np.eye(_CLASSES, dtype=np.float32)[np.asarray(image)]


def flow(moments: Sequence[Moment], number: int) -> np.ndarray:
    """How each thing has moved since the frame before: red for across, green for down, around grey."""
    image = Image.new("RGB", _SIZE, (128, 128, 128))
    earlier = {(thing.kind, thing.colour): thing.centre for thing in moments[max(number - 1, 0)].things}
    for thing in _far_to_near(moments[number]):
        moved = np.subtract(thing.centre, earlier.get((thing.kind, thing.colour), thing.centre))
        red, green = np.clip(128 + 4_000 * moved, 0, 255).astype(int).tolist()
        ImageDraw.Draw(image).rectangle(np.multiply(thing.box, _SIZE * 2).tolist(), (red, green, 128))
    return np.asarray(image)


def _far_to_near(moment: Moment) -> list[Thing]:
    return sorted(moment.things, key=lambda thing: -thing.z)

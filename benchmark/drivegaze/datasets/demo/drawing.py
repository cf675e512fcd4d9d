"""Painting one moment of a synthetic drive."""

import numpy as np
from PIL import Image, ImageDraw

from drivegaze.datasets.demo.world import HORIZON, LANE, Moment, Thing, project

WIDTH, HEIGHT = 256, 144
_SCENERY = (("#9cc8f0", "#6a9a4f"), ("#c9ced6", "#7d8f5a"), ("#f0c29c", "#8a8450"))  # sky and verge
_ASPHALT, _FAR = "#55585e", 150.0


def draw(moment: Moment, scenery: int, travelled: float) -> np.ndarray:
    sky, verge = _SCENERY[scenery % len(_SCENERY)]
    image = Image.new("RGB", (WIDTH, HEIGHT), sky)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, HORIZON * HEIGHT, WIDTH, HEIGHT), verge)

    def pave(left: float, right: float, near: float, far: float, colour: str) -> None:
        depths = np.geomspace(near, far, 8)
        corners = [(left, z) for z in depths] + [(right, z) for z in depths[::-1]]
        outline = [(*project(x - moment.drift, z), min(z / 30, 1)) for x, z in corners]
        pen.polygon([((x + moment.bend * swing) * WIDTH, y * HEIGHT) for x, y, swing in outline], colour)

    pave(-1.5 * LANE, 1.5 * LANE, 2, _FAR, _ASPHALT)
    if moment.ramp:
        pave(moment.ramp * 1.5 * LANE, moment.ramp * 2.5 * LANE, 2, 30, _ASPHALT)
    for start in np.arange(-(travelled % 8), 60, 8):
        for x in (-LANE / 2, LANE / 2):
            if start + 3 > 2:
                pave(x - 0.08, x + 0.08, max(start, 2), start + 3, "white")
    if moment.side_road is not None:
        pave(-60, 60, moment.side_road, moment.side_road + 7, _ASPHALT)
    for thing in sorted(moment.things, key=lambda thing: -thing.z):
        _draw_thing(pen, thing, moment.braking_ahead)
    pen.text((3, HEIGHT - 12), "synthetic", "white")
    return np.asarray(image)


def _draw_thing(pen: ImageDraw.ImageDraw, thing: Thing, braking: bool) -> None:
    left, top, right, bottom = np.multiply(thing.box, (WIDTH, HEIGHT) * 2)

    def part(x0: float, y0: float, x1: float, y1: float) -> tuple[float, ...]:
        width, height = right - left, bottom - top
        return left + x0 * width, top + y0 * height, left + x1 * width, top + y1 * height

    if thing.kind in ("traffic light", "stop sign"):
        middle = (left + right) / 2
        pen.line((middle, bottom, middle, project(thing.x, thing.z)[1] * HEIGHT), "#333333")
    if thing.kind == "vehicle":
        pen.rectangle(part(0.05, 0.8, 0.95, 1), "#111111")
        pen.rectangle(part(0, 0.35, 1, 0.85), thing.colour)
        pen.rectangle(part(0.12, 0, 0.88, 0.35), "#a9d3e6", thing.colour)
        for x in (0.04, 0.76):
            pen.rectangle(part(x, 0.45, x + 0.2, 0.6), "#ff1a1a" if braking else "#701515")
    elif thing.kind == "pedestrian":
        pen.ellipse(part(0.2, 0, 0.8, 0.2), "#e9b98f")
        pen.rectangle(part(0, 0.2, 1, 0.6), thing.colour)
        for x in (0.1, 0.6):
            pen.rectangle(part(x, 0.6, x + 0.3, 1), "#1d2a44")
    elif thing.kind == "traffic light":
        pen.rectangle(part(0, 0, 1, 1), "#151515")
        lamp = 0.08 if thing.colour == "#ee2222" else 0.55
        pen.ellipse(part(0.1, lamp, 0.9, lamp + 0.37), thing.colour)
    elif thing.kind == "stop sign":
        pen.regular_polygon(
            ((left + right) / 2, (top + bottom) / 2, (right - left) / 2), 8, fill=thing.colour
        )
        pen.rectangle(part(0.25, 0.45, 0.75, 0.55), "white")
    else:
        pen.ellipse(part(0, 0, 1, 1), thing.colour, "white")

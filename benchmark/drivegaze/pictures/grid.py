"""Drawing a grid of frames against models, as wide as a two-column page."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from drivegaze.common.errors import printable
from drivegaze.common.terms import Text
from drivegaze.media.overlay import overlay
from drivegaze.metrics.metric import Metric

_PAGE, _NARROWEST, _WIDEST = 7.0, 1.1, 2.2  # inches: the figure, and a panel
_GAP, _LEFT, _TOP = 0.035, 0.3, 0.2
_TEXT_POINTS, _LINE, _LETTER = 5.5, 0.095, 0.043  # an explanation's size, and its line and letter in inches
_MOST_LINES = 9
_MOST_PIXELS = 720  # across a panel, which is over 300 for each inch


class Panel(NamedTuple):
    """The truth's or one model's map, text and score on one frame."""

    map: np.ndarray | None
    text: Text | None
    score: float = math.nan


class FrameRow(NamedTuple):
    """One frame of the figure."""

    name: str
    stratum: str
    picture: np.ndarray | None
    truth: Panel
    models: Sequence[Panel]


def draw_grid(rows: Sequence[FrameRow], names: Sequence[str], metric: Metric, caption: str) -> Figure:
    """Draw each map over its frame, scaled to its own peak, with any text beneath it."""
    has_pictures = rows[0].picture is not None
    headings = [*["Frame"] * has_pictures, "Truth", *names]
    width = min(max((_PAGE - _LEFT) / len(headings) - _GAP, _NARROWEST), _WIDEST)
    has_texts = any(panel.text is not None for row in rows for panel in row.models)
    texts = [
        [_lines(panel.text if has_texts else None, width) for panel in (row.truth, *row.models)]
        for row in rows
    ]
    grounds = list(map(_ground, rows))
    heights = [0 if ground is None else width * ground.shape[0] / ground.shape[1] for ground in grounds]
    # A panel with no map has its text in the map's place.
    belows = [
        max(
            0,
            *(
                (len(lines) + 0.5) * _LINE - height * (panel.map is None)
                for lines, panel in zip(own, (row.truth, *row.models), strict=True)
                if lines
            ),
            0,
        )
        for row, own, height in zip(rows, texts, heights, strict=True)
    ]
    total = _LEFT + len(headings) * (width + _GAP)
    note = textwrap.wrap(printable(f"{caption} Numbers are {metric.heading}."), int((total - _LEFT) / 0.05))
    top = sum(heights) + sum(belows) + len(rows) * _GAP + 0.11 * len(note) + 0.06
    figure = Figure((total, top + _TOP))
    inches: dict[str, Any] = {"transform": figure.dpi_scale_trans, "parse_math": False}
    lefts = _LEFT + (width + _GAP) * np.arange(len(headings))
    for left, heading in zip(lefts, headings, strict=True):
        size = min(8, 115 * width / max(len(heading), 1))
        figure.text(left + width / 2, top + 0.05, printable(heading), size=size, ha="center", **inches)
    for row, own, ground, height, below in zip(rows, texts, grounds, heights, belows, strict=True):
        middle = top - (height or below) / 2
        for x, label, colour in ((0.08, row.stratum, "black"), (0.21, row.name, "0.35")):
            size = min(7 if colour == "black" else 6, 125 * (height + below) / max(len(label), 1))
            figure.text(
                x,
                middle,
                printable(label),
                size=size,
                color=colour,
                rotation=90,
                ha="center",
                va="center",
                **inches,
            )
        panels = [*[None] * has_pictures, row.truth, *row.models]
        for left, panel, lines in zip(lefts, panels, [*[[]] * has_pictures, *own], strict=True):
            is_drawn = ground is not None and (panel is None or panel.map is not None)
            score = "" if panel is None or math.isnan(panel.score) else f"{panel.score:.2f}"
            if is_drawn and ground is not None:
                box = np.divide((left, top - height, width, height), np.tile(figure.get_size_inches(), 2))
                _draw(
                    figure.add_axes(tuple(box)),
                    ground
                    if panel is None or panel.map is None
                    else overlay(ground, panel.map, with_floor=True),
                    score,
                )
            elif score:
                lines = [*lines[:-1], f"{lines[-1] if lines else ''}  ({score})"]
            figure.text(
                left, top - height * is_drawn - 0.03, "\n".join(lines), size=_TEXT_POINTS, va="top", **inches
            )
        top -= height + below + _GAP
    figure.text(_LEFT, top - 0.02, "\n".join(note), size=6.5, color="0.25", va="top", **inches)
    return figure


def _draw(axes: Axes, image: np.ndarray, score: str) -> None:
    axes.imshow(image, aspect="auto")
    axes.set_axis_off()
    if score:
        box = {"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1.5}
        axes.annotate(
            score,
            (1, 0),
            (-2, 2),
            "axes fraction",
            "offset points",
            color="white",
            size=6.5,
            ha="right",
            va="bottom",
            bbox=box,
        )


def _ground(row: FrameRow) -> np.ndarray | None:
    """What a frame's maps are drawn on: its picture, or else a dark field of their shape."""
    if row.picture is not None:
        image = Image.fromarray(row.picture)
        image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
        return np.asarray(image)
    shapes = [panel.map.shape for panel in (row.truth, *row.models) if panel.map is not None]
    return np.full((round(320 * shapes[0][0] / shapes[0][1]) or 1, 320, 3), 24, np.uint8) if shapes else None


def _lines(text: Text | None, width: float) -> list[str]:
    whole = text if isinstance(text, str) else " ".join((text or {}).values())
    return textwrap.wrap(
        printable(" ".join(whole.split())), int(width / _LETTER) - 1, max_lines=_MOST_LINES, placeholder=" …"
    )

"""The gallery: one HTML file that needs no other."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from drivegaze.common.terms import Text
from drivegaze.datasets.reading import VideoReader
from drivegaze.diagnostics.consistency import Grounder, Place
from drivegaze.diagnostics.findings import FACT_COLUMNS, Findings
from drivegaze.diagnostics.shortlist import Pick
from drivegaze.diagnostics.timeplots import MANOEUVRES, time_plots
from drivegaze.media.overlay import overlay
from drivegaze.reports.html import jpeg_address, render
from drivegaze.reports.table import Table

_WIDTH = 640
_PLAIN_GROUND = (52, 56, 64)
_SCORES = ("kld", "cc", "sim", "nss", "cider_r", "rouge_l", "facts")
_FIGURES = {
    "missed": "Missed",
    "spurious": "Spurious",
    "spread": "Spread",
    "peak_distance": "Peak distance",
    "consistency": "Consistency",
    "shuffled": "Shuffled",
}


class Panel(NamedTuple):
    title: str
    picture: str | None
    text: str = ""
    figures: Mapping[str, float] = {}
    failure: str | None = None
    places: list[Place] | None = None
    facts: Mapping[str, str] = {}


class Exhibit(NamedTuple):
    title: str
    labels: list[str]
    panels: list[Panel]


def gallery_page(
    subjects: list[Findings], table: Table, shown: Mapping[str, list[Pick]], grounder: Grounder | None
) -> str:
    picks: dict[int, Pick] = {}
    for pick in (pick for each in shown.values() for pick in each):
        picks.setdefault(pick.row, pick)
    exhibits = {
        row: _exhibit(subjects, picks[row], reader, frame, grounder)
        for row, reader, frame in subjects[0].dataset.visit(picks)
    }
    anchors: dict[int, str] = {}
    for number, each in enumerate(shown.values(), 1):
        anchors = {pick.row: f"frame-{number}-{place}" for place, pick in enumerate(each, 1)} | anchors
    plots = time_plots(subjects, anchors)
    shaded = {action for plot in plots for action, _, _ in plot.shades}
    return render(
        "drivegaze.diagnostics",
        "gallery.html",
        names=[each.name for each in subjects],
        result=subjects[0].result,
        metric=subjects[0].result.record.metric(subjects[0].metric),
        table=table,
        galleries={heading: [exhibits[pick.row] for pick in each] for heading, each in shown.items()},
        plots=plots,
        manoeuvres={action: name for action, name in MANOEUVRES.items() if action in shaded},
    )


def _exhibit(
    subjects: list[Findings], pick: Pick, reader: VideoReader, frame: int, grounder: Grounder | None
) -> Exhibit:
    dataset, (true, *predicted) = subjects[0].dataset, pick.maps
    facts, has_pictures = dataset.frames.loc[pick.row], "video" in dataset.inputs
    ground = _ground(reader.image(frame) if has_pictures else None, pick.maps)

    def drawn(density: np.ndarray | None, is_needed: bool = False) -> str | None:
        if density is None:
            return jpeg_address(ground) if is_needed else None
        return jpeg_address(overlay(ground, density))

    reference = _plain(facts["references"][0]) if "references" in facts else ""
    edge = _numbers(subjects[0].frames.loc[pick.row], {"edge": "Edge"})
    panels = [Panel("Frame", jpeg_address(ground))] if has_pictures and true is not None else []
    panels.append(Panel("Truth", drawn(true, has_pictures), reference, edge))
    for findings, density in zip(subjects, predicted, strict=True):
        found, places = findings.frames.loc[pick.row], None
        if grounder and "text" in found:
            places = grounder.places(grounder.mentions(found["text"]), reader, frame)
        keys = [key for key in (findings.metric, *_SCORES) if key in findings.result.record.metrics]
        failure = found.get("failure")
        panels.append(
            Panel(
                findings.name,
                drawn(density, has_pictures or bool(places)),
                _plain(found.get("text", "")),
                _numbers(found, {key: findings.result.record.metric(key).label for key in keys} | _FIGURES),
                failure if isinstance(failure, str) else None,
                places,
                {kind: found[column] for column, kind in FACT_COLUMNS.items() if found.get(column)},
            )
        )
    is_still = not (dataset.has_clips or frame)
    title = facts.get("id", reader.video if is_still else f"Video {reader.video}, frame {frame}")
    return Exhibit(title, [f"{axis}: {facts[axis]}" for axis in dataset.axes if facts[axis]], panels)


def _ground(picture: np.ndarray | None, maps: list[np.ndarray | None]) -> np.ndarray:
    shapes = [each.shape[:2] for each in (picture, *maps) if each is not None]
    height, width = (*shapes, (9, 16))[0]
    size = [max(round(side * _WIDTH / max(height, width)), 1) for side in (width, height)]
    image = Image.new("RGB", (1, 1), _PLAIN_GROUND) if picture is None else Image.fromarray(picture)
    return np.asarray(image.resize((size[0], size[1])))


def _numbers(found: Any, labels: Mapping[str, str]) -> dict[str, float]:
    return {label: found[key] for key, label in labels.items() if pd.notna(found.get(key))}


def _plain(text: Text) -> str:
    plain = (
        text
        if isinstance(text, str)
        else "\n".join(f"{key.capitalize()}: {part}" for key, part in text.items())
    )
    return plain.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair

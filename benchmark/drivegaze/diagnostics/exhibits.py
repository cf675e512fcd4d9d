"""One frame of the gallery: its picture, and a panel for the truth and for each subject."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from drivegaze.common.terms import Text
from drivegaze.datasets.reading import VideoReader
from drivegaze.diagnostics.consistency import Grounder, Place
from drivegaze.diagnostics.findings import FACT_COLUMNS, Findings
from drivegaze.diagnostics.layers import difference_layer, heat_layer
from drivegaze.diagnostics.shortlist import Pick
from drivegaze.reports.html import jpeg_address

_SIDE = 640  # pixels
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
    """A map laid over the frame, with its figures and text. `kind` is its class in the style sheet."""

    kind: str
    title: str
    layer: str | None = None
    text: str = ""
    figures: Mapping[str, float] = {}
    failure: str | None = None
    places: list[Place] | None = None
    facts: Mapping[str, str] = {}


class Exhibit(NamedTuple):
    """A frame and its panels, which all share its one `picture`."""

    title: str
    labels: list[str]
    picture: str | None
    size: tuple[int, int]  # width and height
    panels: list[Panel]


def exhibit(
    subjects: list[Findings], pick: Pick, reader: VideoReader, frame: int, grounder: Grounder | None
) -> Exhibit:
    """What the gallery shows of one frame."""
    dataset, (true, *predicted) = subjects[0].dataset, pick.maps
    facts, picture = dataset.frames.loc[pick.row], reader.image(frame) if "video" in dataset.inputs else None
    height, width = next((each.shape[:2] for each in (picture, *pick.maps) if each is not None), (9, 16))
    size = max(width * _SIDE // max(height, width), 1), max(height * _SIDE // max(height, width), 1)

    reference = _plain(facts["references"][0]) if "references" in facts else ""
    edge = _numbers(subjects[0].frames.loc[pick.row], {"edge": "Edge"})
    panels = [Panel("truth", "Truth", _heat(true), reference, edge)]
    for findings, density in zip(subjects, predicted, strict=True):
        found, places = findings.frames.loc[pick.row], None
        if grounder and "text" in found:
            places = grounder.places(grounder.mentions(found["text"]), reader, frame)
        keys = [key for key in (findings.metric, *_SCORES) if key in findings.result.record.metrics]
        failure = found.get("failure")
        panels.append(
            Panel(
                "subject",
                findings.name,
                _heat(density),
                _plain(found.get("text", "")),
                _numbers(found, {key: findings.result.record.metric(key).label for key in keys} | _FIGURES),
                failure if isinstance(failure, str) else None,
                places,
                {kind: found[column] for column, kind in FACT_COLUMNS.items() if found.get(column)},
            )
        )
    if len(predicted) == 2 and predicted[0] is not None and predicted[1] is not None:
        layer, moved = difference_layer(predicted[0], predicted[1])
        panels.append(Panel("difference", "Difference", layer, figures={"Moved": moved}))
    elif len(predicted) == 1 and picture is not None and true is not None:
        panels.insert(0, Panel("frame", "Frame"))
    is_still = not (dataset.has_clips or frame)
    return Exhibit(
        facts.get("id", f"Picture {reader.video}" if is_still else f"Video {reader.video}, frame {frame}"),
        [f"{axis}: {facts[axis]}" for axis in dataset.axes if facts[axis]],
        None if picture is None else jpeg_address(np.asarray(Image.fromarray(picture).resize(size))),
        size,
        panels,
    )


def _heat(density: np.ndarray | None) -> str | None:
    return None if density is None else heat_layer(density)


def _numbers(found: Any, labels: Mapping[str, str]) -> dict[str, float]:
    return {label: found[key] for key, label in labels.items() if pd.notna(found.get(key))}


def _plain(text: Text) -> str:
    plain = (
        text
        if isinstance(text, str)
        else "\n".join(f"{key.capitalize()}: {part}" for key, part in text.items())
    )
    return plain.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair

"""Hashes of what a model's scores depend on beside the model and the truth: its inputs, and this code."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.datasets.base import Dataset
from drivegaze.digests import digest, stamp
from drivegaze.models.cards import Input
from drivegaze.strata.timeline import Timeline

HARNESS = Path(__file__).parents[1]


@cache
def harness_digest() -> str:
    """Of the source, since the version number stays the same while a checkout is edited."""
    return digest(*(path.read_bytes() for path in sorted(HARNESS.rglob("[!.]*.py"))))


def inputs_digest(dataset: Dataset, inputs: Collection[Input]) -> str:
    """Covers what clips with these inputs hold. Pictures count by their files' stamps, not their bytes."""
    offered = dataset.inputs & set(inputs)
    parts: list[object] = []
    if "question" in offered:
        parts.append(dataset.frames["question"].tolist())
    last: Sequence[Path] = ()
    for video in dataset.videos if offered - {"question"} else ():
        layers = [dataset.layer(video, name) for name in ("flow", "segmentation") if name in offered]
        for frames in [*layers, dataset.pictures(video)] if "video" in offered else layers:
            if frames.files is not last:  # stills share the list of their folder
                parts.append(digest([stamp(file) for file in frames.files]))
                last = frames.files
        if offered & {"telemetry", "task", "route"}:
            parts.append(digest(*_contents(dataset.timeline(video))))
        if "route" in offered:
            parts.append(digest(*(array.tobytes() for array in dataset.route(video))))
    return digest(*parts)


def _contents(timeline: Timeline) -> Iterator[object]:
    for field in fields(timeline):
        value = getattr(timeline, field.name)
        if isinstance(value, pd.Categorical):
            yield list(value.categories)
            value = value.codes
        yield value.tobytes() if isinstance(value, np.ndarray) else value

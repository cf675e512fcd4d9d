"""Hashes of what a model's scores depend on, other than the truth: code, and what the model is shown."""

import inspect
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fingerprint import labels_digest, truth_digest
from drivegaze.digests import digest, stamp
from drivegaze.models.cards import Input
from drivegaze.models.modules import halves_of
from drivegaze.models.predictor import FunctionPredictor
from drivegaze.models.sources import code_digest
from drivegaze.strata.timeline import Timeline


@cache
def package_digest(name: str = "drivegaze") -> str:
    """A hash of an imported package's source. Its version number stays the same while it is edited."""
    module = sys.modules[name]
    files = [file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("[!.]*.py")]
    return digest(*(file.read_bytes() for file in sorted(files) or [Path(str(module.__file__))]))


def predictor_digest(predictor: Any, is_registered: bool) -> str:
    """A hash of the package that a registered model comes from, or else of its function or methods.

    The values that those refer to may be its weights, so they do not count.
    """
    halves = halves_of(predictor)
    parts = [each.function if isinstance(each, FunctionPredictor) else type(each) for each in halves]
    if is_registered:
        return digest(*(package_digest(part.__module__.partition(".")[0]) for part in parts))
    methods = [
        method
        for part in parts
        for _, method in (
            inspect.getmembers(part, inspect.isfunction) if inspect.isclass(part) else [(0, part)]
        )
    ]
    return digest(*(code_digest(method, with_values=False) for method in methods))


def shown_digest(dataset: Dataset, inputs: Collection[Input], training: Dataset | None) -> str:
    """A hash of all that a model is shown: its clips, and the split that it is fitted on, if any."""
    parts = [inputs_digest(dataset, inputs)]
    if training:
        parts += [truth_digest(training), labels_digest(training), inputs_digest(training, inputs)]
    return digest(*parts)


def inputs_digest(dataset: Dataset, inputs: Collection[Input]) -> str:
    """A hash of what clips with these inputs hold. Pictures count by their files' stamps, not their bytes."""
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

"""Hashes of a dataset's frame list, labels and truth."""

import json
from collections.abc import Iterable

import pandas as pd

from drivegaze.datasets.base import Dataset
from drivegaze.digests import digest


def frames_digest(dataset: Dataset) -> str:
    lengths = [(video, span.stop - span.start) for video, span in dataset.spans.items()]
    return digest(json.dumps(lengths), dataset.frames["frame"].to_numpy("<i8").tobytes())


def labels_digest(dataset: Dataset, axes: Iterable[str] | None = None) -> str:
    """A hash of each frame's labels on some axes, by default all."""
    parts: list[object] = []
    for axis in sorted(dataset.axes if axes is None else axes):
        codes, labels = pd.factorize(dataset.frames[axis])
        parts += [axis, json.dumps(list(labels)), codes.astype("<i4").tobytes()]
    return digest(*parts)


def maps_digest(dataset: Dataset) -> str:
    """Covers all that the true maps and fixations of the frames depend on."""
    return digest(dataset.variant, frames_digest(dataset), *map(dataset.source_digest, dataset.videos))


def texts_digest(dataset: Dataset) -> str:
    columns = [dataset.frames[name].tolist() for name in ("references", "question") if name in dataset.frames]
    return digest(json.dumps(columns, sort_keys=True))


def truth_digest(dataset: Dataset) -> str:
    """A hash of a split's true maps, fixations and texts."""
    return digest(maps_digest(dataset) if "map" in dataset.gives else "", texts_digest(dataset))

"""Locating things in a dataset's pictures: the detector's contract, finding one by name, and its cache."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from drivegaze.common.files import cached
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.reading import VideoReader
from drivegaze.diagnostics.boxes import Box
from drivegaze.digests import digest
from drivegaze.models.registry import registered

DEFAULT = "facebook/detr-resnet-50"
NONE = "none"
_LOADER = "transformers"  # the registered detector that takes any other name
_CACHE_FORMAT = 1


class Detection(NamedTuple):
    """One thing that a detector found: its `label` and its `box`."""

    label: str
    box: Box


class Detector(Protocol):
    """Finds things in a picture.

    Attributes:
        labels: All that it can find.
        identity: Changes whenever its detections may. They are cached under it.
    """

    name: str
    labels: Collection[str]
    identity: str

    def detect(self, picture: np.ndarray) -> Sequence[Detection]:
        """`picture` is (height, width, 3) RGB bytes."""


def load_detector(name: str, device: str | None = None) -> Detector:
    """A plug-in of the group `drivegaze.detectors`, or else a model of the Hub or a folder that holds one."""
    points = registered("detectors")
    entry = points.get(name, points[_LOADER]).load()
    return entry.resolve(entry.factory)(DEFAULT if name == _LOADER else name, device=device)


class Locator:
    """Where the things of a dataset are: by its own true boxes, by a detector, or not at all."""

    def __init__(self, dataset: Dataset, detector: Detector | str | None, device: str | None) -> None:
        self._dataset, self._detector, self._is_true = dataset, None, False
        if isinstance(detector, str) and detector.casefold() == NONE:
            self.source = "Without a detector, only regions and directions are located."
        elif detector is None and hasattr(dataset, "things"):
            self._is_true, self.source = True, "Things are located by the dataset's true boxes."
        elif "video" not in dataset.inputs:
            self.source = "The dataset has no pictures, so only regions and directions are located."
        else:
            wanted = detector or DEFAULT
            self._detector = load_detector(wanted, device) if isinstance(wanted, str) else wanted
            self.source = f"Things are located by {self._detector.name}, whose errors count here too."
        self._labels = {label.casefold() for label in self._detector.labels} if self._detector else set()

    def can_find(self, labels: Collection[str]) -> bool:
        return self._is_true or not self._labels.isdisjoint(labels)

    def detect(self, reader: VideoReader, frame: int) -> Sequence[Detection]:
        if self._is_true:
            things = self._dataset.things(reader.video, frame)  # type: ignore[attr-defined]
            return [Detection(thing.kind, thing.box) for thing in things]
        if (detector := self._detector) is None:
            return ()
        picture = reader.image(frame)
        key = digest(_CACHE_FORMAT, detector.identity, picture.shape, picture.tobytes())

        def write(entry: Path) -> None:
            found = [(label, [*map(float, box)]) for label, box in detector.detect(picture)]
            entry.write_text(json.dumps(found))

        stored = cached(
            f"detections/{key[:2]}/{key[2:32]}.json", write, lambda entry: json.loads(entry.read_text())
        )
        return [Detection(label.casefold(), tuple(box)) for label, box in stored]

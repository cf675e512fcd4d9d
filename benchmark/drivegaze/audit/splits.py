"""Opening the splits of a dataset, whatever is missing from it."""

import inspect
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.common.progress import log
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.folder.dataset import Folder
from drivegaze.datasets.folder.parts import FolderIndex
from drivegaze.datasets.gaze_only import GazeOnly
from drivegaze.datasets.opening import open_dataset
from drivegaze.datasets.readers.annotated import Annotated
from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.readers.maad import Maad
from drivegaze.datasets.scout.drives import Drives
from drivegaze.models.registry import DatasetEntry, registered

Place = str | Path | None
_SPLITS = ("train", "val", "test")


def open_splits(
    name: str, root: Place, annotations: Place, split: str | None, options: Mapping[str, Any]
) -> list[Dataset]:
    """The one `split`, or else all that the dataset has."""
    kind = _class_of(name)
    if issubclass(kind, Download):
        options = {**options, "partial": True}

    if issubclass(kind, Maad) and not split:
        options = {**options, "splits": "runs"}  # the same frames in all, with no run counted twice

    def opened(split: str) -> Dataset:
        return open_dataset(name, root=root, annotations=annotations, split=split, **options)

    if split:
        return [opened(split)]
    if issubclass(kind, Download | GazeOnly):
        return list(map(opened, _SPLITS))
    if issubclass(kind, Folder):
        folders = FolderIndex(Path(root).expanduser() if root else None).splits
        return [opened(each) for each in _SPLITS if each in (folders or ["test"])]
    splits = [opened("test")]
    for each in ("val", "train"):
        try:
            splits.insert(0, opened(each))
        except InputError as error:  # the only way that a plug-in has to say that it lacks a split
            log.warning("The %s split is passed over: %s", each, error)
    return splits


def open_beside(written: str, annotations: Place, split: str | None) -> list[Dataset]:
    """A dataset to set beside the audited one, written as NAME or NAME=ROOT."""
    name, _, root = written.partition("=")
    return open_splits(name, root or None, annotations if takes_annotations(name) else None, split, {})


def takes_annotations(name: str) -> bool:
    """Whether a dataset reads the SCOUT annotations."""
    return issubclass(_class_of(name), Annotated | GazeOnly)


def drives_of(dataset: Dataset) -> Drives | None:
    """The SCOUT annotations behind a split, if it has them."""
    return dataset.drives if isinstance(dataset, Annotated | GazeOnly) else None


def _class_of(name: str) -> type:
    points = registered("datasets")
    entry = points[choose(name, points, "dataset")].load()
    factory = pkgutil.resolve_name(entry.factory) if isinstance(entry, DatasetEntry) else entry
    return factory if inspect.isclass(factory) else Dataset

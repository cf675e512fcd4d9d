"""Opening a dataset by its name."""

import inspect
import pkgutil
from functools import partial
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.common.terms import SPLITS
from drivegaze.datasets.base import MOST_RATE, Dataset
from drivegaze.models.registry import DatasetEntry, accepted_options, registered


def open_dataset(
    name: str,
    *,
    root: str | Path | None = None,
    annotations: str | Path | None = None,
    split: str = "test",
    typicality: bool | None = None,
    **options: Any,
) -> Dataset:
    """Open one split of a dataset.

    Args:
        root: Where the dataset was downloaded to.
        annotations: A checkout of the SCOUT repository, or its `extra_annotations` folder. Datasets
            that need these files download them if it is not given.
        typicality: Whether to add the axis of that name. Some datasets with no labels have it by default.
        options: The dataset's own, such as `windows="paper"`; and `rate`, the frames per second of
            one whose files state none, or a wrong one.
    """
    points = registered("datasets")
    name = choose(name, points, "dataset")
    entry = points[name].load()
    factory = pkgutil.resolve_name(entry.factory) if isinstance(entry, DatasetEntry) else entry
    folders = {
        key: Path(path).expanduser()
        for key, path in {"root": root, "annotations": annotations}.items()
        if path
    }
    if missing := [
        f"{path}: no such file or folder. Check the path given as the {key}."
        for key, path in folders.items()
        if not path.exists()
    ]:
        raise InputError(*missing)
    arguments = {"split": SPLITS[choose(split, SPLITS, "split")], **folders, **options}
    rate = None if "rate" in inspect.signature(factory).parameters else arguments.pop("rate", None)
    dataset = factory(**accepted_options(factory, arguments, f"dataset '{name}'"))
    if rate is not None:
        if isinstance(rate, bool) or not (isinstance(rate, int | float) and 0 < rate <= MOST_RATE):
            raise InputError(f"The option rate takes the frames per second, above 0 and up to {MOST_RATE}.")
        if "task" in dataset.inputs:
            raise InputError(f"The labels of {name} fix its frame rate. Leave out the option rate.")
        dataset.given_rate = rate
    if typicality is not None:
        if not isinstance(typicality, bool):
            raise InputError(f"The option typicality is true or false, not {typicality!r}.")
        options |= {"typicality": typicality}
    dataset.name, dataset.options, dataset.has_root = name, options, root is not None
    dataset.root_name = folders["root"].resolve().name if "root" in folders else ""
    if isinstance(entry, DatasetEntry) and entry.factory.startswith("drivegaze."):
        dataset.public_options = list(options)  # which are paths and choices, and never secrets
    if dataset.typicality_by_default if typicality is None else typicality:
        from drivegaze.datasets.typicality import add_typicality

        add_typicality(dataset, required=bool(typicality))
    dataset.reopen = partial(open_dataset, name, root=root, annotations=annotations, split=split, **options)
    return dataset


def open_named_or_folder(source: str | Path, split: str) -> Dataset:
    """A dataset that needs no paths, by its name; or else a folder of the user's."""
    if str(source).casefold() in registered("datasets"):
        return open_dataset(str(source), split=split)
    return open_dataset("folder", root=source, split=split)

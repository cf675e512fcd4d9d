"""Opening a dataset by its name."""

import pkgutil
from functools import partial
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.common.terms import SPLITS
from drivegaze.datasets.base import Dataset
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
        options: The dataset's own, such as `windows="paper"`.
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
    dataset = factory(**accepted_options(factory, arguments, f"dataset '{name}'"))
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

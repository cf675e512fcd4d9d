"""Training a registered model."""

from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.opening import open_dataset
from drivegaze.models.registry import registered


def train(name: str, dataset: Dataset | str, output: str | Path, **settings: Any) -> dict[str, Any]:
    """Train a registered model, write its checkpoint to `output`, and return an account of the training.

    `dataset` is an opened split, or the name of a dataset that needs no paths. The settings are the
    trainer's own, such as `validation`, `epochs` and `seed`.
    """
    points = registered("models")
    entry = points[choose(name, points, "model")].load()
    if not getattr(entry, "trainer", ""):
        raise InputError(f"{name} has no trainer. A prior needs none: `drivegaze run` fits it as it starts.")
    opened = open_dataset(dataset, split="train") if isinstance(dataset, str) else dataset
    return entry.resolve(entry.trainer)(opened, Path(output).expanduser(), **settings)

"""What travels between a run and its workers. Maps and pictures never do."""

import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import cloudpickle
import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fingerprint import frames_digest, maps_digest
from drivegaze.digests import digest, digest_file, stamp
from drivegaze.metrics.protocols import Protocol
from drivegaze.models.cards import ModelCard
from drivegaze.running.dependencies import file_of, is_installed
from drivegaze.running.entering import Settings, shown_digest
from drivegaze.running.entrant import Entrant
from drivegaze.running.faults import Fault
from drivegaze.running.files import PredictionFiles
from drivegaze.running.portions import Portion
from drivegaze.running.provenance import loaded_versions
from drivegaze.running.surroundings import harness_digest

_MOST_BYTES_HASHED = 64 << 20

Facts = dict[str, str]  # what must be the same everywhere, under the words that a message uses for it


@dataclass(frozen=True)
class Job:
    """How to open the dataset and load the models. It is sent once."""

    harness: str
    folder: str
    search_path: list[str]
    contents: bytes  # unpickled only in that folder, with that path, and by the same drivegaze
    subset: tuple[pd.DataFrame, str] | None
    facts: Facts
    threads: int | None

    @classmethod
    def of(cls, models: Sequence[Any], dataset: Dataset, settings: Settings, threads: int | None) -> Self:
        is_subset = dataset.reopen and dataset.subset_rule
        return cls(
            harness_digest(),
            str(Path.cwd()),
            [entry for entry in sys.path if not is_installed(entry + os.sep)],
            _pickled(dataset.reopen or dataset, settings, *models),
            (dataset.frames[["video", "frame"]], dataset.subset_rule) if is_subset else None,
            dataset_facts(dataset),
            threads,
        )

    def unpacked(self) -> tuple[Dataset, Settings, list[Any]]:
        dataset, settings, *models = pickle.loads(self.contents)
        dataset = dataset if isinstance(dataset, Dataset) else dataset()
        if self.subset:
            frames, rule = self.subset
            dataset = dataset.subset(frames["video"].unique())
            own, wanted = (pd.MultiIndex.from_frame(each[list(frames)]) for each in (dataset.frames, frames))
            dataset = dataset.keeping(dataset.frames[own.isin(wanted)], rule)
        return dataset, settings, models


class Plan(NamedTuple):
    """How to score. It is sent once, and spares the workers the training split."""

    scorers: list[tuple[Protocol, np.ndarray | None, np.ndarray | None]]
    keepers: list[tuple[Path, str] | None]


class Task(NamedTuple):
    rows: range
    skipped: list[np.ndarray]  # for each entrant, which of the rows


@dataclass
class StandIn:
    """What a run needs to know of a model that only its workers load."""

    card: ModelCard
    identity: str | None
    reference: str
    stateless: bool
    batch_size: int
    device: str
    is_fitted: bool
    versions: dict[str, str]

    def predict(self, clips: object) -> Any:
        raise NotImplementedError("It runs on the workers.")


@dataclass(frozen=True)
class Report:
    """The rows that a worker has finished, with the faults too once its task is over."""

    worker: str
    facts: Facts
    portions: list[Portion]  # for each entrant
    files: Facts  # by path, the contents of those that the portions have stamps of
    faults: list[list[Fault]]
    crashed: list[bool]
    truth_faults: list[Fault]
    seconds: float


def dataset_facts(dataset: Dataset) -> Facts:
    truth = maps_digest(dataset) if "map" in dataset.gives else ""
    return {"the list of frames": frames_digest(dataset), "the truth": truth}


def entrant_facts(entrant: Entrant, dataset: Dataset) -> Facts:
    name = entrant.card.name
    if isinstance(entrant.predictor, PredictionFiles):
        return {f"the files of {name}": entrant.predictor.identity()}
    return {
        f"the inputs of {name}": shown_digest(entrant, dataset),
        f"the model {name} (its card, weights, fingerprint or kind of device)": digest(entrant.identity),
    }


def version_facts(*names: str) -> Facts:
    """Of the libraries that move a number: those named, or all that are loaded."""
    versions = loaded_versions()
    return {f"the version of {name}": versions[name] for name in names or versions.keys() - {"python"}}


def contents_of(name: str) -> str:
    """Nothing for a file that this machine lacks. A large one goes by its size and time, unread."""
    if not (path := Path(name)).is_file():
        return ""
    _, size, modified, _ = stamp(path)
    return digest_file(path) if size <= _MOST_BYTES_HASHED else f"{size} {modified}"


def disagreement(worker: str, subject: str) -> InputError:
    return InputError(
        f"The worker {worker} differs from the rest of the run in {subject}. Every machine needs the same "
        "packages, and must see the same files at the same paths, unchanged while the run lasts."
    )


def _pickled(*things: Any) -> bytes:
    """The user's own functions and classes go as they are in memory, not as names to import."""
    with ExitStack() as registered:
        for name in {getattr(thing, "__module__", None) or "" for thing in things}:
            source = file_of(module := sys.modules.get(name))
            if source and not is_installed(source) and not name.startswith("drivegaze"):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(things)
        except Exception as error:
            raise InputError(
                f"The model or the dataset cannot be sent to the workers ({error}). Give the model by its "
                "name or as file.py:name, and open the dataset with open_dataset, for each worker to load."
            ) from error

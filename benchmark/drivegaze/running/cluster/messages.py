"""What travels between a run and its workers. Maps and pictures never do."""

import pickle
import sys
from collections.abc import Iterable, Sequence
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
from drivegaze.models.modules import is_installed, is_users
from drivegaze.models.spec import ModelSpec
from drivegaze.running.identity import package_digest
from drivegaze.running.models import Model
from drivegaze.running.provenance import loaded_versions
from drivegaze.running.saved_predictions import PredictionFolder
from drivegaze.running.scores import Scores

Facts = dict[str, str]  # what must be the same everywhere, under the words that a message uses for it


@dataclass(frozen=True)
class Job:
    """How to open the dataset and load the models. It is sent once."""

    harness: str
    folder: str
    search_path: list[str]
    contents: bytes  # unpickled only in that folder, with that path, and by the same drivegaze
    subset: tuple[pd.DataFrame, str] | None

    @classmethod
    def of(cls, specs: Sequence[ModelSpec], dataset: Dataset) -> Self:
        opener = dataset.reopen or dataset
        return cls(
            package_digest(),
            str(Path.cwd()),
            [entry for entry in sys.path if not is_installed(entry)],
            pickled((opener, specs), [opener, *(spec.reference for spec in specs)]),
            (dataset.frames[["video", "frame"]], dataset.subset_rule)
            if dataset.reopen and dataset.subset_rule
            else None,
        )

    def unpacked(self) -> tuple[Dataset, list[ModelSpec]]:
        dataset, specs = pickle.loads(self.contents)
        dataset = dataset if isinstance(dataset, Dataset) else dataset()
        if self.subset:
            frames, rule = self.subset
            own, wanted = (pd.MultiIndex.from_frame(each[list(frames)]) for each in (dataset.frames, frames))
            dataset = dataset.keeping(dataset.frames[own.isin(wanted)], rule)
        return dataset, specs


class Task(NamedTuple):
    """The arguments of one call of `score_video`. Models go by their places in the job."""

    models: list[int]
    control: str
    rows: dict[str, np.ndarray]
    folders: list[PredictionFolder]
    threads: int


class Report(NamedTuple):
    """What a worker has scored, with what shows that it agrees with the others.

    Attributes:
        samples: Each model's scores on a few frames that every worker predicts.
        control: That of the scores. One that was sent ahead may come in after the next control has begun.
    """

    worker: str
    facts: Facts
    samples: dict[int, Scores]
    scores: dict[int, Scores]
    control: str


def facts_of(dataset: Dataset, models: Sequence[Model], libraries: Iterable[str]) -> Facts:
    """What this process sees of the data, the models and some libraries."""
    truth, versions = maps_digest(dataset) if "map" in dataset.gives else "", loaded_versions()
    facts = {"the list of frames": frames_digest(dataset), "the truth": truth}
    for model in models:
        name = model.card.name
        if model.is_files:
            facts[f"the files of {name}"] = model.predictor.fingerprint
        else:
            facts[f"the inputs of {name}"] = model.shown(dataset)
            facts[f"the model {name} (its code, card, weights, fingerprint or kind of device)"] = str(
                model.identity
            )
    return facts | {f"the version of {name}": versions[name] for name in libraries if name in versions}


def disagreement(worker: str, subject: str) -> InputError:
    return InputError(
        f"The worker {worker} differs from the rest of the run in {subject}. Every machine needs the same "
        "packages, and must see the same files at the same paths, unchanged while the run lasts."
    )


def pickled(content: Any, parts: Iterable[Any]) -> bytes:
    """Pickle something. The user's functions and classes among its `parts` go as they are in memory."""
    with ExitStack() as registered:
        for name in {getattr(part, "__module__", None) or "" for part in parts}:
            if name in sys.modules and is_users(name, module := sys.modules[name]):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(content)
        except Exception as error:
            raise InputError(
                f"The model, a metric or the dataset cannot be sent to the workers ({error}). Give the "
                "model by its name or as file.py:name, and open the dataset with open_dataset."
            ) from error

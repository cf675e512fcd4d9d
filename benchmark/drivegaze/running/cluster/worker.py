"""The worker's side of a cluster: loading a job once, and calling `score_video` for each task."""

import gc
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np
from distributed import get_worker

from drivegaze.common.errors import InputError
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.models.modules import is_users
from drivegaze.models.spec import ModelSpec
from drivegaze.results.record import Cost
from drivegaze.running.batches import Video, by_video
from drivegaze.running.cluster.messages import Job, Report, Task, disagreement, facts_of
from drivegaze.running.identity import package_digest
from drivegaze.running.models import Model, counted_cost, load_models
from drivegaze.running.provenance import loaded_versions
from drivegaze.running.saved_work import TOLERANCE
from drivegaze.running.scores import Scores
from drivegaze.running.scoring import Observer, score_video

_SECONDS_BETWEEN_REPORTS = 1
_SAMPLE_FRAMES = 2

_lock = Lock()  # a model is called from one thread, however many the worker has
_loaded: dict[str, "_LoadedJob"] = {}  # at most one, as a GPU has room for one run's models
_ended: deque[str] = deque(maxlen=100)


def describe(key: str, job: bytes) -> Any:
    """Return the job's models without their predictors, their costs, some versions and a report."""
    return _serve(key, job, _LoadedJob.describe)


def score(key: str, job: bytes, scorers: bytes, task: Task) -> Any:
    """Return the report of one task."""
    return _serve(key, job, lambda loaded: loaded.score(scorers, task))


def release(key: str) -> None:
    """End a run's tasks and unload its models. The worker's event loop calls it, and must not wait."""

    def unload() -> None:
        with _lock:
            if key in _loaded:
                _loaded.pop(key).close()

    _ended.append(key)
    Thread(target=unload).start()


def _serve(key: str, job: bytes, action: Callable[["_LoadedJob"], Any]) -> Any:
    """Act on a job. What the user can mend is returned, since Dask would log a traceback for it."""
    with _lock, redirect_stdout(sys.stderr):
        try:
            if key not in _loaded:
                while _loaded:
                    _loaded.popitem()[1].close()
                gc.collect()  # the last run's networks may still fill the GPU
                _loaded[key] = _LoadedJob(key, pickle.loads(job))
            # Relative paths mean here what they mean where the command was given.
            with chdir(folder if Path(folder := _loaded[key].job.folder).is_dir() else "."):
                return action(_loaded[key].ready())
        except (InputError, OSError) as error:
            return error


class _LoadedJob(Observer):
    """A job's dataset and models. As an observer it sends scores ahead, since one video may take hours."""

    def __init__(self, key: str, job: Job) -> None:
        self.key, self.job, self._worker = key, job, get_worker()
        self._search_path, self._modules = list(sys.path), set(sys.modules)
        # Without the folder that the worker was started in, which may hold another `utils`.
        sys.path[:] = dict.fromkeys(
            [*(entry for entry in sys.path if entry != str(Path.cwd())), *job.search_path]
        )
        self._models: list[Model] | None = None
        self._scorers: Sequence[MapScorer] | None = None
        self._samples: dict[int, Scores] = {}
        self._control = ""

    def ready(self) -> "_LoadedJob":
        if self._models is None:
            if self.job.harness != package_digest():
                raise InputError(
                    f"The worker {self._worker.address} runs another version of drivegaze than this command "
                    "does. Install the same one everywhere, then start the workers again."
                )
            try:
                self._dataset, specs = self.job.unpacked()
                models = load_models(specs, self._dataset)
            except InputError as error:
                place = f"On the worker {self._worker.address}"
                raise InputError(*(f"{place}: {fault}" for fault in error.faults)) from error
            self._facts = facts_of(self._dataset, models, ("numpy", "numba", "torch", "transformers"))
            self._models, self._places = models, {model: place for place, model in enumerate(models)}
        return self

    def describe(self) -> tuple[list[Model], list[Cost], dict[str, str], Report]:
        described = [
            replace(model, spec=ModelSpec(""), predictor=None, fitted_parts=()) for model in self._places
        ]
        return (
            described,
            [counted_cost(model, self._dataset) for model in self._places],
            loaded_versions(),
            self._report({}),
        )

    def score(self, scorers: bytes, task: Task) -> Report:
        if self._scorers is None:
            self._scorers = pickle.loads(scorers)
            self._samples = self._sampled(self._scorers)
        if absent := [each.folder for each in task.folders if not each.marker.exists()]:
            raise disagreement(self._worker.address, f"the folder {absent[0]}")
        loaded, self._control = list(self._places), task.control
        self._running = {
            replace(loaded[place], spec=replace(loaded[place].spec, control=task.control)): place
            for place in task.models
        }
        self._unsent: list[Mapping[Model, Scores]] = []
        self._sent_at, video = time.monotonic(), Video(self._dataset, self._scorers, task.rows)
        return self._report(score_video(list(self._running), video, [*task.folders, self], task.threads))

    def see_scores(self, scores: Mapping[Model, Scores]) -> None:
        if self.key in _ended:
            raise InputError("The run has ended.")
        self._unsent.append({model: own for model, own in scores.items() if model.stateless})
        if self._unsent[-1] and time.monotonic() - self._sent_at > _SECONDS_BETWEEN_REPORTS:
            joined = {
                model: Scores.join([each[model] for each in self._unsent]) for model in self._unsent[-1]
            }
            self._worker.log_event(self.key, pickle.dumps(self._report(joined)))
            self._unsent, self._sent_at = [], time.monotonic()

    def close(self) -> None:
        """Forget the user's modules, so that the next run gets its own, as they are then."""
        folders = (self.job.folder, *(set(sys.path) - set(self._search_path)))
        for name in set(sys.modules) - self._modules:
            module = sys.modules[name]
            homes = tuple(str(Path(folder, name.partition(".")[0])) for folder in folders)
            if is_users(name, module) and (getattr(module, "__file__", None) or "").startswith(homes):
                del sys.modules[name]
        sys.path[:] = self._search_path

    def _sampled(self, scorers: Sequence[MapScorer]) -> dict[int, Scores]:
        """Score the last frames twice. A model that repeats itself must give the same on every worker."""
        rows = np.arange(len(self._dataset.frames))[-_SAMPLE_FRAMES:]
        video = Video(self._dataset, scorers, next(by_video(self._dataset, rows, len(rows))))
        if not (models := [model for model in self._places if not model.has_fingerprint]):
            return {}
        first, second = (score_video(models, video) for _ in range(2))
        return {
            self._places[model]: scores
            for model, scores in first.items()
            if not scores.faults and scores.agrees_with(second[model], TOLERANCE)
        }

    def _report(self, scores: Mapping[Model, Scores]) -> Report:
        by_place = {self._running[model]: own for model, own in scores.items()}
        return Report(self._worker.address, self._facts, self._samples, by_place, self._control)

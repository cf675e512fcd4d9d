"""A worker's side of a run: the dataset and the models, loaded once, and a Pipeline."""

import gc
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np
from distributed import get_worker

from drivegaze.common.errors import InputError
from drivegaze.digests import Stamp
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.running.cluster.messages import (
    Facts,
    Job,
    Plan,
    Report,
    StandIn,
    Task,
    contents_of,
    dataset_facts,
    disagreement,
    entrant_facts,
    version_facts,
)
from drivegaze.running.dependencies import file_of, first_changed, is_installed
from drivegaze.running.entering import each_of, enter, fit, mismatches
from drivegaze.running.entrant import Entrant
from drivegaze.running.keeping import Keeper
from drivegaze.running.pipeline import Pipeline
from drivegaze.running.portions import Portion
from drivegaze.running.provenance import loaded_versions
from drivegaze.running.surroundings import harness_digest

_SECONDS_BETWEEN_REPORTS = 1

_lock = Lock()  # a model is called from one thread, however many the worker has
_stations: dict[str, "_Station"] = {}  # at most one, as a GPU has room for one run's models


def introduce(key: str, job: bytes) -> Any:
    """The stand-ins of the job's models, and what this worker sees."""
    return _serve(key, job, _Station.introduce)


def work(key: str, job: bytes, plan: bytes, task: Task) -> Any:
    return _serve(key, job, lambda station: station.work(plan, task))


def release(key: str) -> None:
    """Unload a run's models. It is called on the worker's event loop, which must not wait."""

    def unload() -> None:
        with _lock:
            if key in _stations:
                _stations.pop(key).close()

    Thread(target=unload).start()


def _serve(key: str, job: bytes, action: Callable[["_Station"], Any]) -> Any:
    """What the user can mend is returned, since Dask would log a traceback for it."""
    with _lock, redirect_stdout(sys.stderr):
        try:
            if key not in _stations:
                while _stations:
                    _stations.popitem()[1].close()
                gc.collect()  # the last run's networks may still fill the GPU
                _stations[key] = _Station(key, pickle.loads(job))
            with _stations[key].in_folder():
                return action(_stations[key].loaded())
        except (InputError, OSError) as error:
            return error


class _Station:
    def __init__(self, key: str, job: Job) -> None:
        self.key, self.job, self.worker = key, job, get_worker()
        self._search_path, self._modules = list(sys.path), set(sys.modules)
        # Without the folder that the worker was started in, which may hold another `utils`.
        own = [entry for entry in sys.path if entry != str(Path.cwd())]
        sys.path[:] = dict.fromkeys([*own, *job.search_path])
        self.entrants: list[Entrant] = []
        self._pipeline: Pipeline | None = None
        self._contents: Facts = {}

    @contextmanager
    def in_folder(self) -> Iterator[None]:
        """Relative paths mean here what they mean where the command was given."""
        with chdir(self.job.folder if Path(self.job.folder).is_dir() else "."):
            yield

    def loaded(self) -> "_Station":
        if self.entrants:
            return self
        job, address = self.job, self.worker.address
        if job.harness != harness_digest():
            raise InputError(
                f"The worker {address} runs another version of drivegaze than this command does. "
                "Install the same one everywhere, then start the workers again."
            )
        with self._named():
            self.dataset, settings, models = job.unpacked()
            self.facts = dataset_facts(self.dataset)
        if differing := [subject for subject, value in job.facts.items() if self.facts[subject] != value]:
            raise disagreement(address, differing[0])
        faults: list[str] = []
        with self._named():
            entrants = each_of(lambda model: enter(model, self.dataset, *settings), models, faults)
            if not (faults := faults + mismatches(entrants, self.dataset)):
                each_of(lambda entrant: fit(entrant, self.dataset), entrants, faults)
            if faults:
                raise InputError(*faults)
            for entrant in entrants:
                if stale := first_changed(
                    each for each in entrant.dependencies.stamps if Path(each[0]).exists()
                ):
                    raise InputError(f"{stale} has changed since it was loaded. Start the workers again.")
                self._contents_of(entrant.dependencies.stamps)
                self.facts |= entrant_facts(entrant, self.dataset)
        self.facts |= version_facts()
        self.entrants, self._stamps_sent = entrants, [0] * len(entrants)
        return self

    def introduce(self) -> tuple[list[StandIn], str, Facts]:
        stand_ins = [
            StandIn(
                each.card,
                each.identity,
                each.reference,
                each.stateless,
                each.batch_size,
                str(getattr(each.predictor, "device", "cpu")),
                each.is_fitted,
                loaded_versions(),
            )
            for each in self.entrants
        ]
        return stand_ins, self.worker.address, self.facts

    def work(self, plan: bytes, task: Task) -> Report:
        pipeline = self._pipeline = self._pipeline or self._planned(pickle.loads(plan))
        pipeline.truth_faults = []
        for entrant, skipped in zip(self.entrants, task.skipped, strict=True):
            entrant.done[task.rows.start : task.rows.stop] = skipped
            entrant.faults, entrant.stopped, entrant.crashed = [], False, False
        finished: dict[Entrant, list[np.ndarray]] = {entrant: [] for entrant in self.entrants}
        unsent: dict[Entrant, list[np.ndarray]] = {entrant: [] for entrant in self.entrants}
        began = last_sent = time.monotonic()
        own = self.worker.state.tasks[self.worker.get_current_task()]

        def collect(entrant: Entrant, rows: np.ndarray) -> None:
            finished[entrant].append(rows)
            unsent[entrant].append(rows)

        def advance(frames: int) -> None:
            """A video may take hours, so what is finished of a task is sent ahead to be saved."""
            nonlocal last_sent
            if own.state == "cancelled":
                raise InputError("The run has ended.")
            if frames and any(unsent.values()) and time.monotonic() - last_sent > _SECONDS_BETWEEN_REPORTS:
                self.worker.log_event(self.key, pickle.dumps(self._report(unsent, began)))
                last_sent = time.monotonic()

        pipeline.run(advance, collect, task.rows)
        report = self._report(finished, began)
        self._stamps_sent = [
            sent + len(portion.stamps)
            for sent, portion in zip(self._stamps_sent, report.portions, strict=True)
        ]
        return report

    def close(self) -> None:
        """Forget the user's modules, so that the next run gets its own, as they are then."""
        folders = {self.job.folder, *(set(sys.path) - set(self._search_path))}
        for name in set(sys.modules) - self._modules:
            source, package = file_of(sys.modules[name]), name.partition(".")[0]
            homes = tuple(str(Path(folder, package)) for folder in folders)
            if source and source.startswith(homes) and not package.startswith("drivegaze"):
                del sys.modules[name]
        sys.path[:] = self._search_path

    def _planned(self, plan: Plan) -> Pipeline:
        for entrant, place in zip(self.entrants, plan.keepers, strict=True):
            if place:
                entrant.keeper = Keeper(place[0], self.dataset, place[1])
                if not entrant.keeper.marker.exists():
                    raise disagreement(self.worker.address, f"the folder {place[0]}")
        scorers = [MapScorer(*arguments) for arguments in plan.scorers]
        return Pipeline(self.dataset, scorers, self.entrants, self.job.threads or self.worker.state.nthreads)

    def _report(self, finished: dict[Entrant, list[np.ndarray]], began: float) -> Report:
        """Takes the rows out of `finished`."""
        assert self._pipeline
        portions = []
        for (entrant, parts), sent in zip(finished.items(), self._stamps_sent, strict=True):
            rows = np.concatenate([np.zeros(0, np.int64), *parts])
            portions.append(Portion.of(entrant, rows, self._pipeline.blank, sent))
            parts.clear()
        return Report(
            self.worker.address,
            self.facts,
            portions,
            self._contents_of(stamp for portion in portions for stamp in portion.stamps),
            [entrant.faults for entrant in self.entrants],
            [entrant.crashed for entrant in self.entrants],
            self._pipeline.truth_faults,
            time.monotonic() - began,
        )

    def _contents_of(self, stamps: Iterable[Stamp]) -> Facts:
        """Each file is looked at once, soon after the model read it. Installed ones go by their size."""
        found = {}
        for name, size, *_ in stamps:
            if name not in self._contents:
                self._contents[name] = str(size) if is_installed(name) else contents_of(name)
            found[name] = self._contents[name]
        return found

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(
                *(f"On the worker {self.worker.address}: {each}" for each in error.faults)
            ) from error

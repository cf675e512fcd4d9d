"""The run's side of a cluster: handing out videos, and taking in their scores.

Each worker is given one task at a time. Dask would give it one per thread, and they would queue there
for its one model while other workers stood idle.
"""

import pickle
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import KilledWorker

from drivegaze.common.errors import InputError
from drivegaze.common.progress import Advance, log
from drivegaze.datasets.base import Dataset
from drivegaze.running.cluster import station
from drivegaze.running.cluster.messages import (
    Facts,
    Job,
    Plan,
    Report,
    StandIn,
    contents_of,
    disagreement,
    entrant_facts,
    version_facts,
)
from drivegaze.running.cluster.tasks import Tasks
from drivegaze.running.dependencies import first_changed, is_installed
from drivegaze.running.entering import Settings, enter
from drivegaze.running.entrant import UNLIKE, Entrant
from drivegaze.running.faults import Fault
from drivegaze.running.pipeline import Finished, Pipeline

SECONDS_WITHOUT_WORKERS = 30.0
_SECONDS_BETWEEN_LOOKS = 0.5  # for workers that have come or gone


class Cluster:
    """One run on the workers of a Dask client."""

    def __init__(self, client: Any) -> None:
        self._client, self._key = client, f"drivegaze-{uuid4().hex}"
        self._inbox: SimpleQueue[Any] = SimpleQueue()  # futures that are done, and reports sent ahead
        self._busy: dict[Any, str | None] = {}  # each future, and the worker that it was meant for
        self._agreed: Facts = {}
        self._deserted_since: float | None = None

    def enter(
        self, models: Sequence[Any], dataset: Dataset, settings: Settings, threads: int | None
    ) -> list[Entrant]:
        """A worker loads the models and tells of them, so this machine needs no GPU and little memory."""
        files = {model: enter(model, dataset, *settings) for model in models if isinstance(model, Path)}
        self._job = self._sent(Job.of(models, dataset, settings, threads))
        self._submit(None, station.introduce)
        while (future := self._next()) is None:
            self._workers()
        stand_ins, worker, facts = self._result(future)
        entrants = [
            files[model] if isinstance(model, Path) else _entrant_of(stand_in, settings)
            for model, stand_in in zip(models, stand_ins, strict=True)
        ]
        self._agreed = version_facts("numpy", "numba")
        for entrant in entrants:
            self._agreed |= entrant_facts(entrant, dataset)
        self._agree(worker, facts)
        return entrants

    def run(self, pipeline: Pipeline, advance: Advance, finished: Finished) -> None:
        """Fill in the pipeline and its entrants as if it had run over every row."""
        entrants, tasks = pipeline.entrants, Tasks(pipeline.dataset, pipeline.entrants)
        plan = self._sent(
            Plan(
                [(scorer.protocol, scorer.baseline, scorer.pool) for scorer in pipeline.scorers],
                [(each.keeper.folder, each.keeper.owner) if each.keeper else None for each in entrants],
            )
        )
        self._client.subscribe_topic(self._key, lambda event: self._inbox.put(pickle.loads(event[1])))
        shown = 0
        while True:
            done = int(np.logical_and.reduce([each.done for each in entrants]).sum())
            advance(done - shown)
            shown = done
            if not (self._busy or tasks.remain()):
                return
            workers = self._workers()
            for worker in sorted(set(workers) - set(self._busy.values())):
                if task := tasks.next(len(workers)):
                    self._submit(worker, station.work, plan, task)
            if isinstance(arrived := self._next(), Report):
                self._take(arrived, pipeline, finished)
            elif arrived is not None:
                report = self._result(arrived)
                self._take(report, pipeline, finished)
                tasks.took(report.seconds)
                pipeline.truth_faults += report.truth_faults
                for entrant, faults, crashed in zip(entrants, report.faults, report.crashed, strict=True):
                    entrant.faults += faults
                    entrant.check_faults()
                    if crashed:
                        entrant.stopped = entrant.crashed = True

    def close(self) -> None:
        """Stop the tasks that still run, and free the workers' GPUs."""
        with suppress(Exception):  # the scheduler may be gone, and that is reported already
            self._client.cancel(list(self._busy))
            with suppress(ValueError):
                self._client.unsubscribe_topic(self._key)
            self._client.run(station.release, self._key, on_error="ignore")

    def _take(self, report: Report, pipeline: Pipeline, finished: Finished) -> None:
        self._agree(report.worker, report.facts)
        for entrant, portion in zip(pipeline.entrants, report.portions, strict=True):
            for stamp in portion.stamps:
                name = stamp[0]
                is_new = name not in self._agreed and not is_installed(name)
                if is_new and first_changed([stamp]) and (own := contents_of(name)):
                    self._agreed[name] = own  # a copy will do, if it is a true one
            self._agree(report.worker, {name: report.files[name] for name, *_ in portion.stamps})
            entrant.dependencies.adopt(portion.stamps)
            fresh = portion.rows[~entrant.done[portion.rows]]
            if fresh.size and entrant.card.outputs not in ((), portion.outputs):
                entrant.faults += [Fault(row, UNLIKE) for row in fresh.tolist()]
            elif fresh.size:
                portion.fill(entrant, pipeline.blank)
                finished(entrant, fresh)

    def _agree(self, worker: str, facts: Facts) -> None:
        for subject, value in facts.items():
            if self._agreed.setdefault(subject, value) != value:
                raise disagreement(worker, subject)

    def _sent(self, content: object) -> Any:
        """A future that holds it. Unlike scattered data, that outlives the worker that has it."""
        with warnings.catch_warnings(), self._in_touch():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(bytes, pickle.dumps(content), pure=False)

    def _submit(self, worker: str | None, function: Any, *arguments: Any) -> None:
        """If the worker dies, Dask gives its task to another."""
        wish = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with self._in_touch():
            future = self._client.submit(function, self._key, self._job, *arguments, pure=False, **wish)
        self._busy[future] = worker
        future.add_done_callback(self._inbox.put)

    def _next(self) -> Any:
        try:
            return self._inbox.get(timeout=_SECONDS_BETWEEN_LOOKS)
        except Empty:
            return None

    def _result(self, future: Any) -> Any:
        del self._busy[future]
        try:
            result = future.result()
        except KilledWorker as error:
            raise InputError(
                "One worker after another died on the same task, perhaps for lack of memory. The last was "
                f"{error.last_worker.address}: see its log, then run the command again."
            ) from error
        except CancelledError as error:
            raise _lost(error) from error
        except Exception as error:
            raise InputError(
                f"The cluster could not do the work ({type(error).__name__}: {error}). The scheduler and "
                "every worker need the same drivegaze and Dask as this command, and the model's packages."
            ) from error
        if isinstance(result, Exception):
            raise result
        return result

    def _workers(self) -> list[str]:
        """Those there now. Jobs that wait in a queue are waited for, and anything else only briefly."""
        with self._in_touch():
            workers = list(self._client.nthreads())
        is_queued = getattr(self._client.cluster, "plan", None)
        if workers:
            self._deserted_since = None
        elif self._deserted_since is None:
            self._deserted_since = time.monotonic()
            log.warning("The cluster has no workers. Waiting for one.")
        elif time.monotonic() - self._deserted_since > SECONDS_WITHOUT_WORKERS and not is_queued:
            raise InputError(
                f"The cluster has had no workers for {SECONDS_WITHOUT_WORKERS:g} s. Start some with "
                f"`dask worker {self._client.scheduler.address}`, then run the command again."
            )
        return workers

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no one class for a connection that is lost or closed
            raise _lost(error) from error


def _lost(error: BaseException) -> InputError:
    return InputError(
        f"The scheduler no longer answers ({type(error).__name__}). Start it, then run the command again."
    )


def _entrant_of(stand_in: StandIn, settings: Settings) -> Entrant:
    return Entrant(
        stand_in,
        stand_in.card,
        settings.seed,
        stand_in.identity,
        stand_in.reference,
        settings.options,
        is_fitted=stand_in.is_fitted,
        versions=stand_in.versions,
    )

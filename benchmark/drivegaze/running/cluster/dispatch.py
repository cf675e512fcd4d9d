"""The run's side of a cluster: handing out videos, and taking in their scores.

Each worker is given one task at a time. Dask would give it one per thread, and they would queue there
for its one model while other workers stood idle.
"""

import pickle
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import KilledWorker

from drivegaze.common.errors import InputError
from drivegaze.common.progress import log
from drivegaze.datasets.base import Dataset
from drivegaze.models.loading import as_predictor
from drivegaze.models.spec import ModelSpec
from drivegaze.results.record import Cost
from drivegaze.running.cluster import worker as remote
from drivegaze.running.cluster.messages import Facts, Job, Report, Task, disagreement, facts_of, pickled
from drivegaze.running.identity import predictor_digest
from drivegaze.running.models import Model, load
from drivegaze.running.runs import Executor, Work
from drivegaze.running.saved_predictions import PredictionFolder
from drivegaze.running.scores import Scores
from drivegaze.running.scoring import Observer

SECONDS_WITHOUT_WORKERS = 30.0
TOLERANCE = 1e-3  # between two workers' scores of one frame, whose GPUs may round differently
_SECONDS_BETWEEN_LOOKS = 0.5  # for workers that have come or gone
_TASKS_PER_WORKER = 8  # at least, where short videos are joined
_MOST_FRAMES_PER_TASK = 4096


class Cluster(Executor):
    """One run on the workers of a Dask client. With `threads` 0, each scores with as many as it has."""

    def __init__(self, client: Any, dataset: Dataset, threads: int) -> None:
        super().__init__(dataset, threads)
        self._client, self._key = client, f"drivegaze-{uuid4().hex}"
        self._inbox: SimpleQueue[Any] = SimpleQueue()  # futures that are done, and reports sent ahead
        self._busy: dict[Any, str | None] = {}  # each future, and the worker that it was meant for
        self._facts: Facts = {}
        self._running: dict[int, Model] = {}
        self._samples: dict[int, Scores] = {}
        self._deserted_since: float | None = None

    def load(self, specs: Sequence[ModelSpec]) -> list[Model]:
        """Have a worker load the models and tell of them, so that this machine needs no GPU."""
        files = {
            n: load(spec, self.dataset) for n, spec in enumerate(specs) if isinstance(spec.reference, Path)
        }
        self._job, self._scorers = self._sent(pickle.dumps(Job.of(specs, self.dataset))), None
        self._submit(None, remote.describe)
        while (future := self._next()) is None:
            self._workers()
        models, self._costs, self._versions, report = self._result(future)
        self._models = [files.get(n) or _described(model, specs[n]) for n, model in enumerate(models)]
        self._facts = facts_of(self.dataset, self._models, ("numpy", "numba"))
        self._take(report)
        self._client.subscribe_topic(self._key, lambda event: self._inbox.put(pickle.loads(event[1])))
        return self._models

    def map(self, work: Iterable[Work], observers: Sequence[Observer]) -> Iterator[dict[Model, Scores]]:
        waiting, folders = iter(work), [each for each in observers if isinstance(each, PredictionFolder)]
        while True:
            workers = self._workers()
            idle = sorted(workers.keys() - self._busy.values())
            for worker, (models, video) in zip(idle, waiting, strict=False):
                functions = (each.function for own in video.scorers for each in getattr(own, "functions", ()))
                self._running |= {self._place(model): model for model in models}
                self._scorers = self._scorers or self._sent(pickled(video.scorers, functions))
                task = Task(
                    list(map(self._place, models)),
                    models[0].spec.control,
                    video.rows,
                    folders,
                    self.threads or workers[worker],
                )
                self._submit(worker, remote.score, self._scorers, task)
            if workers and not self._busy:
                return
            if (arrived := self._next()) is not None:
                scores = self._take(arrived if isinstance(arrived, Report) else self._result(arrived))
                for observer in observers if scores else ():
                    observer.see_scores(scores)
                if not isinstance(arrived, Report):
                    yield scores

    def frames_per_task(self, frames: int) -> int:
        return min(frames // (_TASKS_PER_WORKER * max(len(self._workers()), 1)), _MOST_FRAMES_PER_TASK)

    def cost(self, model: Model) -> Cost:
        return Cost() if model.spec.control else self._costs[self._place(model)]

    def _place(self, model: Model) -> int:
        return next(
            place for place, each in enumerate(self._models) if model.spec.reference is each.spec.reference
        )

    def versions(self) -> dict[str, str]:
        return self._versions

    def close(self) -> None:
        """Stop the tasks that still run, and free the workers' GPUs."""
        with suppress(Exception):  # the scheduler may be gone, and that is reported already
            self._client.cancel(list(self._busy))
            with suppress(ValueError):
                self._client.unsubscribe_topic(self._key)
            self._client.run(remote.release, self._key, on_error="ignore")

    def _take(self, report: Report) -> dict[Model, Scores]:
        """Return a report's scores, if its worker agrees with the rest of the run."""
        sources = {
            path: checksum for each in report.scores.values() for path, checksum in each.sources.items()
        }
        for subject, value in (report.facts | sources).items():
            if self._facts.setdefault(subject, value) != value:
                raise disagreement(report.worker, subject)
        for number, sample in report.samples.items():
            if not self._samples.setdefault(number, sample).agrees_with(sample, TOLERANCE):
                name = self._models[number].card.name
                raise disagreement(
                    report.worker, f"what {name} predicts, so it may have loaded other weights"
                )
        scored = {self._running[number]: scores for number, scores in report.scores.items()}
        return {model: scores for model, scores in scored.items() if model.spec.control == report.control}

    def _sent(self, content: bytes) -> Any:
        """Send something once, as a future. Unlike scattered data, that outlives the worker that has it."""
        with warnings.catch_warnings(), self._in_touch():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(bytes, content, pure=False)

    def _submit(self, worker: str | None, function: Any, *arguments: Any) -> None:
        """Start a task. If the worker dies, Dask gives it to another."""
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

    def _workers(self) -> dict[str, int]:
        """The threads of each worker that is there now.

        Jobs that wait in a queue are waited for, and anything else only briefly.
        """
        with self._in_touch():
            workers = self._client.nthreads()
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


def _described(model: Model, spec: ModelSpec) -> Model:
    """Complete what a worker told of a model. The source of one that was sent as an object is only here."""
    is_named = isinstance(spec.reference, str)
    return replace(
        model,
        spec=spec,
        code=model.code if is_named else predictor_digest(as_predictor(spec.reference), False),
    )

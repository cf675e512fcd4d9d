"""The one path from models, or their files, to results."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError
from drivegaze.common.progress import track
from drivegaze.datasets import HUMAN
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.opening import open_dataset
from drivegaze.digests import digest, stamp
from drivegaze.metrics.protocols import find_protocol
from drivegaze.models.cards import checked_name
from drivegaze.results.result import Names, Result, split_names
from drivegaze.results.store import Store, slug
from drivegaze.running.benchmark import Benchmark, benchmarks
from drivegaze.running.ceiling import ceiling_results
from drivegaze.running.cluster.connecting import connected
from drivegaze.running.entering import Settings, each_of, enter, fit, mismatches, text_floors, useless_outputs
from drivegaze.running.entrant import MOST_FAULTS, Entrant
from drivegaze.running.faults import report
from drivegaze.running.keeping import Keeper
from drivegaze.running.pipeline import Pipeline
from drivegaze.running.provenance import provenance_of, published_options
from drivegaze.running.saved_work import SavedWork, journal_of, work_key
from drivegaze.running.summing import Summer

if TYPE_CHECKING:
    from drivegaze.running.cluster.dispatch import Cluster


def evaluate(predictor: Any, dataset: Dataset | str, *, protocol: str = "default", **settings: Any) -> Result:
    """Predict and score every frame of a dataset.

    `predictor` is a model's name, a predictor, a function of a clip, or the `Path` of prediction
    files. The settings are those of `evaluate_all`. Nothing is stored unless `results` names a folder.
    """
    [result] = evaluate_all([predictor], dataset, protocols=[protocol], **settings)
    return result


def evaluate_all(
    predictors: Sequence[Any],
    dataset: Dataset | str,
    *,
    protocols: Names = "default",
    results: str | Path | None = None,
    version: str | None = None,
    replace: bool = False,
    name: str | None = None,
    regime: str | None = None,
    values: str | None = None,
    shift: int = 0,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    save: str | Path | None = None,
    scheduler: Any = None,
    gpus: str | Sequence[int] | None = None,
) -> list[Result]:
    """Score several models under several protocols, reading the truth once. Results come model by model.

    Args:
        results: The folder to store them in. An interrupted run then goes on where it stopped,
            for files and for models given by name.
        version: By default a rerun with the same numbers adds nothing, and other numbers are the next
            version.
        replace: Whether a named version may be overwritten.
        name: What to call the model, in place of its own name.
        regime, values: How it was trained and how to read its maps, in place of what its card says.
        shift: For files, what to add to a file's number to get its frame.
        options: For the models given by name.
        workers: Threads that score; by default one per core, or on a cluster as many as each worker has.
        save: A new folder to keep the predictions in, with a folder per model if there are several.
        scheduler: The address of a Dask scheduler, or a `Client`, whose workers share out the videos.
        gpus: "all", or the numbers of GPUs in this machine, to start a worker process on each.

    Raises:
        InputError: With every fault found. Nothing is stored.
    """
    if version is not None:
        try:
            checked_name(version)
        except ValueError as error:
            raise InputError(f"The version {error}.") from error
    store = None if results is None else Store(results)
    card = {"name": name, "regime": regime, "values": values}
    with connected(scheduler, gpus) as cluster:
        models = [each for each in predictors if not _is_ceiling(each)]
        run = Run(models, dataset, protocols, card, shift, seed, options, workers, cluster)
        if save is not None:
            run.keep_predictions(Path(save))
        ceilings = ceiling_results(run.under) if len(models) < len(predictors) else []
        with run.scoring(store) as (scored, floors):
            place = next((n for n, each in enumerate(predictors) if _is_ceiling(each)), 0) * len(run.under)
            scored[place:place] = ceilings
            if store is None:
                return [
                    Result(result.record.model_copy(update={"version": version or "1"}), None, result.scores)
                    for result in scored
                ]
            versions = [version] * len(scored) + [None] * len(floors)
            return store.add([*scored, *floors], versions, replace)[: len(scored)]


def _is_ceiling(model: Any) -> bool:
    return isinstance(model, str) and model.strip().casefold() == HUMAN.card.name


class Run:
    """Some models, checked against a dataset and ready to be scored."""

    def __init__(
        self,
        predictors: Sequence[Any],
        dataset: Dataset | str,
        protocols: Names,
        card: Mapping[str, Any],
        shift: int = 0,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
        workers: int | None = None,
        cluster: "Cluster | None" = None,
    ) -> None:
        self.workers, self.cluster = thread_count(workers), cluster
        self.dataset = open_dataset(dataset) if isinstance(dataset, str) else dataset
        faults: list[str] = []
        self.protocols = list(
            dict.fromkeys(each_of(find_protocol, split_names(protocols) or ["default"], faults))
        )
        settings = Settings(seed, options or {}, card, shift)
        if cluster and not faults:
            self.entrants = cluster.enter(predictors, self.dataset, settings, workers)
        else:
            models = () if cluster else predictors
            self.entrants = each_of(lambda model: enter(model, self.dataset, *settings), models, faults)
        if faults := faults + mismatches(self.entrants, self.dataset):
            raise InputError(*faults)

    @cached_property
    def under(self) -> list[Benchmark]:
        return benchmarks(self.dataset, self.protocols)

    def keep_predictions(self, folder: Path) -> None:
        for entrant in self.entrants:
            own = folder / slug(entrant.card.name) if len(self.entrants) > 1 else folder
            owner = digest(entrant.identity or uuid4(), self.dataset, self.dataset.subset_rule)
            entrant.keeper = Keeper(own, self.dataset, owner)
            entrant.keeper.claim()
            # Saved work counts only while the predictions that go with it are there.
            entrant.identity = entrant.identity and digest(entrant.identity, stamp(entrant.keeper.marker))

    @contextmanager
    def scoring(self, store: Store | None) -> Iterator[tuple[list[Result], list[Result]]]:
        """Yield the results, and the text floors that the store lacks. Saved work outlives a failure."""
        under = self.under
        with ExitStack() as held:
            results, work = self._score(self.entrants, under, store, held, self.cluster)
            floors: list[Result] = []
            if store and any("text" in entrant.card.outputs for entrant in self.entrants):
                real = not self.dataset.synthetic
                absent = [
                    floor
                    for floor in text_floors(self.dataset, self.entrants)
                    if not all(store.versions(each.signature, floor.card.name, real) for each in under)
                ]
                floors = self._score(absent, under, None, held)[0] if absent else []
            yield results, floors
            for saved in work:
                saved.discard()

    def _score(
        self,
        entrants: list[Entrant],
        under: list[Benchmark],
        store: Store | None,
        held: ExitStack,
        cluster: "Cluster | None" = None,
    ) -> tuple[list[Result], list[SavedWork]]:
        if not entrants:
            return [], []
        dataset = self.dataset
        faults: list[str] = []
        each_of(lambda entrant: fit(entrant, dataset), entrants, faults)
        if faults:
            raise InputError(*faults)
        pipeline = Pipeline(dataset, [each.scorer for each in under if each.scorer], entrants, self.workers)
        work = _resumed(pipeline, under, store, held) if store else {}

        def finished(entrant: Entrant, rows: np.ndarray) -> None:
            if entrant in work:
                work[entrant].save(rows)

        title = f"Scoring {dataset.name}{' (synthetic)' * dataset.synthetic}"
        with track(title, len(dataset.frames)) as advance:
            if cluster:
                cluster.run(pipeline, advance, finished)
            else:
                pipeline.run(advance, finished)

        raise_faults(pipeline, saved=work)
        for entrant in entrants:
            if entrant.keeper:
                entrant.keeper.keep_texts(entrant.texts)
        summer = Summer(dataset, pipeline.blank)
        results = [
            summer.result(
                entrant,
                benchmark,
                entrant.sheets.pop(0) if entrant.sheets else None,
                provenance_of(entrant, benchmark),
                published_options(entrant.options),
            )
            for entrant in entrants
            for benchmark in under
        ]
        return results, list(work.values())


def _resumed(
    pipeline: Pipeline, under: Sequence[Benchmark], store: Store, held: ExitStack
) -> dict[Entrant, SavedWork]:
    """Take hold of each entrant's saved work, and fill in what it has."""
    dataset, signatures = pipeline.dataset, [each.signature for each in under]
    keys = {
        work_key(entrant, dataset, signatures, store.folder): entrant
        for entrant in pipeline.entrants
        if entrant.identity
    }
    # In one order everywhere, so that two runs never wait for each other.
    work = {
        keys[key]: SavedWork(held.enter_context(journal_of(key)), keys[key], pipeline.blank)
        for key in sorted(keys)
    }
    for saved in work.values():
        saved.restore(dataset)
    return work


def raise_faults(pipeline: Pipeline, saved: Container[Entrant] = ()) -> None:
    """Raise all that went wrong in a pipeline's run, if anything did."""
    faults = report("The truth", pipeline.truth_faults, pipeline.dataset.frames)
    for entrant in pipeline.entrants:
        faults += _faults_of(entrant, pipeline.dataset, entrant in saved)
    if faults:
        raise InputError(*dict.fromkeys(faults))


def _faults_of(entrant: Entrant, dataset: Dataset, is_saved: bool) -> list[str]:
    name = entrant.card.name
    faults = list(getattr(entrant.predictor, "faults", [])) if entrant.is_files else []
    faults += report(name, entrant.faults, dataset.frames) + useless_outputs(entrant, dataset)
    if entrant.stopped and not entrant.crashed:
        faults.append(f"{name} was stopped early, as it had over {MOST_FAULTS:,} faults.")
    elif entrant.crashed and is_saved and entrant.done.any():
        faults[-1] += (
            f"\n    The work so far is kept: {int(entrant.done.sum()):,} of {len(entrant.done):,} frames. "
            "The same command goes on from there, unless the model has changed."
        )
    return faults

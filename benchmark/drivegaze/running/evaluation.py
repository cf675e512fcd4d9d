"""The one path from models, or their files, to results."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError, choose
from drivegaze.datasets import HUMAN
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.controls import CONTROLS
from drivegaze.datasets.opening import open_dataset
from drivegaze.metrics.custom import load_metrics
from drivegaze.metrics.protocols import find_protocol
from drivegaze.models.cards import checked_name
from drivegaze.models.loading import listed_card
from drivegaze.models.registry import registered
from drivegaze.models.spec import ModelSpec
from drivegaze.results.record import control_name
from drivegaze.results.result import Names, Result, split_names
from drivegaze.results.store import Store
from drivegaze.running.benchmark import Benchmark, benchmarks
from drivegaze.running.ceiling import ceiling_results
from drivegaze.running.cluster.connecting import executor_for
from drivegaze.running.models import Model, each_of, with_controls
from drivegaze.running.runs import Executor, run_models

TEXT_FLOORS = ("constant-text", "shuffled-text")


def evaluate(predictor: Any, dataset: Dataset | str, *, protocol: str = "default", **settings: Any) -> Result:
    """Predict and score every frame of a dataset.

    `predictor` is a model's name, a predictor, a function of a clip, or the `Path` of prediction
    files. The settings are those of `evaluate_all`. Nothing is stored unless `results` names a folder.
    """
    result, *_ = evaluate_all([predictor], dataset, protocols=[protocol], **settings)
    return result


def evaluate_all(
    predictors: Sequence[Any],
    dataset: Dataset | str,
    *,
    protocols: Names = "default",
    metrics: Iterable[Any] = (),
    results: str | Path | None = None,
    version: str | None = None,
    replace: bool = False,
    name: str | None = None,
    regime: str | None = None,
    values: str | None = None,
    shift: int = 0,
    seed: int = 0,
    fit_on: Dataset | str | None = None,
    controls: Names = None,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    save: str | Path | None = None,
    scheduler: Any = None,
    gpus: str | Sequence[int] | None = None,
) -> list[Result]:
    """Score several models under several protocols, reading the truth once. Results come model by model.

    Args:
        metrics: More metrics: plain functions, or their names as `--metric` takes them.
        results: The folder to store them in. An interrupted run then goes on where it stopped,
            for files and for models given by name.
        version: By default a rerun with the same numbers adds nothing, and other numbers are the next
            version.
        replace: Whether a named version may be overwritten.
        name: What to call the model, in place of its own name.
        regime: How it was trained, in place of what its card says.
        values: How to read its maps, in place of what its card says.
        shift: For files, what to add to a file's number to get its frame.
        fit_on: Another dataset, on whose training split the priors are fitted.
        controls: Ways to spoil the models' clips, or "all". Each adds an unranked result, after the others.
        options: For the models given by name. Of several, a prior is not given `weights` or `device`.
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
    dataset = open_dataset(dataset) if isinstance(dataset, str) else dataset
    chosen = list(dict.fromkeys(each_of(find_protocol, split_names(protocols) or ["default"])))
    added, declared = load_metrics(metrics), {"name": name, "regime": regime}
    given = [each for each in predictors if not _is_ceiling(each)]
    training = None if fit_on is None else training_split(fit_on)
    specs = [
        ModelSpec(each, options_for(each, given, options or {}), seed, values, shift, declared, training)
        for each in given
    ]
    with executor_for(dataset, workers, scheduler, gpus) as executor:
        models, under = executor.load(specs), benchmarks(dataset, chosen, added)
        ceilings = ceiling_results(under) if len(given) < len(predictors) else []
        saved_in = None if save is None else Path(save).expanduser()
        if training and not any(model.is_fitted for model in models):
            raise InputError("--fit-on is for models that a run fits, such as mean-map. None was given.")
        spoilt = _under_controls(models, dataset, split_names(controls))
        with ExitStack() as held:
            scored = held.enter_context(run_models(executor, models, under, store, saved_in))
            # One control at a time, as they share their predictors.
            checks = [
                each
                for group in spoilt
                for each in held.enter_context(run_models(executor, group, under, store))
            ]
            place = next((n for n, each in enumerate(predictors) if _is_ceiling(each)), 0) * len(under)
            scored[place:place] = ceilings
            if store is None:
                return [result.with_fields(version=version or "1") for result in (*scored, *checks)]
            floors = missing_floors(store, under, scored, thread_count(workers))
            versions = [version] * len(scored) + [None] * len(floors)
            scored = store.add([*scored, *floors], versions, replace)[: len(scored)]
            return scored + _stored_beside(checks, scored, store)


def training_split(given: Dataset | str) -> Dataset:
    """The training split of a dataset, or of the one that a name opens."""
    dataset = open_dataset(given, split="train") if isinstance(given, str) else given
    if (training := dataset if dataset.split == "train" else dataset.training) is None:
        raise InputError(f"{dataset.name} has no training split to fit on.")
    return training


def _under_controls(models: Sequence[Model], dataset: Dataset, names: list[str]) -> list[list[Model]]:
    """For each control, the models that it applies to."""
    spoilt = [each for model in models for each in with_controls(model, dataset, names)]
    groups = {name: [each for each in spoilt if each.spec.control == name] for name in CONTROLS}
    chosen = [choose(name, ["all", *CONTROLS], "control") for name in names]
    if idle := [name for name in chosen if not groups.get(name, spoilt)]:
        needed = (
            CONTROLS[idle[0]][2]
            if idle[0] in CONTROLS
            else "clips of several frames, the task or the telemetry"
        )
        raise InputError(f"The control {idle[0]} is for a model that reads {needed}, and none here does.")
    return list(filter(None, groups.values()))


def _stored_beside(checks: Sequence[Result], scored: Sequence[Result], store: Store) -> list[Result]:
    """Store each control under the version of the model that it is a control of."""
    versions = {
        (control_name(each.model, control), each.signature.protocol): each.version
        for each in scored
        for control in CONTROLS
    }
    return store.add(checks, [versions[each.model, each.signature.protocol] for each in checks], replace=True)


def missing_floors(
    store: Store, under: Sequence[Benchmark], scored: Sequence[Result], threads: int
) -> list[Result]:
    """Score the floors that a leaderboard of these results' texts needs, and that the store lacks."""
    dataset = under[0].dataset
    has_texts = "text" in dataset.gives and any("text" in result.record.card.outputs for result in scored)
    if not (has_texts and dataset.training and "text" in dataset.training.gives):
        return []
    added = {each.metric for each in under[0].added if each.metric.is_text}

    def is_stored(name: str, benchmark: Benchmark) -> bool:
        stored = store.versions(
            store.known(benchmark.signature, not dataset.synthetic), name, not dataset.synthetic
        )
        return any(
            added <= set(each.record.added_metrics)
            and (each.record.text_revision, each.record.all_labels)
            == (benchmark.protocol.text_revision, benchmark.signature.labels)
            for each in stored[-1:]
        )

    names = [
        name for name in TEXT_FLOORS if name in registered("models").keys() - {each.model for each in scored}
    ]
    if not (
        absent := [ModelSpec(name) for name in names if not all(is_stored(name, each) for each in under)]
    ):
        return []
    executor = Executor(dataset, threads)
    with run_models(executor, executor.load(absent), under) as floors:
        return floors


def options_for(model: Any, models: Sequence[Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options that one of a run's models gets. Beside other models, a prior has no weights or device."""
    if _is_prior(model) and not all(map(_is_prior, models)):
        return {key: value for key, value in options.items() if key not in ("weights", "device")}
    return options


def _is_prior(model: Any) -> bool:
    card = listed_card(model) if isinstance(model, str) and "+" not in model else None
    return card is not None and card.regime == "prior"


def _is_ceiling(model: Any) -> bool:
    return isinstance(model, str) and model.strip().casefold() == HUMAN.card.name

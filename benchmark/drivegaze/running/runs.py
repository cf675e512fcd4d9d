"""Scoring a whole dataset: video by video, here or on a cluster, going on from saved work."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.progress import Advance, track
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.clips import require_outputs
from drivegaze.datasets.fingerprint import frames_digest
from drivegaze.digests import digest
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.models.fitting import remember
from drivegaze.models.spec import ModelSpec
from drivegaze.results.record import Cost
from drivegaze.results.result import Result
from drivegaze.results.store import Store, slug
from drivegaze.running.batches import Video, by_video
from drivegaze.running.benchmark import Benchmark, scorers_of
from drivegaze.running.faults import report
from drivegaze.running.identity import package_digest
from drivegaze.running.models import Model, counted_cost, each_of, load_models
from drivegaze.running.provenance import loaded_versions
from drivegaze.running.records import Recorder
from drivegaze.running.saved_predictions import PredictionFolder
from drivegaze.running.saved_work import SavedWork
from drivegaze.running.scores import Scores
from drivegaze.running.scoring import MOST_FAULTS, Observer, has_too_many, score_video

Work = tuple[Sequence[Model], Video]


class Executor:
    """Loads models and scores videos in this process. A cluster does the same on its workers."""

    def __init__(self, dataset: Dataset, threads: int) -> None:
        self.dataset, self.threads = dataset, threads

    def load(self, specs: Sequence[ModelSpec]) -> list[Model]:
        return load_models(specs, self.dataset)

    def map(self, work: Iterable[Work], observers: Sequence[Observer]) -> Iterator[dict[Model, Scores]]:
        """Call `score_video` on each piece of work, which is taken only when it can be started."""
        return (score_video(models, video, observers, self.threads) for models, video in work)

    def frames_per_task(self, frames: int) -> int:
        """How many frames of short videos to join, of so many in all."""
        return frames

    def cost(self, model: Model) -> Cost:
        return Cost() if model.spec.control else counted_cost(model, self.dataset)

    def versions(self) -> dict[str, str]:
        return loaded_versions()


@contextmanager
def run_models(
    executor: Executor,
    models: Sequence[Model],
    under: Sequence[Benchmark],
    store: Store | None = None,
    save: Path | None = None,
) -> Iterator[list[Result]]:
    """Yield each model's result on each benchmark. With a `store`, work is saved until the block ends."""
    dataset, scorers = executor.dataset, scorers_of(under)
    if not models:
        yield []
        return
    with ExitStack() as held:
        keys = {model: _work_key(model, under, store, save) for model in models if store and model.identity}
        # In one order everywhere, so that two runs never wait for each other.
        work = {model: SavedWork(keys[model], model, dataset) for model in sorted(keys, key=keys.__getitem__)}
        folders = {model: _folder_of(model, models, dataset, save) for model in models if save}
        for context in (
            *(each.held() for each in work.values()),
            *(each.claimed(dataset) for each in folders.values()),
        ):
            held.enter_context(context)
        done = {
            model: saved.restore(partial(_score_again, executor, model, scorers), folders.get(model))
            for model, saved in work.items()
        }
        scores = score_dataset(executor, models, scorers, [*folders.values(), *work.values()], done)
        raise_faults(scores, dataset, work)
        for model, folder in folders.items():
            folder.finish(dataset, scores[model], model.card.values)
        recorder = Recorder(dataset, scores[models[0]].blank)
        yield [
            each
            for model in models
            for each in recorder.results(
                model, scores.pop(model), under, executor.versions(), executor.cost(model)
            )
        ]


def score_dataset(
    executor: Executor,
    models: Sequence[Model],
    scorers: Sequence[MapScorer],
    observers: Sequence[Observer] = (),
    done: Mapping[Model, Scores] | None = None,
    verb: str = "Scoring",
    only: Mapping[Model, np.ndarray] | None = None,
) -> dict[Model, Scores]:
    """Score every row but those `done`, or `only` some.

    Models that need the same share a reading of the truth.
    """
    dataset = executor.dataset
    parts = {model: [(done or {}).get(model, Scores())] for model in models}
    needed = only or {
        model: np.delete(np.arange(len(dataset.frames)), parts[model][0].rows) for model in models
    }
    groups = defaultdict(list)
    for model in models:
        groups[needed[model].tobytes()].append(model)
    for group in groups.values():
        rows = needed[group[0]]
        with track(f"{verb} {dataset.name}{' (synthetic)' * dataset.synthetic}", len(rows)) as advance:
            for scores in _score_rows(
                executor, group, scorers, rows, [*observers, _Progress(dataset, advance)]
            ):
                for model, own in scores.items():
                    parts[model].append(own)
    for part in (part for model in models for part in model.fitted_parts):
        remember(part)  # predicting may have changed what `fit` filled in
    return {model: Scores.join(parts.pop(model)) for model in models}


def raise_faults(
    scores: Mapping[Model, Scores], dataset: Dataset, work: Mapping[Model, SavedWork] | None = None
) -> None:
    """Raise all that went wrong in a run, if anything did."""
    is_all = {
        model: not (own.crashed or has_too_many(model, len(own.faults))) for model, own in scores.items()
    }
    of_data = [fault for own in scores.values() for fault in own.faults if fault.is_of_data]
    faults = report("The dataset", of_data, dataset.frames, any(is_all.values()))
    for model, own in scores.items():
        name, own_faults = model.card.name, [fault for fault in own.faults if not fault.is_of_data]
        faults += [*model.faults, *report(name, own_faults, dataset.frames, is_all[model] or own.crashed)]
        if not (is_all[model] or own.crashed):
            faults.append(f"The run of {name} was stopped early, after more than {MOST_FAULTS:,} faults.")
        elif own.crashed and work and model in work:
            work[model].flush()
            faults[-1] += bool(work[model].frames) * (
                f"\n    The work so far is kept: {work[model].frames:,} of {len(dataset.frames):,} frames. "
                "The same command goes on from there, unless the model has changed."
            )
    if faults:
        raise InputError(*dict.fromkeys(faults))
    each_of(
        lambda model: require_outputs(
            model.card.model_copy(update={"outputs": scores[model].outputs}), dataset
        ),
        scores,
    )


def _score_rows(
    executor: Executor,
    models: Sequence[Model],
    scorers: Sequence[MapScorer],
    rows: np.ndarray,
    observers: Sequence[Observer],
) -> Iterator[dict[Model, Scores]]:
    """Score some rows, video by video. A model that crashes, or has too many faults, is asked no more."""
    dataset, faults = executor.dataset, dict.fromkeys(models, 0)
    most = max(executor.frames_per_task(len(rows)), *(model.batch_size for model in models))
    work = ((list(faults), Video(dataset, scorers, own)) for own in by_video(dataset, rows, most) if faults)
    for scores in executor.map(work, observers):
        for model in scores.keys() & faults.keys():
            faults[model] += len(scores[model].faults)
            if scores[model].crashed or has_too_many(model, faults[model]):
                del faults[model]
        yield scores


def _score_again(executor: Executor, model: Model, scorers: Sequence[MapScorer], rows: np.ndarray) -> Scores:
    scores = Scores.join([each[model] for each in _score_rows(executor, [model], scorers, rows, ())])
    if scores.crashed:  # which shows no change, so the saved work stays
        raise_faults({model: scores}, executor.dataset)
    return scores


def _work_key(model: Model, under: Sequence[Benchmark], store: Store, save: Path | None) -> str:
    benchmarks = [(each.signature, [added.metric for added in each.added]) for each in under]
    places = store.folder.absolute(), save and save.absolute()
    shown = model.shown(under[0].dataset)
    return digest(model.identity, benchmarks, shown, places, package_digest())[:24]


def _folder_of(model: Model, models: Sequence[Model], dataset: Dataset, save: Path) -> PredictionFolder:
    folder = save / slug(model.card.name) if len(models) > 1 else save
    return PredictionFolder(
        folder, model.card.name, digest(model.identity or uuid4(), frames_digest(dataset))
    )


class _Progress(Observer):
    def __init__(self, dataset: Dataset, advance: Advance) -> None:
        self._seen, self._advance = np.zeros(len(dataset.frames), bool), advance

    def see_scores(self, scores: Mapping[Model, Scores]) -> None:
        rows = max((own.rows for own in scores.values()), key=len)
        self._advance(len(rows) - int(np.count_nonzero(self._seen[rows])))
        self._seen[rows] = True

"""Making entrants of models and of prediction files, and checking them before any work."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import ValidationError

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.datasets import HUMAN
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fingerprint import labels_digest, maps_digest, texts_digest
from drivegaze.digests import digest, stamp
from drivegaze.media.arrays import VALUES
from drivegaze.models.cards import ModelCard, Regime, explain
from drivegaze.models.loading import as_predictor, listed_card, load_model
from drivegaze.models.registry import describe, registered
from drivegaze.running.dependencies import Dependencies
from drivegaze.running.entrant import Entrant, trait
from drivegaze.running.files import PredictionFiles
from drivegaze.running.provenance import option_files
from drivegaze.running.seeding import Streams
from drivegaze.running.surroundings import inputs_digest

TEXT_FLOORS = ("constant-text", "shuffled-text")

Item = TypeVar("Item")


class Settings(NamedTuple):
    """What `enter` takes after the model and the dataset."""

    seed: int
    options: Mapping[str, Any]
    card: Mapping[str, Any]
    shift: int


def enter(
    model: Any,
    dataset: Dataset,
    seed: int,
    options: Mapping[str, Any],
    card: Mapping[str, Any],
    shift: int = 0,
) -> Entrant:
    """`model` is a model's name, a predictor, a function or the `Path` of prediction files.

    `card` holds what the user says of it, which overrides its own card.
    """
    dependencies, identity, reference = Dependencies(), None, ""
    predictor: Any
    if isinstance(model, Path):
        predictor = PredictionFiles(model, dataset, shift)
        identity, reference = predictor.identity() if predictor.maps else None, model.resolve().name
    elif isinstance(model, str):
        # Before its weights are downloaded or loaded.
        if (listed := listed_card(model)) and (faults := _lacking_inputs(listed, dataset)):
            raise InputError(*faults)
        files = [stamp(file) for value in options.values() for file in option_files(value)]
        with Streams(seed).drawn_from(), dependencies.watching():
            predictor = load_model(model, **options)
        neutral = getattr(predictor, "neutral_options", ())
        telling = sorted(item for item in options.items() if item[0] not in neutral)
        identity, reference = digest(model, Path.cwd(), telling, files), Path(model).name
    else:
        predictor = as_predictor(model)
    if hasattr(predictor, "want"):
        with _preparing(predictor.card.name, "told what is wanted", seed, dependencies):
            predictor.want(dataset.gives & {"map", "text"})
    if isinstance(model, str):
        dependencies.add_unseen(model, options.values())
    fields = predictor.card.model_dump() | {key: value for key, value in card.items() if value is not None}
    fields["regime"] = choose(fields["regime"], get_args(Regime), "training regime")
    fields["values"] = choose(fields["values"], VALUES, "kind of values")
    if fields["name"] == HUMAN.card.name:
        raise InputError(
            "The name 'human' is kept for the human ceiling. Give the model another, with --name."
        )
    if getattr(predictor, "takes_what_there_is", False) and "inputs" not in card:
        fields["inputs"] = [name for name in fields["inputs"] if name in dataset.inputs]
    try:
        declared = ModelCard(**fields)
    except ValidationError as error:
        raise InputError(*explain(error)) from error
    kind_of_device = str(trait(predictor, "device")).partition(":")[0]
    return Entrant(
        predictor,
        declared,
        seed,
        identity and digest(identity, declared, seed, trait(predictor, "fingerprint"), kind_of_device),
        reference,
        options,
        dependencies,
    )


def text_floors(dataset: Dataset, present: Sequence[Entrant]) -> list[Entrant]:
    """The floors that a text leaderboard of this dataset needs, but for those already entered."""
    if "text" not in dataset.gives or dataset.training is None or "text" not in dataset.training.gives:
        return []
    names = [
        name
        for name in TEXT_FLOORS
        if name in registered("models") and all(name != each.card.name for each in present)
    ]
    return [enter(name, dataset, 0, {}, {}) for name in names]


def mismatches(entrants: Sequence[Entrant], dataset: Dataset) -> list[str]:
    """Why each entrant cannot run on the dataset, as far as its card shows."""
    names = [entrant.card.name for entrant in entrants]
    faults = [
        f"Two models are called '{name}'. Rename one, or run them apart with --name."
        for name in dict.fromkeys(names)
        if names.count(name) > 1
    ]
    for entrant in entrants:
        faults += _lacking_inputs(entrant.card, dataset) * (not entrant.is_files)
        faults += useless_outputs(entrant, dataset)
    return faults


def _lacking_inputs(card: ModelCard, dataset: Dataset) -> list[str]:
    if lacking := [name for name in card.inputs if name not in dataset.inputs]:
        offered = listing(sorted(dataset.inputs)) or "none"
        return [
            f"{card.name} needs the input {listing(lacking)}, which {dataset.name} lacks. "
            f"Its inputs are: {offered}."
        ]
    if card.frames > 1 and not dataset.has_clips:
        return [
            f"{card.name} reads clips of {card.frames} frames, but the frames of {dataset.name} are far "
            "apart or unrelated."
        ]
    return []


def useless_outputs(entrant: Entrant, dataset: Dataset) -> list[str]:
    outputs = entrant.card.outputs
    if outputs and not dataset.gives & set(outputs):
        return [
            f"{entrant.card.name} gives only {outputs[0]}s, and {dataset.name} has none to score them "
            "against."
        ]
    return []


def fit(entrant: Entrant, dataset: Dataset) -> None:
    """Fit a prior on the training split, which is all that it is shown."""
    if not hasattr(entrant.predictor, "fit"):
        return
    name = entrant.card.name
    if dataset.training is None:
        raise InputError(f"{name} is fitted on a training split, and {dataset.name} has none.")
    with _preparing(name, "fitted", entrant.seed, entrant.dependencies):
        entrant.predictor.fit(dataset.training)
    entrant.is_fitted = True
    if not entrant.card.training_data:
        entrant.card = entrant.card.model_copy(update={"training_data": dataset.training.origin})


def shown_digest(entrant: Entrant, dataset: Dataset) -> str:
    """Covers all that the model is shown: its clips, and the split that it is fitted on."""
    inputs = () if entrant.is_files else entrant.card.inputs
    parts = [inputs_digest(dataset, inputs)]
    if entrant.is_fitted and (training := dataset.training):
        truth = maps_digest(training) if "map" in training.gives else ""
        parts += [truth, texts_digest(training), labels_digest(training), inputs_digest(training, inputs)]
    return digest(*parts)


def each_of(action: Callable[[Any], Item], items: Sequence[Any], faults: list[str]) -> list[Item]:
    """Apply `action` to every item, adding to `faults` where it fails."""
    done = []
    for item in items:
        try:
            done.append(action(item))
        except InputError as error:
            faults += error.faults
    return done


@contextmanager
def _preparing(name: str, step: str, seed: int, dependencies: Dependencies) -> Iterator[None]:
    try:
        with Streams(seed).drawn_from(), dependencies.watching():
            yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} could not be {step}: {describe(error)}") from error

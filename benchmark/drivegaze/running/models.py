"""Building models from their specs, and checking them against a dataset before any work."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from drivegaze.common.cores import usable_cores
from drivegaze.common.errors import DataError, InputError, choose, counted
from drivegaze.datasets import HUMAN
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.clips import ClipInputs, require_inputs, require_outputs
from drivegaze.datasets.controls import controls_for
from drivegaze.datasets.fingerprint import truth_digest
from drivegaze.digests import digest, stamp
from drivegaze.media.arrays import VALUES
from drivegaze.models.cards import ModelCard, Output, Regime, explain
from drivegaze.models.fitting import is_fitted_by_caller, remember
from drivegaze.models.loading import as_predictor, is_registered, listed_card, load_model
from drivegaze.models.modules import halves_of, own_modules, sources_of
from drivegaze.models.options import option_files, published
from drivegaze.models.predictor import trait
from drivegaze.models.registry import describe
from drivegaze.models.spec import ModelSpec
from drivegaze.results.overlap import TRANSFERRED
from drivegaze.results.record import Cost, control_name
from drivegaze.running.files import PredictionFiles
from drivegaze.running.identity import predictor_digest, shown_digest
from drivegaze.running.seeding import Streams

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Model:
    """A predictor with the facts that a run needs of it.

    Attributes:
        card: The predictor's own, with what the spec declares.
        predictor: None if only a cluster's workers have loaded it.
        identity: What its saved work is valid for; None if that cannot be told, and then none is saved.
        has_fingerprint: Whether it says itself when it changes, so that it is not tested for that.
        is_fitted, fitted_parts: Whether this run fitted it, and the predictor or halves of a pair that it
            did.
        batch_size: The most clips that it wants at a time; 0 for any number.
        options: Those of the spec, as they may be published.
        code: A hash of its code, unless that is in files of the user's, which `Scores.sources` lists.
        faults: What is wrong with its prediction files as a whole.
    """

    spec: ModelSpec
    card: ModelCard
    predictor: Any = None
    identity: str | None = None
    has_fingerprint: bool = False
    is_fitted: bool = False
    fitted_parts: Sequence[Any] = ()
    stateless: bool = False
    batch_size: int = 0
    device: str = "cpu"
    options: Mapping[str, str] = field(default_factory=dict)
    neutral_options: tuple[str, ...] = ()
    code: str = ""
    faults: tuple[str, ...] = ()

    @property
    def is_files(self) -> bool:
        return isinstance(self.spec.reference, Path)

    def shown(self, dataset: Dataset) -> str:
        """A hash of all that it is shown of a dataset, and of the split that it was fitted on."""
        training = (self.spec.fit_on or dataset.training) if self.is_fitted else None
        return shown_digest(dataset, () if self.is_files else self.card.inputs, training)


def load_models(specs: Sequence[ModelSpec], dataset: Dataset) -> list[Model]:
    """Load the models of one run and fit those that need it, or raise the faults of them all."""
    models = each_of(lambda spec: load(spec, dataset), specs)
    names = [model.card.name for model in models]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(
            *(
                f"Two models are called '{name}'. Run them apart, each with a name of its own."
                for name in twice
            )
        )
    return each_of(lambda model: fitted(model, dataset), models)


def load(spec: ModelSpec, dataset: Dataset, wanted: Collection[Output] | None = None) -> Model:
    """Build a model. `wanted` are the outputs to ask it for; by default those that can be scored."""
    wanted = frozenset(wanted or dataset.gives & {"map", "text"})  # type: ignore[arg-type]
    reference, named = spec.reference, isinstance(spec.reference, str)
    stamps = [stamp(file) for value in spec.options.values() for file in option_files(value)]
    predictor = _built(spec, dataset, wanted)
    if hasattr(predictor, "want"):
        with _preparing(predictor, spec, "told what is wanted"):
            predictor.want(wanted)
    card = _declared_card(predictor, spec, dataset)
    is_files, sources = isinstance(predictor, PredictionFiles), sources_of(predictor)
    if not is_files:
        require_inputs(card, dataset)
    require_outputs(card, dataset)

    options = spec.options if named else {}
    neutral = tuple(name for name in trait(predictor, "neutral_options") or () if name in options)
    device, fingerprint = str(trait(predictor, "device") or "cpu"), trait(predictor, "fingerprint")
    code = "" if is_files or sources else predictor_digest(predictor, named and is_registered(reference))
    telling = sorted(item for item in options.items() if item[0] not in neutral)
    facts = (
        telling,
        stamps,
        sources,
        code,
        card,
        spec.seed,
        fingerprint,
        device.partition(":")[0],
    )
    return Model(
        spec,
        card,
        predictor,
        identity=digest(reference, Path.cwd(), *facts) if named or (is_files and predictor.maps) else None,
        has_fingerprint=bool(fingerprint),
        stateless=bool(trait(predictor, "stateless")),
        batch_size=getattr(predictor, "batch_size", None) or 0,
        device=device,
        options=published(options, trait(predictor, "public_options") or (), neutral),
        neutral_options=neutral,
        code=code,
        faults=tuple(predictor.faults) if is_files else (),
    )


def fitted(model: Model, dataset: Dataset) -> Model:
    """Fit a prior on a training split, which is all that it is shown, unless its caller has fitted it."""
    spec, name = model.spec, model.card.name
    parts = [part for part in halves_of(model.predictor) if hasattr(part, "fit")]
    unfitted = [part for part in parts if isinstance(spec.reference, str) or not is_fitted_by_caller(part)]
    if not unfitted:
        if spec.fit_on and parts:
            raise InputError(f"{name} is fitted already, so it takes no other dataset to fit on.")
        training = next((part.fitted_on for part in parts if hasattr(part, "fitted_on")), None)
        return replace(model, card=_trained_on(model, training, dataset)) if training else model
    if (training := spec.fit_on or dataset.training) is None:
        raise InputError(
            f"{name} is fitted on a training split, and {dataset.name} has none. Name another's with "
            "--fit-on."
        )
    if spec.fit_on:
        require_inputs(model.card, training)
        require_outputs(model.card, training)
    for part in unfitted:
        with _preparing(part, spec, "fitted"):
            part.fit(training)
        remember(part)
    return replace(model, card=_trained_on(model, training, dataset), is_fitted=True, fitted_parts=unfitted)


def _trained_on(model: Model, training: Dataset, dataset: Dataset) -> ModelCard:
    """The card of a fitted model. One that was fitted on another dataset says so in its name."""
    card, own = model.card, dataset.training
    if training is own or (
        own and training.origin == own.origin and truth_digest(training) == truth_digest(own)
    ):
        return card.model_copy(update={"training_data": card.training_data or training.origin})
    source = re.sub(r"/train\b|[()]", "", training.long_origin).replace(" ", "-")
    name = model.spec.declared.get("name") or f"{card.name}{TRANSFERRED}{source}"[:100]
    return card.model_copy(
        update={"name": name, "training_data": (*card.training_data, training.long_origin)}
    )


def each_of(action: Callable[[Any], Item], items: Iterable[Any]) -> list[Item]:
    """Apply an action to every item, and then raise all the faults that it met."""
    done: list[Item] = []
    faults: list[str] = []
    for item in items:
        try:
            done.append(action(item))
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*dict.fromkeys(faults))
    return done


def _built(spec: ModelSpec, dataset: Dataset, wanted: Collection[Output]) -> Any:
    if isinstance(spec.reference, Path):
        return PredictionFiles(spec.reference, dataset, spec.shift, spec.values, wanted)
    if not isinstance(spec.reference, str):
        return as_predictor(spec.reference)
    if listed := listed_card(spec.reference):  # before its weights are downloaded or loaded
        require_inputs(listed, dataset)
    with Streams(spec.seed).drawn_from():
        return load_model(spec.reference, **spec.options)


def _declared_card(predictor: Any, spec: ModelSpec, dataset: Dataset) -> ModelCard:
    declared = {**spec.declared, **({"values": spec.values} if spec.values else {})}
    fields = predictor.card.model_dump() | {
        key: value for key, value in declared.items() if value is not None
    }
    fields["regime"] = choose(fields["regime"], get_args(Regime), "training regime")
    fields["values"] = choose(fields["values"], VALUES, "kind of values")
    if fields["name"] == HUMAN.card.name:
        raise InputError(
            "The name 'human' is kept for the human ceiling. Give the model another, with --name."
        )
    if getattr(predictor, "takes_what_there_is", False) and "inputs" not in declared:
        fields["inputs"] = [name for name in fields["inputs"] if name in dataset.inputs]
    try:
        return ModelCard(**fields)
    except ValidationError as error:
        raise InputError(*explain(error)) from error


@contextmanager
def _preparing(predictor: Any, spec: ModelSpec, step: str) -> Iterator[None]:
    try:
        with Streams(spec.seed).drawn_from(), own_modules(predictor):
            yield
    except DataError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{predictor.card.name} could not be {step}: {describe(error)}") from error


def counted_cost(model: Model, dataset: Dataset) -> Cost:
    """The parameters of a model's torch networks, and their operations in predicting one more frame."""
    device = f"cpu, {counted(usable_cores(), 'core')}" if model.device == "cpu" else model.device
    if model.is_files or "torch" not in sys.modules:
        return Cost(device=None if model.is_files else device)
    from drivegaze.running.cost import count, device_name

    video = dataset.videos[0]
    numbers = dataset.numbers(video)
    frame = int(numbers[min(len(numbers), 2 * model.card.frames) - 1])  # which has a history
    with (
        dataset.read(video, layers=()) as reader,
        own_modules(model.predictor),
        Streams(model.spec.seed).drawn_from(),
    ):
        parameters, flops = count(model.predictor, ClipInputs(dataset, reader, model.card).clips([frame]))
    return Cost(parameters=parameters, flops=flops, device=device_name(device))


def with_controls(model: Model, dataset: Dataset, names: list[str]) -> list[Model]:
    """The same model under each of some controls that apply to it."""
    return [
        replace(
            model,
            spec=replace(model.spec, control=control),
            card=model.card.model_copy(update={"name": control_name(model.card.name, control)}),
            identity=model.identity and digest(model.identity, control),
        )
        for control in ([] if model.is_files else controls_for(model.card, dataset, names))
    ]

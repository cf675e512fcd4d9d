"""What is diagnosed: a model, prediction files, or a stored result whose predictions can be had again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.datasets.base import Dataset
from drivegaze.models.loading import as_source, is_registered, names_model
from drivegaze.models.options import plain_values
from drivegaze.models.registry import registered
from drivegaze.models.spec import ModelSpec
from drivegaze.results.entries import Entry, find_versions, only_benchmark
from drivegaze.results.record import Record, Signature
from drivegaze.results.repeats import same_numbers
from drivegaze.results.result import Result
from drivegaze.results.store import Store
from drivegaze.running.models import Model, load


@dataclass(eq=False)
class Diagnosed:
    """What one diagnosis is of.

    Attributes:
        source: What `evaluate` takes. Behind a stored result it may be None, for the record to supply.
        candidates: If it is a stored result, its seeds on each benchmark that it is stored for.
        stored: The one of them that is meant, once the benchmark is known.
    """

    source: Any
    candidates: dict[Signature, Entry] = field(default_factory=dict)
    stored: Result | None = None

    @classmethod
    def named(cls, given: Any, results: str | Path) -> "Diagnosed":
        source = as_source(given)
        if isinstance(source, Path) and _is_record(source):
            source = Result.load(source)
        if isinstance(source, Result):
            return cls(None, {source.signature: Entry([source])})
        if not isinstance(source, str) or names_model(source):
            return cls(source)
        if "@" not in source and not any(
            result.model.casefold() == source.casefold() for result in _stored(results)
        ):
            try:
                choose(source, registered("models"), "model")
            except InputError as error:
                raise InputError(
                    f"'{source}' is no file or folder, and no result in {results}. {error}"
                ) from None
        found = find_versions(source, results)
        return cls(None, {signature: entries[-1] for signature, entries in found.items()})

    @property
    def declares_values(self) -> bool:
        """Whether a record or a registered card says how to read its maps."""
        return bool(self.candidates) or (isinstance(self.source, str) and is_registered(self.source))

    def settle(self, signature: Signature, seed: int | None) -> None:
        """Choose the stored result that was scored on this benchmark."""
        if not self.candidates:
            return
        nearest = min(self.candidates, key=lambda each: (len(each.differences(signature)), each != signature))
        if nearest.differences(signature):
            raise InputError(
                f"{self.candidates[nearest].name} was scored on other data. They differ in: "
                f"{listing(nearest.differences(signature))}. Name the dataset as it was named then: "
                f"{self.candidates[nearest].record.provenance.command}"
            )
        seeds = {str(result.record.seed): result for result in self.candidates[nearest].results}
        self.stored = seeds[next(iter(seeds)) if seed is None else choose(str(seed), seeds, "stored seed")]

    def loaded(
        self,
        dataset: Dataset,
        seed: int | None,
        options: Mapping[str, Any],
        values: str | None,
        shift: int | None,
    ) -> Model:
        """Load its model, asking for maps and texts both, as their consistency needs no truth."""
        spec = ModelSpec(self.source, options, seed or 0, values, shift or 0)
        if self.stored:
            record = self.stored.record
            source = _registered_model(record) if self.source is None else self.source
            options = _options_again(record, options) if isinstance(source, str) else options
            shift = record.spec.shift if shift is None else shift
            spec = ModelSpec(source, options, record.seed, values or record.card.values, shift)
        if not isinstance(spec.reference, Path):
            return load(spec, dataset, ("map", "text"))
        with suppress(InputError):  # files that `score` would pass over must not stand in the way
            if not (model := load(spec, dataset, ("map", "text"))).faults:
                return model
        return load(spec, dataset)

    def vouch_for(self, fresh: Result) -> Result:
        """The result to show. Nothing is shown as a stored result's unless it gives that result's scores."""
        if (stored := self.stored) is None:
            return fresh
        if not same_numbers(stored.record, fresh.record):
            key = stored.record.metrics[0]
            then, now = (result.overall.get(key) for result in (stored, fresh))
            detail = (
                f" ({stored.record.metric(key).label} {now:.7g} against {then:.7g} stored)"
                if then and now
                else ""
            )
            raise InputError(
                f"These predictions do not give the scores of {stored.model}@{stored.version}{detail}. The "
                "model, its weights or its device may have changed. Give --predictions the files that were "
                "scored, or diagnose the model as it is now, by its name."
            )
        fields = {
            name: getattr(stored.record, name)
            for name in ("card", "version", "order", "origin", "provenance")
        }
        return Result(fresh.record.with_fields(**fields), stored.path, fresh.scores)


def shared_benchmark(
    subjects: Sequence[Diagnosed], key: str | None, **wanted: str | None
) -> Signature | None:
    """The benchmark of the stored results among the subjects. `wanted` holds fields of a signature."""
    stored = [subject.candidates for subject in subjects if subject.candidates]
    if not stored:
        return None
    shared = [signature for signature in stored[0] if signature in stored[-1]]
    if not shared:
        one, other = (next(iter(each)) for each in stored)
        raise InputError(
            f"The two results are not comparable. They differ in: {listing(one.differences(other))}."
        )
    if key is not None:
        by_key = {each.key: each for each in shared}
        return by_key[choose(key, by_key, "signature")]
    for name, value in wanted.items():
        # If none fits, `settle` will say how they differ.
        fitting = [
            each for each in shared if value is None or getattr(each, name).casefold() == value.casefold()
        ]
        shared = fitting or shared
    return only_benchmark(shared, "What you named is stored")


def same_subset(dataset: Dataset, record: Record) -> Dataset:
    """The frames that a partial result was scored on."""
    if record.subset is None or dataset.subset_rule or dataset.name != record.signature.dataset:
        return dataset
    return dataset.subset(**dict(record.subset))


def _is_record(path: Path) -> bool:
    if not (path.suffix == ".json" and path.is_file()):
        return False
    with path.open("rb") as file:
        head = file.read(1 << 16)
    return all(key in head for key in (b'"format"', b'"card"', b'"signature"'))


def _stored(results: str | Path) -> list[Result]:
    return Store(results).load() if Store(results).paths() else []


def _registered_model(record: Record) -> str:
    """A record is data, perhaps a stranger's. Only a model that is installed is run on its word."""
    if record.origin == "measured" and is_registered(record.spec.reference):
        return record.spec.reference
    wanted = (
        "the files that were scored" if record.origin == "scored" else "its file.py:name, or what --save kept"
    )
    raise InputError(
        f"{record.card.name}@{record.version} holds scores but no predictions. Give --predictions {wanted}. "
        f"It was made by: {record.provenance.command}"
    )


def _options_again(record: Record, given: Mapping[str, Any]) -> dict[str, Any]:
    """Only numbers and switches are taken from a record. Any other option could name a file or code."""
    options = plain_values(record.options) | dict(given)
    if absent := [
        f"{key}={text}"
        for key, text in record.options.items()
        if key not in {*options, "device", *record.spec.neutral_options}
    ]:
        raise InputError(
            f"{record.card.name}@{record.version} was run with {listing(absent)}. Give the same with "
            "--weights or --option, or give --predictions what --save kept."
        )
    return options

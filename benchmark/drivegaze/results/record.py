"""The stored form of a result: sums per video and combination of labels, from which any table follows."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, ValidationError, model_validator

from drivegaze.common.errors import InputError
from drivegaze.datasets.subset import Subset
from drivegaze.digests import digest
from drivegaze.metrics.catalog import BUILT_IN, find_metric
from drivegaze.metrics.metric import Metric
from drivegaze.metrics.protocols import PROTOCOLS
from drivegaze.models.cards import ModelCard, Name, Strict, explain
from drivegaze.results.cells import Cells

FORMAT = 2
MOST_RECORD_BYTES = 1 << 30
FRAMES = "frames"


def count_column(metric: str) -> str:
    """The column that counts a metric's frames, kept only where some frames lack the metric."""
    return f"{metric}#frames"


class Signature(Strict):
    """All that makes two numbers comparable. Results whose signatures differ are never ranked together.

    Only `labels` may differ: those are the labels with which the benchmark was first stored, and each record
    has its own.
    """

    dataset: Name
    split: Literal["train", "val", "test"]
    subset: str
    truth: str
    strata: str
    protocol: Name
    revision: int
    frames: str  # this and the rest are hashes
    labels: str
    sources: str
    baseline: str  # all that is taken from the training split

    def __str__(self) -> str:
        return "|".join(f"{field}:{value}" for field, value in self if value != "")

    @property
    def title(self) -> str:
        protocol = "" if self.protocol == "default" else f", {self.protocol} protocol"
        return (
            f"{self.dataset}, {self.split} "
            f"split{protocol}{f', partial ({self.subset})' if self.subset else ''}"
        )

    @property
    def key(self) -> str:
        return digest(self)[:8]

    def differences(self, other: "Signature") -> list[str]:
        return [
            f"{field} ({ours or 'none'} against {theirs or 'none'})"
            for (field, ours), (_, theirs) in zip(self, other, strict=True)
            if ours != theirs and field != "labels"
        ]


class Cost(Strict):
    """What a model takes to predict one frame. None is for what could not be measured.

    Attributes:
        flops: A multiply-add counts as two.
        seconds: The median, with any decoding of pictures that the model waits for.
    """

    parameters: NonNegativeInt | None = None
    flops: NonNegativeInt | None = None
    seconds: NonNegativeFloat | None = None
    device: str | None = None


def control_name(model: str, control: str) -> str:
    """What a model is called when it is run under a control."""
    return f"{model[: 97 - len(control)]} [{control}]"


class Provenance(Strict):
    """How a result was made. Nothing here decides whether two results are the same."""

    time: str
    versions: dict[str, str]
    commit: str | None  # of the repository that the command ran in
    device: str
    command: str
    cost: Cost = Cost()


class StoredSpec(Strict):
    """What a record holds of its model's `ModelSpec`, beside its `options`, `seed` and `card.values`.

    Attributes:
        reference: How a command names it, without a folder; empty for an object.
        code: A hash of its code; empty for files, and where that is not known.
        neutral_options: Those of its options that cannot change a prediction.
        control: How its clips were spoilt, if they were. Such a result is never ranked.
    """

    reference: str = ""
    shift: int = 0
    code: str = ""
    neutral_options: tuple[str, ...] = ()
    control: str = ""


class Record(Strict):
    """One result.

    Attributes:
        origin: "measured" if drivegaze ran the model, "scored" if it read the model's files.
        order: The place of this version among the model's versions, from 1.
        subset: The frames that were chosen; None if no command names them.
        options: The model's options, as they may be published.
        resized: The frames whose map was not of the truth's size, by both sizes.
        added_metrics: What is known of the metrics that are not built in.
        counts: Frames by status, and what the dataset left out.
        unavailable: Why each absent metric could not be computed.
        labels: Combinations of labels: for each axis, the strata that a frame is in.
        cells: For each video and combination, as an index into `labels`, a sum per entry of `columns`.
        forfeits: For a protocol that skips them, the frames on which the prediction made a metric undefined.
        negative_frames: Those that a protocol scored on negative values; None if that is not known.
        text_revision: That of the text metrics, which rises apart from the signature's.
        label_hashes, all_labels: Hashes of every frame's labels, on each axis and on them all.
        home: The benchmark's own training split, as a card would name it.
        submitted: Whether it came in with a card.
        checksum: A hash of all that a table takes from it, which `drivegaze check` uses to notice an edit.
    """

    format: Literal[1, 2] = 2
    card: ModelCard
    version: Name
    order: int = Field(ge=1)
    seed: int
    spec: StoredSpec = StoredSpec()
    origin: Literal["measured", "scored"]
    synthetic: bool
    signature: Signature
    subset: Subset | None = None
    provenance: Provenance
    options: dict[str, str]
    counts: dict[str, NonNegativeInt]
    unavailable: dict[str, str]
    forfeits: dict[str, NonNegativeInt]
    negative_frames: NonNegativeInt | None = 0
    resized: dict[str, NonNegativeInt] = Field(default_factory=dict)
    submitted: bool = False
    metrics: tuple[str, ...]
    added_metrics: tuple[Metric, ...] = ()
    text_revision: int = 1
    axes: dict[str, tuple[str, ...]]
    label_hashes: dict[str, str] = Field(default_factory=dict)
    all_labels: str = ""
    home: str = ""
    checksum: str
    columns: tuple[str, ...]
    labels: tuple[dict[str, tuple[str, ...]], ...]
    cells: Cells

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.columns[:1] != (FRAMES,):
            raise ValueError(f"the first column is not '{FRAMES}'")
        sums = self.cells.sums
        if (
            sums.shape[1] != len(self.columns)
            or sums[:, 0].min() < 1
            or max(self.cells.labels) >= len(self.labels)
        ):
            raise ValueError("a cell does not fit the columns or the labels")
        if any(each.key in BUILT_IN or not each.key.isidentifier() for each in self.added_metrics):
            raise ValueError("an added metric has a name that it cannot have")
        known = {*BUILT_IN, *(each.key for each in self.added_metrics)}
        if unknown := [
            key
            for key in (*self.metrics, *self.unavailable, *self.forfeits)
            if key.rpartition(".")[2] not in known
        ]:
            raise ValueError(f"unknown metric '{unknown[0]}'")
        for key in self.metrics:
            if not any(column.startswith(key.rstrip("1234")) for column in self.columns):
                raise ValueError(f"there is no column for {key}")
        for label in self.labels:
            if label.keys() != self.axes.keys() or any(
                set(label[axis]) - set(self.axes[axis]) for axis in label
            ):
                raise ValueError("a label does not fit the axes")
        return self

    @property
    def cost(self) -> Cost:
        return self.provenance.cost

    def metric(self, key: str) -> Metric:
        """The description of a built-in metric, or of one that was added to this result."""
        return find_metric(key, self.added_metrics, self.text_revision)

    def numbers_digest(self) -> str:
        numbers = json.dumps([self.columns, self.labels, list(self.cells)], sort_keys=True)
        if self.format == 1:
            return digest(self.signature, numbers)[:16]
        facts = self.model_dump_json(
            exclude={"provenance", "checksum", "cells", "labels"}, exclude_defaults=True
        )
        return digest(facts, numbers)[:16]

    def with_fields(self, **fields: Any) -> Self:
        """A copy with other values for some fields, in today's format and with its checksum."""
        record = self.model_copy(update={**fields, "format": FORMAT})
        return record.model_copy(update={"checksum": record.numbers_digest()})

    def to_json(self) -> str:
        """With a line per field and per cell, so that differences read well."""

        def line(value: Any) -> str:
            return json.dumps(value, separators=(",", ":"))

        fields = self.model_dump(mode="json", exclude={"cells"})
        head = "".join(f' "{name}": {json.dumps(value)},\n' for name, value in fields.items())
        cells = ",\n".join(f"  {line(cell[:2])[:-1]},{_WHOLE.sub('', line(cell[2]))}]" for cell in self.cells)
        return f'{{\n{head} "cells": [\n{cells}\n ]\n}}\n'


_SUBSET = re.compile(r"(?:--videos (.+?))? ?(?:--every ([0-9]{1,30}))? ?(?:--limit ([0-9]{1,30}))?")
_WHOLE = re.compile(r"\.0(?=[,\]])")


def read_record(path: Path) -> Record:
    if path.stat().st_size > MOST_RECORD_BYTES:
        raise InputError(f"{path} is over {MOST_RECORD_BYTES >> 30} GiB, which no record is. Move it out.")
    try:
        record = Record.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        return _from_format_1(record) if record.format == 1 else record
    except ValidationError as error:
        faults = error.errors()
        stated = [fault["input"] for fault in faults if fault["loc"] == ("format",)]
        if stated and isinstance(stated[0], int) and stated[0] > FORMAT:
            raise InputError(
                f"{path} has format version {stated[0]}, newer than the {FORMAT} that this drivegaze "
                "reads. Upgrade drivegaze."
            ) from error
        cause = (
            "it is cut short or not JSON"
            if faults[0]["type"] == "json_invalid"
            else "; ".join(explain(error)[:3])
        )
        raise InputError(
            f"{path} is not a sound result record: {cause}. Restore it, or delete it and run the model again."
        ) from error


def _from_format_1(record: Record) -> Record:
    """Add what format 1 lacks. It held the spec and the subset only as the words of a command."""
    spec, subset = StoredSpec(), None
    with suppress(ValueError, IndexError):
        words = shlex.split(record.provenance.command)
        shift = int(words[words.index("--shift", 3) + 1]) if "--shift" in words[3:] else 0
        spec = StoredSpec(reference=words[2], shift=shift)
    if rule := _SUBSET.fullmatch(record.signature.subset):
        videos, every, limit = rule.groups()
        subset = Subset.model_validate(
            {"videos": videos and videos.split(","), "every": every or 1, "limit": limit}
        )
    protocol = PROTOCOLS.get(record.signature.protocol)
    is_as_given = (
        record.card.values == "scores"
        and "map" in record.card.outputs
        and protocol
        and protocol.maps != "default"
    )
    added = {"spec": spec, "subset": subset, "all_labels": record.signature.labels}
    return record.model_copy(update=added | {"negative_frames": None if is_as_given else 0})

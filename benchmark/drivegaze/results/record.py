"""The stored form of a result: sums per video and combination of labels, from which any table follows."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, ValidationError, model_validator

from drivegaze.common.errors import InputError
from drivegaze.datasets.subset import Subset
from drivegaze.digests import digest
from drivegaze.metrics.catalog import BUILT_IN, find_metric
from drivegaze.metrics.metric import Metric
from drivegaze.models.cards import ModelCard, Name, Strict, explain
from drivegaze.results.cells import Cells

FORMAT = 2
MOST_RECORD_BYTES = 1 << 30
FRAMES = "frames"


def count_column(metric: str) -> str:
    """The column that counts a metric's frames, kept only where some frames lack the metric."""
    return f"{metric}#frames"


class Signature(Strict):
    """All that makes two numbers comparable. Results whose signatures differ are never ranked together."""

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
            if ours != theirs
        ]


class Provenance(Strict):
    time: str
    versions: dict[str, str]
    commit: str | None  # of the repository that the command ran in
    device: str
    command: str


class StoredSpec(Strict):
    """What a record holds of its model's `ModelSpec`, beside its `options`, `seed` and `card.values`.

    Attributes:
        reference: How a command names it, without a folder; empty for an object.
        code: A hash of its code; empty for files, and where that is not known.
        neutral_options: Those of its options that cannot change a prediction.
    """

    reference: str = ""
    shift: int = 0
    code: str = ""
    neutral_options: tuple[str, ...] = ()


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
        submitted: Whether it came in with a card.
        checksum: A hash of the numbers, which `drivegaze check` uses to notice an edit.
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
    resized: dict[str, NonNegativeInt] = Field(default_factory=dict)
    submitted: bool = False
    metrics: tuple[str, ...]
    added_metrics: tuple[Metric, ...] = ()
    axes: dict[str, tuple[str, ...]]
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

    def metric(self, key: str) -> Metric:
        """The description of a built-in metric, or of one that was added to this result."""
        return find_metric(key, self.added_metrics)

    def numbers_digest(self) -> str:
        numbers = json.dumps([self.columns, self.labels, list(self.cells)], sort_keys=True)
        return digest(self.signature, numbers)[:16]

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
    """Add the spec and the subset, which format 1 held only as the words of a command."""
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
    return record.model_copy(update={"format": FORMAT, "spec": spec, "subset": subset})

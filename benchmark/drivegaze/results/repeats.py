"""How a new result stands to a stored one: a repeat of it, or another seed of the same model."""

import numpy as np

from drivegaze.models.cards import ModelCard
from drivegaze.results.cells import Cells
from drivegaze.results.definitions import share_axis
from drivegaze.results.record import Record
from drivegaze.results.result import Result

_ROW_FACTS = ("backbone", "regime", "inputs", "frames", "spacing", "outputs", "values", "training_data")
_VARYING_OPTIONS = ("weights", "device", "seed")


def same_numbers(old: Record, new: Record) -> bool:
    """Whether two records agree, but for the last digits, and for added metrics or axes that only one has."""
    unshared = {each.key for each in {*old.added_metrics} ^ {*new.added_metrics}}
    before, after = (
        {name: sums for name, sums in _columns(each).items() if _key(name) not in unshared}
        for each in (old, new)
    )
    if before.keys() != after.keys() or old.text_revision != new.text_revision:
        return False
    axes = [axis for axis in old.axes if share_axis(old, new, axis)]
    (cells, ours), (other_cells, theirs) = (
        _summed_over(each, axes, [columns[name] for name in before])
        for each, columns in ((old, before), (new, after))
    )
    return cells == other_cells and bool(
        (np.abs(ours - theirs) <= 1e-7 * ours[:, :1] + 1e-9 * np.abs(ours)).all()
    )


def amended(stored: Result, again: Result) -> Result | None:
    """A stored result with what a repeat of it brings: a corrected card, more metrics or axes, or a cost.

    It has no path if it must be written anew. None if `again` is no repeat, or the two cannot be made one.
    """
    old, new = stored.record, again.record
    if not same_numbers(old, new):
        return None
    if old.submitted:
        return Result(old, stored.path, again.scores if old.axes == new.axes else None)
    shared = {axis for axis in old.axes if share_axis(old, new, axis)}
    card = old.card if (old.origin, new.origin) == ("measured", "scored") else new.card
    regime = old.card.regime if new.card.regime == "undeclared" else new.card.regime
    card = card.model_copy(update={"regime": regime})
    if shared == {*old.axes} == {*new.axes} and old.cells.labels == new.cells.labels:
        result = _with_added(stored, again)
    elif shared == {*new.axes} and {*new.added_metrics} <= {*old.added_metrics}:
        result = stored
    elif shared == {*old.axes} and {*old.added_metrics} <= {*new.added_metrics}:
        result = again.with_fields(version=old.version, order=old.order, card=old.card)
    else:
        return None
    if new.cost.parameters and not result.record.cost.parameters:
        result = result.with_fields(provenance=new.provenance)
    origin = "measured" if "measured" in (old.origin, new.origin) else "scored"
    return (
        result
        if (card, origin) == (result.record.card, result.record.origin)
        else result.with_fields(card=card, origin=origin)
    )


def unlike_seeds(one: Record, other: Record) -> list[str]:
    """What keeps two records from being seeds of one model, which differ only in weights and device."""
    free = {*_VARYING_OPTIONS, *one.spec.neutral_options, *other.spec.neutral_options}
    options = [
        f"the option {key}"
        for key in sorted({*one.options, *other.options})
        if one.options.get(key) != other.options.get(key) and key.removeprefix("gaze.") not in free
    ]
    codes = {one.spec.code, other.spec.code} - {""}
    return [
        *unlike_cards(one.card, other.card),
        *options,
        *["code"] * (len(codes) > 1),
        *["origin"] * (one.origin != other.origin),
    ]


def unlike_cards(one: ModelCard, other: ModelCard) -> list[str]:
    """Those of the facts that a row states once for all its seeds in which two cards differ."""
    return [fact for fact in _ROW_FACTS if getattr(one, fact) != getattr(other, fact)]


def _with_added(stored: Result, again: Result) -> Result:
    old, new = stored.record, again.record
    fresh = {each.key for each in new.added_metrics if each not in old.added_metrics}
    kept = [key for key in old.metrics if key not in new.metrics and _key(key) not in fresh]
    scores = again.scores
    if kept and scores is not None:
        scores = None if stored.scores is None else scores.join(stored.scores[kept])
    if not fresh:
        return Result(old, stored.path, scores)

    def merged(ours: dict, theirs: dict) -> dict:
        """Ours, with theirs in place of any entry that is about a fresh metric."""
        return {name: value for name, value in ours.items() if _key(name) not in fresh} | {
            name: value for name, value in theirs.items() if _key(name) in fresh
        }

    columns = merged(_columns(old), _columns(new))
    sums = np.column_stack(list(columns.values())).tolist()
    record = old.model_copy(
        update={
            name: merged(getattr(old, name), getattr(new, name))
            for name in ("counts", "unavailable", "forfeits")
        }
        | {
            "metrics": tuple(merged(dict.fromkeys(old.metrics), dict.fromkeys(new.metrics))),
            "added_metrics": tuple(
                {each.key: each for each in (*old.added_metrics, *new.added_metrics)}.values()
            ),
            "columns": tuple(columns),
            "cells": Cells(list(zip(old.cells.videos, old.cells.labels, sums, strict=True))),
            "provenance": new.provenance,
        }
    )
    return Result(record.with_fields(), None, scores)


def _summed_over(
    record: Record, axes: list[str], columns: list[np.ndarray]
) -> tuple[list[tuple], np.ndarray]:
    """A record's cells as they would be with only some axes, and their sums in some columns."""
    labels = [tuple(label[axis] for axis in axes) for label in record.labels]
    own = [
        (video, labels[label]) for video, label in zip(record.cells.videos, record.cells.labels, strict=True)
    ]
    places = {cell: place for place, cell in enumerate(dict.fromkeys(own))}
    indices = np.array([places[cell] for cell in own])
    return list(places), np.column_stack([np.bincount(indices, column) for column in columns])


def _columns(record: Record) -> dict[str, np.ndarray]:
    return dict(zip(record.columns, record.cells.sums.T, strict=True))


def _key(name: str) -> str:
    """The metric of a column or a count, such as "why.overlap#frames" or "frames with no overlap"."""
    return name.removeprefix("frames with no ").rpartition(".")[2].partition("#")[0]

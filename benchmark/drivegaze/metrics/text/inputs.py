"""Checks on what a caller passes to be scored."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from drivegaze.common.errors import InputError, counted, listing
from drivegaze.common.garbage import collection_paused
from drivegaze.common.limits import MAX_CHARACTERS
from drivegaze.common.terms import Text
from drivegaze.metrics.text.answers import WHAT_AND_WHY, Answer
from drivegaze.metrics.text.markers import without_markers


@dataclass(frozen=True)
class Items:
    candidates: list[Answer]
    references: list[Answer]  # those of all items, in order
    reference_counts: np.ndarray
    groups: np.ndarray  # each item's index into `group_labels`
    group_labels: list[Hashable]


@collection_paused()
def checked_items(
    candidates: Iterable[Text],
    references: Iterable[Iterable[Text]],
    groups: Iterable[Hashable] | None,
    keeps_markers: bool = False,
) -> Items:
    """Raise InputError with every fault, each followed by the positions of the items that have it."""
    texts = _as_list(candidates, "candidates", "one text per item")
    lists = _as_list(references, "references", "one list of texts per item")
    labels = [None] * len(texts) if groups is None else _as_list(groups, "groups", "one label per item")
    for name, values in (("reference list", lists), ("group label", labels)):
        if len(values) != len(texts):
            sizes = f"{counted(len(texts), 'candidate')} and {counted(len(values), name)}"
            raise InputError(f"Got {sizes}. Give one of each per item.")
    if not texts:
        raise InputError("There is nothing to score: the list of candidates is empty.")

    lists = [list(given) if _is_list_like(given) else given for given in lists]
    faulty = defaultdict(list)
    for position, item in enumerate(zip(texts, lists, labels, strict=True)):
        for fault in _item_faults(*item):
            faulty[fault].append(position)
    if faulty:
        raise InputError(*(f"{name_items(positions)}: {fault}" for fault, positions in faulty.items()))

    def answer(text: Text) -> Answer:
        return Answer(text if keeps_markers else without_markers(text))

    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return Items(
        candidates=[answer(text) for text in texts],
        references=[answer(text) for given in lists for text in given],
        reference_counts=np.array([len(given) for given in lists]),
        groups=np.array([numbers[label] for label in labels], dtype=np.int32),
        group_labels=list(numbers),
    )


def name_items(positions: list[int]) -> str:
    return f"Item{'s' if len(positions) > 1 else ''} {listing(positions)} (counting from 0)"


def _is_list_like(values: object) -> bool:
    if isinstance(values, list):
        return True
    is_flat = getattr(values, "ndim", 1) == 1 or (isinstance(values, np.ndarray) and values.ndim > 1)
    return is_flat and isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | Set)


def _as_list(values: Iterable[Any], name: str, content: str) -> list[Any]:
    if not _is_list_like(values):
        raise InputError(f"`{name}` must be a list with {content}, not {type(values).__name__}.")
    return list(values)


def _item_faults(candidate: object, references: object, label: object) -> list[str]:
    faults = [_text_fault(candidate, "the candidate")]
    if not isinstance(references, list):
        kind = "a string" if isinstance(references, str) else type(references).__name__
        faults.append(f"the references are {kind}, not a list. Put a single reference in a list of one.")
    elif not references:
        faults.append("the list of references is empty. Give at least one.")
    else:
        faults += [_text_fault(reference, "a reference") for reference in references]
    if not isinstance(label, Hashable) or _is_nan(label):
        faults.append("the group label is NaN or a list. Give a name or a number.")
    return [fault for fault in dict.fromkeys(faults) if fault]


def _text_fault(text: object, role: str) -> str | None:
    if isinstance(text, str):
        length = len(text)
    elif isinstance(text, Mapping):
        if not all(isinstance(text.get(name), str) for name in WHAT_AND_WHY):
            return f"{role} needs a string under each of the keys 'what' and 'why'."
        length = sum(len(text[name]) for name in WHAT_AND_WHY)
    else:
        kind = "None" if text is None else "NaN" if _is_nan(text) else f"of type {type(text).__name__}"
        return f"{role} is {kind}, not a text. Give a string, which may be empty."
    if length > MAX_CHARACTERS:
        return f"{role} is longer than the limit of {MAX_CHARACTERS:,} characters. Shorten it."
    return None


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)

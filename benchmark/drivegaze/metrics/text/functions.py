"""Calls a metric that is a function on the texts of one part, in the form that it asks for."""

import inspect
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.metrics.custom import MetricFunction
from drivegaze.metrics.metric import needs_of
from drivegaze.metrics.text.answers import Answer
from drivegaze.metrics.text.four_sentences import sentences_in_lines
from drivegaze.metrics.text.inputs import Items
from drivegaze.metrics.text.protocols import TextProtocol


def apply(
    function: MetricFunction, items: Items, rules: TextProtocol, part: str, layout: Sequence[str]
) -> dict[str, np.ndarray]:
    """A column of scores for each metric that the function gives."""
    forms: dict[str, Callable[[Answer], Any]] = {
        "wording": lambda answer: answer.wording(rules, part, layout),
        "lines": lambda answer: answer.lines(part, layout),
        "sentences": lambda answer: sentences_in_lines(answer.lines(part, layout)),
    }
    key, form = function.metric.key, forms.get(getattr(function.function, "reads", "wording"))
    if form is None:
        raise InputError(
            f"The metric {key} reads an unknown form. Set `reads` to one of: {', '.join(forms)}."
        )
    scores = _scores(function, *texts_of(items, form))
    if scores.size != len(items.candidates) * len(function.metrics) or not np.isfinite(scores).all():
        raise InputError(f"The metric {key} gave no number for some texts. Score every one.")
    columns = scores.reshape(len(items.candidates), -1).T
    return {metric.key: column for metric, column in zip(function.metrics, columns, strict=True)}


def texts_of(items: Items, form: Callable[[Answer], Any]) -> tuple[list[Any], list[list[Any]]]:
    """The candidates, and each item's references, in one form."""
    remaining = map(form, items.references)
    references = [list(islice(remaining, count)) for count in items.reference_counts.tolist()]
    return list(map(form, items.candidates)), references


def _scores(function: MetricFunction, candidates: list[Any], references: list[list[Any]]) -> np.ndarray:
    """A parameter `candidates` gets all at once. One named `reference` gets one, and the best counts."""
    if "candidates" in inspect.signature(function.function).parameters:
        with function.blamed():
            return np.asarray(function.function(candidates, references), float)
    if "reference" not in needs_of(function.function):
        return np.array(list(map(function, candidates, references)))
    best = np.max if function.metric.higher_is_better else np.min  # which keep a NaN
    items = zip(candidates, references, strict=True)
    return np.array([best([function(candidate, each) for each in own]) for candidate, own in items])

"""Precision, recall and F1 of the facts in texts, and the facts behind one item's score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from drivegaze.metrics.text.facts.lexicon import PRESENCE, SIDE, THING, Lexicon
from drivegaze.metrics.text.facts.matching import pair_things, read_things
from drivegaze.metrics.text.facts.mentions import CLAUSE, GAZE, ROWS_PER_TERM
from drivegaze.metrics.text.facts.phrases import find_terms
from drivegaze.metrics.text.facts.vocabulary import tokens
from drivegaze.metrics.text.tokens import Pairs


class FactComparison(NamedTuple):
    """One item's facts, such as "traffic light" and "traffic light: red", against its best reference.

    Attributes:
        matched: The reference's facts that the candidate states.
        missed: Those that it earns nothing for.
        contradicted: What it says in their place, as in "traffic light: green, for red".
        extra: The candidate's other facts.
    """

    matched: tuple[str, ...]
    missed: tuple[str, ...]
    contradicted: tuple[str, ...]
    extra: tuple[str, ...]


@dataclass(frozen=True)
class FactScorer:
    """A batched metric of texts, in which a line break ends a sentence."""

    lexicon: Lexicon
    reads = "lines"

    def __call__(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        """F1, precision and recall for each item, against the reference that gives the best F1."""
        texts, pairs = _paired(candidates, references)
        scores = self._scores(texts, *self._things(texts), pairs)
        return scores[pairs.first_best(-scores[:, 0])]

    def compare(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> list[FactComparison]:
        texts, pairs = _paired(candidates, references)
        things, bounds = self._things(texts)
        best = pairs.references[pairs.first_best(-self._scores(texts, things, bounds, pairs)[:, 0])]
        partners = self._pair(things, bounds, np.arange(len(candidates)), best)[1].tolist()
        rows = things.tolist()
        return [
            self._comparison(rows, partners, range(*bounds[one : one + 2]), range(*bounds[other : other + 2]))
            for one, other in enumerate(best)
        ]

    def _things(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        terms, bounds = find_terms(texts, self.lexicon)
        meanings, thing_bounds = self.lexicon.meanings, np.zeros_like(bounds)
        mentions = np.empty((ROWS_PER_TERM * np.diff(bounds).max() + GAZE + 1, meanings.columns), np.int32)
        return read_things(terms, bounds, meanings, mentions, np.zeros(1, CLAUSE), thing_bounds), thing_bounds

    def _pair(
        self, things: np.ndarray, bounds: np.ndarray, candidates: np.ndarray, references: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        counts, partners = np.zeros((len(candidates), 3), np.int64), np.empty(len(things), np.int64)
        pair_things(things, bounds, candidates, references, self.lexicon.meanings, partners, counts)
        return counts, partners

    def _scores(self, texts: list[str], things: np.ndarray, bounds: np.ndarray, pairs: Pairs) -> np.ndarray:
        shared, stated, wanted = self._pair(things, bounds, pairs.candidates, pairs.references)[0].T
        scores = shared[:, None] / np.maximum(np.column_stack([(stated + wanted) / 2, stated, wanted]), 1)
        # With no fact to find, only the reference's own words are right. Or silence would earn.
        for pair in np.flatnonzero(stated + wanted == 0):
            ours, theirs = (
                [word for word in tokens(texts[side[pair]]) if word.isalnum()]
                for side in (pairs.candidates, pairs.references)
            )
            scores[pair] = bool(ours) and ours == theirs
        return scores

    def _comparison(
        self, rows: list[list[int]], partners: list[int], ours: range, theirs: range
    ) -> FactComparison:
        matched, missed, contradicted, extra = (list[str]() for _ in FactComparison._fields)
        for row in (*theirs, *ours):
            partner = partners[row]
            for column, fact in self._facts(rows[row]).items():
                if partner < 0 or (column != THING and rows[row][column] != rows[partner][column]):
                    (missed if row in theirs else extra).append(fact)
                elif row in theirs:
                    matched.append(fact)
        for other in (rows[row] for row in theirs if partners[row] < 0):
            conflicts = [self._conflicts(rows[row], other) for row in ours if partners[row] < 0]
            conflicts.sort(key=len)  # the nearest is the likeliest to mean the same thing
            contradicted.extend(next(filter(None, conflicts), []))
        return FactComparison(
            *(tuple(dict.fromkeys(each)) for each in (matched, missed, contradicted, extra))
        )

    def _facts(self, row: list[int]) -> dict[int, str]:
        name = self._name(row)
        facts = {} if self.lexicon.meanings.things[row[THING]]["implied"] else {THING: name}
        return facts | {n: f"{name}: {self._value(row[n])}" for n in range(SIDE, len(row)) if row[n]}

    def _conflicts(self, said: list[int], true: list[int]) -> list[str]:
        is_a = self.lexicon.meanings.is_a
        if not (is_a[said[THING], true[THING]] or is_a[true[THING], said[THING]]):
            return []
        if said[PRESENCE] != true[PRESENCE]:
            return [f"{self._name(said)}, for {self._name(true)}"]
        return [
            f"{self._name(true)}: {self._value(ours)}, for {self._value(theirs)}"
            for ours, theirs in zip(said[SIDE:], true[SIDE:], strict=True)
            if ours != theirs and (ours == -theirs or min(ours, theirs) > 0)
        ]

    def _name(self, row: list[int]) -> str:
        return "no " * bool(row[PRESENCE]) + self.lexicon.thing_names[row[THING]]

    def _value(self, value: int) -> str:
        return "not " * (value < 0) + self.lexicon.value_names[abs(value)]


def _paired(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> tuple[list[str], Pairs]:
    return [*candidates, *chain.from_iterable(references)], Pairs.of(np.array(list(map(len, references))))

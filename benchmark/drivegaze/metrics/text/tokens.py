"""Texts as arrays of word numbers, which is all that the kernels see."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from drivegaze.common.compiled import kernel


@dataclass(frozen=True)
class Tokens:
    """Text t is `ids[bounds[t]:bounds[t + 1]]`, and each id is an index into `vocabulary`."""

    ids: np.ndarray
    bounds: np.ndarray
    vocabulary: list[str]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def resplit(self, split: Callable[[str], list[str]]) -> "Tokens":
        """Replace each token by its pieces. `split` runs once per distinct token."""
        return self.replaced(encode(map(split, self.vocabulary)))

    def replaced(self, pieces: "Tokens") -> "Tokens":
        """Replace each token by the text of `pieces` that has its id."""
        ids = np.empty(np.bincount(self.ids, minlength=len(self.vocabulary)) @ pieces.lengths, np.int32)
        bounds = np.zeros_like(self.bounds)
        _substitute(self.ids, self.bounds, pieces.ids, pieces.bounds, ids, bounds)
        return Tokens(ids, bounds, pieces.vocabulary)


@dataclass(frozen=True)
class Pairs:
    """Which texts are compared. The candidates come first among the texts, then every reference.

    Pair p is reference p with its candidate, and item k has the pairs `bounds[k]:bounds[k + 1]`.
    """

    bounds: np.ndarray
    candidates: np.ndarray
    references: np.ndarray

    @classmethod
    def of(cls, reference_counts: np.ndarray) -> "Pairs":
        items = np.arange(len(reference_counts))
        candidates = np.repeat(items, reference_counts)
        return cls(bounds_of(reference_counts), candidates, len(items) + np.arange(len(candidates)))

    def per_item(self, reduction: np.ufunc, values: np.ndarray) -> np.ndarray:
        return reduction.reduceat(values, self.bounds[:-1])

    def first_best(self, *keys: np.ndarray) -> np.ndarray:
        """Each item's first pair with the least keys; a later key breaks the ties of an earlier one."""
        return np.lexsort((*reversed(keys), self.candidates))[self.bounds[:-1]]


def encode(texts: Iterable[Sequence[str]]) -> Tokens:
    """Number the words in order of first use. Only one text's strings are alive at a time."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    lengths = []

    def measured(words: Sequence[str]) -> Sequence[str]:
        lengths.append(len(words))
        return words

    ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(map(measured, texts))), np.int32)
    return Tokens(ids, bounds_of(lengths), list(numbers))


def bounds_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


@kernel
def _substitute(
    ids: np.ndarray,
    bounds: np.ndarray,
    pieces: np.ndarray,
    piece_bounds: np.ndarray,
    new_ids: np.ndarray,
    new_bounds: np.ndarray,
) -> None:
    written = 0
    for text in range(len(bounds) - 1):
        for position in range(bounds[text], bounds[text + 1]):
            for piece in range(piece_bounds[ids[position]], piece_bounds[ids[position] + 1]):
                new_ids[written] = pieces[piece]
                written += 1
        new_bounds[text + 1] = written

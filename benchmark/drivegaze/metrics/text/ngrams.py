"""BLEU's counts, CIDEr-D and CIDEr-R, from one numbering of the n-grams."""

import math
import re

import numpy as np

from drivegaze.common.compiled import kernel
from drivegaze.metrics.text.pooling import ORDERS
from drivegaze.metrics.text.tokens import Pairs, Tokens

_WORD = re.compile(r"\w+")
_SCATTER = 0x2545F4914F6CDD1D  # a large odd factor, which spreads keys over a table


def ngram_statistics(tokens: Tokens, pairs: Pairs, groups: np.ndarray) -> dict[str, np.ndarray]:
    """BLEU's counts and both CIDEr scores per item. Each group has its own document frequencies.

    CIDEr-D: Vedantam et al., 2015. CIDEr-R: dos Santos et al., 2021, as their code computes it.
    """
    lengths = tokens.lengths
    candidate_lengths, reference_lengths = lengths[: len(groups)], lengths[pairs.references]
    nearest = pairs.first_best(np.abs(reference_lengths - lengths[pairs.candidates]), reference_lengths)
    statistics = {"bleu_reference_length": reference_lengths[nearest]}

    # Every n-gram grows from its group's number, so that groups share none.
    grams = np.repeat(np.concatenate([groups, groups[pairs.candidates]]), lengths)
    log_group_sizes = np.log(np.bincount(groups))[groups]
    similarity = np.zeros(len(pairs.references))
    for order in ORDERS:
        slots = np.zeros(1 << (len(grams) * 3 // 2).bit_length(), np.int32)
        distinct = _lengthen(
            grams, tokens.ids, tokens.bounds, order, slots, np.empty(len(grams) + 1, np.int64)
        )
        frequencies = np.zeros(distinct, np.int32)
        _count_documents(grams, tokens.bounds, pairs.bounds, frequencies, np.full(distinct, -1, np.int32))
        log_frequencies = np.log(np.maximum(frequencies, 1))
        matches, counts = np.zeros(len(groups), np.int64), np.zeros((distinct, 3), np.int32)
        _compare(
            grams, tokens.bounds, pairs.bounds, log_group_sizes, log_frequencies, counts, matches, similarity
        )
        statistics[f"bleu_matches{order}"] = matches
        statistics[f"bleu_ngrams{order}"] = np.maximum(candidate_lengths - order + 1, 0)

    lengths = np.maximum(lengths, 1)
    gap = lengths[pairs.candidates] - lengths[pairs.references]
    repetition = _repetition(tokens.resplit(_WORD.findall), pairs)
    penalties = {
        "cider_d": np.exp(-(gap**2) / 72),
        "cider_r": repetition**0.8 * np.exp(-((gap / lengths[pairs.references]) ** 2)) ** 0.2,
    }
    for name, penalty in penalties.items():
        statistics[name] = (
            10 * pairs.per_item(np.add, similarity / len(ORDERS) * penalty) / np.diff(pairs.bounds)
        )
    return statistics


def _repetition(words: Tokens, pairs: Pairs) -> np.ndarray:
    """CIDEr-R's factor, at most 1, for words used more or less often than in the reference."""
    factors, counts = np.ones(len(pairs.references)), np.zeros((len(words.vocabulary), 2), np.int32)
    _compare_word_counts(words.ids, words.bounds, pairs.candidates, pairs.references, counts, factors)
    return factors


@kernel
def _lengthen(
    grams: np.ndarray, ids: np.ndarray, bounds: np.ndarray, order: int, slots: np.ndarray, keys: np.ndarray
) -> int:
    """Renumber `grams` in place as n-grams one word longer, from 1; 0 marks those that overrun their text."""
    distinct, mask = 1, len(slots) - 1
    for text in range(len(bounds) - 1):
        for position in range(bounds[text], bounds[text + 1]):
            if position + order > bounds[text + 1]:
                grams[position] = 0
                continue
            key = grams[position] * 0x7FFFFFFF + ids[position + order - 1]
            slot = key * _SCATTER >> 32 & mask
            while slots[slot] and keys[slots[slot]] != key:
                slot = (slot + 1) & mask
            if not slots[slot]:
                slots[slot], keys[distinct] = distinct, key
                distinct += 1
            grams[position] = slots[slot]
    return distinct


@kernel
def _count_documents(
    grams: np.ndarray, bounds: np.ndarray, pair_bounds: np.ndarray, frequencies: np.ndarray, seen: np.ndarray
) -> None:
    """Count the items whose references have each n-gram. `seen` holds the last one that did."""
    items = len(pair_bounds) - 1
    for item in range(items):
        for position in range(bounds[items + pair_bounds[item]], bounds[items + pair_bounds[item + 1]]):
            if seen[grams[position]] != item:
                seen[grams[position]] = item
                frequencies[grams[position]] += 1


_IN_CANDIDATE, _IN_REFERENCE, _MOST_IN_A_REFERENCE = range(3)


@kernel
def _compare(
    grams: np.ndarray,
    bounds: np.ndarray,
    pair_bounds: np.ndarray,
    log_group_sizes: np.ndarray,
    log_frequencies: np.ndarray,
    counts: np.ndarray,
    matches: np.ndarray,
    similarity: np.ndarray,
) -> None:
    """Add each item's clipped matches, and each pair's clipped cosine of tf-idf vectors."""
    items = len(pair_bounds) - 1
    for item in range(items):
        candidate_square = 0.0
        for position in range(bounds[item], bounds[item + 1]):
            gram = grams[position]
            if gram:
                rarity = log_group_sizes[item] - log_frequencies[gram]
                # The first n odd numbers add up to n squared.
                candidate_square += (2 * counts[gram, _IN_CANDIDATE] + 1) * rarity * rarity
                counts[gram, _IN_CANDIDATE] += 1
        for pair in range(pair_bounds[item], pair_bounds[item + 1]):
            start, stop = bounds[items + pair], bounds[items + pair + 1]
            for position in range(start, stop):
                counts[grams[position], _IN_REFERENCE] += 1
            product = reference_square = 0.0
            for position in range(start, stop):
                gram = grams[position]
                count, counts[gram, _IN_REFERENCE] = counts[gram, _IN_REFERENCE], 0
                if gram:
                    rarity = log_group_sizes[item] - log_frequencies[gram]
                    shared = min(count, counts[gram, _IN_CANDIDATE])
                    reference_square += count * count * rarity * rarity
                    product += shared * count * rarity * rarity
                    if shared > counts[gram, _MOST_IN_A_REFERENCE]:
                        counts[gram, _MOST_IN_A_REFERENCE] = shared
            if product > 0:
                similarity[pair] += product / (candidate_square * reference_square) ** 0.5
        for position in range(bounds[item], bounds[item + 1]):
            gram = grams[position]
            matches[item] += counts[gram, _MOST_IN_A_REFERENCE]
            counts[gram, _IN_CANDIDATE] = counts[gram, _MOST_IN_A_REFERENCE] = 0


@kernel
def _compare_word_counts(
    ids: np.ndarray,
    bounds: np.ndarray,
    candidates: np.ndarray,
    references: np.ndarray,
    counts: np.ndarray,
    factors: np.ndarray,
) -> None:
    for pair in range(len(candidates)):
        candidate, reference = candidates[pair], references[pair]
        for position in range(bounds[candidate], bounds[candidate + 1]):
            counts[ids[position], _IN_CANDIDATE] += 1
        for position in range(bounds[reference], bounds[reference + 1]):
            counts[ids[position], _IN_REFERENCE] += 1
        log_total, distinct = 0.0, 0
        for position in range(bounds[candidate], bounds[candidate + 1]):
            used, wanted = counts[ids[position], _IN_CANDIDATE], counts[ids[position], _IN_REFERENCE]
            if used:
                log_total += math.log(1 + abs(used - wanted) if wanted else used)
                distinct += 1
                counts[ids[position], _IN_CANDIDATE] = 0
        for position in range(bounds[reference], bounds[reference + 1]):
            counts[ids[position], _IN_REFERENCE] = 0
        if distinct:
            factors[pair] = math.exp(-log_total / distinct)

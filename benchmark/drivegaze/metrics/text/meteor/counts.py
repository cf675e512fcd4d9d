"""METEOR's counts for each item: those of the reference that scores best."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, subkernel
from drivegaze.common.errors import InputError
from drivegaze.common.limits import MAX_MATCHES
from drivegaze.metrics.text.inputs import name_items
from drivegaze.metrics.text.meteor.alignment import BEAM, OFFER, PATH, STEP, mark_forced, search
from drivegaze.metrics.text.meteor.lexicon import Lexicon, lexicon_of
from drivegaze.metrics.text.meteor.matching import BUCKETS, CHAIN, MATCH, match_phrases, match_words
from drivegaze.metrics.text.meteor.normalising import normalised_tokens
from drivegaze.metrics.text.meteor.paraphrases import (
    LONGEST_PHRASE,
    NONE,
    Paraphrases,
    find_phrases,
    paraphrase_table,
)
from drivegaze.metrics.text.pooling import METEOR_COUNTS, pooled
from drivegaze.metrics.text.tokens import Pairs, Tokens

_MOST_MATCHES_PER_WORD_PAIR = 3 + 2 * LONGEST_PHRASE**2
_PAIRS_PER_TASK = 250
# Places in METEOR_COUNTS. The reference's count follows the candidate's.
_LENGTH, _FUNCTION, _MATCHED, _CHUNKS = 0, 2, 4, len(METEOR_COUNTS) - 1


class _Workspace(NamedTuple):
    """Memory for one thread, reused from pair to pair."""

    matches: np.ndarray
    chains: np.ndarray
    synonym_of: np.ndarray
    phrases: np.ndarray
    buckets: np.ndarray
    links: np.ndarray
    cover: np.ndarray
    forced: np.ndarray
    paths: np.ndarray
    used: np.ndarray
    offers: np.ndarray
    steps: np.ndarray


def meteor_statistics(texts: list[str], pairs: Pairs, threads: Executor) -> dict[str, np.ndarray]:
    table = paraphrase_table()
    tokens = normalised_tokens(_as_sent(texts, pairs))
    tasks = np.array_split(np.arange(len(pairs.references)), 1 + len(pairs.references) // _PAIRS_PER_TASK)
    count = partial(_count_pairs, tokens, pairs, lexicon_of(tokens.vocabulary), table)
    counts = np.concatenate(list(threads.map(count, tasks)))
    best = pairs.first_best(-pooled("meteor", dict(zip(METEOR_COUNTS, counts.T, strict=True))))
    return dict(zip(METEOR_COUNTS, counts[best].T, strict=True))


def _as_sent(texts: list[str], pairs: Pairs) -> Iterator[str]:
    """The COCO wrapper drops its field separator, and halves the candidates' double spaces."""
    first_reference = int(pairs.references[0])
    for position, text in enumerate(texts):
        text = text.replace("|||", "")
        yield text.replace("  ", " ") if position < first_reference else text


def _count_pairs(
    tokens: Tokens, pairs: Pairs, lexicon: Lexicon, table: Paraphrases, chosen: np.ndarray
) -> np.ndarray:
    texts = np.stack([pairs.candidates[chosen], pairs.references[chosen]], axis=1)
    longest = int((tokens.bounds[texts + 1] - tokens.bounds[texts]).max())
    space = _Workspace(
        matches=np.empty(min(MAX_MATCHES, _MOST_MATCHES_PER_WORD_PAIR * longest**2), MATCH),
        chains=np.empty(longest, CHAIN),
        synonym_of=np.full(len(tokens.vocabulary), NONE, np.int32),
        phrases=np.empty((2, longest, LONGEST_PHRASE), np.int32),
        buckets=np.full(BUCKETS, NONE, np.int32),
        links=np.empty((longest, LONGEST_PHRASE), np.int32),
        cover=np.empty((2, longest), np.int32),
        forced=np.empty(longest, np.bool_),
        paths=np.empty((2, BEAM), PATH),
        used=np.empty((2, longest // 64 + 1, BEAM), np.int64),
        offers=np.empty(BEAM + 1, OFFER),
        steps=np.empty((longest, BEAM), STEP),
    )
    counts = np.zeros((len(chosen), len(METEOR_COUNTS)), np.int64)
    done = _align_pairs(tokens.ids, tokens.bounds, texts, lexicon, table, space, counts)
    if done < len(chosen):
        raise InputError(
            f"{name_items([texts[done, 0]])}: the candidate and a reference repeat the same words so "
            f"often that METEOR would weigh more than {MAX_MATCHES:,} matches. Shorten the reference."
        )
    return counts


@kernel
def _align_pairs(
    ids: np.ndarray,
    bounds: np.ndarray,
    texts: np.ndarray,
    lexicon: Lexicon,
    table: Paraphrases,
    space: _Workspace,
    counts: np.ndarray,
) -> int:
    """Fill `counts`, stopping at a pair with too many matches. Returns the number of pairs done."""
    matches = space.matches
    for pair in range(len(texts)):
        candidate = ids[bounds[texts[pair, 0]] : bounds[texts[pair, 0] + 1]]
        reference = ids[bounds[texts[pair, 1]] : bounds[texts[pair, 1] + 1]]
        words, chains = (candidate, reference), space.chains[: len(reference)]
        found, equal = match_words(
            candidate,
            reference,
            lexicon.stems,
            lexicon.synonyms,
            lexicon.synonym_bounds,
            space.synonym_of,
            matches,
            chains,
        )
        if not equal:
            phrases = space.phrases[0][: len(candidate)], space.phrases[1][: len(reference)]
            for side in range(2):
                find_phrases(
                    words[side], lexicon.spellings, lexicon.spelling_bounds, table.slots, phrases[side]
                )
            for side in range(2):
                found = match_phrases(
                    phrases[1 - side],
                    phrases[side],
                    side == 0,
                    table.slots,
                    table.entries,
                    space.buckets,
                    space.links,
                    matches,
                    chains,
                    found,
                )
        if found > len(matches):
            return pair
        mark_forced(matches, chains, len(candidate), space.cover, space.forced)
        place, chunks = search(
            matches, chains, space.forced, space.paths, space.used, space.offers, space.steps
        )
        _tally(words, lexicon.is_function, matches, space.steps, place, chunks, counts[pair])
    return len(texts)


@subkernel
def _tally(
    words: tuple[np.ndarray, np.ndarray],
    is_function: np.ndarray,
    matches: np.ndarray,
    steps: np.ndarray,
    place: int,
    chunks: int,
    counts: np.ndarray,
) -> None:
    """Count the words of both sides, and those that the path ending at `place` matched."""
    unmatched = 0
    for side in range(2):
        counts[_LENGTH + side] = len(words[side])
        unmatched += len(words[side])
        for word in words[side]:
            counts[_FUNCTION + side] += is_function[word]
    for j in range(len(words[1]) - 1, -1, -1):
        place, taken = steps[j, place].parent, steps[j, place].match
        if taken != NONE:
            match = matches[taken]
            for side in range(2):
                start, length = (j, match.reference_length) if side else (match.start, match.length)
                unmatched -= length
                for position in range(start, start + length):
                    counts[_MATCHED + 4 * match.stage + 2 * is_function[words[side][position]] + side] += 1
    # A pair that matches wholly in one chunk is not fragmented at all.
    counts[_CHUNKS] = 0 if chunks == 1 and unmatched == 0 else chunks

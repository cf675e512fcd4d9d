"""Every way in which words of a candidate may match words of a reference.

The order of the list matters: the alignment search breaks its ties by it.
"""

import numpy as np

from drivegaze.common.compiled import subkernel
from drivegaze.metrics.text.meteor.paraphrases import LONGEST_PHRASE, NONE

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
# The matches at one reference position form a chain; `start` and `length` are the candidate's.
MATCH = np.dtype(
    [
        ("next", np.int32),
        ("start", np.int32),
        ("length", np.int8),
        ("reference_length", np.int8),
        ("stage", np.int8),
    ],
    align=True,
)
CHAIN = np.dtype([("first", np.int32), ("last", np.int32)])
BUCKETS = 1 << 12


@subkernel
def match_words(
    candidate: np.ndarray,
    reference: np.ndarray,
    stems: np.ndarray,
    synonyms: np.ndarray,
    synonym_bounds: np.ndarray,
    synonym_of: np.ndarray,
    matches: np.ndarray,
    chains: np.ndarray,
) -> tuple[int, bool]:
    """Start the list with the one-word matches. Returns their number, and whether the texts are equal."""
    equal = len(candidate) == len(reference)
    for j in range(len(reference)):
        equal = equal and candidate[j] == reference[j]
    count = 0
    for j in range(len(reference)):
        word = reference[j]
        chains[j].first = NONE
        for k in range(synonym_bounds[word], synonym_bounds[word + 1]):
            synonym_of[synonyms[k]] = word
        for stage in range(STEM if equal else PARAPHRASE):
            for i in range(len(candidate)):
                other = candidate[i]
                if stage == EXACT:
                    related = other == word
                elif stage == STEM:
                    related = stems[other] == stems[word] and other != word
                else:
                    related = synonym_of[other] == word
                if related:
                    count = _append(matches, chains, count, i, 1, j, 1, stage)
        if count > len(matches):
            break
    return count, equal


@subkernel
def match_phrases(
    source: np.ndarray,
    target: np.ndarray,
    from_reference: bool,
    slots: np.ndarray,
    entries: np.ndarray,
    buckets: np.ndarray,
    links: np.ndarray,
    matches: np.ndarray,
    chains: np.ndarray,
    count: int,
) -> int:
    """Add a match wherever a paraphrase of a phrase in one text occurs in the other.

    `source` and `target` come from `find_phrases`. `buckets` is all NONE before and after.
    """
    for place in range(len(target) - 1, -1, -1):
        for extra in range(LONGEST_PHRASE):
            if target[place, extra] == NONE:
                break
            bucket = target[place, extra] & BUCKETS - 1
            links[place, extra], buckets[bucket] = buckets[bucket], place * LONGEST_PHRASE + extra
    for start in range(len(source)):
        for length in range(1, LONGEST_PHRASE + 1):
            phrase = source[start, length - 1]
            if phrase == NONE or count > len(matches):
                break
            for entry in range(slots[phrase].start, slots[phrase].stop):
                occurrence = buckets[entries[entry] & BUCKETS - 1]
                while occurrence != NONE:
                    place, extra = occurrence // LONGEST_PHRASE, occurrence % LONGEST_PHRASE
                    occurrence = links[place, extra]
                    if target[place, extra] != entries[entry]:
                        continue
                    if from_reference:
                        count = _append(matches, chains, count, place, extra + 1, start, length, PARAPHRASE)
                    else:
                        count = _append(matches, chains, count, start, length, place, extra + 1, PARAPHRASE)
    for bucket in range(BUCKETS):
        buckets[bucket] = NONE
    return count


@subkernel
def _append(
    matches: np.ndarray,
    chains: np.ndarray,
    count: int,
    i: int,
    length: int,
    j: int,
    reference_length: int,
    stage: int,
) -> int:
    """Matches that do not fit are only counted."""
    if count < len(matches):
        match, chain = matches[count], chains[j]
        match.next, match.start, match.stage = NONE, i, stage
        match.length, match.reference_length = length, reference_length
        if chain.first == NONE:
            chain.first = count
        else:
            matches[chain.last].next = count
        chain.last = count
    return count + 1

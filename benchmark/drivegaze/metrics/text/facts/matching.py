"""Joins a text's mentions of one thing, and pairs the things of two texts."""

import numpy as np

from drivegaze.common.compiled import kernel, subkernel
from drivegaze.metrics.text.facts.lexicon import IS_NEW, IS_PLURAL, PRESENCE, SENTENCE, SIDE, THING, Meanings
from drivegaze.metrics.text.facts.mentions import DRIVER, read_mentions


@kernel
def read_things(
    terms: np.ndarray,
    bounds: np.ndarray,
    meanings: Meanings,
    mentions: np.ndarray,
    state: np.ndarray,
    thing_bounds: np.ndarray,
) -> np.ndarray:
    """A row for each thing that a text states a fact of. `mentions` and `state` are scratch room."""
    things, end = np.zeros(mentions.shape, mentions.dtype), 0
    for text in range(len(bounds) - 1):
        start, count = end, read_mentions(terms[bounds[text] : bounds[text + 1]], meanings, mentions, state)
        if end + count > len(things):
            things = _doubled(things)
        for row in range(DRIVER, count):
            if _shared(mentions, row, mentions, row, meanings) == 0:
                continue
            same = end - 1
            while same >= start and not _is_same(things, same, mentions, row, meanings):
                same -= 1
            if same < start:
                same, end = end, end + 1
            else:
                mentions[row, IS_PLURAL] &= things[same, IS_PLURAL]
                if meanings.is_a[things[same, THING], mentions[row, THING]]:
                    mentions[row, THING] = things[same, THING]  # the more exact name stays
            for column in range(things.shape[1]):
                if column < PRESENCE or things[same, column] <= 0 < abs(mentions[row, column]):
                    things[same, column] = mentions[row, column]
        thing_bounds[text + 1] = end
    return things[:end]


@subkernel
def _doubled(rows: np.ndarray) -> np.ndarray:
    more = np.zeros((2 * len(rows), rows.shape[1]), rows.dtype)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            more[row, column] = rows[row, column]
    return more


@kernel
def pair_things(
    things: np.ndarray,
    bounds: np.ndarray,
    candidates: np.ndarray,
    references: np.ndarray,
    meanings: Meanings,
    partners: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count the facts of each pair of texts: shared, the candidate's, the reference's.

    Things pair off one to one, those that share most first. `partners` is left with the row of each one's.
    """
    for pair in range(len(candidates)):
        ours = range(bounds[candidates[pair]], bounds[candidates[pair] + 1])
        theirs = range(bounds[references[pair]], bounds[references[pair] + 1])
        most = 0
        for side, rows in enumerate((ours, theirs)):
            for row in rows:
                partners[row], own = -1, _shared(things, row, things, row, meanings)
                counts[pair, 1 + side] += own
                most = max(most, own)
        for shared in range(most, 0, -1):
            for one in ours:
                for other in theirs:
                    is_free = partners[one] < 0 and partners[other] < 0
                    if is_free and _shared(things, one, things, other, meanings) == shared:
                        partners[one], partners[other] = other, one
                        counts[pair, 0] += shared


@subkernel
def _shared(ours: np.ndarray, one: int, theirs: np.ndarray, other: int, meanings: Meanings) -> int:
    """The number of facts that two rows share; -1 if they differ in their thing, or conflict."""
    thing, other_thing = ours[one, THING], theirs[other, THING]
    is_related = meanings.is_a[thing, other_thing] or meanings.is_a[other_thing, thing]
    if not is_related or ours[one, PRESENCE] != theirs[other, PRESENCE]:
        return -1
    count = 0 if meanings.things[thing].implied or meanings.things[other_thing].implied else 1
    for column in range(SIDE, ours.shape[1]):
        value, other_value = ours[one, column], theirs[other, column]
        if value and other_value:
            if value == other_value:
                count += 1
            elif value == -other_value or min(value, other_value) > 0:
                return -1
    return count


@subkernel
def _is_same(things: np.ndarray, known: int, mentions: np.ndarray, row: int, meanings: Meanings) -> bool:
    """Whether a mention is of a known thing: one says all that the other does, or it refers back to it."""
    shared = _shared(things, known, mentions, row, meanings)
    if shared < 0:
        return False
    own = min(
        _shared(things, known, things, known, meanings), _shared(mentions, row, mentions, row, meanings)
    )
    return shared == own or (
        mentions[row, SENTENCE] != things[known, SENTENCE]
        and not (mentions[row, IS_NEW] or mentions[row, IS_PLURAL] or things[known, IS_PLURAL])
    )

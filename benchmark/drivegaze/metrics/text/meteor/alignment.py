"""The choice among the matches: a beam search along the reference.

METEOR's search is approximate and its scores depend on that, so the width of the beam, the
tie-breaking and the odd way of counting distance are all part of the metric's definition.
"""

import numpy as np

from drivegaze.common.compiled import subkernel
from drivegaze.metrics.text.meteor.matching import EXACT
from drivegaze.metrics.text.meteor.paraphrases import NONE

BEAM = 40
# A path's cost is its closed chunks less this much for each unit of gain; distance breaks ties.
_GAIN = 1 << 32
# `end` is the candidate position after the open chunk; `resume` is the next free reference position.
PATH = np.dtype([("cost", np.int64), ("distance", np.int64), ("end", np.int32), ("resume", np.int32)])
STEP = np.dtype([("parent", np.int32), ("match", np.int32)])
OFFER = np.dtype([("cost", np.int64), ("distance", np.int64), ("parent", np.int32), ("match", np.int32)])


@subkernel
def mark_forced(
    matches: np.ndarray, chains: np.ndarray, candidate_length: int, cover: np.ndarray, forced: np.ndarray
) -> None:
    """Mark the reference positions with a match that shares no word with another. Every path takes it."""
    for i in range(candidate_length):
        cover[0, i] = 0
    for j in range(len(chains)):
        cover[1, j] = 0
    for j in range(len(chains)):
        option = chains[j].first
        while option != NONE:
            match = matches[option]
            for extra in range(match.length):
                cover[0, match.start + extra] += 1
            for extra in range(match.reference_length):
                cover[1, j + extra] += 1
            option = match.next
    for j in range(len(chains)):
        forced[j] = chains[j].first != NONE
        if forced[j]:
            match = matches[chains[j].first]
            for extra in range(match.length):
                forced[j] &= cover[0, match.start + extra] == 1
            for extra in range(match.reference_length):
                forced[j] &= cover[1, j + extra] == 1


@subkernel
def search(
    matches: np.ndarray,
    chains: np.ndarray,
    forced: np.ndarray,
    paths: np.ndarray,
    used: np.ndarray,
    offers: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int]:
    """Return the best path's place in the last beam, and its chunks.

    `paths` and `used` (a bit per candidate word) hold two beams in turn. `steps[j, k]` records how
    the k-th best path got past reference position j.
    """
    beam, next_beam, beam_used, next_used = paths[0], paths[1], used[0], used[1]
    beam[0].cost, beam[0].distance, beam[0].end, beam[0].resume = 0, 0, NONE, 0
    for block in range(len(beam_used)):
        beam_used[block, 0] = 0
    size = 1
    for j in range(len(chains)):
        size = _expand(beam[:size], beam_used, j, matches, chains[j].first, forced[j], offers)
        for block in range(len(beam_used)):
            for place in range(size):
                next_used[block, place] = beam_used[block, offers[place].parent]
        for place in range(size):
            offer, path = offers[place], next_beam[place]
            steps[j, place].parent, steps[j, place].match = offer.parent, offer.match
            path.cost, path.distance = offer.cost, offer.distance
            if offer.match == NONE:
                parent = beam[offer.parent]
                path.end, path.resume = parent.end if parent.resume > j else NONE, parent.resume
            else:
                match = matches[offer.match]
                path.end, path.resume = match.start + match.length, j + match.reference_length
                for i in range(match.start, path.end):
                    next_used[i >> 6, place] |= 1 << (i & 63)
        beam, next_beam, beam_used, next_used = next_beam, beam, next_used, beam_used

    best = 0
    for place in range(size):
        path, leader = beam[place], beam[best]
        path.cost += path.end != NONE
        if path.cost < leader.cost or (path.cost == leader.cost and path.distance < leader.distance):
            best = place
    return best, beam[best].cost % _GAIN


@subkernel
def _expand(
    beam: np.ndarray,
    used: np.ndarray,
    j: int,
    matches: np.ndarray,
    first: int,
    forced: bool,
    offers: np.ndarray,
) -> int:
    """Rank the ways past reference position j into `offers`, and return how many are kept."""
    kept = 0
    for parent in range(len(beam) if first != NONE else 0):
        path = beam[parent]
        option = first if path.resume <= j else NONE
        while option != NONE:
            match = matches[option]
            clash = used[match.start >> 6, parent] >> (match.start & 63) & 1
            for i in range(match.start + 1, match.start + match.length):
                clash |= used[i >> 6, parent] >> (i & 63) & 1
            if not clash:
                gain = 2 if match.stage == EXACT else (match.length >> 1) + (match.reference_length >> 1)
                cost = path.cost - gain * _GAIN + ((path.end != NONE) & (path.end != match.start))
                # An optional match's distance is charged to the path's later options, not to itself.
                before = path.distance
                path.distance += abs(j - match.start)
                kept = _rank(offers, kept, cost, path.distance if forced else before, parent, option)
            option = match.next
    # Leaving the word out is mostly worse, so ranking it last saves moving offers about.
    for parent in range(0 if forced else len(beam)):
        path = beam[parent]
        kept = _rank(
            offers, kept, path.cost + ((path.end != NONE) & (path.resume <= j)), path.distance, parent, NONE
        )
    return kept


@subkernel
def _rank(offers: np.ndarray, kept: int, cost: int, distance: int, parent: int, match: int) -> int:
    """Insert by cost, distance, parent and arrival. The row after the beam takes whatever falls out."""
    place = kept
    while place > 0:
        rival = offers[place - 1]
        farther = distance + (rival.parent <= parent) > rival.distance
        if cost + farther > rival.cost:
            break
        offers[place] = rival
        place -= 1
    offer = offers[place]
    offer.cost, offer.distance, offer.parent, offer.match = cost, distance, parent, match
    return kept + (kept < BEAM)

"""The choice among the matches: a beam search along the reference.

METEOR's search is approximate and its scores depend on that, so the width of the beam, the
tie-breaking and the odd way of counting distance are all part of the metric's definition.
"""

import numpy as np

from drivegaze.metrics.text.meteor.matching import EXACT
from drivegaze.metrics.text.meteor.paraphrases import NONE
from drivegaze.metrics.text.tokens import subkernel

BEAM = 40
# A path's cost is its closed chunks less this much for each unit of gain; distance breaks ties.
_GAIN = 1 << 32
# `end` is the candidate position after the open chunk; `resume` is the next free reference position.
PATH = np.dtype([("cost", np.int64), ("distance", np.int64), ("end", np.int32), ("resume", np.int32)])
STEP = np.dtype([("parent", np.int32), ("match", np.int32)])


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
    steps: np.ndarray,
) -> tuple[int, int]:
    """Return the best path's place in the last beam, and its chunks.

    `paths` and `used` (a bit per candidate word) hold two beams in turn. `steps[j, k]` records how
    the k-th best path got past reference position j.
    """
    first = paths[0, 0]
    first.cost, first.distance, first.end, first.resume = 0, 0, NONE, 0
    for block in range(used.shape[2]):
        used[0, 0, block] = 0
    size = 1
    for j in range(len(chains)):
        old, new, kept = j & 1, ~j & 1, 0
        for parent in range(size):
            path = paths[old, parent]
            distance = path.distance
            option = chains[j].first if path.resume <= j else NONE
            while True:
                taken = option
                if taken == NONE:  # last of all, the path may leave this word out
                    cost = path.cost + (path.end != NONE and path.resume <= j)
                    offered = distance
                else:
                    match = matches[taken]
                    option = match.next
                    clashes = 0
                    for i in range(match.start, match.start + match.length):
                        clashes |= used[old, parent, i >> 6] >> (i & 63) & 1
                    if clashes:
                        continue
                    gain = 2 if match.stage == EXACT else (match.length >> 1) + (match.reference_length >> 1)
                    cost = path.cost - gain * _GAIN + (path.end != NONE and path.end != match.start)
                    # An optional match's distance is charged to the later options, not to itself.
                    offered = distance
                    distance += abs(j - match.start)
                    if forced[j]:
                        offered = distance

                place = kept
                while place:
                    rival = paths[new, place - 1]
                    if rival.cost < cost or (rival.cost == cost and rival.distance <= offered):
                        break
                    if place < BEAM:
                        paths[new, place].cost, paths[new, place].distance = rival.cost, rival.distance
                        steps[j, place] = steps[j, place - 1]
                    place -= 1
                if place < BEAM:
                    paths[new, place].cost, paths[new, place].distance = cost, offered
                    steps[j, place].parent, steps[j, place].match = parent, taken
                    kept += kept < BEAM
                if taken == NONE or forced[j]:
                    break

        size = kept
        for place in range(size):
            step, path = steps[j, place], paths[new, place]
            before = paths[old, step.parent]
            for block in range(used.shape[2]):
                used[new, place, block] = used[old, step.parent, block]
            if step.match == NONE:
                path.end, path.resume = before.end if before.resume > j else NONE, before.resume
            else:
                match = matches[step.match]
                path.end, path.resume = match.start + match.length, j + match.reference_length
                for i in range(match.start, path.end):
                    used[new, place, i >> 6] |= 1 << (i & 63)

    last, best = len(chains) & 1, 0
    for place in range(size):
        path, leader = paths[last, place], paths[last, best]
        path.cost += path.end != NONE
        if path.cost < leader.cost or (path.cost == leader.cost and path.distance < leader.distance):
            best = place
    return best, paths[last, best].cost % _GAIN

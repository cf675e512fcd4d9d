"""Cutting a signal into straight lines by PELT (Killick, Fearnhead and Eckley, 2012)."""

import numpy as np

from drivegaze.common.compiled import kernel


def segment_ends(signal: np.ndarray, penalty: float, shortest: int, jump: int, longest: int) -> np.ndarray:
    """One past the last sample of each segment. Cuts fall on multiples of `jump`.

    A segment costs `penalty` plus the squared residuals of a line through it. This is the search of
    `ruptures.Pelt` with its linear model, but each cost comes from running sums, not from a fit.
    PELT alone takes quadratic time on a signal that never changes, so no segment is over `longest`.
    """
    centred = signal - signal.mean()
    terms = np.stack([centred, centred**2, centred * np.arange(len(signal))], axis=1)
    sums = np.concatenate([np.zeros((1, 3)), terms.cumsum(axis=0)])
    ends = np.append(np.arange(0, len(signal), jump), len(signal))
    previous = _search(sums, ends, float(penalty), shortest, longest)
    chosen = [len(ends) - 1]
    while previous[chosen[-1]]:
        chosen.append(previous[chosen[-1]])
    return ends[chosen[::-1]]


@kernel
def _search(sums: np.ndarray, ends: np.ndarray, penalty: float, shortest: int, longest: int) -> np.ndarray:
    """For each possible end, the cut before it in the best segmentation up to there."""
    best, previous = np.zeros(ends.size), np.zeros(ends.size, np.int64)
    candidates, totals = np.empty(ends.size, np.int64), np.empty(ends.size)
    count = admitted = 0
    for end in range(1, ends.size):
        while admitted < end and ends[end] - ends[admitted] >= shortest:
            if admitted == 0 or ends[admitted] >= shortest:
                candidates[count] = admitted
                count += 1
            admitted += 1
        for i in range(count):
            totals[i] = best[candidates[i]] + _residuals(sums, ends[candidates[i]], ends[end]) + penalty
            if i == 0 or totals[i] < best[end]:
                best[end], previous[end] = totals[i], candidates[i]
        kept = 0
        for i in range(count):
            # With a higher total, a cut can never be the best again.
            if totals[i] <= best[end] + penalty and ends[end] - ends[candidates[i]] < longest:
                candidates[kept] = candidates[i]
                kept += 1
        count = kept
    return previous


@kernel
def _residuals(sums: np.ndarray, start: int, stop: int) -> float:
    length = float(stop - start)
    total = sums[stop, 0] - sums[start, 0]
    covariation = sums[stop, 2] - sums[start, 2] - total * (start + stop - 1) / 2
    explained = 12 * covariation**2 / (length * (length**2 - 1))
    return sums[stop, 1] - sums[start, 1] - total**2 / length - explained

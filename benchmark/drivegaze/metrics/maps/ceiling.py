"""The point metrics of each observer's fixations against the map that the other observers give."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import vector_kernel
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.points import BORJI_STEPS, rank_in_pool
from drivegaze.metrics.maps.truth import Chance

CEILING_KEYS = ("nss", "auc", "auc_judd", "auc_borji", "sauc", "ig")
_MOST_HELD_OUT = 100  # fixations of one frame, when settings are chosen
_FEW_LIMITS = 24  # up to which comparing is quicker than sorting


class Smoothing(NamedTuple):
    """The others' map is a Gaussian of `sigma` pixels at each of their fixations, plus the baseline map,
    which counts for as much as `baseline_weight` fixations.
    """

    sigma: float
    baseline_weight: float


class Gaze(NamedTuple):
    """The fixations of one frame, in whole pixels inside it."""

    rows: np.ndarray
    columns: np.ndarray
    observers: np.ndarray
    shape: tuple[int, int]


def information_gains(gaze: Gaze, chance: Chance, sigmas: Sequence[float], weights: np.ndarray) -> np.ndarray:
    """A frame's information gain for each sigma and baseline weight, from some of its fixations."""
    rows, columns, observers, (height, width) = gaze
    held = slice(None, None, math.ceil(len(rows) / _MOST_HELD_OUT))
    is_other = observers[held, None] != observers
    baseline = chance.baseline[rows[held] * width + columns[held], None]
    gains = []
    for sigma in sigmas:
        bells = _bell(rows[held, None], rows, height, sigma) * _bell(
            columns[held, None], columns, width, sigma
        )
        mass = (bells * is_other).sum(axis=1, keepdims=True) + weights * baseline
        density = mass / (is_other.sum(axis=1, keepdims=True) + weights)
        gains.append(np.log2((density + EPSILON) / (baseline + EPSILON)).mean(axis=0))
    return np.array(gains)


def score_observers(gaze: Gaze, chance: Chance, smoothing: Smoothing) -> np.ndarray:
    """The `CEILING_KEYS` of a frame. As for a model, every fixation counts alike."""
    *means, alarm_rates = np.concatenate(list(_by_observer(gaze, chance, smoothing)), axis=1)
    nss, auc, auc_borji, sauc, ig = np.mean(means, axis=1)
    # One curve for all, since the curve of a single fixation would flatter the ceiling.
    thresholds, repeats = np.unique(alarm_rates, return_counts=True)
    hit_rates = np.cumsum(repeats) / repeats.sum()
    auc_judd = np.trapezoid([0, *hit_rates, 1], [0, *thresholds, 1])
    return np.array([nss, auc, auc_judd, auc_borji, sauc, ig])


def _by_observer(gaze: Gaze, chance: Chance, smoothing: Smoothing) -> Iterator[np.ndarray]:
    """For each observer's fixations: NSS, AUC, AUC-Borji, sAUC, information gain and false-alarm rate.

    Leaving an observer out changes the map only around their fixations, so the map of everyone is
    sorted and summed once, and corrected within that window.
    """
    rows, columns, observers, shape = gaze
    down, across = (
        _bell(places[:, None], np.arange(side), side, smoothing.sigma)
        for places, side in zip((rows, columns), shape, strict=True)
    )
    blurred, prior = _blurred(down, across), smoothing.baseline_weight * chance.baseline.reshape(shape)
    image = blurred + prior
    ordered, squares, pixels = np.sort(image, axis=None), np.einsum("ij,ij", image, image), image.size
    ends = [(image.min(axis=axis), image.max(axis=axis)) for axis in (1, 0)]
    for observer in np.unique(observers):
        own = observers == observer
        window = _reach(down[own]), _reach(across[own])
        before = image[window].copy()
        after = blurred[window] - _blurred(down[own, window[0]].copy(), across[own, window[1]].copy())
        after = image[window] = after.clip(0) + prior[window]
        values = image[rows[own], columns[own]]
        pool_ranks = rank_in_pool(image.ravel(), rows[own] * shape[1] + columns[own], chance)
        image[window] = before

        total = np.count_nonzero(~own) + smoothing.baseline_weight
        variance = (squares - np.einsum("ij,ij", before, before) + np.einsum("ij,ij", after, after)) / pixels
        nss = (values - total / pixels) / math.sqrt(variance - (total / pixels) ** 2)
        outside = [
            part
            for pair, span in zip(ends, window, strict=True)
            for end in pair
            for part in (end[: span.start], end[span.stop :])
        ]
        extremes = np.concatenate([*outside, [after.min(), after.max()]])
        lowest, step = extremes.min(), np.ptp(extremes) / BORJI_STEPS
        levels = np.append(lowest + step * np.arange(BORJI_STEPS), [extremes.max(), np.inf])
        level = levels.searchsorted(values, "right")
        limits = np.concatenate([values, np.nextafter(values, np.inf), levels[level - 1], levels[level]])
        counts = ordered.searchsorted(limits) - _count_below(before, limits) + _count_below(after, limits)
        below, up_to, below_level, up_to_level = counts.reshape(4, -1)
        baseline = prior[rows[own], columns[own]] / smoothing.baseline_weight
        yield np.array(
            [
                nss,
                (below + up_to) / 2 / pixels,
                (below_level + up_to_level) / 2 / pixels,
                pool_ranks,
                np.log2((values / total + EPSILON) / (baseline + EPSILON)),
                (pixels - 1 - below) / (pixels - 1),
            ]
        )


@vector_kernel
def _blurred(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """`down.T @ across`, most of whose terms are zero. BLAS would keep a core spinning between frames."""
    image = np.zeros((down.shape[1], across.shape[1]))
    for point in range(len(down)):
        line = across[point]
        for y in range(len(image)):
            weight, row = down[point, y], image[y]
            if weight != 0:
                for x in range(line.size):
                    row[x] += weight * line[x]
    return image


def _reach(lines: np.ndarray) -> slice:
    touched = np.flatnonzero(lines.any(axis=0))
    return slice(touched[0], touched[-1] + 1)


def _count_below(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    if len(limits) > _FEW_LIMITS:
        return np.sort(values, axis=None).searchsorted(limits)
    return np.array([np.count_nonzero(values < limit) for limit in limits])


def _bell(centres: np.ndarray, places: np.ndarray, side: int, sigma: float) -> np.ndarray:
    """The Gaussian of each centre at each place, mirrored at the edges as scipy.ndimage does."""
    folded = _folded_bell(side, sigma)
    return folded[centres - places] + folded[centres + places + 1]


@lru_cache
def _folded_bell(side: int, sigma: float) -> np.ndarray:
    radius = int(4 * sigma + 0.5)
    offsets = np.arange(-radius, radius + 1)
    bell = np.exp(-((offsets / sigma) ** 2) / 2)
    return np.bincount(offsets % (2 * side), bell / bell.sum(), 2 * side)

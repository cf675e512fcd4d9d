"""The default protocol's metrics at fixations."""

import numpy as np

from drivegaze.common.compiled import kernel, log, subkernel, take
from drivegaze.metrics.maps.bins import BELOW, TIED, sort_together
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.formulas import (
    AUC,
    AUC_BORJI,
    AUC_JUDD,
    IG,
    LN2,
    NSS,
    SAUC,
    Moments,
)
from drivegaze.metrics.maps.truth import Chance, Fixated

BORJI_STEPS = 10


@subkernel
def score_points(
    out: np.ndarray,
    image: np.ndarray,
    frame: int,
    standings: np.ndarray,
    pool_ranks: np.ndarray,
    below_level: np.ndarray,
    shape: Moments,
    fixated: Fixated,
) -> None:
    """Fill the point metrics of one frame, given how its fixated pixels rank in the map and the pool.

    `below_level[k]` counts the pixels under Borji level k, for k from 0 to one past the top.
    """
    start, end = fixated.bounds[frame], fixated.bounds[frame + 1]
    pixels, repeats = fixated.pixels[start:end], fixated.repeats[start:end]
    count = height = cross_log = rank = level_rank = pool_rank = 0.0
    for i in range(pixels.size):
        value = np.float64(image[pixels[i]])
        level = borji_level(value, shape)
        count += repeats[i]
        height += repeats[i] * (value - shape.lowest)
        cross_log += repeats[i] * log(value * shape.per_total + EPSILON)
        rank += repeats[i] * (standings[i, BELOW] + standings[i, TIED] / 2)
        level_rank += repeats[i] * (below_level[level] + below_level[level + 1]) / 2
        pool_rank += repeats[i] * pool_ranks[i]
    out[NSS] = (height / count - shape.mean) * shape.per_deviation
    out[AUC] = rank / count / shape.pixels
    out[AUC_JUDD] = _judd(repeats, standings, count, shape.pixels)
    out[AUC_BORJI] = level_rank / count / shape.pixels
    out[SAUC] = pool_rank / count
    out[IG] = (cross_log / count - fixated.baseline_log[frame]) / LN2


@kernel
def count_below_levels(values: np.ndarray, counts: np.ndarray, shape: Moments) -> np.ndarray:
    """`below_level`, from how many pixels have each value."""
    below_level = np.zeros(BORJI_STEPS + 2)
    for i in range(values.size):
        if counts[i]:
            below_level[borji_level(values[i], shape) + 1] += counts[i]
    for level in range(1, below_level.size):
        below_level[level] += below_level[level - 1]
    return below_level


@subkernel
def borji_level(value: float, shape: Moments) -> int:
    span = shape.highest - shape.lowest
    return int(BORJI_STEPS * (np.float64(value) - shape.lowest) / span) if span else 0


@kernel
def rank_in_pool(image: np.ndarray, pixels: np.ndarray, chance: Chance) -> np.ndarray:
    """The share of the pool that each pixel outranks; NaN with no pool."""
    others, repeats, ranks = take(image, chance.pool_pixels), chance.pool_repeats, np.empty(pixels.size)
    for i in range(pixels.size):
        value, zero = image[pixels[i]], np.int32(0)
        halves = zero  # 32 bits throughout, for twice the vector lanes
        for j in range(others.size):
            repeat = repeats[j]
            halves = np.int32(
                halves + (repeat if others[j] < value else zero) + (repeat if others[j] <= value else zero)
            )
        ranks[i] = halves / (2 * chance.pool_size)
    return ranks


@subkernel
def _judd(repeats: np.ndarray, standings: np.ndarray, count: float, pixels: float) -> float:
    at_least, weights = np.empty(repeats.size, np.uint64), np.empty(repeats.size)
    for i in range(repeats.size):
        at_least[i], weights[i] = pixels - standings[i, BELOW], repeats[i]
    sort_together(at_least, weights)
    area = hits = last_hit_rate = last_alarm_rate = 0.0
    for i in range(repeats.size):
        hits += weights[i]
        if i + 1 == repeats.size or at_least[i + 1] != at_least[i]:
            alarm_rate = (np.int64(at_least[i]) - (i + 1)) / (pixels - repeats.size)
            area += (alarm_rate - last_alarm_rate) * (hits / count + last_hit_rate) / 2
            last_hit_rate, last_alarm_rate = hits / count, alarm_rate
    return area + 1 - last_alarm_rate

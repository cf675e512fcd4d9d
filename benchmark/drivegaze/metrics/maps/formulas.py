"""The 14 metrics of the default protocol, each written once.

The truth arrives as its *support*: the entries where it is above zero, with their probability
`mass`. An entry is one pixel, or all the pixels of one 8-bit level, which `sizes` then counts.
"""

import math
from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.compiled import EPSILON, kernel, log, vector_kernel
from drivegaze.metrics.maps.ranks import BELOW, TIED, sort_together

KLD, CC, SIM, ZERO_MASS, NSS_DENSITY, AUC_DENSITY, SAUC_DENSITY, IG_DENSITY = range(8)
NSS, AUC, AUC_JUDD, AUC_BORJI, SAUC, IG = range(8, 14)
BLANK = 14  # a column after the metrics: 1 if the prediction is zero everywhere
BORJI_STEPS = 10
LN2 = math.log(2)


class Moments(NamedTuple):
    """What turns a prediction's values into probabilities and z-scores."""

    pixels: float
    lowest: float
    highest: float
    mean: float  # of (value - lowest), which keeps the digits of a map that sits on a large offset
    per_deviation: float  # 0 for a constant map
    per_total: float  # 0 for a blank map


@vector_kernel
def moments(values: np.ndarray, sizes: np.ndarray | None, lowest: float, highest: float) -> Moments:
    pixels = total = squares = 0.0
    for i in range(values.size):
        size, value = 1.0 if sizes is None else sizes[i], _above(values[i], lowest)
        pixels += size
        total += size * value
        squares += size * value * value
    mean = total / pixels
    per_deviation = 1 / math.sqrt(squares / pixels - mean * mean) if highest > lowest else 0.0
    per_total = 1 / (total + lowest * pixels) if highest > 0 else 0.0
    return Moments(pixels, lowest, highest, mean, per_deviation, per_total)


@kernel
def _above(value: float, lowest: float) -> float:
    """Compiled strictly, so that no caller's reordering moves the subtraction out of its sum."""
    return np.float64(value) - lowest


@vector_kernel
def truth_terms(mass: np.ndarray, sizes: np.ndarray | None, pixels: int) -> tuple[float, float]:
    """Return sum(q ln q), and the truth's standard deviation over its mean."""
    covered = self_log = squares = 0.0
    for i in range(mass.size):
        size = 1.0 if sizes is None else sizes[i]
        q = mass[i] / max(size, 1.0)
        covered += size
        self_log += mass[i] * log(q + 1e-300)
        squares += size * _above(q, 1 / pixels) ** 2
    return self_log, math.sqrt(squares * pixels + (pixels - covered) / pixels)


@kernel
def log_probability(value: float, shape: Moments) -> float:
    return log(value * shape.per_total + EPSILON)


@vector_kernel
def score_density(
    out: np.ndarray,
    mass: np.ndarray,
    values: np.ndarray,
    logs: np.ndarray | None,
    shape: Moments,
    self_log: float,
    variation: float,
    baseline_log: float,
) -> None:
    """Fill the map metrics but the two AUCs, from the prediction's `values` on the support."""
    cross_log = overlap = height = on_zero = 0.0
    for i in range(mass.size):
        q, value = mass[i], np.float64(values[i])
        cross_log += q * (log_probability(value, shape) if logs is None else logs[i])
        predicted = value * shape.per_total
        overlap += q if q < predicted else predicted
        height += q * _above(value, shape.lowest)
        on_zero += q if value == 0 else 0.0
    # Splitting ln(e + q / (p + e)) in two drops less than 1e-15, and lets models share sum(q ln q).
    out[KLD] = self_log - cross_log
    out[SIM] = overlap
    out[BLANK] = shape.per_total == 0
    out[ZERO_MASS] = on_zero
    out[NSS_DENSITY] = (height - shape.mean) * shape.per_deviation
    out[CC] = out[NSS_DENSITY] / variation
    out[IG_DENSITY] = (cross_log - baseline_log) / LN2


@kernel
def borji_level(value: float, shape: Moments) -> int:
    span = shape.highest - shape.lowest
    return int(BORJI_STEPS * (np.float64(value) - shape.lowest) / span) if span else 0


@kernel
def score_fixations(
    out: np.ndarray,
    values: np.ndarray,
    repeats: np.ndarray,
    standings: np.ndarray,
    below_level: np.ndarray,
    shape: Moments,
    baseline_log: float,
    pool_values: np.ndarray,
    pool_shares: np.ndarray,
) -> None:
    """Fill the point metrics, from the prediction's `values` at the distinct fixated pixels.

    `below_level[k]` counts the pixels under Borji level k, for k from 0 to one past the top.
    """
    count = height = cross_log = rank = level_rank = pool_rank = 0.0
    for i in range(values.size):
        level = borji_level(values[i], shape)
        count += repeats[i]
        height += repeats[i] * (values[i] - shape.lowest)
        cross_log += repeats[i] * log_probability(values[i], shape)
        rank += repeats[i] * (standings[i, BELOW] + standings[i, TIED] / 2)
        level_rank += repeats[i] * (below_level[level] + below_level[level + 1]) / 2
        pool_rank += repeats[i] * _share_outranked(values[i], pool_values, pool_shares)
    out[NSS] = (height / count - shape.mean) * shape.per_deviation
    out[AUC] = rank / count / shape.pixels
    out[AUC_JUDD] = _judd(repeats, standings, count, shape.pixels)
    out[AUC_BORJI] = level_rank / count / shape.pixels
    out[SAUC] = pool_rank / count if pool_values.size else np.nan
    out[IG] = (cross_log / count - baseline_log) / LN2


@vector_kernel
def _share_outranked(value: float, others: np.ndarray, shares: np.ndarray) -> float:
    total = 0.0
    for i in range(others.size):
        total += (shares[i] if others[i] < value else 0.0) + (shares[i] if others[i] <= value else 0.0)
    return total / 2


@kernel
def _judd(repeats: np.ndarray, standings: np.ndarray, count: float, pixels: float) -> float:
    at_least, weights = np.empty(repeats.size, np.int64), np.empty(repeats.size)
    for i in range(repeats.size):
        at_least[i], weights[i] = pixels - standings[i, BELOW], repeats[i]
    sort_together(at_least, weights)
    area = hits = last_hit_rate = last_alarm_rate = 0.0
    for i in range(repeats.size):
        hits += weights[i]
        if i + 1 == repeats.size or at_least[i + 1] != at_least[i]:
            alarm_rate = (at_least[i] - (i + 1)) / (pixels - repeats.size)
            area += (alarm_rate - last_alarm_rate) * (hits / count + last_hit_rate) / 2
            last_hit_rate, last_alarm_rate = hits / count, alarm_rate
    return area + 1 - last_alarm_rate

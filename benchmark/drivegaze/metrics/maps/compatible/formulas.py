"""KLD, CC, SIM, NSS and information gain in the papers' forms. NaN is a script's NaN, or its crash.

Each takes the prediction's `values` only where the truth is lit. KLD is split into
sum(q ln q) - sum(q ln p), so that models share the first half. That drops sums of epsilons: about
1e-7, and under 1e-5 for any map that is not negative.
"""

import math
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, log, subkernel, vector_kernel, vector_subkernel
from drivegaze.metrics.maps.compatible.recipes import FLOAT32_EPSILON, Kld, Nss
from drivegaze.metrics.maps.formulas import Moments, counted_moments

TOP_LEVEL = 255
EVERY_LEVEL = np.arange(TOP_LEVEL + 1.0)
_LANES = 8
_SUMMED_AT_ONCE = 1 << 16  # products of two levels that fit 32 bits


class Lit(NamedTuple):
    """The truth's levels, on every pixel above zero and some others, and statistics of the whole map."""

    levels: np.ndarray
    lowest: float
    highest: float
    total: float
    deviation: float
    self_log: float  # the sum of level * ln(level)


@kernel
def count_levels(levels: np.ndarray) -> np.ndarray:
    """The histogram of 8-bit values, read eight at a time."""
    count, byte = TOP_LEVEL + 1, np.uint64(TOP_LEVEL)
    counts = np.zeros(_LANES * count, np.int32)  # in lanes, so that equal neighbours need not queue
    whole = levels.size // _LANES * _LANES
    words = levels[:whole].view(np.uint64)
    for i in range(words.size):
        word = words[i]
        if word == (word & byte) * np.uint64(0x0101010101010101):
            counts[word & byte] += _LANES
        else:
            for lane in range(_LANES):
                counts[np.uint64(lane * count) + (word >> np.uint64(8 * lane) & byte)] += 1
    for i in range(whole, levels.size):
        counts[levels[i]] += 1
    for i in range(count, counts.size):
        counts[i % count] += counts[i]
    return counts[:count]


def describe(levels: np.ndarray, pixels: int) -> Lit:
    """The map's other pixels are 0. Its levels are floats only on a grid that averages them."""
    if levels.dtype == np.uint8:
        distinct, counts = EVERY_LEVEL, count_levels(levels)
    else:
        distinct, counts = np.append(0.0, levels), np.insert(np.ones(levels.size, np.int32), 0, 0)
    counts[0] += pixels - levels.size
    return Lit(levels, *_statistics(distinct, counts))


@kernel
def _statistics(levels: np.ndarray, counts: np.ndarray) -> tuple[float, float, float, float, float]:
    shape, total, self_log = counted_moments(levels, counts), 0.0, 0.0
    for i in range(levels.size):
        total += counts[i] * levels[i]
        self_log += counts[i] * levels[i] * log(levels[i] + 1e-300)
    return shape.lowest, shape.highest, total, 1 / shape.per_deviation, self_log


@kernel
def divergence(
    values: np.ndarray, shape: Moments, unit: float, truth: Lit, true_unit: float, form: Kld
) -> float:
    haze = form.haze * unit
    total = shape.pixels * (shape.mean + shape.lowest + haze) + form.epsilon * unit
    if total == 0 or (haze > 0 and shape.lowest < 0):
        return np.nan
    true_total = truth.total + (form.epsilon + shape.pixels * form.haze) * true_unit
    cross_log = _sum_of_logs(values, truth.levels, 1 / total, haze / total + form.epsilon, form.floor)
    return (truth.self_log - truth.total * math.log(true_total) - cross_log) / true_total


@vector_kernel
def mean_heights(values: np.ndarray, truth: Lit, lowest: float, threshold: float) -> tuple[float, float]:
    """The prediction's mean height above `lowest`: weighted by the truth, and where that passes a level."""
    levels = truth.levels
    if values.itemsize == levels.itemsize == 1:  # whole numbers, in narrower lanes
        products = bright = chosen_pixels = np.uint64(0)
        least = np.uint8(threshold)
        for start in range(0, values.size, _SUMMED_AT_ONCE):
            part = total = count = np.uint32(0)
            for i in range(np.uint64(start), np.uint64(min(start + _SUMMED_AT_ONCE, values.size))):
                part = np.uint32(part + np.uint8(values[i]) * np.uint8(levels[i]))
                total = np.uint32(total + np.uint8(values[i]) * np.uint8(levels[i] > least))
                count = np.uint32(count + np.uint8(levels[i] > least))
            products, bright, chosen_pixels = products + part, bright + total, chosen_pixels + count
        return products / truth.total - lowest, np.float64(bright) / chosen_pixels - lowest
    weighted = selected = counted = 0.0
    for i in range(values.size):
        height, level = values[i] - lowest, np.float64(levels[i])
        chosen = 1.0 if level > threshold else 0.0
        weighted += level * height
        selected += chosen * height
        counted += chosen
    return weighted / truth.total, selected / counted


def correlation(weighted_height: float, shape: Moments, truth: Lit, if_constant: float) -> float:
    if shape.lowest == shape.highest:
        return if_constant
    covariance = (weighted_height - shape.mean) * truth.total / shape.pixels
    return covariance * shape.per_deviation / truth.deviation


def scanpath_saliency(height: float, shape: Moments, unit: float, rule: Nss) -> float:
    if shape.lowest == shape.highest:
        return 0.0 if rule.epsilon else math.nan
    deviation = math.sqrt(shape.pixels / (shape.pixels - rule.ddof)) / shape.per_deviation
    return (height - shape.mean) / (deviation + rule.epsilon * unit)


@vector_kernel
def similarity(values: np.ndarray, shape: Moments, truth: Lit, min_max: bool) -> float:
    """Without `min_max`, only a negative map is shifted, and a blank one counts as uniform."""
    zero = shape.lowest if min_max or shape.lowest < 0 else 0.0
    if zero == shape.highest:
        if min_max:
            return np.nan
        per_total, uniform = 0.0, 1 / shape.pixels
    else:
        per_total, uniform = 1 / (shape.pixels * (shape.mean + (shape.lowest - zero))), 0.0
    overlap, per_true_total, levels = 0.0, 1 / truth.total, truth.levels
    for i in range(values.size):
        p, q = (values[i] - zero) * per_total + uniform, levels[i] * per_true_total
        overlap += p if p < q else q
    return overlap


@kernel
def mean_log(values: np.ndarray, levels: np.ndarray, shape: Moments) -> float:
    """The mean log probability of a min-max scaled map where the truth is above zero."""
    span = shape.highest - shape.lowest
    if span == 0:
        return np.nan
    per_total = 1 / (shape.pixels * shape.mean + FLOAT32_EPSILON * span)
    weights, count = np.empty(levels.size, np.uint8), 0
    for i in range(levels.size):
        weights[i] = levels[i] > 0
        count += weights[i]
    return _sum_of_logs(values, weights, per_total, FLOAT32_EPSILON - shape.lowest * per_total, 0.0) / count


@vector_subkernel
def _sum_of_logs(values: np.ndarray, weights: np.ndarray, slope: float, offset: float, floor: float) -> float:
    """sum(weight * ln max(slope * value + offset, floor)), over the weights above zero."""
    total = 0.0
    if values.itemsize == 1:  # a logarithm per level, not per pixel
        logs = np.empty(TOP_LEVEL + 1)
        for level in range(logs.size):
            logs[level] = _floored_log(slope * level + offset, floor)
        for i in range(values.size):
            term = weights[i] * logs[np.uint8(values[i])]
            total += term if weights[i] > 0 else 0.0
    else:
        for i in range(values.size):
            term = weights[i] * _floored_log(slope * values[i] + offset, floor)
            total += term if weights[i] > 0 else 0.0
    return total


@subkernel
def _floored_log(value: float, floor: float) -> float:
    floored = value if value > floor else floor
    return log(floored) if floored > 0 else np.nan

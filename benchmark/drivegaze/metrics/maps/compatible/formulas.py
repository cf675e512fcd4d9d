"""KLD, CC, SIM, NSS and information gain in the papers' forms. NaN is a script's NaN, or its crash.

Each takes the prediction's `values` only where the truth is lit. KLD is split into
sum(q ln q) - sum(q ln p), so that models share the first half. That drops sums of epsilons: about
1e-7, and under 1e-5 for any map that is not negative.
"""

import math
from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.compatible.recipes import FLOAT32_EPSILON, Kld, Nss
from drivegaze.metrics.maps.compiled import kernel, log, subkernel, vector_kernel, vector_subkernel
from drivegaze.metrics.maps.formulas import Moments

TOP_LEVEL = 255


class Lit(NamedTuple):
    """The truth's levels, on every pixel above zero and some others, and statistics of the whole map."""

    levels: np.ndarray
    total: float
    deviation: float
    self_log: float  # the sum of level * ln(level)


@vector_kernel
def describe(levels: np.ndarray, lowest: float, pixels: int) -> Lit:
    total = squares = 0.0
    for i in range(levels.size):  # the other pixels are 0, and if there are any, so is `lowest`
        height = levels[i] - lowest
        total += height
        squares += height * height
    deviation = math.sqrt(squares * pixels - total * total) / pixels
    return Lit(levels, total + lowest * pixels, deviation, _sum_of_logs(levels, levels, 1.0, 0.0, 0.0))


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
    weighted = selected = count = 0.0
    levels = truth.levels
    for i in range(values.size):
        height, level = values[i] - lowest, np.float64(levels[i])
        chosen = 1.0 if level > threshold else 0.0
        weighted += level * height
        selected += chosen * height
        count += chosen
    return weighted / truth.total, selected / count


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

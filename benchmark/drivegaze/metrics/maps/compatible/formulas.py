"""KLD, CC, SIM, NSS and information gain in the papers' forms. NaN is a script's NaN, or its crash.

Each takes the prediction's `values` only where the truth is lit. What a script's KLD adds on the
other pixels is a sum of epsilons: under 1e-5 for any map up to 1920x1080, and usually 1e-7 or less.
"""

import math
from typing import NamedTuple

import numpy as np

from drivegaze.metrics.maps.compatible.recipes import FLOAT32_EPSILON, Kld, Nss
from drivegaze.metrics.maps.compiled import kernel, log, vector_kernel
from drivegaze.metrics.maps.formulas import Moments

TOP_LEVEL = 255


class Lit(NamedTuple):
    """The truth's levels, on every pixel above zero and some others, and statistics of the whole map."""

    levels: np.ndarray
    total: float
    deviation: float


@vector_kernel
def divergence(
    values: np.ndarray, shape: Moments, unit: float, truth: Lit, true_unit: float, form: Kld
) -> float:
    haze = form.haze * unit
    total = shape.pixels * (shape.mean + shape.lowest + haze) + form.epsilon * unit
    if total == 0 or (haze > 0 and shape.lowest < 0):
        return np.nan
    per_total = 1 / total
    per_true_total = 1 / (truth.total + (form.epsilon + shape.pixels * form.haze) * true_unit)
    offset, levels = haze * per_total + form.epsilon, truth.levels
    kld = undefined = 0.0
    for i in range(values.size):
        q, p = levels[i] * per_true_total, values[i] * per_total + offset
        ratio = form.epsilon + q / (p if p > form.floor else form.floor)
        kld += q * log(ratio if ratio > 0 else 1.0)
        undefined += 0.0 if ratio > 0 else q
    return np.nan if undefined else kld


@kernel
def correlation(values: np.ndarray, shape: Moments, truth: Lit, if_constant: float) -> float:
    if shape.lowest == shape.highest:
        return if_constant
    covariance = _mean_excess(values, shape, truth.levels, 0.0, True) * truth.total / shape.pixels
    return covariance * shape.per_deviation / truth.deviation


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
def scanpath_saliency(values: np.ndarray, shape: Moments, unit: float, truth: Lit, rule: Nss) -> float:
    deviation = 1 / shape.per_deviation if shape.per_deviation else 0.0
    deviation *= math.sqrt(shape.pixels / (shape.pixels - rule.ddof))
    excess = _mean_excess(values, shape, truth.levels, rule.threshold * TOP_LEVEL, rule.weighted)
    return excess / (deviation + rule.epsilon * unit)


@vector_kernel
def mean_log(values: np.ndarray, levels: np.ndarray, shape: Moments) -> float:
    """The mean log probability of a min-max scaled map where the truth is above zero."""
    span = shape.highest - shape.lowest
    if span == 0:
        return np.nan
    per_total = 1 / (shape.pixels * shape.mean + FLOAT32_EPSILON * span)
    total = count = 0.0
    for i in range(values.size):
        weight = 1.0 if levels[i] > 0 else 0.0
        total += weight * log((values[i] - shape.lowest) * per_total + FLOAT32_EPSILON)
        count += weight
    return total / count


@vector_kernel
def _mean_excess(
    values: np.ndarray, shape: Moments, levels: np.ndarray, threshold: float, weighted: bool
) -> float:
    """How far the prediction stands above its mean, where the truth is above `threshold`."""
    total = weights = 0.0
    for i in range(values.size):
        level = np.float64(levels[i])
        weight = (level if weighted else 1.0) if level > threshold else 0.0
        total += weight * (values[i] - shape.lowest)
        weights += weight
    return total / weights - shape.mean

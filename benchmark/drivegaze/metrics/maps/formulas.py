"""The kernels' form of the metrics in definitions.py, which fill these columns of a sheet."""

import math
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, log_ratio, subkernel, vector_kernel, vector_subkernel
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.stretches import pixels_of

KERNEL_KEYS = (
    *("kld", "cc", "sim", "zero_mass", "nss_density", "auc_density", "sauc_density", "ig_density"),
    *("nss", "auc", "auc_judd", "auc_borji", "sauc", "ig"),
)
KLD, CC, SIM, ZERO_MASS, NSS_DENSITY, AUC_DENSITY, SAUC_DENSITY, IG_DENSITY = range(8)
NSS, AUC, AUC_JUDD, AUC_BORJI, SAUC, IG = range(8, 14)
BLANK = 14  # a column after the metrics: 1 if the prediction is zero everywhere
LN2 = math.log(2)


class Moments(NamedTuple):
    """What turns a map's values into probabilities and z-scores."""

    pixels: float
    lowest: float
    highest: float
    mean: float  # of (value - lowest), which keeps the digits of a map that sits on a large offset
    per_deviation: float  # 0 for a constant map
    per_total: float  # 0 for a blank map


class Sums(NamedTuple):
    """All that the map metrics but the two AUCs need from the pixels. `p` and `q` each sum to 1."""

    divergence: float
    overlap: float  # sum(min(p, q))
    height: float  # sum(q (value - lowest))
    on_lowest: float  # the sum of q where the prediction is at its lowest


@vector_kernel
def moments(values: np.ndarray, sizes: np.ndarray | None, lowest: float, highest: float) -> Moments:
    """The moments of a map, or of a histogram with `sizes` pixels at each value."""
    pixels = total = squares = 0.0
    for i in range(values.size):
        size, value = 1.0 if sizes is None else sizes[i], height_above(values[i], lowest)
        pixels += size
        total += size * value
        squares += size * value * value
    return moments_from(pixels, total, squares, lowest, highest)


@kernel
def counted_moments(values: np.ndarray, sizes: np.ndarray) -> Moments:
    """The moments of a map, from a histogram that may have empty entries."""
    lowest, highest = np.inf, -np.inf
    for i in range(values.size):
        if sizes[i]:
            lowest, highest = min(lowest, values[i]), max(highest, values[i])
    return moments(values, sizes, lowest, highest)


@subkernel
def moments_from(pixels: float, total: float, squares: float, lowest: float, highest: float) -> Moments:
    """The moments, from the sums of the heights above `lowest` and of their squares."""
    mean = total / pixels
    per_deviation = 1 / math.sqrt(squares / pixels - mean * mean) if highest > lowest else 0.0
    per_total = 1 / (total + lowest * pixels) if highest > 0 else 0.0
    return Moments(pixels, lowest, highest, mean, per_deviation, per_total)


@subkernel
def moments_at(table: np.ndarray, row: int) -> Moments:
    return Moments(table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4], table[row, 5])


@subkernel
def put_moments(table: np.ndarray, row: int, shape: Moments) -> None:
    for column in range(len(shape)):
        table[row, column] = shape[column]


@subkernel
def height_above(value: float, lowest: float) -> float:
    """Compiled strictly, so that no caller's reordering moves the subtraction out of its sum."""
    return np.float64(value) - lowest


@vector_subkernel
def divergence_at(q: float, p: float) -> float:
    """One pixel's part of the KLD. Leaving out the definition's outer epsilon drops less than 1e-15."""
    return q * log_ratio(q + 1e-300, p + EPSILON)


@vector_subkernel
def sum_over_truth(
    values: np.ndarray, shape: Moments, truth: np.ndarray, per_true_total: float, stretches: np.ndarray
) -> Sums:
    """Read a prediction on the stretches where the truth is above zero."""
    divergence = overlap = height = on_lowest = 0.0
    for row in range(len(stretches)):
        for i in pixels_of(stretches, row):
            q, value = truth[i] * per_true_total, np.float64(values[i])
            p, raised = value * shape.per_total, height_above(value, shape.lowest)
            divergence += divergence_at(q, p)
            overlap += q if q < p else p
            height += q * raised
            on_lowest += q if raised == 0 else 0.0
    return Sums(divergence, overlap, height, on_lowest)


@subkernel
def score_density(out: np.ndarray, sums: Sums, shape: Moments, true: Moments, baseline_kld: float) -> None:
    """Fill the map metrics but the two AUCs."""
    out[KLD] = sums.divergence
    out[SIM] = sums.overlap
    out[BLANK] = shape.per_total == 0
    out[ZERO_MASS] = sums.on_lowest if shape.lowest == 0 else 0.0
    out[NSS_DENSITY] = (sums.height - shape.mean) * shape.per_deviation
    out[CC] = out[NSS_DENSITY] * (true.mean + true.lowest) * true.per_deviation
    out[IG_DENSITY] = (baseline_kld - sums.divergence) / LN2

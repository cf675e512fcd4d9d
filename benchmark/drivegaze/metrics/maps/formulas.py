"""The kernels' form of the metrics in definitions.py, which fill these columns of a sheet.

The truth arrives as its *support*: the entries where it is above zero, with their probability
`mass`. An entry is one pixel, or all the pixels of one 8-bit level, which `sizes` then counts.
"""

import math
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, log, subkernel, vector_kernel, vector_subkernel
from drivegaze.metrics.maps.definitions import EPSILON

KERNEL_KEYS = (
    *("kld", "cc", "sim", "zero_mass", "nss_density", "auc_density", "sauc_density", "ig_density"),
    *("nss", "auc", "auc_judd", "auc_borji", "sauc", "ig"),
)
KLD, CC, SIM, ZERO_MASS, NSS_DENSITY, AUC_DENSITY, SAUC_DENSITY, IG_DENSITY = range(8)
NSS, AUC, AUC_JUDD, AUC_BORJI, SAUC, IG = range(8, 14)
BLANK = 14  # a column after the metrics: 1 if the prediction is zero everywhere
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
def counted_moments(values: np.ndarray, sizes: np.ndarray) -> Moments:
    """The moments of a map, from a histogram that may have empty entries."""
    lowest, highest = np.inf, -np.inf
    for i in range(values.size):
        if sizes[i]:
            lowest, highest = min(lowest, values[i]), max(highest, values[i])
    return moments(values, sizes, lowest, highest)


@subkernel
def _above(value: float, lowest: float) -> float:
    """Compiled strictly, so that no caller's reordering moves the subtraction out of its sum."""
    return np.float64(value) - lowest


@vector_subkernel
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


@subkernel
def log_probability(value: float, shape: Moments) -> float:
    return log(value * shape.per_total + EPSILON)


@vector_subkernel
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

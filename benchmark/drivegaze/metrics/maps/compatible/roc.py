"""LLada's two AUCs, from the prediction's values in ascending order: all of them, and the positives'."""

import numpy as np

from drivegaze.common.compiled import kernel, subkernel
from drivegaze.metrics.maps.compatible.formulas import count_levels

_BORJI_THRESHOLDS = (np.arange(1, 10) / 10).astype(np.float32)
_JUST_OVER_THRESHOLDS = np.nextafter(_BORJI_THRESHOLDS, np.float32(1))

Scale = tuple[np.float32, np.float32, np.float32]  # the unit, then the lowest value and the span in units


def ascending(values: np.ndarray) -> np.ndarray:
    return spelt_out(count_levels(values)) if values.dtype == np.uint8 else np.sort(values)


@kernel
def areas(ordered: np.ndarray, positives: np.ndarray, unit: float) -> tuple[float, float]:
    """AUC-Judd and AUC-Borji. The script crashes in the first on a constant map."""
    divisor = np.float32(unit)
    lowest, highest = np.float32(ordered[0]) / divisor, np.float32(ordered[-1]) / divisor
    if lowest == highest:
        return np.nan, 0.5
    scale = divisor, lowest, highest - lowest
    return _judd(ordered, positives, scale), _borji(ordered, positives, scale)


@subkernel
def _judd(ordered: np.ndarray, positives: np.ndarray, scale: Scale) -> float:
    hit_rates, alarm_rates = np.empty(positives.size), np.empty(positives.size)
    points = below = 0
    for i in range(positives.size):
        threshold = _min_max(positives[i], scale)
        if i == 0 or threshold > _min_max(positives[i - 1], scale):
            below = _count_below(ordered, threshold, scale, below)
            hit_rates[points] = _four_decimals(1 - i / positives.size)
            alarm_rates[points] = _four_decimals(1 - (below - i) / (ordered.size - positives.size))
            points += 1
    return _area(hit_rates[:points], alarm_rates[:points])


@subkernel
def _borji(ordered: np.ndarray, positives: np.ndarray, scale: Scale) -> float:
    """The script samples its false alarms, unseeded; counting all pixels gives their expectation."""
    hit_rates, alarm_rates = np.empty(_BORJI_THRESHOLDS.size), np.empty(_BORJI_THRESHOLDS.size)
    missed = quiet = np.int64(0)
    for i in range(_BORJI_THRESHOLDS.size):
        missed = _count_below(positives, _BORJI_THRESHOLDS[i], scale, missed)
        quiet = _count_below(ordered, _JUST_OVER_THRESHOLDS[i], scale, quiet)
        hit_rates[i], alarm_rates[i] = _four_decimals(1 - missed / positives.size), 1 - quiet / ordered.size
    return _area(hit_rates, alarm_rates)


@subkernel
def _area(hit_rates: np.ndarray, alarm_rates: np.ndarray) -> float:
    """Trapezoids from (0, 0) to (1, 1), through points that are given by ascending threshold.

    The script sorts them by hit rate alone, so the curve runs backwards along each tie.
    """
    area = last_hit_rate = last_alarm_rate = 0.0
    end = hit_rates.size - 1
    for i in range(end, -1, -1):
        hit_rate = hit_rates[i]
        if i == 0 or hit_rates[i - 1] != hit_rate:  # the tie is points i to end
            area += (alarm_rates[i] - last_alarm_rate) * (hit_rate + last_hit_rate) / 2
            area += (alarm_rates[end] - alarm_rates[i]) * hit_rate
            last_hit_rate, last_alarm_rate, end = hit_rate, alarm_rates[end], i - 1
    return area + (1 - last_alarm_rate) * (1 + last_hit_rate) / 2


@subkernel
def _min_max(value: float, scale: Scale) -> np.float32:
    """In float32, step by step as the script does: 8-bit levels fall exactly on Borji's thresholds."""
    unit, lowest, span = scale
    return (np.float32(value) / unit - lowest) / span


@subkernel
def _four_decimals(rate: float) -> float:
    return np.rint(rate * 1e4) / 1e4


@subkernel
def _count_below(ordered: np.ndarray, threshold: np.float32, scale: Scale, at_least: int) -> int:
    """Gallops on from `at_least`, since the next threshold is seldom far from the last."""
    count, stride = at_least, 1
    while stride:
        if count + stride <= ordered.size and _min_max(ordered[count + stride - 1], scale) < threshold:
            count, stride = count + stride, stride * 2
        else:
            stride //= 2
    return count


@kernel
def spelt_out(counts: np.ndarray) -> np.ndarray:
    """Each 8-bit level, as many times as it is counted."""
    pixels = 0
    for count in counts:
        pixels += count
    ordered, filled = np.empty(pixels, np.uint8), 0
    for level, count in enumerate(counts):
        ordered[filled : filled + count] = level
        filled += count
    return ordered

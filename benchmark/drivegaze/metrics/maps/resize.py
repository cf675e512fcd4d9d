"""Resizing one axis at a time, summed in float64 and rounded once to float32."""

import numpy as np

from drivegaze.common.compiled import kernel, subkernel, vector_kernel
from drivegaze.metrics.maps.weights import Rule, taps


def resize(maps: np.ndarray, shape: tuple[int, int], rule: Rule = "antialiased") -> np.ndarray:
    """Resize the last two axes. The rounding keeps plateaus tied and a constant map constant.

    The rule "pillow_8_bit" instead takes and gives 8-bit maps, rounded after the columns are mixed and
    again after the rows.
    """
    *others, height, width = maps.shape
    stack = np.ascontiguousarray(maps).reshape(-1, height, width)
    rows, columns = taps(rule, (height, width), shape)
    in_levels = rule == "pillow_8_bit"
    between, final, rounding = (np.uint8, np.uint8, 0.5) if in_levels else (np.float64, np.float32, 0.0)
    resized = np.empty((len(stack), *shape), final)
    # Only the mixing of rows vectorises, so columns are mixed while there are fewest rows.
    if height > shape[0] and not in_levels:
        half = np.empty((len(stack), shape[0], width), between)
        _mix_rows(stack, *rows, rounding, half)
        _mix_columns(half, *columns, rounding, resized)
    else:
        half = np.empty((len(stack), height, shape[1]), between)
        _mix_columns(stack, *columns, rounding, half)
        _mix_rows(half, *rows, rounding, resized)
    return resized.reshape(*others, *shape)


@vector_kernel
def _mix_columns(
    maps: np.ndarray, first: np.ndarray, weights: np.ndarray, rounding: float, out: np.ndarray
) -> None:
    for i in range(len(maps)):
        for y in range(maps.shape[1]):
            source, target = maps[i, y], out[i, y]
            if _is_empty(source):  # as most rows of a true map are
                for x in range(first.size):
                    target[x] = 0
            elif weights.shape[1] == 2:  # as in any linear enlargement
                for x in range(first.size):
                    left, right = source[np.uint64(first[x])], source[np.uint64(first[x] + 1)]
                    target[x] = _mixed(rounding, weights[x, 0], left, weights[x, 1], right)
            else:
                for x in range(first.size):
                    total = rounding
                    for tap in range(weights.shape[1]):
                        total += weights[x, tap] * source[np.uint64(first[x] + tap)]
                    target[x] = total


@kernel
def _mix_rows(
    maps: np.ndarray, first: np.ndarray, weights: np.ndarray, rounding: float, out: np.ndarray
) -> None:
    line = np.full(maps.shape[2], rounding)
    last = weights.shape[1] - 1
    for i in range(len(maps)):
        for y in range(first.size):
            source, weight, target = maps[i, first[y] + last], weights[y, last], out[i, y]
            if last == 1:
                upper, upper_weight = maps[i, first[y]], weights[y, 0]
                for x in range(line.size):
                    target[x] = _mixed(rounding, upper_weight, upper[x], weight, source[x])
                continue
            for tap in range(last):
                upper, upper_weight = maps[i, first[y] + tap], weights[y, tap]
                for x in range(line.size):
                    line[x] += upper_weight * upper[x]
            for x in range(line.size):
                target[x] = line[x] + weight * source[x]
                line[x] = rounding


@subkernel
def _mixed(start: float, weight: float, value: float, other_weight: float, other: float) -> float:
    return start + weight * value + other_weight * other


@subkernel
def _is_empty(values: np.ndarray) -> bool:
    lit = False
    for i in range(values.size):  # with no early exit, so that it vectorises
        lit |= values[i] != 0
    return not lit

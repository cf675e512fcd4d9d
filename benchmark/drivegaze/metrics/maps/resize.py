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
                continue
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
            for tap in range(last):
                source, weight = maps[i, first[y] + tap], weights[y, tap]
                for x in range(line.size):
                    line[x] += weight * source[x]
            source, weight, target = maps[i, first[y] + last], weights[y, last], out[i, y]
            for x in range(line.size):
                target[x] = line[x] + weight * source[x]
                line[x] = rounding


@subkernel
def _is_empty(values: np.ndarray) -> bool:
    lit = False
    for i in range(values.size):  # with no early exit, so that it vectorises
        lit |= values[i] != 0
    return not lit

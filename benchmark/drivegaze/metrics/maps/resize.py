"""Antialiased bilinear resizing, summed in float64 and rounded once to float32."""

from functools import lru_cache

import numpy as np

from drivegaze.metrics.maps.compiled import kernel

Taps = tuple[np.ndarray, np.ndarray]  # for each output: its first input, and the weights from there on


def resize(maps: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize the last two axes. The rounding keeps plateaus tied and a constant map constant."""
    *others, height, width = maps.shape
    stack = np.ascontiguousarray(maps, np.float64).reshape(-1, height, width)
    return _resize(stack, _taps(height, shape[0]), _taps(width, shape[1])).reshape(*others, *shape)


@kernel
def _resize(maps: np.ndarray, rows: Taps, columns: Taps) -> np.ndarray:
    resized = np.empty((len(maps), rows[0].size, columns[0].size), np.float32)
    for i in range(len(maps)):
        _mix_rows(_mix_columns(maps[i], *columns), rows[0], rows[1], resized[i])
    return resized


@lru_cache(maxsize=16)
def _taps(inputs: int, outputs: int) -> Taps:
    step = inputs / outputs
    radius = max(step, 1)
    count = min(int(np.ceil(2 * radius)), inputs)
    centres = (np.arange(outputs) + 0.5) * step
    first = np.clip(np.floor(centres - radius + 0.5).astype(np.int64), 0, inputs - count)
    distances = np.abs(first[:, None] + np.arange(count) + 0.5 - centres[:, None])
    weights = np.maximum(0, 1 - distances / radius)
    return first, weights / weights.sum(axis=1, keepdims=True)


@kernel
def _mix_columns(image: np.ndarray, first: np.ndarray, weights: np.ndarray) -> np.ndarray:
    mixed = np.empty((image.shape[0], first.size))
    for y in range(image.shape[0]):
        for x in range(first.size):
            total = 0.0
            for tap in range(weights.shape[1]):
                total += weights[x, tap] * image[y, np.uint64(first[x] + tap)]
            mixed[y, x] = total
    return mixed


@kernel
def _mix_rows(image: np.ndarray, first: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    line = np.zeros(image.shape[1])
    last = weights.shape[1] - 1
    for y in range(first.size):
        for tap in range(last):
            source, weight = image[first[y] + tap], weights[y, tap]
            for x in range(line.size):
                line[x] += weight * source[x]
        source, weight, target = image[first[y] + last], weights[y, last], out[y]
        for x in range(line.size):
            target[x] = line[x] + weight * source[x]
            line[x] = 0

"""Each resizing rule, as the weight of every input pixel in every output pixel along one axis."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal

import numpy as np

Rule = Literal["antialiased", "pillow_8_bit", "linear", "scikit_image", "area", "matlab_bicubic"]
Taps = tuple[np.ndarray, np.ndarray]  # for each output: its first input, and the weights from there on
Terms = tuple[np.ndarray, np.ndarray]  # a row per output: inputs, which may repeat, and their weights

_PILLOW_PRECISION = 1 << 22


@lru_cache(maxsize=64)
def taps(rule: Rule, source: tuple[int, int], target: tuple[int, int]) -> tuple[Taps, Taps]:
    """The taps that mix rows, and those that mix columns."""
    grows = source[0] < target[0] or source[1] < target[1]
    rules: dict[Rule, Callable[[int, int], Terms]] = {
        "antialiased": _triangle,
        "pillow_8_bit": _fixed_point_triangle,
        "linear": partial(_triangle, antialias=False),
        "scikit_image": _blurred_linear,
        "matlab_bicubic": _mirrored_cubic,
        # OpenCV averages areas only if neither axis grows.
        "area": _two_tap_box if grows else _box,
    }
    rows, columns = (
        _banded(*rules[rule](inputs, outputs), inputs) for inputs, outputs in zip(source, target, strict=True)
    )
    return rows, columns


def _banded(pixels: np.ndarray, weights: np.ndarray, inputs: int) -> Taps:
    lowest = pixels.min(axis=1)
    count = (pixels.max(axis=1) - lowest).max() + 1
    first = np.minimum(lowest, inputs - count)
    band = np.zeros((len(pixels), count))
    np.add.at(band, (np.arange(len(pixels))[:, None], pixels - first[:, None]), weights)
    return first, band


def _centres(inputs: int, outputs: int) -> np.ndarray:
    """A column of the outputs' centres, where input `j` has its own at `j`."""
    return (np.arange(outputs)[:, None] + 0.5) * (inputs / outputs) - 0.5


def _triangle(inputs: int, outputs: int, antialias: bool = True) -> Terms:
    radius, centres = max(inputs / outputs, 1) if antialias else 1, _centres(inputs, outputs)
    count = min(int(np.ceil(2 * radius)), inputs)
    pixels = np.clip(np.floor(centres - radius).astype(np.int64) + 1, 0, inputs - count) + np.arange(count)
    weights = np.maximum(0, 1 - np.abs(pixels - centres) / radius)
    return pixels, weights / weights.sum(axis=1, keepdims=True)


def _fixed_point_triangle(inputs: int, outputs: int) -> Terms:
    pixels, weights = _triangle(inputs, outputs)
    return pixels, np.floor(weights * _PILLOW_PRECISION + 0.5) / _PILLOW_PRECISION


def _blurred_linear(inputs: int, outputs: int) -> Terms:
    """A Gaussian if the axis shrinks, then linear interpolation, both mirrored about the edge pixels."""
    sigma, centres = max(inputs / outputs - 1, 0) / 2, _centres(inputs, outputs)
    reach = int(4 * sigma + 0.5)
    bell = np.exp(-((np.arange(-reach, reach + 1) / sigma) ** 2) / 2) if reach else np.ones(1)
    left, fraction = np.divmod(centres, 1)
    weights = (1 - fraction) * np.append(bell, 0) + fraction * np.append(0, bell)
    period = max(2 * inputs - 2, 1)
    pixels = (left.astype(np.int64) + np.arange(-reach, reach + 2)) % period
    return np.minimum(pixels, period - pixels), weights / bell.sum()


def _mirrored_cubic(inputs: int, outputs: int) -> Terms:
    """Keys' cubic with a = -0.5, widened if the axis shrinks, and mirrored with the edge pixels repeated."""
    stretch, centres = max(inputs / outputs, 1), _centres(inputs, outputs)
    pixels = np.floor(centres - 2 * stretch).astype(np.int64) + 1 + np.arange(int(np.ceil(4 * stretch)))
    x = np.minimum(np.abs(pixels - centres) / stretch, 2)
    weights = np.where(x <= 1, (1.5 * x - 2.5) * x**2 + 1, -0.5 * (x - 1) * (x - 2) ** 2)
    pixels %= 2 * inputs
    return np.minimum(pixels, 2 * inputs - 1 - pixels), weights / weights.sum(axis=1, keepdims=True)


def _box(inputs: int, outputs: int) -> Terms:
    starts = np.arange(outputs)[:, None] * inputs  # in units of 1 / outputs of a pixel, to stay exact
    pixels = starts // outputs + np.arange(-(-inputs // outputs) + 1)
    covered = np.minimum((pixels + 1) * outputs, starts + inputs) - np.maximum(pixels * outputs, starts)
    return np.minimum(pixels, inputs - 1), covered.clip(0) / inputs


def _two_tap_box(inputs: int, outputs: int) -> Terms:
    """A box on an axis that grows. On one that shrinks it skips pixels, and rounding picks which."""
    zoom, positions = outputs / inputs, np.arange(outputs)[:, None]
    left = np.floor(positions * (1 / zoom)).astype(np.int64)
    spill = (positions + 1 - (left + 1) * zoom).astype(np.float32).clip(0).astype(np.float64) % 1
    return np.minimum(left + np.arange(2), inputs - 1), np.hstack([1 - spill, spill])

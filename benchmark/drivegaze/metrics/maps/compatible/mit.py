"""The arithmetic of the MIT benchmark's MATLAB code. Its random draws become expectations."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import log, vector_kernel
from drivegaze.metrics.catalog import find_metric
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.formulas import Moments, height_above, moments
from drivegaze.metrics.maps.inputs import Shape, checked_range, flag_of, in_safe_range
from drivegaze.metrics.maps.points import BORJI_STEPS
from drivegaze.metrics.maps.resize import resize
from drivegaze.metrics.maps.stretches import pixels_of
from drivegaze.metrics.maps.truth import Chance, TruthBatch, chance_at, frame_of, points_of
from drivegaze.metrics.metric import Keys, Need

_METRICS = ("kld", "cc", "sim", "nss", "auc_judd", "auc_borji", "sauc", "ig")
_JITTER = 1e-7  # the most that AUC-Judd adds to a pixel
_STEPS = np.linspace(0, 1, 65)  # at which the jitter is integrated


@dataclass
class Predicted:
    values: np.ndarray  # flat float64, with an image file's white as 1
    shape: Moments
    _ordered: tuple[np.ndarray, np.ndarray] | None = None

    def ordered(self) -> tuple[np.ndarray, np.ndarray]:
        """The heights above the lowest value in ascending order, and the sum of those before each."""
        if self._ordered is None:
            heights = np.sort(self.values) - self.shape.lowest
            self._ordered = heights, np.concatenate([[0], np.cumsum(heights)])
        return self._ordered


class MitChance(NamedTuple):
    default: Chance
    baseline_bits: np.ndarray  # log2 of the baseline, min-max scaled to a density


class MitTruth(TruthBatch):
    def __init__(self, maps: np.ndarray, fixations: np.ndarray | None, chance: MitChance) -> None:
        super().__init__(maps, fixations, chance.default)
        self.baseline_bits = chance.baseline_bits


class MitArithmetic:
    unbounded: Keys = ("kld",)  # it takes negative values

    def __init__(self) -> None:
        self.needs: dict[str, tuple[Need, ...]] = {key: find_metric(key).needs for key in _METRICS}

    def grid(self, shape: Shape) -> Shape:
        return shape

    def chance(self, grid: Shape, baseline: np.ndarray | None, pool: np.ndarray | None) -> MitChance:
        default = chance_at(grid, baseline, pool)
        heights = default.baseline - default.baseline.min(initial=1)
        return MitChance(default, np.log2(EPSILON + heights / (heights.sum() or math.nan)))

    def prepare(self, maps: np.ndarray, fixations: np.ndarray | None, chance: MitChance) -> MitTruth:
        return MitTruth(maps, fixations, chance)

    def score(
        self, sheet: np.ndarray, maps: np.ndarray, values: str, truth: MitTruth, first: int, keys: Keys
    ) -> None:
        for frame, (row, image) in enumerate(zip(sheet, maps, strict=True), first):
            if not truth.blank[frame]:
                _fill(row, self.analyse(image, values, truth), truth, frame)

    def analyse(self, image: np.ndarray, values: str, truth: MitTruth) -> Predicted:
        lowest, highest = (end.item() for end in checked_range(image, values, "The prediction"))
        if values == "log":
            image, lowest = np.exp(image - np.float64(highest)), 0
        white = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 0
        image = in_safe_range(image, np.array(1 if values == "log" else max(highest, -lowest)))
        if image.shape != truth.shape:
            scale = np.ldexp(1.0, np.frexp(np.abs(image).max())[1])  # to stay within float32
            image = resize(image / scale, truth.shape, "matlab_bicubic") * scale
            # A cubic overshoots. MATLAB saturates an image file's levels, and a density stays one.
            image = image.clip(0, white).round() if white else image.clip(0 if lowest >= 0 else None)
        flat = np.divide(image.ravel(), white or 1, dtype=np.float64)
        return Predicted(flat, moments(flat, None, flat.min(), flat.max()))

    def score_analysed(self, sheet: np.ndarray, analysed: Predicted, truth: MitTruth, first: int) -> None:
        for frame, row in enumerate(sheet, first):
            if not truth.blank[frame]:
                _fill(row, analysed, truth, frame)


def _fill(row: np.ndarray, predicted: Predicted, truth: MitTruth, frame: int) -> None:
    """A score that the prediction makes undefined is infinite, and one that the truth does is NaN."""
    scores = _map_scores(predicted, truth, frame)
    fixated = points_of(truth.fixated, frame)
    if fixated.size:
        scores |= _point_scores(predicted, fixated, truth)
    for column, key in enumerate(_METRICS):
        if key in scores:
            row[column] = scores[key] if math.isfinite(scores[key]) else math.inf
    row[-1] = flag_of(predicted.shape.lowest, predicted.shape.highest)


def _map_scores(predicted: Predicted, truth: MitTruth, frame: int) -> dict[str, float]:
    shape, (true_map, true, stretches) = predicted.shape, frame_of(truth.support, frame)
    kld, height, overlap = _sums(predicted.values, shape, true_map, true, stretches)
    if shape.lowest == shape.highest:
        return {"kld": kld, "cc": math.nan, "sim": math.nan if shape.highest else 0.0}
    correlation = (height - shape.mean) * shape.per_deviation * (true.mean + true.lowest) * true.per_deviation
    return {"kld": kld, "cc": correlation, "sim": overlap}


@vector_kernel
def _sums(
    values: np.ndarray, shape: Moments, truth: np.ndarray, true: Moments, stretches: np.ndarray
) -> tuple[float, float, float]:
    """KLD; the prediction's mean height under the truth; and the overlap of the two, min-max scaled."""
    total = shape.pixels * (shape.mean + shape.lowest)
    per_total, per_heights = 1 / total if total else 0.0, 1 / (shape.pixels * shape.mean)
    per_true_heights = 1 / (true.pixels * true.mean)
    kld = height = overlap = 0.0
    for row in range(len(stretches)):
        for i in pixels_of(stretches, row):
            q, raised = truth[i] * true.per_total, height_above(values[i], shape.lowest)
            # The real part of a complex logarithm.
            kld += q * log(abs(EPSILON + q / (values[i] * per_total + EPSILON)))
            height += q * raised
            overlap += min(raised * per_heights, height_above(truth[i], true.lowest) * per_true_heights)
    return kld, height, overlap


def _point_scores(predicted: Predicted, fixated: np.ndarray, truth: MitTruth) -> dict[str, float]:
    shape, pool = predicted.shape, truth.chance.pool_pixels
    heights, ordered = predicted.values[fixated] - shape.lowest, predicted.ordered()[0]
    # The code has no AUC-Borji for a single fixation.
    possible = {"auc_borji": fixated.size > 1, "sauc": pool.size, "auc_judd": fixated.size < shape.pixels}
    possible |= {"ig": truth.baseline_bits.size and np.isfinite(truth.baseline_bits[0]), "nss": True}
    scores = dict.fromkeys((key for key in possible if possible[key]), math.nan)
    if possible["auc_judd"]:
        scores["auc_judd"] = _expected_judd(heights, *predicted.ordered())
    if shape.lowest == shape.highest:
        return scores
    thresholds = np.arange(BORJI_STEPS + 1) / BORJI_STEPS * ordered[-1]
    scores["nss"] = (heights.mean() - shape.mean) * shape.per_deviation * math.sqrt(1 - 1 / shape.pixels)
    if possible["auc_borji"]:
        scores["auc_borji"] = _stepped_area(heights, ordered, thresholds)
    if possible["sauc"]:
        scores["sauc"] = _stepped_area(heights, np.sort(predicted.values[pool]) - shape.lowest, thresholds)
    if possible["ig"]:
        bits = np.log2(EPSILON + heights / (shape.pixels * shape.mean))
        scores["ig"] = (bits - truth.baseline_bits[fixated]).mean()
    return scores


def _stepped_area(positives: np.ndarray, ordered_negatives: np.ndarray, thresholds: np.ndarray) -> float:
    """The chance that a positive passes more thresholds than a negative, a tie counting half."""
    below = np.append(ordered_negatives.searchsorted(thresholds), ordered_negatives.size)
    passed = thresholds.searchsorted(positives, "right")
    return (below[passed - 1] + below[passed]).mean() / 2 / ordered_negatives.size


def _expected_judd(fixated: np.ndarray, ordered: np.ndarray, sums: np.ndarray) -> float:
    """The trapezoids come to 1 less the fixations' mean false-alarm rate, with the lowest counting half."""
    own = np.sort(fixated)
    own_sums = np.concatenate([[0], np.cumsum(own)])

    def alarm_rate(thresholds: np.ndarray) -> np.ndarray:
        alarms = _jittered_over(ordered, sums, thresholds) - _jittered_over(own, own_sums, thresholds)
        return alarms / (ordered.size - own.size)

    middles = (_STEPS[1:] + _STEPS[:-1]) / 2 * _JITTER
    # The chance that every fixation, once jittered, lies above each step from the lowest.
    all_above = ((own[:, None] - own[0]) / _JITTER + 1 - _STEPS).clip(0, 1).prod(axis=0)
    lowest = -np.diff(all_above) @ alarm_rate(own[0] + middles)
    return 1 - (alarm_rate(own[:, None] + middles).mean(axis=1).sum() - lowest / 2) / own.size


def _jittered_over(ordered: np.ndarray, sums: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many values are expected to reach each threshold once they are jittered."""
    near, over = ordered.searchsorted(thresholds - _JITTER), ordered.searchsorted(thresholds)
    lifted = (sums[over] - sums[near] - (over - near) * (thresholds - _JITTER)) / _JITTER
    return ordered.size - over + lifted.clip(0, over - near)

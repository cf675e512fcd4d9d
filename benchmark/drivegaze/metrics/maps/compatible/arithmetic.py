"""Scoring by a recipe."""

import math

import numpy as np

from drivegaze.metrics.maps.compatible import formulas, roc
from drivegaze.metrics.maps.compatible.prediction import Predicted, read_map
from drivegaze.metrics.maps.compatible.recipes import Recipe
from drivegaze.metrics.maps.compatible.truth import GriddedTruth, TrueFrame, cut
from drivegaze.metrics.maps.inputs import Shape, flag_of
from drivegaze.metrics.metric import Keys, Need


class CompatibleArithmetic:
    """No script reads fixations or a pool: each derives what it needs from the true map."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.needs: dict[str, tuple[Need, ...]] = {
            key: ("map", "baseline") if key == "ig" else ("map",) for key in recipe.metrics
        }
        # An epsilon or a floor adds mass to the prediction, so that a close one scores below 0.
        self.unbounded: Keys = ("kld",) if recipe.kld.epsilon or recipe.kld.floor else ()

    def grid(self, shape: Shape) -> Shape:
        return self.recipe.grid or shape

    def chance(self, grid: Shape, baseline: np.ndarray | None, pool: np.ndarray | None) -> Predicted | None:
        if baseline is None or "ig" not in self.needs:
            return None
        return read_map(baseline, "density", grid, self.recipe, "The baseline")

    def prepare(
        self, maps: np.ndarray, fixations: np.ndarray | None, chance: Predicted | None
    ) -> GriddedTruth:
        return GriddedTruth(maps, self.recipe, chance)

    def score(
        self, sheet: np.ndarray, maps: np.ndarray, values: str, truth: GriddedTruth, first: int, keys: Keys
    ) -> None:
        for frame, (row, image) in enumerate(zip(sheet, maps, strict=True), first):
            if not truth.blank[frame]:
                self._fill(row, self.analyse(image, values, truth), truth.on_grid[frame], keys)

    def analyse(self, image: np.ndarray, values: str, truth: GriddedTruth) -> Predicted:
        return read_map(image, values, truth.grid, self.recipe)

    def score_analysed(self, sheet: np.ndarray, analysed: Predicted, truth: GriddedTruth, first: int) -> None:
        for row, frame in zip(sheet, truth.on_grid[first : first + len(sheet)], strict=True):
            self._fill(row, analysed, frame, self.needs)

    def _fill(self, row: np.ndarray, predicted: Predicted, frame: TrueFrame | None, keys: Keys) -> None:
        if frame is None:
            return
        wanted = {key for key in self.needs if key in keys and key not in frame.undefined}
        scores = self._scores(predicted, frame, wanted)
        for column, key in enumerate(self.needs):
            if key in wanted:
                row[column] = scores[key] if math.isfinite(scores[key]) else math.inf
        row[-1] = flag_of(predicted.shape.lowest, predicted.shape.highest)

    def _scores(self, predicted: Predicted, frame: TrueFrame, keys: Keys) -> dict[str, float]:
        recipe, shape, unit, lit = self.recipe, predicted.shape, predicted.unit, frame.lit
        values, scores = cut(predicted.values, frame.blocks), {}
        if "kld" in keys:
            true_unit = formulas.TOP_LEVEL / recipe.white
            scores["kld"] = formulas.divergence(values, shape, unit, lit, true_unit, recipe.kld)
        if "cc" in keys or "nss" in keys:
            threshold = recipe.nss.threshold * formulas.TOP_LEVEL
            weighted, selected = formulas.mean_heights(values, lit, shape.lowest, threshold)
            scores["cc"] = formulas.correlation(weighted, shape, lit, recipe.constant_cc)
            height = weighted if recipe.nss.weighted else selected
            scores["nss"] = formulas.scanpath_saliency(height, shape, unit, recipe.nss)
        if "sim" in keys:
            scores["sim"] = formulas.similarity(values, shape, lit, recipe.min_max_sim)
        if "auc_judd" in keys or "auc_borji" in keys:
            positives = roc.ascending(values.take(frame.positives))
            scores["auc_judd"], scores["auc_borji"] = roc.areas(predicted.ordered(), positives, unit)
        if "ig" in keys:
            scores["ig"] = (formulas.mean_log(values, lit.levels, shape) - frame.baseline_log) / math.log(2)
        return scores

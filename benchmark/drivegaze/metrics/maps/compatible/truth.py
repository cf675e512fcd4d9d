"""The truth as a paper's script sees it: an 8-bit image, brought to the script's grid."""

import math
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import keep_scratch_memory, kernel
from drivegaze.metrics.maps.compatible.formulas import TOP_LEVEL, Lit, describe, mean_log
from drivegaze.metrics.maps.compatible.prediction import Predicted
from drivegaze.metrics.maps.compatible.recipes import BRIGHT, Recipe
from drivegaze.metrics.maps.inputs import Shape
from drivegaze.metrics.maps.resize import resize
from drivegaze.metrics.maps.truth import TruthBatch, chance_at

_BLOCK = 32  # pixels: a multiple of the vector width, yet narrow beside a blob of gaze
_NO_CHANCE = chance_at((1, 1), None, None)


class TrueFrame(NamedTuple):
    blocks: np.ndarray  # the blocks of pixels that are not all zero; no formula needs the others
    lit: Lit
    positives: np.ndarray  # which of those blocks' pixels the AUCs take for fixated
    baseline_log: float
    undefined: tuple[str, ...]  # the metrics that no prediction has a value of


class GriddedTruth(TruthBatch):
    """`on_grid` has None for a frame that is blank, or becomes so in 8 bits or on the grid."""

    def __init__(self, maps: np.ndarray, recipe: Recipe, baseline: Predicted | None) -> None:
        super().__init__(maps, None, _NO_CHANCE)
        self.recipe, self.gridded_baseline = recipe, baseline
        self.grid: Shape = recipe.grid or self.shape
        keep_scratch_memory()
        self.on_grid = [
            None if blank else self._frame(image) for image, blank in zip(self.flat, self.blank, strict=True)
        ]

    def _frame(self, image: np.ndarray) -> TrueFrame | None:
        recipe, baseline = self.recipe, self.gridded_baseline
        if image.dtype != np.uint8:
            image = _as_saved(image, float(image.max()))
        if self.grid != self.shape:
            image = resize(image.reshape(self.shape), self.grid, recipe.truth_resize).ravel()
        blocks = _lit_blocks(image)
        if not blocks.size:
            return None
        levels = cut(image, blocks)
        lit = describe(levels, image.size)
        lowest, highest = lit.lowest, lit.highest
        if lowest == highest:
            return None
        positives, baseline_log = np.empty(0, np.int64), math.nan
        if "auc_judd" in recipe.metrics:
            positives = (levels >= math.ceil(lowest + BRIGHT * (highest - lowest))).nonzero()[0]
        if baseline:
            baseline_log = mean_log(cut(baseline.values, blocks), levels, baseline.shape)
        undefined = ("nss",) * (highest <= recipe.nss.threshold * TOP_LEVEL) + ("ig",) * math.isnan(
            baseline_log
        )
        return TrueFrame(blocks, lit, positives, baseline_log, undefined)


@kernel
def cut(image: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The pixels of some blocks, in order and end to end. The image's last block may be short."""
    if blocks.size * _BLOCK >= image.size:
        return image
    whole = blocks.size - (blocks[-1] == image.size // _BLOCK)
    taken = np.empty(whole * _BLOCK + (blocks.size - whole) * (image.size % _BLOCK), image.dtype)
    for block in range(whole):
        source, target = np.uint64(blocks[block] * _BLOCK), np.uint64(block * _BLOCK)
        for i in range(np.uint64(_BLOCK)):
            taken[target + i] = image[source + i]
    for i in range(whole * _BLOCK, taken.size):
        taken[i] = image[image.size - taken.size + i]
    return taken


@kernel
def _lit_blocks(image: np.ndarray) -> np.ndarray:
    whole = image.size // _BLOCK
    words, per_block = image[: whole * _BLOCK].view(np.uint64), _BLOCK * image.itemsize // 8
    blocks, found = np.empty(whole + 1, np.int64), 0
    for block in range(whole):
        bits = np.uint64(0)
        for i in range(per_block):
            bits |= words[np.uint64(block * per_block + i)]
        blocks[found] = block
        found += bits != 0
    blocks[found] = whole
    return blocks[: found + (image.size > whole * _BLOCK)]


@kernel
def _as_saved(image: np.ndarray, peak: float) -> np.ndarray:
    levels, scale = np.empty(image.size, np.uint8), TOP_LEVEL / peak
    for i in range(image.size):
        levels[i] = np.int32(image[i] * scale + 0.5)
    return levels

"""The arithmetic of the default protocol: choosing the kernel that suits the maps."""

import numpy as np

from drivegaze.common.compiled import read_only
from drivegaze.metrics.catalog import find_metric
from drivegaze.metrics.maps.eight_bit import score_eight_bit
from drivegaze.metrics.maps.fixed import FixedMap, score_fixed, tabulate
from drivegaze.metrics.maps.floats import Keyed, score_changing
from drivegaze.metrics.maps.formulas import KERNEL_KEYS
from drivegaze.metrics.maps.inputs import Shape, integer_ends, read_values
from drivegaze.metrics.maps.truth import Chance, TruthBatch, chance_at
from drivegaze.metrics.metric import Keys

_NEEDS = {key: find_metric(key).needs for key in KERNEL_KEYS}
# The bits of the largest maps that need no rescaling, and of the smallest.
_MODERATE = {np.dtype(np.float32): (0, 0x7F7FFFFF), np.dtype(np.float64): (723 << 52, 1323 << 52)}


class DefaultArithmetic:
    unbounded: Keys = ()
    needs = _NEEDS

    def grid(self, shape: Shape) -> Shape:
        return shape

    def chance(self, grid: Shape, baseline: np.ndarray | None, pool: np.ndarray | None) -> Chance:
        return chance_at(grid, baseline, pool)

    def prepare(self, maps: np.ndarray, fixations: np.ndarray | None, chance: Chance) -> TruthBatch:
        return TruthBatch(maps, fixations, chance)

    def score(
        self, sheet: np.ndarray, maps: np.ndarray, values: str, truth: TruthBatch, first: int, keys: Keys
    ) -> None:
        if maps.dtype == truth.flat.dtype == np.uint8 and maps.shape[1:] == truth.shape and values != "log":
            for frame, (row, image) in enumerate(zip(sheet, maps, strict=True), first):
                if not truth.blank[frame]:
                    pair = read_only(image.ravel()), truth.flat[frame]
                    score_eight_bit(row, *pair, truth.baseline_kld[frame], frame, truth.fixated, truth.chance)
        else:
            score_changing(sheet, _keyed(maps, values, truth.shape), first, truth, keys)

    def analyse(self, image: np.ndarray, values: str, truth: TruthBatch) -> FixedMap:
        return tabulate(read_values(image, truth.shape, values).ravel(), truth.chance)

    def score_analysed(self, sheet: np.ndarray, analysed: FixedMap, truth: TruthBatch, first: int) -> None:
        score_fixed(sheet, analysed, first, truth.support, truth.fixated)


def _keyed(maps: np.ndarray, values: str, shape: Shape) -> Keyed:
    """Check the maps, and bring them to the truth's size as non-negative floats."""
    if maps.dtype.kind == "f" and maps.shape[1:] == shape and values == "density":
        keyed, (smallest, largest) = _with_keys(maps), _MODERATE[maps.dtype]
        lowest, highest = keyed.ends
        # The usual case needs no other check: negative numbers, NaN and infinity all show in the bits.
        if ((lowest >= 0) & (highest >= smallest) & (highest <= largest)).all():
            return keyed
    maps = read_values(maps, shape, values)
    keyed = _with_keys(maps if maps.dtype.kind == "f" else maps.astype(np.float32))
    return keyed if keyed.ends.min() >= 0 else _with_keys(np.abs(maps))  # minus zero has its sign bit set


def _with_keys(maps: np.ndarray) -> Keyed:
    # Writable like the kernels' scratch arrays, or Numba would compile their subkernels twice.
    flat = np.require(maps.reshape(len(maps), -1), requirements="W")
    keys = flat.view(f"i{flat.itemsize}")
    return Keyed(flat, keys, integer_ends(read_only(keys)))

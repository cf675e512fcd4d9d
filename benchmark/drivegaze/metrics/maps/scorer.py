"""Scoring batches of maps under one protocol: choosing the kernel, and keeping what can be reused."""

from collections.abc import Collection, Hashable
from threading import Lock

import numpy as np

from drivegaze.metrics.catalog import MAP_KEYS, MAP_METRICS, Need
from drivegaze.metrics.maps.eight_bit import score_eight_bit
from drivegaze.metrics.maps.fixed import FixedMap, score_fixed, tabulate
from drivegaze.metrics.maps.floats import score_changing
from drivegaze.metrics.maps.inputs import Shape, read_values
from drivegaze.metrics.maps.truth import Chance, TruthBatch, chance_at
from drivegaze.metrics.protocols import Protocol

_WITHOUT_RANKS = {"kld", "cc", "sim", "zero_mass", "nss_density", "ig_density"}
_KEY_TYPES = {np.dtype(np.float32): np.int32, np.dtype(np.float64): np.int64}
# The bits of the largest maps that need no rescaling, and of the smallest.
_MODERATE = {np.dtype(np.float32): (0, 0x7F7FFFFF), np.dtype(np.float64): (723 << 52, 1323 << 52)}
_MOST_TABULATED_PIXELS = 8_000_000  # about 500 MB of tables
_MOST_SHAPES = 8

Keyed = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class MapScorer:
    """Safe to share between threads.

    A *sheet* has a row per frame: the metrics in the order of `keys`, then a 1 if the prediction
    was blank. A metric is NaN where the truth leaves it undefined, and infinite where the prediction
    does, which the default protocol never allows. Rows whose truth is blank are left as they are.
    """

    def __init__(self, protocol: Protocol, baseline: np.ndarray | None, pool: np.ndarray | None) -> None:
        self.protocol, self.baseline, self.pool = protocol, baseline, pool
        self.keys = MAP_KEYS
        self._chances: dict[Shape, Chance] = {}
        self._tables: dict[tuple[Hashable, Shape], FixedMap] = {}
        self._lock = Lock()

    def lacking(self, available: Collection[Need]) -> dict[str, Need]:
        """The metrics that cannot be computed, each with something that it lacks."""
        return {
            metric.key: need for metric in MAP_METRICS for need in metric.needs[::-1] if need not in available
        }

    def blank_sheet(self, frames: int) -> np.ndarray:
        return np.full((frames, len(self.keys) + 1), np.nan)

    def prepare(self, maps: np.ndarray, fixations: np.ndarray | None) -> TruthBatch:
        """Take in the truth of a batch, once for all models."""
        shape = maps.shape[1], maps.shape[2]
        with self._lock:
            if shape not in self._chances:
                if len(self._chances) == _MOST_SHAPES:
                    self._chances.clear()
                self._chances[shape] = chance_at(shape, self.baseline, self.pool)
            chance = self._chances[shape]
        return TruthBatch(maps, fixations, chance)

    def score(
        self,
        sheet: np.ndarray,
        maps: np.ndarray,
        values: str,
        truth: TruthBatch,
        first: int,
        keys: Collection[str] = MAP_KEYS,
    ) -> None:
        """Score a stack of maps against the batch's frames from `first` on. Only `keys` need be filled."""
        if maps.dtype == truth.flat.dtype == np.uint8 and maps.shape[1:] == truth.shape and values != "log":
            for frame, (row, image) in enumerate(zip(sheet, maps, strict=True), first):
                if not truth.blank[frame]:
                    true_map, baseline_log = truth.flat[frame], truth.baseline_log[frame]
                    score_eight_bit(
                        row, image.ravel(), true_map, baseline_log, frame, truth.fixated, truth.chance
                    )
        else:
            keyed, with_ranks = _keyed(maps, values, truth.shape), not _WITHOUT_RANKS.issuperset(keys)
            score_changing(sheet, *keyed, first, truth.support, truth.fixated, truth.chance, with_ranks)

    def score_fixed(
        self,
        sheet: np.ndarray,
        image: np.ndarray,
        identity: Hashable,
        values: str,
        truth: TruthBatch,
        first: int,
    ) -> None:
        """Score one map against as many frames as `sheet` has. It is analysed once per `identity`."""
        with self._lock:
            table = self._tables.pop((identity, truth.shape), None)
            if table is None:
                table = tabulate(read_values(image, truth.shape, values).ravel(), truth.chance)
                while (
                    self._tables
                    and sum(old.values.size for old in self._tables.values()) > _MOST_TABULATED_PIXELS
                ):
                    del self._tables[next(iter(self._tables))]
            self._tables[identity, truth.shape] = table  # last, as the most recently used
        score_fixed(sheet, table, first, truth.support, truth.fixated, truth.chance)


def _keyed(maps: np.ndarray, values: str, shape: Shape) -> Keyed:
    """Flat non-negative floats at the truth's size, their bits, and each map's lowest and highest bits."""
    if maps.dtype.kind == "f" and maps.shape[1:] == shape and values == "density":
        keyed = _, _, lowest, highest = _with_keys(maps)
        smallest, largest = _MODERATE[maps.dtype]
        # The usual case needs no other check: negative numbers, NaN and infinity all show in the bits.
        if ((lowest >= 0) & (highest >= smallest) & (highest <= largest)).all():
            return keyed
    maps = read_values(maps, shape, values)
    keyed = _with_keys(maps if maps.dtype.kind == "f" else maps.astype(np.float32))
    return keyed if (keyed[2] >= 0).all() else _with_keys(np.abs(maps))  # minus zero has its sign bit set


def _with_keys(maps: np.ndarray) -> Keyed:
    flat = maps.reshape(len(maps), -1)
    keys = flat.view(_KEY_TYPES[flat.dtype])
    return flat, keys, keys.min(axis=1).astype(np.int64), keys.max(axis=1).astype(np.int64)

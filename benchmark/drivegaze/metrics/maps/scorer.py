"""Scoring batches of maps under one protocol, and keeping what can be reused."""

import typing
from collections.abc import Collection, Hashable
from functools import cache
from threading import Lock
from typing import Any

import numpy as np

from drivegaze.metrics.catalog import BUILT_IN
from drivegaze.metrics.maps.default import DefaultArithmetic
from drivegaze.metrics.maps.inputs import Shape
from drivegaze.metrics.maps.truth import TruthBatch
from drivegaze.metrics.metric import Keys, Need
from drivegaze.metrics.protocols import Protocol

_MOST_TABULATED_PIXELS = 8_000_000  # about 500 MB of tables
_MOST_SHAPES = 8


class Arithmetic(typing.Protocol):
    """How a protocol computes. What `chance`, `prepare` and `analyse` give comes back to it alone."""

    needs: dict[str, tuple[Need, ...]]  # by metric, in the order of a sheet's columns
    unbounded: Keys  # the metrics whose formula itself can leave their range

    def grid(self, shape: Shape) -> Shape:
        """The size at which truth of this shape is scored."""

    def chance(self, grid: Shape, baseline: np.ndarray | None, pool: np.ndarray | None) -> Any: ...

    def prepare(self, maps: np.ndarray, fixations: np.ndarray | None, chance: Any) -> TruthBatch: ...

    def score(
        self, sheet: np.ndarray, maps: np.ndarray, values: str, truth: Any, first: int, keys: Keys
    ) -> None: ...

    def analyse(self, image: np.ndarray, values: str, truth: Any) -> Any:
        """All that depends on the prediction alone, with the map on the grid as its `values`."""

    def score_analysed(self, sheet: np.ndarray, analysed: Any, truth: Any, first: int) -> None: ...


def _arithmetic(name: str) -> Arithmetic:
    if name == "default":
        return DefaultArithmetic()
    if name == "mit":
        from drivegaze.metrics.maps.compatible.mit import MitArithmetic

        return MitArithmetic()
    from drivegaze.metrics.maps.compatible import RECIPES, CompatibleArithmetic

    return CompatibleArithmetic(RECIPES[name])


@cache
def _ranges(keys: tuple[str, ...], unbounded: tuple[str, ...]) -> np.ndarray:
    """The lowest value of each of a sheet's columns, then the highest."""
    unlimited = -np.inf, np.inf
    return np.transpose(
        [*(unlimited if key in unbounded else BUILT_IN[key].range for key in keys), unlimited]
    )


class MapScorer:
    """Scores batches of maps under one protocol. It is safe to share between threads.

    A *sheet* has a row per frame: the metrics in the order of `keys`, then a flag if the prediction
    was blank or negative. A metric is NaN where the truth leaves it undefined, and infinite where the
    prediction does, which the default protocol never allows. Rows whose truth is blank are left as they are.
    """

    def __init__(self, protocol: Protocol, baseline: np.ndarray | None, pool: np.ndarray | None) -> None:
        self.protocol, self.baseline, self.pool = protocol, baseline, pool
        self._arithmetic = _arithmetic(protocol.maps)
        self.needs = self._arithmetic.needs
        self._lowest, self._highest = _ranges(self.keys, tuple(self._arithmetic.unbounded))
        self._chances: dict[Shape, Any] = {}
        self._tables: dict[tuple[Hashable, Shape], Any] = {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple]:
        return MapScorer, (self.protocol, self.baseline, self.pool)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.needs)

    def lacking(self, available: Collection[Need]) -> dict[str, Need]:
        """The metrics that cannot be computed, each with something that it lacks."""
        return {
            key: need for key, needs in self.needs.items() for need in needs[::-1] if need not in available
        }

    def blank_sheet(self, frames: int) -> np.ndarray:
        return np.full((frames, len(self.keys) + 1), np.nan)

    def prepare(self, maps: np.ndarray, fixations: np.ndarray | None) -> TruthBatch:
        """Take in the truth of a batch, once for all models."""
        grid = self._arithmetic.grid((maps.shape[1], maps.shape[2]))
        with self._lock:
            if grid not in self._chances:
                if len(self._chances) == _MOST_SHAPES:
                    self._chances.clear()
                self._chances[grid] = self._arithmetic.chance(grid, self.baseline, self.pool)
            chance = self._chances[grid]
        return self._arithmetic.prepare(maps, fixations, chance)

    def score(
        self,
        sheet: np.ndarray,
        maps: np.ndarray,
        values: str,
        truth: TruthBatch,
        first: int,
        keys: Keys | None = None,
    ) -> None:
        """Score a stack of maps against the batch's frames from `first` on. Only `keys` need be filled."""
        self._arithmetic.score(sheet, maps, values, truth, first, keys or self.needs)
        self._keep_in_range(sheet)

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
        key = identity, self._arithmetic.grid(truth.shape)
        with self._lock:
            table = self._tables.pop(key, None)
            if table is None:
                table = self._arithmetic.analyse(image, values, truth)
                while (
                    self._tables
                    and sum(old.values.size for old in self._tables.values()) > _MOST_TABULATED_PIXELS
                ):
                    del self._tables[next(iter(self._tables))]
            self._tables[key] = table  # last, as the most recently used
        self._arithmetic.score_analysed(sheet, table, truth, first)
        self._keep_in_range(sheet)

    def _keep_in_range(self, sheet: np.ndarray) -> None:
        """Undo the rounding that takes a perfect CC past 1, and its like."""
        np.minimum(np.maximum(sheet, self._lowest), self._highest, out=sheet, where=np.isfinite(sheet))

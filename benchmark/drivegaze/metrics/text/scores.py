"""What scoring a set of texts returns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from drivegaze.metrics.text.pooling import pooled

if TYPE_CHECKING:
    import pandas as pd


class TextScores:
    """Scores of one part of a set of texts; higher is better.

    Attributes:
        corpus: Each metric over all items, or None if it is unavailable.
        unavailable: The reason for each None in `corpus`.
        well_formed: The share of candidates that are complete W3DA answers or four-sentence texts.
    """

    def __init__(
        self, columns: Mapping[str, np.ndarray], unavailable: Mapping[str, str], keys: Sequence[str]
    ) -> None:
        self._columns = dict(columns)
        sums = {name: column.sum() for name, column in columns.items()}
        self.unavailable = dict(unavailable)
        self.corpus = {name: None if name in unavailable else float(pooled(name, sums)) for name in keys}
        self.well_formed = float(pooled("well_formed", sums))

    @cached_property
    def per_item(self) -> "pd.DataFrame":
        """A row per item and a column per metric; an unavailable metric is NaN."""
        return _frame(
            {
                name: np.nan if name in self.unavailable else pooled(name, self._columns)
                for name in self.corpus
            },
            len(self._columns["items"]),
        )

    @cached_property
    def statistics(self) -> "pd.DataFrame":
        """A row per item, to sum and pass to `pooled`. An unavailable metric has no columns."""
        return _frame(self._columns, len(self._columns["items"]))

    def __repr__(self) -> str:
        return f"TextScores(items={len(self._columns['items'])}, corpus={self.corpus})"


def _frame(columns: Mapping[str, np.ndarray | float], items: int) -> "pd.DataFrame":
    import pandas as pd  # takes longer to import than a small corpus takes to score

    return pd.DataFrame(columns, range(items))

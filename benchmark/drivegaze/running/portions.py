"""Finished rows on their way to the disk, or from a worker."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from drivegaze.common.terms import Text
from drivegaze.digests import Stamp
from drivegaze.models.cards import Output
from drivegaze.running.entrant import Entrant


@dataclass
class Portion:
    """All that a result needs of some rows of one entrant, with files that the model read for them."""

    rows: np.ndarray
    blank: np.ndarray
    sheets: list[np.ndarray]
    texts: list[tuple[int, Text]]
    outputs: tuple[Output, ...]
    stamps: list[Stamp]

    @classmethod
    def of(cls, entrant: Entrant, rows: np.ndarray, blank: np.ndarray, stamps_sent: int) -> Self:
        """`blank` covers the whole run. The first `stamps_sent` stamps went with earlier portions."""
        texts = entrant.texts
        return cls(
            rows,
            blank[rows],
            [sheet[rows] for sheet in entrant.sheets],
            [(row, texts[row]) for row in rows.tolist() if row in texts] if texts else [],
            entrant.card.outputs,
            entrant.dependencies.stamps[stamps_sent:],
        )

    def fill(self, entrant: Entrant, blank: np.ndarray) -> None:
        blank[self.rows], entrant.done[self.rows] = self.blank, True
        for whole, part in zip(entrant.sheets, self.sheets, strict=True):
            whole[self.rows] = part
        entrant.texts.update(self.texts)
        if not entrant.card.outputs:
            entrant.card = entrant.card.model_copy(update={"outputs": self.outputs})

    def to_bytes(self) -> bytes:
        """A line of JSON, then one table of floats: the row, whether it is blank, and each sheet."""
        widths = [sheet.shape[1] for sheet in self.sheets]
        table = np.column_stack([self.rows, self.blank, *self.sheets]).astype("<f8", copy=False)
        return json.dumps([widths, self.texts, self.outputs, self.stamps]).encode() + b"\n" + table.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        notes, _, numbers = data.partition(b"\n")
        widths, texts, outputs, stamps = json.loads(notes)
        table = np.frombuffer(numbers, "<f8").reshape(-1, 2 + sum(widths))
        sheets = np.hsplit(table, np.cumsum([2, *widths]))[1:-1]
        rows, blank = table[:, 0].astype(np.int64), table[:, 1].astype(bool)
        return cls(rows, blank, sheets, texts, tuple(outputs), stamps)

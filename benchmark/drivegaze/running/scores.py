"""One model's scores on some frames, as they are returned, saved and sent."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from drivegaze.common.terms import Text
from drivegaze.models.cards import Output
from drivegaze.running.faults import UNLIKE, Fault


@dataclass(frozen=True)
class Scores:
    """All that a result needs of the frames that were scored without fault, and the faults of the others.

    Attributes:
        rows: Rising rows of the dataset's frames. Each array has an entry for each.
        blank: Whether the truth is blank, so that the frame is left out.
        shapes: The height and width of the predicted map, then of the true one; 0 where there is none.
        sheets: One for each scorer.
        texts: By row.
        outputs: What the predictions held.
        sources: The SHA-256 of each file of the user's that the model has imported.
        crashed: Whether the model raised an error, after which it is asked no more.
        timings: The seconds and the frames of each batch that this run predicted.
    """

    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    blank: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    shapes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.int32))
    sheets: Sequence[np.ndarray] = ()
    texts: Mapping[int, Text] = field(default_factory=dict)
    outputs: tuple[Output, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    faults: Sequence[Fault] = ()
    crashed: bool = False
    timings: Sequence[tuple[float, int]] = ()

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        """Put parts together, in any order. A row that several hold counts once."""
        filled = sorted((part for part in parts if part.rows.size), key=lambda part: part.rows[0]) or [cls()]
        outputs = next((part.outputs for part in (*filled, *parts) if part.outputs), ())
        unlike = [
            Fault(row, UNLIKE)
            for part in filled
            if part.outputs != outputs
            for row in part.rows[~part.blank].tolist()
        ]
        joined = cls(
            np.concatenate([part.rows for part in filled]),
            np.concatenate([part.blank for part in filled]),
            np.concatenate([part.shapes for part in filled]),
            [np.concatenate(sheets) for sheets in zip(*(part.sheets for part in filled), strict=True)],
            {row: text for part in filled for row, text in part.texts.items()},
            outputs,
            {path: checksum for part in parts for path, checksum in part.sources.items()},
            [*(fault for part in parts for fault in part.faults), *unlike],
            any(part.crashed for part in parts),
            [timing for part in parts for timing in part.timings],
        )
        is_rising = (joined.rows[1:] > joined.rows[:-1]).all()
        return joined if is_rising else joined.only(np.unique(joined.rows, return_index=True)[1])

    @property
    def seconds(self) -> float | None:
        """The median time of predicting a frame."""
        seconds, frames = np.reshape([each for each in self.timings if each[1]], (-1, 2)).T
        return float(np.median(np.repeat(seconds / frames, frames.astype(int)))) if frames.size else None

    def only(self, chosen: np.ndarray) -> Self:
        """Keep the rows at some positions, or those of a mask."""
        rows = self.rows[chosen]
        return replace(
            self,
            rows=rows,
            blank=self.blank[chosen],
            shapes=self.shapes[chosen],
            sheets=[sheet[chosen] for sheet in self.sheets],
            texts={row: self.texts[row] for row in rows.tolist() if row in self.texts} if self.texts else {},
        )

    def agrees_with(self, other: "Scores", tolerance: float) -> bool:
        """Whether both have the same rows and texts, and scores that differ by no more than rounding."""
        return (
            np.array_equal(self.rows, other.rows)
            and np.array_equal(self.shapes, other.shapes)
            and self.texts == other.texts
            and all(
                np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True)
                for ours, theirs in zip(self.sheets, other.sheets, strict=False)
            )
        )

    def save(self, path: Path) -> None:
        notes = json.dumps([path.parent.name, list(self.texts.items()), self.outputs, self.sources]).encode()
        np.savez(path, self.rows, self.blank, self.shapes, np.frombuffer(notes, np.uint8), *self.sheets)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote in the same folder. The archive's checksums show any damage."""
        with path.open("rb") as file, np.load(file) as archive:
            if archive.zip.testzip():
                raise ValueError("damaged")
            rows, blank, shapes, notes, *sheets = (archive[f"arr_{n}"] for n in range(len(archive)))
        folder, texts, outputs, sources = json.loads(notes.tobytes())
        if folder != path.parent.name:
            raise ValueError("of another run")
        return cls(rows, blank, shapes, sheets, dict(texts), tuple(outputs), sources)

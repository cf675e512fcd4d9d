"""Saving a model's predictions without loss, in the layout that `score` and `submit` read."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.files import replacing, write_text
from drivegaze.common.terms import Text
from drivegaze.datasets.base import Dataset


class Keeper:
    """`owner` identifies the run. A folder that holds anything else is never written to."""

    def __init__(self, folder: Path, dataset: Dataset, owner: str) -> None:
        self.folder, self.owner, self.frames = folder, owner, dataset.frames
        self.videos, self.numbers = self.frames["video"].tolist(), self.frames["frame"].tolist()
        self.marker = folder / f".drivegaze-{owner[:24]}"

    def claim(self) -> None:
        if self.marker.exists():
            return
        # Marked before it is looked at, so that of two runs at once at least one sees the other.
        self.folder.mkdir(parents=True, exist_ok=True)
        self.marker.touch()
        if any(path != self.marker for path in self.folder.iterdir()):
            self.marker.unlink()
            raise InputError(f"{self.folder} holds other files. Give --save a new or empty folder.")

    def keep_map(self, row: int, image: np.ndarray) -> None:
        with replacing(self._path(row), synced=False) as scratch:
            np.save(scratch, image)

    def holds_map(self, row: int) -> bool:
        """Whether it has been neither deleted, nor emptied by a power cut."""
        return (path := self._path(row)).is_file() and path.stat().st_size > 0

    def _path(self, row: int) -> Path:
        return self.folder / self.videos[row] / f"{self.numbers[row]:06d}.npy"

    def keep_texts(self, texts: Mapping[int, Text]) -> None:
        names = self.frames["id"].tolist() if "id" in self.frames else None
        rows = (
            ({"id": names[row]} if names else {"video": self.videos[row], "frame": self.numbers[row]})
            | {"prediction": text}
            for row, text in sorted(texts.items())
        )
        if texts:
            write_text(self.folder / "texts.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))

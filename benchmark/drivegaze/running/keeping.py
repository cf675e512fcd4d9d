"""Saving a model's predictions without loss, in the layout that `score` and `submit` read."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from drivegaze.datasets.base import Dataset
from drivegaze.errors import InputError
from drivegaze.files import replacing, write_text
from drivegaze.predictor import Text

_OWNER = ".drivegaze"


class Keeper:
    """`owner` identifies the run. A folder that holds anything else is never written to."""

    def __init__(self, folder: Path, dataset: Dataset, owner: str) -> None:
        self.folder, self.frames = folder, dataset.frames
        self.videos, self.numbers = self.frames["video"].tolist(), self.frames["frame"].tolist()
        self.marker = folder / _OWNER
        if self.marker.is_file() and self.marker.read_text() == owner:
            return
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files. Give --save a new or empty folder.")
        write_text(self.marker, owner)

    def keep_map(self, row: int, image: np.ndarray) -> None:
        with replacing(self.folder / self.videos[row] / f"{self.numbers[row]:06d}.npy") as scratch:
            np.save(scratch, image)

    def keep_texts(self, texts: Mapping[int, Text]) -> None:
        names = self.frames["id"].tolist() if "id" in self.frames else None
        rows = (
            ({"id": names[row]} if names else {"video": self.videos[row], "frame": self.numbers[row]})
            | {"prediction": text}
            for row, text in sorted(texts.items())
        )
        if texts:
            write_text(self.folder / "texts.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))

"""Saving a model's predictions without loss, in the layout that `score` and `submit` read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from drivegaze.common.errors import InputError, listing
from drivegaze.common.files import replacing, write_text
from drivegaze.datasets.base import Dataset
from drivegaze.running.saved_folder import DESCRIPTION, UNFINISHED, description
from drivegaze.running.scores import Scores
from drivegaze.running.scoring import Observer, ScoredBlock


@dataclass(frozen=True)
class PredictionFolder(Observer):
    """Where the predictions of the model `name` go. Only the run `owner` may write there."""

    folder: Path
    name: str
    owner: str
    flag: str = "--save"

    @property
    def marker(self) -> Path:
        return self.folder / f"{UNFINISHED}{self.owner[:24]}"

    @contextmanager
    def claimed(self, dataset: Dataset) -> Iterator[None]:
        """Hold a folder that is new, empty, or this run's own. It is finished if the block succeeds."""
        if "map" in dataset.gives:
            _require_folder_names(dataset.videos)
        if not self.marker.exists():
            # Marked before it is looked at, so that of two runs at once at least one sees the other.
            self.folder.mkdir(parents=True, exist_ok=True)
            self.marker.touch()
            if self._holds_files():
                self.marker.unlink()
                raise InputError(f"{self.folder} holds other files. Give {self.flag} a new or empty folder.")
        try:
            yield
            self.marker.unlink(missing_ok=True)
        finally:
            if not self._holds_files():
                self.marker.unlink(missing_ok=True)

    def see_block(self, block: ScoredBlock) -> None:
        for own in (own for model, own in block.maps.items() if model.card.name == self.name):
            for positions, maps in own:
                _require_folder_names([block.video])
                for place, frame in enumerate(block.frames[positions].tolist()):
                    with replacing(self.path_of(block.video, frame), synced=False) as scratch:
                        np.save(scratch, maps[place % len(maps)])

    def holds_maps(self, dataset: Dataset, scores: Scores) -> np.ndarray:
        """For each of the rows, whether its map has been neither deleted, nor emptied by a power cut."""
        frames = dataset.frames.iloc[scores.rows]
        paths = map(self.path_of, frames["video"], frames["frame"])
        return scores.blank | np.array([path.is_file() and path.stat().st_size > 0 for path in paths], bool)

    def finish(self, dataset: Dataset, scores: Scores, values: str) -> None:
        """Write the texts, and how to read the maps if they are no densities."""
        if values != "density" and "map" in scores.outputs:
            write_text(self.folder / DESCRIPTION, description(values))
        if scores.texts:
            ids = dataset.frames[["id"] if "id" in dataset.frames else ["video", "frame"]].to_dict("records")
            lines = (
                json.dumps(ids[row] | {"prediction": text}) for row, text in sorted(scores.texts.items())
            )
            write_text(self.folder / "texts.jsonl", "".join(f"{line}\n" for line in lines))

    def path_of(self, video: str, frame: int) -> Path:
        return self.folder / video / f"{frame:06d}.npy"

    def _holds_files(self) -> bool:
        return any(path != self.marker for path in self.folder.iterdir())


def _require_folder_names(videos: list[str]) -> None:
    """Refuse names that lead out of the folder, or to a hidden one, on any system."""
    paths = {video: PureWindowsPath(video) for video in videos if not video.isalnum()}
    if unfit := [
        video
        for video, path in paths.items()
        if path.anchor
        or not (video.isprintable() and path.parts)
        or any(part[0] == "." for part in path.parts)
    ]:
        raise InputError(
            "Predictions are saved in a folder for each video, and these names are paths that lead "
            "elsewhere: "
            f"{listing(unfit)}. Give the videos plain names."
        )

"""Look Both Ways (Kasahara, Stent and Park, ECCV 2022)."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from drivegaze.common.errors import choose
from drivegaze.datasets.base import ONE_DRIVER
from drivegaze.datasets.readers.annotated import WithTruthVariants
from drivegaze.datasets.readers.finding import Missing, frames_in, numbered_files
from drivegaze.datasets.readers.lbw_truth import SCENE, DepthMaps, read_gaze
from drivegaze.datasets.scout.drives import LbwDrives
from drivegaze.datasets.truth import MapTruth
from drivegaze.media.frames import Cropped, Frames, PathFrames

_VARIANTS = {
    "depth": "from depth, exp(20 cos)",
    "loader": "from depth, exp(30 cos^4), cropped to 800x480",
    "scout": "SCOUT's 8-bit maps",
}
_EXPONENTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "depth": lambda cosine: 20 * cosine,
    "loader": lambda cosine: 30 * np.square(np.square(cosine)),
}
_LOADER_CORNER, _LOADER_SIZE = (71, 5), (800, 480)
_PARENTS = ("", "train/", "val/", "test/")  # the authors ask for every drive under train/, whatever its split


class Lbw(WithTruthVariants):
    """Frames keep the numbers in their file names, which step by 3 and have gaps.

    `truth` is the authors' map from "depth", the one that their training "loader" makes, or the
    pictures of the first that "scout" saves.
    """

    title = "Look Both Ways"
    layout = (
        "  [train/]Subject<ss>_<k>_data/scene_ims/<n>_scene.png\n"
        "  [train/]Subject<ss>_<k>_data/gaze_info/<n>_gaze.txt\n"
        "  [train/]Subject<ss>_<k>_data/scene_depth/<n>_depth.npy    or sal_ims/<n>.png"
    )
    marks = tuple(f"{parent}Subject*_data/" for parent in _PARENTS)
    gives = frozenset({"map", "fixations"})
    no_ceiling = ONE_DRIVER
    other_inputs = frozenset({"task"})
    drives_type, step = LbwDrives, LbwDrives.step

    def choose_truth(self, given: str | None) -> tuple[str, str]:
        saved, depth = (
            self.has(*(mark + name for mark in self.marks)) for name in ("sal_ims", "scene_depth")
        )
        found = "scout" if saved and not depth else "depth"
        kind = choose(str(given or found), _VARIANTS, "value of truth:")
        return kind, _VARIANTS[kind]

    def maps(self, video: str) -> Frames:
        gazes = self._files(video, "gaze_info", ".txt")
        if self.kind == "scout":
            saved = self._files(video, "sal_ims", ".png")
            return PathFrames({number: path for number, path in saved.items() if number in gazes})
        return self._framed(
            DepthMaps(self._files(video, "scene_depth", ".npy"), gazes, _EXPONENTS[self.kind])
        )

    def pictures(self, video: str) -> Frames:
        return self._framed(frames_in(self._drive(video) / "scene_ims", pictures=True))

    def truth(self, video: str) -> MapTruth:
        gazes = self._files(video, "gaze_info", ".txt")
        corner, size = (_LOADER_CORNER, _LOADER_SIZE) if self.kind == "loader" else ((0, 0), SCENE)
        return MapTruth(self.maps(video), lambda frame: read_gaze(gazes[frame]).point[None] - corner, size)

    def truth_files(self, video: str) -> Sequence[Path]:
        return [*super().truth_files(video), *map(Path, self._files(video, "gaze_info", ".txt").values())]

    def _drive(self, video: str) -> Path:
        places = [self.root / parent / video for parent in _PARENTS]
        return next(filter(Path.is_dir, places), places[0])

    def _files(self, video: str, folder: str, suffix: str) -> dict[int, str]:
        place = self._drive(video) / folder
        if not (paths := numbered_files(place, frozenset({suffix}))):
            raise Missing(place / f"*{suffix}")
        return paths

    def _framed(self, frames: Frames) -> Frames:
        return Cropped(frames, _loader_window) if self.kind == "loader" else frames


def _loader_window(height: int, width: int) -> tuple[slice, slice]:
    columns, rows = (
        slice(round(start * pixels / whole), round((start + length) * pixels / whole))
        for start, length, pixels, whole in zip(
            _LOADER_CORNER, _LOADER_SIZE, (width, height), SCENE, strict=True
        )
    )
    return rows, columns

"""DR(eye)VE (Palazzi et al., TPAMI 2018)."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.datasets.base import ONE_DRIVER
from drivegaze.datasets.readers.annotated import WithTruthVariants
from drivegaze.datasets.readers.dreyeve_labels import DESIGN, add_dreyeve_axes, warn_of_absent_labels
from drivegaze.datasets.readers.dreyeve_layers import FOLDERS, run_layer
from drivegaze.datasets.readers.finding import frames_in, variant_of, video_at
from drivegaze.datasets.scout.drives import DreyeveDrives, Drives
from drivegaze.datasets.scout.gaze import parse_dreyeve_fixations
from drivegaze.datasets.scout.sheets import parse_once
from drivegaze.datasets.truth import MapTruth
from drivegaze.media.frames import Frames, shifted
from drivegaze.models.cards import Input, Layer

SCENE = (1920, 1080)
_RUN = "[0-7][0-9]"
PICTURE_MARKS = (f"{_RUN}/video_garmin.*", f"{_RUN}/frames")
_TRUTH_MARKS = {
    "original": (f"{_RUN}/video_saliency.*", f"{_RUN}/saliency_fix"),
    "corrected": (f"{_RUN}/salmaps",),
}


class Dreyeve(WithTruthVariants):
    """Frame n is the n-th of the videos, counted from 0.

    `truth` is the dataset's "original" maps, or the "corrected" ones of Kotseruba and Tsotsos.
    """

    title = "DR(eye)VE"
    layout = (
        f"  {DESIGN}, subsequences.txt\n"
        "  <01..74>/video_garmin.avi      or frames/000000.jpg ...\n"
        "  <01..74>/video_saliency.avi    or saliency_fix/000001.png ...; corrected: salmaps/000001.png ..."
    )
    marks = (DESIGN, *PICTURE_MARKS, *_TRUTH_MARKS["original"], *_TRUTH_MARKS["corrected"])
    gives = frozenset({"map", "fixations"})
    no_ceiling = ONE_DRIVER
    drives_type = DreyeveDrives

    def choose_truth(self, given: str | None) -> tuple[str, str]:
        kind = variant_of("truth", given, {kind: self.has(*marks) for kind, marks in _TRUTH_MARKS.items()})
        return kind, f"{kind} maps"

    def take_stock_of(self, drives: Drives) -> None:
        super().take_stock_of(drives)
        paths = self.drives.files.get([f"DReyeVE/gaze_data/{video}.txt" for video in self.videos])
        self._gaze_files = dict(zip(self.videos, paths, strict=True))
        if self.has_root:
            add_dreyeve_axes(self, self.root)
            if not self.partial:
                warn_of_absent_labels(self.root)

    def maps(self, video: str) -> Frames:
        run = self.root / video
        if self.kind == "corrected":
            return frames_in(run / "salmaps")  # from 1, as frame 0 has no map
        return _from_zero(run / "video_saliency.avi", run / "saliency_fix", first=1)

    def pictures(self, video: str) -> Frames:
        return run_pictures(self.root / video)

    def find_inputs(self) -> frozenset[Input]:
        runs = [self.root / video for video in self.videos]
        return (
            super()
            .find_inputs()
            .union(
                name
                for name, folder in FOLDERS.items()
                if runs and all((run / folder).is_dir() for run in runs)
            )
        )

    def layer(self, video: str, name: Layer) -> Frames:
        return run_layer(self.root / video, name)

    def truth(self, video: str) -> MapTruth:
        fixations = self._fixations[video]
        frames, places = fixations["frame"].to_numpy(), fixations[["x", "y"]].to_numpy(np.float64)
        return MapTruth(
            self.maps(video), lambda frame: places[slice(*frames.searchsorted((frame, frame + 1)))], SCENE
        )

    def truth_files(self, video: str) -> Sequence[Path]:
        return [*super().truth_files(video), self._gaze_files[video]]

    def telemetry_files(self) -> dict[str, Path]:
        return {video: self.root / video / "speed_course_coord.txt" for video in self.all_videos}

    @cached_property
    def _fixations(self) -> dict[str, pd.DataFrame]:
        tables = parse_once(list(self._gaze_files.values()), parse_dreyeve_fixations)
        return dict(zip(self._gaze_files, tables, strict=True))


def run_pictures(run: Path) -> Frames:
    """The roof camera of one run."""
    return _from_zero(run / "video_garmin.avi", run / "frames", first=0, pictures=True)


def _from_zero(file: Path, folder: Path, first: int, pictures: bool = False) -> Frames:
    """A folder counts from its lowest number if that is 0 or 1, and otherwise from the authors' `first`."""
    if video := video_at(file, pictures=pictures):
        return video
    frames = frames_in(folder, pictures=pictures, or_video=file)
    return shifted(frames, -(frames.numbers[0] if frames.numbers[0] <= 1 else first))

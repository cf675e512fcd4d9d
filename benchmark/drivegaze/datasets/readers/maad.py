"""MAAD: laboratory gaze on eight runs of DR(eye)VE."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.fixations import FixationTruth
from drivegaze.datasets.gaze_only import DreyeveGaze
from drivegaze.datasets.readers.annotated import Annotated
from drivegaze.datasets.readers.dreyeve import PICTURE_MARKS, SCENE, Dreyeve, run_pictures
from drivegaze.datasets.readers.dreyeve_labels import add_dreyeve_axes
from drivegaze.datasets.readers.finding import Missing, find_root, holds
from drivegaze.datasets.readers.maad_file import CONVERTED, PICKLE, read_samples
from drivegaze.datasets.scout.drives import DreyeveDrives
from drivegaze.digests import digest
from drivegaze.media.frames import Frames
from drivegaze.strata.timeline import Timeline

RUNS, TEST_RUNS = ("06", "07", "10", "11", "26", "35", "53", "60"), ("53", "60")
TASKS = ("control", "roadonly", "readingtext", "blurred", "flipped")
CHUNK, TRAINING_PART = 750, 600  # frames


class MaadDrives(DreyeveDrives):
    """The splits are two runs against six, or the last fifth of every chunk of all eight against the rest."""

    def __init__(self, split: str, annotations: Path | None, windows: str, splits: str) -> None:
        super().__init__(split, annotations, windows)
        self.splits = choose(str(splits), ("runs", "chunks"), "value of splits:")

    @property
    def videos(self) -> list[str]:
        if self.split == "val":
            return []
        return [
            run for run in RUNS if self.splits == "chunks" or (run in TEST_RUNS) == (self.split == "test")
        ]

    @property
    def omitted(self) -> dict[str, str]:
        return {}

    def eligible(self, timeline: Timeline) -> np.ndarray:
        in_split = (timeline.frames % CHUNK >= TRAINING_PART) == (self.split == "test")
        return super().eligible(timeline) & (in_split | (self.splits == "runs"))


class Maad(Annotated):
    """The maps pool all subjects, by the recipe of `dreyeve-gaze`.

    `task` is the viewing condition. `dreyeve` is the download that has the pictures, unless the root does.
    """

    title = "MAAD"
    layout = f"  [att_aware_data_full/]{CONVERTED}, which drivegaze convert-maad makes from {PICKLE}"
    marks = (f"*/{CONVERTED}", f"*/{PICKLE}", CONVERTED, PICKLE)
    gives = frozenset({"map", "fixations"})

    def __init__(
        self,
        split: str,
        root: Path | None = None,
        annotations: Path | None = None,
        dreyeve: str | Path | None = None,
        task: str = "control",
        splits: str = "runs",
        windows: str = "official",
        partial: bool = False,
    ) -> None:
        settings = {"dreyeve": dreyeve, "task": task, "splits": splits, "windows": windows}
        super().__init__(split, root, partial, annotations=annotations, **settings)
        self.task = task = choose(str(task), TASKS, "value of task:")
        drives = MaadDrives(split, annotations, windows, splits)
        self.variant = f"{task} task, split by {drives.splits}, {DreyeveGaze.blur}"
        self.footage = self._find_footage(dreyeve)
        self.sources: dict[str, FixationTruth] = {}
        if self.has_root:
            self.file = self._find_converted()
            self.sources = {run: _truth_of(samples) for run, samples in self.gaze().items()}
        self.take_stock_of(drives)
        if self.footage:
            add_dreyeve_axes(self, self.footage)

    def gaze(self) -> dict[str, pd.DataFrame]:
        """By run, all that the tracker recorded under this task: blinks and saccades too."""
        return {f"{run:02d}": rows for run, rows in read_samples(self.file, self.task).groupby("run")}

    def frames_with_truth(self, video: str) -> Sequence[int]:
        if video not in self.sources:
            raise Missing(f"gaze for this run and task in {self.file}")
        return range(7501)  # a frame with no fixation near it has a blank map

    def truth(self, video: str) -> FixationTruth:
        return self.sources[video]

    def source_digest(self, video: str) -> str:
        """Of the fixations themselves, since the file's bytes depend on the library that wrote it."""
        self.require_whole()
        source = self.sources[video]
        return digest(source.frames.astype("<i8").tobytes(), source.cells.astype("<i4").tobytes())

    def pictures(self, video: str) -> Frames:
        if self.footage is None:
            raise Missing("DR(eye)VE download: name it with -D dreyeve=FOLDER")
        return run_pictures(self.footage / video)

    def _find_footage(self, given: str | Path | None) -> Path | None:
        if given:
            return find_root(Path(str(given)).expanduser(), Dreyeve.marks, "DR(eye)VE, as -D dreyeve=FOLDER.")
        nearby = (self.root, self.root / "DREYEVE_DATA") if self.has_root else ()
        return next((folder for folder in nearby if holds(folder, *PICTURE_MARKS)), None)

    def _find_converted(self) -> Path:
        if found := [*self.root.glob(CONVERTED), *sorted(self.root.glob(f"*/{CONVERTED}"))]:
            return found[0]
        raise InputError(
            f"{self.root} holds MAAD's pickle, which is never loaded unasked, since a pickle can run code. "
            f"If you trust it, convert it once: drivegaze convert-maad {self.root}"
        )


def on_screen(samples: pd.DataFrame) -> pd.Series:
    return samples["x"].between(0, SCENE[0], "left") & samples["y"].between(0, SCENE[1], "left")


def _truth_of(samples: pd.DataFrame) -> FixationTruth:
    kept = samples[on_screen(samples) & (samples["event"] == "Fixation")].sort_values(["frame", "x", "y"])
    cells = kept[["x", "y"]].to_numpy() // DreyeveGaze.cell
    return FixationTruth(
        kept["frame"].to_numpy(np.int64), cells, DreyeveGaze.blur, kept["subject"].to_numpy()
    )

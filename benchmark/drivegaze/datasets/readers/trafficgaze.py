"""TrafficGaze (Deng et al., 2020), DrFixD-rainy (Tian et al., 2022) and DrFixD-night: one layout."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets.fixations import Blur, FixationTruth
from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.readers.finding import Missing, frames_in
from drivegaze.media.entries import file_entry
from drivegaze.media.frames import Frames
from drivegaze.media.images import decoding

BLUR = Blur((720, 1280), sigma=40, distinct=True)
_LISTS = {"train": "train.json", "val": "valid.json", "test": "test.json"}
_LISTED_FRAME = re.compile(r"(?:.*[/\\])?([0-9]{1,9})[/\\]+([0-9]{1,9})\.\w+")


class Fixations(NamedTuple):
    """Those of one video. `outside` counts, for each frame from 1, the points that miss the picture."""

    truth: FixationTruth
    outside: np.ndarray


class TrafficGaze(Download):
    """The authors' lists give the splits and the scored frames. Frames count from 1, and pixels from 0."""

    title = "TrafficGaze"
    layout = (
        "  fixdata/fixdata<1..16>.mat\n"
        "  train.json  valid.json  test.json\n"
        "  trafficframe/<01..16>/000001.jpg ...    only for models that look at the road"
    )
    marks = ("fixdata/fixdata*.mat",)
    gives = frozenset({"map", "fixations"})
    variant = str(BLUR)
    typicality_by_default = True

    def __init__(self, split: str, root: Path | None = None, partial: bool = False) -> None:
        super().__init__(split, root, partial)
        path = self.root / _LISTS[split]
        if not (partial or path.is_file()):
            raise InputError(f"{path} is missing. It lists the {split} split of {self._expected}")
        self.lists = read_frame_list(path) if self.has_root and path.is_file() else {}
        self.fixations: dict[str, Fixations] = {}
        self.take_stock()
        if outside := sum(self.fixations[each].outside[self.numbers(each) - 1].sum() for each in self.videos):
            self.left_out = {**self.left_out, "fixations outside the picture": int(outside)}

    def listed(self) -> list[str]:
        return list(self.lists)

    def wanted(self, video: str, with_truth: np.ndarray, with_pictures: np.ndarray) -> np.ndarray:
        return self.lists[video]

    def frames_with_truth(self, video: str) -> Sequence[int]:
        if video not in self.fixations:
            self.fixations[video] = read_fixations(*self.truth_files(video))
        return range(1, len(self.fixations[video].outside) + 1)

    def truth_files(self, video: str) -> Sequence[Path]:
        return [self.root / "fixdata" / f"fixdata{int(video)}.mat"]

    def truth(self, video: str) -> FixationTruth:
        return self.fixations[video].truth

    def map_shape(self, video: str) -> tuple[int, int]:
        return BLUR.shape

    def pictures(self, video: str) -> Frames:
        return frames_in(self.root / "trafficframe" / video, pictures=True)


class DrFixdRainy(TrafficGaze):
    title = "DrFixD-rainy"


class DrFixdNight(TrafficGaze):
    title = "DrFixD-night"


def read_frame_list(path: Path) -> dict[str, np.ndarray]:
    """Each video's frames, from names such as "04/000006.jpg", one to a line or in a JSON array."""
    frames = defaultdict(list)
    text = file_entry(path).read().decode("utf-8-sig", errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        for name in filter(None, (part.strip('[]" \t') for part in line.split(","))):
            if not (match := _LISTED_FRAME.fullmatch(name)):
                raise InputError(
                    f'{path}, line {number}: {name[:60]!r} names no frame, as "04/000006.jpg" does. '
                    "Restore the authors' list, in UTF-8."
                )
            frames[int(match[1])].append(int(match[2]))
    return {f"{video:02d}": np.unique(numbers) for video, numbers in sorted(frames.items())}


def read_fixations(path: Path) -> Fixations:
    """Read the cell array `fixdata`: a table per frame, whose last two columns are x and y."""
    from scipy.io import loadmat

    if not path.is_file():
        raise Missing(path)
    try:
        with decoding():
            cells = loadmat(io.BytesIO(file_entry(path).read()), variable_names=["fixdata"]).get("fixdata")
            if cells is None or cells.dtype != object or min(cells.shape) > 1:
                raise InputError("It has no cell array 'fixdata' with a table per frame. Copy it again.")
            tables = [table[:, -2:] if table.size else np.empty((0, 2)) for table in cells.ravel()]
            points = np.concatenate(tables, dtype=np.float64).reshape(sum(map(len, tables)), 2)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    frames = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    inside = ((points >= 0) & (points < BLUR.shape[::-1])).all(axis=1)
    outside = np.bincount(frames[~inside], minlength=len(tables))
    return Fixations(FixationTruth(frames[inside] + 1, points[inside], BLUR), outside)

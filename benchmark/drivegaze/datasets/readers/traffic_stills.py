"""The 100 road scenes of Deng, Yang, Li and Yan (IEEE T-ITS 2016), with two groups' fixations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.fixations import Blur, FixationTruth
from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.readers.finding import Missing
from drivegaze.datasets.repositories import Repository
from drivegaze.media.entries import file_entry
from drivegaze.media.frames import Frames, PathFrames
from drivegaze.media.images import decode_map, decode_picture

STILLS = Repository(
    "stills",
    "taodeng/Top-down-based-traffic-driving-saliency-model",
    "09302e0a0e30dac4218da6e33fc61679886ef6fa",
    "data",
    Path(__file__).with_name("traffic_stills_checksums.txt"),
    "Downloading the traffic stills of Deng, Yang, Li and Yan (IEEE T-ITS 2016). They are for academic use: "
    "please cite that paper.",
    "--root",
)
SIGMA = 25
_VIEWERS = {"drivers": "top-down attention", "free-viewers": "bottom-up attention"}


def split_of(number: int) -> str:
    """The split of a still. The authors give none."""
    return "test" if number % 4 == 0 else "val" if number % 10 == 5 else "train"


class TrafficStills(Download):
    """Each still is frame 0 of a video named by its number. `truth` is "drivers" or "free-viewers".

    Without a root, the fixations download as it opens, and the pictures when a model first needs them.
    """

    title = "the traffic stills"
    layout = (
        "  [data/]traffic_images/<1..100>.bmp\n"
        "  [data/]eye_tracking_data/{top-down,bottom-up} attention/<1..100>.mat"
    )
    marks = ("eye_tracking_data/", "data/eye_tracking_data/")
    gives = frozenset({"map", "fixations"})
    has_clips = False
    typicality_by_default = True

    def __init__(
        self, split: str, root: Path | None = None, truth: str = "drivers", partial: bool = False
    ) -> None:
        self.split, self.viewers = split, choose(str(truth), _VIEWERS, "value of truth:")
        if root is None:
            STILLS.download([self._fixation_file(video) for video in self.listed()], "fixations")
        super().__init__(split, root or STILLS.local_folder, partial, truth=truth)
        self.given_root = root
        self.root = self.root / "data" if self.has("data/eye_tracking_data/") else self.root
        self.variant = f"{self.viewers}, sigma {SIGMA}"
        self.sources: dict[str, FixationTruth] = {}
        self.take_stock()

    @property
    def origin(self) -> tuple[str, ...]:
        return tuple(each + f" ({self.viewers})" * (self.viewers != "drivers") for each in super().origin)

    def listed(self) -> list[str]:
        return [str(number) for number in range(1, 101) if split_of(number) == self.split]

    def frames_with_truth(self, video: str) -> Sequence[int]:
        if video not in self.sources:
            self.sources[video] = _read_fixations(self._existing(self._fixation_file(video)))
        return [0]

    def frames_with_pictures(self, video: str) -> Sequence[int]:
        if self.given_root:
            self._existing(_picture_file(video))
        return [0]

    def truth(self, video: str) -> FixationTruth:
        return self.sources[video]

    def truth_files(self, video: str) -> Sequence[Path]:
        return [self.root / self._fixation_file(video)]

    def map_shape(self, video: str) -> tuple[int, int]:
        return self.sources[video].blur.shape

    def rate(self, video: str) -> None:
        return None

    def pictures(self, video: str) -> Frames:
        if not self.given_root:
            STILLS.download(
                [_picture_file(each) for each in dict.fromkeys([video, *self.videos])], "pictures"
            )
        return PathFrames({0: str(self._existing(_picture_file(video)))}, decode_picture)

    def _fixation_file(self, video: str) -> str:
        return f"eye_tracking_data/{_VIEWERS[self.viewers]}/{video}.mat"

    def _existing(self, name: str) -> Path:
        if not (self.root / name).is_file():
            raise Missing(self.root / name)
        return self.root / name


def _picture_file(video: str) -> str:
    return f"traffic_images/{video}.bmp"


def _read_fixations(path: Path) -> FixationTruth:
    try:
        marked = decode_map(file_entry(path).read(), ".mat")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    rows, columns = np.divmod(np.flatnonzero(marked != 0), marked.shape[1])
    if (marked[rows, columns] != 1).any():
        raise InputError(f"{path}: it is not a map of 0 and 1. Restore the authors' file")
    return FixationTruth(np.zeros_like(rows), np.column_stack([columns, rows]), Blur(marked.shape, SIGMA))

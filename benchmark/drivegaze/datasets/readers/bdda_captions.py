"""181 frames of BDD-A with captions in four sentences, from Kaiser Hamid's FSDAM repository."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.readers.finding import Missing
from drivegaze.datasets.references import frames_of_ids, gather_texts
from drivegaze.datasets.repositories import Repository
from drivegaze.media.entries import file_entry
from drivegaze.media.frames import Frames, PathFrames
from drivegaze.media.images import decode_picture
from drivegaze.media.layout import natural_order
from drivegaze.media.texts import TextRow

CAPTIONS = Repository(
    "captions",
    "Kaiser-75/FSDAM-Few-Shot-Driving-Attention-Modeling-via-Vision-Language-In-Context-Learning",
    "f9664df002747f4ceab1a70f5ee7980d476a692f",
    "",
    Path(__file__).with_name("bdda_captions_checksums.txt"),
    "Downloading Kaiser Hamid's captions (MIT licence) for frames of BDD-A (Xia et al., ACCV 2018). The "
    "frames belong to the Regents of the University of California: use them for research only.",
    "--root",
)
_FOLDERS = {"train": "Few_shot/train", "val": "Few_shot/val", "test": "Test Set/test"}


class BddaCaptions(Download):
    """The id "1003_00057" is frame 57 of the video 1003. There are no gaze maps.

    Without a root, the captions download as it opens, and the pictures when a model first needs them.
    """

    title = "the BDD-A captions"
    layout = "\n".join(f"  {each}_llava.json and {each}/<video>_<frame>.png" for each in _FOLDERS.values())
    marks = ("Test Set/", "Few_shot/")
    variant = "four sentences"
    gives = frozenset({"text"})
    other_inputs = frozenset({"question"})
    has_clips = False

    def __init__(self, split: str, root: Path | None = None, partial: bool = False) -> None:
        caption_file = f"{_FOLDERS[split]}_llava.json"
        if root is None:
            CAPTIONS.download([caption_file], "captions")
        super().__init__(split, root or CAPTIONS.local_folder, partial)
        self.given_root, self.caption_file = root, self.root / caption_file
        # The training split is opened as partial, and the test split can be scored without it.
        is_excused = partial and not self.caption_file.exists()
        self.rows = {} if is_excused else _read_captions(self.caption_file)
        self.take_stock()
        rows = [self.rows[video][frame] for video in self.videos for frame in self.numbers(video).tolist()]
        self.frames["id"] = pd.Series([row.id for row in rows], dtype=object)
        self.frames["references"] = pd.Series([row.texts for row in rows], dtype=object)
        self.frames["question"] = pd.Series([row.question for row in rows], dtype=object)

    def listed(self) -> list[str]:
        return sorted(self.rows, key=natural_order)

    def frames_with_truth(self, video: str) -> Sequence[int]:
        return sorted(self.rows[video])

    def frames_with_pictures(self, video: str) -> Sequence[int]:
        return self.pictures(video).numbers if self.given_root else self.frames_with_truth(video)

    def truth_files(self, video: str) -> Sequence[Path]:
        return [self.caption_file]

    def rate(self, video: str) -> None:
        return None

    def pictures(self, video: str) -> Frames:
        if not self.given_root:
            videos = dict.fromkeys([video, *self.videos])
            CAPTIONS.download([name for each in videos for name in self._files(each).values()], "pictures")
        paths = {frame: self.root / name for frame, name in self._files(video).items()}
        if not (found := {frame: str(path) for frame, path in paths.items() if path.is_file()}):
            raise Missing(*paths.values())
        return PathFrames(found, decode_picture)

    def _files(self, video: str) -> dict[int, str]:
        """The name of each frame's picture. The paths in the authors' file lead nowhere."""
        return {frame: f"{_FOLDERS[self.split]}/{row.id}.png" for frame, row in self.rows[video].items()}


def _read_captions(path: Path) -> dict[str, dict[int, TextRow]]:
    """Read a split's captions, by video and frame."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. {CAPTIONS.how_to_supply}")
    rows, faults = gather_texts([file_entry(path)], references=True)
    faults += [
        f"{row.place}: the id {name} is not <video>_<frame>. Restore the authors' file."
        for name, row in rows.items()
        if not all(part.isdecimal() for part in name.partition("_")[::2])
    ]
    if faults:
        raise InputError(*faults)
    by_video: dict[str, dict[int, TextRow]] = defaultdict(dict)
    for name, (video, frame) in frames_of_ids(rows).items():
        by_video[video][frame] = rows[name]
    return dict(by_video)

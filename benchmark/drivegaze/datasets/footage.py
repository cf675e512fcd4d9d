"""Videos or pictures with no truth, to predict on."""

from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.truth import video_under
from drivegaze.digests import digest, stamp
from drivegaze.media.entries import list_entries
from drivegaze.media.frames import Frames
from drivegaze.media.layout import UNNAMED, find_frames, unwrapped


class Footage(Dataset):
    """A video, a picture, or a folder or archive of them, laid out as the `folder` dataset's frames are.

    Attributes:
        sources: Each video's pictures.
    """

    name, split = "footage", "test"
    gives, inputs = frozenset(), frozenset({"video", "question"})

    def __init__(self, path: Path, rate: float | None = None, question: str = "") -> None:
        found, faults = find_frames(unwrapped(list_entries(path), lambda name: False), pictures=True)
        if faults or not found:
            raise InputError(*faults or [f"{path} holds no video or picture. Give one, or a folder of them."])
        own_name = path.resolve().name if path.is_dir() else path.stem
        self.sources = {own_name if name == UNNAMED else name: frames for name, frames in found.items()}
        counts = [len(frames.numbers) for frames in self.sources.values()]
        numbers = np.concatenate([frames.numbers for frames in self.sources.values()])
        self.frames = pd.DataFrame(
            {"video": np.repeat(list(self.sources), counts), "frame": numbers, "question": question}
        )
        self._rate = rate

    def pictures(self, video: str) -> Frames:
        return self.sources[video]

    def rate(self, video: str) -> float | None:
        file = video_under(self.sources[video])
        return self._rate or (float(file.rate) if file and file.rate else None)

    def source_digest(self, video: str) -> str:
        return digest([stamp(file) for file in self.sources[video].files])

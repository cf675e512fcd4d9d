"""The user's own truth: maps in a folder, texts in a file, or both."""

from pathlib import Path

import pandas as pd

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.references import reference_table
from drivegaze.datasets.truth import MapTruth
from drivegaze.digests import digest_files
from drivegaze.errors import InputError
from drivegaze.media.entries import list_entries
from drivegaze.media.layout import find_frames
from drivegaze.media.texts import TEXT_SUFFIXES


class Folder(Dataset):
    def __init__(self, split: str, root: Path | None = None) -> None:
        if root is None:
            raise InputError("The dataset 'folder' needs --root: the folder that holds your truth.")
        self.split = split
        entries = list_entries(root)
        self.maps, faults = find_frames(entries)
        if faults:
            raise InputError(*faults)
        if self.maps:
            self.variant = "maps"
            rows = [(video, number) for video, maps in self.maps.items() for number in maps.numbers]
            self.frames = pd.DataFrame(rows, columns=["video", "frame"])
        elif texts := [entry for entry in entries if entry.suffix in TEXT_SUFFIXES]:
            self.variant, self.gives = "texts", frozenset({"text"})
            self.frames = reference_table(texts)
            self.inputs = frozenset({"question"} if "question" in self.frames else ())
        else:
            raise InputError(
                f"{root} holds no maps or texts. Save the maps as <video>/<frame>.png or <frame>.png."
            )

    def source_digest(self, video: str) -> str:
        return digest_files(self.maps[video].files)

    def truth(self, video: str) -> MapTruth:
        return MapTruth(self.maps[video])

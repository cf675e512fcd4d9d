"""W3DA: key frames of four datasets, each with a map, a question and an answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, counted, listing
from drivegaze.common.progress import log
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.readers.finding import Missing
from drivegaze.datasets.readers.w3da_samples import Locator, Sample, read_samples
from drivegaze.datasets.scout.parsers import BDDA_SPLITS
from drivegaze.media.frames import Frames, PathFrames
from drivegaze.media.images import decode_map, decode_picture
from drivegaze.media.layout import natural_order

SCENARIOS = {"DReyeVE": "normal", "LBW": "normal", "BDDA": "safety-critical", "DADA": "accident"}


class W3da(Download):
    """A video is "<source>/<folder>", such as "BDDA/0001"."""

    title = "W3DA"
    layout = (
        "  {BDDA,DReyeVE,LBW,DADA}/{training,validation,test}/<video>/<frame>.json\n"
        "  and the files that each names, in raw_frames/ and gazemap_frames/ beside it"
    )
    marks = tuple(f"{source}/{split}/*/*.json" for source in SCENARIOS for split in BDDA_SPLITS.values())
    variant = "maps and answers"
    gives = frozenset({"map", "text"})
    other_inputs = frozenset({"question"})
    has_clips = False
    ids_span_splits = False

    def __init__(self, split: str, root: Path | None = None, partial: bool = False) -> None:
        super().__init__(split, root, partial)
        if root is None:
            raise InputError(self._needs_root)
        self.folders = {
            f"{source}/{folder.name}": folder
            for source in SCENARIOS
            for folder in sorted(
                self.root.glob(f"{source}/{BDDA_SPLITS[split]}/[!._]*/"),
                key=lambda at: natural_order(at.name),
            )
        }
        self.samples = read_samples(self.folders)
        self.locate = Locator(self.root, [self.root / source for source in SCENARIOS])
        self.take_stock()
        self._add_texts()
        sources = [video.partition("/")[0] for video in self.frames["video"].tolist()]
        self.add_axis("scenario", dict.fromkeys(SCENARIOS.values()), [SCENARIOS[each] for each in sources])
        self.add_axis("source", SCENARIOS, sources)
        held = {video.partition("/")[0] for video in self.videos}
        self.absent_sources = [source for source in SCENARIOS if source not in held]
        if self.absent_sources:
            only = f"only {', '.join(source for source in SCENARIOS if source in held)}"
            self.subset_rule = "; ".join(filter(None, (only, self.subset_rule)))

    def listed(self) -> list[str]:
        return list(self.folders)

    def maps(self, video: str) -> Frames:
        if faults := self.samples[video].faults:
            raise InputError(listing(faults))
        return PathFrames(self._paths(video, "map"), decode_map)

    def pictures(self, video: str) -> Frames:
        return PathFrames(self._paths(video, "picture"), decode_picture)

    def wanted(self, video: str, with_truth: np.ndarray, with_pictures: np.ndarray) -> np.ndarray:
        samples = self.samples[video].by_frame
        return np.array([frame for frame, sample in samples.items() if _is_usable(sample)], np.int64)

    def known_frames(self, video: str) -> Sequence[int]:
        return list(self.samples[video].by_frame)

    def open_training(self) -> Dataset | None:
        training = super().open_training()
        if isinstance(training, W3da) and training.absent_sources:
            log.warning(
                "The training split of W3DA lacks %s: %s. The baseline and the floors come from the rest, "
                "and the signature shows it.",
                counted(len(training.absent_sources), "source"),
                listing(training.absent_sources),
            )
        return training

    def _paths(self, video: str, kind: str) -> dict[int, str]:
        named = {frame: getattr(sample, kind) for frame, sample in self.samples[video].by_frame.items()}
        found = {frame: path for frame, relative in named.items() if (path := self.locate(relative))}
        if not found:
            raise Missing(self.root / min(named.values()) if named else self.folders[video] / "<frame>.json")
        return found

    def _add_texts(self) -> None:
        rows = [
            self.samples[video].by_frame[frame]
            for video in self.videos
            for frame in self.numbers(video).tolist()
        ]
        self.frames["references"] = pd.Series([[sample.answer] for sample in rows], dtype=object)
        self.frames["question"] = pd.Series([sample.question for sample in rows], dtype=object)
        every = (sample for samples in self.samples.values() for sample in samples.by_frame.values())
        if dropped := sum(not _is_usable(sample) for sample in every):
            self.left_out = {**self.left_out, "frames with no question or no reason": dropped}


def _is_usable(sample: Sample) -> bool:
    """The authors' loader drops the others, so their published counts do too."""
    return bool(sample.question.strip()) and "Reason" in sample.answer

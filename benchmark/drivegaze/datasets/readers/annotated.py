"""Downloads whose splits, strata and scored frames come from the SCOUT annotations."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.scout.drives import Drives
from drivegaze.datasets.scout.routes import read_route, route_file
from drivegaze.models.cards import Input
from drivegaze.strata.axes import ACTION, CONTEXT
from drivegaze.strata.timeline import Timeline, frame_table


class Annotated(Download):
    other_inputs = frozenset({"telemetry", "task"})
    drives: Drives

    def take_stock_of(self, drives: Drives) -> None:
        self.drives, self.strata_variant = drives, f"{drives.windows} windows"
        self.axes = {"action": ACTION, "context": CONTEXT}
        self._timelines = drives.timelines if drives.videos else {}
        self.take_stock()
        self.add_video_axes(drives.attributes)

    def listed(self) -> list[str]:
        return self.drives.videos

    def omitted(self) -> Mapping[str, str]:
        return self.drives.omitted

    def wanted(self, video: str, with_truth: np.ndarray, with_pictures: np.ndarray) -> np.ndarray:
        timeline = self.timeline(video)
        return timeline.frames[self.drives.eligible(timeline)]

    def tabulate(self, scored: Mapping[str, np.ndarray]) -> pd.DataFrame:
        if not scored:
            return super().tabulate(scored).assign(action="", context="")
        kept = {video: np.isin(self.timeline(video).frames, numbers) for video, numbers in scored.items()}
        return frame_table(self._timelines, kept)

    def find_inputs(self) -> frozenset[Input]:
        mapped = self.videos and all(route_file(self.drives, video).is_file() for video in self.videos)
        return super().find_inputs() | {"route"} if mapped else super().find_inputs()

    def route(self, video: str) -> tuple[np.ndarray, np.ndarray]:
        return read_route(self.drives, video)

    def timeline(self, video: str) -> Timeline:
        return self._timelines[video]

    def timelines(self) -> Mapping[str, Timeline]:
        return self._timelines

    def known_frames(self, video: str) -> Sequence[int]:
        stored = super().known_frames(video)
        return np.union1d(stored, self.timeline(video).frames).tolist() if self.has_clips else stored


class WithTruthVariants(Annotated):
    """A download whose one choice is which of several truths to score against."""

    drives_type: type[Drives]

    def __init__(
        self,
        split: str,
        root: Path | None = None,
        annotations: Path | None = None,
        truth: str | None = None,
        windows: str = "official",
        partial: bool = False,
    ) -> None:
        super().__init__(split, root, partial, annotations=annotations, truth=truth, windows=windows)
        self.kind, self.variant = self.choose_truth(truth)
        self.take_stock_of(self.drives_type(split, annotations, windows))

    @abstractmethod
    def choose_truth(self, given: str | None) -> tuple[str, str]:
        """The option's value, given or detected, and the variant's name in the signature."""

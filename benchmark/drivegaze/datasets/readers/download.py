"""What the readers share: taking stock of a download, and scoring only what the user knows to be there."""

import copy
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from drivegaze.common.cores import usable_cores
from drivegaze.common.errors import InputError, counted, listing
from drivegaze.common.progress import log, track
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.readers.finding import Missing, find_root, holds
from drivegaze.datasets.subset import Subset
from drivegaze.datasets.truth import MapTruth, TruthSource
from drivegaze.media.frames import Frames
from drivegaze.media.layout import Matcher
from drivegaze.media.map_digests import digest_map_files
from drivegaze.models.cards import Input

NO_FRAMES = np.empty(0, np.int64)
_MOST_FLAWS_SHOWN = 12


class Flaw(NamedTuple):
    video: str
    kind: Literal["missing", "unreadable", "incomplete", "without pictures"]
    detail: str


class Holding(NamedTuple):
    """What the download has of one video."""

    scored: np.ndarray
    flaws: list[Flaw]
    has_pictures: bool = False
    lacking: int = 0  # frames that would be scored, but have no truth or no picture


class Download(Dataset):
    """A reader says which videos a split has and where their frames are, then calls `take_stock`.

    A download with flaws opens, but is scored only once `subset` has named videos that it holds, or
    if it was opened as `partial`. Either way the result is marked as partial.
    """

    title: str
    layout: str  # the expected tree, for messages
    marks: tuple[str, ...]  # patterns, any one of which shows that a folder is this dataset
    other_inputs: frozenset[Input] = frozenset()  # beside the pictures
    slack = 0  # the frames that may be absent at the end of a sound video
    ids_span_splits = True  # whether one id in two splits suggests one video

    def __init__(self, split: str, root: Path | None, partial: bool, **settings: Any) -> None:
        """`settings` are the reader's other arguments, with which it opens the training split too."""
        if not isinstance(partial, bool):
            raise InputError(f"The option partial is true or false, not {partial!r}.")
        self.split, self.partial, self.settings = split, partial, settings
        self.given_root, self.has_root = root, root is not None
        if root is None and not partial:
            raise InputError(self._needs_root)
        self.root = find_root(root, self.marks, self._expected) if root else Path()

    @abstractmethod
    def listed(self) -> list[str]:
        """The videos that the split should have."""

    def omitted(self) -> Mapping[str, str]:
        """Its videos that are never scored, and why."""
        return {}

    def maps(self, video: str) -> Frames:
        """A video's true maps, newly opened. Like `pictures`, it raises `Missing` if there are none."""
        raise Missing(f"map of {video}")

    def frames_with_truth(self, video: str) -> Sequence[int]:
        return self.maps(video).numbers

    def frames_with_pictures(self, video: str) -> Sequence[int]:
        return self.pictures(video).numbers

    def wanted(self, video: str, with_truth: np.ndarray, with_pictures: np.ndarray) -> np.ndarray:
        """The frames that a sound copy of the video would have scored."""
        return np.union1d(with_truth, with_pictures)

    def truth_files(self, video: str) -> Sequence[Path]:
        return self.maps(video).files

    def telemetry_files(self) -> dict[str, Path]:
        """Where the download should have each video's raw speeds."""
        return {}

    def tabulate(self, scored: Mapping[str, np.ndarray]) -> pd.DataFrame:
        videos = np.repeat(np.arange(len(scored)), [len(numbers) for numbers in scored.values()])
        return pd.DataFrame(
            {
                "video": pd.Categorical.from_codes(videos.astype(int), list(scored)),
                "frame": np.concatenate([NO_FRAMES, *scored.values()]),
            }
        )

    def has(self, *patterns: str) -> bool:
        return self.has_root and holds(self.root, *patterns)

    def take_stock(self) -> None:
        videos = self.listed()
        self.holdings = {video: Holding(NO_FRAMES, []) for video in videos}
        if self.has_root and videos:
            with (
                track(f"Checking the {self.split} split", len(videos)) as advance,
                ThreadPoolExecutor(usable_cores()) as threads,
            ):
                for video, holding in zip(videos, threads.map(self._inspect, videos), strict=True):
                    self.holdings[video] = holding
                    advance(1)
        holdings = self.holdings.values()
        # With no pictures at all, it is a whole download of the truth, which is enough to score files.
        excused = "" if any(holding.has_pictures for holding in holdings) else "without pictures"
        self.flaws = [flaw for holding in holdings for flaw in holding.flaws if flaw.kind != excused]
        self.frames = self.tabulate({video: holding.scored for video, holding in self.holdings.items()})
        left_out = Counter(self.omitted().values())
        left_out["frames with no truth or picture"] = sum(holding.lacking for holding in holdings)
        self.left_out = dict(+left_out)
        if self.flaws and self.partial:
            self.subset_rule = f"what is there of {len(self.spans)} of {counted(len(videos), 'video')}"
        if self.frames.empty and not self.partial:
            raise self._complaint(self.flaws)

    def _inspect(self, video: str) -> Holding:
        flaws, found = [], []
        for absence, numbers_of in (
            ("missing", lambda: self.frames_with_truth(video)),
            ("without pictures", lambda: self.frames_with_pictures(video)),
        ):
            try:
                found.append(np.asarray(numbers_of(), np.int64))
            except InputError as error:
                kind = absence if isinstance(error, Missing) else "unreadable"
                flaws.append(Flaw(video, kind, str(error).rstrip(".")))  # type: ignore[arg-type]
                found.append(NO_FRAMES)
        with_truth, with_pictures = found
        if any(flaw.kind != "without pictures" for flaw in flaws):
            return Holding(NO_FRAMES, [flaw for flaw in flaws if flaw.kind != "without pictures"])
        scored = wanted = self.wanted(video, with_truth, with_pictures)
        for noun, held in (("truth", with_truth), ("picture", wanted if flaws else with_pictures)):
            scored, absent = np.intersect1d(scored, held), np.setdiff1d(wanted, held)
            if absent.size and not (held.size and held[-1] < absent[0] and absent.size <= self.slack):
                detail = (
                    f"it has no {noun} for {counted(absent.size, 'frame')}, from {absent[0]} to {absent[-1]}"
                )
                flaws.append(Flaw(video, "incomplete", detail))
        return Holding(scored, flaws, bool(with_pictures.size), len(wanted) - len(scored))

    @property
    def inputs(self) -> frozenset[Input]:  # type: ignore[override]
        return self._inputs

    @cached_property
    def _inputs(self) -> frozenset[Input]:
        return self.find_inputs()

    def find_inputs(self) -> frozenset[Input]:
        """Those that every scored video has."""
        filmed = all(self.holdings[video].has_pictures for video in self.videos)
        return self.other_inputs | {"video"} if filmed else self.other_inputs

    @property
    def all_videos(self) -> list[str]:
        return [*self.holdings, *self.omitted()]

    def known_frames(self, video: str) -> Sequence[int]:
        shown = self.frames_with_pictures(video) if self.holdings[video].has_pictures else ()
        return sorted({*self.frames_with_truth(video), *shown})

    def truth(self, video: str) -> TruthSource:
        return MapTruth(self.maps(video))

    def source_digest(self, video: str) -> str:
        self.require_whole()
        return digest_map_files(self.truth_files(video))

    def as_found(self) -> Self:
        accepted = copy.copy(self)
        accepted.partial = True
        return accepted

    def require_whole(self) -> None:
        if self.frames.empty or (self.flaws and not self.partial):
            raise self._complaint(self.flaws)

    def subset(self, videos: Iterable[str] | None = None, every: int = 1, limit: int | None = None) -> Self:
        if videos is None:
            self.require_whole()
            return super().subset(None, every, limit)
        match = Matcher(self.all_videos)
        named = [match(str(name)) or str(name) for name in videos]
        if omitted := [name for name in named if name in self.omitted()]:
            raise InputError(*(f"{name} is among the {self.omitted()[name]}. Drop it." for name in omitted))
        flaws = [flaw for flaw in self.flaws if flaw.video in named]
        if self.frames.empty or any(flaw.video not in self.spans for flaw in flaws):
            raise self._complaint(flaws)
        for flaw in flaws:
            log.warning("Video %s is %s: %s. What is there is scored.", *flaw)
        accepted = self.as_found()
        accepted.subset_rule = self.subset_rule if self.subset_of else ""
        part = Dataset.subset(accepted, named, every, limit)
        if not part.subset_rule:  # every frame that is there was chosen
            part.subset_rule = self.subset_rule
            if self.flaws:
                part.selection = Subset(videos=tuple(self.videos))
                part.subset_rule = " ".join(part.selection.arguments)
        return part

    def open_training(self) -> Dataset | None:
        self.require_whole()  # before the baseline is averaged, which takes long
        training = type(self)("train", root=self.given_root, partial=True, **self.settings)
        if training.frames.empty:
            return None
        if short := list(dict.fromkeys(f.video for f in training.flaws if f.kind != "without pictures")):
            log.warning(
                "The training split of %s lacks all or part of %s: %s. The baseline and the priors come from "
                "the rest, so the signature differs from that of a whole download.",
                self.title,
                counted(len(short), "video"),
                listing(short, 8),
            )
        return training

    @property
    def _expected(self) -> str:
        return f"{self.title}, laid out as:\n{self.layout}"

    @property
    def _needs_root(self) -> str:
        return f"This dataset needs --root: the folder that holds {self._expected}"

    def _complaint(self, flaws: Sequence[Flaw]) -> InputError:
        if not self.has_root:
            return InputError(self._needs_root)
        state = "has no frame to score" if self.frames.empty else "is not whole"
        lines = [f"The {self.split} split in {self.root} {state}."]
        for kind in dict.fromkeys(flaw.kind for flaw in flaws):
            alike = [flaw for flaw in flaws if flaw.kind == kind]
            names = list(dict.fromkeys(flaw.video for flaw in alike))
            lines.append(f"{kind.capitalize()}, {counted(len(names), 'video')}: {listing(names, 400)}.")
            shown = alike[: 1 if kind in ("missing", "without pictures") else _MOST_FLAWS_SHOWN]
            lines += [f"  {flaw.video}: {flaw.detail}." for flaw in shown]
        lines.append(f"The root should hold {self._expected}")
        if self.frames.empty:
            lines.append("Check --root and --split, or complete the download.")
        else:
            lines.append(
                f"Complete the download, or score the {counted(len(self.spans), 'video')} that it has with "
                f"-D partial=true, or some with --videos {','.join(self.videos[:3])}. "
                "Such a result is marked as partial."
            )
        return InputError("\n".join(lines))

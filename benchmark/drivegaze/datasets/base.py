"""What every dataset offers the harness."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd

import drivegaze
from drivegaze.common.errors import InputError, choose
from drivegaze.common.notebooks import titled_html
from drivegaze.common.progress import track
from drivegaze.common.terms import Text
from drivegaze.datasets.reading import Block, Layers, Outcome, VideoReader, in_threads
from drivegaze.datasets.subset import Subset
from drivegaze.datasets.truth import TruthSource, video_under
from drivegaze.media.frames import Frames
from drivegaze.media.layout import Matcher, natural_order
from drivegaze.metrics.metric import Need
from drivegaze.models.cards import Input, Layer
from drivegaze.strata.axes import Axis
from drivegaze.strata.timeline import Timeline

MOST_RATE = 1000  # frames per second; some video files state their clock instead

ONE_DRIVER = "each frame has one observer, the driver, and no other to predict them from"


class Dataset(ABC):
    """One split of a dataset.

    Attributes:
        frames: A row per frame to score, video by video and in time order. Its columns are `video`,
            `frame`, a label for each of the `axes` and, if there are texts, `references` (a list)
            and `question`. An `id` column gives the names by which text files refer to the rows.
        variant: The name of the truth, where there are several to choose from.
        strata_variant: The same for the labels.
        gives: The kinds of truth it has: "map", "fixations", "text".
        inputs: What it can put in a clip.
        left_out: The number of frames or videos that are not in `frames`, by reason.
        curated_from: The splits of other datasets that its frames were picked from, if any.
        step: The difference between the numbers of consecutive frames.
        has_clips: False where the frames are stills, or too far apart to make a clip.
        given_rate: The frames per second that the user states, in place of what any file does.
        no_ceiling: Why its fixations give no human ceiling, if that is known beforehand.
        typicality_by_default: Whether it opens with the axis `typicality`.
        selection: The subset that it is; None if its frames were chosen in a way that no command names.
        public_options: The options whose text may stand in a published record.
        reopen: Opens the whole split again, in any process that has the same working folder.
    """

    name = ""
    options: Mapping[str, Any] = {}
    public_options: Collection[str] = ()
    split: str
    frames: pd.DataFrame
    variant = ""
    strata_variant = ""
    synthetic = False
    gives: frozenset[Need] = frozenset({"map"})
    inputs: frozenset[Input] = frozenset()
    axes: Mapping[str, Axis] = {}
    left_out: Mapping[str, int] = {}
    step = 1
    has_clips = True
    given_rate: float | None = None
    has_root = False
    root_name = ""
    no_ceiling = ""
    typicality_by_default = False
    curated_from: tuple[str, ...] = ()
    subset_of: "Dataset | None" = None
    subset_rule = ""
    selection: Subset | None = Subset()
    reopen: "Callable[[], Dataset] | None" = None

    @abstractmethod
    def source_digest(self, video: str) -> str:
        """A hash of the bytes that a video's true maps and fixations come from."""

    def truth(self, video: str) -> TruthSource:
        """Open a video's true maps and fixations."""
        raise InputError(f"The dataset {self.name} has no maps.")

    def pictures(self, video: str) -> Frames:
        """Open a video's pictures."""
        raise InputError(f"The dataset {self.name} has no pictures.")

    def layer(self, video: str, name: Layer) -> Frames:
        """Optical flow or segmentation, numbered as the pictures are and readable in any order."""
        raise InputError(f"The dataset {self.name} has no {name}.")

    def route(self, video: str) -> tuple[np.ndarray, np.ndarray]:
        """A grey map of the streets, and the car's (x, y) on it for each row of the timeline."""
        raise InputError(f"The dataset {self.name} has no route maps.")

    def timeline(self, video: str) -> Timeline:
        """A video's telemetry and task labels."""
        raise InputError(f"The dataset {self.name} has no telemetry or task labels.")

    def read(
        self,
        video: str,
        frames: np.ndarray | None = None,
        layers: Layers = ("map",),
        through: Callable[[Any], Any] = lambda source: source,
    ) -> VideoReader:
        """Open a video to walk over some rising frames, by default the scored ones.

        `layers` says what its blocks hold: "map" for the truth, and "video", "flow" or "segmentation".
        `through` may put a cheaper decoder in place of each source that is opened.
        """
        return VideoReader(
            video,
            self.numbers(video) if frames is None else frames,
            through(self.truth(video)) if "map" in layers else None,
            [layer for layer in layers if layer != "map"],
            lambda layer: through(self.pictures(video) if layer == "video" else self.layer(video, layer)),
        )

    def samples(
        self,
        size: Sequence[int] | None = None,
        frames: int = 1,
        inputs: Iterable[str] | None = None,
        *,
        spacing: float = 0,
        fixations: bool = False,
        texts: bool = False,
        strata: bool = False,
    ) -> "drivegaze.Samples":
        """The scored frames whose truth is not blank, as a sequence of dictionaries for a `DataLoader`.

        The first call reads every video once, into the cache. A sample has its "video_id" and "frame", and
        its true "map" as (height, width) float32 that sums to 1.

        Args:
            size: The (height, width) of pictures and maps; by default that of the first true map.
            frames: The frames of a clip, ending with the scored one.
            spacing: The seconds between them.
            inputs: Any of "video", "flow" and "segmentation", each as (frames, height, width, channels),
                "task", "telemetry" and "question". By default, "video" where the dataset has it.
            fixations: Whether to add "fixations", a map that counts them.
            texts: Whether to add "text", the first reference. A dataset with no maps always does.
            strata: Whether to add "strata", the frame's label on each axis.
        """
        return drivegaze.Samples(self, size, frames, spacing, inputs, fixations, texts, strata)

    def visit(
        self, rows: Iterable[int], through: Callable[[Any], Any] = lambda source: source
    ) -> Iterator[tuple[int, VideoReader, int]]:
        """Yield some rows of `frames` in rising order, each with its open video and its frame's number."""
        videos = self.frames["video"].to_numpy()
        for video, own in groupby(sorted(rows), videos.__getitem__):
            with self.read(video, layers=(), through=through) as reader:
                yield from ((row, reader, int(self._numbers[row])) for row in own)

    def map_blocks(self, function: Callable[[Block], Outcome], title: str) -> Iterator[Outcome]:
        """Apply a function to every block of the scored frames, in threads. Outcomes come in order."""
        blocks = (block for video in self.videos for block in self.read(video))
        with track(title, len(self.frames)) as advance:
            for count, outcome in in_threads(lambda block: (len(block.frames), function(block)), blocks):
                yield outcome
                advance(count)

    def rate(self, video: str) -> float | None:
        """The frame numbers that pass in a second, as the user, the timeline or a video file states it."""
        if self.given_rate:
            return self.given_rate * self.step
        if "task" in self.inputs:
            return self.timeline(video if video in self.spans else self.videos[0]).rate
        file = video_under(self.truth(video)) if "map" in self.gives else None
        if not file and "video" in self.inputs:
            file = video_under(self.pictures(video))
        return min(float(file.rate), MOST_RATE) if file and file.rate else None

    @property
    def origin(self) -> tuple[str, ...]:
        """What a model that learns from these frames has seen, such as "bdda/train"."""
        return self.curated_from or (f"{self.name}/{self.split}",)

    @property
    def long_origin(self) -> str:
        """`origin` in one phrase. For a folder of the user's it has that folder's name."""
        return ", ".join(self.origin) + f" ({self.root_name})" * bool(
            self.name == "folder" and self.root_name
        )

    def timelines(self) -> Mapping[str, Timeline]:
        """Those of all the labelled videos of the split, scored or not."""
        return {video: self.timeline(video) for video in self.videos} if "task" in self.inputs else {}

    def add_axis(self, name: str, strata: Iterable[str], labels: Any) -> None:
        """Give each row of `frames` its label on one more axis."""
        self.axes = {**self.axes, name: Axis(tuple(strata))}
        self.frames[name] = pd.Categorical(labels)

    def as_found(self) -> Self:
        """This dataset, willing to be read even if its download has flaws."""
        return self

    def add_video_axes(self, attributes: pd.DataFrame) -> None:
        """Make an axis of each column of a table whose index is the video. "" is no stratum."""
        codes, videos = pd.factorize(self.frames["video"])
        for name, column in attributes.items():
            labels = pd.Categorical(column.astype(object).reindex(list(videos)).fillna(""))
            self.add_axis(name, sorted(set(column) - {""}, key=natural_order), labels[codes])

    def known_frames(self, video: str) -> Sequence[int]:
        """Every frame of a video in order, scored or not. A prediction for any other is an error."""
        return self.whole.numbers(video).tolist()

    def open_training(self) -> "Dataset | None":
        """The training split, if there is one. Callers use `training`."""
        return None

    @cached_property
    def training(self) -> "Dataset | None":
        """The training split, if there is one."""
        training = self.whole if self.split == "train" else self.open_training()
        if training is not None:
            training.name, training.options, training.root_name = self.name, self.options, self.root_name
            training.given_rate = self.given_rate
            if self.reopen and not training.reopen:
                training.reopen = partial(_training_of, self.reopen)
        return training

    @property
    def whole(self) -> "Dataset":
        """The split that this is a subset of, or else itself."""
        return self.subset_of or self

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each video's rows of `frames`."""
        codes, names = pd.factorize(self.frames["video"])
        bounds = np.searchsorted(codes, np.arange(len(names) + 1)).tolist()
        return {name: slice(*span) for name, *span in zip(names.tolist(), bounds, bounds[1:], strict=False)}

    @property
    def videos(self) -> list[str]:
        """The videos that have scored frames, in order."""
        return list(self.spans)

    @property
    def all_videos(self) -> list[str]:
        """Every video of the split, scored or not. A prediction for any other is an error."""
        return self.whole.videos

    def numbers(self, video: str) -> np.ndarray:
        """The numbers of a video's scored frames."""
        return self._numbers[self.spans[video]]

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self.frames["frame"].to_numpy()

    def map_shape(self, video: str) -> tuple[int, int]:
        """The (height, width) of a video's first true map or, with no maps, its first picture."""
        has_maps = "map" in self.gives or "video" not in self.inputs
        with self.read(video, layers=["map" if has_maps else "video"]) as reader:
            [block] = reader.take(1)
            return block.truth().maps.shape[1:] if has_maps else block.pictures["video"][0]().shape[:2]

    def references(self) -> list[list[Text]]:
        return self.frames["references"].tolist()

    def subset(self, videos: Iterable[str] | None = None, every: int = 1, limit: int | None = None) -> Self:
        """Keep some `videos`, then every n-th frame of each, then the first `limit` frames in all."""
        if every < 1 or (limit is not None and limit < 1):
            raise InputError("--every and --limit take a whole number from 1 up.")
        frames, names = self.frames, None
        if videos is not None:
            match = Matcher(self.videos)
            chosen = {
                match(str(name)) or choose(str(name), self.videos, f"video in the {self.split} split:")
                for name in videos
            }
            frames, names = (
                frames[frames["video"].isin(chosen)],
                tuple(filter(chosen.__contains__, self.videos)),
            )
        if every > 1:
            position = frames.groupby("video", observed=True).cumcount()
            frames = frames[position % min(every, len(frames) + 1) == 0]  # which fits 64 bits
        selection = Subset(videos=names, every=every, limit=limit)
        part = self.keeping(frames[:limit], " ".join(selection.arguments))
        if part is not self and self.subset_of is None:
            part.selection = selection
        return part

    def thinned(self, most: int) -> Self:
        """A subset of at most `most` evenly spaced frames."""
        return self.keeping(self.frames.iloc[evenly_spaced(len(self.frames), most)], f"at most {most} frames")

    def keeping(self, frames: pd.DataFrame, rule: str) -> Self:
        """A subset with only these rows of `frames`. `rule` says how they were chosen."""
        if frames.empty:
            raise InputError(f"No frame of {self.name} is left by {rule}.")
        if len(frames) == len(self.frames):
            return self
        part = copy.copy(self)
        part.frames, part.subset_of = frames.reset_index(drop=True), self.whole
        part.subset_rule, part.left_out = f"{self.subset_rule} {rule}".strip(), {}
        part.selection = None
        for derived in ("spans", "_numbers", "_inputs"):
            vars(part).pop(derived, None)
        return part

    def _repr_html_(self) -> str:
        sizes = {}
        for name, axis in self.axes.items():
            labels = self.frames[name]
            for stratum in axis.strata:
                within = [label for label in labels.unique() if stratum in axis.strata_in(label)]
                videos = self.frames["video"][labels.isin(within)]
                sizes[name, stratum] = {"frames": len(videos), "videos": videos.nunique()}
        contents = (
            f"Truth: {', '.join(sorted(self.gives))}. Inputs: {', '.join(sorted(self.inputs)) or 'none'}."
        )
        return titled_html(f"{repr(self)[1:-1]}. {contents}", pd.DataFrame.from_dict(sizes, "index"))

    def __repr__(self) -> str:
        kind = "synthetic " if self.synthetic else ""
        return (
            f"<{kind}dataset {self.name}, {self.split}: "
            f"{len(self.frames):,} frames of {len(self.spans):,} videos>"
        )


def _training_of(reopen: Callable[[], Dataset]) -> Dataset:
    training = reopen().as_found().training
    assert training is not None
    return training


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most `most` positions below `count`, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)

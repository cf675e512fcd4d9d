"""The `folder` dataset, which presents a user's files to the harness."""

from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, counted
from drivegaze.common.progress import log
from drivegaze.datasets.base import MOST_RATE, Dataset, evenly_spaced
from drivegaze.datasets.folder.contents import SplitContents
from drivegaze.datasets.folder.gaze import GazeTruth
from drivegaze.datasets.folder.labels import Labeller, LabelTable, SplitRows, VideoRows, own_faults
from drivegaze.datasets.folder.parts import FolderIndex, Parts
from drivegaze.datasets.folder.settings import PARTS, FolderOptions
from drivegaze.datasets.truth import MapTruth, Piece, TruthSource, video_under
from drivegaze.digests import digest
from drivegaze.media.entries import FileEntry, faults_of
from drivegaze.media.footage import is_footage
from drivegaze.media.frames import Frames, Renumbered
from drivegaze.media.ids import Finder, Frame, still_name
from drivegaze.media.images import IMAGE_SUFFIXES
from drivegaze.media.layout import UNNAMED
from drivegaze.media.map_digests import digest_maps
from drivegaze.media.videos import VIDEO_SUFFIXES

_CHECKED_VIDEOS = 4  # for footage: as many from the start, and as many again from the whole split
_FADE_IN = 60  # frames


class Folder(Dataset):
    """A dataset read from a user's own files. Its options are those of `FolderOptions`."""

    def __init__(self, split: str, root: Path | None = None, **options: Any) -> None:
        settings = FolderOptions.parse(options)
        if root is None and not any(settings.paths.values()):
            raise InputError("The dataset 'folder' needs --root: the folder that holds your truth.")
        tree = FolderIndex(root)
        try:
            self._open(split, tree, parts := tree.parts(split, settings), settings)
            if "maps" in parts and "maps" not in settings.given:
                self._refuse_footage(parts)
            if settings.align == "time" and sum(map(_has_videos, parts.values())) < 2:
                raise InputError("Only two parts that are video files have times to align. Leave out align.")
        except InputError as error:
            raise InputError(*error.faults, *own_faults(tree, split, settings)) from None
        self._label()

    def _open(self, split: str, tree: FolderIndex, parts: Parts, settings: FolderOptions) -> None:
        self.split, self.tree, self.settings = split, tree, settings
        if not parts.keys() - {"frames"}:
            raise InputError(
                f"{tree.root or 'The dataset'} holds no maps, fixations or texts for the {split} split. Save "
                "maps as <video>/<frame>.png or <frame>.png, or see docs/own-data.md for the other layouts."
            )
        by_texts = "texts" in parts and bool(tree.as_fsdam(split, settings))
        self.contents = contents = SplitContents(parts, settings, by_texts)
        frames = [(video, number) for video, numbers in contents.scored.items() for number in numbers]
        self.stills = self._stills() if settings.stills and not contents.ids else {}
        names = {frame: name for name, frame in self.stills.items()}
        listed = [(names[frame], 0) for frame in frames] if names else frames
        self.frames = pd.DataFrame(listed, columns=["video", "frame"])
        if contents.texts:
            rows = [contents.texts[frame] for frame in frames]
            columns: dict[str, list[Any]] = {"id": [row.id for row in rows]} if contents.ids else {}
            columns["references"] = [row.texts for row in rows]
            if any(row.question for row in rows):
                columns["question"] = [row.question for row in rows]
            for name, values in columns.items():
                self.frames[name] = pd.Series(values, dtype=object)
        truths = {"map": contents.maps or contents.gaze, "fixations": contents.gaze, "text": contents.texts}
        inputs = {"video": contents.pictures, "question": "question" in self.frames}
        self.gives = frozenset(kind for kind in truths if truths[kind])  # type: ignore[misc]
        self.inputs = frozenset(kind for kind in inputs if inputs[kind])  # type: ignore[misc]
        self.variant, self.has_clips = self._variant(), not (settings.stills or by_texts)
        if manifest := tree.manifest(split):
            self.curated_from, self.synthetic, self.has_clips = manifest.origin, manifest.synthetic, False
            self.variant += f"; {manifest}"
        self.left_out = contents.left_out
        if by_texts and (spare := sum(len(maps.numbers) for maps in contents.maps.values()) - len(frames)):
            self.left_out = {"maps that the texts do not list": spare}
        if settings.window and any(gaze.observers is None for gaze in contents.gaze.values()):
            self.no_ceiling = "a window repeats each person's gaze, and no column 'observer' says whose it is"
        self._digests: dict[str, str] = {}

    def _refuse_footage(self, parts: Parts) -> None:
        """Refuse a camera's grey pictures where maps were assumed. Colour is refused as each map is read."""
        if not any(entry.suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES for entry in parts["maps"]):
            return
        videos = list(self.contents.maps.values())
        for position in sorted(
            {*range(len(videos))[:_CHECKED_VIDEOS], *evenly_spaced(len(videos), _CHECKED_VIDEOS)}
        ):
            with closing(videos[position]) as maps:
                number, image = maps.numbers[0], np.zeros((1, 1))
                with suppress(InputError):  # scoring reports it, with every other such frame
                    if not np.ptp(image := maps.fetch(number)()):
                        number = maps.numbers[min(len(maps.numbers) // 2, _FADE_IN)]
                        image = maps.fetch(number)()
            if is_footage(image):
                raise InputError(
                    f"{maps.place(number)} looks like a camera's picture, not a map of gaze. Put footage in "
                    "frames/, with the true maps or fixations beside it. If these are the maps, say so with "
                    "-D maps=PATH."
                )

    def _stills(self) -> dict[str, Frame]:
        """Name each frame as a video of its own. A file whose name has no number keeps that name."""
        return {
            video if list(numbers) == [0] and video != UNNAMED else still_name(video, number): (video, number)
            for video, numbers in self.contents.known.items()
            for number in numbers
        }

    def _variant(self) -> str:
        settings = self.settings
        choices = {
            "fixations": [
                settings.size and f"at {settings.size[1]}x{settings.size[0]}",
                settings.sigma and f"sigma {settings.sigma!r}".removesuffix(".0"),
                settings.window and f"±{settings.window} frames",
                settings.first_pixel and "pixels from 1",
                settings.fractions and "in fractions",
                settings.is_set("origin") and f"from the {settings.origin}",
            ]
        }
        words, timed = [], {part for part, _ in self.contents.timed}
        for part in PARTS:
            chosen = [*choices.get(part, ()), part in timed and "paired by time", str(settings.reading(part))]
            details = ", ".join(map(str, filter(None, chosen)))
            if part in self.contents.listed and (details or part != "frames"):
                words.append(f"{part} ({details})" if details else part)
        words += ["stills"] * settings.stills + [f"only {','.join(settings.only).lower()}"] * bool(
            settings.only
        )
        return "; ".join(words)

    def _another(self, split: str) -> "Folder":
        other = Folder.__new__(Folder)
        settings = self.settings.for_another_split()
        parts = self.tree.parts(split, settings)
        other._open(split, self.tree, parts, settings.limited_to(parts))
        return other

    def open_training(self) -> Dataset | None:
        return self._another("train") if self.tree.has("train", self.settings) else None

    def _label(self) -> None:
        if not (sources := self.tree.labels(self.split, self.settings)):
            return

        @cache
        def others() -> list[SplitRows]:
            names = [name for name in ("train", "val", "test") if self.tree.has(name, self.settings)]
            return [self._another(name)._for_labels() for name in names if name != self.split]

        split = self._for_labels()
        labeller = Labeller(split, self.frames)
        faults: list[str] = []
        for part, entries, shared in sources:
            for entry in entries:
                with faults_of(entry.place, faults):
                    table = LabelTable(entry, self.settings, part, split.finder, len(entries) == 1)
                    if not (unmatched := labeller.add(table, others if shared else list)).any():
                        continue
                    if self.settings.unmatched == "error" or (unmatched.all() and len(entries) == 1):
                        skip = ", or pass over those that match nothing with -D unmatched=skip"
                        where, is_strict = (
                            table.advice("where", "COLUMN=VALUE"),
                            self.settings.unmatched == "error",
                        )
                        raise InputError(
                            f"{table.describe(unmatched)}: the {self.split} split has no such video or "
                            f"frame. Mend the rows, or choose some with {where}{skip * is_strict}."
                        )
                    log.warning("%s: passed over %s.", entry.place, counted(int(unmatched.sum()), "row"))
        axes = labeller.axes(faults)
        if faults:
            raise InputError(*faults)
        self.axes = {name: axis for name, (axis, _) in axes.items()}
        for name, (_, labels) in axes.items():
            self.frames[name] = pd.Categorical(labels)

    def _for_labels(self) -> SplitRows:
        """Index the frames for labels. A still goes by its own name, and by its number in its folder."""
        videos, row = {}, 0
        for video, known in self.contents.known.items():
            videos[video] = VideoRows(np.empty(0, int), np.empty(0, int), known)
        for video, numbers in self.contents.scored.items():
            rows = np.arange(row, row := row + len(numbers))
            videos[video] = VideoRows(rows, np.array(numbers), videos[video].known)
        sole = next(iter(videos)) if len(videos) == 1 else None
        for name in self.stills:
            span = self.spans.get(name, slice(0, 0))
            videos[name] = VideoRows(
                np.arange(span.start, span.stop), np.zeros(span.stop - span.start, int), [0]
            )
        finder = Finder(videos, self.contents.ids, self.stills, sole)
        return SplitRows(self.split, videos, finder, bool(self.settings.only))

    @property
    def all_videos(self) -> list[str]:
        return list(self.stills or self.contents.known)

    def known_frames(self, video: str) -> Sequence[int]:
        return [0] if self.stills else self.contents.known[video]

    def source_digest(self, video: str) -> str:
        source, number = self.stills.get(video, (video, None))
        if source not in self._digests:
            maps, gaze = self.contents.maps.get(source), self.contents.gaze.get(source)
            # The split too, since all the splits of an archive have that one file.
            stored = maps and (self.split, digest_maps(maps), list(maps.numbers))
            timed = filter(None, (self.contents.timed.get((part, source)) for part in PARTS))
            self._digests[source] = digest(stored, gaze and gaze.digest(), *timed)
        return digest(self._digests[source], number)

    def rate(self, video: str) -> float | None:
        is_timed = self.contents.timed and self.contents.pictures and not self.given_rate
        if is_timed and (camera := video_under(self.pictures(video))):
            return min(float(camera.rate), MOST_RATE) or None  # whose frames give the numbers
        return super().rate(video)

    def truth(self, video: str) -> TruthSource:
        if "map" not in self.gives:
            raise InputError(f"The {self.split} split of {self.name} has no maps or fixations.")
        source, number = self.stills.get(video, (video, None))
        maps, gaze = self.contents.maps, self.contents.gaze
        truth = GazeTruth(gaze[source], maps.get(source), self.settings) if gaze else MapTruth(maps[source])
        return truth if number is None else _Still(truth, number)

    def pictures(self, video: str) -> Frames:
        if not self.contents.pictures:
            return super().pictures(video)
        source, number = self.stills.get(video, (video, None))
        pictures = self.contents.pictures[source]
        return pictures if number is None else Renumbered(pictures, {0: number})


def _has_videos(entries: Sequence[FileEntry]) -> bool:
    return any(entry.suffix in VIDEO_SUFFIXES for entry in entries)


class _Still(TruthSource):
    """One frame of a source, as frame 0 of a video of its own."""

    def __init__(self, source: TruthSource, number: int) -> None:
        self.source, self.number = source, number

    def pieces(self, numbers: np.ndarray) -> list[Piece]:
        return self.source.pieces(numbers + self.number)

    def close(self) -> None:
        self.source.close()

"""Joining the frames, maps, fixations and texts of one split, and settling which frames are scored."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import numpy as np

from drivegaze.common.errors import InputError, frame_ranges, listing
from drivegaze.datasets.folder.gaze import GazeList, GazeMaps, Shape, VideoGaze, read_lists
from drivegaze.datasets.folder.parts import Parts
from drivegaze.datasets.folder.settings import LAST_FRAME, LIST_OPTIONS, FolderOptions
from drivegaze.datasets.references import frames_of_ids, gather_texts, join_texts, text_files
from drivegaze.media.entries import FileEntry, faults_of
from drivegaze.media.frames import FileFrames, Frames, Renumbered
from drivegaze.media.ids import Finder, Frame
from drivegaze.media.images import IMAGE_SUFFIXES, decoding, picture_shape
from drivegaze.media.layout import UNNAMED, find_frames, natural_order
from drivegaze.media.tables import LIST_SUFFIXES
from drivegaze.media.texts import TextRow

Part = TypeVar("Part")
# The share of fixations that may fall outside. The size of the maps is the weakest evidence of theirs.
_MOST_OUTSIDE, _MOST_OUTSIDE_MAPS = 0.5, 0.05


class SplitContents:
    """The frames, maps, fixations and texts of one split, joined by video and frame.

    A video keeps the name that the first part to have it uses.

    Attributes:
        listed: For each part, the frames that it has of each video.
        scored: The frames to score, by video.
        known: Every frame of every video.
        ids: Each text's frame, if there is nothing but texts.
        by_texts: The texts list the frames, and the maps may have more, such as the second of each pair.
    """

    def __init__(self, parts: Parts, settings: FolderOptions, by_texts: bool) -> None:
        self.settings, self.by_texts = settings, by_texts
        self.faults: list[str] = []
        self.listed: dict[str, dict[str, Sequence[int]]] = {}
        self.ids: dict[str, Frame] = {}
        self.outside = 0
        self.maps = self._frames("maps", parts.get("maps", []))
        self.pictures = self._frames("frames", parts.get("frames", []))
        self.gaze = self._gaze(parts.get("fixations", []))
        self.texts = self._texts(parts.get("texts", []))
        self.has_lists = any(isinstance(gaze, GazeList) for gaze in self.gaze.values())
        self._check_settings(parts)
        self._raise()
        self.scored = self._scored()
        self.known = self._known()
        self._check_cover()
        self._raise()
        if self.has_lists:
            self._size_lists()
        self._raise()

    def _raise(self) -> None:
        if self.faults:
            raise InputError(*self.faults)

    @property
    def _finder(self) -> Finder:
        return Finder({video for videos in self.listed.values() for video in videos})

    def _renamed(self, part: str, found: Mapping[str, Part]) -> dict[str, Part]:
        finder, renamed = self._finder, {}
        for name, content in found.items():
            video = (finder.video(name) if len(found) == 1 else finder.named(name)) or name
            if video in renamed:
                self.faults.append(f"The {part} hold video {video} under two names, one of them {name}.")
            renamed[video] = content
        return renamed

    def _frames(self, part: str, entries: Sequence[FileEntry]) -> dict[str, Frames]:
        found, faults = find_frames(entries, pictures=part == "frames")
        self.faults += faults
        if shift := self.settings.reading(part).shift:
            found = {
                name: Renumbered(own, {n + shift: n for n in own.numbers}) for name, own in found.items()
            }
        if found := self._renamed(part, found):
            self.listed[part] = {video: frames.numbers for video, frames in found.items()}
        return found

    def _gaze(self, entries: Sequence[FileEntry]) -> dict[str, VideoGaze]:
        lists = [entry for entry in entries if entry.suffix in LIST_SUFFIXES]
        gaze: dict[str, VideoGaze] = {
            name: GazeMaps(maps) for name, maps in self._frames("fixations", entries).items()
        }
        if gaze and lists:
            self.faults.append(f"{lists[0].place}: the fixations are both tables and maps. Keep one kind.")
        elif lists:
            gaze |= self._renamed("fixations", read_lists(lists, self.settings, self._finder, self.faults))
            self.listed["fixations"] = {video: own.numbers for video, own in gaze.items()}
        return gaze

    def _texts(self, entries: Sequence[FileEntry]) -> dict[Frame, TextRow]:
        rows, faults = gather_texts(text_files(entries), references=True, by_picture=self.by_texts)
        self.faults += faults
        if self.listed:
            shift = self.settings.reading("texts").shift
            texts, unknown = join_texts(rows, self._finder, shift, self.faults)
            if unknown and not self.settings.only:
                self.faults.append(
                    f"{rows[unknown[0]].place}: these ids name no video: {listing(unknown)}. "
                    "Write each as <video>_<frame>."
                )
        else:
            self.ids = {name: (name, 0) for name in rows} if self.settings.stills else frames_of_ids(rows)
            texts = {self.ids[name]: row for name, row in rows.items()}
        numbers = defaultdict(list)
        for video, number in sorted(texts):
            numbers[video].append(number)
        if numbers:
            self.listed["texts"] = dict(numbers)
        return texts

    def _check_settings(self, parts: Parts) -> None:
        settings = self.settings
        if not self.faults:
            self.faults += [
                f"{entries[0].place}: no {part} were found in it or beside it. Check the path and the format."
                for part, entries in parts.items()
                if part not in self.listed
            ]
        blurred = "fixations" in parts and "maps" not in parts
        if blurred and settings.sigma is None:
            self.faults.append(
                "The fixations need a blur to make maps, and none is assumed. State its standard deviation "
                "in pixels, as in -D sigma=60, or point -D maps at your own maps."
            )
        if self.has_lists and not (settings.size or self.pictures or self.maps):
            self.faults.append("The fixations need the size of their pictures. Give -D size=WIDTHxHEIGHT.")
        if not self.faults:
            uses = {"sigma": blurred, "window": bool(self.gaze)}
            uses |= dict.fromkeys(LIST_OPTIONS, self.has_lists)
            if unused := [name for name, used in uses.items() if getattr(settings, name) and not used]:
                self.faults.append(
                    f"The option {listing(unused)} would have no effect on this truth. Leave it out; "
                    "to blur fixations in place of stored maps, add -D maps=none."
                )

    def _scored(self) -> dict[str, list[int]]:
        """Choose the frames to score: the maps', else all that fixations could fall on, else the texts'."""
        order = ("maps", "frames", "fixations") if self.has_lists else ("maps", "fixations", "texts")
        self.basis = "texts" if self.by_texts else next(part for part in order if part in self.listed)
        ranges, finder = self.settings.only_ranges, self._finder
        if unknown := [name for name, _, _ in ranges if name and not finder.video(name)]:
            raise InputError(f"The option only names the video {listing(unknown)}, which the data lacks.")
        scored, room = {}, LAST_FRAME
        for video in sorted(self.listed[self.basis], key=natural_order):
            numbers = self.listed[self.basis][video]
            own = [(first, last) for name, first, last in ranges if not name or finder.video(name) == video]
            if self._is_open_ended:
                if max([numbers[-1], *(last for _, last in own)]) > LAST_FRAME:
                    raise InputError(f"Video {video} has frames over {LAST_FRAME:,}. Are they times?")
                if (room := room - sum(last - first for first, last in own)) < 0:
                    raise InputError(f"The option only is over the limit of {LAST_FRAME:,} frames in all.")
                numbers = [n for n in numbers if n >= 0]  # gaze may be recorded before the video starts
                numbers = sorted({n for first, last in own for n in range(first, last + 1)}) or numbers
            if ranges:
                numbers = [n for n in numbers if any(first <= n <= last for first, last in own)]
            for part in self.settings.only_parts:
                numbers = sorted(set(numbers).intersection(self.listed.get(part, {}).get(video, ())))
            if numbers:
                scored[video] = list(numbers)
        if not scored:
            raise InputError(f"No frame is left to score by only={','.join(self.settings.only)}.")
        return scored

    @property
    def _is_open_ended(self) -> bool:
        """Whether the videos' lengths are unknown, because there is only a table of fixations."""
        return self.has_lists and self.basis == "fixations" and not self.settings.stills

    def _known(self) -> dict[str, Sequence[int]]:
        known: dict[str, Sequence[int]] = {}
        for video, numbers in self.listed[self.basis].items():
            if self._is_open_ended:
                known[video] = range(max(numbers[-1], self.scored.get(video, [0])[-1]) + 1)
            elif video in self.pictures:
                pictures = self.pictures[video].numbers
                known[video] = sorted({*pictures, *numbers}) if self.settings.stills else pictures
            else:
                known[video] = numbers
        return {video: frames.numbers for video, frames in self.pictures.items()} | known

    def _check_cover(self) -> None:
        """Check that every part has the scored frames, and that no truth is dropped unasked."""
        for part, listed in self.listed.items():
            is_list = part == "fixations" and self.has_lists
            if part == self.basis:
                continue
            if not is_list and (lacking := _difference(self.scored, listed)):
                self.faults.append(
                    f"The {part} lack {lacking}, which the {self.basis} have. Add them, score the rest with "
                    f"-D only={part}, or declare another numbering with -D {part}_shift=N."
                )
            may_have_more = part == "frames" or self.settings.only or self.by_texts
            if not may_have_more and (extra := _difference(listed, self.scored)):
                self.faults.append(
                    f"The {part} have {extra}, which the {self.basis} lack. Say which frames are meant, "
                    f"with -D only={self.basis} or a range such as -D only=15-74."
                )

    def _size_lists(self) -> None:
        """Give each scored frame the shape that its fixations refer to, and count those outside it."""
        total = 0
        for video, numbers in self.scored.items():
            gaze = self.gaze.setdefault(video, GazeList(np.empty(0, np.int64), np.empty((0, 2)), False))
            assert isinstance(gaze, GazeList)
            if size := self.settings.size:
                gaze.shapes = dict.fromkeys(numbers, size)
            else:
                gaze.shapes = _shapes((self.pictures or self.maps)[video], numbers, self.faults)
            for number in gaze.shapes.keys() & gaze.numbers:
                inside = gaze.near(number)[1]
                total, self.outside = total + len(inside), self.outside + len(inside) - int(inside.sum())
        sure = self.settings.size or self.pictures
        if self.outside > total * (_MOST_OUTSIDE if sure else _MOST_OUTSIDE_MAPS):
            self.faults.append(
                f"{self.outside:,} of {total:,} fixations lie outside the {'pictures' if sure else 'maps'}. "
                "Check the columns x and y, and give the size that they refer to with -D size=WIDTHxHEIGHT."
            )
        elif not (total or self.faults):
            self.faults.append(
                "No fixation falls on a scored frame. Check the video names and frame numbers."
            )


def _difference(frames: Mapping[str, Collection[int]], others: Mapping[str, Collection[int]]) -> str:
    """Describe the frames that `others` lacks."""
    lacking = {video: sorted(set(own).difference(others.get(video, ()))) for video, own in frames.items()}
    return listing(
        [
            f"frames {frame_ranges(numbers)}{'' if video == UNNAMED else f' of video {video}'}"
            for video, numbers in lacking.items()
            if numbers
        ],
        8,
    )


def _shapes(frames: Frames, numbers: Sequence[int], faults: list[str]) -> dict[int, Shape]:
    if isinstance(frames, Renumbered):
        shapes = _shapes(frames.source, [frames.originals[number] for number in numbers], faults)
        return dict(zip(numbers, shapes.values(), strict=False))
    shapes = {}
    for number in numbers[: 1 if frames.positional else None]:
        with faults_of(frames.place(number), faults), decoding():
            if isinstance(frames, FileFrames) and frames.entries[number].suffix in IMAGE_SUFFIXES:
                with frames.entries[number].open() as file:
                    shapes[number] = picture_shape(file)
            else:
                shapes[number] = frames.fetch(number)().shape[:2]
    frames.close()
    return dict.fromkeys(numbers, shapes[numbers[0]]) if frames.positional and shapes else shapes

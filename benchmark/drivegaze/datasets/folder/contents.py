"""Joining the frames, maps, fixations and texts of one split, and settling which frames are scored."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import numpy as np

from drivegaze.common.errors import InputError, frame_ranges, listing
from drivegaze.datasets.folder.fixation_tables import count_left_out, read_lists, table_files
from drivegaze.datasets.folder.gaze import GazeList, GazeMaps, Shape, VideoGaze
from drivegaze.datasets.folder.parts import Parts
from drivegaze.datasets.folder.settings import LAST_FRAME, LIST_OPTIONS, FolderOptions
from drivegaze.datasets.folder.timing import paired
from drivegaze.datasets.references import frames_of_ids, gather_texts, join_texts, text_files
from drivegaze.media.entries import FileEntry, faults_of
from drivegaze.media.frames import FileFrames, Frames, Renumbered, shifted
from drivegaze.media.ids import Finder, Frame
from drivegaze.media.images import IMAGE_SUFFIXES, decoding, picture_shape
from drivegaze.media.layout import UNNAMED, find_frames, natural_order
from drivegaze.media.texts import TextRow

Part = TypeVar("Part")


class SplitContents:
    """The frames, maps, fixations and texts of one split, joined by video and frame.

    A video keeps the name that the first part to have it uses.

    Attributes:
        listed: For each part, the frames that it has of each video.
        scored: The frames to score, by video.
        known: Every frame of every video.
        ids: Each text's frame, if there is nothing but texts.
        timed: For each part and video that is paired with another part's by time, its own frame numbers.
        left_out: The samples in tables of fixations that are no fixations, by reason.
        by_texts: The texts list the frames, and the maps may have more, such as the second of each pair.
    """

    def __init__(self, parts: Parts, settings: FolderOptions, by_texts: bool) -> None:
        self.settings, self.by_texts = settings, by_texts
        self.faults: list[str] = []
        self.listed: dict[str, dict[str, Sequence[int]]] = {}
        self.ids: dict[str, Frame] = {}
        self.timed: dict[tuple[str, str], dict[int, int]] = {}
        self.left_out: dict[str, int] = {}
        tables = table_files(parts.get("fixations", []), settings)
        images = self._images(parts | {"fixations": _without(parts.get("fixations", []), tables)})
        self.maps, self.pictures = images["maps"], images["frames"]
        self.gaze = self._gaze(images["fixations"], tables)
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

    def _raise(self) -> None:
        if self.faults:
            raise InputError(*self.faults)

    @property
    def _finder(self) -> Finder:
        listed = [each for videos in self.listed.values() for each in videos.items()]
        longer = {video for video, numbers in listed if len(numbers) > 1 or any(numbers)}
        return Finder(videos := {video for video, _ in listed}, stills=videos - longer)

    def _renamed(self, part: str, found: Mapping[str, Part]) -> dict[str, Part]:
        finder, renamed = self._finder, {}
        for name, content in found.items():
            video = (finder.video(name) if len(found) == 1 else finder.named(name)) or name
            if video in renamed:
                self.faults.append(f"The {part} hold video {video} under two names, one of them {name}.")
            renamed[video] = content
        return renamed

    def _images(self, parts: Parts) -> dict[str, dict[str, Frames]]:
        """Open the parts that are pictures or maps, under the frame numbers that they share."""
        stored = {part: self._frames(part, parts.get(part, [])) for part in ("maps", "frames", "fixations")}
        images: dict[str, dict[str, Frames]] = {part: {} for part in stored}
        for part, videos in stored.items():
            for video, frames in videos.items():
                # The camera's frames give the numbers, or else those of the maps do.
                reference = stored["frames"].get(video) or stored["maps"].get(video)
                if reference and reference is not frames:
                    with faults_of(str(frames.files[0]), self.faults):
                        if originals := paired(part, frames, reference, self.settings):
                            self.timed[part, video], frames = originals, Renumbered(frames, originals)
                images[part][video] = shifted(frames, self.settings.reading(part).shift)
                self.listed[part][video] = images[part][video].numbers
        return images

    def _frames(self, part: str, entries: Sequence[FileEntry]) -> dict[str, Frames]:
        found, faults = find_frames(entries, pictures=part == "frames")
        self.faults += faults
        if found := self._renamed(part, found):
            self.listed[part] = {video: frames.numbers for video, frames in found.items()}
        return found

    def _gaze(self, maps: Mapping[str, Frames], lists: Sequence[FileEntry]) -> dict[str, VideoGaze]:
        gaze: dict[str, VideoGaze] = {name: GazeMaps(own) for name, own in maps.items()}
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
                f"in pixels, as in -D sigma=60, or give your own maps with {settings.advice('maps', 'PATH')}."
            )
        if self.has_lists and not (settings.size or self.pictures or self.maps):
            self.faults.append("The fixations need the size of their pictures. Give -D size=WIDTHxHEIGHT.")
        if not self.faults:
            uses = {"sigma": blurred, "window": bool(self.gaze)}
            uses |= dict.fromkeys(LIST_OPTIONS, self.has_lists)
            if unused := [name for name, used in uses.items() if settings.is_set(name) and not used]:
                hint = "; to blur fixations in place of stored maps, add -D maps=none"
                self.faults.append(
                    f"The option {listing(unused)} would have no effect on this truth. Leave it out"
                    f"{hint * ('sigma' in unused and bool(self.gaze))}."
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
                    f"{self._only_advice(part)}, or declare another numbering with "
                    f"{self.settings.advice(f'{part}_shift', 'N')}."
                )
            may_have_more = part == "frames" or self.settings.only or self.by_texts
            if not may_have_more and (extra := _difference(listed, self.scored)):
                self.faults.append(
                    f"The {part} have {extra}, which the {self.basis} lack. Say which frames are meant, "
                    f"with -D only={self.basis} or a range such as -D only=15-74."
                )

    def _only_advice(self, part: str) -> str:
        return f"'{part}' added to the option only" if self.settings.only else f"-D only={part}"

    def _size_lists(self) -> None:
        """Give each scored frame the shape that its fixations refer to, and count those left out."""
        lists = []
        for video, numbers in self.scored.items():
            empty = GazeList(np.empty(0, np.int64), np.empty((0, 2)), self.settings)
            gaze = self.gaze.setdefault(video, empty)
            assert isinstance(gaze, GazeList)
            if size := self.settings.size:
                gaze.shapes = dict.fromkeys(numbers, size)
            else:
                gaze.shapes = _shapes((self.pictures or self.maps)[video], numbers, self.faults)
            lists.append(gaze)
        self._raise()
        self.left_out = count_left_out(lists, self.settings, "pictures" if self.pictures else "maps")


def _without(entries: Sequence[FileEntry], others: Sequence[FileEntry]) -> list[FileEntry]:
    places = {entry.place for entry in others}
    return [entry for entry in entries if entry.place not in places]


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
    shapes, is_one_file = {}, not isinstance(frames, FileFrames)
    for number in numbers[: 1 if is_one_file else None]:
        with faults_of(frames.place(number), faults), decoding():
            if isinstance(frames, FileFrames) and frames.entries[number].suffix in IMAGE_SUFFIXES:
                with frames.entries[number].open() as file:
                    shapes[number] = picture_shape(file)
            else:
                shapes[number] = frames.fetch(number)().shape[:2]
    frames.close()
    return dict.fromkeys(numbers, shapes[numbers[0]]) if is_one_file and shapes else shapes

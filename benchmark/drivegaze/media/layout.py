"""Sorting the files of a folder into videos and frames, by their names."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from drivegaze.common.errors import InputError
from drivegaze.media.cells import folded
from drivegaze.media.entries import FileEntry, faults_of, members
from drivegaze.media.frames import ArrayFrames, FileFrames, Frames
from drivegaze.media.images import IMAGE_SUFFIXES, MAP_SUFFIXES, array_header, decode_picture, decoding
from drivegaze.media.videos import VIDEO_SUFFIXES, VideoFrames, rgb_picture

MAP_FILE_SUFFIXES = MAP_SUFFIXES | VIDEO_SUFFIXES
UNNAMED = "video"  # the one video of a flat folder of numbered frames
_FRAME_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,15}(?=[^0-9]*$)")
_VIDEO_AND_FRAME = re.compile(r"(.*[^-_ /])[-_ /]([0-9]{1,15})|(.*[^0-9])([0-9]{1,15})", re.DOTALL)
_PADDING = re.compile(r"(?<![0-9])0+(?=[0-9])")


def canonical(name: str) -> str:
    """Normalise a video's or frame's name: its letter case, padding and punctuation."""
    # CSV output puts an apostrophe before some names.
    bare = folded(name).removeprefix("'").removesuffix(".")
    return _PADDING.sub("", bare).replace("\\", "_").replace("/", "_")


def natural_order(name: str) -> list[tuple[int, str]]:
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if part.isascii() and part.isdigit() else (0, part)
        for part in re.split(r"([0-9]+)", name)
    ]


def split_name(name: str) -> tuple[str, int]:
    """Split "12", "drive_12" or "still" into a video and a frame. A name with no number is frame 0."""
    if re.fullmatch(r"[0-9]{1,15}", name):
        return UNNAMED, int(name)
    if match := _VIDEO_AND_FRAME.fullmatch(name):
        return match[1] or match[3], int(match[2] or match[4])
    return name, 0


def first_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each name to the first that has the same `canonical` form."""
    first: dict[str, str] = {}
    return {name: first.setdefault(canonical(name), name) for name in dict.fromkeys(names)}


class Matcher:
    """Finds the known name that a typed one stands for."""

    def __init__(self, known: Iterable[str]) -> None:
        self.exact = set(known)
        self.loose: dict[str, str | None] = {}

    def __call__(self, name: str) -> str | None:
        if name in self.exact:
            return name
        if not self.loose:
            for known in self.exact:
                key = canonical(known)
                self.loose[key] = None if key in self.loose else known  # an ambiguous name matches nothing
        return self.loose.get(canonical(name))


def unwrapped(entries: Sequence[FileEntry], is_video: Callable[[str], object]) -> list[FileEntry]:
    """Drop the outer folders that hold everything, as zipping a folder adds, up to one that is a video."""
    depth = 0
    while (
        entries
        and all(
            len(entry.parts) > depth + 1 and entry.parts[depth] == entries[0].parts[depth]
            for entry in entries
        )
        and not any(
            is_video("/".join(entries[0].parts[depth:end])) for end in range(depth + 1, len(entries[0].parts))
        )
    ):
        depth += 1
    return [entry._replace(parts=entry.parts[depth:]) for entry in entries] if depth else list(entries)


def locate(entry: FileEntry) -> tuple[str, int]:
    """Return the video and frame of `<video>/<frame>.ext`, `<video>_<frame>.ext` or `<frame>.ext`."""
    if len(entry.parts) == 1:
        return split_name(entry.stem)
    if number := _FRAME_NUMBER.search(entry.stem):
        return "/".join(entry.parts[:-1]), int(number[0])
    raise InputError("The name has no frame number. Name it <frame>.<extension>, or move it out.")


def find_frames(
    entries: Sequence[FileEntry], *, pictures: bool = False
) -> tuple[dict[str, Frames], list[str]]:
    """Group maps, or pictures, by video. Also returns the faults found. Other kinds of file are ignored."""
    videos: dict[str, Frames] = {}
    files: dict[str, dict[int, FileEntry]] = defaultdict(dict)
    faults: list[str] = []
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES if pictures else MAP_FILE_SUFFIXES
    for entry in _with_arrays((entry for entry in entries if entry.suffix in suffixes), faults):
        with faults_of(entry.place, faults):
            if whole := _whole_video(entry, pictures):
                if (first := videos.setdefault(entry.name, whole)) is not whole:
                    raise InputError(f"Video {entry.name} is also in {first.files[0]}. Keep one of the two.")
            else:
                video, number = locate(entry)
                if (earlier := files[video].setdefault(number, entry)) is not entry:
                    raise InputError(f"Frame {number} is also in {earlier.place}. Keep one of the two.")
    for name, numbered in files.items():
        if name in videos:
            faults.append(
                f"{videos[name].files[0]}: video {name} also has a file per frame. Keep one of the two."
            )
        videos[name] = FileFrames(numbered, decode_picture) if pictures else FileFrames(numbered)
    return {name: videos[name] for name in sorted(videos, key=natural_order)}, faults


def _with_arrays(entries: Iterable[FileEntry], faults: list[str]) -> Iterator[FileEntry]:
    """Put in place of each outermost `.npz` the arrays that it holds, as if they were files."""
    for entry in entries:
        if entry.suffix != ".npz" or len(entry.parts) > 1:
            yield entry
            continue
        try:
            arrays = list(members(entry))
        except InputError as error:
            faults += error.faults
            continue
        with faults_of(entry.place, faults):
            if len(arrays) == 1:
                yield arrays[0]._replace(parts=(f"{entry.stem}.npy",)) if _is_stack(arrays[0]) else entry
            elif all(array.stem.isdecimal() for array in arrays) and not any(map(_is_stack, arrays[:1])):
                yield from (array._replace(parts=(entry.stem, *array.parts)) for array in arrays)
            else:
                yield from arrays


def _whole_video(entry: FileEntry, pictures: bool) -> Frames | None:
    """Open a file that holds a whole video. Returns None if it holds one frame."""
    if entry.suffix in VIDEO_SUFFIXES:
        video = VideoFrames(entry, rgb_picture) if pictures else VideoFrames(entry)
        if not video.numbers:
            raise InputError("The video has no frames.")
        return video
    return (
        ArrayFrames(entry) if entry.suffix == ".npy" and len(entry.parts) == 1 and _is_stack(entry) else None
    )


def _is_stack(array: FileEntry) -> bool:
    with decoding(), array.open() as file:
        shape, _, dtype = array_header(file)
        if file.tell() + math.prod(shape) * dtype.itemsize > array.size:
            raise EOFError(f"it is too short for an array of shape {shape}")
    sides = [side for side in shape if side != 1]
    return len(sides) == 3 and sides[2] > 4  # up to four are the channels of a picture

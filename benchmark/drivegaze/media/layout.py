"""Sorting the files of a folder into videos and frames, by their names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from drivegaze.common.errors import InputError
from drivegaze.media.cells import folded
from drivegaze.media.entries import FileEntry, faults_of
from drivegaze.media.frames import ArrayFrames, FileFrames, Frames, is_stack
from drivegaze.media.images import IMAGE_SUFFIXES, MAP_SUFFIXES, decode_picture
from drivegaze.media.names import UNNAMED as UNNAMED
from drivegaze.media.names import last_number, split_name
from drivegaze.media.npz import npz_contents
from drivegaze.media.videos import VIDEO_SUFFIXES, VideoFrames, rgb_picture

MAP_FILE_SUFFIXES = MAP_SUFFIXES | VIDEO_SUFFIXES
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
        return (entry.video, 0) if entry.video else split_name(entry.stem)
    if (number := last_number(entry.stem)) is not None:
        return entry.video or "/".join(entry.parts[:-1]), number
    raise InputError("The name has no frame number. Name it <frame>.<extension>, or move it out.")


def find_frames(
    entries: Sequence[FileEntry], *, pictures: bool = False
) -> tuple[dict[str, Frames], list[str]]:
    """Group maps, or pictures, by video. Also returns the faults found. Other kinds of file are ignored."""
    videos: dict[str, Frames] = {}
    files: dict[str, dict[int, FileEntry]] = defaultdict(dict)
    faults: list[str] = []
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES if pictures else MAP_FILE_SUFFIXES
    entries = [entry for entry in entries if entry.suffix in suffixes]
    bundles = npz_contents(list(filter(_is_outer_npz, entries)), faults)
    for found in [*(entry for entry in entries if not _is_outer_npz(entry)), *bundles]:
        with faults_of(found.place if isinstance(found, FileEntry) else str(found[1].files[0]), faults):
            if whole := _whole_video(found, pictures) if isinstance(found, FileEntry) else found:
                name, frames = whole
                if (first := videos.setdefault(name, frames)) is not frames:
                    raise InputError(f"Video {name} is also in {first.files[0]}. Keep one of the two.")
            elif isinstance(found, FileEntry):
                video, number = locate(found)
                if (earlier := files[video].setdefault(number, found)) is not found:
                    raise InputError(f"Frame {number} is also in {earlier.place}. Keep one of the two.")
    for name, numbered in files.items():
        if name in videos:
            faults.append(
                f"{videos[name].files[0]}: video {name} also has a file per frame. Keep one of the two."
            )
        videos[name] = FileFrames(numbered, decode_picture) if pictures else FileFrames(numbered)
    return {name: videos[name] for name in sorted(videos, key=natural_order)}, faults


def _is_outer_npz(entry: FileEntry) -> bool:
    """Whether a `.npz` file may hold whole videos. One in a video's folder is a frame."""
    return entry.suffix == ".npz" and len(entry.parts) == 1


def _whole_video(entry: FileEntry, pictures: bool) -> tuple[str, Frames] | None:
    """Open and name a file that holds a whole video. Returns None if it holds one frame."""
    if entry.suffix in VIDEO_SUFFIXES:
        video = VideoFrames(entry, rgb_picture) if pictures else VideoFrames(entry)
        if not video.numbers:
            raise InputError("The video has no frames.")
        return entry.video or entry.name, video
    if entry.suffix == ".npy" and len(entry.parts) == 1 and is_stack(entry):
        return entry.name, ArrayFrames(entry)
    return None

"""Finding a download's root, and each video's frames within it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from drivegaze.common.errors import InputError, choose
from drivegaze.common.limits import MOST_CLIP_FRAMES
from drivegaze.media.entries import file_entry
from drivegaze.media.frames import Frames, PathFrames
from drivegaze.media.images import IMAGE_SUFFIXES, decode_map, decode_picture
from drivegaze.media.videos import VIDEO_SUFFIXES, VideoFrames, grey_map, rgb_picture

_NUMBERED = re.compile(r"([0-9]{1,15})(?:_[a-z]+)?(\.\w+)", re.IGNORECASE)  # 000012.png, 000012_scene.png


class Missing(InputError):
    """A part of the download is absent, as opposed to damaged."""

    def __init__(self, *places: Path | str) -> None:
        super().__init__(f"there is no {' and no '.join(map(str, places))}")


def holds(root: Path, *patterns: str) -> bool:
    return any(any(root.glob(pattern)) for pattern in patterns)


def find_root(root: Path, marks: Sequence[str], expected: str) -> Path:
    """Where the first of `marks` to be found lies: in `root`, or in the one folder that unpacking made."""
    for mark in marks:
        if holds(root, mark):
            return root
        if len(inner := [folder for folder in root.glob("*/") if holds(folder, mark)]) == 1:
            return inner[0]
    raise InputError(f"{root} is not the right --root. Give the folder that holds {expected}")


def variant_of(option: str, given: str | None, found: dict[str, bool]) -> str:
    """The variant asked for, or else the only one that was `found`, or the first if none was."""
    if given is not None:
        return choose(str(given), found, f"value of {option}:")
    present = [name for name, is_there in found.items() if is_there]
    if len(present) > 1:
        choices = " or ".join(f"-D {option}={name}" for name in present)
        raise InputError(f"The download can be read in more than one way. Choose with {choices}.")
    return (present or list(found))[0]


def numbered_files(folder: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> dict[int, str]:
    """The path of each frame in a folder, which need not exist."""
    paths: dict[int, str] = {}
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():  # noqa: PTH208 (strings are faster)
        if (match := _NUMBERED.fullmatch(name)) and match[2].lower() in suffixes:
            path = f"{folder}{os.sep}{name}"
            if (first := paths.setdefault(int(match[1]), path)) != path:
                raise InputError(f"{first} and {name} are the same frame; keep one of the two")
    return paths


def check_clip_length(count: int, frames: Frames) -> None:
    """For a reader that lays out every frame up to the last, whatever the files between."""
    if count > MOST_CLIP_FRAMES:
        raise InputError(
            f"{frames.place(frames.numbers[-1])} would be frame {count:,}, over the limit of "
            f"{MOST_CLIP_FRAMES:,} for a clip. Check its name and its frame rate."
        )


def frames_in(folder: Path, *, pictures: bool = False, or_video: Path | None = None) -> PathFrames:
    """`or_video` is the file that would have served as well, for the message."""
    if not (paths := numbered_files(folder)):
        raise Missing(*[or_video] if or_video else [], f"frame in {folder}")
    return PathFrames(paths, decode_picture if pictures else decode_map)


def video_at(path: Path, *, pictures: bool = False) -> VideoFrames | None:
    """The video with this name, under its own extension or that of another container."""
    for suffix in (path.suffix, *sorted(VIDEO_SUFFIXES)):
        if (found := path.with_suffix(suffix)).is_file():
            video = VideoFrames(file_entry(found), rgb_picture if pictures else grey_map)
            try:
                if not video.numbers:
                    raise InputError("The video has no frames. Copy it again.")
            except InputError as error:
                raise InputError(f"{found}: {error}") from error
            return video
    return None

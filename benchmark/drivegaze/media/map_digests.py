"""Hashes of stored maps that cover how they are read: their bytes, and any rotation tags."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from drivegaze.common.errors import InputError
from drivegaze.common.files import cached
from drivegaze.digests import digest, digest_files
from drivegaze.media.entries import FileEntry, file_entry
from drivegaze.media.frames import FileFrames, Frames, Renumbered
from drivegaze.media.images import IMAGE_SUFFIXES
from drivegaze.media.orientation import UPRIGHT, image_orientation
from drivegaze.media.videos import VIDEO_SUFFIXES, VideoFrames

_WORTH_CACHING = 64  # files


def digest_maps(maps: Frames) -> str:
    """Hash one video's maps. If none has a rotation tag, this is `digest_files` of their files."""
    if isinstance(maps, Renumbered):
        return digest_maps(maps.source)
    if isinstance(maps, VideoFrames):
        return _with_tags(digest_files(maps.files), _turned([maps.index.orientation]))
    return digest_map_files(maps.files, maps.entries.values() if isinstance(maps, FileFrames) else ())


def digest_map_files(paths: Sequence[Path], entries: Collection[FileEntry] = ()) -> str:
    """Hash files as `digest_maps` does. Where the paths are archives, `entries` are the maps in them."""
    plain = digest_files(paths)
    members = sorted((entry for entry in entries if entry.member_size is not None), key=lambda e: e.parts)

    def tags() -> list[list[int]]:
        return _turned(map(_orientation, [*map(file_entry, paths), *members]))

    if len(paths) + len(members) < _WORTH_CACHING:
        return _with_tags(plain, tags())
    name = f"orientations/{digest(plain, [member.place for member in members])}.json"
    found = cached(
        name, lambda path: path.write_text(json.dumps(tags())), lambda p: json.loads(p.read_text())
    )
    return _with_tags(plain, found)


def _turned(orientations: Iterable[int]) -> list[list[int]]:
    return [[position, tag] for position, tag in enumerate(orientations) if tag != UPRIGHT]


def _with_tags(plain: str, tags: list[list[int]]) -> str:
    return digest(plain, tags) if tags else plain


def _orientation(entry: FileEntry) -> int:
    with suppress(InputError, OSError, BadZipFile, RuntimeError):  # reading the map will report it
        if entry.suffix in VIDEO_SUFFIXES:
            return VideoFrames(entry).index.orientation
        if entry.suffix in IMAGE_SUFFIXES:
            with entry.open() as file:
                return image_orientation(file)
    return UPRIGHT

"""Reading W3DA's JSON files once, and following their paths without leaving the download."""

import json
import os
import posixpath
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from drivegaze.common.errors import InputError
from drivegaze.common.files import cached
from drivegaze.datasets.readers.finding import numbered_files
from drivegaze.digests import digest
from drivegaze.media.entries import encodable

_KEYS = ("raw_frames", "gazemap_frames", "questions", "answers")


class Sample(NamedTuple):
    picture: str  # from the root, like the next
    map: str
    question: str
    answer: str


class Samples(NamedTuple):
    by_frame: dict[int, Sample]
    faults: list[str]


def read_samples(folders: Mapping[str, Path]) -> dict[str, Samples]:
    """Each video's samples. A later call only checks that no file has changed."""
    files = {video: numbered_files(folder, frozenset({".json"})) for video, folder in folders.items()}
    stamps = [
        (path, status.st_size, status.st_ctime_ns)
        for paths in files.values()
        for path in paths.values()
        for status in [os.stat(path)]  # noqa: PTH116 (strings are faster)
    ]

    def write(entry: Path) -> None:
        entry.write_text(json.dumps({video: _parse(paths) for video, paths in files.items()}))

    def read(entry: Path) -> dict[str, Samples]:
        return {
            video: Samples({int(frame): Sample(*fields) for frame, fields in samples.items()}, faults)
            for video, (samples, faults) in json.loads(entry.read_bytes()).items()
        }

    return cached(f"w3da/1-{digest(Path.cwd(), list(files), stamps)}.json", write, read)


def _parse(paths: Mapping[int, str]) -> Samples:
    samples, faults = {}, []
    for frame, path in sorted(paths.items()):
        try:
            fields = json.loads(Path(path).read_bytes())
            if wrong := [key for key in _KEYS if not isinstance(fields.get(key), str)]:
                raise ValueError(f"it has no text under '{wrong[0]}'")
            picture, truth, question, answer = (fields[key] for key in _KEYS)
            samples[frame] = Sample(_inside(picture), _inside(truth), encodable(question), answer)
        except (ValueError, AttributeError, RecursionError) as error:
            faults.append(f"{path} is not a sample ({error}); copy it again")
    return Samples(samples, faults)


def _inside(written: str) -> str:
    path = posixpath.normpath(written.replace("\\", "/"))
    if path.startswith(("/", "../")) or path == ".." or ":" in path or "\0" in path:
        raise ValueError(f"its path {written!r} leads out of the root")
    return path


class Locator:
    """Finds files by their path from the root, listing each folder once."""

    def __init__(self, root: Path, sources: list[Path]) -> None:
        self.root = root
        self.homes = [folder.resolve() for folder in (root, *sources)]  # a user may link a whole source in
        self._listing = cache(self._list)

    def __call__(self, relative: str) -> str | None:
        folder, _, name = relative.rpartition("/")
        return self._listing(folder).get(name)

    def _list(self, relative: str) -> dict[str, str]:
        if not (folder := self.root / relative).is_dir():
            return {}
        with os.scandir(folder) as children:
            found = list(children)
        for path in (folder, *(Path(child) for child in found if child.is_symlink())):
            if not any(map(path.resolve().is_relative_to, self.homes)):
                raise InputError(f"{path} is a link that leads out of the root; put the file itself there")
        return {child.name: child.path for child in found}

"""Listing and reading the files of a folder or of a zip archive. Nothing is ever extracted."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from drivegaze.common.errors import InputError
from drivegaze.common.limits import (
    LARGE_MEMBER_BYTES,
    MOST_ARCHIVE_BYTES,
    MOST_DEPTH,
    MOST_FILE_BYTES,
    MOST_FILES,
    MOST_NAME_CHARACTERS,
    MOST_SHRINKAGE,
)

# zipfile puts no bound on what the others unpack at once.
BOUNDED_PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_UNCOMPRESSED = (".npy", ".mat", ".bmp", ".pgm", ".tif", ".tiff", ".avi")
_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError)


class FileEntry(NamedTuple):
    """A file on disk, or a member of a zip archive."""

    parts: tuple[str, ...]  # the path below the folder, or within the archive
    path: Path  # of the file itself, or of its archive
    place: str
    open: Callable[[], IO[bytes]]
    member_size: int | None = None  # what a member of an archive unpacks to
    video: str = ""  # what `{video}` stands for in the path that the user gave, if that has it

    @property
    def suffix(self) -> str:
        return self.parts[-1][len(self.stem) :].lower()

    @property
    def stem(self) -> str:
        return self.parts[-1].rsplit(".", 1)[0]

    @property
    def name(self) -> str:
        """The path below the folder, without its extension."""
        return "/".join((*self.parts[:-1], self.stem))

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.member_size is None else self.member_size

    @property
    def is_notice(self) -> bool:
        return self.stem.lower() in ("readme", "license", "licence")

    def read(self, most_bytes: int = MOST_FILE_BYTES) -> bytes:
        try:
            if (size := self.size) <= most_bytes:
                with self.open() as file:
                    return file.read(size)
        except _UNREADABLE as error:
            raise InputError(
                f"The file cannot be read ({error}). Check its path, or copy it again."
            ) from error
        raise InputError(f"The file is over the limit of {most_bytes:,} bytes. Is it the right file?")

    def text(self, most_bytes: int = MOST_FILE_BYTES) -> str:
        try:
            # A NUL is valid UTF-8, but here it means UTF-16 or binary data, so it is made invalid.
            return self.read(most_bytes).replace(b"\0", b"\xff").decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"Line {line} is not UTF-8 text. Save the file as UTF-8 (in Excel, 'CSV UTF-8')."
            ) from error


@contextmanager
def faults_of(place: str, faults: list[str]) -> Iterator[None]:
    """Add what goes wrong in the block to `faults`, under the name of its file, and carry on."""
    try:
        yield
    except InputError as error:
        faults += [f"{place}: {fault}" for fault in error.faults]


def encodable(name: str) -> str:
    """Escape lone surrogates, which JSON and file names that are not UTF-8 may hold."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()


def file_entry(path: Path, parts: tuple[str, ...] | None = None) -> FileEntry:
    return FileEntry(tuple(map(encodable, parts or (path.name,))), path, str(path), lambda: path.open("rb"))


def list_entries(path: Path) -> list[FileEntry]:
    """List the files below a folder or in a zip archive, but for hidden ones and those of file managers."""
    if path.is_dir():
        found = _walk(path, ())
    elif not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    elif path.suffix.lower() == ".zip":
        found = members(file_entry(path))
    else:
        return [file_entry(path)]
    if len(entries := list(islice(found, MOST_FILES + 1))) > MOST_FILES:
        raise InputError(f"{path} holds over {MOST_FILES:,} files. Is it the right folder?")
    return sorted(entries, key=lambda entry: entry.parts)


def members(entry: FileEntry) -> Iterator[FileEntry]:
    """Yield the files in a zip archive, such as a `.npz`."""
    try:
        archive = zipfile.ZipFile(entry.path if entry.member_size is None else entry.open())
    except _UNREADABLE as error:
        raise InputError(
            f"{entry.place} cannot be opened ({error}). It may be cut short: copy it again."
        ) from error
    if sum(member.file_size for member in archive.infolist()) > MOST_ARCHIVE_BYTES:
        raise InputError(f"{entry.place} unpacks to over {MOST_ARCHIVE_BYTES >> 40} TiB, which is the limit.")
    for member in archive.infolist():
        parts = tuple(part for part in member.filename.replace("\\", "/").split("/") if part not in ("", "."))
        if parts and not member.is_dir() and not any(map(_is_ignored, parts)):
            place = f"{entry.place}/{member.filename}"
            _check_member(member, parts, place)
            yield FileEntry(parts, entry.path, place, partial(archive.open, member), member.file_size)


def _check_member(member: zipfile.ZipInfo, parts: tuple[str, ...], place: str) -> None:
    inflates = member.file_size > max(LARGE_MEMBER_BYTES, MOST_SHRINKAGE * member.compress_size)
    if len(parts) > MOST_DEPTH + 1 or len(member.filename) > MOST_NAME_CHARACTERS:
        cause = f"is over the limit of {MOST_DEPTH} folders deep or {MOST_NAME_CHARACTERS:,} characters"
    elif member.compress_type not in BOUNDED_PACKINGS:
        cause = "is not compressed with Deflate"
    elif inflates and not parts[-1].lower().endswith(_UNCOMPRESSED):
        cause = f"unpacks to over {MOST_SHRINKAGE} times its size, which is the limit"
    else:
        return
    raise InputError(f"{place[:300]} {cause}. If the file is sound, unpack the archive and give the folder.")


def _walk(folder: Path, above: tuple[str, ...]) -> Iterator[FileEntry]:
    if len(above) > MOST_DEPTH:
        raise InputError(f"{folder} lies over {MOST_DEPTH} folders deep. Is there a loop of links?")
    with os.scandir(folder) as children:
        for child in children:
            if _is_ignored(child.name):
                continue
            if child.is_dir():
                yield from _walk(folder / child.name, (*above, child.name))
            else:
                yield file_entry(folder / child.name, (*above, child.name))


def _is_ignored(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")

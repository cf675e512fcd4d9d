"""Hashes that identify files, arrays and settings."""

import hashlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

from drivegaze.common.files import cached

Stamp = tuple[str, int, int, int]  # a file's path, size, and times of modification and change

_WORTH_CACHING = 4 << 20  # bytes
_CLOCK_TICK = 2 * 10**9  # nanoseconds; a file written this recently may change again and look the same


def digest(*parts: object) -> str:
    """Hash bytes, and anything else by its `str`."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode(errors="surrogatepass")
        hasher.update(len(data).to_bytes(8, "little") + data)
    return hasher.hexdigest()


def stamp(path: Path | str) -> Stamp:
    """What changes whenever a file does. Unlike the modification time, the change time cannot be set back."""
    # On strings, since making a Path costs more than asking the system.
    name = os.fspath(path)
    status = os.stat(name)  # noqa: PTH116
    if not os.path.isabs(name):  # noqa: PTH117
        name = f"{os.getcwd()}{os.sep}{name}"  # noqa: PTH109
    return name, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_files(paths: Sequence[Path]) -> str:
    """Hash the files' bytes, in order. Large ones are read again only after they change."""

    def from_bytes() -> str:
        return digest(*map(digest_file, paths))

    stamps = [stamp(path) for path in paths]
    size = sum(size for _, size, _, _ in stamps)
    if size < _WORTH_CACHING or time.time_ns() - max(changed for *_, changed in stamps) < _CLOCK_TICK:
        return from_bytes()
    return cached(f"digests/{digest(stamps)}", lambda entry: entry.write_text(from_bytes()), Path.read_text)

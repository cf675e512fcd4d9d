"""The checksum that ties a card to its prediction files."""

import hashlib
from pathlib import Path

from drivegaze.digests import digest, digest_file
from drivegaze.media.entries import list_entries
from drivegaze.media.images import decoding
from drivegaze.media.layout import unwrapped


def checksum_of(path: Path) -> str:
    """A file's SHA-256. For a folder, a hash of its files' names and bytes, which a zip of it matches."""
    return _contents(path) if path.is_dir() else digest_file(path)


def matches(path: Path, checksum: str) -> bool:
    return checksum == checksum_of(path) or (path.suffix.lower() == ".zip" and checksum == _contents(path))


def _contents(path: Path) -> str:
    parts = []
    for entry in unwrapped(list_entries(path), lambda name: False):
        with decoding(), entry.open() as file:
            parts += ["/".join(entry.parts), hashlib.file_digest(file, "sha256").hexdigest()]  # type: ignore[call-overload]
    return digest(*parts)

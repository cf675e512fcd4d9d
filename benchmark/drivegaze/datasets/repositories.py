"""Files of a public repository, downloaded from one commit and checked against their known hashes."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from urllib.parse import quote

from drivegaze.common.errors import InputError
from drivegaze.common.files import cache_folder
from drivegaze.common.progress import log, track
from drivegaze.digests import Stamp, digest_file, stamp

_verified: set[Stamp] = set()
_lock = Lock()


@dataclass(frozen=True)
class Repository:
    """A folder of a GitHub repository, at one commit.

    Attributes:
        key: Names its folder in the cache, and the variable DRIVEGAZE_<KEY>_URL, which may give a mirror.
        name: Such as "owner/repository".
        checksum_file: The output of `sha256sum` for the folder's files.
        terms: What users are told before the first download.
        flag: The option that takes a checkout in place of the download.
    """

    key: str
    name: str
    commit: str
    folder: str
    checksum_file: Path
    terms: str
    flag: str

    @property
    def local_folder(self) -> Path:
        return cache_folder() / self.key / self.commit

    @property
    def checksums(self) -> dict[str, str]:
        return _read_checksums(self.checksum_file)

    @property
    def how_to_supply(self) -> str:
        return (
            f"Clone https://github.com/{self.name}, check out commit {self.commit[:7]}, "
            f"and give that folder as {self.flag}."
        )

    def download(self, names: Sequence[str], noun: str) -> None:
        """Bring the files that are absent or damaged to `local_folder`. `noun` says what they are."""
        with _lock:
            if not (wanted := [name for name in names if not self._is_intact(name)]):
                return
            show_terms(self.terms)
            self._retrieve(wanted[0])  # alone, so that being offline costs one attempt
            with track(f"Downloading {noun}", len(wanted)) as advance, ThreadPoolExecutor(4) as threads:
                advance(1)
                for _ in threads.map(self._retrieve, wanted[1:]):
                    advance(1)

    def _is_intact(self, name: str) -> bool:
        if not (path := self.local_folder / name).is_file():
            return False
        if (state := stamp(path)) not in _verified and digest_file(path) == self.checksums[name]:
            _verified.add(state)
        return state in _verified

    def _retrieve(self, name: str) -> None:
        import pooch
        import requests

        pooch.get_logger().setLevel("WARNING")
        usual = f"https://raw.githubusercontent.com/{self.name}/{self.commit}/{self.folder}"
        address = f"{os.environ.get(f'DRIVEGAZE_{self.key.upper()}_URL', usual).rstrip('/')}/{quote(name)}"
        path = self.local_folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            pooch.retrieve(address, self.checksums[name], path.name, path.parent)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash" in str(error) else str(error)
            if isinstance(error, requests.ConnectionError | requests.Timeout):
                cause = "there is no connection"
            raise InputError(f"{address} could not be downloaded: {cause}. {self.how_to_supply}") from error


@cache
def _read_checksums(path: Path) -> dict[str, str]:
    rows = (line.split(maxsplit=1) for line in path.read_text().splitlines())
    return {name: checksum for checksum, name in rows}


@cache
def show_terms(terms: str) -> None:
    """Say them once in a process."""
    log.warning(terms)

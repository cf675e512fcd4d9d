"""Finding the annotation files: in the user's folder, or downloaded at a pinned commit."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from pathlib import Path

from drivegaze.digests import digest_file
from drivegaze.errors import InputError, listing
from drivegaze.files import cache_folder
from drivegaze.progress import log, track

REPOSITORY = "https://github.com/ykotseruba/SCOUT"
COMMIT = "771100cbda71b2401499933123b92bfd99faadf5"
_ADDRESS = f"https://raw.githubusercontent.com/ykotseruba/SCOUT/{COMMIT}/extra_annotations"
_TERMS = (
    "Downloading the SCOUT annotations (Kotseruba and Tsotsos, MIT licence). The gaze and telemetry in them "
    "remain under the terms of DR(eye)VE, BDD-A and LBW: "
    "use them for research, cite them, do not redistribute."
)
_HOW_TO_SUPPLY = f"Clone {REPOSITORY}, check out commit {COMMIT[:7]}, and give that folder as --annotations."


class AnnotationFiles:
    def __init__(self, folder: Path | None) -> None:
        self.downloads = folder is None
        if folder is None:
            folder = cache_folder() / "scout" / COMMIT
        elif (folder / "extra_annotations").is_dir():
            folder /= "extra_annotations"
        self.folder = folder

    def get(self, names: Sequence[str]) -> list[Path]:
        """The paths of files named as within `extra_annotations`."""
        if self.downloads:
            self._download([name for name in names if not self._is_intact(name)])
        elif missing := [name for name in names if not (self.folder / name).is_file()]:
            raise InputError(
                f"{self.folder} lacks these annotation files: {listing(missing, 8)}. {_HOW_TO_SUPPLY}"
            )
        return [self.folder / name for name in names]

    def _is_intact(self, name: str) -> bool:
        return (self.folder / name).is_file() and digest_file(self.folder / name) == checksums()[name]

    def _download(self, names: Sequence[str]) -> None:
        if not names:
            return
        import pooch

        pooch.get_logger().setLevel("WARNING")
        address = os.environ.get("DRIVEGAZE_SCOUT_URL", _ADDRESS).rstrip("/")

        def download(name: str) -> None:
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                pooch.retrieve(f"{address}/{name}", checksums()[name], path.name, path.parent)
            except (OSError, ValueError) as error:
                cause = "its checksum is wrong" if "hash" in str(error) else _cause(error)
                raise InputError(
                    f"{address}/{name} could not be downloaded: {cause}. {_HOW_TO_SUPPLY}"
                ) from error

        _show_terms()
        download(names[0])  # alone, so that being offline costs one attempt
        with track("Downloading annotations", len(names)) as advance, ThreadPoolExecutor(4) as threads:
            advance(1)
            for _ in threads.map(download, names[1:]):
                advance(1)


@cache
def checksums() -> dict[str, str]:
    lines = files(__package__).joinpath("checksums.txt").read_text().splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


@cache
def _show_terms() -> None:
    log.warning(_TERMS)


def _cause(error: Exception) -> str:
    import requests

    return (
        "there is no connection"
        if isinstance(error, requests.ConnectionError | requests.Timeout)
        else str(error)
    )

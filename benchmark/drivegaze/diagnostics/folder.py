"""The folder that a diagnosis is written to. It holds licensed frames, so it is kept apart and out of git."""

from pathlib import Path

import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.common.files import write_text
from drivegaze.common.ledger import Ledger
from drivegaze.results.store import SYNTHETIC

FORMAT = 1
_IGNORED = (
    "# Written by drivegaze diagnose. The gallery shows frames of a dataset, which may not be published.\n*\n"
)
_GALLERY, _FRAMES = "gallery.html", "frames.parquet"
_RECORDS = f"*-{'[0-9a-f]' * 8}/*@*.json"


def check_folder(folder: Path, results: Path) -> Path:
    """Refuse a folder that is published, or in which a diagnosis would replace a user's file."""
    real, named = folder.resolve(), results.expanduser().resolve()
    for place in (real, *real.parents):
        if place == named or any(any(place.glob(start + _RECORDS)) for start in ("", f"{SYNTHETIC}/")):
            raise InputError(
                f"{folder} is inside the results folder {place}, which is meant to be published. The gallery "
                "shows licensed frames: give --output a folder outside it."
            )
    _ledger(folder)
    return folder


def _ledger(folder: Path) -> Ledger:
    marker = folder / ".gitignore"
    is_ours = marker.is_file() and marker.read_bytes() == _IGNORED.encode()
    if folder.exists() and not is_ours and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use for something else. Give --output a new or empty folder.")
    ledger = Ledger(folder, (_GALLERY, _FRAMES), "Or give --output another folder.")
    ledger.require_unedited(_GALLERY, _FRAMES)
    return ledger


def write_folder(folder: Path, page: str, frames: pd.DataFrame) -> Path:
    """Write the gallery and the figures of each frame, and return the gallery's path."""
    ledger = _ledger(folder)
    write_text(folder / ".gitignore", _IGNORED)
    figures = frames.drop(columns="text", errors="ignore")
    figures.attrs = {"format": FORMAT}
    with ledger.replacing(_FRAMES, _GALLERY) as scratch:
        figures.to_parquet(scratch / _FRAMES, index=False)
        write_text(scratch / _GALLERY, page)
    return folder / _GALLERY

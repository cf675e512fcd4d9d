"""The folder that a diagnosis is written to. It holds licensed frames, so it is kept apart and out of git."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.common.files import replacing, stage_text, write_text
from drivegaze.results.store import SYNTHETIC

FORMAT = 1
_IGNORED = (
    "# Written by drivegaze diagnose. The gallery shows frames of a dataset, which may not be published.\n*\n"
)
_RECORDS = f"*-{'[0-9a-f]' * 8}/*@*.json"


def check_folder(folder: Path, results: Path) -> Path:
    real, named = folder.resolve(), results.expanduser().resolve()
    for place in (real, *real.parents):
        if place == named or any(any(place.glob(start + _RECORDS)) for start in ("", f"{SYNTHETIC}/")):
            raise InputError(
                f"{folder} is inside the results folder {place}, which is meant to be published. The gallery "
                "shows licensed frames: give --output a folder outside it."
            )
    marker = folder / ".gitignore"
    is_ours = marker.is_file() and marker.read_bytes() == _IGNORED.encode()
    if folder.exists() and not is_ours and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use for something else. Give --output a new or empty folder.")
    return folder


def write_folder(folder: Path, page: str, frames: pd.DataFrame) -> Path:
    """Returns the path of the gallery."""
    write_text(folder / ".gitignore", _IGNORED)
    figures = frames.drop(columns="text", errors="ignore")
    figures.attrs = {"format": FORMAT}
    with ExitStack() as staged:
        figures.to_parquet(staged.enter_context(replacing(folder / "frames.parquet")), index=False)
        stage_text(staged, folder / "gallery.html", page)
    return folder / "gallery.html"

"""Scores saved video by video, so that an interrupted run goes on where it stopped."""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from drivegaze.digests import digest, stamp
from drivegaze.files import DAMAGED, cache_folder, locked, replacing
from drivegaze.running.entrant import Entrant

_KEPT_FOR = 30 * 24 * 3600  # seconds that the work of an abandoned run stays
_WORTH_A_FILE = 0.05  # seconds of work; quicker videos are saved along with the next


class SavedWork:
    """One entrant's finished videos. `blank` marks the run's frames with blank truth."""

    def __init__(self, folder: Path, entrant: Entrant, spans: dict[str, slice], blank: np.ndarray) -> None:
        self.folder, self.entrant, self.spans, self.blank = folder, entrant, spans, blank
        self._unsaved: list[str] = []
        self._last_saved = time.monotonic()

    def restore(self) -> set[str]:
        """Fill in what was saved, and return those videos. None if a file that the model read changed."""
        parts = sorted(self.folder.glob("part-*.npz"))
        try:
            if all(_is_unchanged(*file) for part in parts for file in self._notes(part)["files"]):
                return {video for part in parts for video in self._restore(part)}
        except DAMAGED:
            pass
        self.discard()
        return set()

    def finished(self, video: str) -> None:
        self._unsaved.append(video)
        if time.monotonic() - self._last_saved > _WORTH_A_FILE:
            self.flush()

    def flush(self) -> None:
        if not self._unsaved:
            return
        entrant, rows = self.entrant, self._rows(self._unsaved)
        notes = {
            "videos": self._unsaved,
            "outputs": entrant.card.outputs,
            "texts": [(row, entrant.texts[row]) for row in rows.tolist() if row in entrant.texts]
            if entrant.texts
            else [],
            "files": entrant.dependencies.news(),
        }
        with replacing(self.folder / f"part-{digest(self._unsaved)[:16]}.npz") as scratch:
            encoded = np.frombuffer(json.dumps(notes).encode(), np.uint8)
            np.savez(
                scratch, *(sheet[rows] for sheet in entrant.sheets), blank=self.blank[rows], notes=encoded
            )
        self._unsaved, self._last_saved = [], time.monotonic()

    def discard(self) -> None:
        self._unsaved = []
        shutil.rmtree(self.folder, ignore_errors=True)

    def _rows(self, videos: Sequence[str]) -> np.ndarray:
        return np.concatenate(
            [np.arange(self.spans[video].start, self.spans[video].stop) for video in videos]
        )

    def _notes(self, part: Path) -> dict:
        with np.load(part) as arrays:
            return json.loads(arrays["notes"].tobytes())

    def _restore(self, part: Path) -> list[str]:
        notes, entrant = self._notes(part), self.entrant
        rows = self._rows(notes["videos"])
        with np.load(part) as arrays:
            self.blank[rows] = arrays["blank"]
            for number, sheet in enumerate(entrant.sheets):
                sheet[rows] = arrays[f"arr_{number}"]
        entrant.texts.update(notes["texts"])
        entrant.card = entrant.card.model_copy(update={"outputs": tuple(notes["outputs"])})
        return notes["videos"]


@contextmanager
def work_folder(key: str) -> Iterator[Path]:
    """The folder for one key, held against a second process that is doing the same work."""
    root = cache_folder() / "work"
    root.mkdir(parents=True, exist_ok=True)
    for old in root.glob("*/"):
        if old.name != key and (status := _status(old)) and time.time() - status > _KEPT_FOR:
            shutil.rmtree(old, ignore_errors=True)
    with locked(root / f"{key}.lock"):
        yield root / key


def _status(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None


def _is_unchanged(name: str, *rest: int) -> bool:
    return Path(name).exists() and stamp(Path(name)) == (name, *rest)

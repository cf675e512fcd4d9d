"""Scores saved as they come, so that an interrupted run goes on where it stopped.

A journal is only ever added to. Each entry carries its length and checksum, so whatever a kill, a full
disk or a power cut leaves of the last ones is seen for what it is, and nothing has to wait for the disk.
"""

import os
import struct
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from drivegaze.common.errors import counted
from drivegaze.common.files import cache_folder, locked, writing
from drivegaze.common.progress import log
from drivegaze.datasets.base import Dataset
from drivegaze.digests import digest
from drivegaze.results.record import Signature
from drivegaze.running.dependencies import first_changed
from drivegaze.running.entering import shown_digest
from drivegaze.running.entrant import Entrant
from drivegaze.running.portions import Portion
from drivegaze.running.surroundings import harness_digest

FORMAT = 1
_HEADER = struct.Struct("<QI")  # an entry's length and CRC-32
_KEPT_FOR = 30 * 24 * 3600  # seconds that the work of an abandoned run stays


class SavedWork:
    """One entrant's finished rows. `blank` marks the run's frames with blank truth."""

    def __init__(self, journal: Path, entrant: Entrant, blank: np.ndarray) -> None:
        self.journal, self.entrant, self.blank = journal, entrant, blank
        self._stamps_saved = 0

    def restore(self, dataset: Dataset) -> None:
        """Fill in what was saved, unless a file that the model read has changed."""
        entrant, portions = self.entrant, self._read()
        if changed := first_changed({tuple(each) for portion in portions for each in portion.stamps}):  # type: ignore[misc]
            log.warning("%s: starting afresh, as %s has changed.", entrant.card.name, changed)
            self.discard()
            return
        for portion in portions:
            portion.fill(entrant, self.blank)
        if entrant.keeper and "map" in entrant.card.outputs and not entrant.is_files:
            for row in np.flatnonzero(entrant.done & ~self.blank).tolist():
                if entrant.done[row] and not entrant.keeper.holds_map(row):
                    lost = row if entrant.stateless else dataset.spans[entrant.keeper.videos[row]]
                    entrant.done[lost] = False
        if frames := int(entrant.done.sum()):
            saved = f"{frames:,} of {counted(len(entrant.done), 'frame')}"
            log.warning("%s: going on after the %s that an earlier run saved.", entrant.card.name, saved)

    def save(self, rows: np.ndarray) -> None:
        portion = Portion.of(self.entrant, rows, self.blank, self._stamps_saved)
        data = portion.to_bytes()
        with writing(self.journal), self.journal.open("ab") as file:
            file.write(_HEADER.pack(len(data), zlib.crc32(data)) + data)
        self._stamps_saved += len(portion.stamps)

    def discard(self) -> None:
        self.journal.unlink(missing_ok=True)

    def _read(self) -> list[Portion]:
        """The entries before the first damaged one. Later ones go too: it may name files that they need."""
        if not self.journal.exists():
            return []
        content, portions, position = self.journal.read_bytes(), [], 0
        while (start := position + _HEADER.size) < len(content):
            length, checksum = _HEADER.unpack_from(content, position)
            data = content[start : start + length]
            if not data or len(data) != length or zlib.crc32(data) != checksum:
                break
            portions.append(Portion.from_bytes(data))
            position = start + length
        os.truncate(self.journal, position)
        return portions


def work_key(entrant: Entrant, dataset: Dataset, signatures: Sequence[Signature], results: Path) -> str:
    """All that saved work depends on, but for the files that the model reads as it goes."""
    inputs = shown_digest(entrant, dataset)
    python = sys.prefix, sys.version, os.environ.get("PYTHONPATH")
    return digest(entrant.identity, signatures, inputs, results.absolute(), harness_digest(), python)[:24]


@contextmanager
def journal_of(key: str) -> Iterator[Path]:
    """The journal for one key, held against a second process that is doing the same work."""
    root = cache_folder() / "work"
    root.mkdir(parents=True, exist_ok=True)
    for old in root.iterdir():
        with suppress(OSError):
            if not old.name.startswith(key) and time.time() - old.stat().st_mtime > _KEPT_FOR:
                old.unlink()
    with locked(root / f"{key}.lock", "another run of the same model on the same data"):
        yield root / f"{key}.journal{FORMAT}"

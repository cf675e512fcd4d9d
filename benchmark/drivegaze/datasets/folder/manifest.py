"""The manifest that `curate` writes into each split."""

import shlex
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from drivegaze.common.errors import InputError
from drivegaze.digests import digest_file
from drivegaze.media.entries import FileEntry
from drivegaze.models.cards import Name, Strict, explain

MANIFEST, CURATION_TABLE = "drivegaze.json", "pairs.csv"


class Manifest(Strict):
    """The record of where a curated split's frames and texts came from.

    Attributes:
        origin: Each source, as "bdda/train".
        notes: What a model wrote or labelled.
        table_digest: Of the table that the split was exported from.
    """

    version: Literal[1] = 1
    origin: tuple[Name, ...]
    synthetic: bool
    notes: tuple[Name, ...] = ()
    table_digest: str = ""

    @classmethod
    def read(cls, entry: FileEntry) -> Self:
        try:
            manifest = cls.model_validate_json(entry.read())
        except ValidationError as error:
            raise InputError(
                f"{entry.place} is damaged, or from a newer drivegaze ({explain(error)[0]}). Export it again."
            ) from error
        if entry.path.name == MANIFEST:  # not in an archive
            _refuse_if_stale(entry.path.absolute().parent.parent)
        return manifest

    def __str__(self) -> str:
        return ", ".join([f"curated from {' and '.join(self.origin)}", *self.notes])


def _refuse_if_stale(root: Path) -> None:
    """Refuse a dataset that is older than its table. One current split suffices, as others may be copies."""
    if (table := root.parent / CURATION_TABLE).is_file():
        current = digest_file(table).encode()
        if not any(current in manifest.read_bytes() for manifest in root.glob(f"*/{MANIFEST}")):
            raise InputError(
                f"{table} has changed since this dataset was written. "
                f"Bring the dataset up to date with: drivegaze curate export {shlex.quote(str(root.parent))}"
            )

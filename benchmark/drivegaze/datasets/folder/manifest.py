"""What a curated split says of itself."""

from typing import Literal, Self

from pydantic import ValidationError

from drivegaze.cards import Name, Strict, explain
from drivegaze.digests import digest_file
from drivegaze.errors import InputError
from drivegaze.media.entries import Entry
from drivegaze.progress import log

MANIFEST = "drivegaze.json"


class Manifest(Strict):
    """Where the frames came from.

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
    def read(cls, entry: Entry) -> Self:
        try:
            manifest = cls.model_validate_json(entry.read())
        except ValidationError as error:
            raise InputError(
                f"{entry.place} is damaged, or from a newer drivegaze ({explain(error)[0]}). Export it again."
            ) from error
        table = entry.path.absolute().parent.parent.parent / "pairs.csv"
        if table.is_file() and digest_file(table) != manifest.table_digest:
            log.warning("%s has changed since this dataset was written. Run: drivegaze curate export", table)
        return manifest

    def __str__(self) -> str:
        return ", ".join([f"curated from {' and '.join(self.origin)}", *self.notes])

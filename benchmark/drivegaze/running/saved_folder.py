"""What a folder of saved predictions says of itself: how to read its maps, and whether it is finished."""

import tomllib
from collections.abc import Sequence

from drivegaze.common.errors import InputError, choose
from drivegaze.media.arrays import VALUES
from drivegaze.media.entries import FileEntry

DESCRIPTION = "drivegaze.toml"
UNFINISHED = "unfinished-run-"  # starts the name of a file that is there until the last prediction is
FORMAT = 1
_MOST_BYTES = 4096


def description(values: str) -> str:
    return f'format = {FORMAT}\nvalues = "{values}"\n'


def declared_values(entries: Sequence[FileEntry], given: str | None) -> str:
    """How to read some files' maps, by their description or the user's word. The two must agree."""
    given = given and choose(given, VALUES, "kind of values")
    for entry in entries:
        if entry.parts[-1].startswith(UNFINISHED):
            raise InputError(
                f"{entry.place}: the run that saved these predictions did not finish, so they may be a mix "
                "of two tries. Run it again to its end."
            )
        if entry.parts[-1] == DESCRIPTION:
            if given not in (None, stated := _stated_values(entry)):
                raise InputError(
                    f"{entry.place} says that the values are '{stated}', not '{given}'. Declare the same."
                )
            given = stated
    return given or "density"


def _stated_values(entry: FileEntry) -> str:
    try:
        with entry.open() as file:
            fields = tomllib.loads(file.read(_MOST_BYTES).decode("utf-8-sig"))
        if fields["format"] != FORMAT:
            raise ValueError(f"this drivegaze reads format {FORMAT}")
        return choose(str(fields["values"]), VALUES, "kind of values")
    except (ValueError, KeyError) as error:
        raise InputError(f"{entry.place} cannot be read ({error}). Delete it, and give --values.") from error

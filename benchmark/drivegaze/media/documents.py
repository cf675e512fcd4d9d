"""The values of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from drivegaze.common.errors import InputError
from drivegaze.common.limits import MOST_CELLS
from drivegaze.media.entries import Entry
from drivegaze.media.tables import as_text

Pairs = list[tuple[str, Any]]

_CONTENT = re.compile(r"\S")


class _WithRepeats(dict):
    """An object that remembers its repeated keys, which `json` would drop in silence."""

    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def pairs_of(content: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    """An object's keys and values as written, repeated keys included."""
    return content.pairs if isinstance(content, _WithRepeats) else content.items()


def json_documents(entry: Entry) -> Iterator[tuple[int, Any]]:
    """Each value in turn with its line, so that one reader serves both formats under either extension."""
    text = as_text(entry.read())
    if sum(map(text.count, ",{[")) > MOST_CELLS:
        raise InputError(f"The file is over the limit of {MOST_CELLS:,} commas and brackets. Split it up.")
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    position, line = 0, 1
    while found := _CONTENT.search(text, position):
        start = found.start()
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). Mend it there."
            ) from error
        except (RecursionError, ValueError) as error:
            raise InputError(
                f"The JSON from line {line} is nested too deeply or has a huge number."
            ) from error
        yield line, value
        line += text.count("\n", start, position)


def _object(pairs: Pairs) -> dict[str, Any]:
    content = dict(pairs)
    return content if len(content) == len(pairs) else _WithRepeats(pairs)

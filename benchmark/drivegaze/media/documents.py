"""Reading the values of a JSON or JSON Lines file."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from drivegaze.common.errors import InputError, listing
from drivegaze.common.limits import MOST_CELLS
from drivegaze.media.entries import FileEntry

_CONTENT = re.compile(r"\S")


def json_documents(entry: FileEntry) -> Iterator[tuple[int, Any]]:
    """Yield each value with its line. Either format may have either extension."""
    text = entry.text()
    if sum(map(text.count, ",{[")) > MOST_CELLS:
        raise InputError(f"The file is over the limit of {MOST_CELLS:,} commas and brackets. Split it up.")
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    start, end, line = 0, 0, 1
    while found := _CONTENT.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). Mend it there."
            ) from error
        except (RecursionError, ValueError) as error:
            cause = error if isinstance(error, InputError) else "is nested too deeply or has a huge number."
            raise InputError(f"The JSON from line {line} {cause}") from error
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object, and refuse a repeated key, of which `json` would keep the last value in silence."""
    if len(content := dict(pairs)) < len(pairs):
        twice = [key[:100] for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise InputError(f"has these keys more than once: {listing(twice)}. Give each once.")
    return content

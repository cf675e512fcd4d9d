"""Which files a report may replace: any but those that hold a user's data."""

import re
from pathlib import Path

from drivegaze.common.errors import InputError

_REPORT_SUFFIXES = ("", ".md", ".markdown", ".tex", ".txt", ".csv", ".json", ".html", ".png", ".svg", ".pdf")
_HEAD_BYTES = 1 << 14
_IDS = rb"(video|clip|id|image[ _]?id|question[ _]?id)"
_DATA = {
    "a result's record": re.compile(rb'^\W*"format": ?\d+,\s*"card"'),
    "a table of labels, gaze or texts": re.compile(
        rb'\A(\xef\xbb\xbf)?(?!.*\b(Rank|Model|Metric|Stratum|Split|Check)\b)(.*\n){0,30}?(.*[,;\t])?"?(?i:'
        + _IDS
        + rb'|time|frame)"? *[,;\t\r\n]'
    ),
    "texts or labels": re.compile(
        rb'\A\W*(\[\s*\{[^{}]*?"(?i:' + _IDS + rb')"\s*:|\{\s*"(annotations|images|[^"]*[0-9])"\s*:)'
    ),
    "a picture or a map": re.compile(rb"\A\x89PNG(?!(?s:.*)Matplotlib)"),
}


def require_replaceable(path: Path) -> None:
    """Refuse to write a report over a record, a table of labels, predictions, a picture, code or weights."""
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    held = next((kind for kind, pattern in _DATA.items() if pattern.search(head)), "")
    if held or path.suffix.lower() not in _REPORT_SUFFIXES:
        raise InputError(
            f"{path} holds {held or 'something other than a report'}. Name another file, or delete it."
        )

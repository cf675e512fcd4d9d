"""The stamp by which the leaderboard knows a page or a figure as its own, and as unedited.

Each file carries its own checksum, since git merges and moves these files one at a time.
"""

import re
from contextlib import suppress
from pathlib import Path

from drivegaze.digests import digest

_DOCTYPE = "<!doctype html>\n"
_WORDS = "<!-- Made by `drivegaze leaderboard` from the records."
_OLD_STAMP = f"{_WORDS} Edits here are lost. -->\n\n"  # of versions that kept no checksum
_STAMP = re.compile(rf"^{re.escape(_WORDS)}.* -->\n\n?", re.MULTILINE)
_CONFLICT = re.compile(r"^<{7} .*^={7}$.*^>{7} ", re.MULTILINE | re.DOTALL)
_PNG_KEY = "drivegaze"


def stamped(text: str) -> str:
    """A page's Markdown or HTML, with the stamp at its top."""
    head = _DOCTYPE * text.startswith(_DOCTYPE)
    return f"{head}{_WORDS} Do not edit. Checksum {digest(text)[:16]} -->\n\n{text.removeprefix(head)}"


def stamp_figure(path: Path) -> None:
    """Put the checksum of a PNG's pixels into the file."""
    from PIL import Image, PngImagePlugin

    with Image.open(path) as image:
        image.load()
    (chunks := PngImagePlugin.PngInfo()).add_text(_PNG_KEY, digest(image.tobytes()))
    image.save(path, pnginfo=chunks)


def is_ours(path: Path, page: Path | None = None) -> bool:
    """Whether a file is as the leaderboard wrote it. For a figure, `page` is the page that shows it."""
    if page is None:
        text = read_page(path)
        if not _STAMP.search(text):
            return False
        # After a conflict git holds both sides, and rebuilding is the way to settle it.
        return (
            _has_old_stamp(text) or text == stamped(_STAMP.sub("", text, 1)) or bool(_CONFLICT.search(text))
        )
    from PIL import Image

    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
        if _PNG_KEY in image.info:
            return image.info[_PNG_KEY] == digest(image.tobytes())
        text = read_page(page)
        return "Matplotlib" in image.info.get("Software", "") and _OLD_STAMP in text and path.name in text
    return False


def read_page(path: Path) -> str:
    """A page's text, with plain line ends; empty if there is no such file."""
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _has_old_stamp(text: str) -> bool:
    return text.removeprefix(_DOCTYPE).startswith(_OLD_STAMP)

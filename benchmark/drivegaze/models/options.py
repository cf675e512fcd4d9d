"""A model's or dataset's options as a record shows them: with no secret, and no path of the user's."""

import ast
import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

from drivegaze.digests import digest_files

HIDDEN = "..."
_ALWAYS_PUBLIC = ("weights", "device")
_CREDENTIAL = re.compile(r"(key|token|secret|passw(or)?d|pin)$", re.IGNORECASE)
_NOTE = re.compile(r" \((sha256|mark) [0-9a-f]+\)$")


def shown(options: Mapping[str, Any], public: Collection[str]) -> dict[str, str]:
    """Show numbers and switches, and the text of the `public` options. Any other value is `HIDDEN`."""
    return {
        key: _without_place(value)
        if key in (*public, *_ALWAYS_PUBLIC) or (_is_plain(value) and not _CREDENTIAL.search(key))
        else HIDDEN
        for key, value in options.items()
    }


def published(
    options: Mapping[str, Any], public: Collection[str] = (), neutral: Collection[str] = ()
) -> dict[str, str]:
    """`shown`, with what tells two runs apart: a file's hash, and a mark for a hidden value.

    A credential gets no mark, and nor does a `neutral` option.
    """
    texts = shown(options, public)
    for key, value in options.items():
        content = digest_files(files) if (files := option_files(value)) else ""
        if texts[key] != HIDDEN:
            texts[key] += f" (sha256 {content[:12]})" * bool(content)
        elif key not in neutral and not _CREDENTIAL.search(key):
            texts[key] += f" (mark {_mark(content or str(value))})"
    return texts


def as_typed(text: str) -> str:
    """A published value without its hash or mark."""
    return _NOTE.sub("", text)


def plain_values(texts: Mapping[str, str]) -> dict[str, Any]:
    """The numbers and switches among published options. Any other could name a file or code."""
    values = {}
    for key, text in texts.items():
        with suppress(ValueError, SyntaxError, TypeError):
            if len(text) <= 100 and _is_plain(value := ast.literal_eval(text)):
                values[key] = value
    return values


def option_files(value: Any) -> list[Path]:
    """The file that an option names, or those in the folder that it names."""
    try:
        path = Path(value).expanduser()
        if str(value) and path.is_dir() and len(path.parts) > 1:
            return sorted(file for file in path.iterdir() if file.is_file())
        return [path] if path.is_file() else []
    except (TypeError, ValueError, OSError, RuntimeError):
        return []


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, Real)


def _without_place(value: Any) -> str:
    """A path loses its folders, and an address its user, password and query."""
    if isinstance(value, Path) or (
        isinstance(value, str) and (Path(value).is_absolute() or option_files(value))
    ):
        return Path(value).name
    return re.sub(r"(?<=://)(?:[^/]*@)?([^?#]*).*", r"\1", str(value))


def _mark(text: str) -> str:
    """A hash too slow to try many guesses against, and too short to single one out."""
    data = text.encode(errors="surrogatepass")
    return hashlib.scrypt(data, salt=b"drivegaze option", n=1 << 14, r=8, p=1, dklen=3).hex()

"""Writing files so that a crash or a second process never leaves half of one."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

from platformdirs import user_cache_path

Content = TypeVar("Content")
DAMAGED = (OSError, ValueError, EOFError, BadZipFile)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with ExitStack() as staged:
        stage_text(staged, path, text)


def stage_text(staged: ExitStack, path: Path, text: str) -> None:
    """Write one of several files, all of which take their places when `staged` closes without an error."""
    staged.enter_context(replacing(path)).write_text(text, encoding="utf-8", newline="\n")


def cache_folder() -> Path:
    """Where downloads and derived files are kept. Deleting it costs only time."""
    return Path(os.environ.get("DRIVEGAZE_CACHE") or user_cache_path("drivegaze"))


def cached(name: str, write: Callable[[Path], object], read: Callable[[Path], Content]) -> Content:
    """Read the cache entry `name`, first writing it if it is absent or damaged.

    The name must change with anything that the content depends on. Of several processes that want
    the same entry, one writes it and the others wait.
    """
    path = cache_folder() / name
    with suppress(*DAMAGED):
        return read(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path.with_name(f"{path.name}.lock")):
        with suppress(*DAMAGED):
            return read(path)
        with replacing(path) as scratch:
            write(scratch)
    return read(path)


def locked(path: Path) -> AbstractContextManager[object]:
    from filelock import FileLock  # slow to import, and warm runs seldom need it

    return FileLock(path)

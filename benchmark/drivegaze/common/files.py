"""Writing files so that a crash or a second process never leaves half of one."""

import hashlib
import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

from platformdirs import user_cache_path

from drivegaze.common.progress import log

Content = TypeVar("Content")
DAMAGED = (OSError, ValueError, EOFError, BadZipFile)

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_SCRATCH = re.compile(r"\.scratch-(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-[0-9a-f]{32}")
_ABANDONED_AFTER = 24 * 3600  # seconds, for a scratch file whose writer cannot be asked after
_ALWAYS_VERIFIED = 16 << 20  # bytes
_CLOCK_TICK = 20 * 10**6  # nanoseconds
_SILENT_WAIT = 1  # seconds


@contextmanager
def replacing(path: Path, *, synced: bool = True) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    Unless it is `synced`, which waits for the disk, a power cut may leave `path` empty.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep(path.parent.absolute())
    scratch = path.with_name(f".scratch-{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex}{path.suffix}")
    try:
        with writing(path):
            yield scratch
            if synced:
                with scratch.open("r+b") as file:
                    os.fsync(file)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Say which file it was when a disk is full, as the system does not."""
    try:
        yield
    except OSError as error:
        if type(error) is not OSError or error.filename:
            raise
        raise OSError(error.errno, error.strerror or f"Cannot be written ({error})", str(path)) from error


@cache
def _sweep(folder: Path) -> None:
    """Remove the scratch files of killed processes."""
    for path in folder.glob(".scratch-*"):
        if writer := _SCRATCH.match(path.name):
            with suppress(OSError):
                is_gone = writer["machine"] == _MACHINE and _has_ended(int(writer["process"]))
                if is_gone or time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                    path.unlink()


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # where signal 0 only asks
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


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
    """Read the cache entry `name`, first writing it if it is absent, or fails its checksum.

    The name must change with anything that the content depends on. Of several processes that want
    the same entry, one writes it and the others wait.
    """
    path = cache_folder() / name
    with suppress(*DAMAGED):
        return read(_verified(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path.with_name(f"{path.name}.lock")):
        with suppress(*DAMAGED):
            return read(_verified(path))
        for stray in filter(Path.is_dir, (path, checksum_path(path))):
            shutil.rmtree(stray)
        with replacing(path) as scratch:
            write(scratch)
        _seal(path, _checksum(path))
    return read(path)


def checksum_path(entry: Path) -> Path:
    """Where the checksum of a cache entry is kept."""
    return entry.with_name(f"{entry.name}.sum")


def _verified(path: Path) -> Path:
    """Check an entry against its checksum. A large one is read again only if it was touched since."""
    checksum, _, state = checksum_path(path).read_text().partition(" ")
    is_large = path.stat().st_size > _ALWAYS_VERIFIED
    if not (is_large and state == _state(path)):
        if checksum != _checksum(path):
            raise ValueError(f"{path} is damaged")
        with suppress(OSError):
            if is_large:
                _seal(path, checksum)
    return path


def _seal(path: Path, checksum: str) -> None:
    # A change within the same tick of the clock would leave the state as it is.
    is_settled = time.time_ns() - path.stat().st_ctime_ns > _CLOCK_TICK
    with replacing(checksum_path(path), synced=False) as scratch:
        scratch.write_text(f"{checksum} {_state(path) * is_settled}")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(path.name))).hexdigest()


def _state(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@contextmanager
def locked(path: Path, holder: str = "another process") -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends. A wait for it is announced."""
    from filelock import FileLock, Timeout  # slow to import, and warm runs seldom need it

    lock = FileLock(path)
    try:
        held = lock.acquire(timeout=_SILENT_WAIT)
    except Timeout:
        log.warning("Waiting for %s, which holds %s.", holder, path)
        held = lock.acquire()
    with held:
        yield

"""Keeping compiled kernels on disk, so that no damaged or outdated one is ever run.

Numba trusts its own cache files. So it only ever sees a temporary folder, which is filled from an *entry*
whose checksum has just been verified. An entry is one file, for one kernel and one kind of arguments.
"""

import hashlib
import io
import os
import shutil
import sys
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any
from zipfile import ZipFile

import numba
import numpy as np

from drivegaze.common.files import cache_folder, replacing
from drivegaze.common.imports import source_digest

Function = Callable[..., Any]

_CHECKSUM_BYTES = 32
_KEPT_FOR = 30 * 24 * 3600  # seconds that an unused entry stays
_loading = Lock()


def kernel_folder() -> Path:
    """Where the entries are kept."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen) / "drivegaze" if chosen else cache_folder() / "kernels"


def compiled_on_demand(function: Function, options: dict[str, Any]) -> Function:
    """Wrap a function so that it is loaded or compiled when it first meets each kind of arguments."""
    source = source_digest(function.__module__)  # now, as the files may be edited before the first call
    by_kind: dict[Hashable, Function] = {}
    by_types: dict[tuple, Function] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if (kind := _kind_of(arguments)) not in by_kind:
            types = tuple(map(numba.typeof, arguments))
            with _loading:
                if types not in by_types:
                    by_types[types] = _load(function, options, types, _entry(function, source, types))
            by_kind[kind] = by_types[types]
        return by_kind[kind](*arguments)

    return call


def _kind_of(values: tuple) -> Hashable:
    """All that the values' Numba types depend on. `numba.typeof` takes longer than many a kernel."""
    kinds: list[object] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            kinds += value.dtype, value.ndim, value.flags.num
        else:
            kinds.append(_kind_of(value) if isinstance(value, tuple) else type(value))
    return tuple(kinds)


def _entry(function: Function, source: str, types: tuple) -> Path:
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    settings.pop("NUMBA_CACHE_DIR", None)
    versions = sys.version, numba.__version__, np.__version__
    key = repr((function.__module__, source, list(map(str, types)), versions, sorted(settings.items())))
    return kernel_folder() / f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"


def _load(function: Function, options: dict[str, Any], types: tuple, entry: Path) -> Function:
    """Load a kernel from its entry, or else compile and save it. With nowhere to write, just compile it."""
    with suppress(OSError), TemporaryDirectory(prefix="drivegaze-", ignore_cleanup_errors=True) as temporary:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, temporary
        try:
            compiled = numba.njit(function, cache=True, **options)
        finally:
            numba.config.CACHE_DIR = usual
        folder = Path(compiled.stats.cache_path)
        if folder.is_relative_to(temporary):  # unless Numba is set to look elsewhere
            _unpack(entry, folder)
            compiled.compile(types)
            if compiled.stats.cache_misses:  # also on another processor, whose code then joins the entry
                with suppress(OSError):
                    _pack(folder, entry)
            return compiled
    return numba.njit(function, **options)


def _checksum(entry: Path, content: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + content).digest()


def _unpack(entry: Path, folder: Path) -> None:
    try:
        stored = entry.read_bytes()
    except OSError:
        return
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if checksum == _checksum(entry, content):
        ZipFile(io.BytesIO(content)).extractall(folder)


def _pack(folder: Path, entry: Path) -> None:
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for path in folder.iterdir():
            archive.writestr(path.name, path.read_bytes())
    shutil.rmtree(entry, ignore_errors=True)  # should a folder have taken its place
    with replacing(entry, synced=False) as scratch:
        scratch.write_bytes(_checksum(entry, content.getvalue()) + content.getvalue())
    for other in entry.parent.glob("*.nbc"):
        if time.time() - max((status := other.stat()).st_atime, status.st_mtime) > _KEPT_FOR:
            other.unlink()

"""A hash of a module's source and of all that it imports from its own package."""

import hashlib
import re
import sys
import time
import uuid
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

# Parsing the files would add a tenth to the start of a run.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_STARTED = time.time_ns()


def source_digest(module: str) -> str:
    """Hash the source of a module in a package, and of those that it imports, directly or through others.

    If one has changed while this process runs, it may be loaded in either form. The hash is then unique.
    """
    files = dependencies(module)
    if any(path.stat().st_ctime_ns > _STARTED for path in files.values()):
        return uuid.uuid4().hex
    return hashlib.sha256(b"".join(_read(name)[0] for name in sorted(files))).hexdigest()


@cache
def dependencies(module: str) -> dict[str, Path]:
    """The files that `source_digest` covers, by module."""
    found, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in found and (path := _file_of(name)):
            found[name] = path
            waiting += _read(name)[1]
    return found


@cache
def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    stem = Path(*sys.modules[package].__path__[:1], *parts)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """The hash of a module's file, and each name in its imports that could be a module of its package."""
    path, names = _file_of(module), []
    assert path
    source, parent = path.read_bytes(), module if path.stem == "__init__" else module.rpartition(".")[0]
    for written, imported in _IMPORT.findall(source.decode(errors="replace")):
        origin = resolve_name(written, parent)
        names += [origin, *(f"{origin}.{name}".strip(".") for name in re.findall(r"[\w.]+", imported))]
    package = module.partition(".")[0]
    return hashlib.sha256(source).digest(), [name for name in names if name.partition(".")[0] == package]

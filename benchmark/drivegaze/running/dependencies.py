"""Which of the user's files a model read, so that its saved work is dropped when one of them changes."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from drivegaze.digests import stamp
from drivegaze.files import cache_folder

_watcher: ContextVar["Dependencies | None"] = ContextVar("watcher", default=None)


class Dependencies:
    """The modules, weights and other files opened for reading from Python inside `watching`."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._unreported: list[tuple[str, int, int, int]] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        token = _watcher.set(self)
        try:
            yield
        finally:
            _watcher.reset(token)

    def add(self, name: str) -> None:
        if name in self._seen:
            return
        self._seen.add(name)
        path = Path(name).absolute()
        if not str(path).startswith((*_installed(), str(cache_folder()))):
            with suppress(OSError, ValueError):
                self._unreported.append(
                    stamp(Path(source_from_cache(path)) if path.suffix == ".pyc" else path)
                )

    def add_loaded_modules(self) -> None:
        """Modules that another model of the run imported first were never opened under this watch."""
        for module in list(sys.modules.values()):
            if isinstance(
                name := getattr(module, "__dict__", {}).get("__file__"), str
            ) and not name.startswith(_installed()):
                self.add(name)

    def news(self) -> list[tuple[str, int, int, int]]:
        """The stamps of the files found since the last call."""
        found, self._unreported = self._unreported, []
        return found


@cache
def _installed() -> tuple[str, ...]:
    libraries = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return (*libraries, "/proc/", "/sys/", "/dev/")


@cache
def _install_hook() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (watcher := _watcher.get()):
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                watcher.add(os.fsdecode(path))

    sys.addaudithook(on_event)

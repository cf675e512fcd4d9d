"""Which files a model read, so that its saved work is dropped when one of them changes."""

import os
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from drivegaze.common.files import cache_folder
from drivegaze.digests import Stamp, stamp
from drivegaze.running.surroundings import HARNESS

# The harness is hashed as a whole, and the others differ between the nodes of a cluster.
_NO_PART_OF_A_MODEL = (f"{HARNESS}{os.sep}", "/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/usr/share/")
_COMPILED_KERNELS = (".nbi", ".nbc")
_READ_BY_NATIVE_CODE = (".safetensors", ".h5", ".hdf5", ".onnx", ".gguf", ".tflite", ".engine", ".pb")
_MOST_ENTRIES_SEARCHED = 2_000  # below each folder, which may hold a whole dataset too

_watcher: ContextVar["Dependencies | None"] = ContextVar("watcher", default=None)
# By module and model. In a notebook, a module keeps the code that it was imported with after an edit.
_as_first_seen: WeakKeyDictionary[ModuleType, dict[str, Stamp | None]] = WeakKeyDictionary()
_MODEL_FILE = "_drivegaze_model_"  # the module of a `file.py:name`, which is read anew and shared with none


class Dependencies:
    """The modules that are loaded, and the files opened for reading from Python inside `watching`.

    Attributes:
        stamps: Only ever added to, so another thread may read it.
    """

    def __init__(self) -> None:
        self.stamps: list[Stamp] = []
        self._seen: set[str] = set()
        self._model, self._modules = "", 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        with _watched_by(self):
            yield
        if self._model:
            self._add_modules()

    def add(self, name: str) -> None:
        if name.endswith(".pyc"):
            with suppress(ValueError):
                name = source_from_cache(name)
        if name not in self._seen and (found := _stamp(name)):
            self._seen.add(name)
            if is_installed(name) or not _is_derived(Path(found[0])):
                self.stamps.append(found)

    def adopt(self, stamps: Iterable[Stamp]) -> None:
        """Take in stamps that were made earlier, or by another process."""
        for found in stamps:
            if found[0] not in self._seen:
                self._seen.add(found[0])
                self.stamps.append(found)

    def ignore(self, name: str) -> None:
        self._seen.add(name)

    def add_unseen(self, model: str, options: Iterable[Any]) -> None:
        """Add what no watch sees, once the model is loaded.

        That is the modules imported before it, and the weights that native code may have read: those
        beside a file that was opened, and below the model's code or a folder that an option names.
        """
        opened = [Path(name) for name, *_ in self.stamps if not is_installed(name)]
        named = [os.path.expanduser(each) for each in options if isinstance(each, str | Path)]  # noqa: PTH111
        searched = dict.fromkeys((str(path.parent) for path in opened), False)
        searched |= dict.fromkeys(
            [*named, *(str(path.parent) for path in opened if path.suffix == ".py")], True
        )
        for folder, is_deep in searched.items():
            for name in islice(_names_in(folder, is_deep), _MOST_ENTRIES_SEARCHED):
                if name.endswith(_READ_BY_NATIVE_CODE):
                    self.add(name)
        self._model = f"{model} in {Path.cwd()}"
        self._add_modules()

    def _add_modules(self) -> None:
        if self._modules == len(sys.modules):
            return
        self._modules = len(sys.modules)
        for key, module in sys.modules.copy().items():  # other threads import too
            if (name := file_of(module)) and not key.startswith(_MODEL_FILE):
                stamps = _as_first_seen.setdefault(module, {})
                if self._model not in stamps:
                    stamps[self._model] = _stamp(name)
                self.adopt(filter(None, [stamps[self._model]]))


def unwatched() -> AbstractContextManager[None]:
    """For what the harness reads on a model's behalf, and accounts for itself."""
    return _watched_by(None)


@contextmanager
def _watched_by(watcher: Dependencies | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def first_changed(stamps: Iterable[Stamp]) -> str | None:
    """The first of the files that is gone, or is not as it was."""
    return next((name for name, *rest in stamps if _stamp(name) != (name, *rest)), None)


def file_of(module: object) -> str | None:
    """Without waking a module that loads lazily."""
    if issubclass(type(module), ModuleType):
        name = object.__getattribute__(module, "__dict__").get("__file__")
        return name if isinstance(name, str) else None
    return None


def is_installed(name: str) -> bool:
    return name.startswith(_libraries())


@cache
def _libraries() -> tuple[str, ...]:
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return tuple(f"{folder}{os.sep}" for folder in folders)


def _stamp(name: str) -> Stamp | None:
    try:
        name, size, modified, changed = stamp(name)
    except (OSError, ValueError):
        return None
    if name.startswith(_NO_PART_OF_A_MODEL) or name.endswith(_COMPILED_KERNELS):
        return None
    # Installers link one file into many environments, and each link moves its change time.
    return name, size, modified, 0 if is_installed(name) else changed


def _is_derived(path: Path) -> bool:
    """All that the cache holds follows from other files, but for weights, which a user may put there."""
    cache = cache_folder().absolute()
    return path.is_relative_to(cache) and not path.is_relative_to(cache / "weights")


def _names_in(folder: str, is_deep: bool) -> Iterator[str]:
    """The nearest first."""
    waiting = deque([folder])
    while waiting:
        with suppress(OSError, ValueError), os.scandir(waiting.popleft()) as children:
            for child in children:
                yield child.path
                if is_deep and child.is_dir() and not child.name.startswith("."):
                    waiting.append(child.path)


@cache
def _install_hook() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (watcher := _watcher.get()):
            path, _, flags = arguments
            if not isinstance(path, int):
                # What a model writes, such as a log or a converted copy, is new in every run.
                (watcher.ignore if flags & os.O_CREAT else watcher.add)(os.fsdecode(path))

    sys.addaudithook(on_event)

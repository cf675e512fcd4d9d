"""Importing a user's code, so that each model has its own modules, compiled from today's source.

Two models may each have a `net.py`, and cached bytecode can miss an edit. So a model's modules stand in
`sys.modules` only while it runs, and the program's own modules of those names come back afterwards.
"""

import hashlib
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from drivegaze.common.errors import InputError, choose

_folders: set[str] = set()  # that were put on the path for some model


def is_installed(path: str) -> bool:
    """Whether a file or folder belongs to Python or to an installed package."""
    return path.startswith(os.path.dirname(os.__file__)) or "-packages" in path  # noqa: PTH120 (for speed)


class UserModules:
    """The modules of one `file.py:name` or `module:name`.

    They are those in the file's folder or the current one, and in any folder that they add to the path.

    Attributes:
        sources: The SHA-256 of each file, as it was compiled.
    """

    def __init__(self, source: str) -> None:
        self._source, self._file = source, Path(source).expanduser() if source.endswith(".py") else None
        if self._file and not self._file.is_file():
            raise InputError(f"{self._file}: no such file. Code of your own is named as file.py:function.")
        self._folder = str(self._file.resolve().parent if self._file else Path.cwd())
        self._modules: dict[str, ModuleType] = {}
        self._own_names: set[str] = set()
        self._added: list[str] = []
        self._given: list[str] = []
        self.sources: dict[str, str] = {}
        importlib.invalidate_caches()
        self._top_names = {path.stem for path in Path(self._folder).glob("*.py")}
        self._top_names |= {path.name for path in Path(self._folder).glob("*/")}
        if self._folder not in sys.path:  # for what it imports later, outside a run
            sys.path.append(self._folder)
            _folders.add(self._folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return UserModules, (self._source,)

    def load(self, attribute: str) -> Any:
        """Run the module, and return what it calls `attribute`."""
        with self.active():
            if self._file:
                path = str(self._file.resolve())
                # Under a name of its own, so that a file called model.py or random.py hides no other module.
                module = ModuleType(f"_drivegaze_model_{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}")
                module.__file__ = path
                sys.modules[module.__name__] = module
                exec(self.compiled(path), vars(module))
            else:
                module = importlib.import_module(self._source)
        if not hasattr(module, attribute):
            public = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
            attribute = choose(attribute, public, f"name in {self._source}:")
        return getattr(module, attribute)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Let imports find these modules, and no other model's."""
        tops = {name for name in sys.modules.keys() & self._top_names if is_users(name, sys.modules[name])}
        hidden = {name: sys.modules.pop(name) for name in (tops and list(sys.modules)) if _top(name) in tops}
        hidden |= {name: sys.modules[name] for name in self._modules if name in sys.modules}
        outside = sys.path[:]
        others = [entry for entry in outside if entry not in _folders and not is_installed(entry)]
        self._given = [*filter(is_installed, outside), self._folder, *others]
        sys.path[:] = [*self._added, *self._given]
        sys.modules.update(self._modules)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._added, sys.path[:] = self._added_folders(), outside
            self._modules = {name: sys.modules.pop(name) for name in self._own_names if name in sys.modules}
            sys.modules.update(hidden)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """The hook by which Python asks where a module is."""
        if name.startswith("drivegaze") or (path is not None and _top(name) not in self._own_names):
            return None
        if (spec := PathFinder.find_spec(name, path)) is None:
            return None
        place = next(iter(spec.submodule_search_locations or [spec.origin or ""]))
        if path is None:
            roots = map(os.path.realpath, [self._folder, *self._added_folders()])
            is_named = not self._file and name == _top(self._source)
            if is_installed(place) or not (is_named or str(Path(place).parent.resolve()) in roots):
                return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromSource(name, spec.loader.path, self)
        elif spec.loader:  # native code, which cannot be loaded twice
            return None
        self._own_names.add(name)
        return spec

    def compiled(self, path: str) -> CodeType:
        source = Path(path).read_bytes()
        self.sources[path] = hashlib.sha256(source).hexdigest()
        return compile(source, path, "exec", dont_inherit=True)

    def _added_folders(self) -> list[str]:
        return [entry for entry in sys.path if entry not in self._given]


class _FromSource(SourceFileLoader):
    def __init__(self, name: str, path: str, modules: UserModules) -> None:
        super().__init__(name, path)
        self._modules = modules

    def get_code(self, fullname: str) -> CodeType:
        return self._modules.compiled(str(self.path))


def _top(name: str) -> str:
    return name.partition(".")[0]


def is_users(name: str, module: ModuleType) -> bool:
    """Whether a module that is loaded comes from the user's own Python source."""
    spec = getattr(module, "__spec__", None)
    if spec is None or name.startswith(("drivegaze", "__main__")):
        return False
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return (spec.origin or ".py").endswith(".py") and not any(map(is_installed, places))


def own_modules(predictor: object) -> AbstractContextManager[None]:
    """The context in which a predictor's own code is called."""
    modules = getattr(predictor, "user_modules", None)
    return modules.active() if modules else nullcontext()


def halves_of(predictor: object) -> Sequence[Any]:
    """The two models of a pair, or else the predictor alone."""
    return getattr(predictor, "halves", [predictor])


def sources_of(predictor: object) -> dict[str, str]:
    """The SHA-256 of each file of the user's that a predictor, or either half of a pair, has imported."""
    found = (getattr(part, "user_modules", None) for part in halves_of(predictor))
    return {path: checksum for modules in found if modules for path, checksum in modules.sources.items()}

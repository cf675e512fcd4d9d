"""Finding models and datasets by name, without importing any that is not asked for."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from drivegaze.cards import ModelCard
from drivegaze.errors import InputError, choose

if TYPE_CHECKING:
    from drivegaze.datasets.base import Dataset
    from drivegaze.predictor import Predictor

SPLITS = {"train": "train", "training": "train", "val": "val", "validation": "val", "test": "test"}


@dataclass(frozen=True)
class ModelEntry:
    """What a `drivegaze.models` entry point names: a card, and the "module:name" that builds the model."""

    card: ModelCard
    factory: str


@dataclass(frozen=True)
class DatasetEntry:
    """What a `drivegaze.datasets` entry point names: a line for `drivegaze list`, and a "module:name"."""

    summary: str
    factory: str
    needs: str = ""


def registered(kind: str) -> dict[str, EntryPoint]:
    """The entry points of "models" or of "datasets", by name."""
    return {point.name: point for point in sorted(entry_points(group=f"drivegaze.{kind}"))}


def open_dataset(
    name: str,
    *,
    root: str | Path | None = None,
    annotations: str | Path | None = None,
    split: str = "test",
    **options: Any,
) -> "Dataset":
    """Open one split of a dataset.

    Args:
        root: Where the dataset was downloaded to.
        annotations: A checkout of the SCOUT repository, or its `extra_annotations` folder. Datasets
            that need these files download them if it is not given.
        options: The dataset's own, such as `windows="paper"`.
    """
    points = registered("datasets")
    name = choose(name, points, "dataset")
    entry = points[name].load()
    factory = pkgutil.resolve_name(entry.factory) if isinstance(entry, DatasetEntry) else entry
    folders = {
        key: Path(path).expanduser()
        for key, path in {"root": root, "annotations": annotations}.items()
        if path
    }
    if missing := [
        f"{path}: no such file or folder. Check the path given as the {key}."
        for key, path in folders.items()
        if not path.exists()
    ]:
        raise InputError(*missing)
    arguments = {"split": SPLITS[choose(split, SPLITS, "split")], **folders, **options}
    dataset = factory(**_accepted(factory, arguments, f"dataset '{name}'"))
    dataset.name, dataset.options, dataset.has_root = name, options, root is not None
    return dataset


def load_model(name: str, **options: Any) -> "Predictor":
    """Build a registered model, or the user's own from `file.py:name` or `module:name`.

    The name may be that of a function of a clip, of a predictor, or of a predictor's class, which
    is called with `options`.
    """
    from drivegaze.predictor import FunctionPredictor

    try:
        target, default_name = _find_model(name)
        if isinstance(target, ModelEntry):
            factory = pkgutil.resolve_name(target.factory)
            model = factory(**_accepted(factory, options, f"model '{name}'"))
            model.card = getattr(model, "card", target.card)
        elif inspect.isclass(target):
            model = target(**_accepted(target, options, f"model '{name}'"))
        elif options:
            raise InputError(f"'{name}' is not a class, so it cannot take the options {', '.join(options)}.")
        else:
            model = target
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"The model '{name}' could not be loaded: {describe(error)}") from error
    return FunctionPredictor(model, default_name) if _is_function(model, name) else model


def as_predictor(model: Any) -> "Predictor":
    """Accept a model's name, a predictor or a plain function."""
    from drivegaze.predictor import FunctionPredictor

    if isinstance(model, str):
        return load_model(model)
    return FunctionPredictor(model) if _is_function(model, type(model).__name__) else model


def describe(error: BaseException) -> str:
    """An exception from a user's code, in one line, with the last place in that code."""
    if isinstance(error, InputError):
        return str(error)
    installed = (sys.prefix, sys.base_prefix, str(Path(__file__).parent), "<")
    own = [
        step for step in traceback.extract_tb(error.__traceback__) if not step.filename.startswith(installed)
    ]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def _is_function(model: Any, name: str) -> bool:
    if hasattr(model, "predict"):
        if not isinstance(getattr(model, "card", None), ModelCard):
            raise InputError(
                f"'{name}' has no card. Give it `card = drivegaze.ModelCard(name=..., inputs=...)`."
            )
        return False
    if not callable(model):
        raise InputError(f"'{name}' is neither a function of a clip nor an object with a `predict` method.")
    return True


def _find_model(name: str) -> tuple[Any, str]:
    """The object that `name` refers to, and what to call it if it has no card."""
    source, colon, attribute = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"Name the function or class in the file too, as in {name}:predict.")
    if not colon:
        points = registered("models")
        name = choose(name, points, "model")
        return points[name].load(), name
    module = _import_file(Path(source).expanduser()) if source.endswith(".py") else _import_module(source)
    if not hasattr(module, attribute):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        attribute = choose(attribute, public, f"name in {source}:")
    stem = Path(source).stem if source.endswith(".py") else source
    return getattr(module, attribute), stem if attribute == "predict" else f"{stem}.{attribute}"


def _import_module(name: str) -> ModuleType:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"{path}: no such file. A model of your own is named as file.py:function.")
    path = path.resolve()
    # Under a name of its own, so that a file called model.py or random.py hides no other module.
    module = ModuleType(f"_drivegaze_model_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # From the source every time: cached bytecode can miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _accepted(factory: Callable[..., Any], options: Mapping[str, Any], subject: str) -> dict[str, Any]:
    parameters = inspect.signature(factory).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return dict(options)
    return {choose(key, parameters, f"option of the {subject}:"): value for key, value in options.items()}

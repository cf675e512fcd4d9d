"""Finding models and datasets by name, without importing any that is not asked for."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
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
    """What a `drivegaze.models` entry point names: a card, and the "module:name" that builds the model.

    Attributes:
        trainer: The "module:name" that `train` calls, if the model can be trained.
        arguments: What the factory and the trainer are given first, so that models can share them.
        extra: The extra of drivegaze that installs what they import.
    """

    card: ModelCard
    factory: str
    trainer: str = ""
    arguments: tuple[str, ...] = ()
    extra: str = ""

    def resolve(self, reference: str) -> Callable[..., Any]:
        """Import the factory or the trainer."""
        return partial(imported(reference, self.card.name, self.extra), *self.arguments)


@dataclass(frozen=True)
class DatasetEntry:
    """What a `drivegaze.datasets` entry point names: a line for `drivegaze list`, and a "module:name"."""

    summary: str
    factory: str
    needs: str = ""


def imported(reference: str, user: str, extra: str) -> Any:
    """The object "module:name", for a `user` whose imports the `extra` of drivegaze installs."""
    try:
        return pkgutil.resolve_name(reference)
    except ModuleNotFoundError as error:
        if not extra:
            raise
        raise InputError(
            f"{user} needs the package {error.name}, which is not installed. "
            f"In your clone of drivegaze, run: pip install '.[{extra}]'"
        ) from error


def registered(kind: str) -> dict[str, EntryPoint]:
    """The entry points of "models" or of "datasets", by name."""
    return {point.name: point for point in sorted(entry_points(group=f"drivegaze.{kind}"))}


def open_dataset(
    name: str,
    *,
    root: str | Path | None = None,
    annotations: str | Path | None = None,
    split: str = "test",
    typicality: bool | None = None,
    **options: Any,
) -> "Dataset":
    """Open one split of a dataset.

    Args:
        root: Where the dataset was downloaded to.
        annotations: A checkout of the SCOUT repository, or its `extra_annotations` folder. Datasets
            that need these files download them if it is not given.
        typicality: Whether to add the axis of that name. Some datasets with no labels have it by default.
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
    if typicality is not None:
        if not isinstance(typicality, bool):
            raise InputError(f"The option typicality is true or false, not {typicality!r}.")
        options |= {"typicality": typicality}
    dataset.name, dataset.options, dataset.has_root = name, options, root is not None
    if dataset.typicality_by_default if typicality is None else typicality:
        from drivegaze.datasets.typicality import add_typicality

        add_typicality(dataset, required=bool(typicality))
    dataset.reopen = partial(open_dataset, name, root=root, annotations=annotations, split=split, **options)
    return dataset


def open_named_or_folder(source: str | Path, split: str) -> "Dataset":
    """A dataset that needs no paths, by its name; or else a folder of the user's."""
    if str(source).casefold() in registered("datasets"):
        return open_dataset(str(source), split=split)
    return open_dataset("folder", root=source, split=split)


def load_model(name: str, **options: Any) -> "Predictor":
    """Build a registered model, or the user's own from `file.py:name` or `module:name`.

    The name may be that of a function of a clip, of a predictor, or of a predictor's class, which
    is called with `options`. `GAZE+CAPTIONER` is a pair of such models.
    """
    from drivegaze.predictor import FunctionPredictor

    if halves := _halves(name):
        return _load_pair(*halves, options)
    try:
        target, default_name = _find_model(name)
        if isinstance(target, ModelEntry):
            factory = target.resolve(target.factory)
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


def listed_card(name: str) -> ModelCard | None:
    """The card of a registered model, or of a pair's gaze model, if it can be had without building it."""
    name = (_halves(name) or [name])[0]
    points = {known.casefold(): point for known, point in registered("models").items()}
    with suppress(Exception):  # `load_model` reports an unknown name or a broken plug-in
        if isinstance(entry := points[name.strip().casefold()].load(), ModelEntry):
            return entry.card
    return None


def train(name: str, dataset: "Dataset | str", output: str | Path, **settings: Any) -> dict[str, Any]:
    """Train a registered model, write its checkpoint to `output`, and return an account of the training.

    `dataset` is an opened split, or the name of a dataset that needs no paths. The settings are the
    trainer's own, such as `validation`, `epochs` and `seed`.
    """
    points = registered("models")
    entry = points[choose(name, points, "model")].load()
    if not getattr(entry, "trainer", ""):
        raise InputError(f"{name} has no trainer. A prior needs none: `drivegaze run` fits it as it starts.")
    opened = open_dataset(dataset, split="train") if isinstance(dataset, str) else dataset
    return entry.resolve(entry.trainer)(opened, Path(output).expanduser(), **settings)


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


def _halves(name: str) -> tuple[str, str] | None:
    """Of a pair. A plus may also be part of a registered name, or of the path of one model's file."""
    if "+" not in name or name.casefold() in map(str.casefold, registered("models")):
        return None
    if (
        name.count(":") == 1
        and Path(name.partition(":")[0]).expanduser().is_file()
        and name.rfind("+") < name.find(":")
    ):
        return None
    gaze, _, captioner = name.rpartition("+")
    return gaze.strip(), captioner.strip()


def _load_pair(gaze: str, captioner: str, options: Mapping[str, Any]) -> "Predictor":
    from drivegaze.pairs import Pair, shared_out

    for_gaze, for_captioner = shared_out(options)
    if "device" in options and (card := listed_card(gaze)) and card.regime != "prior":
        for_gaze.setdefault("device", options["device"])
    return Pair(load_model(gaze, **for_gaze), load_model(captioner, **for_captioner))  # type: ignore[arg-type]


def _is_function(model: Any, name: str) -> bool:
    if hasattr(model, "predict") or hasattr(model, "answer"):  # a captioner for `curate` needs no more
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

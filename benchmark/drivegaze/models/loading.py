"""Building a model from its name."""

import inspect
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.models.cards import ModelCard
from drivegaze.models.fitting import remember
from drivegaze.models.modules import UserModules
from drivegaze.models.pairs import Pair, shared_out
from drivegaze.models.predictor import FunctionPredictor, Predictor
from drivegaze.models.registry import ModelEntry, accepted_options, describe, registered


def load_model(name: str, **options: Any) -> Predictor:
    """Build a registered model, or the user's own from `file.py:name` or `module:name`.

    The name may be that of a function of a clip, of a predictor, or of a predictor's class, which
    is called with `options`. `GAZE+CAPTIONER` is a pair of such models.
    """
    if halves := _halves(name):
        return _load_pair(*halves, options)
    try:
        target, default_name, modules = _find_model(name)
        if isinstance(target, ModelEntry):
            factory = target.resolve(target.factory)
            model = factory(**accepted_options(factory, options, f"model '{name}'"))
            model.card = getattr(model, "card", target.card)
        elif inspect.isclass(target):
            with modules.active() if modules else nullcontext():
                model = target(**accepted_options(target, options, f"model '{name}'"))
        elif options:
            raise InputError(f"'{name}' is not a class, so it cannot take the options {', '.join(options)}.")
        else:
            model = target
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"The model '{name}' could not be loaded: {describe(error)}") from error
    predictor = FunctionPredictor(model, default_name) if _is_function(model, name) else model
    remember(predictor)
    if modules:
        with suppress(AttributeError):  # one that is frozen finds its later imports on the path
            predictor.user_modules = modules  # type: ignore[union-attr]
    return predictor


def is_registered(name: str) -> bool:
    """Whether a name is that of an installed model or of a pair of them, so that it runs no user's code."""
    known = {each.casefold() for each in registered("models")}
    return all(part.strip().casefold() in known for part in _halves(name) or [name])


def names_model(name: str) -> bool:
    """Whether a text names a registered model or the user's code, and not files."""
    is_code = name.endswith(".py") or (":" in name and name.rpartition(":")[2].isidentifier())
    return is_code or is_registered(name)


def as_source(given: Any) -> Any:
    """A string that names a file or a folder, and no model, becomes its path."""
    if isinstance(given, str) and not names_model(given):
        path = Path(given).expanduser()
        if given and (path.exists() or ("@" not in given and len(path.parts) > 1) or path.suffix == ".json"):
            given = path
    if isinstance(given, Path) and not given.expanduser().exists():
        raise InputError(f"{given}: no such file or folder.")
    return given


def listed_card(name: str) -> ModelCard | None:
    """The card of a registered model, or of a pair's gaze model, if it can be had without building it."""
    name = (_halves(name) or [name])[0]
    points = {known.casefold(): point for known, point in registered("models").items()}
    with suppress(Exception):  # `load_model` reports an unknown name or a broken plug-in
        if isinstance(entry := points[name.strip().casefold()].load(), ModelEntry):
            return entry.card
    return None


def as_predictor(model: Any) -> Predictor:
    """Accept a model's name, a predictor or a plain function."""
    if isinstance(model, str):
        return load_model(model)
    return FunctionPredictor(model) if _is_function(model, type(model).__name__) else model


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


def _load_pair(gaze: str, captioner: str, options: Mapping[str, Any]) -> Predictor:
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


def _find_model(name: str) -> tuple[Any, str, UserModules | None]:
    """The object that `name` refers to, what to call it if it has no card, and any modules of the user's."""
    source, colon, attribute = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"Name the function or class in the file too, as in {name}:predict.")
    if not colon:
        points = registered("models")
        name = choose(name, points, "model")
        return points[name].load(), name, None
    modules, stem = UserModules(source), Path(source).stem if source.endswith(".py") else source
    default_name = stem if attribute.casefold() == "predict" else f"{stem}.{attribute}"
    return modules.load(attribute), default_name, modules

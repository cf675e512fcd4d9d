"""Models and datasets as their entry points name them. None is imported before it is asked for."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose
from drivegaze.models.cards import ModelCard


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
            f"Install drivegaze again with its extra '{extra}'. In a clone, run: pip install '.[{extra}]'"
        ) from error


def registered(kind: str) -> dict[str, EntryPoint]:
    """The entry points of "models" or of "datasets", by name."""
    return {point.name: point for point in sorted(entry_points(group=f"drivegaze.{kind}"))}


def accepted_options(factory: Callable[..., Any], options: Mapping[str, Any], subject: str) -> dict[str, Any]:
    """The options under the names of the factory's parameters. One that it does not take is an error."""
    parameters = inspect.signature(factory).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return dict(options)
    return {choose(key, parameters, f"option of the {subject}:"): value for key, value in options.items()}


def describe(error: BaseException) -> str:
    """An exception from a user's code, in one line, with the last place in that code."""
    if isinstance(error, InputError):
        return str(error)
    installed = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]), "<")
    own = [
        step for step in traceback.extract_tb(error.__traceback__) if not step.filename.startswith(installed)
    ]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"

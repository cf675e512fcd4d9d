"""Telling whether its caller has fitted a model, so that a run does not fit it again on other data.

A model may say so with a bool `is_fitted`. Otherwise the attributes that its `fit` assigns tell.
"""

import dis
import inspect
import pickle
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.digests import digest

_REMEMBERED = "_drivegaze_unfitted_state"
_EMPTY_LITERALS = {"BUILD_LIST", "BUILD_MAP", "BUILD_SET"}

State = dict[str, tuple[Any, object]]  # by attribute, the object and its mark


def remember(predictor: Any) -> None:
    """Note that a model holds no fit of its caller's: it is new, or a run has just used its own fit of it."""
    if hasattr(predictor, "fit"):
        with suppress(AttributeError):
            object.__setattr__(predictor, _REMEMBERED, _state(predictor))


def is_fitted_by_caller(predictor: Any) -> bool:
    """Whether a model that was passed as an object holds a fit that no run made."""
    state, said = _state(predictor), getattr(predictor, "is_fitted", None)
    if (before := getattr(predictor, _REMEMBERED, None)) is not None:
        return said is not False and any(
            name not in before or value is not before[name][0] or mark != before[name][1]
            for name, (value, mark) in state.items()
        )
    if isinstance(said, bool):
        return said
    starts = _assigned(type(predictor), "__init__")
    own = {
        name: value for name, (value, _) in state.items() if getattr(type(predictor), name, None) is not value
    }
    return any(starts.get(name, True) for name in own) or _differs_from_new(predictor, own)


def _state(predictor: Any) -> State:
    """The attributes that `fit` assigns or fills in, and that hold anything.

    If there are none, it must change in place one of the objects that it mentions.
    """
    kind, mentioned = type(predictor), _mentioned(type(predictor), "fit") - {"card"}
    starts = _assigned(kind, "__init__")
    names = mentioned & {*_assigned(kind, "fit"), *(name for name, is_empty in starts.items() if is_empty)}
    values = {name: getattr(predictor, name, None) for name in names or mentioned & starts.keys()}
    return {
        name: (value, _mark(value, in_depth=not names))
        for name, value in values.items()
        if not _is_empty(value)
    }


def _mark(value: Any, in_depth: bool) -> object:
    """What changes when an object is changed in place."""
    if in_depth or isinstance(value, np.ndarray):
        with suppress(Exception):
            return digest(pickle.dumps(value))
    return len(value) if isinstance(value, list | dict | set) else None


def _differs_from_new(predictor: Any, values: dict[str, Any]) -> bool:
    """Compare attributes that `__init__` fills too with those of a model that is built anew."""
    if not values:
        return False
    with suppress(Exception):
        parameters = inspect.signature(type(predictor)).parameters
        known = {name: getattr(predictor, name) for name in parameters if hasattr(predictor, name)}
        first, second = (
            [pickle.dumps(getattr(new, name)) for name in values]
            for new in (type(predictor)(**known) for _ in range(2))
        )
        is_new = first == list(map(pickle.dumps, values.values()))
        if is_new or (first == second and known.keys() == parameters.keys()):
            return not is_new
    raise InputError(
        f"It cannot be told whether {predictor.card.name} is fitted already, as both __init__ and fit set "
        f"its '{min(values)}'. Set its `is_fitted` to True to score it as it is, or to False to have "
        "it fitted."
    )


def _methods(kind: type, name: str) -> list[Any]:
    """A method in each class that defines it, with the methods that those mention."""
    found, waiting, seen = [], [name], set()
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            own = [
                inspect.unwrap(each)
                for base in kind.__mro__
                if inspect.isfunction(each := vars(base).get(name))
            ]
            found += own
            waiting += [mentioned for each in own for mentioned in each.__code__.co_names]
    return found


def _mentioned(kind: type, method: str) -> set[str]:
    return {name for each in _methods(kind, method) for name in each.__code__.co_names}


def _assigned(kind: type, method: str) -> dict[str, bool]:
    """The attributes that a method assigns, each with whether that is plainly None, 0 or empty."""
    found: dict[str, bool] = {}
    for function in _methods(kind, method):
        steps = list(dis.get_instructions(function))
        for value, (_, store) in zip(steps, pairwise(steps[1:]), strict=False):
            if store.opname == "STORE_ATTR":
                is_literal = value.opname in ("LOAD_CONST", "LOAD_SMALL_INT", *_EMPTY_LITERALS)
                found[store.argval] = found.get(store.argval, True) and is_literal and not value.argval
    return found


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, int | float | str | tuple | list | dict | set) and not value)

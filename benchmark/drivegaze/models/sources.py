"""Telling whether a user's function is still the same code."""

import ast
import inspect
import linecache
from collections.abc import Iterator
from functools import partial
from textwrap import dedent
from types import CodeType
from typing import Any

import numpy as np

from drivegaze.digests import digest
from drivegaze.models.modules import is_installed


def code_digest(function: Any, with_values: bool = True) -> str:
    """A hash of a function's source, with that of the user's functions that it uses.

    `with_values` adds the numbers, texts and arrays that it refers to.
    Other code in the same file does not count, so a model may be edited beside its metric.
    """
    found = _code_of(function, set())
    return digest(found if with_values else [each for each in found if isinstance(each, str | bytes)])


def _code_of(function: Any, seen: set[Any]) -> list[object]:
    if isinstance(function, partial):
        return [*_code_of(function.func, seen), _constant((function.args, function.keywords))]
    if not inspect.isfunction(function):
        call = inspect.getattr_static(type(function), "__call__")
        own = _code_of(call, seen) if inspect.isfunction(call) else [type(function).__name__]
        return [*own, _constant(getattr(function, "__dict__", None))]
    seen.add(function)
    names = list(_names_in(function.__code__))
    used = [function.__globals__.get(name) for name in names]
    used += [getattr(each, name, None) for each in used if _is_users(each) for name in names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    linecache.clearcache()  # or an edit within the same second could go unseen
    try:
        found: list[object] = [ast.dump(ast.parse(dedent(inspect.getsource(function))))]
    except (OSError, SyntaxError):  # typed at a prompt, or a lambda within a longer line
        found = [function.__code__.co_code, _constant(function.__code__.co_consts)]
    for each in (*used, function.__defaults__):
        is_helper = inspect.isfunction(each) and _is_users(each) and each not in seen
        found += _code_of(each, seen) if is_helper else [[_constant(each)]]
    return found


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)


def _is_users(value: Any) -> bool:
    if inspect.isfunction(value):
        return not is_installed(value.__code__.co_filename)
    return inspect.ismodule(value) and not is_installed(getattr(value, "__file__", None) or "-packages")


def _constant(value: Any) -> object:
    """Numbers, texts and arrays by their content, and anything else as nothing."""
    if isinstance(value, dict | tuple):
        return [_constant(each) for each in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, np.ndarray | np.generic):
        return digest(value.shape, value.tobytes())
    return value if isinstance(value, int | float | str) else None

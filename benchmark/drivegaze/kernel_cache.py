"""Keeping compiled kernels on disk, and loading them without first setting up the compiler.

That set-up imports SciPy and all of Numba, which takes a third of a small run.
"""

from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_LAST_CHECKED_RELEASE = (0, 68)  # this leans on Numba's internals, so later releases get the stock cache


def quick_to_load(compiled: Any) -> Any:
    """Takes and returns a function that Numba compiles with `cache=True`."""
    if numba.version_info.short <= _LAST_CHECKED_RELEASE:
        compiled._cache = _QuickCache(compiled.py_func)
        compiled._cache.allocates = compiled.targetoptions.get("_nrt", True)
    return compiled


class _QuickCache(FunctionCache):  # type: ignore[misc]
    allocates: bool

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        if self.allocates:
            rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

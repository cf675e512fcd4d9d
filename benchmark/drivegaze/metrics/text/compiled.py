"""How the text kernels are compiled.

Callers allocate every array, so the kernels do without Numba's runtime and its reference counting.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.core.caching import FunctionCache

_compile = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
# `_RuntimeFreeCache` leans on Numba's internals, so later releases get the stock cache.
_LAST_CHECKED_RELEASE = (0, 68)

# For kernels to call. Its code is cached within theirs.
subkernel = _compile(no_cpython_wrapper=True)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the machine code on disk, and release the GIL."""
    compiled = _compile(function, cache=True, nogil=True)
    if numba.version_info.short <= _LAST_CHECKED_RELEASE:
        compiled._cache = _RuntimeFreeCache(function)
    return compiled


class _RuntimeFreeCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first setting up the compiler, which takes a third of a small run."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

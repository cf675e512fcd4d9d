"""How the text kernels are compiled.

Callers allocate every array, so the kernels do without Numba's runtime and its reference counting.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from drivegaze.kernel_cache import quick_to_load

_compile = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)

# For kernels to call. Its code is cached within theirs.
subkernel = _compile(no_cpython_wrapper=True)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the machine code on disk, and release the GIL."""
    return quick_to_load(_compile(function, cache=True, nogil=True))

"""How the numeric kernels are compiled, and a logarithm that the compiler can vectorise."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic, overload, register_jitable

from drivegaze.common.kernel_cache import Function, compiled_on_demand

# Lets sums be reordered across vector lanes. Nothing else about IEEE arithmetic is given up.
_REORDER = {"reassoc", "contract", "nsz"}


def kernel(function: Function, fastmath: set[str] | bool = False) -> Any:
    """Compile a function on first use, keep its machine code on disk, and release the GIL as it runs."""
    options = {"error_model": "numpy", "fastmath": fastmath}
    compiled = compiled_on_demand(function, options | {"nogil": True})
    overload(compiled, jit_options=options, strict=False)(lambda *_: function)  # for other kernels to call
    return compiled


vector_kernel = partial(kernel, fastmath=_REORDER)
# For kernels alone to call. They compile faster with no way in from Python, and are cached in their callers.
subkernel = register_jitable(error_model="numpy", fastmath=False)
vector_subkernel = register_jitable(error_model="numpy", fastmath=_REORDER)
# For a subkernel that mostly calls others. Each level of calls compiles all those below it once more.
inline_subkernel = njit(error_model="numpy", inline="always")


@cache
def keep_scratch_memory() -> None:
    """Stop glibc from handing the kernels' scratch arrays back to the system after every frame.

    Faulting them in again can cost more than the scoring. Freeing one large block raises the size
    that malloc keeps (mallopt(3), M_MMAP_THRESHOLD); other allocators take no notice.
    """
    np.empty(31 << 20, np.uint8)


def read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles once for writable arrays and again for the others, so maps all go in as one kind."""
    view = array.view()
    view.flags.writeable = False
    return view


@subkernel
def take(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    taken = np.empty(pixels.size, values.dtype)
    for i in range(pixels.size):
        taken[i] = values[pixels[i]]
    return taken


def _reinterpreter(source: Any, target: Any) -> Any:
    def reinterpret(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(reinterpret)


_bits_of = _reinterpreter(types.float64, types.int64)
_float_of = _reinterpreter(types.int64, types.float64)
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LN2 = math.log(2)


@partial(kernel, fastmath={"contract"})
def log(x: float) -> float:
    """Natural logarithm of a positive, normal float, within 1e-12. libm's is a call per pixel."""
    bits = _bits_of(x)
    exponent = np.int32((bits - _ROOT_HALF) >> 32) >> 20
    mantissa = _float_of(bits - (np.int64(exponent) << 52))  # between sqrt(1/2) and sqrt(2)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    u = t * t  # the series of atanh(s) / s, paired up to shorten its chain of dependencies
    atanh = (1 + t * (1 / 3)) + u * ((1 / 5 + t * (1 / 7)) + u * ((1 / 9 + t * (1 / 11)) + u * (1 / 13)))
    return np.float64(np.int32(exponent)) * _LN2 + 2 * s * atanh

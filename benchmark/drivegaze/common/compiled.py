"""How the numeric kernels are compiled, and a logarithm that the compiler can vectorise."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
from numba import types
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


@intrinsic
def trailing_zeros(typing_context: Any, value: Any = None) -> Any:
    """The place of the lowest bit that is set in an integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return value(value), generate


def _reinterpreter(source: Any, target: Any) -> Any:
    def reinterpret(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(reinterpret)


_bits_of = _reinterpreter(types.float64, types.int64)
_float_of = _reinterpreter(types.int64, types.float64)
_LN2 = math.log(2)
_TWO_TO_52 = int(np.float64(2.0**52).view(np.int64))


@register_jitable(error_model="numpy", fastmath={"contract"})
def log_ratio(x: float, y: float) -> float:
    """ln(x / y) of positive, normal floats, within 1e-12. It vectorises, and divides only once."""
    # The difference of their bits gives the nearest power of two to the ratio, here raised by 2048.
    raised = np.uint64(_bits_of(x) - _bits_of(y) + (1 << 51)) ^ np.uint64(1 << 63)
    power = np.int64(raised >> np.uint64(52))
    near = _float_of(_bits_of(x) - ((power - 2048) << 52))
    s = (near - y) / (near + y)
    t = s * s
    u = t * t  # the series of atanh(s) / s, paired up to shorten its chain of dependencies
    tail = (1 / 9 + t * (1 / 11)) + u * (1 / 13 + t * (1 / 15))
    atanh = (1 + t * (1 / 3)) + u * ((1 / 5 + t * (1 / 7)) + u * tail)
    # AVX2 cannot convert a 64-bit integer, so the power is set into a float's low bits.
    return (_float_of(power | _TWO_TO_52) - (2.0**52 + 2048)) * _LN2 + 2 * s * atanh


@kernel
def log(x: float) -> float:
    """The natural logarithm of a positive, normal float, in a form that vectorises."""
    return log_ratio(x, 1.0)

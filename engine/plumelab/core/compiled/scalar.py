"""Single-precision functions without branches or library calls, so loops over them vectorise."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from plumelab.core.compiled import kernel

f32, i32, u32 = np.float32, np.int32, np.uint32


def _reinterpret(source: Any, target: Any) -> Any:
    @intrinsic
    def cast(_typing: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return cast


_bits_of = _reinterpret(types.float32, types.int32)
_float_of = _reinterpret(types.int32, types.float32)


@kernel
def exp32(x: Any) -> Any:
    """e**x to a relative 1e-5; x is clamped to ±80, so the result is never 0 or infinite."""
    twos = min(max(x, f32(-80)), f32(80)) * f32(1.4426950409)
    whole = np.floor(twos + f32(0.5))
    r = (twos - whole) * f32(0.6931471806)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * series)))
    return series * _float_of(i32((i32(whole) + i32(127)) << i32(23)))


@kernel
def log32(x: Any) -> Any:
    """ln x for a positive, normal x, to single precision."""
    root_half = i32(0x3F3504F3)
    shifted = i32(_bits_of(x) - root_half)
    mantissa = _float_of(i32(i32(shifted & i32(0x007FFFFF)) + root_half))
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    q = s * s
    series = f32(2) + q * (f32(2 / 3) + q * (f32(2 / 5) + q * (f32(2 / 7) + q * f32(2 / 9))))
    return s * series + f32(i32(shifted >> i32(23))) * f32(0.6931471806)


@kernel
def _scramble(x: Any) -> Any:
    x = u32(u32(x ^ u32(x >> u32(16))) * u32(0x21F0AAAD))
    x = u32(u32(x ^ u32(x >> u32(15))) * u32(0x735A2D97))
    return u32(x ^ u32(x >> u32(15)))


@kernel
def uniform32(key: Any, counter: Any) -> Any:
    """A uniform draw in (0, 1) that depends only on a random uint64 `key` and a `counter`.

    Give each pass a fresh key from a NumPy generator and each site its own counter: draws then
    do not depend on which thread makes them.
    """
    bits = _scramble(u32(_scramble(u32(u32(counter) + u32(key))) ^ u32(key >> np.uint64(32))))
    return (f32(i32(bits >> u32(9))) + f32(0.5)) * f32(2.0**-23)

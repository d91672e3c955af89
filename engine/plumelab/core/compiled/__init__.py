"""How kernels are compiled, without touching the settings of the caller's own numba code.

A kernel may call only kernels of its own file and of this package; `cache` says why.
"""

import functools
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from plumelab.core.compiled.cache import cache_for
from plumelab.core.threads import thread_count

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in `fastmath=True` except the promises that would make `isnan` and infinities fail.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OPTIONS = {
    "no_cfunc_wrapper": True,
    "nogil": True,
    # Lets a loop that calls a kernel be vectorised. It also keeps a seed's draws the same: a call
    # would go to whichever copy of the callee was loaded first, and the copies round differently.
    "forceinline": True,
    "error_model": "numpy",
    "fastmath": _FAST_MATH,
}

# An idle OpenMP thread spins for milliseconds by default, which on a busy machine starves the one
# it waits for. This is just long enough to bridge the Python between two kernels.
_OPENMP = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "20000"}

prange = numba.prange


class _Announcer(event.Listener):
    """Logs each compilation, which a cached kernel never needs, so that a wait can be explained."""

    def on_start(self, started: event.Event) -> None:
        name = started.data["dispatcher"].py_func.__name__
        logging.getLogger(__name__).info("Compiling %s", name)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**options, **_OPTIONS)(function)
    dispatcher._cache = cache_for(function)  # what `cache=True` sets
    return dispatcher


@functools.cache
def _start_threads() -> None:
    """OpenMP reads its variables once, as it loads, so they are set only for that moment."""
    ours = {} if _OPENMP.keys() & os.environ.keys() else _OPENMP
    os.environ.update(ours)
    try:
        numba.get_num_threads()
    finally:
        for name in ours:
            os.environ.pop(name, None)


def kernel(function: Function) -> Function:
    return _compiled(function)


def parallel_kernel(function: Function) -> Function:
    """A kernel, called only from Python, whose `prange` loops run on `thread_count` threads.

    Keep its body to that one loop, calling a plain kernel: array expressions here are slow to
    compile, and shared sums vary with threads.
    """
    only_prange = dict.fromkeys(
        ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion"),
        False,
    )
    # numba empties the dictionary it is given, so each kernel needs its own.
    options = numba.core.cpu_options.ParallelOptions({**only_prange, "prange": True})
    compiled = _compiled(function, parallel=options)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        _start_threads()
        numba.set_num_threads(min(thread_count(), numba.config.NUMBA_NUM_THREADS))
        return compiled(*arguments)

    return cast(Function, call)

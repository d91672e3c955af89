"""How kernels are compiled and cached.

numba recompiles a kernel when its own file changes, but not when a callee in another file does.
So a kernel may call only kernels of its own file and of this package, and the cache folder is
named by a hash of this package's sources.
"""

import functools
import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from plumelab.core.files import cache_folder
from plumelab.core.threads import thread_count

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in `fastmath=True` except the promises that would make `isnan` and infinities fail.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OPTIONS = {
    "cache": True,
    "no_cfunc_wrapper": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": _FAST_MATH,
}

_sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
numba.config.CACHE_DIR = str(cache_folder("kernels", hashlib.sha256(_sources).hexdigest()[:16]))

# An idle OpenMP thread spins for milliseconds by default, which on a busy machine starves the one
# it waits for. This is just long enough to bridge the Python between two kernels.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("GOMP_SPINCOUNT", "20000")

prange = numba.prange


class _Announcer(event.Listener):
    """Logs each compilation, which a cached kernel never needs, so that a wait can be explained."""

    def on_start(self, started: event.Event) -> None:
        name = started.data["dispatcher"].py_func.__name__
        logging.getLogger(__name__).info("Compiling %s", name)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    return numba.njit(**_OPTIONS)(function)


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
    compiled = numba.njit(parallel=options, **_OPTIONS)(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        numba.set_num_threads(min(thread_count(), numba.config.NUMBA_NUM_THREADS))
        return compiled(*arguments)

    return cast(Function, call)


def inline_kernel(function: Function) -> Function:
    """A scalar helper that LLVM always inlines, so that the loop calling it can be vectorised."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)

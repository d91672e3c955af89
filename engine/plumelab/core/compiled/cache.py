"""Compiled kernels on disk. A cache that is damaged, full or unwritable costs only time.

numba recompiles a kernel when its own file changes, but not when a callee in another file does.
So the folder is named by a hash of this package's sources, which every kernel may call.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import config
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from plumelab.core.files import cache_folder

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_SOURCES_HASH = hashlib.sha256(_SOURCES).hexdigest()[:16]


def cache_for(function: Callable[..., Any]) -> Any:
    folder = str(cache_folder("kernels", _SOURCES_HASH))
    # numba reads its setting once for each function, so the caller's is put straight back.
    callers, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        cache = _ForgivingCache(function)
    except (OSError, RuntimeError):
        return NullCache()
    finally:
        config.CACHE_DIR = callers
    # Where ours is unwritable numba picks a folder without the hash, which could go stale.
    return cache if cache.cache_path.startswith(folder) else NullCache()


class _ForgivingCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFile(self._cache_file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba's own would first import all that compiling needs, and SciPy with it, which
            # takes longer than most runs' kernels do. Machine code needs only the runtime.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()  # or a damaged index would block every later save
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


class _CheckedFile:
    """Stores a checksum with the machine code, because damaged code crashes the process."""

    def __init__(self, file: Any) -> None:
        self._file, self.flush = file, file.flush

    def save(self, key: Any, code: Any) -> None:
        payload = dumps((key, code))
        self._file.save(key, (hashlib.sha256(payload).digest(), payload))

    def load(self, key: Any) -> Any:
        checksum, payload = self._file.load(key) or (b"", b"")
        if checksum != hashlib.sha256(payload).digest():
            return None
        # Two processes that compile at once can give different signatures the same file.
        saved_key, code = pickle.loads(payload)
        return code if saved_key == key else None

"""Creating HDF5 files whole or not at all."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py

from plumelab.core.files import StrPath, atomic_output


class _ForgivingFile(io.FileIO):
    """Hides a failed write from HDF5, which crashes the process if one fails while it closes."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        remaining = memoryview(data).cast("B")
        length = len(remaining)
        try:
            while remaining and not self.failure:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.failure = error
        return length

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return 0


@contextmanager
def create_hdf5(path: StrPath) -> Iterator[h5py.File]:
    """A new file that takes the name `path` only if all of it reaches the disk."""
    with atomic_output(path) as partial, _ForgivingFile(partial, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                yield file
        finally:
            # It is also the cause of any error from reading back what was never written.
            if raw.failure:
                raise raw.failure

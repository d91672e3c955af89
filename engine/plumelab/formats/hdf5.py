"""Opening HDF5 files without following them to other files, or hanging on damaged ones."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from plumelab.core.files import StrPath
from plumelab.formats.reading import check_loadable, existing_file, reading, text_of

__all__ = ["open_hdf5", "read_whole", "text_of"]

_HEAP = b"GCOL\x01"
_HEAP_ENTRY = struct.Struct("<H6xQ")  # a number and a size; the heap's own header is as long


class _HeapCheckingFile(io.BufferedReader):
    """Keeps a damaged table of strings (a global heap) from HDF5, which can loop on one."""

    damaged = False

    def readinto(self, buffer: Any, /) -> int:
        start, count = self.tell(), super().readinto(buffer)
        data = memoryview(buffer).cast("B")
        if data[: len(_HEAP)] == _HEAP and not self._heap_is_sound(start):
            # HDF5 refuses a heap without its mark. An exception cannot safely pass through it.
            self.damaged, data[0] = True, 0
        return count

    def _heap_is_sound(self, start: int) -> bool:
        """Whether each entry leads on to the next. Entry 0 is the free space."""
        header = _HEAP_ENTRY.size
        at, end = start + header, start + self._entry(start)[1]
        while at + header <= end:
            number, size = self._entry(at)
            if not (step := header + size + -size % 8 if number else size):
                return False
            at += step
        return at <= end

    def _entry(self, at: int) -> tuple[int, int]:
        self.seek(at)
        return _HEAP_ENTRY.unpack(self.read(_HEAP_ENTRY.size).ljust(_HEAP_ENTRY.size, b"\0"))


@contextmanager
def _checked(path: Path) -> Iterator[h5py.File]:
    with _HeapCheckingFile(io.FileIO(path)) as raw:
        try:
            with h5py.File(path, "r", driver="fileobj", fileobj=raw) as file:
                yield file
        finally:
            if raw.damaged:
                raise ValueError("its table of strings is damaged")


@contextmanager
def open_hdf5(path: StrPath, kind: str = "an HDF5 file") -> Iterator[h5py.File]:
    """Open for reading. A failure inside the block becomes a `PlumelabError` naming the file.

    A file with external links, external storage or virtual datasets is refused, since each of
    them makes HDF5 read a file that the user did not name.
    """
    path = existing_file(path)
    with reading(path, kind, AttributeError):
        if not h5py.is_hdf5(path):
            path.open("rb").close()  # a file that may not be read is the likelier cause
            raise ValueError("it is not in HDF5 format")
        with _checked(path) as file:
            if outside := _leads_outside(file):
                raise ValueError(
                    f"its entry {outside} points to another file, which is never followed"
                )
            yield file


def _leads_outside(file: h5py.File) -> str | None:
    links: list[tuple[bytes, int]] = []
    file.id.links.visit(lambda name, link: links.append((name, link.type)), info=True)
    for name, kind in links:
        if kind == h5py.h5l.TYPE_SOFT:
            continue
        if kind != h5py.h5l.TYPE_HARD:
            return text_of(name)
        if isinstance(item := h5py.h5o.open(file.id, name), h5py.h5d.DatasetID):
            storage = item.get_create_plist()
            if storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
                return text_of(name)
    return None


def read_whole(dataset: h5py.Dataset) -> np.ndarray:
    """All of a dataset, unless its header claims more than may be held at once."""
    check_loadable(dataset.nbytes)
    return np.asarray(dataset[()])

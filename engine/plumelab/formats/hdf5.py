"""Opening HDF5 files without following them to other files."""

from collections.abc import Iterator
from contextlib import contextmanager

import h5py
import numpy as np

from plumelab.files import StrPath
from plumelab.formats.reading import check_loadable, existing_file, reading, text_of

__all__ = ["open_hdf5", "read_whole", "text_of"]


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
        with h5py.File(path, "r") as file:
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

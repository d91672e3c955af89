"""Opening HDF5 files that may be locked, damaged, or lead to other files."""

from collections.abc import Iterator
from contextlib import contextmanager

import h5py
import numpy as np

from plumelab.core.files import StrPath
from plumelab.formats.hdf5_access import entry_leading_outside, open_despite_lock
from plumelab.formats.hdf5_trial import trial_read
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
        trial_read(path)
        with open_despite_lock(path) as file:
            if outside := entry_leading_outside(file):
                raise ValueError(
                    f"its entry {text_of(outside)} points to another file, which is never followed"
                )
            yield file


def read_whole(dataset: h5py.Dataset) -> np.ndarray:
    """All of a dataset, unless its header claims more than may be held at once."""
    check_loadable(dataset.nbytes)
    return np.asarray(dataset[()])

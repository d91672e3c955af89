"""HDF5's locks and links, for both the reader and its trial process."""

from pathlib import Path

import h5py


def open_despite_lock(path: Path) -> h5py.File:
    """Viewers and notebooks lock a file for as long as they show it; some disks cannot lock."""
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if "lock" not in str(error).replace("block", "") and "already open" not in str(error):
            raise
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        raise ValueError("another program has it open for writing; close it there") from error


def entry_leading_outside(file: h5py.File) -> bytes | None:
    """The name of the first external link, external storage or virtual dataset."""
    links: list[tuple[bytes, int]] = []
    file.id.links.visit(lambda name, link: links.append((name, link.type)), info=True)
    for name, kind in links:
        if kind == h5py.h5l.TYPE_SOFT:
            continue
        if kind != h5py.h5l.TYPE_HARD:
            return name
        if isinstance(item := h5py.h5o.open(file.id, name), h5py.h5d.DatasetID):
            storage = item.get_create_plist()
            if storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
                return name
    return None

"""Sweeps on disk: an HDF5 group holding the record as JSON, beside its format and version."""

from contextlib import suppress

import h5py
import msgspec

from plumelab.campaigns.sweep_result import Sweep
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, check_output
from plumelab.formats.hdf5 import open_hdf5
from plumelab.formats.hdf5_output import create_hdf5
from plumelab.formats.reading import check_version

FORMAT, VERSION = "plumelab-sweep", 2  # 2 added the line shape, and the plume's seed and blur


def write_sweep(group: h5py.Group, sweep: Sweep) -> None:
    group.attrs.update(format=FORMAT, version=VERSION)
    group["record"] = msgspec.json.encode(sweep).decode()


def read_sweep(group: h5py.Group) -> Sweep:
    """Call it inside `open_hdf5`, which turns damage into a message."""
    if str(group.attrs.get("format")) != FORMAT:
        raise PlumelabError(f"{group.file.filename} is not a sweep file.")
    check_version(int(group.attrs["version"]), VERSION)
    return msgspec.json.decode(group["record"][()], type=Sweep)


def save_sweep(sweep: Sweep, path: StrPath, *, overwrite: bool = False) -> None:
    inputs = [*(file.path for file in sweep.cube_files), *sweep.library_paths]
    check_output(path, overwrite=overwrite, inputs=inputs)
    with create_hdf5(path) as file:
        write_sweep(file, sweep)


def load_sweep(path: StrPath) -> Sweep:
    with open_hdf5(path, "a sweep file") as file:
        return read_sweep(file)


def is_sweep(path: StrPath) -> bool:
    with suppress(PlumelabError), open_hdf5(path) as file:
        return str(file.attrs.get("format")) == FORMAT
    return False

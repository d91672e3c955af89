"""Classic netCDF. Version 4 is HDF5."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import netcdf_file

from plumelab.formats.container import raster_in
from plumelab.formats.raster import Raster
from plumelab.formats.reading import reading
from plumelab.formats.variables import Container, Variable, loaded_source
from plumelab.model.cube import OpenOptions

_KIND = "a netCDF file"


def _load(path: Path, name: str) -> np.ndarray:
    with reading(path, _KIND), netcdf_file(path, mmap=True) as file:
        return file.variables[name].data.copy()


def open_netcdf3(path: Path, options: OpenOptions, mask: bool) -> Raster:
    with reading(path, _KIND):
        with netcdf_file(path, mmap=True) as file:
            variables = [
                Variable(
                    name,
                    variable.data.shape,
                    variable.data.dtype,
                    partial(_load, path, name),
                    partial(loaded_source, partial(_load, path, name)),
                    dict(variable._attributes),
                    variable.dimensions,
                )
                for name, variable in file.variables.items()
            ]
            attributes = dict(file._attributes)
        return raster_in(Container(path, variables, attributes), options, mask)

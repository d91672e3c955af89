"""MATLAB files before v7.3, which is HDF5."""

import zlib
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from plumelab.formats.container import Container, raster_in
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_loadable, reading
from plumelab.formats.variables import Variable, loaded_source
from plumelab.scene.cube import OpenOptions

_KIND = "a MATLAB file"
_TYPES = {"double": "f8", "single": "f4", "logical": "u1"}
_DEEPEST = 4


def _load(path: Path, name: str) -> np.ndarray:
    top, *fields = name.split("/")
    with reading(path, _KIND, MatReadError, zlib.error):
        value = loadmat(path, variable_names=[top], appendmat=False)[top]
        for field in fields:
            value = value.flat[0][field]
        if value.dtype.kind == "c":
            raise ValueError(f"{name} holds complex numbers")
        return value


def _variable(path: Path, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Variable:
    load = partial(_load, path, name)
    return Variable(name, shape, dtype, load, partial(loaded_source, load))


def _fields(path: Path, name: str, value: object) -> list[Variable]:
    """The arrays inside a structure."""
    if not isinstance(value, np.ndarray) or name.count("/") > _DEEPEST:
        return []
    if value.dtype.names and value.size == 1:
        inner = ((f"{name}/{field}", value.flat[0][field]) for field in value.dtype.names)
        return [each for field, item in inner for each in _fields(path, field, item)]
    return [_variable(path, name, value.shape, value.dtype)]


def open_matlab(path: Path, options: OpenOptions, mask: bool) -> Raster:
    with reading(path, _KIND, MatReadError, zlib.error):
        check_loadable(path.stat().st_size)
        variables = []
        for name, shape, kind in whosmat(path, appendmat=False):
            if kind == "struct" and shape == (1, 1):
                variables += _fields(path, name, _load(path, name))
            elif kind in _TYPES or "int" in kind:
                variables.append(_variable(path, name, shape, np.dtype(_TYPES.get(kind, kind))))
        return raster_in(Container(path, variables, bands_last=True), options, mask)

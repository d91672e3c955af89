"""MATLAB files before v7.3, which is HDF5."""

import mmap
import struct
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from plumelab.formats.container import raster_in
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_loadable, reading
from plumelab.formats.variables import Container, Variable, loaded_source
from plumelab.model.cube import OpenOptions

_KIND = "a MATLAB file"
_TYPES = {"double": "f8", "single": "f4", "logical": "u1"}
_DEEPEST = 4
_MATRIX, _COMPRESSED, _COMPLEX = 14, 15, 0x800
_ELEMENTS = {*range(1, 8), 9, *range(12, 19)}
_NUMERIC_CLASSES = range(6, 16)


def _check_elements(data: mmap.mmap, start: int, end: int, order: str, depth: int = 0) -> int:
    """Count the data elements in a range. SciPy crashes on one of an unknown type, or one short."""
    count = 0
    while start + 8 <= end:
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:  # a small element, which holds its data in its tag
            kind, size = kind & 0xFFFF, 0
        start, count = start + 8, count + 1
        if kind not in _ELEMENTS or (kind == _COMPRESSED and depth) or start + size > end:
            raise ValueError(f"it is damaged or cut short at byte {start - 8}")
        if kind == _MATRIX and size >= 16:
            (flags,) = struct.unpack_from(f"{order}I", data, start + 8)
            parts = _check_elements(data, start, start + size, order, depth + 1)
            if flags & 0xFF in _NUMERIC_CLASSES and parts != (5 if flags & _COMPLEX else 4):
                raise ValueError(f"the array at byte {start - 8} is damaged")
        start += size if kind == _COMPRESSED else -(-size // 8) * 8
    return count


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
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            _check_elements(data, 128, len(data), "<" if data[126:128] == b"IM" else ">")
        variables = []
        for name, shape, kind in whosmat(path, appendmat=False):
            if kind == "struct" and shape == (1, 1):
                variables += _fields(path, name, _load(path, name))
            elif kind in _TYPES or "int" in kind:
                variables.append(_variable(path, name, shape, np.dtype(_TYPES.get(kind, kind))))
        return raster_in(Container(path, variables, bands_last=True), options, mask)

"""NumPy's .npy and .npz. Arrays of Python objects, which are pickles, are never loaded."""

import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path
from typing import IO

import numpy as np

from plumelab.formats.container import raster_in
from plumelab.formats.raster import Raster
from plumelab.formats.reading import first_bytes, reading
from plumelab.formats.sources import Layout, MappedSource
from plumelab.formats.variables import Container, Variable, loaded_source
from plumelab.model.cube import OpenOptions, PixelSource

_KIND = "a NumPy file"
_FAILURES = (zipfile.BadZipFile, zlib.error, SyntaxError, tokenize.TokenError)


def _load(path: Path, member: str | None, transposed: bool) -> np.ndarray:
    with reading(path, _KIND, *_FAILURES), path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        values = loaded if member is None else loaded[member]
        return values.T if transposed else values


def _variable(
    path: Path, member: str | None, file: IO[bytes], size: int, at: int | None
) -> Variable:
    """`at` is where the array's own header begins in `path`, or None if it is compressed."""
    form = np.lib.format
    read_header = (
        form.read_array_header_1_0 if form.read_magic(file)[0] == 1 else form.read_array_header_2_0
    )
    shape, fortran, dtype = read_header(file)
    needed = file.tell() + prod(shape) * dtype.itemsize
    if not dtype.hasobject and (size < needed or min(shape, default=0) < 0):
        raise ValueError(f"its array of shape {shape} needs {needed} bytes, but has {size}")
    load = partial(_load, path, member, fortran)
    source: Callable[[Layout], PixelSource] = partial(loaded_source, load)
    if at is not None:
        source = partial(MappedSource, path, at + file.tell())
    name = (member or "array").removesuffix(".npy")
    return Variable(
        name, shape[::-1] if fortran else shape, dtype, load, source, transposed=fortran
    )


def _members(path: Path) -> list[Variable]:
    variables = []
    with zipfile.ZipFile(path) as archive, path.open("rb") as raw:
        for entry in archive.infolist():
            if entry.filename.endswith(".npy"):
                raw.seek(entry.header_offset + 26)
                lengths = struct.unpack("<HH", raw.read(4).ljust(4, b"\0"))
                stored = entry.compress_type == zipfile.ZIP_STORED
                at = raw.tell() + sum(lengths) if stored else None
                with archive.open(entry) as file:
                    variables.append(_variable(path, entry.filename, file, entry.file_size, at))
    return variables


def open_numpy(path: Path, options: OpenOptions, mask: bool) -> Raster:
    with reading(path, _KIND, *_FAILURES):
        if first_bytes(path, 2) == b"PK":
            variables = _members(path)
        else:
            with path.open("rb") as file:
                variables = [_variable(path, None, file, path.stat().st_size, 0)]
        if variables and all(each.dtype.hasobject for each in variables):
            raise ValueError("it holds pickled Python objects, which are never loaded")
        return raster_in(Container(path, variables), options, mask)

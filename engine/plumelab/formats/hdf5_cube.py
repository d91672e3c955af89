"""Cubes in HDF5: HyTES, EMIT, NEON, netCDF-4, MATLAB v7.3, and what `convert` writes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np

from plumelab.core.files import StrPath, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.container import raster_in
from plumelab.formats.hdf5 import open_hdf5, read_whole, text_of
from plumelab.formats.hdf5_access import open_despite_lock
from plumelab.formats.hdf5_output import create_hdf5
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_loadable, first_bytes, reading
from plumelab.formats.sources import Layout, MappedSource, forwards
from plumelab.formats.variables import Container, Variable
from plumelab.formats.writing import as_raster, blocks_of, version_needed
from plumelab.model.cube import BLOCK_VALUES, Cube, OpenOptions, PixelSource

_MOST_CACHED_BYTES = 2**29


@dataclass(frozen=True, eq=False)
class ChunkedSource:
    """A dataset that only the HDF5 library can read."""

    path: Path
    name: str
    layout: Layout
    cached_bytes: int  # of decompressed chunks, where a run of rows uses only part of each

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.layout.shape

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ChunkedSource, (self.path, self.name, self.layout, self.cached_bytes)

    @cached_property
    def _kept_open(self) -> h5py.Dataset:
        file = open_despite_lock(self.path)
        access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
        access.set_chunk_cache(100_003, self.cached_bytes, 0.0)
        return h5py.Dataset(h5py.h5d.open(file.id, self.name.encode(), access))

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        # The file was vetted by `open_hdf5`, which takes too long to repeat for every window.
        with reading(self.path, "an HDF5 cube"):
            if self.cached_bytes:
                return self._read(self._kept_open, rows, cols, bands)
            with open_despite_lock(self.path) as file:
                return self._read(file[self.name], rows, cols, bands)

    def _read(self, dataset: h5py.Dataset, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        layout = self.layout
        spans, turns = forwards((rows, cols, bands), self.shape)
        wanted = [spans[layout.axes.index(axis)] for axis in range(3)]
        counts = [len(range(span.start, span.stop, span.step)) for span in wanted]
        # The layout differs from the dataset only in axes of length one.
        long = iter(
            span for span, size in zip(wanted, layout.stored_shape, strict=True) if size > 1
        )
        key = tuple(next(long) if size > 1 else slice(None) for size in dataset.shape)
        stored = dataset[key] if all(counts) else np.empty(0, dataset.dtype)
        stored = stored.reshape(counts).view(layout.dtype).transpose(layout.axes)
        return layout.decoding.consume(stored[turns], bands)


def _source(path: Path, dataset: h5py.Dataset, layout: Layout) -> PixelSource:
    start = dataset.id.get_offset() if not dataset.chunks else None
    plain = dataset.id.get_type().equal(h5py.h5t.py_create(dataset.dtype, logical=True))
    if plain and start is not None and dataset.id.get_storage_size() == dataset.nbytes:
        # Mapping the bytes is many times quicker than a strided read through the library.
        return MappedSource(path, start, layout)
    cached = 0
    if dataset.chunks and dataset.id.get_create_plist().get_nfilters():
        check_loadable(prod(dataset.chunks) * dataset.dtype.itemsize)
        rows, cols, bands = layout.shape
        tall = dataset.chunks[dataset.shape.index(rows)] if rows in dataset.shape else 1
        if tall * cols * bands > BLOCK_VALUES // 4 and dataset.size > BLOCK_VALUES:
            cached = min(2 * tall * cols * bands * dataset.dtype.itemsize, _MOST_CACHED_BYTES)
    return ChunkedSource(path, dataset.name, layout, cached)


def _attributes(item: h5py.HLObject) -> dict[str, Any]:
    """The attributes that are numbers or text."""
    found = {}
    for key in item.attrs:
        if isinstance(key, str) and not key.endswith("_LIST"):
            try:
                found[key] = item.attrs[key]
            except (OSError, TypeError):
                continue
    return {key: value for key, value in found.items() if not isinstance(value, h5py.Empty)}


def _dimension_names(dataset: h5py.Dataset) -> tuple[str, ...]:
    """Read from the attributes, since `dataset.dims` crashes the process on a damaged file."""
    names = list(map(text_of, dataset.attrs.get("DIMENSION_LABELS", ())))
    if not any(names) and dataset.ndim > 1:
        scales = dataset.attrs.get("DIMENSION_LIST", ())
        names = [dataset.file[each[0]].name or "" if len(each) else "" for each in scales]
    return tuple(name.rpartition("/")[2] for name in names) if len(names) == dataset.ndim else ()


def open_hdf5_raster(path: Path, options: OpenOptions, mask: bool) -> Raster:
    matlab = first_bytes(path, 6) == b"MATLAB"
    variables = []

    def add(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None and name[:1] != "#":
            attributes = _attributes(item)
            if attributes.get("MATLAB_class") not in (b"char", b"cell"):
                variables.append(
                    Variable(
                        str(name),
                        item.shape,
                        item.dtype,
                        partial(read_whole, item),
                        partial(_source, path, item),
                        attributes,
                        _dimension_names(item),
                        transposed=matlab or "MATLAB_class" in attributes,
                    )
                )

    with open_hdf5(path, "an HDF5 cube") as file:
        if not mask and "chemicals" in file and "radiance" not in file and "present" in file:
            raise ValueError("it is a result or truth file, not a cube")
        file.visititems(add)
        bands_last = any(each.transposed for each in variables)
        return raster_in(Container(path, variables, _attributes(file), bands_last), options, mask)


def write_hdf5_cube(
    path: StrPath,
    image: Cube | Raster,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> tuple[Path]:
    """Write /radiance (rows, cols, bands; NaN where missing) and /wavelength, a block at a time."""
    raster = as_raster(image)
    path = check_output(path, overwrite=overwrite, inputs=[*raster.files, *inputs])
    with create_hdf5(path) as file:
        radiance = _lay_out(file, raster)
        for rows, values in blocks_of(raster, radiance.dtype, None, monitor):
            radiance[rows] = values
    return (path,)


def _lay_out(file: h5py.File, raster: Raster) -> h5py.Dataset:
    """Write everything but the values, and return the dataset for those."""
    file.attrs.update(plumelab_version=version_needed(raster), synthetic=raster.synthetic)
    if raster.line_shape:
        file.attrs["line_shape"] = raster.line_shape
    if place := raster.georeference:
        words = ", ".join(place.envi_map_info)
        file.attrs.update(transform=place.transform, crs=place.crs, envi_map_info=words)
        if not place.is_affine:
            file["plumelab_position"] = np.frombuffer(msgspec.msgpack.encode(place), np.uint8)
    for name, values in (("wavelength", raster.centres), ("fwhm", raster.widths)):
        if values is not None:
            file.create_dataset(name, data=values).attrs["units"] = raster.axis_unit
    if raster.bad_bands:
        file["good_bands"] = ~np.isin(np.arange(raster.shape[2]), raster.bad_bands)
    if raster.band_names:
        file["band_names"] = np.array(raster.band_names, h5py.string_dtype())
    radiance = file.create_dataset("radiance", raster.shape, "<f4")
    radiance.attrs["units"] = raster.value_unit
    for dimension, label in zip(radiance.dims, ("row", "column", "band"), strict=True):
        dimension.label = label
    return radiance

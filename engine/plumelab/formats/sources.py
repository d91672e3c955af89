"""Pixel sources that several formats share. Each pickles as a reference to its file."""

import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod
from pathlib import Path

import numpy as np
from numpy.lib.array_utils import byte_bounds

from plumelab.core.errors import PlumelabError
from plumelab.formats.reading import reading
from plumelab.model.cube import ALL, PixelSource, row_blocks
from plumelab.physics.planck import planck

Axes = tuple[int, int, int]  # the stored axes that are the rows, the columns and the bands

_MOST_MAPPED = 2**26  # bytes; a wider read is made in parts
USUAL_FILL = -9999.0  # many files use it without saying so
_SMALLEST_GAP = 2**16
_TILE_VALUES = 2**16  # a transposition of this many values stays in the processor's cache
_FAR_APART = 2**15  # bytes
_FEW_ROWS = 16
_HUGE = 1e30  # no measurement, but a fill near the type's limit, however it was rounded


@dataclass(frozen=True, eq=False)
class Decoding:
    """value = stored × gain + offset, per band; NaN where the stored number means "missing"."""

    fills: tuple[float, ...] = ()
    gain: np.ndarray | None = None
    offset: np.ndarray | None = None
    valid: tuple[float, float] | None = None

    def apply(self, stored: np.ndarray, bands: slice, out: np.ndarray | None = None) -> np.ndarray:
        """Contiguous float32 values from (rows, cols, bands) stored ones in any memory order."""
        if out is None:
            out = np.empty(stored.shape, np.float32)
        target = out
        if abs(stored.strides[0]) < abs(stored.strides[1]) and len(stored) > _FEW_ROWS:
            stored, target = stored.swapaxes(0, 1), out.swapaxes(0, 1)  # stored by columns
        rows, cols, count = stored.shape
        tiles = product(
            row_blocks(rows, cols * count, _TILE_VALUES), row_blocks(cols, count, _TILE_VALUES)
        )
        with np.errstate(over="ignore", invalid="ignore"):
            for tile in tiles:
                self._decode(stored[tile], bands, target[tile])
        return out

    def consume(self, stored: np.ndarray, bands: slice) -> np.ndarray:
        """`apply`, for an array that may be overwritten to save a copy."""
        ready = stored.dtype == np.float32 and stored.flags.c_contiguous
        return self.apply(stored, bands, stored if ready else None)

    def _decode(self, stored: np.ndarray, bands: slice, out: np.ndarray) -> None:
        if abs(stored.strides[2]) > _FAR_APART:
            stored = stored.copy("K")  # or the bands evict each other from the cache
        out[...] = stored
        missing = self._missing(stored, out)
        if self.gain is not None:
            out *= self.gain[bands].astype(np.float32)
        if self.offset is not None:
            out += self.offset[bands].astype(np.float32)
        if missing is not None:
            out[missing] = np.nan

    def _missing(self, stored: np.ndarray, single: np.ndarray) -> np.ndarray | None:
        """`single` is `stored` as float32."""
        floating = stored.dtype.kind == "f"
        fills = self.fills or ((USUAL_FILL,) if floating else ())
        if not (single.size and (floating or fills or self.valid)):
            return None
        # Wide types are compared as stored, since float32 would merge neighbouring numbers.
        exact = single if stored.itemsize < 4 or stored.dtype.str[1:] == "f4" else stored
        # Most tiles lack nothing, which their extremes show sooner than a mask does.
        low, high = np.fmin.reduce(exact, None), np.fmax.reduce(exact, None)
        tests = []
        for fill in fills:
            # A header may round the number, and resampling an undeclared one may disturb it.
            rounded = floating and (not self.fills or fill % 1 or abs(fill) > 2**24)
            if (slack := abs(fill) * 1e-5 if rounded else 0) and abs(fill) < _HUGE:
                if low <= fill + slack and fill - slack <= high:
                    tests.append(abs(exact - fill) <= slack)
            elif float(low) <= fill <= float(high):
                tests.append(exact == fill)
        if max(-float(low), float(high)) > _HUGE:
            tests.append(abs(single) > _HUGE)
        if self.valid and (low < self.valid[0] or high > self.valid[1]):
            tests += [exact < self.valid[0], exact > self.valid[1]]
        return reduce(np.logical_or, tests) if tests else None


@dataclass(frozen=True)
class Layout:
    """How a stored C-ordered array is to be seen as (rows, cols, bands)."""

    stored_shape: tuple[int, ...]  # three long; axes of length one are added or dropped
    axes: Axes
    dtype: np.dtype
    decoding: Decoding

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, cols, bands = (self.stored_shape[axis] for axis in self.axes)
        return rows, cols, bands

    @property
    def nbytes(self) -> int:
        return prod(self.stored_shape) * self.dtype.itemsize


@dataclass(frozen=True, eq=False)
class MappedSource:
    """An uncompressed C-ordered array that starts `start` bytes into a file."""

    path: Path
    start: int
    layout: Layout

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.layout.shape

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        # A map per read keeps pages from piling up in the process over a long flight line, and
        # finds a file that has shrunk before touching it would crash.
        with reading(self.path, "a cube"), self.path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if len(mapped) < self.start + self.layout.nbytes:
                raise ValueError("it has been cut short since it was opened")
        whole = np.ndarray(self.layout.stored_shape, self.layout.dtype, mapped, self.start)
        stored = whole.transpose(self.layout.axes)[rows, cols, bands]
        if not stored.size or _span(stored) <= _MOST_MAPPED or not hasattr(mmap, "MADV_WILLNEED"):
            return self.layout.decoding.apply(stored, bands)
        origin = whole.ctypes.data - self.start
        values = np.empty(stored.shape, np.float32)
        # Touching a page maps its neighbours too, up to the next row.
        touched = _span(stored[0]) if self.layout.axes[0] == 0 else stored[0].nbytes
        touched = max(touched, min(abs(stored.strides[0]), _SMALLEST_GAP))
        blocks = list(row_blocks(len(stored), touched, _MOST_MAPPED))
        _fetch(mapped, stored[blocks[0]], origin)
        for block, following in zip(blocks, [*blocks[1:], slice(0)], strict=True):
            _fetch(mapped, stored[following], origin)
            self.layout.decoding.apply(stored[block], bands, values[block])
            mapped.madvise(mmap.MADV_DONTNEED)
        return values


def _span(view: np.ndarray) -> int:
    low, high = byte_bounds(view)
    return high - low


def _fetch(mapped: mmap.mmap, view: np.ndarray, origin: int) -> None:
    """Ask the disk at once for just the scattered runs of `view`, in a map that starts at `origin`.

    Left to itself, the system reads them one by one, each with half a megabyte around it.
    """
    outer = int(np.argmax(np.abs(view.strides) * (np.array(view.shape) > 1)))
    runs = np.moveaxis(view, outer, 0)
    if view.size and abs(runs.strides[0]) > max(2 * _span(runs[0]), _SMALLEST_GAP):
        low, high = byte_bounds(runs[0])
        for at in range(len(runs)):
            start = low - origin + at * runs.strides[0]
            aligned = start - start % mmap.PAGESIZE
            mapped.madvise(mmap.MADV_WILLNEED, aligned, start - aligned + high - low)


@dataclass(frozen=True, eq=False)
class CalibratedSource:
    """Another source's bands in order of wavelength, and in W/m²/sr/µm."""

    stored: PixelSource
    order: np.ndarray  # the stored band behind each band
    factor: np.ndarray | None = None
    kelvin_at: np.ndarray | None = None  # wavelengths, where brightness temperatures are stored

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.stored.shape

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        wanted = self.order[bands]
        first, last = (int(wanted.min()), int(wanted.max())) if wanted.size else (0, -1)
        values = self.stored.read(rows, cols, slice(first, last + 1))
        if not np.array_equal(wanted, np.arange(first, last + 1)):
            values = values.take(wanted - first, axis=2)
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            if self.kelvin_at is not None:
                radiance = planck(self.kelvin_at[bands].astype(np.float32), values)
                return np.where(values > 0, radiance, np.float32(np.nan))
            if self.factor is not None:
                return values * self.factor[bands].astype(np.float32)
        return values


@dataclass(frozen=True, eq=False)
class LoadedSource:
    """An array that can only be read whole: once in each process, when it is first wanted."""

    load: Callable[[], np.ndarray]  # picklable
    layout: Layout

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.layout.shape

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return LoadedSource, (self.load, self.layout)

    @cached_property
    def _whole(self) -> np.ndarray:
        stored = self.load()
        if stored.size != prod(self.layout.stored_shape) or stored.dtype.kind not in "biuf":
            raise PlumelabError("The array is not the real-valued one that its file describes.")
        if stored.dtype.kind == "i" and self.layout.dtype.kind == "u":
            stored = stored.view(self.layout.dtype)
        return stored.reshape(self.layout.stored_shape).transpose(self.layout.axes)

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        return self.layout.decoding.apply(self._whole[rows, cols, bands], bands)


@dataclass(frozen=True, eq=False)
class StackedSource:
    """Sources of one band each, as the bands of one image."""

    planes: tuple[PixelSource, ...]

    @property
    def shape(self) -> tuple[int, int, int]:
        return *self.planes[0].shape[:2], len(self.planes)

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        planes = [plane.read(rows, cols, ALL) for plane in self.planes[bands]]
        return (
            np.concatenate(planes, axis=2) if planes else self.planes[0].read(rows, cols, slice(0))
        )


def forwards(spans: Sequence[slice], sizes: Sequence[int]) -> tuple[list[slice], tuple[slice, ...]]:
    """For libraries that only step forwards: explicit rising slices, and what turns them back."""
    ranges = [range(size)[span] for span, size in zip(spans, sizes, strict=True)]
    rising = [each if each.step > 0 else each[::-1] for each in ranges]
    return (
        [slice(each[0], each[-1] + 1, each.step) if each else slice(0, 0, 1) for each in rising],
        tuple(slice(None, None, 1 if each.step > 0 else -1) for each in ranges),
    )

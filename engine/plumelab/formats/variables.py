"""Named arrays in a container (HDF5, netCDF, MATLAB, NumPy), and the attributes they carry."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from plumelab.formats.reading import check_loadable, text_of
from plumelab.formats.sources import USUAL_FILL, Decoding, Layout, LoadedSource
from plumelab.model.cube import PixelSource

_MOST_SMALL_VALUES = 2**24
_NETCDF_FILL = float(np.float32(9.969209968386869e36))


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    stored_shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]  # in the stored order, while the container is open
    make_source: Callable[[Layout], PixelSource]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    dimensions: tuple[str, ...] = ()  # names, if it has them
    transposed: bool = False  # stored with its axes reversed, as by MATLAB and Fortran

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def numeric(self) -> bool:
        return self.dtype.kind in "biuf" and prod(self.stored_shape) > 0

    @property
    def kept_axes(self) -> list[int]:
        """The stored axes, less those of length one (such as time) beyond three."""
        kept = list(range(len(self.stored_shape)))
        for axis in [axis for axis in kept if self.stored_shape[axis] == 1]:
            if len(kept) > 3:
                kept.remove(axis)
        return kept

    @property
    def shape(self) -> tuple[int, ...]:
        """As its author sees it."""
        shape = tuple(self.stored_shape[axis] for axis in self.kept_axes)
        return shape[::-1] if self.transposed else shape

    @property
    def small(self) -> bool:
        return prod(self.stored_shape) <= _MOST_SMALL_VALUES

    def text(self, *keys: str) -> str:
        """The first of these attributes that it has."""
        return next((text_of(self.attributes[key]) for key in keys if key in self.attributes), "")

    def numbers(self, *keys: str) -> np.ndarray | None:
        for key in keys:
            if key in self.attributes:
                return numbers_in(self.attributes[key])
        return None

    def values(self) -> np.ndarray:
        """A small array's numbers, with its fill masked and its scale applied."""
        stored, decoding = np.asarray(self.load(), float), self._decoding(1)
        values = np.where(np.isin(stored, decoding.fills), np.nan, stored)
        values = values * (1 if decoding.gain is None else decoding.gain[0])
        values = values + (0 if decoding.offset is None else decoding.offset[0])
        return values.T if self.transposed else values

    def source(self, band_axis: int = 2) -> PixelSource:
        """Its values as an image. A two-dimensional array is one band."""
        shape = (*self.shape, 1)[:3]
        row_axis, col_axis = (axis for axis in range(3) if axis != band_axis)
        axes, decoding = (row_axis, col_axis, band_axis), self._decoding(shape[band_axis])
        if self.transposed:
            shape, axes = shape[::-1], (2 - row_axis, 2 - col_axis, 2 - band_axis)
        return self.make_source(Layout(shape, axes, self._true_dtype(), decoding))

    def _true_dtype(self) -> np.dtype:
        # Himawari products keep hundredths of a kelvin in 16 signed bits, which wrap at 327.67 K.
        wraps = "scaling" in self.attributes and self.short_name.startswith("tmpr_")
        unsigned = wraps or self.text("_Unsigned").lower() == "true"
        return np.dtype(self.dtype.str.replace("i", "u")) if unsigned else self.dtype

    def _decoding(self, bands: int) -> Decoding:
        def per_band(*keys: str) -> np.ndarray | None:
            if (values := self.numbers(*keys)) is None:
                return None
            if len(values) not in (1, bands):
                values = values[:1] if bands == 1 else np.array([])
            if not values.size or not np.isfinite(values).all():
                raise ValueError(f"the {keys[0]} of {self.name} does not suit its {bands} bands")
            return np.broadcast_to(values, bands)

        gain = per_band("scale_factor", "scaling")
        # NEON's Scale_Factor divides, where the CF convention's scale_factor multiplies.
        if (divisor := per_band("Scale_Factor")) is not None and divisor.all():
            gain = 1 / divisor
        fills = [
            fill
            for key in ("_FillValue", "missing_value", "Data_Ignore_Value", "data_ignore_value")
            if (listed := self.numbers(key)) is not None
            for fill in listed[:8].tolist()
        ]
        if self.dimensions and not fills and self.dtype.kind == "f":
            fills = [_NETCDF_FILL, USUAL_FILL]
        limits = self.numbers("valid_range")
        if limits is None or len(limits) != 2:
            low, high = self.numbers("valid_min"), self.numbers("valid_max")
            limits = np.array(
                [-np.inf if low is None else low[0], np.inf if high is None else high[0]]
            )
        if self._true_dtype() != self.dtype:
            turn = 2.0 ** (8 * self.dtype.itemsize)
            fills = [fill % turn for fill in fills]
            limits = np.where(np.isfinite(limits) & (limits < 0), limits + turn, limits)
        valid = (float(limits[0]), float(limits[1])) if np.isfinite(limits).any() else None
        return Decoding(tuple(fills), gain, per_band("add_offset"), valid)


@dataclass(frozen=True, eq=False)
class Container:
    path: Path
    variables: Sequence[Variable]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    bands_last: bool = False  # by the format's convention

    def named(self, name: str) -> list[Variable]:
        wanted = name.strip().strip("/")
        exact = [each for each in self.variables if each.name == wanted]
        return exact or [each for each in self.variables if each.short_name == wanted]

    def images(self, dimensions: int) -> list[Variable]:
        return [each for each in self.variables if each.numeric and len(each.shape) == dimensions]


def loaded_source(load: Callable[[], np.ndarray], layout: Layout) -> PixelSource:
    check_loadable(layout.nbytes)
    return LoadedSource(load, layout)


def numbers_in(value: Any) -> np.ndarray | None:
    """An attribute's numbers, whether it holds them as numbers or as text."""
    array = np.asarray(value)
    try:
        if array.dtype.kind not in "biuf":
            words = re.split(r"[\s,;{}\[\]]+", " ".join(map(text_of, array.ravel())))
            array = np.array([word for word in words if word])
        return array.astype(float).ravel() if array.size else None
    except ValueError:
        return None

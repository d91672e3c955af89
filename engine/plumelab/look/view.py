"""An image worked out from a cube, only where it is read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.model.cube import ALL, RADIANCE_UNIT, Cube, row_blocks
from plumelab.reports.plots import Map, stretch

Part = tuple[slice, slice]
Values = Callable[[Cube, Part], np.ndarray]
"""float32 (rows, cols, layers). Made with `partial`, so that a view can be sent to a worker."""

_BLOCK_VALUES = 2**20
_READ_SINGLY = 6  # bands; for more, one pass over whole spectra is quicker
_PARTS_KEPT, _KEPT_PIXELS = 4, range(2**10, 2**21)


@dataclass(frozen=True, eq=False)
class View:
    """(rows, cols, layers), NaN where there is no value. `view.read()` gives the whole array."""

    cube: Cube
    names: tuple[str, ...]  # one per layer
    quantity: str  # with its unit
    values: Values
    classes: tuple[str, ...] = ()  # of a class map, whose value n is `classes[n - 1]`

    def __repr__(self) -> str:
        return f"<View of {self.cube.name}: {self.quantity}, {' × '.join(map(str, self.shape))}>"

    @property
    def shape(self) -> tuple[int, int, int]:
        return *self.cube.shape[:2], len(self.names)

    def read(self, rows: slice = ALL, cols: slice = ALL, bands: slice = ALL) -> np.ndarray:
        return self.values(self.cube, (rows, cols))[..., bands]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.read(), dtype)

    def layers(self, *which: int) -> "View":
        """These layers alone, counted from 0."""
        check_indices(which, len(self.names), "layer")
        names = tuple(self.names[each] for each in which)
        return replace(self, names=names, values=partial(_chosen, self.values, list(which)))

    def on(self, cube: Cube) -> "View":
        """The same transform of another cube with the same bands."""
        if not np.array_equal(cube.bands.wavelength, self.cube.bands.wavelength):
            raise PlumelabError(f"{cube.name} does not have the bands of {self.cube.name}.")
        return replace(self, cube=cube)

    def minus(self, cube: Cube) -> "View":
        """Its change from the same view of another cube."""
        return replace(self, values=partial(_change, self.values, self.on(cube).cube), classes=())

    def remembering(self) -> "View":
        """Keeps the last few windows read, so that going through its layers reads nothing."""
        return replace(self, values=_Remembered(self.values))

    def figure(
        self, colours: str = "gray", clip: float = 1.0, levels: tuple[float, float] | None = None
    ) -> Map:
        """Three layers as red, green and blue, or else the first in a matplotlib colour table.

        The scale runs between `levels`, or leaves `clip` percent of the pixels beyond each end.
        """
        if len(self.names) == 3:
            planes = np.moveaxis(self.read(), 2, 0)
            scaled = [np.interp(each, levels or stretch(each, clip), (0, 1)) for each in planes]
            return Map(np.nan_to_num(np.dstack(scaled)), title=", ".join(self.names))
        values = self.layers(0).read()[..., 0]
        if self.classes:
            return Map(np.nan_to_num(values).astype(int), title=self.names[0], classes=self.classes)
        return Map(values, self.quantity, self.names[0], levels or stretch(values, clip), colours)

    def save(
        self,
        path: StrPath,
        *,
        overwrite: bool = False,
        inputs: Iterable[StrPath] = (),
        monitor: Monitor = SILENT,
    ) -> tuple[Path, ...]:
        """As GeoTIFF, ENVI or HDF5, by blocks and with the cube's georeference."""
        from plumelab.formats.cubes import write_cube
        from plumelab.formats.raster import Raster

        cube = self.cube
        synthetic = cube.synthetic or bool(cube.plumes)
        raster = Raster(self, self.names, cube.georeference, cube.files, synthetic=synthetic)
        kept = (*inputs, *cube.files)
        return write_cube(path, raster, overwrite=overwrite, inputs=kept, monitor=monitor)


def pixelwise(
    bands: Sequence[int] | slice, function: Callable[[np.ndarray], np.ndarray], layers: int = 1
) -> Values:
    """`function` takes (n, bands) spectra to (n, layers) values, and must not write to them."""
    return partial(_by_blocks, bands if isinstance(bands, slice) else list(bands), function, layers)


def value_unit(cube: Cube) -> str:
    return f"Radiance ({RADIANCE_UNIT})" if cube.thermal else cube.stored_unit or "Value"


def check_indices(indices: Sequence[int], count: int, noun: str) -> None:
    if not len(indices):
        raise PlumelabError(f"Choose at least one {noun}.")
    for index in indices:
        if not 0 <= index < count:
            raise PlumelabError(f"There is no {noun} {index}: there are {count}, counted from 0.")


def is_fill(spectra: np.ndarray) -> np.ndarray:
    """Of (..., bands) spectra: those with a gap, or with one value throughout."""
    with np.errstate(invalid="ignore", over="ignore"):
        fill = ~np.isfinite(spectra.sum(-1))
    suspect = (spectra[..., 0] == spectra[..., -1]) & (spectra.shape[-1] > 3)
    fill[suspect] |= (spectra[suspect] == spectra[suspect][:, :1]).all(-1)
    return fill


def _by_blocks(
    bands: list[int] | slice,
    function: Callable[[np.ndarray], np.ndarray],
    layers: int,
    cube: Cube,
    part: Part,
) -> np.ndarray:
    rows, cols = (range(size)[span] for size, span in zip(cube.shape, part, strict=False))
    count = len(range(cube.shape[2])[bands] if isinstance(bands, slice) else bands)
    values = np.empty((len(rows), len(cols), layers), np.float32)
    read = count if count <= _READ_SINGLY or isinstance(bands, slice) else cube.shape[2]
    for block in row_blocks(len(rows) * bool(cols), len(cols) * read, _BLOCK_VALUES):
        some = rows[block]
        window = slice(some.start, some[-1] + 1, some.step), part[1]
        if isinstance(bands, slice):
            spectra = cube.read(*window, bands)
        elif count <= _READ_SINGLY:
            spectra = np.dstack([cube.read(*window, slice(band, band + 1)) for band in bands])
        else:
            spectra = cube.read(*window)
            spectra = spectra if bands == list(range(read)) else spectra.take(bands, axis=2)
        with np.errstate(all="ignore"):
            values[block] = function(spectra.reshape(-1, count)).reshape(len(some), -1, layers)
    values[np.isinf(values)] = np.nan
    return values


def _chosen(values: Values, layers: list[int], cube: Cube, part: Part) -> np.ndarray:
    return values(cube, part).take(layers, axis=2)


def _change(values: Values, before: Cube, cube: Cube, part: Part) -> np.ndarray:
    return values(cube, part) - values(before, part)


class _Remembered:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._held: list[tuple[object, np.ndarray]] = []  # replaced whole, as threads share it

    def __reduce__(self) -> tuple[type, tuple[Values]]:
        return _Remembered, (self._values,)

    def __call__(self, cube: Cube, part: Part) -> np.ndarray:
        key = cube, part
        found = next((values for held, values in self._held if held == key), None)
        found = self._values(cube, part) if found is None else found
        if found.shape[0] * found.shape[1] in _KEPT_PIXELS:
            others = [each for each in self._held if each[0] != key]
            self._held = [(key, found), *others][:_PARTS_KEPT]
        return found

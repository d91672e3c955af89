"""A hyperspectral cube, read lazily."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from plumelab.core.errors import PlumelabError
from plumelab.core.files import file_stamp
from plumelab.model.bands import Bands, LineShape
from plumelab.model.plume import Plume

RADIANCE_UNIT = "W/m²/sr/µm"
IN_MEMORY = "cube in memory"
ALL = slice(None)
BLOCK_VALUES = 2**23


class PixelSource(Protocol):
    """Values on demand. A source backed by a file pickles as a reference, for the workers."""

    @property
    def shape(self) -> tuple[int, int, int]: ...

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        """float32 (rows, cols, bands), NaN where missing. It may be a view: never write to it."""
        ...


@dataclass(frozen=True, eq=False)
class ArraySource:
    values: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, cols, bands = self.values.shape
        return rows, cols, bands

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        return self.values[rows, cols, bands].astype(np.float32, copy=False)


Transform = tuple[float, float, float, float, float, float]


class Geolocation(msgspec.Struct, frozen=True):
    """How far a swath's pixels lie from where its affine transform puts them."""

    rows: tuple[int, ...]  # those between are interpolated
    cols: tuple[int, ...]
    offsets: bytes  # (2, rows, cols) little-endian float32 of x and y, deflated


class Georeference(msgspec.Struct, frozen=True, omit_defaults=True):
    """x = a·col + b·row + c and y = d·col + e·row + f, from the image's top-left corner.

    Unless it `is_affine`, that is only the nearest fit: `formats.position` places pixels.
    """

    transform: Transform
    crs: str = ""  # WKT or "EPSG:n"; empty where unknown
    envi_map_info: tuple[str, ...] = ()  # kept word for word, for exported ENVI headers
    control_points: tuple[tuple[float, float, float, float], ...] = ()  # row, col, x, y
    geolocation: Geolocation | None = None

    @property
    def is_affine(self) -> bool:
        return not (self.control_points or self.geolocation)

    def cropped(self, top: int, left: int) -> "Georeference":
        """The position of the part that starts at this row and column."""
        a, b, c, d, e, f = self.transform
        points = tuple((row - top, col - left, x, y) for row, col, x, y in self.control_points)
        if grid := self.geolocation:
            rows, cols = (row - top for row in grid.rows), (col - left for col in grid.cols)
            grid = Geolocation(tuple(rows), tuple(cols), grid.offsets)
        transform = a, b, c + a * left + b * top, d, e, f + d * left + e * top
        return Georeference(transform, self.crs, (), points, grid)


class OpenOptions(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Answers to what a file leaves open. Each is a command-line option of the same name."""

    array: str | None = None  # the dataset or variable that holds the spectra
    band_axis: int | None = None
    wavelengths: str | None = None  # "FIRST:LAST", or a text file with one centre per band
    wavelength_unit: str | None = None  # "um", "nm" or "cm-1"
    radiance_unit: str | None = None
    line_shape: LineShape | None = None


@dataclass(frozen=True, eq=False)
class Cube:
    """Thermal cubes are in W/m²/sr/µm whatever their file holds; others keep their own scale."""

    source: PixelSource
    bands: Bands
    thermal: bool = True
    stored_unit: str = RADIANCE_UNIT
    bad_bands: tuple[int, ...] = ()  # marked by the file or the user; left out of every analysis
    georeference: Georeference | None = None
    notes: tuple[str, ...] = ()  # what was inferred or assumed in reading it
    files: tuple[Path, ...] = ()  # everything it is read from, the one to reopen first
    options: OpenOptions = field(default_factory=OpenOptions)
    plumes: tuple[Plume, ...] = ()  # embedded since the file was read
    synthetic: bool = False  # simulated, or holding simulated plumes
    stamps: dict[Path, tuple[int, int] | None] = field(
        default_factory=dict
    )  # of `files`, as opened

    def __post_init__(self) -> None:
        stamps = {path: self.stamps.get(path) or file_stamp(path) for path in self.files}
        object.__setattr__(self, "stamps", stamps)

    def __repr__(self) -> str:
        rows, cols, _ = self.shape
        facts = [f"{rows} × {cols} pixels", self.bands.describe()]
        facts += [RADIANCE_UNIT if self.thermal else "not thermal radiance"]
        facts += ["georeferenced"] * bool(self.georeference) + ["simulated"] * self.synthetic
        return f"<Cube{f' {self.name}' if self.files else ''}: {', '.join(facts)}>"

    def changed_files(self) -> list[Path]:
        return [path for path, stamp in self.stamps.items() if file_stamp(path) != stamp]

    def require_unchanged(self) -> None:
        """Pixels are read on demand, so a rewritten file would give a mixture of two cubes."""
        if changed := self.changed_files():
            raise PlumelabError(f"{changed[0]} has changed since it was opened. Open it again.")

    @classmethod
    def from_array(
        cls,
        radiance: ArrayLike,
        wavelength: ArrayLike,
        fwhm: ArrayLike | None = None,
        *,
        line_shape: LineShape | None = None,
        thermal: bool = True,
    ) -> "Cube":
        """Wrap (rows, cols, bands) values in W/m²/sr/µm, with ascending wavelengths in µm.

        `plumelab.as_cube` takes other units and axis orders.
        """
        if hasattr(radiance, "mask"):  # as netCDF4 and rasterio give
            radiance = np.ma.asarray(radiance, np.float32).filled(np.nan)
        values, bands = np.asarray(radiance), Bands.from_centres(wavelength, fwhm, line_shape)
        if values.ndim != 3 or values.shape[2] != len(bands) or not values.size:
            raise PlumelabError(
                f"Expected values of shape (rows, columns, {len(bands)}), not {values.shape}."
            )
        return cls(ArraySource(values), bands, thermal, RADIANCE_UNIT if thermal else "")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.source.shape

    @property
    def name(self) -> str:
        return self.files[0].name if self.files else IN_MEMORY

    def read(self, rows: slice = ALL, cols: slice = ALL, bands: slice = ALL) -> np.ndarray:
        return self.source.read(rows, cols, bands)

    def band(self, index: int) -> np.ndarray:
        return self.read(bands=_only(index))[..., 0]

    def spectrum(self, row: int, col: int) -> np.ndarray:
        return self.read(_only(row), _only(col))[0, 0]

    def sample(self, pixels: int) -> np.ndarray:
        """About `pixels` spectra, (n, bands), from rows spread evenly over the image."""
        rows, cols, bands = self.shape
        col_step = -(-cols // pixels)
        row_step = -(-rows * cols // (pixels * col_step))
        return self.read(slice(0, rows, row_step), slice(0, cols, col_step)).reshape(-1, bands)


def _only(index: int) -> slice:
    return slice(index, index + 1 or None)


def row_blocks(rows: int, values_per_row: int, block_values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Split `rows` into runs of about `block_values` values."""
    step = max(1, block_values // max(1, values_per_row))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))

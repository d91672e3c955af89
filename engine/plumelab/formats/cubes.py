"""Opening any cube: its pixels, its bands in µm and its radiance in W/m²/sr/µm."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats import unit_inference as inference
from plumelab.formats.cube_units import settle_axis_unit, settle_radiance_unit
from plumelab.formats.envi import envi_paths, write_envi
from plumelab.formats.given_wavelengths import with_given_wavelengths
from plumelab.formats.raster import Raster
from plumelab.formats.rasters import open_raster
from plumelab.formats.sources import CalibratedSource
from plumelab.formats.units import (
    KELVIN,
    RADIANCE_UNITS,
    WAVELENGTH_UNITS,
    other_axis_unit,
    to_microns,
)
from plumelab.model.bands import SINC_WIDTH, Bands, LineShape
from plumelab.model.cube import RADIANCE_UNIT, Cube, Georeference, OpenOptions

__all__ = [
    "RADIANCE_UNITS",
    "WAVELENGTH_UNITS",
    "cube_paths",
    "open_cube",
    "position_caveat",
    "write_cube",
]

_HDF5_SUFFIXES, _TIFF_SUFFIXES = (".h5", ".hdf5"), (".tif", ".tiff")
_LONGEST_METRES = 3e-5  # CF netCDF gives wavelengths in metres


def open_cube(path: StrPath, options: OpenOptions | None = None, **option_changes: Any) -> Cube:
    """Open a cube lazily. `ChoiceNeeded` names the option that settles what the file does not."""
    options = msgspec.structs.replace(options or OpenOptions(), **option_changes)
    return cube_of(open_raster(path, options), options, path)


def cube_of(raster: Raster, options: OpenOptions, path: StrPath) -> Cube:
    """Settle a raster's bands and units. `path` is what messages call it."""
    if options.wavelengths:
        raster, options = with_given_wavelengths(raster, options)
    if raster.centres is None:
        raise ChoiceNeeded(
            f"{path} does not give the wavelengths of its {raster.shape[2]} bands. "
            "Give them as FIRST:LAST, or as a text file with one centre per band.",
            "wavelengths",
        )
    centres, notes = raster.centres, list(raster.notes)
    if len(centres) != raster.shape[2]:
        raise ChoiceNeeded(
            f"{path} has {raster.shape[2]} bands, but {len(centres)} wavelengths are listed.",
            "wavelengths",
        )
    if not ((centres > 1e-9) & (centres < 1e9)).all():
        raise ChoiceNeeded(f"{path} lists wavelengths that are not positive.", "wavelengths")
    other = None if options.wavelength_unit else other_axis_unit(raster.axis_unit, centres)
    if centres.max() < _LONGEST_METRES:
        notes.append(
            f"Wavelengths {centres.min():g} to {centres.max():g} are taken to be in metres."
        )
        other = 1e6, "um"
    if other:
        widths = None if raster.widths is None else other[0] * raster.widths
        raster, centres = replace(raster, widths=widths, axis_unit=other[1]), other[0] * centres

    @cache
    def typical() -> np.ndarray:
        spectrum = inference.typical_spectrum(raster.source)
        spectrum[list(raster.bad_bands)] = np.nan
        return spectrum

    axis_unit = settle_axis_unit(raster, centres, typical, options, notes)
    wavelength = to_microns(centres, axis_unit)
    unit = settle_radiance_unit(raster, wavelength, typical, axis_unit, options, notes)

    order = np.argsort(wavelength, kind="stable")
    line_shape = options.line_shape or raster.line_shape
    bands = Bands.from_centres(
        wavelength[order],
        _widths(raster, centres, wavelength, order, line_shape, notes),
        line_shape,
    )
    source = raster.source
    if unit and unit.name == KELVIN:
        source = CalibratedSource(source, order, kelvin_at=bands.wavelength)
    elif unit and unit.name != RADIANCE_UNIT:
        source = CalibratedSource(source, order, unit.factor(bands.wavelength))
    elif (np.diff(order) != 1).any():
        source = CalibratedSource(source, order)
    return Cube(
        source,
        bands,
        thermal=unit is not None,
        stored_unit=unit.name if unit else raster.value_unit,
        bad_bands=tuple(np.flatnonzero(np.isin(order, raster.bad_bands)).tolist()),
        georeference=raster.georeference,
        notes=tuple(notes),
        files=raster.files,
        options=options,
        synthetic=raster.synthetic,
    )


def cube_paths(path: StrPath) -> tuple[Path, ...]:
    """The files that `write_cube(path, ...)` writes."""
    suffix = Path(path).suffix.lower()
    if suffix in (*_HDF5_SUFFIXES, *_TIFF_SUFFIXES):
        return (Path(path),)
    if suffix in (".hdr", ".img", ".dat", ".bil"):
        return envi_paths(path)
    raise PlumelabError(
        f"Cannot tell which format to write from the name {path}: "
        "end it in .h5 (HDF5), .hdr (ENVI) or .tif (GeoTIFF)."
    )


def position_caveat(path: StrPath, place: Georeference | None) -> str:
    """What to tell the user if the format of `path` cannot hold this position as it is."""
    suffix = Path(path).suffix.lower()
    if not place or suffix in _HDF5_SUFFIXES:
        return ""
    from plumelab.formats.map_info import faithful_map_info
    from plumelab.formats.position import is_on_earth

    if place.geolocation:
        return (
            "Each pixel's position is written as a lattice of control points, which other programs "
            "can follow only roughly (best with gdalwarp -tps). HDF5 keeps it exactly."
        )
    if suffix in _TIFF_SUFFIXES or faithful_map_info(place):
        return ""
    unheld = "ENVI's “map info” cannot hold this grid, so its position is"
    if not is_on_earth(place):
        return f"{unheld} only approximate. GeoTIFF keeps it as it is."
    return "" if place.control_points else f"{unheld} written as “geo points”."


def write_cube(
    path: StrPath,
    cube: Cube | Raster,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> tuple[Path, ...]:
    """Write HDF5, ENVI or GeoTIFF, as the suffix says, and return the files written."""
    suffix = cube_paths(path)[0].suffix.lower()
    if suffix in _HDF5_SUFFIXES:
        from plumelab.formats.hdf5_cube import write_hdf5_cube

        return write_hdf5_cube(path, cube, overwrite=overwrite, inputs=inputs, monitor=monitor)
    if suffix in _TIFF_SUFFIXES:
        from plumelab.formats.geotiff import write_geotiff

        return write_geotiff(path, cube, overwrite=overwrite, inputs=inputs, monitor=monitor)
    return write_envi(path, cube, overwrite=overwrite, inputs=inputs, monitor=monitor)


def _widths(
    raster: Raster,
    centres: np.ndarray,
    wavelength: np.ndarray,
    order: np.ndarray,
    line_shape: LineShape | None,
    notes: list[str],
) -> np.ndarray | None:
    """Band widths in µm: Δλ/λ is the same in every unit."""
    widths, times = raster.widths, f"{SINC_WIDTH:.1f} times " if line_shape == "sinc" else ""
    assumed = f"each band is {times}as wide as the band spacing."
    if widths is None:
        notes.append(f"The file gives no band widths: {assumed}")
        return None
    if len(widths) in (1, len(centres)) and ((widths > 1e-9 * centres) & (widths < centres)).all():
        return (widths * (wavelength / centres))[order]
    notes.append(
        f"The file's {len(widths)} band widths do not suit its {len(centres)} wavelengths: "
        f"{assumed}"
    )
    return None

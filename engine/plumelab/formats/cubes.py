"""Opening any cube: its pixels, its bands in µm and its radiance in W/m²/sr/µm."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from plumelab.errors import ChoiceNeeded, PlumelabError
from plumelab.files import StrPath
from plumelab.formats import unit_inference as inference
from plumelab.formats.envi import envi_paths, write_envi
from plumelab.formats.given_wavelengths import with_given_wavelengths
from plumelab.formats.raster import Raster
from plumelab.formats.rasters import open_raster
from plumelab.formats.sources import CalibratedSource
from plumelab.formats.units import (
    KELVIN,
    NOT_RADIANCE,
    RADIANCE_UNITS,
    WAVELENGTH_UNITS,
    RadianceUnit,
    axis_unit_in,
    radiance_unit_in,
    to_microns,
)
from plumelab.runs.monitor import SILENT, Monitor
from plumelab.scene.bands import Bands
from plumelab.scene.cube import RADIANCE_UNIT, Cube, OpenOptions

__all__ = [
    "RADIANCE_UNITS",
    "WAVELENGTH_UNITS",
    "cube_paths",
    "open_cube",
    "write_cube",
    "write_envi",
]

_HDF5_SUFFIXES, _TIFF_SUFFIXES = (".h5", ".hdf5"), (".tif", ".tiff")
_NOT_RADIANCE = re.compile(r"^(none|1|%)$|unitless|reflect|emissiv|absorb|transmitt", re.IGNORECASE)


def open_cube(path: StrPath, options: OpenOptions | None = None, **option_changes: Any) -> Cube:
    """Open a cube lazily. `ChoiceNeeded` names the option that settles what the file does not."""
    options = msgspec.structs.replace(options or OpenOptions(), **option_changes)
    raster = open_raster(path, options)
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

    spectrum = inference.typical_spectrum(raster.source)
    spectrum[list(raster.bad_bands)] = np.nan
    axis_unit = _axis_unit(raster, centres, spectrum, options, notes)
    wavelength = to_microns(centres, axis_unit)
    unit = _radiance_unit(raster, wavelength, spectrum, axis_unit, options, notes)

    order = np.argsort(wavelength, kind="stable")
    bands = Bands.from_centres(
        wavelength[order], _widths(raster, centres, wavelength, order, notes)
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


def _axis_unit(
    raster: Raster,
    centres: np.ndarray,
    spectrum: np.ndarray,
    options: OpenOptions,
    notes: list[str],
) -> str:
    if options.wavelength_unit:
        if given := axis_unit_in(options.wavelength_unit):
            return given
        raise PlumelabError(
            f"{options.wavelength_unit!r} is not a wavelength unit; use um, nm or cm-1."
        )
    stated, small = axis_unit_in(raster.axis_unit), centres.max() < 100
    if stated and (raster.settled or (stated == "um") == small):
        return stated
    span = f"{centres.min():g} to {centres.max():g}"
    lit = spectrum > 0
    if small:
        unit, reason = "um", "their size"
    elif centres.min() > 4500:
        unit, reason = "nm", "their size"
    elif inference.follows_planck(1e4 / centres[lit], spectrum[lit], True):
        unit, reason = "cm-1", "the Planck curve that the values follow"
    elif centres.min() < 550 and centres.max() < 2600:
        unit, reason = "nm", "their range"
    elif inference.follows_planck(centres[lit] / 1000, spectrum[lit], False):
        unit, reason = "nm", "the Planck curve that the values follow"
    else:
        raise ChoiceNeeded(
            f"The wavelengths of {raster.name}, {span}, could be in nm or in cm⁻¹.",
            "wavelength_unit",
            ("nm", "cm-1"),
        )
    despite = f", though the file says {WAVELENGTH_UNITS[stated]}" if stated else ""
    notes.append(
        f"Wavelengths {span} are taken to be in {WAVELENGTH_UNITS[unit]} from {reason}{despite}."
    )
    return unit


def _radiance_unit(
    raster: Raster,
    wavelength: np.ndarray,
    spectrum: np.ndarray,
    axis_unit: str,
    options: OpenOptions,
    notes: list[str],
) -> RadianceUnit | None:
    """The unit of the stored values, or None if they are not thermal radiance."""
    if options.radiance_unit:
        given = radiance_unit_in(options.radiance_unit)
        if given or options.radiance_unit.lower() == NOT_RADIANCE:
            return given
        raise PlumelabError(
            f"{options.radiance_unit!r} is not a radiance unit. Use one such as "
            f"{', '.join(RADIANCE_UNITS)}, or {NOT_RADIANCE}."
        )
    stated = radiance_unit_in(raster.value_unit)
    if not inference.thermal_bands(wavelength).any():
        notes.append("Not thermal radiance: there is no band in the thermal infrared.")
        return None
    if not stated and _NOT_RADIANCE.search(raster.value_unit):
        notes.append(f"Not thermal radiance: the file gives its unit as “{raster.value_unit}”.")
        return None
    if stated and raster.settled:
        return stated
    wavelength, spectrum = wavelength[spectrum > 0], spectrum[spectrum > 0]
    judged = inference.thermal_bands(wavelength)
    if not judged.any():
        if not stated:
            notes.append(f"No positive values were found to tell the unit by: {RADIANCE_UNIT}.")
        return stated or RADIANCE_UNITS[RADIANCE_UNIT]
    wavelength, spectrum = wavelength[judged], spectrum[judged]
    readings = inference.ranked_readings(wavelength, spectrum, axis_unit == "cm-1")
    best = readings[0] if readings else None
    if stated:
        as_stated = inference.read_as(stated, wavelength, spectrum)
        if best and not 170 < as_stated.kelvin < 700 and best.cost < as_stated.cost:
            raise ChoiceNeeded(
                f"{raster.name} says it is in {stated.name}, which makes the scene "
                f"{as_stated.kelvin:.0f} K; {best.unit.name} would make it {best.kelvin:.0f} K.",
                "radiance_unit",
                (best.unit.name, stated.name),
            )
        return stated
    if not best:
        notes.append(
            "Not thermal radiance: no known unit gives a plausible brightness temperature. "
            "If it is radiance, name the unit with --radiance-unit."
        )
        return None
    notes.append(
        f"The unit is taken to be {best.unit.name}, which gives a brightness temperature of "
        f"{best.kelvin:.0f} ± {best.kelvin * best.unevenness:.1f} K across the bands."
    )
    notes += [
        f"{other.unit.name} fits nearly as well, at {other.kelvin:.0f} K: check the unit."
        for other in readings[1:]
    ]
    return best.unit


def _widths(
    raster: Raster, centres: np.ndarray, wavelength: np.ndarray, order: np.ndarray, notes: list[str]
) -> np.ndarray | None:
    """Band widths in µm: Δλ/λ is the same in every unit."""
    widths = raster.widths
    if widths is None:
        notes.append("The file gives no band widths: each band is as wide as the band spacing.")
        return None
    if len(widths) in (1, len(centres)) and ((widths > 1e-9 * centres) & (widths < centres)).all():
        return (widths * (wavelength / centres))[order]
    notes.append(
        f"The file's {len(widths)} band widths do not suit its {len(centres)} wavelengths: "
        "each band is as wide as the band spacing."
    )
    return None

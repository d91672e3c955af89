"""Cubes and maps as xarray objects, with the conventions of CF netCDF and rioxarray."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from plumelab.core.errors import PlumelabError, optional_module
from plumelab.formats.position import WGS84, to_map
from plumelab.model.cube import RADIANCE_UNIT, Cube, Georeference
from plumelab.model.findings import MAP_UNITS
from plumelab.model.gas_lookup import gas_index
from plumelab.reports import summary
from plumelab.results.result import Result

_MOST_VALUES = 2**28  # in one variable
_PLACE = ("y", "x")


def cube_array(cube: Cube) -> Any:
    """The whole cube in memory, as a (y, x, wavelength) `xarray.DataArray`."""
    xarray, bands = optional_module("xarray"), cube.bands
    good = ~np.isin(np.arange(len(bands)), cube.bad_bands)
    coordinates = _position(cube.georeference, cube.shape) | {
        "wavelength": ("wavelength", bands.wavelength, {"units": "um"}),
        "fwhm": ("wavelength", bands.fwhm, {"units": "um"}),
        "good_wavelengths": ("wavelength", good),
    }
    about: dict[str, Any] = {"units": RADIANCE_UNIT if cube.thermal else "none"}
    about |= {"line_shape": bands.line_shape} if bands.line_shape else {}
    about |= {"synthetic": 1} if cube.synthetic else {}
    name = "radiance" if cube.thermal else "values"
    # A copy, since what a cube reads may be a view of its own pixels.
    return xarray.DataArray(
        np.array(cube.read()), coordinates, (*_PLACE, "wavelength"), name, about
    )


def result_dataset(result: Result, gases: Iterable[str] | None = None) -> Any:
    """A result's maps as an `xarray.Dataset` on (y, x, gas), for `gases` or all that were sought.

    Numbers are NaN where a pixel was not analysed, so that a gap never reads as zero gas.
    """
    xarray, chosen = optional_module("xarray"), _chosen(result, gases)
    names, analysed = [result.chemicals[index] for index in chosen], result.analysed
    if analysed.size * len(chosen) > _MOST_VALUES:
        raise PlumelabError(
            f"Maps of {len(chosen)} gases on {analysed.size:,} pixels are too large to hold "
            "whole. Name the ones you want with `gases=`."
        )
    limits = result.negatives().limits
    variables: dict[str, Any] = {
        "analysed": (_PLACE, analysed),
        "alarm": (_PLACE, result.alarms()),
        "detection_limit": ("gas", [limits.get(n, np.nan) for n in names], {"units": "ppm m"}),
    }
    for name, unit in MAP_UNITS.items():
        if (layers := getattr(result, name)) is None:
            continue
        per_gas = name != "scores" or summary.names_gases(result)
        values = np.empty((*analysed.shape, len(chosen) if per_gas else 1), layers.dtype)
        for place, index in enumerate(chosen if per_gas else [0]):
            values[..., place] = layers.plane(index)
        if values.dtype.kind == "f":
            values[~analysed] = np.nan
        about = {"units": unit} if unit else {}
        variables[name] = ((*_PLACE, "gas"), values, about) if per_gas else (_PLACE, values[..., 0])
    if result.plume_id is not None:
        variables["plume_id"] = _PLACE, result.plume_id
    if result.thermal_contrast is not None:
        variables["thermal_contrast"] = _PLACE, result.thermal_contrast, {"units": "K"}
    coordinates = _position(result.provenance.georeference, analysed.shape) | {"gas": names}
    about = {"method": result.settings.method, "summary": summary.result_summary(result)}
    return xarray.Dataset(variables, coordinates, about)


def _chosen(result: Result, gases: Iterable[str] | None) -> list[int]:
    if gases is None:
        return [at for at, name in enumerate(result.chemicals) if name not in result.not_searched]
    wanted = [gases] if isinstance(gases, str) else gases
    return [gas_index(name, result.chemicals, result.not_searched) for name in wanted]


def _position(place: Georeference | None, shape: tuple[int, ...]) -> dict[str, Any]:
    """Map coordinates of the pixel centres: two-dimensional where the grid is rotated."""
    if place is None:
        return {}
    if not place.is_affine:
        x, y = to_map(place, *np.ogrid[: shape[0], : shape[1]])
        names = ("longitude", "latitude") if place.crs == WGS84 else ("xc", "yc")
        about = {"crs_wkt": place.crs} if place.crs else {}
        return {"spatial_ref": ((), 0, about), names[0]: (_PLACE, x), names[1]: (_PLACE, y)}
    a, b, c, d, e, f = place.transform
    rows, cols = np.arange(shape[0]) + 0.5, np.arange(shape[1]) + 0.5
    about = {"GeoTransform": " ".join(str(float(each)) for each in (c, a, b, f, d, e))}
    reference = {"spatial_ref": ((), 0, about | ({"crs_wkt": place.crs} if place.crs else {}))}
    if not (b or d):
        return reference | {"y": e * rows + f, "x": a * cols + c}
    return reference | {
        "xc": (_PLACE, a * cols + b * rows[:, None] + c),
        "yc": (_PLACE, d * cols + e * rows[:, None] + f),
    }

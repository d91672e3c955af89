"""`plumelab info`: what a cube holds, and what was inferred in reading it."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from plumelab.core.errors import ChoiceNeeded
from plumelab.formats.rasters import open_raster
from plumelab.formats.unit_inference import sample_patches, thermal_bands
from plumelab.model.cube import RADIANCE_UNIT, Cube
from plumelab.physics.planck import brightness_temperature
from plumelab_app.cli import inputs


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("cube", metavar="CUBE")
    parser.add_argument("--json", action="store_true", help="print it for a script to read")
    inputs.add_cube_options(parser)


def run(arguments: Namespace) -> None:
    try:
        cube = inputs.cube_from(arguments, arguments.cube)
    except ChoiceNeeded as choice:
        if choice.option not in ("array", "band_axis") and not arguments.json:
            print(_size(open_raster(arguments.cube, inputs.options_from(arguments)).shape))
        raise
    facts = _facts(cube)
    print(json.dumps(facts, indent=2) if arguments.json else "\n".join(_lines(cube, facts)))


def _facts(cube: Cube) -> dict[str, Any]:
    wavelength, place = cube.bands.wavelength, cube.georeference
    kelvin = None
    if cube.thermal:
        judged = np.setdiff1d(np.flatnonzero(thermal_bands(wavelength)), cube.bad_bands)
        sample = brightness_temperature(wavelength[judged], sample_patches(cube.source)[:, judged])
        if (known := sample[np.isfinite(sample)]).size:
            kelvin = np.percentile(known, (1, 50, 99)).round(1).tolist()
    return {
        "files": list(map(str, cube.files)),
        **dict(zip(("rows", "columns", "bands"), cube.shape, strict=True)),
        "wavelength": wavelength.tolist(),
        "fwhm": cube.bands.fwhm.tolist(),
        "line_shape": cube.bands.line_shape,
        "thermal": cube.thermal,
        "stored_unit": cube.stored_unit,
        "brightness_temperature": kelvin,
        "bad_bands": list(cube.bad_bands),
        "transform": place and place.transform,
        "crs": place and place.crs,
        "synthetic": cube.synthetic,
        "notes": list(cube.notes),
    }


def _size(shape: tuple[int, int, int]) -> str:
    return f"Size         {shape[0]} rows × {shape[1]} columns × {shape[2]} bands"


def _lines(cube: Cube, facts: dict[str, Any]) -> list[str]:
    wavelength, wavenumber = cube.bands.wavelength, cube.bands.wavenumber
    lines = [
        *(f"File         {path}" for path in cube.files),
        _size(cube.shape),
        f"Wavelengths  {wavelength[0]:.4g} to {wavelength[-1]:.4g} µm "
        f"({wavenumber[0]:.0f} to {wavenumber[-1]:.0f} cm⁻¹)",
        f"Band width   {np.median(cube.bands.fwhm):.3g} µm (median, at half maximum)",
        f"Line shape   {cube.bands.line_shape or 'not stated; taken as gaussian'}",
    ]
    if not cube.thermal:
        lines.append("Values       not thermal radiance; kept on the file's own scale")
    else:
        converted = "" if cube.stored_unit == RADIANCE_UNIT else f", converted to {RADIANCE_UNIT}"
        lines.append(f"Values       thermal radiance, stored in {cube.stored_unit}{converted}")
    if kelvin := facts["brightness_temperature"]:
        lines.append(
            f"Brightness   {kelvin[1]} K ({kelvin[0]} to {kelvin[2]} K in 98% of a sample)"
        )
    if cube.bad_bands:
        listed = ", ".join(f"{wavelength[band]:.4g}" for band in cube.bad_bands[:12])
        more = ", …" if len(cube.bad_bands) > 12 else ""
        lines.append(f"Bad bands    {len(cube.bad_bands)}, left out: {listed}{more} µm")
    if place := cube.georeference:
        from plumelab.formats.position import pixel_size, system_name, to_map

        left, top = to_map(place, -0.5, -0.5)
        position = f"corner at {left:.10g}, {top:.10g} in {system_name(place)}"
        if size := pixel_size(place, cube.shape[0] / 2, cube.shape[1] / 2):
            position += f"; pixel {size[0]:.4g} × {size[1]:.4g} m"
        lines.append(f"Position     {position}")
    if cube.synthetic:
        lines.append("Synthetic    simulated in whole or in part")
    return [*lines, *(f"Note         {note}" for note in cube.notes)]

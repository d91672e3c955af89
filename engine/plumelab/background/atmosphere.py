"""Choosing the atmosphere: estimated from the scene, a stock curve, none, or the user's own."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from plumelab.background.survey import survey
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.cube import Cube
from plumelab.physics.atmosphere import stock_atmosphere, uniform_air
from plumelab.physics.response import Response, covered_bands

NAMED_ATMOSPHERES = ("scene", "stock", "none")


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenAtmosphere(Atmosphere):
    """An atmosphere that remembers how it was asked for, so that a replay can ask again."""

    choice: str
    given_temperature: float | None
    cube_files: tuple[Path, ...]


def portable_atmosphere(source: StrPath) -> str:
    """The same choice from any working folder."""
    return str(source if source in NAMED_ATMOSPHERES else Path(source).absolute())


def resolve_atmosphere(
    cube: Cube, source: StrPath = "scene", air_temperature: float | None = None
) -> ChosenAtmosphere:
    """The atmosphere on all the cube's bands.

    `source` is "scene", "stock", "none" or a file of transmittances. Whichever it is, the air's
    temperature comes from the scene unless it is given.
    """
    require_thermal(cube, "An atmosphere can be estimated only for")
    if air_temperature is not None and not 100 <= air_temperature <= 2000:
        raise PlumelabError(f"The air temperature is in kelvin; {air_temperature:g} cannot be.")
    return ChosenAtmosphere(
        **vars(_resolved(cube, source, air_temperature)),
        choice=portable_atmosphere(source),
        given_temperature=None if air_temperature is None else float(air_temperature),
        cube_files=cube.files,
    )


def _resolved(cube: Cube, source: StrPath, air_temperature: float | None) -> Atmosphere:
    bands, seen = cube.bands, survey(cube)
    if source == "scene":
        estimate = seen.atmosphere(air_temperature)
        passed = np.interp(bands.wavelength, bands.wavelength[seen.good], estimate.transmittance)
        atmosphere = uniform_air(bands, passed, estimate.air_temperature, estimate.source)
        atmosphere.path_radiance[seen.good] = estimate.path_radiance
        return replace(atmosphere, air_error=estimate.air_error)
    air = air_temperature or seen.atmosphere().air_temperature
    if source == "stock":
        return stock_atmosphere(bands, air)
    if source == "none":
        return uniform_air(bands, np.ones(len(bands)), air, "none: perfectly clear air")
    passed = _supplied_transmittance(Path(source), bands, seen.good)
    return uniform_air(bands, passed, air, f"supplied in {Path(source).name}")


def require_thermal(cube: Cube, purpose: str) -> None:
    if not cube.thermal:
        raise PlumelabError(
            f"{purpose} thermal radiance, and {cube.name} was not read as that. If it is, "
            "name its unit with --radiance-unit."
        )


def _supplied_transmittance(path: Path, bands: Bands, good: np.ndarray) -> np.ndarray:
    from plumelab.formats.transmittance import read_transmittance

    if not path.is_file():
        raise PlumelabError(
            f"The atmosphere {str(path)!r} is neither a file nor one of: "
            f"{', '.join(NAMED_ATMOSPHERES)}."
        )
    wavenumber, curve = read_transmittance(path)
    # A curve with a value at each band's centre is already averaged, and need reach no further.
    listed = 1e4 / wavenumber[::-1]
    if len(listed) == len(bands) and (np.abs(listed - bands.wavelength) < bands.fwhm / 10).all():
        return np.array(curve[::-1], float)
    missed = bands.wavelength[good][~covered_bands(wavenumber, bands)[good]]
    if missed.size:
        raise PlumelabError(
            f"{path} runs from {listed[0]:.2f} to {listed[-1]:.2f} µm and does not cover "
            f"{missed.size} of the cube's bands, between {missed[0]:.2f} and {missed[-1]:.2f} µm."
        )
    response = Response.of(bands)
    return np.clip(response.resample(wavenumber, curve) @ response.weights, 0, 1)

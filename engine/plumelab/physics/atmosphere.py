"""Atmospheres of one temperature, on a sensor's bands."""

from collections.abc import Sequence

import numpy as np

from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.signature import Signature
from plumelab.model.synonyms import known_gas
from plumelab.physics.air import AMBIENT_METHANE, air_depth
from plumelab.physics.planck import planck
from plumelab.physics.response import Response

_AMBIENT_PPM = {"CH4": AMBIENT_METHANE, "N2O": 0.33}


def stock_atmosphere(
    bands: Bands, air_temperature: float = 290.0, path_km: float = 1.0
) -> Atmosphere:
    """A level path through modelled humid air, for side views, where none can be estimated."""
    response = Response.of(bands, step=0.5)
    passed = np.clip(np.exp(-path_km * air_depth(response.wavenumber)) @ response.weights, 0, 1)
    return uniform_air(bands, passed, air_temperature, f"stock curve, modelled for {path_km:g} km")


def ambient_amounts(
    signatures: Sequence[Signature], bands: Bands, air: Atmosphere | None
) -> np.ndarray:
    """ppm·m of each gas in the air itself, along a path whose length is read from `air`.

    The air's own methane has already taken the light at the centres of methane's lines, so a
    plume of it absorbs less than a band's mean transmittance would suggest.
    """
    gases = (known_gas(each.cas or each.name) for each in signatures)
    ppm = np.array(
        [
            _AMBIENT_PPM.get(gas.formula, 0.0) * each.quantitative if gas else 0.0
            for each, gas in zip(signatures, gases, strict=True)
        ]
    )
    if air is None or not ppm.any():
        return np.zeros(len(signatures))
    seen, per_km = (
        -np.log(np.maximum(each.transmittance, 0.05)) for each in (air, stock_atmosphere(bands))
    )
    return 1000 * np.median(seen / per_km) * ppm


def uniform_air(bands: Bands, passed: np.ndarray, kelvin: float, source: str) -> Atmosphere:
    return Atmosphere(passed, (1 - passed) * planck(bands.wavelength, kelvin), kelvin, source)

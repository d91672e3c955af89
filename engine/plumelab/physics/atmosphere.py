"""Atmospheres of one temperature, on a sensor's bands."""

import numpy as np

from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.physics.air import air_depth
from plumelab.physics.planck import planck
from plumelab.physics.response import Response


def stock_atmosphere(
    bands: Bands, air_temperature: float = 290.0, path_km: float = 1.0
) -> Atmosphere:
    """A level path through modelled humid air, for side views, where none can be estimated."""
    response = Response.of(bands, step=0.5)
    passed = np.clip(np.exp(-path_km * air_depth(response.wavenumber)) @ response.weights, 0, 1)
    return uniform_air(bands, passed, air_temperature, f"stock curve, modelled for {path_km:g} km")


def uniform_air(bands: Bands, passed: np.ndarray, kelvin: float, source: str) -> Atmosphere:
    return Atmosphere(passed, (1 - passed) * planck(bands.wavelength, kelvin), kelvin, source)

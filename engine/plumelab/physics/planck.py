"""Planck's law (equation 1.2), with wavelength in µm and radiance in W/m²/sr/µm."""

import numpy as np
from numpy.typing import ArrayLike

FIRST_CONSTANT = 1.191042972e8  # 2hc², W·µm⁴/m²/sr
SECOND_CONSTANT = 14387.76877  # hc/k, µm·K


def planck(wavelength: ArrayLike, kelvin: ArrayLike) -> np.ndarray:
    microns = np.asarray(wavelength)
    with np.errstate(over="ignore"):
        return FIRST_CONSTANT / microns**5 / np.expm1(SECOND_CONSTANT / (microns * kelvin))


def brightness_temperature(wavelength: ArrayLike, radiance: ArrayLike) -> np.ndarray:
    """The temperature of a black body this bright; NaN where the radiance is not positive."""
    microns, values = np.asarray(wavelength), np.asarray(radiance)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        kelvin = SECOND_CONSTANT / microns / np.log1p(FIRST_CONSTANT / microns**5 / values)
    return np.where(values > 0, kelvin, np.nan)

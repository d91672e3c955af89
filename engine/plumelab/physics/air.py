"""A coarse model of humid mid-latitude air near the ground, from 7 to 14 µm.

It has the right features in the right places, and is no substitute for a radiative-transfer code.
"""

from functools import cache
from itertools import pairwise

import numpy as np

from plumelab.physics.planck import planck
from plumelab.physics.starter import bell, starter_signatures

AMBIENT_METHANE = 1.9  # ppm
_LAPSE_RATE = 6.5  # kelvin per km
_CLOUD_HEIGHT = 2.0  # km
_LAYER_HEIGHTS = (0.0, 0.1, 0.4, 1.0, _CLOUD_HEIGHT, 4.0, 7.0, 11.0)

# Clusters of water lines: cm⁻¹, and optical depth per km at the peak when 2.5 cm⁻¹ wide.
_WATER_LINES = {
    745: 0.9, 755: 0.4, 776: 0.5, 784: 0.5, 798: 0.9, 803: 0.3, 814: 0.15, 827: 0.15, 840: 0.1,
    852: 0.45, 871: 0.12, 887: 0.12, 908: 0.18, 922: 0.08, 948: 0.1, 976: 0.06, 1014: 0.1,
    1066: 0.15, 1075: 0.08, 1091: 0.1, 1106: 0.25, 1111: 0.15, 1121: 0.2, 1136: 0.5, 1149: 0.25,
    1165: 0.3, 1174: 0.9, 1187: 0.8, 1198: 0.5, 1212: 0.9, 1218: 0.8, 1225: 1.0, 1244: 1.8,
    1260: 2.5, 1270: 3.5, 1287: 3.0, 1314: 6.0,
}  # fmt: skip


def air_depth(wavenumber: np.ndarray, *, methane_lines: bool = True) -> np.ndarray:
    """Optical depth of one kilometre at each wavenumber (cm⁻¹).

    Without `methane_lines` methane is one smooth peak, as it is in scenes with no field effects.
    """
    known = np.clip(wavenumber, 600, 1500)
    carbon_dioxide = 40 * bell(known, 667, 62) + 0.2 * bell(known, 792, 2.5)
    methane = methane_depth(known) if methane_lines else 0.6 * bell(known, 1304, 8)
    return water_depth(known) + carbon_dioxide + methane + 0.02 * _ozone(known)


def water_depth(wavenumber: np.ndarray) -> np.ndarray:
    """The part of `air_depth` that changes with humidity."""
    known = np.clip(wavenumber, 600, 1500)
    continuum = 0.045 + 0.22 * np.exp((750 - known) / 130)
    water_band = 0.35 * np.exp((known - 1250) / 38)
    lines = sum(depth * bell(known, centre, 2.5) for centre, depth in _WATER_LINES.items())
    return continuum + water_band + lines


def methane_depth(wavenumber: np.ndarray) -> np.ndarray:
    """The starter library's methane in one kilometre of air.

    It is averaged over each step of `wavenumber`, up to 2 cm⁻¹, so that no line is missed.
    """
    known, area = _methane_area()
    step = np.clip(np.abs(np.gradient(wavenumber)), 1e-3, 2) if np.size(wavenumber) > 1 else 1e-3
    low, high = (np.interp(wavenumber + side * step / 2, known, area) for side in (-1, 1))
    return 1000 * AMBIENT_METHANE * (high - low) / step


@cache
def _methane_area() -> tuple[np.ndarray, np.ndarray]:
    """Wavenumbers, and the absorption per ppm·m integrated up to each."""
    methane = next(each for each in starter_signatures() if each.name == "Methane")
    step = methane.wavenumber[1] - methane.wavenumber[0]
    return methane.wavenumber + step / 2, np.cumsum(methane.absorption) * step


def sky_radiance(
    wavenumber: np.ndarray, air_temperature: float, air_masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(air masses, wavenumbers) radiance of a clear sky, and of a low cloud, from the ground.

    The air cools by 6.5 K a kilometre. Water thins with a scale height of 2 km and the other
    gases with one of 8 km; ozone lies above them.
    """
    microns, water = 1e4 / wavenumber, water_depth(wavenumber)
    dry = air_depth(wavenumber) - water
    passed, clear, cloud = np.ones(1), np.zeros(1), np.zeros(1)
    for base, top in pairwise(_LAYER_HEIGHTS):
        if base == _CLOUD_HEIGHT:
            cloud = clear + passed * planck(microns, air_temperature - _LAPSE_RATE * base)
        depth = -2 * water * np.expm1(-top / 2) - 8 * dry * np.expm1(-top / 8)
        nearer, passed = passed, np.exp(-np.minimum(np.outer(air_masses, depth), 50))
        kelvin = air_temperature - _LAPSE_RATE * (base + top) / 2
        clear = clear + (nearer - passed) * planck(microns, kelvin)
    ozone = -np.expm1(-np.outer(air_masses, _ozone(wavenumber)))
    return clear + passed * ozone * planck(microns, 0.78 * air_temperature), cloud


def sky_emissivity(wavenumber: np.ndarray, *, methane_lines: bool = True) -> np.ndarray:
    """Downwelling radiance from a clear sky, as a share of a black body at the air temperature."""
    depth = air_depth(wavenumber, methane_lines=methane_lines)
    return -0.92 * np.expm1(-2.6 * depth - 0.3 * _ozone(wavenumber))


def _ozone(wavenumber: np.ndarray) -> np.ndarray:
    return bell(wavenumber, 1028, 34) + bell(wavenumber, 1055, 16)

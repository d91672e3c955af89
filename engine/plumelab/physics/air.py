"""A coarse model of humid mid-latitude air near the ground, from 7 to 14 µm.

It has the right features in the right places, and is no substitute for a radiative-transfer code.
"""

import numpy as np

from plumelab.physics.starter import bell

# Clusters of water lines: cm⁻¹, and optical depth per km at the peak when 2.5 cm⁻¹ wide.
_WATER_LINES = {
    745: 0.9, 755: 0.4, 776: 0.5, 784: 0.5, 798: 0.9, 803: 0.3, 814: 0.15, 827: 0.15, 840: 0.1,
    852: 0.45, 871: 0.12, 887: 0.12, 908: 0.18, 922: 0.08, 948: 0.1, 976: 0.06, 1014: 0.1,
    1066: 0.15, 1075: 0.08, 1091: 0.1, 1106: 0.25, 1111: 0.15, 1121: 0.2, 1136: 0.5, 1149: 0.25,
    1165: 0.3, 1174: 0.9, 1187: 0.8, 1198: 0.5, 1212: 0.9, 1218: 0.8, 1225: 1.0, 1244: 1.8,
    1260: 2.5, 1270: 3.5, 1287: 3.0, 1314: 6.0,
}  # fmt: skip


def air_depth(wavenumber: np.ndarray) -> np.ndarray:
    """Optical depth of one kilometre at each wavenumber (cm⁻¹)."""
    known = np.clip(wavenumber, 600, 1500)
    continuum = 0.045 + 0.22 * np.exp((750 - known) / 130)
    water_band = 0.35 * np.exp((known - 1250) / 38)
    lines = sum(depth * bell(known, centre, 2.5) for centre, depth in _WATER_LINES.items())
    carbon_dioxide = 40 * bell(known, 667, 62) + 0.2 * bell(known, 792, 2.5)
    methane = 0.6 * bell(known, 1304, 8)
    return continuum + water_band + lines + carbon_dioxide + methane + 0.02 * _ozone(known)


def sky_emissivity(wavenumber: np.ndarray) -> np.ndarray:
    """Downwelling radiance from a clear sky, as a share of a black body at the air temperature."""
    return -0.92 * np.expm1(-2.6 * air_depth(wavenumber) - 0.3 * _ozone(wavenumber))


def _ozone(wavenumber: np.ndarray) -> np.ndarray:
    return bell(wavenumber, 1028, 34) + bell(wavenumber, 1055, 16)

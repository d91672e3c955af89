"""The air between the ground and the sensor."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Atmosphere:
    """Per band: radiance at the sensor = transmittance × radiance at the ground + path radiance."""

    transmittance: np.ndarray
    path_radiance: np.ndarray  # W/m²/sr/µm; (1 − transmittance)·B(air) where the air is uniform
    air_temperature: float  # kelvin
    source: str  # for people, such as "estimated from the scene"
    air_error: float = 1.5  # K, the standard deviation of `air_temperature`

    def __getitem__(self, bands: np.ndarray | slice) -> "Atmosphere":
        passed, path = self.transmittance[bands], self.path_radiance[bands]
        return Atmosphere(passed, path, self.air_temperature, self.source, self.air_error)

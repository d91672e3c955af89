"""What embedding needs to know of a cube, taken once from a sample of its pixels."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from plumelab.background.in_scene import estimate_atmosphere
from plumelab.background.statistics import Background, background_of
from plumelab.background.usable import UsableData
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.cube import Cube


@dataclass(eq=False)
class Survey:
    bands: Bands
    good: np.ndarray  # indices of the bands an analysis would use
    pixels: np.ndarray  # (n, good bands) valid spectra

    def __post_init__(self) -> None:
        self._atmospheres: dict[float | None, Atmosphere] = {}

    def atmosphere(self, air_temperature: float | None = None) -> Atmosphere:
        """The in-scene estimate, on the good bands."""
        if air_temperature not in self._atmospheres:
            estimate = estimate_atmosphere(self.pixels, self.bands[self.good], air_temperature)
            self._atmospheres[air_temperature] = estimate
        return self._atmospheres[air_temperature]

    @cached_property
    def background(self) -> Background:
        return background_of(self.pixels)

    @cached_property
    def noise(self) -> np.ndarray:
        """The sensor's standard deviation in every band; zero where it cannot be told."""
        if len(self.pixels) < 2 * len(self.good) or len(self.good) < 3:
            return np.zeros(len(self.bands))
        deviation = sensor_noise(self.pixels)
        return np.interp(self.bands.wavelength, self.bands.wavelength[self.good], deviation)


def sensor_noise(pixels: np.ndarray) -> np.ndarray:
    """Each band's independent noise, by factor analysis of (n, bands) spectra with n > bands.

    What the other bands cannot predict is a first estimate, too large by the noise in that
    prediction. Removing the scene's few strong modes, and allowing for the share of each band's
    noise that goes with them, corrects it.
    """
    count, bands = pixels.shape
    covariance = np.cov(pixels, rowvar=False, dtype=float)
    covariance += 1e-13 * covariance.trace() * np.eye(bands) + 1e-30 * np.eye(bands)
    unpredicted = (count - 1) / (count - bands) / np.diag(np.linalg.inv(covariance))
    variance = unpredicted
    noise_edge = 1.1 * (1 + np.sqrt(bands / count)) ** 2  # Marchenko and Pastur's, with a margin
    for _ in range(4):
        scale = np.sqrt(variance)
        power, modes = np.linalg.eigh(covariance / np.outer(scale, scale))
        strong = power > noise_edge
        leverage = modes[:, strong] ** 2 @ (1 - 1 / power[strong])
        variance = unpredicted * np.maximum(1 - leverage, 0.25)
    return np.sqrt(variance)


_surveys: WeakKeyDictionary[Cube, Survey] = WeakKeyDictionary()


def survey(cube: Cube, data: UsableData | None = None) -> Survey:
    """Remembered for as long as the cube lives, so that following a drag costs nothing.

    A caller that already has the cube's `data` spares its being sampled again.
    """
    if cube not in _surveys:
        data = data or UsableData(cube)
        _surveys[cube] = Survey(cube.bands, data.band_index, data.survey)
    return _surveys[cube]

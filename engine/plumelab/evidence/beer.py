"""Beer's law: what a plume of given gases, amounts and temperature does to the radiance.

    signal = (1 − exp(−Σ amount·absorption)) × (source − ground)          (equation 1.9)

The exponential is taken at library resolution and then averaged over each band. `ground` is the
plume-free radiance at the sensor, and `source` is what an opaque plume would look like there.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.physics.beer import BandAverage
from plumelab.physics.planck import planck
from plumelab.physics.response import Response
from plumelab.scene.atmosphere import Atmosphere
from plumelab.scene.bands import Bands
from plumelab.scene.signature import Signature

# Measured baselines dip below zero, and a large amount must not turn that into a light source.
_DEPTH_RANGE = (np.float32(-0.5), np.float32(60))
SHAPE_DEPTHS = (0.2, 2.5, 10.0)  # optical depths in a gas's strongest band
_KELVIN = np.geomspace(100, 3000, 1000)


class Spread(NamedTuple):
    """How the amount varies among averaged pixels: the mean of a curve is not the curve's value
    at the mean. Each `share` of the pixels holds `level` times the nominal amount."""

    levels: np.ndarray
    shares: np.ndarray


UNIFORM = Spread(np.ones(1, np.float32), np.ones(1, np.float32))


class BeerModel:
    """A library on one sensor's bands. Gases are indices into it, and amounts are in ppm·m.

    Without an atmosphere the cube is not thermal, and a "temperature" is then just the source's
    radiance, the same in every band.
    """

    def __init__(
        self,
        signatures: Sequence[Signature],
        bands: Bands,
        atmosphere: Atmosphere | None,
        rival: Atmosphere | None = None,
    ) -> None:
        response = Response.of(bands)
        self.bands, self.atmosphere = bands, atmosphere
        self.rival = rival
        """Another account of the air, to show how wrong `atmosphere` may be."""
        self._fine = response.absorption(signatures).astype(np.float32)
        self._averaged = BandAverage(response)
        offsets = np.float32((1e4 / response.wavenumber[:, None] - bands.wavelength) / bands.fwhm)
        weights = response.weights.astype(np.float32)
        changes = np.float32(8 * np.log(2)) * weights * np.array([offsets, offsets**2])
        self._changed = [
            BandAverage(response, change - weights * change.sum(0)) for change in changes
        ]
        self.thin = self._averaged(self._fine).astype(float)
        """(chemicals, bands): the share absorbed per ppm·m of a thin plume."""

    def source(self, temperature: float | np.ndarray) -> np.ndarray:
        """(..., bands) radiance of an opaque plume, as seen through the air."""
        kelvin = np.asarray(temperature, float)[..., None]
        if self.atmosphere is None:
            return kelvin * np.ones(len(self.bands))
        air = self.atmosphere
        return air.transmittance * planck(self.bands.wavelength, kelvin) + air.path_radiance

    def source_slope(self, temperature: float) -> np.ndarray:
        """The source's change per kelvin."""
        cooler, warmer = self.source(np.array([temperature - 0.5, temperature + 0.5]))
        return warmer - cooler

    def apparent_temperature(self, band_mean: np.ndarray | float) -> np.ndarray:
        """The temperature of a plume that would vanish against this mean radiance over bands."""
        return np.asarray(np.interp(band_mean, self._mean_sources, _KELVIN))

    @cached_property
    def _mean_sources(self) -> np.ndarray:
        return self.source(_KELVIN).mean(1)

    def peak_depth(self, gases: Sequence[int], amounts: np.ndarray) -> float:
        """A mixture's optical depth in its strongest band."""
        return float((amounts @ self.thin[list(gases)]).max())

    def absorbed(self, gases: Sequence[int], amounts: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(levels, bands): 1 − transmittance, for each multiple of the amounts."""
        return self._averaged(-np.expm1(-self._depths(gases, amounts, levels)))

    def absorbed_alone(self, amounts: np.ndarray) -> np.ndarray:
        """(chemicals, bands): 1 − transmittance of each gas by itself."""
        depths = np.clip(self._fine * amounts[:, None].astype(np.float32), *_DEPTH_RANGE)
        return self._averaged(-np.expm1(-depths))

    @cached_property
    def shapes(self) -> np.ndarray:
        """(3 × chemicals, bands): each gas thin, then thick and very thick, as peaks flatten."""
        unit = 1 / np.abs(self.thin).max(1)
        return np.vstack([self.absorbed_alone(unit * depth) for depth in SHAPE_DEPTHS])

    def linearised(
        self,
        gases: Sequence[int],
        amounts: np.ndarray,
        spread: Spread,
        along: Sequence[int] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The share absorbed, (bands,), and its change per ppm·m of each gas in `along`, or in
        the whole library: (gases, bands)."""
        lost = -np.expm1(-self._depths(gases, amounts, spread.levels))
        remaining = (spread.shares * spread.levels) @ (1 - lost)
        directions = self._fine if along is None else self._fine[list(along)]
        both = self._averaged(np.vstack([spread.shares @ lost, directions * remaining]))
        return both[0], both[1:]

    def response_errors(
        self, gases: Sequence[int], amounts: np.ndarray, spread: Spread
    ) -> np.ndarray:
        """(2, bands): the change in the share absorbed if every band's centre moved by its width,
        and if every width grew by a factor of e."""
        lost = spread.shares @ -np.expm1(-self._depths(gases, amounts, spread.levels))
        return np.vstack([changed(lost[None]) for changed in self._changed])

    def _depths(self, gases: Sequence[int], amounts: np.ndarray, levels: np.ndarray) -> np.ndarray:
        depth = amounts.astype(np.float32) @ self._fine[list(gases)]
        return np.clip(levels.astype(np.float32)[:, None] * depth, *_DEPTH_RANGE)

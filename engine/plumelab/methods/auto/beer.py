"""Beer's law: what a plume of given gases, amounts and temperature does to the radiance.

    signal = (1 − exp(−Σ amount·absorption)) × (source − ground)          (equation 1.9)

The exponential is taken at library resolution and then averaged over each band. `ground` is the
plume-free radiance at the sensor, and `source` is what an opaque plume would look like there.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.screening import SHAPE_DEPTHS
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.signature import Signature
from plumelab.physics.atmosphere import ambient_amounts
from plumelab.physics.beer import BandAverage
from plumelab.physics.planck import planck
from plumelab.physics.response import Response

# Measured baselines dip below zero, and a large amount must not turn that into a light source.
_DEPTH_RANGE = (np.float32(-0.5), np.float32(60))
CENTRE_ERROR, WIDTH_ERROR = 0.15, 0.1  # of a band's width: smile, and calibration
_PATH_ERROR = 0.4  # relative, since the path is read from water's lines and humidity varies
_LINE_REACH, _UNRESOLVED = 1.0, 2.0  # cm⁻¹; and the structure within that, over that seen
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
        covered: np.ndarray | None = None,
        rival: Atmosphere | None = None,
    ) -> None:
        response, other_shape = _responses(bands)
        self.bands, self.atmosphere = bands, atmosphere
        self.covered = np.ones((len(signatures), len(bands)), bool) if covered is None else covered
        """(chemicals, bands): where each signature was measured."""
        self.names = [each.name for each in signatures]
        self.uncertainty = np.array([each.uncertainty for each in signatures])
        self.rival = rival
        """Another account of the air, to show how wrong `atmosphere` may be."""
        self._fine = response.absorption(signatures).astype(np.float32)
        air_depth = np.maximum(
            np.float32(ambient_amounts(signatures, bands, atmosphere)) @ self._fine, 0
        )
        weights = (response.weights + other_shape) * np.exp(-air_depth)[:, None]
        weights = (weights / weights.sum(0)).astype(np.float32)
        self._line_reach = max(round(_LINE_REACH / float(np.diff(response.wavenumber[:2])[0])), 1)
        self._averaged = BandAverage(response, weights)
        self._changed = [
            BandAverage(response, change - weights * change.sum(0))
            for change in _weight_errors(response, bands, weights, other_shape, air_depth)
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
        """(k, bands): the change in the share absorbed, for one standard deviation of each error
        in the bands' responses and the lines' widths. The bands' centres and widths come first."""
        depths = self._depths(gases, amounts, spread.levels)
        lost = spread.shares @ -np.expm1(-depths)
        # Where a signature is jagged, its lines are narrower than it shows, and saturate sooner.
        around = (np.roll(depths, self._line_reach, 1) + np.roll(depths, -self._line_reach, 1)) / 2
        hidden = np.minimum(_UNRESOLVED * np.abs(depths - around), np.abs(depths))
        passed = (np.exp(hidden - depths) + np.exp(-hidden - depths)) / 2
        # A pixel that seems to hold little may be partly filled with much.
        fullest = -np.expm1(-depths[spread.levels.argmax()])
        filled = fullest * (lost @ fullest) / (fullest @ fullest + 1e-30)
        others = self._averaged(np.array([spread.shares @ (1 - passed), filled]) - lost)
        return np.vstack([*(changed(lost[None]) for changed in self._changed), others])

    def _depths(self, gases: Sequence[int], amounts: np.ndarray, levels: np.ndarray) -> np.ndarray:
        depth = amounts.astype(np.float32) @ self._fine[list(gases)]
        return np.clip(levels.astype(np.float32)[:, None] * depth, *_DEPTH_RANGE)


def _responses(bands: Bands) -> tuple[Response, np.ndarray | float]:
    """The bands' response, and half the way from its weights to another line shape's.

    Bands that are even in wavenumber come from an interferometer. Unless its line shape is stated,
    that lies anywhere between a bare sinc and, with apodisation, a Gaussian.
    """
    steps = -np.diff(bands.wavenumber)
    even = len(steps) > 2 and np.ptp(np.quantile(steps, [0.1, 0.8])) < 0.02 * np.median(steps)
    if bands.line_shape or not even:
        return Response.of(bands), 0.0
    sinc, gaussian = Response.of(replace(bands, line_shape="sinc")), Response.of(bands)
    smooth = np.column_stack(
        [np.interp(sinc.wavenumber, gaussian.wavenumber, each, 0, 0) for each in gaussian.weights.T]
    )
    return sinc, (smooth / smooth.sum(0) - sinc.weights) / 2


def _weight_errors(
    response: Response,
    bands: Bands,
    weights: np.ndarray,
    other_shape: np.ndarray | float,
    air_depth: np.ndarray,
) -> list[np.ndarray]:
    """One standard deviation of each way in which the (fine, bands) weights may be wrong."""
    step = response.wavenumber[1] - response.wavenumber[0]
    apart = np.float32(response.wavenumber[:, None] - bands.wavenumber)
    seen = np.exp(-air_depth)[:, None]
    slope = np.gradient(weights / seen, step, axis=0) * seen
    width = np.float32(bands.wavenumber * bands.fwhm / bands.wavelength)
    errors = [CENTRE_ERROR * width * slope, -WIDTH_ERROR * apart * slope]
    errors += [np.float32(other_shape)] * bool(np.ndim(other_shape))
    return errors + [-_PATH_ERROR * air_depth[:, None] * weights] * bool(air_depth.any())

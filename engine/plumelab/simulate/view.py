"""The light that reaches a sensor from ground, sky, air and plumes, formed at fine resolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from plumelab.model.bands import Bands
from plumelab.model.cube import row_blocks
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.physics.air import air_depth, sky_emissivity, sky_radiance, water_depth
from plumelab.physics.beer import BandAverage
from plumelab.physics.planck import planck
from plumelab.physics.response import Response
from plumelab.simulate.field_effects import Effect
from plumelab.simulate.regions import plume_kelvin
from plumelab.simulate.terrain import patchiness
from plumelab.simulate.town import Ground

_STEP = 0.125  # cm⁻¹, which resolves methane's lines
_SCAN_ANGLE = np.radians(28)  # at the edge of the swath
_HUMIDITY_SPREAD = 0.05
_SMILE = 0.2  # band widths, from the middle of the swath to its edge
_SKY_SHARE = 0.42  # of a side view's rows
_TOP_ELEVATION = np.radians(14)
_FARTHEST = 8.0  # the range of the horizon, relative to the nearest ground
_OPAQUE = 40.0  # optical depth; any more would only bring in subnormal numbers, which are slow


@dataclass(frozen=True, eq=False)
class SensorView:
    """A pixel's radiance is B(air) + τ·(shares @ sources), where τ depends on its own air.

    Per-pixel arrays are flat. Sources are what lies behind the air, less B(air).
    """

    response: Response
    air_temperature: float
    sources: np.ndarray  # (sources, fine)
    shares: np.ndarray  # (pixels, sources)
    path_km: float  # to the plumes, in the middle of the swath
    slant: np.ndarray  # each pixel's path to the plumes, relative to that
    distance: np.ndarray  # and its path to what is behind them
    humidity: np.ndarray  # relative excess of water
    smile: np.ndarray  # shift of the band centres, in band widths
    averages: list[BandAverage]  # the band means, and their terms in powers of `smile`

    def radiance(self) -> np.ndarray:
        """(pixels, bands) without plumes.

        It is smooth in the path and the humidity, so the fine-resolution work is done at a few
        values of each, not once per pixel.
        """
        span = np.log(self.distance)
        ranges, by_range = _interpolation(span, 2 + int(2 * np.ptp(span)))
        humidities, by_humidity = _interpolation(self.humidity, 2)
        glow = self._glow(self.air_temperature)[None]
        total = self._on_bands(glow, self.smile)
        for (at, distance), (level, humidity) in product(enumerate(ranges), enumerate(humidities)):
            passed = self._passed(np.exp([distance]), np.array([humidity]))
            weight = by_range[:, at] * by_humidity[:, level]
            for power, average in enumerate(self.averages):
                seen = self.shares @ average(passed * self.sources)
                seen *= (weight * self.smile**power)[:, None]
                total += seen
        return total

    def add_plumes(
        self, radiance: np.ndarray, library: Library, plumes: Sequence[Plume], weights: np.ndarray
    ) -> None:
        """`weights` is (plumes, pixels). A later plume lies nearer the sensor."""
        depths = [
            np.array(list(plume.chemicals.values()), np.float32)
            @ self.response.absorption([library[name] for name in plume.chemicals]).clip(0)
            for plume in plumes
        ]
        covered = np.flatnonzero(weights.any(0))
        covered = covered[np.argsort(weights[:, covered].argmax(0), kind="stable")]
        air_glow = self._glow(self.air_temperature)
        for block in row_blocks(len(covered), len(air_glow), 2**18):
            pixels = covered[block]
            humidity = self.humidity[pixels]
            near = far = self._passed(self.slant[pixels], humidity)
            if self.distance is not self.slant:
                far = self._passed(self.distance[pixels], humidity)
            seen = bare = far * (self.shares[pixels] @ self.sources)
            for plume, depth, share in zip(plumes, depths, weights[:, pixels], strict=True):
                if share.any():
                    kelvin = plume_kelvin(plume, share if plume.source_temperature else share[:1])
                    opaque = near * (self._glow(kelvin[:, None]) - air_glow)
                    seen = opaque + _transmittance(share, depth) * (seen - opaque)
            radiance[pixels] += self._on_bands(seen - bare, self.smile[pixels])

    def _glow(self, kelvin: np.ndarray | float) -> np.ndarray:
        return planck((1e4 / self.response.wavenumber).astype(np.float32), np.float32(kelvin))

    @cached_property
    def _depths(self) -> np.ndarray:
        wavenumber = self.response.wavenumber
        return self.path_km * np.array([air_depth(wavenumber), water_depth(wavenumber)])

    def _passed(self, distance: np.ndarray, humidity: np.ndarray) -> np.ndarray:
        return _transmittance(np.column_stack([distance, distance * humidity]), self._depths)

    def _on_bands(self, curves: np.ndarray, smile: np.ndarray) -> np.ndarray:
        terms = [average(curves) * smile[:, None] ** n for n, average in enumerate(self.averages)]
        return sum(terms[1:], terms[0])


def view_of(
    random: np.random.Generator,
    ground: Ground,
    bands: Bands,
    effects: frozenset[Effect],
    ground_temperature: float,
    air_temperature: float,
    path_km: float,
) -> SensorView:
    shape, response = ground.kelvin.shape, Response.of(bands, _STEP)
    weather, skyline = random.spawn(2)
    sources, shares = _ground_sources(ground, response, ground_temperature, air_temperature)
    across = np.tile(np.linspace(-1, 1, shape[1], dtype=np.float32), shape[0])
    slant, humidity, smile = np.ones_like(across), np.zeros_like(across), np.zeros_like(across)
    if "uneven_air" in effects:
        slant = 1 / np.cos(_SCAN_ANGLE * across)
        humidity = _HUMIDITY_SPREAD * patchiness(weather, shape, 4).ravel()
    distance = slant
    if "horizon" in effects:
        sky, sky_shares, recession = _sky(skyline, shape, response, air_temperature)
        shares = np.hstack([shares * (1 - sky_shares.sum(1, keepdims=True)), sky_shares])
        sources, distance = np.vstack([sources, sky]), slant * recession
    slopes = [response.weights]
    if "smile" in effects:
        smile = _SMILE * (across**2 - 1 / 3)
        slopes += _shift_terms(response, bands)
    sources = sources - planck(1e4 / response.wavenumber, air_temperature)
    return SensorView(
        response,
        air_temperature,
        sources.astype(np.float32),
        shares.astype(np.float32, copy=False),
        path_km,
        slant,
        distance,
        humidity,
        smile,
        [BandAverage(response, weights) for weights in slopes],
    )


def _ground_sources(
    ground: Ground, response: Response, nominal: float, air_temperature: float
) -> tuple[np.ndarray, np.ndarray]:
    """What leaves each material at a few temperatures, and each pixel's share of those."""
    wavenumber, microns = response.wavenumber, 1e4 / response.wavenumber
    kelvin, by_kelvin = _interpolation(ground.kelvin.ravel(), 3)
    emissivity = np.array([material.emissivity(wavenumber) for material in ground.materials])
    sky = sky_emissivity(wavenumber) * planck(microns, air_temperature)
    leaving = sky + emissivity * (planck(microns, nominal + kelvin[:, None, None]) - sky)
    shares = by_kelvin[..., None] * ground.shares.reshape(len(by_kelvin), 1, -1)
    return leaving.reshape(-1, len(microns)), shares.reshape(len(shares), -1)


def _sky(
    random: np.random.Generator, shape: tuple[int, ...], response: Response, air_temperature: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Clear and cloudy sky at a few elevations, each pixel's share of those, and its range."""
    rows, cols = shape
    height = 1 - np.arange(rows)[:, None] / (_SKY_SHARE * rows)  # 0 at the horizon, 1 at the top
    hills = 0.07 * np.abs(patchiness(random, (1, cols), 3) + 1)
    in_sky = (height > hills).ravel()
    # The Earth's curvature keeps the air mass at the horizon below 40.
    masses = 1 / (np.sin(_TOP_ELEVATION * np.maximum(height, 0)) + 1 / 38)
    nodes, by_mass = _interpolation(np.repeat(np.log(masses), cols), 6)
    # Perspective flattens the clouds.
    cloud = np.clip(1.2 * patchiness(random, (3 * rows, cols), 2.6)[::3] - 0.5, 0, 1).reshape(-1, 1)
    shares = in_sky[:, None] * np.hstack([by_mass * (1 - cloud), by_mass * cloud])
    nearness = np.repeat(np.maximum(-height, 0) * _SKY_SHARE / (1 - _SKY_SHARE), cols)
    recession = np.where(in_sky, 1, _FARTHEST / (1 + (_FARTHEST - 1) * nearness))
    sky = sky_radiance(response.wavenumber, air_temperature, np.exp(nodes))
    return np.vstack(sky), shares.astype(np.float32), recession


def _shift_terms(response: Response, bands: Bands) -> list[np.ndarray]:
    """Taylor terms of the weights as each band moves to longer wavelengths, per band width."""
    step = response.wavenumber[1] - response.wavenumber[0]
    steps_per_width = bands.wavenumber * bands.fwhm / bands.wavelength / step
    first = np.gradient(response.weights, axis=0) * steps_per_width
    second = np.gradient(first, axis=0) * steps_per_width / 2
    return [term - response.weights * term.sum(0) for term in (first, second)]


def _interpolation(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Chebyshev nodes that span (n,) values, and (n, nodes) weights that interpolate from them."""
    middle, reach = (float(values.max()) + float(values.min())) / 2, float(np.ptp(values)) / 2
    nodes = np.polynomial.chebyshev.chebpts1(count if reach else 1)
    powers = np.vander((values - middle) / (reach or 1), len(nodes))
    return middle + reach * nodes, (powers @ np.linalg.inv(np.vander(nodes))).astype(np.float32)


def _transmittance(amounts: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """(n, fine) from (n, absorbers) amounts and (absorbers, fine) depths; one may be flat."""
    amounts = amounts.reshape(len(amounts), -1).astype(np.float32)
    exponent = np.dot(amounts, -np.atleast_2d(depths).astype(np.float32))
    return np.exp(np.maximum(exponent, -_OPAQUE, out=exponent), out=exponent)

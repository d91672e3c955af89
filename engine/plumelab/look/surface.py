"""The ground's temperature and emissivity, by the normalised emissivity method.

Radiance = τ·(ε·B(T) + (1 − ε)·sky) + path radiance has one unknown too many. Nearly all natural
ground is almost black somewhere in the window, so T is that of the warmest part of its spectrum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from plumelab.background.atmosphere import require_thermal, resolve_atmosphere
from plumelab.background.survey import survey
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.look.plain import band_names
from plumelab.look.view import Part, Values, View, is_fill, pixelwise
from plumelab.model.cube import Cube
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import brightness_temperature, planck

_BLACKEST = 0.985  # the emissivity taken for the warmest part of a spectrum
_PART_WIDTH = 0.04  # of the wavelength; averaging keeps noise from winning the maximum
_CLEAR = 0.75  # of the clearest band's transmittance, for a band to give the temperature
_OPAQUE = 0.25  # a band that passes less has no emissivity
_SKY_KM, _SKY_COOLER = 4.0, 10.0  # the sky, as a level path of modelled air this many K cooler


@dataclass(frozen=True, eq=False)
class Surface:
    """The air between a sensor and the ground. Spectra are (n, the cube's bands)."""

    microns: np.ndarray
    transmittance: np.ndarray  # NaN in bands that are unusable or opaque
    path_radiance: np.ndarray
    sky: np.ndarray
    clear: np.ndarray  # the bands that give the temperature
    parts: np.ndarray  # (clear bands, parts) weights that average them

    @classmethod
    def of(
        cls, cube: Cube, atmosphere: StrPath = "scene", air_temperature: float | None = None
    ) -> "Surface":
        require_thermal(cube, "Temperature and emissivity need")
        air, microns = resolve_atmosphere(cube, atmosphere, air_temperature), cube.bands.wavelength
        usable = np.isin(np.arange(len(microns)), survey(cube).good) & (air.transmittance > _OPAQUE)
        if not usable.any():
            raise PlumelabError("The air is too opaque in every band for the ground to be seen.")
        passed = np.where(usable, air.transmittance, np.nan)
        clear = np.flatnonzero(passed >= _CLEAR * np.nanmax(passed))
        span = np.log(microns[clear] / microns[clear[0]])
        count = max(round(span[-1] / _PART_WIDTH), 1)
        pieces = np.array_split(np.arange(len(clear)), min(count, len(clear)))
        parts = np.stack([np.isin(np.arange(len(clear)), each) / len(each) for each in pieces], 1)
        sky = stock_atmosphere(cube.bands, air.air_temperature - _SKY_COOLER, _SKY_KM).path_radiance
        spectra = (each.astype(np.float32) for each in (microns, passed, air.path_radiance, sky))
        return cls(*spectra, clear=clear, parts=parts.astype(np.float32))  # type: ignore[misc]

    def temperature(self, spectra: np.ndarray) -> np.ndarray:
        """(n,) in kelvin."""
        return self._from_clear(spectra[:, self.clear])

    def emissivity(self, spectra: np.ndarray) -> np.ndarray:
        return self._emissivity(spectra, self.temperature(spectra)[:, None], slice(None))

    def _from_clear(self, spectra: np.ndarray) -> np.ndarray:
        clear = self.clear
        leaving = (spectra - self.path_radiance[clear]) / self.transmittance[clear]
        emitted = (leaving - (1 - _BLACKEST) * self.sky[clear]) @ self.parts / _BLACKEST
        # A part's mean radiance is not quite Planck's at its mean wavelength.
        centres, usual = self.microns[clear] @ self.parts, np.float32(300)
        emitted *= planck(centres, usual) / (planck(self.microns[clear], usual) @ self.parts)
        kelvin = np.fmax.reduce(brightness_temperature(centres, emitted), axis=1)
        return np.where(is_fill(spectra), np.nan, kelvin)

    def _emissivity(
        self, radiance: np.ndarray, kelvin: np.ndarray, bands: slice | list[int]
    ) -> np.ndarray:
        leaving = (radiance - self.path_radiance[bands]) / self.transmittance[bands]
        contrast = planck(self.microns[bands], kelvin) - self.sky[bands]
        # Ground no brighter than the sky looks the same whatever it reflects.
        return (leaving - self.sky[bands]) / np.where(contrast > 0, contrast, np.nan)

    def temperature_view(self, cube: Cube) -> View:
        values = pixelwise(self.clear.tolist(), self._from_clear)
        return View(cube, ("Surface temperature",), "Surface temperature (K)", values)

    def emissivity_view(self, temperature: View, bands: Sequence[int]) -> View:
        names = band_names(temperature.cube, *bands)
        values = partial(self._emissivity_at, temperature.values, list(bands))
        return View(temperature.cube, names, "Emissivity", values)

    def _emissivity_at(
        self, temperature: Values, bands: list[int], cube: Cube, part: Part
    ) -> np.ndarray:
        radiance = pixelwise(bands, np.asarray, len(bands))(cube, part)
        return self._emissivity(radiance, temperature(cube, part), bands)


def surface_temperature(
    cube: Cube, atmosphere: StrPath = "scene", air_temperature: float | None = None
) -> View:
    """In kelvin. The last two arguments are as for `resolve_atmosphere`."""
    return Surface.of(cube, atmosphere, air_temperature).temperature_view(cube)


def emissivity(
    cube: Cube, atmosphere: StrPath = "scene", air_temperature: float | None = None
) -> View:
    """A layer for each band; NaN in those that are bad or opaque."""
    surface = Surface.of(cube, atmosphere, air_temperature)
    return surface.emissivity_view(surface.temperature_view(cube), range(len(cube.bands)))

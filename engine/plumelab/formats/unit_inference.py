"""Telling units from the physics: the right ones give an earthly, nearly flat temperature."""

from dataclasses import dataclass

import numpy as np

from plumelab.formats.units import KELVIN, RADIANCE_UNITS, RadianceUnit
from plumelab.model.cube import ALL, PixelSource
from plumelab.physics.planck import SECOND_CONSTANT

_PATCH = (2, 32)
_PATCHES_WANTED = 8
_FEW_VALUES = 2**17
_MOST_ROWS = 1024  # each is a separate read from the disk
_USUAL_KELVIN = 285.0
_POSSIBLE_KELVIN = (150.0, 1000.0)
_EARTHLY_KELVIN = (215.0, 345.0)
_MOST_UNEVENNESS = 0.06
# A reading's cost is in units of 0.5% of unevenness, or 15% from the usual temperature.
_UNEVENNESS_COST, _TEMPERATURE_COST = 200.0, 7.0
_CLOSE = 1.5
_RARE = {"mW/m²/sr/cm⁻¹": 0.5, "W/cm²/sr/µm": 0.5, KELVIN: 0.5}


@dataclass(frozen=True)
class Reading:
    """A spectrum taken to be in one unit."""

    unit: RadianceUnit
    kelvin: float  # the median brightness temperature
    unevenness: float  # its mean relative departure from that, over bands
    cost: float


def sample_patches(source: PixelSource) -> np.ndarray:
    """A few hundred spectra. Compact patches, unlike a stride, touch few chunks of a file."""
    rows, cols, bands = source.shape
    if rows * cols * bands <= _FEW_VALUES:
        return _lit(source.read(ALL, ALL, ALL))
    patches = []
    for place in range(8 * _PATCHES_WANTED):
        # An additive recurrence spreads any number of places evenly over the image.
        row = int((0.5 + place * 0.7548777) % 1 * rows)
        col = int((0.5 + place * 0.5698403) % 1 * cols) // _PATCH[1] * _PATCH[1]
        patch = source.read(slice(row, row + _PATCH[0]), slice(col, col + _PATCH[1]), ALL)
        if (pixels := _lit(patch)).size:
            patches.append(pixels)
        if len(patches) == _PATCHES_WANTED:
            break
    if not patches:
        step = int(np.ceil(np.sqrt(rows * cols * bands / 2**23)))
        down = max(step, rows // _MOST_ROWS)
        patches = [_lit(source.read(slice(0, rows, down), slice(0, cols, step), ALL))]
    return np.concatenate(patches)


def typical_spectrum(source: PixelSource) -> np.ndarray:
    """Each band's upper quartile, which is ground rather than sky; NaN if it is never positive."""
    pixels, bands = sample_patches(source), source.shape[2]
    if not pixels.size:
        return np.full(bands, np.nan)
    ranked = np.sort(np.where(pixels > 0, pixels, np.nan), axis=0)
    counts = np.isfinite(ranked).sum(0)
    return ranked[np.maximum(counts - 1, 0) * 3 // 4, np.arange(bands)].astype(float)


def _lit(patch: np.ndarray) -> np.ndarray:
    """The pixels that are not fill, which is missing, not positive, or huge and the same."""
    pixels = patch.reshape(-1, patch.shape[2])
    saturated = (pixels == pixels[:, :1]).all(1) & (pixels[:, 0] >= 32767)
    return pixels[(pixels > 0).any(1) & ~saturated]


def thermal_bands(wavelength: np.ndarray) -> np.ndarray:
    """Which bands judge a unit: those where the air is clearest, if there are enough of them."""
    window = (wavelength >= 8) & (wavelength <= 13) & (abs(wavelength - 9.65) > 0.25)
    long_wave = (wavelength >= 6.5) & (wavelength <= 20)
    if window.sum() >= 4:
        return window
    return long_wave if long_wave.any() else (wavelength >= 3.3) & (wavelength <= 50)


def _unevenness(logarithms: np.ndarray) -> float:
    departures = np.sort(abs(logarithms - np.median(logarithms)))
    # The worst fifth is left out, so that dead and hot bands do not count.
    return float(departures[: len(departures) - len(departures) // 5].mean())


def read_as(unit: RadianceUnit, wavelength: np.ndarray, spectrum: np.ndarray) -> Reading:
    """`spectrum` holds positive values at each `wavelength` (µm)."""
    logarithms = np.log(np.clip(unit.temperature(wavelength, spectrum), 1e-3, 1e12))
    kelvin, unevenness = float(np.exp(np.median(logarithms))), _unevenness(logarithms)
    cost = _UNEVENNESS_COST * unevenness + _TEMPERATURE_COST * abs(np.log(kelvin / _USUAL_KELVIN))
    return Reading(unit, kelvin, unevenness, cost + _RARE.get(unit.name, 0))


def _flatness(wavelength: np.ndarray, spectrum: np.ndarray) -> float:
    """How far the values themselves are from constant, on the scale of `Reading.unevenness`."""
    sensitivity = SECOND_CONSTANT / (float(np.median(wavelength)) * _USUAL_KELVIN)
    return _unevenness(np.log(spectrum)) / sensitivity


def ranked_readings(
    wavelength: np.ndarray, spectrum: np.ndarray, by_wavenumber: bool
) -> list[Reading]:
    """The units that make `spectrum` thermal radiance: the best, then any that come close.

    Where the slope cannot tell, as with one band, a sensor that counts its bands in wavenumbers
    (`by_wavenumber`) is taken to give radiance per wavenumber too.
    """
    readings = [read_as(unit, wavelength, spectrum) for unit in RADIANCE_UNITS.values()]
    possible = [
        each
        for each in readings
        if _POSSIBLE_KELVIN[0] < each.kelvin < _POSSIBLE_KELVIN[1]
        and each.unevenness < _MOST_UNEVENNESS
    ]
    if not possible:
        return []
    possible.sort(key=lambda each: each.cost + 0.3 * (each.unit.per_wavenumber != by_wavenumber))
    best, flatness = possible[0], _flatness(wavelength, spectrum)
    # A constant fits emissivities, which are fractions, and raw counts better than Planck's law.
    fraction = 0.3 < np.median(spectrum) < 1.1 and len(spectrum) > 2
    if (fraction and flatness < best.unevenness) or best.unevenness > max(0.025, 3 * flatness):
        return []
    return [
        each
        for each in possible
        if each.cost < best.cost + _CLOSE or each.unevenness < best.unevenness
    ]


def follows_planck(wavelength: np.ndarray, spectrum: np.ndarray, by_wavenumber: bool) -> bool:
    """Whether `spectrum` is so plainly earthly radiance that `wavelength` must be right."""
    judged = thermal_bands(wavelength)
    if not judged.any():
        return False
    readings = ranked_readings(wavelength[judged], spectrum[judged], by_wavenumber)
    if not readings or (best := readings[0]).unit.name == KELVIN:
        return False
    return (
        _EARTHLY_KELVIN[0] < best.kelvin < _EARTHLY_KELVIN[1]
        and best.unevenness < min(0.03, 0.005 + 2 * _flatness(wavelength, spectrum))
        and read_as(best.unit, wavelength, spectrum).unevenness < 0.05
    )

"""One spectrum and its background, as a passive FTIR gives, explained like a pixel.

A pixel is judged against its scene. Here a scene is made up to stand in for that: the background,
with the pair's own noise and with the ways in which a background drifts between two scans.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.arrays import as_library
from plumelab.formats.text_table import read_table
from plumelab.formats.units import KELVIN, axis_unit_in, radiance_unit_in, to_microns
from plumelab.model.bands import Bands
from plumelab.model.cube import RADIANCE_UNIT, Cube
from plumelab.model.findings import PlumeFinding
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import brightness_temperature, planck
from plumelab.reports.plots import GREY, INK, PALETTE, Line, LinePlot
from plumelab.runs.explain import explain_with_bands

_FEWEST_CHANNELS, _MOST_BANDS = 24, 200
_WINDOW = (7.6, 13.4)  # µm; beyond, the air hides any plume
_SIDE = 48  # pixels of the stand-in scene
_SMOOTH_SHAPES = 5
_DRIFT = 0.01  # of the radiance, in each way that the background may change
_BACKGROUND = re.compile(r"back|bkg|ref|clear|clean|upwind|without|blank|\bbg\b", re.IGNORECASE)


class MeasuredSpectrum(NamedTuple):
    wavelength: np.ndarray  # µm
    radiance: np.ndarray  # W/m²/sr/µm
    background: np.ndarray


@dataclass(frozen=True, eq=False)
class SpectrumFinding:
    finding: PlumeFinding
    bands: Bands  # of its spectra, and of the noise
    noise: np.ndarray  # standard deviation of the spectrum minus its background
    modelled: frozenset[str]  # the gases whose signatures are approximations

    def __repr__(self) -> str:
        return repr(self.finding)

    def figure(self) -> LinePlot:
        x, finding = self.bands.wavelength, self.finding
        lines = [Line(x, finding.observed, "observed", colour=INK)]
        if finding.fitted:
            rest = np.subtract(finding.observed, finding.fitted)
            lines.append(Line(x, finding.fitted, "fit", colour=PALETTE[1]))
            lines.append(Line(x, rest, "residual", "thin", GREY, -self.noise, self.noise))
        title = "Spectrum minus its background"
        return LinePlot(lines, "Wavelength (µm)", f"Excess ({RADIANCE_UNIT})", title, y_marks=[0])


def read_spectrum(
    path: StrPath, wavelength_unit: str = "", radiance_unit: str = ""
) -> MeasuredSpectrum:
    """Three columns: the axis, then the background and the spectrum, unless headed otherwise.

    Units that are not given are read from the headings, and never guessed.
    """
    table, name = read_table(path).without_row_numbers(), Path(path).name
    if table.values.shape[1] != 3:
        raise PlumelabError(
            f"{name} has {table.values.shape[1]} columns. It needs three: wavelength or "
            "wavenumber, the background, and the spectrum to explain."
        )
    if not (axis := axis_unit_in(wavelength_unit or table.labels[0])):
        raise PlumelabError(f"Head the first column of {name} with its unit: um, nm or cm-1.")
    with np.errstate(divide="ignore"):
        microns = to_microns(table.values[:, 0], axis)
    units = [radiance_unit_in(radiance_unit or label) for label in table.labels[1:]]
    spectra = []
    for values, unit in zip(table.values.T[1:], units, strict=True):
        if not (unit := unit or units[0] or units[1]):
            raise PlumelabError(f"Head the spectra of {name} with a unit, such as W/m2/sr/cm-1.")
        kelvin = unit.name == KELVIN
        spectra.append(planck(microns, values) if kelvin else values * unit.factor(microns))
    first, second = (bool(_BACKGROUND.search(label)) for label in table.labels[1:])
    return MeasuredSpectrum(microns, *(spectra if second and not first else spectra[::-1]))


def explain_spectrum(
    spectrum: StrPath | tuple[ArrayLike, ArrayLike, ArrayLike],
    library: Library | StrPath,
    settings: Settings | None = None,
    monitor: Monitor = SILENT,
) -> SpectrumFinding:
    """`spectrum` is a file for `read_spectrum`, or (µm, radiance, background) in W/m²/sr/µm.

    Unless `settings` say otherwise, the air up to the plume is clear, and is as warm as the
    background looks in its most opaque channels.
    """
    given = spectrum if isinstance(spectrum, tuple | list) else read_spectrum(spectrum)
    library, settings = as_library(library, monitor), settings or Settings()
    microns, radiance, background = _usable(*given)
    air = settings.air_temperature or _air_temperature(microns, background)
    inside = (microns >= _WINDOW[0]) & (microns <= _WINDOW[1])
    inside = inside if inside.sum() >= max(_FEWEST_CHANNELS, len(inside) / 10) else slice(None)
    bands, (radiance, background) = _banded(microns[inside], np.c_[radiance, background][inside])
    atmosphere = "none" if settings.atmosphere == "scene" else settings.atmosphere
    settings = settings.updated(method="auto", atmosphere=atmosphere, air_temperature=air)
    noise = _noise(radiance - background, background)
    cube, mask = _stand_in(bands, radiance, background, noise, _drifts(bands, background, air))
    finding, used = explain_with_bands(cube, library, mask, None, settings, monitor)
    notes = (*finding.notes, f"The air was taken to be at {air:.1f} K.")
    finding = msgspec.structs.replace(finding, centre=(0.0, 0.0), outline=(), notes=notes)
    modelled = frozenset(each.name for each in library.chemicals if each.entry.modelled)
    noise = np.interp(used.wavelength, bands.wavelength, noise)
    return SpectrumFinding(finding, used, noise, modelled)


def _stand_in(
    bands: Bands,
    radiance: np.ndarray,
    background: np.ndarray,
    noise: np.ndarray,
    drifts: np.ndarray,
) -> tuple[Cube, np.ndarray]:
    """The made-up scene, and the mask of the pixel that holds the measured spectrum."""
    random = np.random.default_rng(0)
    values = background + noise * random.standard_normal((_SIDE, _SIDE, len(bands)))
    values += random.standard_normal((_SIDE, _SIDE, len(drifts))) @ drifts
    mask = np.zeros((_SIDE, _SIDE), bool)
    mask[_SIDE // 2, _SIDE // 2] = True
    values[mask] = radiance
    return Cube.from_array(values.astype(np.float32), bands.wavelength, bands.fwhm), mask


def _usable(*columns: ArrayLike) -> np.ndarray:
    """(3, channels), without gaps and by rising wavelength."""
    if len({np.shape(each) for each in columns}) > 1 or np.ndim(columns[0]) != 1:
        raise PlumelabError("The wavelengths, spectrum and background must be of one length.")
    values = np.array(columns, float)
    values = values[:, np.isfinite(values).all(0) & (values[0] > 0)]
    values = values[:, np.unique(values[0], return_index=True)[1]]
    if values.shape[1] < _FEWEST_CHANNELS:
        raise PlumelabError(
            f"A spectrum's own noise cannot be told from fewer than {_FEWEST_CHANNELS} channels."
        )
    kelvin = np.median(np.nan_to_num(brightness_temperature(values[0], values[2])))
    if not 120 < kelvin < 2000:
        raise PlumelabError(f"The background would be at {kelvin:.0f} K. Check its units.")
    return values


def _air_temperature(microns: np.ndarray, background: np.ndarray) -> float:
    passed = stock_atmosphere(Bands.from_centres(microns)).transmittance
    opaque = np.argsort(passed, kind="stable")[: max(len(passed) // 30, 2)]
    kelvin = brightness_temperature(microns, background)
    return float(np.nanmedian(kelvin[opaque if np.isfinite(kelvin[opaque]).any() else ...]))


def _banded(microns: np.ndarray, spectra: np.ndarray) -> tuple[Bands, np.ndarray]:
    """Many channels become Gaussian bands so wide that the instrument's line shape is lost."""
    own = Bands.from_centres(microns)
    if len(microns) <= _MOST_BANDS:
        return own, spectra.T
    step = -(-len(microns) // _MOST_BANDS)
    centres = microns[step:-step:step]
    widths = step * own.fwhm[step:-step:step]
    weights = np.exp2(-np.square(2 * (microns - centres[:, None]) / widths[:, None]))
    weights /= weights.sum(1, keepdims=True)
    return Bands.from_centres(centres, widths * np.hypot(1, 1 / step)), (weights @ spectra).T


def _noise(change: np.ndarray, background: np.ndarray) -> np.ndarray:
    """From second differences, whose running median passes over a gas's few lines.

    A gas of many strong lines raises it, which also allows for the misfit of their shapes.
    """
    rough, half = np.abs(np.diff(change, 2)), min(max(len(change) // 6, 10), len(change) // 2 - 2)
    local = np.median(sliding_window_view(np.pad(rough, half + 1, "reflect"), 2 * half + 1), 1)
    return np.maximum(1.4826 / np.sqrt(6) * local, 1e-5 * np.abs(background).mean())


def _drifts(bands: Bands, background: np.ndarray, air: float) -> np.ndarray:
    """(k, bands): gain, the air's warmth, opacity and humidity, and smooth changes as of cloud."""
    glow = planck(bands.wavelength, air)
    passed = np.clip(1 - background / glow, 1e-3, 1)
    through = stock_atmosphere(bands).transmittance.clip(1e-3)
    along = np.interp(bands.wavelength, bands.wavelength[[0, -1]], (-1, 1))
    smooth = np.polynomial.legendre.legvander(along, _SMOOTH_SHAPES - 1).T
    humidity = glow * passed * np.log(passed), (glow - background) * np.log(through)
    return _DRIFT * np.vstack([background, *humidity, smooth * glow, smooth * (glow - background)])

"""Views that need nothing estimated from the scene. Bands are counted from 0."""

from functools import partial

import numpy as np

from plumelab.look.view import View, check_indices, pixelwise, value_unit
from plumelab.model.cube import Cube
from plumelab.physics.planck import brightness_temperature

_SHOULDER = 0.2  # µm either side of a band, in the long wave, at which its continuum is read


def bands(cube: Cube, *which: int) -> View:
    """These bands as they are. The `figure` of three is an RGB composite."""
    names = band_names(cube, *which)
    return View(cube, names, value_unit(cube), pixelwise(which, np.asarray, len(which)))


def brightness(cube: Cube, band: int) -> View:
    """One band's brightness temperature."""
    names = band_names(cube, band)
    kelvin = partial(brightness_temperature, np.float32(cube.bands.wavelength[band]))
    return View(cube, names, "Brightness temperature (K)", pixelwise([band], kelvin))


def band_depth(cube: Cube, band: int) -> View:
    """A band minus the line through a good band on either side."""
    names, wavelength = band_names(cube, band), cube.bands.wavelength
    others = np.setdiff1d(np.arange(len(wavelength)), [*cube.bad_bands, band])
    reach, weights = _SHOULDER * wavelength[band] / 10, {}
    for side, offset in ((others[others < band], -reach), (others[others > band], reach)):
        if side.size:
            nearest = int(side[np.abs(wavelength[side] - wavelength[band] - offset).argmin()])
            weights[nearest] = 1 / max(abs(wavelength[nearest] - wavelength[band]), 1e-9)
    signed = np.array([1, *(-each / sum(weights.values()) for each in weights.values())], "f4")
    return View(cube, names, value_unit(cube), pixelwise([band, *weights], partial(_sum, signed)))


def band_mean(cube: Cube, step: int = 1) -> View:
    """The mean of the good bands, or of one in every `step`."""
    chosen = slice(0, len(cube.bands), step)
    good = ~np.isin(np.arange(len(cube.bands))[chosen], cube.bad_bands)
    name = "Mean of bands" if step == 1 else f"Mean of one band in {step}"
    return View(cube, (name,), value_unit(cube), pixelwise(chosen, partial(_mean, good)))


def band_names(cube: Cube, *which: int) -> tuple[str, ...]:
    check_indices(which, len(cube.bands), "band")
    return tuple(f"{cube.bands.wavelength[band]:.3f} µm" for band in which)


def _sum(weights: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    return spectra @ weights


def _mean(good: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    known = np.isfinite(spectra) & good
    return spectra.sum(1, where=known) / known.sum(1)

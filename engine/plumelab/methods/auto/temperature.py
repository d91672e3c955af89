"""A plume's temperature, read from the way its signal follows the ground's.

The signal is amount × contrast. The amount changes slowly across a plume, but the ground's
temperature changes from pixel to pixel, and the signal would vanish where the two were equal.
"""

from typing import NamedTuple

import numpy as np

from plumelab.background.cells import cell_sums
from plumelab.evidence.beer_fit import Belief, Fit
from plumelab.methods.auto.pixel_evidence import possible_signals
from plumelab.methods.auto.scene import Footprint, Scene

_SIDE = 4  # pixels over which the amount is taken to be constant
_FEWEST_PIXELS = 10
CONTRASTS = 2 * np.sinh(np.linspace(-6, 6, 401))  # K
_MOST_CELLS = 2000
_ERROR_INFLATION = 1.3  # for the residuals' spatial correlation
_LEAST_ERROR = (0.1, 0.04)  # K, and as a share of the contrast


class Crossing(NamedTuple):
    """The contrast at which the average pixel is, in kelvin, and the evidence for each value."""

    contrast: float
    misfits: np.ndarray  # χ² above the best, for each of `CONTRASTS`
    explained: float  # variance, by the best contrast rather than an endless one, over that left


def crossing(
    signal: np.ndarray, contrast: np.ndarray, shape: np.ndarray, weights: np.ndarray
) -> Crossing | None:
    """Fit signal = amount × shape × (contrast + c), with one amount per cell, for every c.

    All are maps; `contrast` is in kelvin about its own mean, and `weights` are zero outside.
    """
    terms = [signal * contrast, signal, shape * contrast**2, shape * contrast, shape]
    sums = np.stack(
        [*(weights * shape * each for each in terms), weights * signal**2, weights > 0], -1
    )
    sums = cell_sums(sums, _SIDE).reshape(-1, sums.shape[-1]).astype(float)
    sums = sums[(sums[:, -1] > 1) & (sums[:, 4] > 0)]
    sums = sums[:: 1 + len(sums) // _MOST_CELLS]
    product, total, square, first, zeroth, energy, count = sums.T[..., None]
    freedom = count.sum() - len(count) - 1
    if freedom < _FEWEST_PIXELS - 3:
        return None
    explained = (product + CONTRASTS * total) ** 2
    explained /= np.maximum(square + 2 * CONTRASTS * first + CONTRASTS**2 * zeroth, 1e-30)
    residual = energy.sum() - explained.sum(0)
    variance = max(residual.min(), 1e-7 * energy.sum(), 1e-300) / freedom * _ERROR_INFLATION**2
    return Crossing(
        float(CONTRASTS[residual.argmin()]),
        (residual - residual.min()) / variance,
        float(residual[0] / max(residual.min(), 1e-300) - 1),
    )


def measured_temperature(scene: Scene, footprint: Footprint, fit: Fit) -> Belief | None:
    """None where the plume is too small, faint or hot for the ground's texture to tell."""
    model, mask = scene.model, footprint.mask
    if not scene.thermal or footprint.area < _FEWEST_PIXELS:
        return None
    levels = np.append(1, np.linspace(0, footprint.profile.max(), 12))
    absorbed, *by_level = model.absorbed(fit.gases, fit.amounts, levels)
    source, slope = model.source(fit.temperature), model.source_slope(fit.temperature)
    whitened = (absorbed * slope) @ scene.pixel_whitening
    gauge = scene.pixel_whitening @ whitened / (whitened @ whitened)  # reads kelvin of contrast
    mean_contrast = source - scene.clutter.mean
    ground = scene.ground_beneath(possible_signals(scene, fit))
    filters = np.array([gauge, -ground.filters @ (ground.spectra @ (absorbed * gauge))])
    signal, contrast = scene.filtered(footprint.window, filters)
    shape = np.interp(footprint.broad_profile(), levels[1:], (np.array(by_level) * slope) @ gauge)
    centre = contrast[mask].mean()
    found = crossing(signal, contrast - centre, shape, mask * footprint.reliability)
    if found is None:
        return None
    plausible = CONTRASTS[found.misfits < 4]
    error = np.abs(plausible - found.contrast).max() / 2
    if error > 0.4 * abs(found.contrast) + 1:
        return None
    change = found.contrast - centre - (absorbed * mean_contrast) @ gauge
    kelvin = float(model.apparent_temperature((source + change * slope).mean()))
    least = _LEAST_ERROR[0] + _LEAST_ERROR[1] * abs(found.contrast)
    return Belief(kelvin, float(np.hypot(error, least)))

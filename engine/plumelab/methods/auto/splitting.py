"""Parting touching plumes: looking for a stretch of a plume that lacks one of its gases."""

import numpy as np
from scipy import ndimage

from plumelab.methods.auto.naming import Naming, name
from plumelab.methods.auto.outline import EIGHT_NEIGHBOURS, cut
from plumelab.methods.auto.scene import Footprint, Scene

_FEWEST_PIXELS = 12
_LEAST_GAIN = 25.0  # log likelihood, over a stretch's pixels
_DECISIVE = 8.0  # log odds between the two parts' mixtures
_MOST_TRIALS = 2


def split(scene: Scene, footprint: Footprint, naming: Naming) -> list[tuple[Footprint, Naming]]:
    """Parts that hold different mixtures, each in one piece; none if the plume is of one kind."""
    fit = naming.fit
    if len(fit.gases) < 2 or footprint.area < 2 * _FEWEST_PIXELS:
        return []
    stretches = []
    for gain in _gains_without_each_gas(scene, footprint, naming):
        lacking = cut(gain * footprint.mask - 0.05) & footprint.mask
        if _FEWEST_PIXELS <= lacking.sum() <= footprint.area - _FEWEST_PIXELS:
            worth = min(gain[lacking].sum(), -gain[footprint.mask & ~lacking].sum())
            stretches.append((worth, lacking))
    stretches.sort(key=lambda pair: -pair[0])
    for worth, lacking in stretches[:_MOST_TRIALS]:
        if worth > _LEAST_GAIN:
            first, second = (
                name(scene, footprint.only(part), naming) for part in (lacking, ~lacking)
            )
            if first and second and not could_be_same(first, second):
                return [
                    (piece, named)
                    for part, named in ((lacking, first), (footprint.mask & ~lacking, second))
                    for piece in _pieces(footprint, part)
                ]
    return []


def could_be_same(first: Naming, second: Naming) -> bool:
    """Whether either's best mixture would do for the other."""
    for one, other in ((first, second), (second, first)):
        evidence = one.ranking.log_evidence
        if evidence.get(other.fit.gases, -np.inf) > evidence[one.fit.gases] - _DECISIVE:
            return True
    return False


def _gains_without_each_gas(scene: Scene, footprint: Footprint, naming: Naming) -> np.ndarray:
    """(gases, rows, cols): how much better a pixel fits with that gas left out of the mixture."""
    model, fit = scene.model, naming.fit
    total = naming.average.total
    contrast = naming.ranking.fitter.contrast(fit.temperature, fit.ground)
    # Two spectra for each mixture let its amount, and the ground's temperature, vary by pixel.
    flat = model.source_slope(fit.temperature) * np.copysign(1, total)
    filters = []
    for left_out in (None, *range(len(fit.gases))):
        amounts = fit.amounts * (np.arange(len(fit.gases)) != left_out)
        absorbed = model.absorbed(fit.gases, amounts, np.ones(1))[0]
        basis, _ = np.linalg.qr((np.array([contrast, flat]) * absorbed @ scene.pixel_whitening).T)
        filters.append((scene.pixel_whitening @ basis).T)
    stacked = np.vstack(filters).astype(np.float32)
    maps = scene.maps(footprint.window, lambda pixels: stacked @ pixels.T)
    explained = np.square(maps).reshape(len(filters), -1, *maps.shape[1:]).sum(1)
    return (explained[1:] - explained[0]) / 2 * footprint.reliability


def _pieces(footprint: Footprint, part: np.ndarray) -> list[Footprint]:
    labels, _ = ndimage.label(part, EIGHT_NEIGHBOURS)
    large = np.flatnonzero(np.bincount(labels[part]) >= _FEWEST_PIXELS)
    return [footprint.only(labels == label) for label in large]

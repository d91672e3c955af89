"""Parting touching plumes: looking for a stretch of a plume that lacks one of its gases."""

import numpy as np
from scipy import ndimage

from plumelab.methods.auto.naming import Naming, name
from plumelab.methods.auto.outline import EIGHT_NEIGHBOURS, cut
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Footprint, Scene

_FEWEST_PIXELS = 12
_LEAST_GAIN = 25.0  # log likelihood, over a stretch's pixels
_DECISIVE = 10.0  # log likelihood
_SAME_COSINE = 0.9
_MOST_TRIALS = 2


def split(scene: Scene, footprint: Footprint, naming: Naming) -> list[tuple[Footprint, Naming]]:
    """Parts that hold different mixtures, each in one piece; none if the plume is of one kind."""
    fit = naming.fit
    if len(fit.gases) < 2 or footprint.area < 2 * _FEWEST_PIXELS:
        return []
    stretches = []
    for seen in _each_gas_apart(scene, footprint, naming):
        holding = footprint.mask
        for _ in range(2):
            weights = footprint.weights * footprint.reliability * holding
            expected = (
                footprint.weights
                * (weights * seen).sum()
                / ((weights * footprint.weights).sum() + 1e-30)
            )
            gain = expected * (expected / 2 - seen) * footprint.reliability * footprint.mask
            if np.maximum(gain, 0).sum() < _LEAST_GAIN:
                break
            lacking = cut(gain - 0.05) & footprint.mask
            holding = footprint.mask & ~lacking
            if min(lacking.sum(), holding.sum()) < _FEWEST_PIXELS:
                break
        else:
            stretches.append((min(gain[lacking].sum(), -gain[holding].sum()), lacking))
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


def one_plume(scene: Scene, first: Patch, second: Patch) -> bool:
    """Whether two patches that touch are parts of one plume."""
    if first.naming and second.naming and first.identified and second.identified:
        return could_be_same(first.naming, second.naming)
    one, other = first.signal @ scene.pixel_whitening, second.signal @ scene.pixel_whitening
    return bool(abs(one @ other) > _SAME_COSINE * np.linalg.norm(one) * np.linalg.norm(other))


def could_be_same(first: Naming, second: Naming) -> bool:
    """Whether they name the same gases, or the weaker could hold the stronger's very mixture."""
    if first.fit.gases == second.fit.gases:
        return True
    weak, strong = sorted((first, second), key=lambda naming: naming.strength)
    fitter, own = weak.ranking.fitter, weak.fit
    absorbed = fitter.model.absorbed(
        strong.fit.gases, strong.fit.amounts, np.geomspace(0.03, 10, 12)
    )
    signals = (absorbed * fitter.contrast(own.temperature, own.ground)) @ fitter.whitening
    products = np.maximum(signals @ (fitter.offset @ fitter.whitening), 0)
    misfit = fitter.energy - (products**2 / (np.square(signals).sum(1) + 1e-30)).max()
    return fitter.scale.log_likelihood(misfit) > fitter.scale.log_likelihood(own.misfit) - _DECISIVE


def _each_gas_apart(scene: Scene, footprint: Footprint, naming: Naming) -> np.ndarray:
    """(gases, rows, cols): the signal-to-noise of each gas, with the others' amounts left free."""
    model, fit, count = scene.model, naming.fit, len(naming.fit.gases)
    contrast = naming.ranking.fitter.contrast(fit.temperature, fit.ground)
    whole, *others = (
        model.absorbed(fit.gases, fit.amounts * (np.arange(count) != left_out), np.ones(1))[0]
        for left_out in range(-1, count)
    )
    # In a thick plume, a gas does less in company than it would alone.
    signals = (whole - np.array(others)) * contrast @ scene.pixel_whitening
    duals = np.linalg.pinv(signals).T
    filters = (duals / (np.linalg.norm(duals, axis=1)[:, None] + 1e-30)) @ scene.pixel_whitening.T
    return scene.filtered(footprint.window, filters)


def _pieces(footprint: Footprint, part: np.ndarray) -> list[Footprint]:
    labels, _ = ndimage.label(part, EIGHT_NEIGHBOURS)
    large = np.flatnonzero(np.bincount(labels[part]) >= _FEWEST_PIXELS)
    return [footprint.only(labels == label) for label in large]

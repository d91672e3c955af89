"""A first guess at a thick plume, whose spectrum can be far from any sum of thin ones."""

from collections.abc import Iterator

import numpy as np

from plumelab.background.screening import SHAPE_DEPTHS
from plumelab.methods.auto.beer_fit import Fit, Fitter, TemperaturePrior

_LAYERS = _KEPT = 4
_CONTRAST = 20.0  # K, that a plume may well have
_LEFT_OVER = 0.3  # of the χ², beyond which a guess is not worth following


def thick_starts(fitter: Fitter, ground: float) -> Iterator[tuple[Fit, TemperaturePrior]]:
    """As a cool plume and as a warm one, since the gaps between a cool plume's bands look like a
    warm one's bands. `ground` is the ground's apparent temperature."""
    model = fitter.model

    def fitted(stack: tuple[int, ...], contrast: float) -> tuple[Fit, TemperaturePrior]:
        depths, layered = np.divmod(stack, len(model.thin))
        gases = np.unique(layered)
        peaks = np.bincount(layered, np.take(SHAPE_DEPTHS, depths))[gases]
        prior = TemperaturePrior(ground + contrast, _CONTRAST / 2)
        amounts = peaks / np.abs(model.thin[gases]).max(1)
        return fitter.fit(tuple(gases.tolist()), amounts, prior.kelvin, prior), prior

    for sign in (-1, 1):
        fits = [fitted(*each) for each in _stacks(fitter, ground, sign)]
        if fits:
            yield max(fits, key=lambda pair: fitter.log_evidence(pair[0]))


def _stacks(fitter: Fitter, ground: float, sign: int) -> Iterator[tuple[tuple[int, ...], float]]:
    """The best one, two, … of the model's `shapes`, as layers whose transmittances multiply, and
    the contrast in kelvin that suits them. The best few stacks are built on at each step."""
    model, whitening = fitter.model, fitter.whitening
    warming = fitter.average.total * model.source_slope(ground)
    level, per_kelvin = (
        (each[:, None] * whitening).astype(np.float32)
        for each in (fitter.contrast(ground, fitter.ground()), warming)
    )
    seen = (fitter.offset @ whitening).astype(np.float32)
    stacks: dict[tuple[int, ...], np.ndarray] = {(): np.ones_like(seen)}
    for _ in range(_LAYERS):
        passed = np.vstack([each * (1 - model.shapes) for each in stacks.values()])
        rest, signal = seen - (1 - passed) @ level, (1 - passed) @ per_kelvin
        pull = sign * np.maximum(sign * np.vecdot(rest, signal), 0)
        contrast = pull / (np.vecdot(signal, signal) + _CONTRAST**-2)
        misfit = np.vecdot(rest, rest) - contrast * pull
        order, below, stacks = np.argsort(misfit).tolist(), list(stacks), {}
        for index in order:
            stack, layer = divmod(index, len(model.shapes))
            stacks[tuple(sorted((*below[stack], layer)))] = passed[index]
            if len(stacks) == _KEPT:
                break
        if misfit[order[0]] < _LEFT_OVER * fitter.energy:
            yield next(iter(stacks)), float(contrast[order[0]])

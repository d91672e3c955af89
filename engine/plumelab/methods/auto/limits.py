"""What a negative means: the least of each gas that is found when it is put into this cube."""

from itertools import chain

import numpy as np

from plumelab.background.wide_plumes import HIDDEN, hidden_mixture, in_every_pixel
from plumelab.methods.auto.identification import Identification
from plumelab.methods.auto.scene import SceneModel
from plumelab.methods.auto.temperature import ambient
from plumelab.methods.auto.verdict import Judged, doubt
from plumelab.model.cube import row_blocks
from plumelab.model.findings import LIMIT_SIDE

FOUND_SHARE = 0.95
_SITES = 160
_MARGIN = 2.0  # times the log odds for a name: a real search does not know the outline
_DEEPEST = 10.0  # optical depth; a gas that is still unseen then cannot be ruled out
_MASKED = 0.2  # of a gas's signal, that passes through a plume
_PLAIN_GROUND = 3e-8  # the novelty that is usually left in the mean over a plume
_IN_THE_MEAN = 4.0  # standard deviations


def thermal_contrast(scene: SceneModel, kelvin: float) -> np.ndarray:
    """A plume at this temperature minus each pixel's apparent one; NaN where not valid."""
    return (kelvin - scene.model.apparent_temperature(scene.data.backdrop)).astype(np.float32)


def detection_limits(
    scene: SceneModel, kelvin: float, error: float, free: np.ndarray
) -> np.ndarray:
    """ppm·m for each gas; infinite if no amount will do.

    Each gas is put on the ground of many sites among the `free` pixels, at temperatures within
    `error` of `kelvin`, in the least amount that the judgement would name there.
    """
    model, clutter = scene.model, scene.clutter
    # A low-discrepancy sequence spreads the sites, and their temperatures, evenly.
    spread = (np.arange(1, _SITES + 1)[:, None] * np.array([1 / _SITES, 0.618034])) % 1
    places = np.flatnonzero(free)
    places = places[(np.random.default_rng(0).permuted(spread[:, 1]) * len(places)).astype(int)]
    sites, counts = np.zeros((_SITES, len(clutter.mean))), np.zeros((_SITES, 1))
    for index, (row, col) in enumerate(zip(*np.divmod(places, free.shape[1]), strict=True)):
        top, left = (
            min(max(at - LIMIT_SIDE // 2, 0), max(length - LIMIT_SIDE, 0))
            for at, length in zip((row, col), free.shape, strict=True)
        )
        window = np.s_[top : top + LIMIT_SIDE, left : left + LIMIT_SIDE]
        counts[index] = np.count_nonzero(free[window])
        sites[index] = scene.weighted_sum(window, free[window] / counts[index])
    contrasts = (
        model.source(kelvin + error * np.sqrt(12) * (spread[:, 0] - 0.5)) - clutter.mean - sites
    )
    stepwise = scene.search.stepwise_at(float(np.median(counts)))
    odds = _MARGIN * doubt(scene) + np.log(50 * len(model.thin))
    least = [
        stepwise.least_multiples(sites[block], contrasts[block, None] * model.thin, odds)
        for block in row_blocks(_SITES, model.thin.size, 2**19)
    ]
    thin = np.quantile(np.vstack(least), FOUND_SHARE, axis=0)

    # So much of a thin plume's signal needs more gas, the more its lines saturate.
    whitening = model.source_slope(kelvin)[:, None] * clutter.whitening(LIMIT_SIDE**2)
    wanted = thin * np.linalg.norm(model.thin @ whitening, axis=1)
    most, amounts = _DEEPEST / np.abs(model.thin).max(1), thin
    for _ in range(8):
        amounts = np.minimum(amounts, most)
        signal = np.linalg.norm(model.absorbed_alone(amounts) @ whitening, axis=1)
        amounts = amounts * wanted / (signal + 1e-30)
        if (np.minimum(amounts, most) * (signal / wanted > 0.98) > 0).all():
            break
    return np.where(amounts < most, amounts, np.inf)


def doubts(scene: SceneModel, plumes: list[Judged], rejected: list[Judged]) -> dict[int, str]:
    """For each gas that might be present though it is not named, the reason; the gravest last."""
    model, search = scene.model, scene.search
    reasons: dict[int, str] = {}

    def allow_for(identification: Identification, what: str) -> None:
        left = np.linalg.norm(model.thin * identification.passed, axis=1)
        hidden = np.flatnonzero(left < _MASKED * np.linalg.norm(model.thin, axis=1))
        reasons.update(dict.fromkeys(hidden.tolist(), f"{what} is nearly opaque in its bands"))

    for identification in (each.retrieval.identification for each in rejected if each.retrieval):
        # It need be only half as likely if no nameless bands fit better.
        if identification.ranking.log_odds > doubt(scene) / (
            1 + (min(identification.other_bands.instead) < 0)
        ):
            allow_for(identification, "a rejected candidate")
            reasons |= dict.fromkeys(identification.fit.gases, "a rejected candidate resembles it")
    for identification in (plume.retrieval.identification for plume in plumes if plume.retrieval):
        allow_for(identification, "a plume")
        fit, fitter, rankings = identification.fit, identification.fitter, [identification.ranking]
        if fitter.errors.novelty > _PLAIN_GROUND:
            # Strange ground can take the place of a gas with broad bands.
            rankings.append(fitter.given(fit, _PLAIN_GROUND).rank(fit, identification.prior))
        for gases, probability in chain(*(each.probabilities(doubt(scene)) for each in rankings)):
            if probability > 1 - FOUND_SHARE:
                reasons |= dict.fromkeys(gases, "a plume may hold it too, or instead")
    ratio, weights = hidden_mixture(search)
    shown = (weights > 0) & (ratio > HIDDEN)
    shown |= in_every_pixel(search, model.source(ambient(scene).kelvin)) > _IN_THE_MEAN
    reasons |= dict.fromkeys(
        [*np.flatnonzero(shown).tolist(), *search.widespread],
        "the background itself shows its bands",
    )
    for verdict, reason in (
        ("poor fit", "it may be in a plume that fits poorly"),
        ("unidentified", "it may be in an unidentified plume"),
    ):
        if any(plume.verdict == verdict for plume in plumes):
            reasons |= dict.fromkeys(range(len(model.thin)), reason)
    return reasons

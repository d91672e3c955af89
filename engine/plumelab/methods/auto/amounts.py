"""Column densities with intervals. They rest on the thermal contrast, so on a temperature."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumelab.background.optics import sharpened
from plumelab.methods.auto.beer_fit import USUAL_ERROR, Fit, Fitter, TemperaturePrior
from plumelab.methods.auto.identification import at_temperature, average_of, ground_temperature
from plumelab.methods.auto.outline import profiled, smoothed, with_own_detail
from plumelab.methods.auto.pixel_evidence import PixelEvidence, Template
from plumelab.methods.auto.retrieval import Retrieval
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.model.findings import Amount

_NINETY_PERCENT = 1.645  # standard deviations
_DETERMINED = 0.25  # the temperature's error, as a share of the contrast, below which it is known
_OUTSKIRTS_ERROR = 0.06  # of the mean, from its faint and its low-contrast pixels
_AGREEMENT = 2.5  # standard deviations
_GIVEN_ERROR = (0.4, 0.07)  # K, and per K above the air: how a temperature looks through the air


class Measurement(NamedTuple):
    maps: np.ndarray  # (gases, rows, cols) ppm·m on the footprint's window
    amounts: list[Amount]  # in the order of the fit's gases
    temperature: float
    source_temperature: float | None
    basis: str
    contrast: float
    notes: tuple[str, ...]


def amount_maps(scene: SceneModel, footprint: Footprint, fit: Fit, fitter: Fitter) -> np.ndarray:
    """Each gas keeps to the plume's profile, except as far as the pixels show otherwise."""
    evidence = PixelEvidence.of(scene, Template.of(scene, fit, fitter.average), footprint.window)
    if abs(fitter.average.total) > 0.3:
        # The fit knows the mean ground better than the pixels do, and saturation magnifies errors.
        offset = np.average(evidence.contrast, weights=footprint.weights * footprint.mask)
        evidence = replace(evidence, contrast=evidence.contrast - np.float32(offset))
    profile = with_own_detail(evidence, profiled(evidence, footprint))
    levels = profile[None]
    if len(fit.gases) > 1:
        own, information = evidence.by_gas(profile, footprint.heat)
        information *= footprint.mask / (1 + (USUAL_ERROR * evidence.signal) ** 2)
        levels = np.array([smoothed(profile, *each) for each in zip(own, information, strict=True)])
    levels = sharpened(levels, footprint.mask, scene.spill)
    return levels * footprint.mask * fit.amounts.astype(np.float32)[:, None, None]


def measure(retrieval: Retrieval) -> Measurement:
    scene, footprint = retrieval.scene, retrieval.footprint
    fit, fitter = retrieval.identification.fit, retrieval.identification.fitter
    ground = ground_temperature(scene, fitter.average, fit.ground)
    given, notes = _given_prior(retrieval, ground)
    shown, error = fit.temperature, float(np.sqrt(fit.covariance[-1, -1]))
    if given:
        footprint, fit, fitter = _at_uniform_temperature(retrieval, given)
        shown, basis = scene.given_temperature or given.kelvin, "given"
    elif retrieval.following > _AGREEMENT or error < min(
        _DETERMINED * abs(shown - ground), 0.7 * retrieval.identification.prior.error
    ):
        basis = "fitted"
    else:
        basis = "assumed"
        notes += (
            "Only amount × contrast is identifiable: the amounts assume this temperature, and have "
            "no upper limit without it. Give the plume temperature to measure them.",
        )

    maps = amount_maps(scene, footprint, fit, fitter)
    errors = np.sqrt(fit.covariance.diagonal()[:-1]) / fit.amounts
    errors = np.hypot(errors, [fitter.amount_errors.get(gas, 0) for gas in fit.gases])
    # The fit rests on the pixels of greatest contrast, but the mean counts all alike.
    amount = maps.sum(0)[footprint.mask] + 1e-30
    slight = np.average(1 / np.hypot(footprint.contrast[footprint.mask], error), weights=amount)
    tails = (
        retrieval.temperatures.error / retrieval.identification.prior.error
        if retrieval.temperatures and not given
        else 1
    )
    errors = np.maximum(errors, slight * tails * np.sqrt(fit.covariance[-1, -1]))
    errors = np.hypot(errors, np.hypot(_OUTSKIRTS_ERROR, scene.model.uncertainty[list(fit.gases)]))
    amounts = []
    for values, reach in zip(
        maps[:, footprint.mask], (_NINETY_PERCENT * errors).tolist(), strict=True
    ):
        # An amount is a signal over a contrast, so its interval is even about its inverse.
        mean, bounded = float(values.mean()), basis != "assumed" and reach < 0.9
        amounts.append(
            Amount(
                mean,
                mean / (1 + reach),
                mean / (1 - reach) if bounded else None,
                float(values.max()),
            )
        )
    hot = not given and retrieval.temperatures and retrieval.temperatures.hot_source
    hottest = scene.model.source(fit.temperature) + footprint.heat.max() * scene.model.source_slope(
        fit.temperature
    )
    source = float(scene.model.apparent_temperature(hottest.mean())) if hot else None
    return Measurement(maps, amounts, float(shown), source, basis, float(shown - ground), notes)


def _given_prior(
    retrieval: Retrieval, ground: float
) -> tuple[TemperaturePrior | None, tuple[str, ...]]:
    """The user's temperature, if there is one that could give this signal, and a note on it."""
    kelvin, air, fit = (
        retrieval.scene.given_temperature,
        retrieval.scene.model.atmosphere,
        retrieval.identification.fit,
    )
    if kelvin is None or air is None:
        return None, ()
    own = float(np.hypot(_GIVEN_ERROR[0], _GIVEN_ERROR[1] * (kelvin - air.air_temperature)))
    average = retrieval.identification.fitter.average
    seen = fit.temperature + (average.heat / average.total if abs(average.total) > 0.3 else 0)
    error = float(np.sqrt(fit.covariance[-1, -1]))
    if abs(kelvin - seen) < _AGREEMENT * np.hypot(own, error):
        # The data then refine only how that temperature looks through the air.
        share = own**2 / (own**2 + error**2) * (retrieval.following > _AGREEMENT)
        return TemperaturePrior(
            kelvin + share * (seen - kelvin), own * float(np.sqrt(1 - share)), True
        ), ()
    if (kelvin - ground) * (seen - ground) > 0:
        suggestion = f"The data suggest {seen:.1f} ± {error:.1f} K instead."
        return TemperaturePrior(kelvin, own, True), (suggestion,) * (
            retrieval.following > _AGREEMENT
        )
    return None, (
        f"It {'emits' if seen > ground else 'absorbs'}, which a plume at the given {kelvin:.1f} K "
        f"would not do over this {ground:.1f} K ground, so that temperature is not used.",
    )


def _at_uniform_temperature(
    retrieval: Retrieval, prior: TemperaturePrior
) -> tuple[Footprint, Fit, Fitter]:
    scene, earlier = retrieval.scene, retrieval.identification.fitter
    footprint = replace(retrieval.footprint, heat=np.zeros_like(retrieval.footprint.heat))

    def fitter_of(footprint: Footprint) -> Fitter:
        average = average_of(scene, footprint)
        return Fitter(scene.model, earlier.clutter, earlier.unknown_ground, average, earlier.errors)

    fixed = prior._replace(error=1e-3)
    fitter = fitter_of(footprint)
    fit = at_temperature(fitter, retrieval.identification.fit, fixed)
    evidence = PixelEvidence.of(scene, Template.of(scene, fit, fitter.average), footprint.window)
    footprint = profiled(evidence, footprint)
    fitter = fitter_of(footprint).given(fit)
    spread = fitter.fit(fit.gases, fit.amounts, prior.kelvin, prior).covariance
    return footprint, replace(at_temperature(fitter, fit, fixed), covariance=spread), fitter

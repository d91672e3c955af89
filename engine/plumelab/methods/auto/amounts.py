"""Column densities with intervals. They rest on the thermal contrast, so on a temperature."""

from typing import NamedTuple

import numpy as np

from plumelab.evidence.beer_fit import Belief, Fit
from plumelab.methods.auto.naming import Naming, at_temperature, given_belief, ground_temperature
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.runs.findings import Amount

_NINETY_PERCENT = 1.645  # standard deviations
_OUTLINE_ERROR = 0.04  # of the mean, from pixels wrongly in or out at the edge
_DETERMINED = 0.25  # the temperature's error, as a share of the contrast, below which it is known
_AGREEMENT = 2.5  # standard deviations
_WIDEST_EXTRA_CONTRAST = 30.0  # K; sets the low end of an interval that has no high end


class Measurement(NamedTuple):
    fit: Fit  # its amounts times the footprint's profile are the map
    amounts: list[Amount]  # in the order of the fit's gases
    temperature: float
    basis: str
    contrast: float
    notes: tuple[str, ...]


def measure(scene: Scene, footprint: Footprint, naming: Naming) -> Measurement:
    fit, fitter = naming.fit, naming.ranking.fitter
    ground = ground_temperature(scene, naming.average, fit.ground)
    belief, basis, notes = _temperature(scene, naming, ground)
    if basis != "fitted":
        fit = at_temperature(fitter, fit, belief)
    shown = {"given": scene.given_temperature, "assumed": belief.kelvin}.get(
        basis
    ) or fit.temperature
    contrast = shown - ground

    profile = footprint.profile[footprint.mask]
    errors = np.hypot(np.sqrt(fit.covariance.diagonal()[:-1]) / fit.amounts, _OUTLINE_ERROR)
    errors = np.hypot(errors, [fitter.amount_errors.get(gas, 0) for gas in fit.gases])
    amounts = []
    for amount, error in zip(fit.amounts.tolist(), errors.tolist(), strict=True):
        mean, reach = amount * float(profile.mean()), _NINETY_PERCENT * error
        low, high = mean * max(1 - reach, 0.0), mean * float(np.exp(min(reach, 5)))
        if basis == "assumed":
            low *= abs(contrast) / (abs(contrast) + _WIDEST_EXTRA_CONTRAST)
        amounts.append(
            Amount(mean, low, None if basis == "assumed" else high, amount * float(profile.max()))
        )
    return Measurement(fit, amounts, float(shown), basis, float(contrast), notes)


def _temperature(
    scene: Scene, naming: Naming, ground: float
) -> tuple[Belief, str, tuple[str, ...]]:
    fit, air = naming.fit, scene.model.atmosphere
    assert air is not None
    fitted = Belief(fit.temperature, float(np.sqrt(fit.covariance[-1, -1])))
    contrast = fitted.kelvin - ground
    known = naming.measured is not None or fitted.error < _DETERMINED * abs(contrast)
    notes: tuple[str, ...] = ()
    if given := given_belief(scene):
        gap = abs(given.kelvin - fitted.kelvin) / np.hypot(given.error, fitted.error)
        if naming.belief == given or gap < _AGREEMENT:
            # The data then refine only how that temperature looks through the air.
            agreed = naming.measured and gap < _AGREEMENT
            return given.combined(naming.belief) if agreed else given, "given", ()
        if (given.kelvin - ground) * contrast > 0:
            if known:
                notes = (f"The data suggest {fitted.kelvin:.1f} ± {fitted.error:.1f} K instead.",)
            return given, "given", notes
        kind = "emits" if contrast > 0 else "absorbs"
        notes = (
            f"It {kind}, which a plume at the given {given.kelvin:.1f} K would not do over this "
            f"{ground:.1f} K ground, so that temperature is not used.",
        )
    if known:
        return naming.belief, "fitted", notes
    like_air = (air.air_temperature - ground) * np.sign(contrast) > 2
    kelvin = (
        air.air_temperature if like_air else ground + np.copysign(max(abs(contrast), 5), contrast)
    )
    note = (
        "Only amount × contrast is identifiable: the amounts assume this temperature, and have no "
        "upper limit without it. Give the plume temperature to measure them."
    )
    return Belief(float(kelvin), 1e-3), "assumed", (*notes, note)

"""From a footprint to its gases: average its pixels, read its temperature, rank the mixtures."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.evidence.beer import UNIFORM, Spread
from plumelab.evidence.beer_fit import Average, Belief, Fit, Fitter, Ranking
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.temperature import measured_temperature

_TRIAL_CONTRASTS = (-8.0, 8.0, -2.5, 2.5, 0.0, -25.0, 30.0)  # K
_PREFERENCE = 1.0  # log evidence by which a later trial must beat the earlier ones
# Outside the thermal range a gas dims the scene (no source), or adds or removes its signature
# (a source so bright that the ground does not matter). In units of the scene's brightness.
_TRIAL_SOURCES = (0.0, -300.0, 300.0)
_SPREAD_GROUPS = 4


@dataclass(frozen=True, eq=False)
class Naming:
    ranking: Ranking
    belief: Belief  # about the temperature, before the spectrum was fitted
    measured: Belief | None  # from the ground's texture

    @property
    def fit(self) -> Fit:
        return self.ranking.best

    @property
    def strength(self) -> float:
        """The fitted signal over the noise and clutter of the average."""
        whitening = self.ranking.fitter.clutter.whitening(self.average.pixels)
        return float(np.linalg.norm(self.fit.signal @ whitening))

    @property
    def average(self) -> Average:
        return self.ranking.fitter.average


def average_of(scene: Scene, footprint: Footprint) -> Average:
    weights = footprint.weights * footprint.reliability * scene.data.valid[footprint.window]
    weights = weights / max(np.abs(weights).sum(dtype=float), 1e-300)
    pixels = 1 / max(np.square(weights, dtype=float).sum(), 1e-300)
    offset = scene.weighted_sum(footprint.window, weights)
    return Average(offset, float(weights.sum(dtype=float)), pixels, _spread(footprint))


def _spread(footprint: Footprint) -> Spread:
    levels, signal = footprint.profile[footprint.mask], footprint.weights[footprint.mask]
    if np.ptp(levels) < 0.05:
        return Spread(levels.mean(keepdims=True), UNIFORM.shares)
    # A pixel counts by its weight times its contrast, and its contrast is signal / amount.
    shares = signal**2 / levels * footprint.reliability[footprint.mask] + 1e-30
    groups = ((levels - levels.min()) / np.ptp(levels) * (_SPREAD_GROUPS - 0.01)).astype(int)
    totals, moments = np.bincount(groups, shares), np.bincount(groups, shares * levels)
    used = totals > 0
    return Spread(np.float32(moments[used] / totals[used]), np.float32(totals[used] / totals.sum()))


def name(scene: Scene, footprint: Footprint, earlier: Naming | None = None) -> Naming | None:
    """None if no gas of the library would have a positive amount."""
    footprint = footprint.only(footprint.mask)
    fitter = Fitter(scene.model, scene.clutter, average_of(scene, footprint))
    if earlier:
        fit, belief = earlier.fit, earlier.belief
        fit = fitter.fit(fit.gases, fit.amounts, fit.temperature, belief)
    elif start := _first_fit(scene, fitter):
        fit, belief = start
    else:
        return None
    if measured := measured_temperature(scene, footprint, fit):
        belief, fit = measured, at_temperature(fitter, fit, measured)
    elif given := given_belief(scene):
        # A given temperature that the spectrum contradicts must not be allowed to rename the gas.
        trial = at_temperature(fitter, fit, given)
        if (
            fitter.scale.log_evidence(0, trial.misfit)
            > fitter.scale.log_evidence(0, fit.misfit) - 5
        ):
            belief, fit = given, trial
    fitter = Fitter(scene.model, scene.clutter, fitter.average, fit)
    return Naming(fitter.rank(fit, belief), belief, measured)


def given_belief(scene: Scene) -> Belief | None:
    """The user's temperature, blurred by what is unknown about the air that it is seen through."""
    air, kelvin = scene.model.atmosphere, scene.given_temperature
    if air is None or kelvin is None:
        return None
    return Belief(kelvin, float(np.hypot(0.4, 0.07 * (kelvin - air.air_temperature))))


def ground_temperature(scene: Scene, average: Average, ground: np.ndarray) -> float:
    """The apparent temperature of the ground under an average."""
    radiance = ground / average.total if abs(average.total) > 0.3 else scene.clutter.mean
    return float(scene.model.apparent_temperature(radiance.mean()))


def _first_fit(scene: Scene, fitter: Fitter) -> tuple[Fit, Belief] | None:
    """Try thin plumes over a range of temperatures, and fit the best."""
    if scene.thermal:
        ground = ground_temperature(scene, fitter.average, fitter.ground())
        beliefs = [Belief(ground + each, max(abs(each), 4.0)) for each in _TRIAL_CONTRASTS]
    else:
        level = float(np.abs(scene.clutter.mean).mean() + np.abs(fitter.average.offset).max())
        beliefs = [Belief(each * level, 1e-9 * level) for each in _TRIAL_SOURCES]
    best = None
    for belief in beliefs:
        subset = next((s for s in fitter.thin_subsets(belief.kelvin, 4) if s.gases), None)
        if subset and (best is None or subset.log_evidence > best[0].log_evidence + _PREFERENCE):
            best = subset, belief
    if best is None:
        return None
    subset, belief = best
    return fitter.fit(subset.gases, subset.amounts, belief.kelvin, belief), belief


def at_temperature(fitter: Fitter, fit: Fit, belief: Belief) -> Fit:
    """Refit from another temperature, starting with amounts that keep the signal's size."""
    absorbed, _ = fitter.model.linearised(fit.gases, fit.amounts, fitter.average.spread, ())
    old, new = (
        np.linalg.norm((absorbed * fitter.contrast(kelvin, fit.ground)) @ fitter.whitening)
        for kelvin in (fit.temperature, belief.kelvin)
    )
    start = replace(fit, amounts=fit.amounts * np.clip(old / (new + 1e-30), 0.05, 20))
    return fitter.fit(start.gases, start.amounts, belief.kelvin, belief)

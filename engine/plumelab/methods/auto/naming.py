"""From a footprint to its gases: average its pixels, read its temperature, rank the mixtures."""

from dataclasses import dataclass

import numpy as np

from plumelab.background.selection import forward_selection, unit_directions
from plumelab.evidence.beer import SHAPE_DEPTHS, UNIFORM, Spread
from plumelab.evidence.beer_fit import THIN_DEPTH, Average, Belief, Fit, Fitter, Ranking
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.temperature import measured_temperature

_TRIAL_CONTRASTS = (-8.0, 8.0, -2.5, 2.5, 0.0, -25.0, 30.0)  # K
_HOT_CONTRASTS = (100.0, 300.0, 900.0)  # tried as well where a peak is brighter than:
_BRIGHT = 10.0  # K
THICK_SIGNAL = 100.0  # signal-to-noise, below which a plume's shape is near enough a thin one's
_POOR_FIT = 2.0  # χ² per band, past which an earlier fit is no guide
_PREFERENCE = 1.0  # log evidence by which a later trial must beat the earlier ones
# Outside the thermal range a gas dims the scene (no source), or adds or removes its signature
# (a source so bright that the ground does not matter). In units of the scene's brightness.
_TRIAL_SOURCES = (0.0, -300.0, 300.0)
_SPREAD_GROUPS = 4
_MOST_SETTLINGS = 5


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
    return Spread(
        *np.array([moments[used] / totals[used], totals[used] / totals.sum()], np.float32)
    )


def name(scene: Scene, footprint: Footprint, earlier: Naming | None = None) -> Naming | None:
    """None if no gas of the library would have a positive amount."""
    footprint = footprint.only(footprint.mask)
    fitter = Fitter(scene.model, scene.clutter, average_of(scene, footprint))
    starts = []
    if earlier:
        fit, belief = earlier.fit, earlier.belief
        starts.append((fitter.fit(fit.gases, fit.amounts, fit.temperature, belief), belief))
    if not earlier or earlier.fit.misfit > _POOR_FIT * len(earlier.fit.signal):
        starts += _first_fits(scene, fitter)
    if not starts:
        return None
    evidence = [fitter.scale.log_evidence(len(fit.gases), fit.misfit) for fit, _ in starts]
    fit, belief = starts[_preferred(evidence)]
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
    if scene.model.peak_depth(fit.gases, fit.amounts) > THIN_DEPTH:
        # Under a thick plume the ground is only as well known as the fit that reveals it.
        fit = fitter.fit(fit.gases, fit.amounts, fit.temperature, belief)
        fitter = Fitter(scene.model, scene.clutter, fitter.average, fit)
    ranking = fitter.rank(fit, belief)
    return Naming(_settled(ranking, belief) if measured else ranking, belief, measured)


def _settled(ranking: Ranking, belief: Belief) -> Ranking:
    """Reveal the ground by the best fit and search again, while that mends a thick plume's fit."""
    for _ in range(_MOST_SETTLINGS):
        fit, fitter = ranking.best, ranking.fitter
        thin = fitter.model.peak_depth(fit.gases, fit.amounts) < THIN_DEPTH
        if thin or fit.misfit < len(fit.signal):
            break
        again = Fitter(fitter.model, fitter.clutter, fitter.average, fit).rank(fit, belief)
        if again.best.misfit > 0.9 * fit.misfit:
            break
        ranking = again
    return ranking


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


def _first_fits(scene: Scene, fitter: Fitter) -> list[tuple[Fit, Belief]]:
    """Try thin plumes over a range of temperatures, and fit the best."""
    if scene.thermal:
        ground = ground_temperature(scene, fitter.average, fitter.ground())
        residual = fitter.average.offset - np.median(fitter.average.offset)
        bright = (residual / scene.model.source_slope(ground)).max() > _BRIGHT
        contrasts = _TRIAL_CONTRASTS + _HOT_CONTRASTS * bool(bright)
        beliefs = [Belief(ground + each, max(abs(each), 4.0)) for each in contrasts]
    else:
        level = float(np.abs(scene.clutter.mean).mean() + np.abs(fitter.average.offset).max())
        beliefs = [Belief(each * level, 1e-9 * level) for each in _TRIAL_SOURCES]
    trials = [
        (subset, belief)
        for belief in beliefs
        if (subset := next((s for s in fitter.thin_subsets(belief.kelvin, 5) if s.gases), None))
    ]
    if not trials:
        return []
    best = _preferred([subset.log_evidence for subset, _ in trials])
    # A thin model cannot tell a deep plume of small contrast from a shallow one of great contrast.
    subset = trials[best][0]
    if scene.model.peak_depth(subset.gases, subset.amounts) < THIN_DEPTH:
        trials = [trials[best]]
    fits = [(fitter.fit(s.gases, s.amounts, belief.kelvin, belief), belief) for s, belief in trials]
    if scene.thermal and fitter.energy > THICK_SIGNAL**2:
        fits += _thick_fits(scene, fitter, beliefs[:2])
    return fits


def _thick_fits(scene: Scene, fitter: Fitter, beliefs: list[Belief]) -> list[tuple[Fit, Belief]]:
    """Start from saturated shapes, which can be far from the thin ones. `beliefs` are a cooler
    and a warmer plume's."""
    model = scene.model
    spectrum = fitter.offset @ fitter.whitening
    directions = unit_directions(
        model.shapes * model.source_slope(beliefs[0].kelvin), fitter.whitening
    )
    chosen = forward_selection(spectrum[None], directions)[0][0, :3]
    belief = beliefs[int(spectrum @ directions[:, chosen[0]] > 0)]
    amounts: dict[int, float] = {}
    fits = []
    for depth, gas in (divmod(shape, len(model.thin)) for shape in chosen.tolist()):
        amounts.setdefault(gas, SHAPE_DEPTHS[depth] / np.abs(model.thin[gas]).max())
        gases = tuple(sorted(amounts))
        fits.append(
            fitter.fit(gases, np.array([amounts[each] for each in gases]), belief.kelvin, belief)
        )
    return [(fit, belief) for fit in fits]


def _preferred(log_evidence: list[float]) -> int:
    """The first that is about as good as the best."""
    return int(np.argmax(np.array(log_evidence) >= max(log_evidence) - _PREFERENCE))


def at_temperature(fitter: Fitter, fit: Fit, belief: Belief) -> Fit:
    """Refit from another temperature, starting with amounts that keep the signal's size."""
    absorbed, _ = fitter.model.linearised(fit.gases, fit.amounts, fitter.average.spread, ())
    old, new = (
        np.linalg.norm((absorbed * fitter.contrast(kelvin, fit.ground)) @ fitter.whitening)
        for kelvin in (fit.temperature, belief.kelvin)
    )
    amounts = fit.amounts * np.clip(old / (new + 1e-30), 0.05, 20)
    return fitter.fit(fit.gases, amounts, belief.kelvin, belief)

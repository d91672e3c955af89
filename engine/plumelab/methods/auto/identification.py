"""From a footprint to its gases: average its pixels, and rank the library's mixtures."""

from dataclasses import dataclass

import numpy as np

from plumelab.background.candidates import PLAIN_ODDS
from plumelab.background.screening import SHAPE_DEPTHS
from plumelab.background.unknown_ground import USUAL_NOVELTY
from plumelab.methods.auto.beer import UNIFORM, Spread
from plumelab.methods.auto.beer_fit import (
    THIN_DEPTH,
    USUAL_ERROR,
    Average,
    Errors,
    Fit,
    Fitter,
    OtherBands,
    Ranking,
    TemperaturePrior,
)
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.temperature import ambient
from plumelab.methods.auto.thick import thick_starts

_THICK = 300.0  # squared Mahalanobis distance per band
_TRIAL_CONTRASTS = (-10.0, 10.0, 0.0, 100.0)  # K
# Outside the thermal range a gas dims the scene (no source), or adds or removes its signature
# (a source so bright that the ground does not matter). In units of the scene's brightness.
_TRIAL_SOURCES = (0.0, -300.0, 300.0)


@dataclass(frozen=True, eq=False)
class Identification:
    ranking: Ranking
    prior: TemperaturePrior  # about the temperature, before the spectrum was fitted
    fit: Fit  # of the ranking's best mixture, perhaps to later pixels
    fitter: Fitter

    @property
    def other_bands(self) -> OtherBands:
        return self.ranking.other_bands

    @property
    def passed(self) -> np.ndarray:
        """(bands,): the fitted plume's transmittance."""
        return 1 - self.fitter.model.absorbed(self.fit.gases, self.fit.amounts, np.ones(1))[0]

    @property
    def is_black(self) -> bool:
        """Whether it is opaque throughout, as enough of any gas is, and as a black surface is."""
        return bool(np.quantile(self.passed, 0.9) < USUAL_ERROR)

    @property
    def is_plain(self) -> bool:
        """Whether its gases beat ground by far, and leave neither bands nor odd ground over."""
        usual = self.fitter.errors.novelty < USUAL_NOVELTY and self.fitter.errors.signal < 4
        return usual and self.ranking.log_odds > PLAIN_ODDS and self.other_bands.beside < 0


def average_of(scene: SceneModel, footprint: Footprint) -> Average:
    weights = footprint.weights * (footprint.mask & scene.data.valid[footprint.window])
    weights = weights / max(np.abs(weights).sum(dtype=float), 1e-300)
    return Average(
        offset=scene.weighted_sum(footprint.window, weights),
        total=float(weights.sum(dtype=float)),
        pixels=1 / max(np.square(weights, dtype=float).sum(), 1e-300),
        spread=_spread(footprint),
        heat=float(np.vdot(weights, footprint.heat)),
    )


def _spread(footprint: Footprint) -> Spread:
    levels = footprint.profile[footprint.mask]
    if np.ptp(levels) < 0.05:
        return Spread(levels.mean(keepdims=True), UNIFORM.shares)
    shares = np.abs(footprint.weights * footprint.contrast)[footprint.mask] + 1e-30
    groups = np.log2(levels / levels.max()).clip(-6).astype(int) + 6
    totals, moments = np.bincount(groups, shares), np.bincount(groups, shares * levels)
    used = totals > 0.005 * totals.sum()
    return Spread(
        *np.array([moments[used] / totals[used], totals[used] / totals[used].sum()], np.float32)
    )


def first_identification(scene: SceneModel, footprint: Footprint) -> Identification | None:
    """None if no gas of the library would have a positive amount."""
    average = average_of(scene, footprint)
    stepwise = scene.search.stepwise(average.pixels).by_gases(average.offset[None])
    errors = Errors(novelty=float(stepwise.novelty[0]))
    fitter = Fitter(scene.model, scene.clutter, scene.search.unknown_ground, average, errors)
    start = _thin_start(scene, fitter)
    return or_thick(scene, average, start and _settled(fitter.given(start[0]), *start))


def or_thick(
    scene: SceneModel, average: Average, found: Identification | None = None
) -> Identification | None:
    """A strong signal that is not plainly explained is tried again, by its broad form alone."""
    energy = np.square(average.offset @ scene.clutter.whitening(average.pixels)).mean()
    if energy < _THICK or not scene.thermal or (found and found.is_plain):
        return found
    rough = Fitter.rough(scene.model, scene.clutter, scene.search.unknown_ground, average)
    kelvin = ground_temperature(scene, average, rough.ground())
    ranked = [(rough.rank(*start).best, start[1]) for start in thick_starts(rough, kelvin)]
    if not ranked:
        return found
    fit, prior = max(ranked, key=lambda pair: rough.log_evidence(pair[0]))
    other = _settled(rough.given(fit), fit, prior)
    return found if found and found.ranking.log_odds > other.ranking.log_odds else other


def named_as(scene: SceneModel, footprint: Footprint, gases: tuple[int, ...]) -> Identification:
    """With gases that someone else has chosen, and no other mixture considered."""
    model, average = scene.model, average_of(scene, footprint)
    fitter = Fitter(model, scene.clutter, scene.search.unknown_ground, average, Errors())
    thin = SHAPE_DEPTHS[0] / np.abs(model.thin[list(gases)]).max(1)
    fits = [(fitter.fit(gases, thin, each.kelvin, each), each) for each in _trials(scene, fitter)]
    fit, prior = fits[_preferred([fitter.yardstick.log_likelihood(fit.misfit) for fit, _ in fits])]
    return _without_rivals(fitter, fit, prior)


def keeping(found: Identification, kept: np.ndarray) -> Identification:
    """With only those of its gases that are in this mask."""
    fit, gases = found.fit, tuple(np.compress(kept, found.fit.gases).tolist())
    fewer = found.fitter.fit(gases, fit.amounts[kept], fit.temperature, found.prior)
    return _without_rivals(found.fitter, fewer, found.prior)


def _without_rivals(fitter: Fitter, fit: Fit, prior: TemperaturePrior) -> Identification:
    fitter = fitter.given(fit)
    fit = fitter.fit(fit.gases, fit.amounts, fit.temperature, prior)
    evidence = {fit.gases: fitter.log_evidence(fit)}
    return Identification(Ranking(fit, evidence, fitter), prior, fit, fitter)


def reidentified(
    scene: SceneModel,
    footprint: Footprint,
    earlier: Identification,
    prior: TemperaturePrior | None,
    level: float,
    search: bool,
) -> Identification:
    """For other pixels of the same plume, which hold about `level` times the earlier amounts.

    Without a `search` of the library, it keeps its gases.
    """
    prior, errors = prior or earlier.prior, earlier.fitter.errors
    average = average_of(scene, footprint)
    fitter = Fitter(scene.model, scene.clutter, scene.search.unknown_ground, average, errors)
    fit = earlier.fit
    # The profile was made for these amounts at the believed temperature.
    fit = fitter.fit(
        fit.gases, level * fit.amounts, prior.kelvin, TemperaturePrior(prior.kelvin, 1e-3, True)
    )
    fitter = fitter.given(fit)
    if search:
        found = _settled(fitter, fit, prior)
        return or_thick(scene, average, found) or found
    fit = fitter.fit(fit.gases, fit.amounts, fit.temperature, prior)
    return Identification(earlier.ranking, prior, fit, fitter)


def _settled(fitter: Fitter, fit: Fit, prior: TemperaturePrior) -> Identification:
    """The errors depend on the fit, and so does the ground under a thick plume: take turns."""
    for _ in range(3):
        ranking = fitter.rank(fit, prior)
        change = np.linalg.norm((ranking.best.signal - fit.signal) @ fitter.whitening)
        thin = fitter.model.peak_depth(fit.gases, fit.amounts) < THIN_DEPTH
        if change < 3 or (thin and ranking.best.gases == fit.gases):
            break
        fit = ranking.best
        fitter = fitter.given(fit)
    return Identification(ranking, prior, ranking.best, ranking.fitter)


def ground_temperature(scene: SceneModel, average: Average, ground: np.ndarray) -> float:
    """The apparent temperature of the ground under an average."""
    radiance = ground / average.total if abs(average.total) > 0.3 else scene.clutter.mean
    return float(scene.model.apparent_temperature(radiance.mean()))


def _trials(scene: SceneModel, fitter: Fitter) -> list[TemperaturePrior]:
    """Temperatures to start from, the likeliest first."""
    if not scene.thermal:
        level = float(np.abs(scene.clutter.mean).mean() + np.abs(fitter.average.offset).max())
        return [TemperaturePrior(each * level, 1e-9 * level, firm=True) for each in _TRIAL_SOURCES]
    ground = ground_temperature(scene, fitter.average, fitter.ground())
    others = [TemperaturePrior(ground + each, max(abs(each), 4.0)) for each in _TRIAL_CONTRASTS]
    return [ambient(scene), *others]


def _thin_start(scene: SceneModel, fitter: Fitter) -> tuple[Fit, TemperaturePrior] | None:
    """Try thin plumes over a range of temperatures, and fit the best."""
    priors = _trials(scene, fitter)
    trials = [
        (subset, prior)
        for prior in priors
        if (subset := next((s for s in fitter.thin_subsets(prior.kelvin, 2) if s.gases), None))
    ]
    if not trials:
        return None
    subset, prior = trials[_preferred([subset.log_evidence for subset, _ in trials])]
    return fitter.fit(subset.gases, subset.amounts, prior.kelvin, prior), prior


def _preferred(log_evidence: list[float]) -> int:
    """The first that is about as good as the best."""
    return int(np.argmax(np.array(log_evidence) >= max(log_evidence) - 3))


def at_temperature(fitter: Fitter, fit: Fit, prior: TemperaturePrior) -> Fit:
    """Refit from another temperature, starting with amounts that keep the signal's size."""
    absorbed, _ = fitter.model.linearised(fit.gases, fit.amounts, fitter.average.spread, ())
    old, new = (
        np.linalg.norm((absorbed * fitter.contrast(kelvin, fit.ground)) @ fitter.whitening)
        for kelvin in (fit.temperature, prior.kelvin)
    )
    amounts = fit.amounts * np.clip(old / (new + 1e-30), 0.05, 20)
    return fitter.fit(fit.gases, amounts, prior.kelvin, prior)

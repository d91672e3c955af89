"""What a candidate is, and why: the one judgement that the survey and `explain` share."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.candidates import PLAIN_ODDS, SUSPECT_ODDS
from plumelab.background.maps import widened
from plumelab.background.robust import thinned
from plumelab.background.stepwise import NOVELTIES
from plumelab.background.unknown_ground import USUAL_NOVELTY
from plumelab.methods.auto.beer_fit import USUAL_ERROR
from plumelab.methods.auto.behaviour import AnyBands, behaviour
from plumelab.methods.auto.identification import Identification, keeping
from plumelab.methods.auto.pixel_evidence import PixelEvidence
from plumelab.methods.auto.retrieval import Retrieval
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.signs import shared_pattern
from plumelab.model.findings import GAS_VERDICTS, Verdict
from plumelab.model.signature import CALIBRATED_UNCERTAINTY

_RARITY = 7.0  # prior log odds against gas at any one place
_CLEAR = 3.0  # log odds, by which one account of some bands must beat another
_POOR_FIT = 0.12  # error, as a share of the signal
_TIED = 0.7  # share of a faint signal's pattern that the ground may have too
_MISSING = 0.25  # error or unexplained bands, as a share of the signal
_THIN = 8  # pixels


@dataclass(frozen=True, eq=False)
class Judged:
    scene: SceneModel
    footprint: Footprint
    verdict: Verdict
    reason: str
    retrieval: Retrieval | None = None  # the library's best account, good or not

    @property
    def is_gas(self) -> bool:
        return self.verdict in GAS_VERDICTS

    @property
    def gases(self) -> frozenset[int]:
        """Those that it is named as."""
        named = self.retrieval and self.verdict in ("named", "poor fit")
        return frozenset(
            self.retrieval.identification.fit.gases if self.retrieval and named else ()
        )


def doubt(scene: SceneModel) -> float:
    """The prior log odds against gas in a candidate."""
    return _RARITY + float(np.log(scene.places))


def promising(identification: Identification) -> bool:
    """Whether a first fit, to a candidate's core, is worth the cost of an outline."""
    return (
        identification.ranking.log_odds > _RARITY
        and min(identification.other_bands.instead) < _CLEAR
    )


def by_spectrum(retrieval: Retrieval, incomplete: bool = False) -> Judged | None:
    """None unless some gas of the library beats both the ground and nameless bands.

    An `incomplete` retrieval is known to leave some absorption out.
    """
    identification, model = retrieval.identification, retrieval.scene.model
    bands, gases = identification.other_bands, identification.fit.gases
    odds, novelty = identification.ranking.log_odds, identification.fitter.errors.novelty
    # Free bands may well fit a strong gas better than a signature that is known to be rough. A
    # faint one beside it has no such excuse.
    rough, gains = model.uncertainty[list(gases)], np.array(bands.gains)
    strong = (odds > PLAIN_ODDS) & (gains >= min(PLAIN_ODDS, gains.max()))
    instead = bands.instead - 3 * _CLEAR * np.log(rough / CALIBRATED_UNCERTAINTY).clip(0) * strong
    # What the dropped gases stood in for is no evidence against the one that is left.
    instead -= max(bands.beside, 0) * (incomplete and len(gases) == 1)
    # One pixel cannot be told from a detector's glitch, unless someone has singled it out.
    lone = retrieval.footprint.area < min(3, retrieval.scene.places)
    # The stranger the ground must be to make up the fit, the likelier it is that the bands are
    # that ground's own, or those of a gas that the library lacks.
    lead = _CLEAR * np.log10(novelty / NOVELTIES[0])
    # What only just beats the ground needs the clearer a lead.
    least = max(lead, _CLEAR) + max(doubt(retrieval.scene) + 3 * _CLEAR - odds, 0)
    doubtful = odds < doubt(retrieval.scene) or instead.min() > -least
    if lone or doubtful or identification.is_black:
        return None
    error = USUAL_ERROR * np.sqrt(identification.fitter.errors.signal)
    left_over = bands.beside > _CLEAR
    verdict: Verdict = "poor fit"
    stand_ins = instead > min(-lead, 0 if left_over else _CLEAR)
    if stand_ins.any():
        fewer = replace(retrieval, identification=keeping(identification, ~stand_ins))
        if judged := by_spectrum(fewer, incomplete=True):
            return judged
    if stand_ins.any() or max(error, left_over * bands.size) > _MISSING + 2 * rough.max():
        known = " and ".join(model.names[gas] for gas in np.compress(instead < -least, gases))
        verdict = "unidentified"
        reason = f"It shows {known}, and also absorption that nothing in the library explains."
    elif left_over or incomplete:
        reason = (
            f"Absorption of {bands.size:.0%} of the signal is left unexplained. The signature may "
            "be off, or another gas may be present."
        )
    elif error > _POOR_FIT:
        reason = (
            "The fit is off by far more than the usual errors, though nothing else fits as "
            "well. Check the signature, the line shape and the calibration."
        )
    else:
        verdict = "named"
        reason = "The library fits it, and far better than ground, air or unknown bands do."
    if odds < PLAIN_ODDS and (verdict == "unidentified" or _on_one_surface(retrieval)):
        return None
    return Judged(retrieval.scene, retrieval.footprint, verdict, reason, retrieval)


def by_core(core: Retrieval, whole: Retrieval) -> Judged | None:
    """For a candidate whose `whole` outline fits no gas. None unless its core plainly does."""
    judged = by_spectrum(core) if core.identification.ranking.log_odds > PLAIN_ODDS else None
    if not judged:
        return None
    reason = (
        "Its core fits the library and the rest does not, so its outline and amounts are rough."
    )
    both = core.footprint.joined(whole.footprint)
    footprint = Footprint.of(both.window, both.mask)
    if not judged.gases:
        return replace(judged, footprint=footprint)
    return Judged(core.scene, footprint, "poor fit", reason, replace(core, footprint=footprint))


def _on_one_surface(retrieval: Retrieval) -> bool:
    if retrieval.footprint.area >= retrieval.scene.places:
        return False  # someone chose this outline, so its shape says nothing
    window = widened(retrieval.footprint.window, 6, retrieval.scene.data.shape)
    evidence = PixelEvidence.of(retrieval.scene, retrieval.template, window)
    mask, bands = retrieval.footprint.on(window).mask, retrieval.identification.fit.signal
    return shared_pattern(retrieval.scene, evidence, mask, bands) > _TIED


def by_behaviour(
    scene: SceneModel,
    core: Footprint,
    retrieval: Retrieval | None = None,
    least: float = SUSPECT_ODDS,
) -> Judged:
    """For what the library does not explain. Gas must show bands by at `least` these log odds."""
    shown = AnyBands.of(scene, core)
    average, clutter, unknown_ground = shown.average, scene.clutter, scene.search.unknown_ground
    energy = np.square(average.offset @ clutter.whitening(average.pixels)).sum()
    if shown.log_odds > least:
        seen = behaviour(scene, core, shown)
        extent = seen.footprint.only(seen.footprint.mask)
        if _along_detectors(scene, extent, seen.evidence.template.matched):
            reason = (
                "It runs along the image's rows or columns, and no gas of the library explains it."
            )
            return Judged(scene, extent, "sensor", reason, retrieval)
        if seen.like_gas:
            reason = f"Nothing in the library explains it, and {seen.reason}."
            outline = seen.outline(scene)
            return Judged(scene, outline.only(outline.mask), "unidentified", reason, retrieval)
        reason = f"No gas of the library explains it, and {seen.reason}."
        return Judged(scene, core, "surface", reason, retrieval)
    if energy < 2 * len(average.offset):
        return Judged(scene, core, "nothing", "It is like the background.", retrieval)
    covariance = clutter.noise(average.pixels) + max(
        shown.novelty, USUAL_NOVELTY
    ) * unknown_ground.beyond(clutter)
    pull = np.linalg.solve(covariance, average.offset)
    if pull @ unknown_ground.air @ pull > pull @ unknown_ground.surface @ pull:
        reason = "It differs in the air's own lines, as sky, cloud, another path or a mirror does."
        return Judged(scene, core, "air", reason, retrieval)
    reason = "A smooth change of emissivity and temperature explains it as well as any gas does."
    return Judged(scene, core, "surface", reason, retrieval)


def _along_detectors(scene: SceneModel, footprint: Footprint, matched: np.ndarray) -> bool:
    """Whether it is a thin line or lies at the border, and those same columns or rows show in the
    `matched` filter nearly from end to end."""
    cells = scene.search.cells
    window, level = cells.holding(footprint.window), scene.clutter.mean @ matched
    for axis, span in enumerate(footprint.window):
        inset = min(span.start, scene.data.shape[axis] - span.stop)
        if min(span.stop - span.start, inset) > _THIN:
            continue
        means, coverage = (
            each.swapaxes(axis, 1)[:, window[axis]]
            for each in (cells.scale.means, cells.scale.coverage)
        )
        along = window[1 - axis]
        own = ((means[along] @ matched - level) * coverage[along]).mean(0)
        lines = thinned(np.flatnonzero(coverage.any(1)), 100)
        shown = ((means[lines] @ matched - level) * coverage[lines]) @ own
        if np.quantile(shown, 0.25) > own @ own / 3:
            return True
    return False

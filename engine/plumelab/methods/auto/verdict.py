"""What a candidate is, and why: the one judgement that the survey and `explain` share."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.candidates import PLAIN_ODDS, SUSPECT_ODDS
from plumelab.background.maps import widened
from plumelab.background.unseen import USUAL_NOVELTY
from plumelab.methods.auto.beer_fit import USUAL_ERROR
from plumelab.methods.auto.behaviour import TIED, behaviour, tied_to_ground
from plumelab.methods.auto.naming import Naming, average_of
from plumelab.methods.auto.pixel_evidence import PixelEvidence
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.tracing import Trace
from plumelab.model.findings import GAS_VERDICTS, Verdict
from plumelab.model.signature import CALIBRATED_UNCERTAINTY

_RARITY = 7.0  # prior log odds against gas at any one place
_CLEAR = 3.0  # log odds, by which one account of some bands must beat another
_POOR_FIT = 0.12  # error, as a share of the signal
_MISSING = 0.25  # unexplained bands, as a share of the signal


@dataclass(frozen=True, eq=False)
class Judged:
    scene: Scene
    footprint: Footprint
    verdict: Verdict
    reason: str
    trace: Trace | None = None  # the library's best account, good or not

    @property
    def is_gas(self) -> bool:
        return self.verdict in GAS_VERDICTS

    @property
    def gases(self) -> frozenset[int]:
        """Those that it is named as."""
        named = self.trace and self.verdict in ("named", "poor fit")
        return frozenset(self.trace.naming.fit.gases if self.trace and named else ())


def doubt(scene: Scene) -> float:
    """The prior log odds against gas in a candidate."""
    return _RARITY + float(np.log(scene.places))


def promising(naming: Naming) -> bool:
    """Whether a first fit, to a candidate's core, is worth the cost of an outline."""
    return naming.ranking.log_odds > _RARITY and min(naming.other_bands.instead) < _CLEAR


def by_spectrum(trace: Trace) -> Judged | None:
    """None unless some gas of the library beats both the ground and nameless bands."""
    naming, model = trace.naming, trace.scene.model
    bands, gases = naming.other_bands, naming.fit.gases
    # Free bands may well fit a strong plume better than a signature that is known to be rough.
    rough = model.uncertainty[list(gases)]
    slack = (
        3
        * _CLEAR
        * np.log(rough / CALIBRATED_UNCERTAINTY).clip(0)
        * (naming.ranking.log_odds > PLAIN_ODDS)
    )
    instead = np.array(bands.instead) - slack
    # One pixel cannot be told from a detector's glitch, unless someone has singled it out.
    lone = trace.footprint.area < min(3, trace.scene.places)
    if lone or naming.ranking.log_odds < doubt(trace.scene) or instead.min() > -_CLEAR:
        return None
    error = USUAL_ERROR * np.sqrt(naming.fitter.errors.signal)
    left_over = bands.beside > _CLEAR
    verdict: Verdict = "poor fit"
    if instead.max() > _CLEAR or (left_over and bands.size > _MISSING + 2 * rough.max()):
        known = " and ".join(model.names[gas] for gas in np.compress(instead < -_CLEAR, gases))
        verdict = "unidentified"
        reason = f"It shows {known}, and also absorption that nothing in the library explains."
    elif left_over:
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
    if naming.ranking.log_odds < PLAIN_ODDS and (
        verdict == "unidentified" or _on_one_surface(trace)
    ):
        return None
    return Judged(trace.scene, trace.footprint, verdict, reason, trace)


def by_core(core: Trace, whole: Trace) -> Judged | None:
    """For a candidate whose `whole` outline fits no gas. None unless its core plainly does."""
    judged = by_spectrum(core) if core.naming.ranking.log_odds > PLAIN_ODDS else None
    if not (judged and judged.verdict == "named"):
        return None
    reason = (
        "Its core fits the library and the rest does not, so its outline and amounts are rough."
    )
    both = core.footprint.joined(whole.footprint)
    footprint = Footprint.of(both.window, both.mask)
    return Judged(core.scene, footprint, "poor fit", reason, replace(core, footprint=footprint))


def _on_one_surface(trace: Trace) -> bool:
    window = widened(trace.footprint.window, 6, trace.scene.data.shape)
    evidence = PixelEvidence.of(trace.scene, trace.template, window)
    mask, bands = trace.footprint.on(window).mask, trace.naming.fit.signal
    return tied_to_ground(trace.scene, evidence, mask, bands) > 1.5 * TIED


def by_behaviour(scene: Scene, core: Footprint, trace: Trace | None = None) -> Judged:
    """For what the library does not explain."""
    average = average_of(scene, core)
    glance = scene.search.glance(average.pixels).by_any_bands(average.offset[None])
    clutter, unseen, count = scene.clutter, scene.search.unseen, len(average.offset)
    energy = np.square(average.offset @ clutter.whitening(average.pixels)).sum()
    if glance.log_odds[0] > SUSPECT_ODDS:
        seen = behaviour(scene, core)
        if seen.like_gas:
            reason = f"Nothing in the library explains it, and {seen.reason}."
            return Judged(
                scene, seen.footprint.only(seen.footprint.mask), "unidentified", reason, trace
            )
        reason = f"No gas of the library explains it, and {seen.reason}."
        extent = seen.footprint.only(seen.footprint.mask)
        if _along_detectors(extent, scene.data.shape):
            return Judged(
                scene,
                extent,
                "sensor",
                "It runs along the image's rows or columns, and no gas of the library explains it.",
                trace,
            )
        return Judged(scene, core, "surface", reason, trace)
    if energy < 2 * count:
        return Judged(scene, core, "nothing", "It is like the background.", trace)
    covariance = clutter.noise(average.pixels) + max(
        glance.novelty[0], USUAL_NOVELTY
    ) * unseen.beyond(clutter)
    pull = np.linalg.solve(covariance, average.offset)
    if pull @ unseen.air @ pull > pull @ unseen.surface @ pull:
        reason = "It differs in the air's own lines, as sky, cloud, another path or a mirror does."
        return Judged(scene, core, "air", reason, trace)
    reason = "A smooth change of emissivity and temperature explains it as well as any gas does."
    return Judged(scene, core, "surface", reason, trace)


def _along_detectors(footprint: Footprint, shape: tuple[int, ...]) -> bool:
    """Whether it is a thin line, or a strip along the border, that lies straight for a long way."""
    lengths = np.array(footprint.mask.shape)
    short = int(lengths.argmin())
    span = footprint.window[short]
    placed = lengths[short] <= 8 or span.start == 0 or span.stop == shape[short]
    return bool(placed and lengths.max() > 4 * lengths.min())

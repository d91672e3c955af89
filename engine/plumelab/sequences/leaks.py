"""Following a known leak into a frame.

Its gases and its whereabouts are known, so it takes less to see it again than it took to find it,
and no search. The library still has its say, in case the gases have changed.
"""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.maps import blurred, connected, dilated, moved, widened
from plumelab.methods.auto.beer_fit import Ranking, TemperaturePrior
from plumelab.methods.auto.identification import Identification
from plumelab.methods.auto.outline import GAP, outlined
from plumelab.methods.auto.pixel_evidence import PixelEvidence, Template
from plumelab.methods.auto.retrieval import Retrieval, refitted, spread_out
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.verdict import Judged, by_spectrum, doubt
from plumelab.model.layers import bounding_window
from plumelab.sequences.alignment import Alignment
from plumelab.sequences.numbering import REACH

_SCALES = (1.0, 2.0, 4.0)  # pixels
_SEEN = 5.5  # standard deviations; under a leak, fewer frames make a noisier reference
_SEEN_AGAIN = 4.5  # the same, where it was in the frame before
_PLAIN = 6.5  # the same, for a signal of either sign
_FEWEST_PIXELS = 3
_SAME_GASES = 3.0  # prior log odds
_OTHER_BANDS = 3.0  # log odds, from which nameless bands are the better account
_FAINT = "It is too faint to be named from this frame alone, and has the bands of a known leak."
_CHANGED = "It lies where a leak is known, and no longer has that leak's spectrum."


@dataclass(eq=False)
class KnownLeak:
    """Maps are on the reference's pixels."""

    identification: Identification
    air: TemperaturePrior | None  # that it cools to
    heat: np.ndarray  # K above that
    ground: np.ndarray  # where it has been seen
    in_last_frame: bool = False
    unseen: bool = True  # in any one frame

    @classmethod
    def of(cls, plume: Judged, alignment: Alignment) -> "KnownLeak":
        assert plume.retrieval
        identification, found = plume.retrieval.identification, plume.retrieval.temperatures
        placed = on_image(plume)
        total, count = blurred(np.array([placed.heat * placed.mask, placed.mask]), 3.0)
        heat = np.where(placed.mask, placed.heat, total / (count + 1e-9))
        air = found and TemperaturePrior(identification.fit.temperature, found.prior.error)
        heat, ground = map(alignment.moved_back, (heat, placed.mask))
        return cls(identification, air, heat, ground)

    @property
    def gases(self) -> frozenset[int]:
        return frozenset(self.identification.fit.gases)

    @property
    def names(self) -> list[str]:
        return [self.identification.fitter.model.names[gas] for gas in sorted(self.gases)]


def on_image(plume: Judged) -> Footprint:
    rows, cols = plume.scene.analysed.shape
    return plume.footprint.on(np.s_[0:rows, 0:cols])


def follow(scene: SceneModel, leak: KnownLeak, alignment: Alignment) -> tuple[Judged, bool] | None:
    """Its plume, and whether that still has its gases. None if this frame shows none."""
    near = dilated(alignment.moved(leak.ground, False), REACH) & scene.analysed
    if not (window := bounding_window(near)):
        return None
    places = int(np.count_nonzero(near) / (4 * np.pi * _SCALES[1] ** 2)) + _FEWEST_PIXELS
    scene, known = replace(scene, air_near_ground=leak.air, places=places), leak.identification
    whole, heat = np.s_[0 : near.shape[0], 0 : near.shape[1]], alignment.moved(leak.heat, 0)
    template = Template.of(scene, known.fit, known.fitter.average)
    evidence = PixelEvidence.of(scene, template, widened(window, REACH, near.shape))
    least = _SEEN_AGAIN if leak.in_last_frame else _SEEN
    seeds = _as_expected(scene, evidence, heat[evidence.window], least) | _plain(scene, evidence)
    seeds &= near[evidence.window]
    if not seeds.any():
        return None
    start = Footprint.of(evidence.window, seeds).only(seeds)
    evidence, wide = spread_out(scene, template, start)
    footprint = outlined(scene, evidence, replace(wide, heat=moved(heat, whole, wide.window)))
    # A hot source flickers between brighter and darker than its ground, which no outline foresees.
    plain = _plain(scene, evidence) & wide.mask
    mask = footprint.mask if footprint.area else wide.mask
    mask = (mask | plain & connected(dilated(mask | plain, GAP), wide.mask)) & (evidence.trust > 0)
    if np.count_nonzero(mask) < _FEWEST_PIXELS:
        return None
    retrieval = Retrieval(scene, replace(footprint, mask=mask).only(mask), known)
    return _judged(refitted(retrieval, search=False), known)


def _spread(scene: SceneModel, template: Template, sigma: float) -> np.ndarray:
    """The noise in a map of the signal that is blurred so much."""
    matched = template.warming @ template.filters / (np.linalg.norm(template.warming) + 1e-30)
    return scene.clutter.spread(matched, 4 * np.pi * sigma**2)


def _as_expected(
    scene: SceneModel, evidence: PixelEvidence, heat: np.ndarray, least: float
) -> np.ndarray:
    """The pixels that show the leak's bands, with the sign that their contrast gives."""
    template, signal = evidence.template, evidence.signal * evidence.trust
    contrast = (template.contrast + evidence.contrast + heat) * (evidence.trust > 0)
    shown = np.zeros(signal.shape, bool)
    for sigma in _SCALES:
        size = np.sqrt(blurred(contrast**2, sigma / np.sqrt(2)))
        level = blurred(signal * contrast, sigma) / (size + 1e-30)
        # Beside a strong signal, its blur would pass for a weak one.
        beside = dilated(level, int(2 * sigma)) / 2
        shown |= level > np.maximum(least * _spread(scene, template, sigma), beside)
    return shown


def _plain(scene: SceneModel, evidence: PixelEvidence) -> np.ndarray:
    """The pixels that plainly show them, with either sign."""
    level = np.abs(blurred(evidence.signal * evidence.trust, _SCALES[0]))
    least = _PLAIN * _spread(scene, evidence.template, _SCALES[0])
    return level > np.maximum(least, dilated(level, 2) / 5)


def _judged(retrieval: Retrieval, known: Identification) -> tuple[Judged, bool] | None:
    identification, scene = retrieval.identification, retrieval.scene
    fit, fitter = identification.fit, identification.fitter
    ranking = fitter.rank(fit, identification.prior)
    # The known mixture, in its known proportions, has only its level to find.
    amounts = known.fit.amounts * fit.amounts.sum() / known.fit.amounts.sum()
    absorbed = scene.model.linearised(fit.gases, amounts, fitter.average.spread, ())[0]
    signal = (absorbed * fitter.contrast(fit.temperature, fit.ground)) @ fitter.whitening
    seen = fitter.offset @ fitter.whitening
    misfit = seen @ seen - max(seen @ signal, 0) ** 2 / (signal @ signal + 1e-30)
    evidence = fitter.yardstick.log_likelihood(float(misfit)) - fitter.yardstick.occam + _SAME_GASES
    best = ranking.log_evidence[ranking.best.gases]
    if evidence > best:
        ranking = Ranking(fit, ranking.log_evidence | {fit.gases: evidence}, fitter)
    same = ranking.best.gases == fit.gases
    retrieval = replace(retrieval, identification=replace(identification, ranking=ranking))
    other_bands = ranking.other_bands
    if ranking.log_odds < doubt(scene):
        # The library explains nothing here: either nothing is here, or a gas that it lacks.
        unknown = Judged(scene, retrieval.footprint, "unidentified", _CHANGED, retrieval)
        return (unknown, False) if other_bands.beside > doubt(scene) else None
    judged = by_spectrum(retrieval) if same else None
    if judged and judged.gases:
        return judged, True
    if same and not judged and max(other_bands.beside, *other_bands.instead) < _OTHER_BANDS:
        return Judged(scene, retrieval.footprint, "named", _FAINT, retrieval), True
    return judged or Judged(scene, retrieval.footprint, "poor fit", _CHANGED, retrieval), False

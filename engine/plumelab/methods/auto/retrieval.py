"""From a candidate's first pixels to a whole plume: its outline, temperatures and gases in turn."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.candidates import EDGE_SCORE, Candidate
from plumelab.background.maps import blurred, connected, reaches_edge, widened
from plumelab.methods.auto.beer_fit import THIN_DEPTH, TemperaturePrior
from plumelab.methods.auto.identification import Identification, reidentified
from plumelab.methods.auto.outline import outlined, profiled, standing_out
from plumelab.methods.auto.pixel_evidence import PixelEvidence, Template
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.temperature import Temperatures, temperatures

_MARGIN = 10  # pixels
_CORE = 0.3  # of a candidate's peak


@dataclass(frozen=True, eq=False)
class Retrieval:
    """A stretch of the image, and the library's best account of it."""

    scene: SceneModel
    footprint: Footprint
    identification: Identification
    temperatures: Temperatures | None = None

    @property
    def following(self) -> float:
        return self.temperatures.following if self.temperatures else 0.0

    @property
    def template(self) -> Template:
        return Template.of(self.scene, self.identification.fit, self.identification.fitter.average)


def core_of(scene: SceneModel, candidate: Candidate) -> Footprint:
    """The pixels about a candidate's peak that show its spectrum most strongly."""
    row, col, sigma = candidate.row, candidate.col, candidate.side / 3
    pixels = 4 * np.pi * sigma**2
    least = EDGE_SCORE * scene.clutter.spread(candidate.filter, pixels)
    window = widened(
        np.s_[row : row + 1, col : col + 1], _MARGIN + candidate.side, scene.data.shape
    )
    score = scene.filtered(window, candidate.filter[None])[0] * scene.analysed[window]
    level = blurred(score, sigma)
    peak = np.zeros(level.shape, bool)
    row, col = row - window[0].start, col - window[1].start
    peak[widened(np.s_[row : row + 1, col : col + 1], candidate.side // 2, peak.shape)] = True
    peak &= level == level[peak].max()
    mask = connected(peak | (level > max(least, _CORE * level[peak].max())), peak)
    footprint = Footprint.of(window, mask & (level > 0) & scene.analysed[window], level)
    return footprint.only(footprint.mask)


def spread_out(
    scene: SceneModel, template: Template, start: Footprint, longest_step: float = np.inf
) -> tuple[PixelEvidence, Footprint]:
    """All that is joined to `start` and shows the template, on a window with room round it.

    The window grows in doubling steps, of at most `longest_step` pixels.
    """
    window, margin = start.window, 3 * _MARGIN
    while True:
        window = widened(window, margin, scene.data.shape)
        evidence, placed = PixelEvidence.of(scene, template, window), start.on(window)
        mask = standing_out(scene, evidence, placed.mask)
        margin *= 2
        if margin > longest_step or not reaches_edge(mask, window, scene.data.shape):
            break
    wide = Footprint.of(window, mask).only(mask)
    window = widened(wide.window, _MARGIN, scene.data.shape)
    return evidence.on(scene, window), wide.on(window)


def retrieved(start: Retrieval) -> Retrieval | None:
    """None if nothing is left of it."""
    scene, identification = start.scene, start.identification
    evidence, footprint = spread_out(scene, start.template, start.footprint)
    retrieval = _refitted(Retrieval(scene, footprint, identification), evidence, search=False)
    for margin in (2 * _MARGIN, 4 * _MARGIN, 8 * _MARGIN):
        window = widened(retrieval.footprint.window, margin, scene.data.shape)
        evidence = PixelEvidence.of(scene, retrieval.template, window)
        footprint = outlined(scene, evidence, _with_heat(retrieval, evidence))
        if not footprint.area:
            return None
        before, retrieval = retrieval, _refitted(replace(retrieval, footprint=footprint), evidence)
        same = retrieval.identification.fit.gases == before.identification.fit.gases
        if same and not reaches_edge(footprint.mask, window, scene.data.shape):
            break
    return retrieval


def refitted(retrieval: Retrieval, search: bool = True) -> Retrieval:
    """Its temperatures, amounts and gases, for an outline that is not to change."""
    evidence = PixelEvidence.of(retrieval.scene, retrieval.template, retrieval.footprint.window)
    return _refitted(retrieval, evidence, search)


def _with_heat(retrieval: Retrieval, evidence: PixelEvidence) -> Footprint:
    """On the evidence's window, with its heat carried a little past the outline."""
    placed = retrieval.footprint.on(evidence.window)
    total, count = blurred(np.array([placed.heat * placed.mask, placed.mask]), 3.0)
    return replace(placed, heat=np.where(placed.mask, placed.heat, total / (count + 1e-9)))


def _refitted(retrieval: Retrieval, evidence: PixelEvidence, search: bool = True) -> Retrieval:
    scene, footprint, identification = (
        retrieval.scene,
        retrieval.footprint,
        retrieval.identification,
    )
    found, change = None, 0.0
    if scene.thermal:
        kelvin = identification.fit.temperature
        found = temperatures(scene, evidence, footprint.mask, kelvin)
        footprint = replace(footprint, heat=found.heat)
        source = scene.model.source(np.array([kelvin, found.prior.kelvin])).mean(1)
        change = float(np.diff(source)[0] / scene.model.source_slope(kelvin).mean())
    footprint = profiled(evidence, replace(footprint, heat=footprint.heat + np.float32(change)))
    footprint = replace(footprint, heat=footprint.heat - np.float32(change)).only(footprint.mask)
    level = np.average(footprint.profile, weights=footprint.weights**2 + 1e-30)
    footprint = replace(footprint, profile=footprint.profile / np.float32(level))
    prior = found.prior if found else None
    gases, amounts = identification.fit.gases, level * identification.fit.amounts
    if found and not found.hot_source and scene.model.peak_depth(gases, amounts) > THIN_DEPTH:
        # Saturation tells the temperature too, and may overrule the ground's texture. But a hot
        # source rules the mean spectrum, which then says nothing of the cool end.
        prior = TemperaturePrior(found.prior.kelvin, found.error)
    identification = reidentified(scene, footprint, identification, prior, float(level), search)
    return Retrieval(scene, footprint, identification, found)

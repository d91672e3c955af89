"""From a candidate's first pixels to a whole plume: its outline, temperatures and gases in turn."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.candidates import EDGE_SCORE, Candidate
from plumelab.background.maps import blurred, connected, reaches_edge, widened
from plumelab.methods.auto.beer_fit import THIN_DEPTH, Belief
from plumelab.methods.auto.naming import Naming, renamed
from plumelab.methods.auto.outline import outlined, profiled, standing_out
from plumelab.methods.auto.pixel_evidence import PixelEvidence, Template
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.temperature import Temperatures, temperatures

_MARGIN = 10  # pixels
_CORE = 0.3  # of a candidate's peak


@dataclass(frozen=True, eq=False)
class Trace:
    """A stretch of the image, and the library's best account of it."""

    scene: Scene  # with the background around it
    footprint: Footprint
    naming: Naming
    temperatures: Temperatures | None = None

    @property
    def following(self) -> float:
        return self.temperatures.following if self.temperatures else 0.0

    @property
    def template(self) -> Template:
        return Template.of(self.scene, self.naming.fit, self.naming.fitter.average)


def core_of(scene: Scene, candidate: Candidate) -> Footprint:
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
    scene: Scene, template: Template, start: Footprint, longest_step: float = np.inf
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


def traced(start: Trace) -> Trace | None:
    """None if nothing is left of it."""
    scene, naming = start.scene, start.naming
    evidence, footprint = spread_out(scene, start.template, start.footprint)
    scene = scene.near(footprint.only(footprint.mask))
    trace = _refitted(Trace(scene, footprint, naming), evidence, search=False)
    for margin in (2 * _MARGIN, 4 * _MARGIN, 8 * _MARGIN):
        window = widened(trace.footprint.window, margin, scene.data.shape)
        evidence = PixelEvidence.of(scene, trace.template, window)
        footprint = outlined(scene, evidence, _with_heat(trace, evidence))
        if not footprint.area:
            return None
        before, trace = trace, _refitted(replace(trace, footprint=footprint), evidence)
        same = trace.naming.fit.gases == before.naming.fit.gases
        if same and not reaches_edge(footprint.mask, window, scene.data.shape):
            break
    return trace


def refitted(trace: Trace, search: bool = True) -> Trace:
    """Its temperatures, amounts and gases, for an outline that is not to change."""
    evidence = PixelEvidence.of(trace.scene, trace.template, trace.footprint.window)
    return _refitted(trace, evidence, search)


def _with_heat(trace: Trace, evidence: PixelEvidence) -> Footprint:
    """On the evidence's window, with its heat carried a little past the outline."""
    placed = trace.footprint.on(evidence.window)
    total, count = blurred(np.array([placed.heat * placed.mask, placed.mask]), 3.0)
    return replace(placed, heat=np.where(placed.mask, placed.heat, total / (count + 1e-9)))


def _refitted(trace: Trace, evidence: PixelEvidence, search: bool = True) -> Trace:
    scene, footprint, naming = trace.scene, trace.footprint, trace.naming
    found, change = None, 0.0
    if scene.thermal:
        kelvin = naming.fit.temperature
        found = temperatures(scene, evidence, footprint.mask, kelvin)
        footprint = replace(footprint, heat=found.heat)
        source = scene.model.source(np.array([kelvin, found.belief.kelvin])).mean(1)
        change = float(np.diff(source)[0] / scene.model.source_slope(kelvin).mean())
    footprint = profiled(evidence, replace(footprint, heat=footprint.heat + np.float32(change)))
    footprint = replace(footprint, heat=footprint.heat - np.float32(change)).only(footprint.mask)
    level = np.average(footprint.profile, weights=footprint.weights**2 + 1e-30)
    footprint = replace(footprint, profile=footprint.profile / np.float32(level))
    belief = found.belief if found else None
    if found and scene.model.peak_depth(naming.fit.gases, level * naming.fit.amounts) > THIN_DEPTH:
        # Saturation tells the temperature too, and may overrule the ground's texture.
        belief = Belief(found.belief.kelvin, found.error)
    naming = renamed(scene, footprint, naming, belief, float(level), search)
    return Trace(scene, footprint, naming, found)

"""Signs that tell gas from ground without a library.

A plume fades out over many pixels, has ordinary ground beneath its bands, and its signal grows and
shrinks with the temperature of that ground. A roof or an outcrop does none of these.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumelab.background.candidates import LARGE, LEAST_SCORE, PLAIN_ODDS
from plumelab.background.maps import blurred, dilated
from plumelab.background.screening import COMPACT
from plumelab.background.unknown_ground import USUAL_NOVELTY
from plumelab.methods.auto.beer_fit import Average
from plumelab.methods.auto.identification import average_of
from plumelab.methods.auto.outline import outlined
from plumelab.methods.auto.pixel_evidence import PixelEvidence, Template
from plumelab.methods.auto.retrieval import spread_out
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.temperature import ambient, temperatures

_REACH = 3  # pixels that a candidate is followed for, for each unit of its log odds
_RIM = 4  # pixels
_LEAST_CONTRAST = 5.0  # K, that is assumed of a gas of unknown temperature


class _Sign(NamedTuple):
    """A measure that adds `weight` × ln(measure / `even`) to the log odds of gas, up to `most`."""

    even: float
    most: float
    weight: float
    least: float = 1.0

    def log_odds(self, measure: float) -> float:
        return self.weight * float(np.log(np.clip(measure, self.least, self.most) / self.even))


_EDGE = _Sign(3, 6, 3)  # pixels from half of the peak to a sixth; a blurred edge takes about 1.5
_AREA = _Sign(600, 800, 2)  # pixels; two small materials side by side can seem to fade
_LONGEST = 6  # times its mean width
_BANDS = _Sign(30, np.inf, 1.5)  # the log odds of its bands against a solid's smooth ones
_BEYOND_SOLIDS = 0.05  # of those log odds, past what the sharpest minerals reach
_FOLLOWING = 4.5  # log odds in place of the edge's, for a signal that follows the contrast
_ORDINARY = _Sign(0.65, 1, 4, least=0.1)  # `PixelEvidence.trust`, of the ground beneath
_NOVEL = _Sign(2e-7, USUAL_NOVELTY, -0.43, least=0)  # the novelty of that ground's mean
_SAME_BANDS = 2 / 3  # of a spectrum's χ² beyond the noise
_TIED_WEIGHT = 4.0  # log odds against gas, if the ground predicts all of its fine detail


class Behaviour(NamedTuple):
    like_gas: bool
    reason: str  # a clause
    footprint: Footprint  # all that shows the same bands
    evidence: PixelEvidence
    kelvin: float  # the plume's temperature that the evidence assumes

    def outline(self, scene: SceneModel) -> Footprint:
        """Drawn as a named plume's is."""
        footprint = self.footprint
        if scene.thermal:
            found = temperatures(scene, self.evidence, footprint.mask, self.kelvin)
            heat = found.heat + np.float32(found.prior.kelvin - self.kelvin)
            footprint = replace(footprint, heat=heat)
        drawn = outlined(scene, self.evidence, footprint)
        return drawn if drawn.area > footprint.area / 3 else self.footprint


class AnyBands(NamedTuple):
    """The absorption bands, known or not, that some pixels show."""

    average: Average
    signal: np.ndarray  # (bands,)
    log_odds: float  # against ground alone
    novelty: float  # of the ground that is then left

    @classmethod
    def of(cls, scene: SceneModel, core: Footprint) -> "AnyBands":
        average = average_of(scene, core)
        found = scene.search.stepwise(average.pixels).by_any_bands(average.offset[None])
        return cls(average, found.signals[0], float(found.log_odds[0]), float(found.novelty[0]))


def behaviour(scene: SceneModel, core: Footprint, shown: AnyBands) -> Behaviour:
    """No one sign decides: a narrow plume may fade plainly, and a sharp one be large and strong."""
    average, bands = shown.average, shown.signal
    whitening = scene.clutter.whitening(average.pixels)
    emitted, absorbed = (
        np.linalg.norm(part(bands, 0) @ whitening) for part in (np.maximum, np.minimum)
    )
    sign, model, mean = (1 if emitted > absorbed else -1), scene.model, scene.clutter.mean
    ground = float(model.apparent_temperature(mean.mean()))
    air = ambient(scene).kelvin if scene.thermal else ground
    contrast = sign * max(sign * (air - ground), _LEAST_CONTRAST)
    template = Template.of_spectrum(scene, bands, contrast)
    # One kind of ground can run the length of a flight line, and the weaker the commoner.
    evidence, footprint = spread_out(scene, template, core, _REACH * min(shown.log_odds, 80))
    level = np.abs(blurred(evidence.signal, 1.0)) * footprint.mask
    footprint = replace(footprint, weights=level * np.sign(evidence.signal))
    source = mean + contrast * model.source_slope(ground)
    kelvin = float(model.apparent_temperature(source.mean()))

    # At a surface's edge, its bands and its temperature change together, as if it followed.
    inner = ~dilated(~footprint.mask & scene.analysed[evidence.window], _RIM) & footprint.mask
    thick = np.count_nonzero(inner) > footprint.area / 4
    sharp, fading = "it ends in a sharp edge", "it fades out gradually, regardless of the ground"
    solid = "a surface would explain it as well"
    signs = {
        sharp: _EDGE.log_odds(_edge_width(level, footprint.mask)),
        "it is too narrow to tell from rare ground": _AREA.log_odds(_body(footprint.mask)),
        solid: _BANDS.log_odds(shown.log_odds)
        + max(shown.log_odds - 2 * PLAIN_ODDS, 0) * _BEYOND_SOLIDS,
        "the ground there is unusual apart from those bands": _ORDINARY.log_odds(
            np.average(evidence.trust, weights=level + 1e-30)
        )
        + _NOVEL.log_odds(shown.novelty),
    }
    if footprint.area > COMPACT * scene.data.valid.size:
        return Behaviour(False, solid, footprint, evidence, kelvin)
    reason = (
        fading if signs[sharp] > 0 else "its bands are far stronger and narrower than a solid's"
    )
    measurable = scene.thermal and thick and np.count_nonzero(inner * evidence.trust) > LARGE / 10
    if _shows_both_ways(scene, evidence, footprint, core, bands):
        signs[sharp] = _FOLLOWING
        reason = "it shows the same bands in emission and in absorption, as no surface does"
    elif measurable and temperatures(scene, evidence, inner, kelvin).following > PLAIN_ODDS / 3:
        signs[sharp] = _FOLLOWING
        reason = "its signal follows the temperature of the ground beneath it"
    if sum(signs.values()) > 0:
        # A plume's own edge would pass for the ground's pattern, so a thick one is judged within.
        tied = tied_to_ground(scene, evidence, inner if thick else footprint.mask, bands)
        signs["its pattern is the ground's"] = -_TIED_WEIGHT * float(np.clip(tied, 0, 1))
    like_gas = sum(signs.values()) > 0
    reason = reason if like_gas else min(signs, key=signs.__getitem__)
    return Behaviour(like_gas, reason, footprint, evidence, kelvin)


def _shows_both_ways(
    scene: SceneModel,
    evidence: PixelEvidence,
    footprint: Footprint,
    core: Footprint,
    bands: np.ndarray,
) -> bool:
    """Whether some of it has the core's `bands` turned over, as gas has where it is hot, or lies
    against the sky. Other ground beside a surface may lean the other way, but in other bands."""
    signal = blurred(evidence.signal * evidence.trust, 1.0) * footprint.mask
    opposite = -np.sign(np.vdot(signal, core.on(footprint.window).mask)) * signal
    if not (mask := opposite > max(opposite.max() / 3, 0)).any():
        return False
    average = average_of(scene, replace(footprint, mask=mask, weights=opposite))
    seen, turned = np.array([average.offset, -bands]) @ scene.clutter.whitening(average.pixels)
    score = seen @ turned / (np.linalg.norm(turned) + 1e-30)
    return bool(score > 2 * LEAST_SCORE and score**2 > _SAME_BANDS * (seen @ seen - len(seen)))


def _edge_width(level: np.ndarray, mask: np.ndarray) -> float:
    """The area between half of the peak and a sixth of it, over the length of its inner edge."""
    peak = np.quantile(level[mask], 0.98)
    high, low = level > peak / 2, level > peak / 6
    return float((low.sum() - high.sum()) / _perimeter(high))


def _body(mask: np.ndarray) -> float:
    """Its area, as far as it spreads: a road grows longer, and never wider."""
    area = np.count_nonzero(mask)
    return float(min(area, _LONGEST * (2 * area / _perimeter(mask)) ** 2))


def _perimeter(mask: np.ndarray) -> float:
    sides = np.count_nonzero(np.diff(mask, axis=0)) + np.count_nonzero(np.diff(mask, axis=1))
    return max(float(sides) * np.pi / 4, 1)


def tied_to_ground(
    scene: SceneModel, evidence: PixelEvidence, mask: np.ndarray, bands: np.ndarray
) -> float:
    """The share that the ground's broad spectrum predicts of the fine detail of a signal in these
    `bands`, beyond what the contrast would do to a gas."""
    broad = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(bands)), 4).T
    broad -= np.outer(broad @ bands, bands) / (bands @ bands + 1e-300)
    analysed = scene.analysed[evidence.window]
    maps = np.concatenate([evidence.detail, scene.filtered(evidence.window, broad)]) * analysed
    near, far = (blurred(maps, each) / (blurred(analysed, each) + 1e-9) for each in (0.7, 2.0))
    inside, outside = (analysed & each for each in (dilated(mask, 2), ~dilated(mask, 3)))
    signal, brightness, *ground = (near - far)[:, inside].astype(float)
    by_contrast = np.abs(far[0][inside]) * brightness
    left = [
        np.square(signal - design @ np.linalg.lstsq(design, signal)[0]).sum()
        for design in (by_contrast[:, None], np.column_stack([by_contrast, *ground]))
    ]
    noise = 2.2 * np.median(np.square(near - far)[0, outside]) if outside.any() else 0
    # A fit to noise alone would explain about so much.
    chance = 10 * len(ground) * left[1] / len(signal)
    tied = (left[0] - left[1] - chance) / max(signal @ signal - noise * len(signal), 1e-30)
    return float(tied)

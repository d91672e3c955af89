"""Signs that tell gas from ground without a library.

A plume fades out over many pixels, has an outline that is not the ground's, and its signal grows
and shrinks with the temperature of that ground. A roof or an outcrop does none of these.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumelab.background.candidates import LARGE, PLAIN_ODDS
from plumelab.background.maps import blurred, dilated
from plumelab.background.screening import COMPACT
from plumelab.methods.auto import signs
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

    def log_odds(self, measure: float) -> float:
        return self.weight * float(np.log(np.clip(measure, 1, self.most) / self.even))


_EDGE = _Sign(3, 6, 1.2)  # pixels from half of the peak to a sixth; a blurred edge takes about 1.5
_HALO = _Sign(3, np.inf, 1.1)  # standard deviations, of a faint glow beside its bright part
_AREA = _Sign(600, 800, 1.2)  # pixels; two small materials side by side can seem to fade
_BANDS = _Sign(30, np.inf, 1.35)  # the log odds of its bands against a solid's smooth ones
_BEYOND_SOLIDS = 0.05  # of those log odds, past what the sharpest minerals reach
_BY_CONTRAST = 7.0  # log odds, for a signal that plainly answers to the contrast as a gas's does
_SHARED_PATTERN = 4.2  # log odds against gas, if the ground has all of its pattern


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
        found = scene.search.stepwise(average.pixels).by_one_gas(average.offset)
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

    sharp, solid = "it ends in a sharp edge", "a surface would explain it as well"
    if footprint.area > COMPACT * scene.data.valid.size:
        return Behaviour(False, solid, footprint, evidence, kelvin)
    fading = _EDGE.log_odds(signs.edge_width(level, footprint.mask))
    fading += _HALO.log_odds(signs.halo(scene, core, template.matched))
    narrow_bands = _BANDS.log_odds(shown.log_odds)
    narrow_bands += max(shown.log_odds - 4 * PLAIN_ODDS, 0) * _BEYOND_SOLIDS
    size = _AREA.log_odds(signs.body(footprint.mask))
    pattern = -_SHARED_PATTERN * signs.shared_pattern(scene, evidence, footprint.mask, bands)
    by_contrast, how = _by_contrast(scene, evidence, footprint, core, bands, kelvin)
    if like_gas := fading + narrow_bands + size + pattern + by_contrast > 0:
        reason = "its bands are far stronger and narrower than a solid's"
        if by_contrast > _BY_CONTRAST / 3:
            reason = how
        elif fading > 0:
            reason = "it fades out gradually, regardless of the ground"
    else:
        _, reason = min(
            (fading, sharp),
            (narrow_bands, solid),
            (size, "it is too narrow to tell from rare ground"),
            (pattern, "its pattern is the ground's"),
        )
    return Behaviour(like_gas, reason, footprint, evidence, kelvin)


def _by_contrast(
    scene: SceneModel,
    evidence: PixelEvidence,
    footprint: Footprint,
    core: Footprint,
    bands: np.ndarray,
    kelvin: float,
) -> tuple[float, str]:
    """The log odds of gas from the way its signal answers to thermal contrast, and a clause."""
    if signs.shows_both_ways(scene, evidence, footprint, core, bands):
        return (
            _BY_CONTRAST,
            "it shows the same bands in emission and in absorption, as no surface does",
        )
    # At a surface's edge, its bands and its temperature change together, as if it followed.
    inner = ~dilated(~footprint.mask & scene.analysed[evidence.window], _RIM) & footprint.mask
    thick = np.count_nonzero(inner * evidence.trust) > max(footprint.area / 4, LARGE / 10)
    following = (
        temperatures(scene, evidence, inner, kelvin).following if thick and scene.thermal else 0
    )
    log_odds = _BY_CONTRAST * float(np.clip(following / PLAIN_ODDS, 0, 1))
    return log_odds, "its signal follows the temperature of the ground beneath it"

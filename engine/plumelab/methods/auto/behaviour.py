"""Telling gas from ground without a library.

A plume has narrower bands than a solid, is wide and rare, has an outline that is not the
ground's, and its signal grows and shrinks with the temperature of that ground.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumelab.background.candidates import PLAIN_ODDS, SUSPECT_ODDS
from plumelab.background.maps import blurred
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
_LEAST_CONTRAST = 5.0  # K, that is assumed of a gas of unknown temperature
_AMPLE_AREA = 800  # pixels; a larger patch is no likelier to be gas
_AMPLE_ENERGY = 100.0  # χ² a band; nor is a stronger one, since a rare mineral is as strong
_FEW_LEAKS = 3


class _Weights(NamedTuple):
    """Log odds of gas against ground, by logistic regression on simulated scenes' candidates."""

    typical: float = 4.5  # for one wide patch, of faint bands as narrow as a solid's can be
    bands: float = 2.0
    energy: float = 0.6
    area: float = 0.9
    shared_pattern: float = -7.1
    other_places: float = -1.8
    following: float = 0.17  # of its own log odds, which rare ground can inflate
    both_ways: float = 4.1


_WEIGHTS = _Weights()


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
    """No one sign decides: a small plume may have plain bands, and a broad-banded one be large."""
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

    solid = "a surface would explain it as well"
    if footprint.area > COMPACT * scene.data.valid.size:
        return Behaviour(False, solid, footprint, evidence, kelvin)
    # Every band that a smooth spectrum fails to follow adds about as much to the odds.
    odds, solids = max(shown.log_odds, 1), PLAIN_ODDS + len(bands) / 2
    energy = np.clip(np.square(bands @ whitening).mean(), 1e-3, _AMPLE_ENERGY)
    spectrum = _WEIGHTS.bands * np.log(odds / solids) + _WEIGHTS.energy * np.log(energy)
    size = np.clip(signs.body(footprint.mask) / _AMPLE_AREA, 1e-3, 1)
    pattern = signs.shared_pattern(scene, evidence, footprint.mask, bands)
    # A site may have a few leaks of one gas, but a mineral or a roofing turns up all over it.
    places = signs.other_places(scene, footprint, core, template.matched) / _FEW_LEAKS
    follows = signs.following(scene, evidence, footprint.mask, kelvin) if scene.thermal else 0.0
    both_ways = signs.shows_both_ways(scene, evidence, footprint, core, bands)
    doubts = {
        solid: spectrum + _WEIGHTS.following * follows,
        "it is too narrow to tell from rare ground": _WEIGHTS.area * np.log(size),
        "its pattern is the ground's": _WEIGHTS.shared_pattern * np.sqrt(max(pattern, 0)),
        "the same spectrum turns up in many places": _WEIGHTS.other_places * np.log1p(places**2),
    }
    like_gas = _WEIGHTS.typical + _WEIGHTS.both_ways * both_ways + sum(doubts.values()) > 0
    if not like_gas:
        reason = min(doubts, key=doubts.__getitem__)
    elif both_ways:
        reason = "it shows the same bands in emission and in absorption, as no surface does"
    elif follows > SUSPECT_ODDS:
        reason = "its signal follows the temperature of the ground beneath it"
    else:
        reason = "it has bands like a gas's, and spreads regardless of the ground"
    return Behaviour(bool(like_gas), reason, footprint, evidence, kelvin)

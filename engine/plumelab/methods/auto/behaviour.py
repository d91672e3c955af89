"""Signs that tell gas from ground without a library.

A plume fades out over many pixels, takes no notice of the edges in the ground, and its signal grows
and shrinks with the temperature of the ground beneath it. A roof or an outcrop does none of these.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumelab.background.candidates import LARGE, PLAIN_ODDS
from plumelab.background.maps import blurred, dilated
from plumelab.background.screening import COMPACT
from plumelab.methods.auto.identification import average_of
from plumelab.methods.auto.outline import outlined
from plumelab.methods.auto.pixel_evidence import PixelEvidence, Template
from plumelab.methods.auto.retrieval import spread_out
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.temperature import ambient, temperatures

_DIFFUSE = 2.8  # pixels, from half of the peak to a sixth; a blurred edge takes about 1.5
_LONGEST_STEP = 240  # pixels; one kind of ground can run the length of a flight line
_RIM = 4  # pixels
TIED = 0.2  # share of a signal's fine detail that the ground's own may predict
_LEAST_ODDS = PLAIN_ODDS / 2  # for its bands
_REFUTED = -12.0  # log odds that a signal follows the ground
_LEAST_CONTRAST = 5.0  # K, that is assumed of a gas of unknown temperature


class Behaviour(NamedTuple):
    like_gas: bool
    reason: str  # a clause
    footprint: Footprint  # all that shows the same bands


def behaves_like_gas(scene: SceneModel, core: Footprint) -> bool:
    """`behaviour`'s answer alone, which for weak bands needs no outline."""
    average = average_of(scene, core)
    stepwise = scene.search.stepwise(average.pixels).by_any_bands(average.offset[None])
    return bool(stepwise.log_odds[0] >= _LEAST_ODDS and behaviour(scene, core).like_gas)


def behaviour(scene: SceneModel, core: Footprint) -> Behaviour:
    """Of the absorption bands, known or not, that the pixels of `core` show."""
    average = average_of(scene, core)
    stepwise = scene.search.stepwise(average.pixels).by_any_bands(average.offset[None])
    bands = stepwise.signals[0]
    whitening = scene.clutter.whitening(average.pixels)
    emitted, absorbed = (
        np.linalg.norm(part(bands, 0) @ whitening) for part in (np.maximum, np.minimum)
    )
    sign, model, mean = (1 if emitted > absorbed else -1), scene.model, scene.clutter.mean
    ground = float(model.apparent_temperature(mean.mean()))
    air = ambient(scene).kelvin if scene.thermal else ground
    contrast = sign * max(sign * (air - ground), _LEAST_CONTRAST)
    template = Template.of_spectrum(scene, bands, contrast)
    evidence, footprint = spread_out(scene, template, core, _LONGEST_STEP)
    level = np.abs(blurred(evidence.signal, 1.0)) * footprint.mask
    footprint = replace(footprint, weights=level * np.sign(evidence.signal))
    source = mean + contrast * model.source_slope(ground)
    kelvin = float(model.apparent_temperature(source.mean()))

    def following(mask: np.ndarray) -> float:
        enough = scene.thermal and np.count_nonzero(mask * evidence.trust) > LARGE / 10
        return temperatures(scene, evidence, mask, kelvin).following if enough else 0.0

    # At a surface's edge, its bands and its temperature change together, as if it followed.
    inner = ~dilated(~footprint.mask & scene.analysed[evidence.window], _RIM) & footprint.mask
    thick = np.count_nonzero(inner) > footprint.area / 4
    odds, anywhere = stepwise.log_odds[0], following(footprint.mask)
    wide = footprint.area > COMPACT * scene.data.valid.size
    follows = thick and following(inner) > PLAIN_ODDS / 3
    striking = odds > 3 * PLAIN_ODDS and anywhere > 0 and not wide
    if not striking:
        if not follows and _edge_width(level, footprint.mask) < _DIFFUSE:
            return Behaviour(False, "it ends in a sharp edge", footprint)
        # Two small materials side by side can seem to fade, and so can a road.
        if np.count_nonzero(inner) < LARGE / 8:
            return Behaviour(False, "it is too narrow to tell from rare ground", footprint)
        if wide or odds < _LEAST_ODDS or anywhere < _REFUTED:
            return Behaviour(False, "a surface would explain it as well", footprint)
        # A plume's own edge would pass for the ground's pattern, so a thick one is judged within.
        tied = tied_to_ground(scene, evidence, inner if thick else footprint.mask, bands)
        if tied > TIED * (1 + thick / 2):
            return Behaviour(False, "its pattern is the ground's", footprint)
    reason = "it fades out gradually, regardless of the ground beneath it"
    if follows:
        reason = "its signal follows the temperature of the ground beneath it"
    elif striking:
        reason = "its bands are far stronger and narrower than a solid's"
    heat = footprint.heat
    if scene.thermal:
        found = temperatures(scene, evidence, footprint.mask, kelvin)
        heat = found.heat + np.float32(found.prior.kelvin - kelvin)
    drawn = outlined(scene, evidence, replace(footprint, heat=heat))
    return Behaviour(True, reason, drawn if drawn.area > footprint.area / 3 else footprint)


def _edge_width(level: np.ndarray, mask: np.ndarray) -> float:
    """The area between half of the peak and a sixth of it, over the length of its inner edge."""
    peak = np.quantile(level[mask], 0.98)
    high, low = level > peak / 2, level > peak / 6
    sides = np.count_nonzero(np.diff(high, axis=0)) + np.count_nonzero(np.diff(high, axis=1))
    return float((low.sum() - high.sum()) / max(sides * np.pi / 4, 1))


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

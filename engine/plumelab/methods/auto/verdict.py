"""Whether a patch is a plume, and whether the library explains it.

A good fit by Beer's law is nearly proof in itself. A patch that the library cannot explain must
behave like a gas instead; see `surfaces`.
"""

from dataclasses import replace

import numpy as np

from plumelab.background.selection import forward_selection, unit_directions
from plumelab.methods.auto.naming import THICK_SIGNAL, Naming, average_of
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.seeds import flat_signatures
from plumelab.methods.auto.surfaces import (
    edge_ratio,
    follows_ground,
    is_opaque,
    step_spectrum,
    surrounding_ground,
)

# Log odds of the best mixture against no gas.
_WORTH_OUTLINING, _CONVINCING, _OVERWHELMING = 3.0, 10.0, 60.0
# χ² per band. The errors allowed for are generous, so a true mixture leaves about 0.4.
_GOOD_FIT, _ROUGH_FIT = 2.0, 3.0
# χ² left in a few spectral features: always, where noise is the main error, and per unit of
# optical depth, since a thick plume's model is less exact.
_MISSING_FEATURES = np.array([24.0, 28.0, 14.0])
# Ratios from `edge_ratio`.
_NO_EDGE, _SLIGHT_EDGE, _CLEAR_EDGE, _SHARP_EDGE = 1.15, 1.6, 2.5, 6.0
# χ² between gas and ground, by the way a signal follows the ground's temperature.
_HINT, _PROOF = 6.0, 12.0
_PLAIN_CONTRAST = 3.0  # K; a mineral passes for a deep plume at about its own temperature
_USUAL_CONTRAST = 6.0  # K
_ROOF = 150  # pixels; a larger and very strong lead is rare enough to be named without a glance
_WIDEST_STRIPE = 4  # pixels
_USUAL_BANDS = 85
_FAINTEST_LEAD, _STRONG_LEAD = 4.0, 10.0  # signal-to-noise, while it may still be in the background
_LEAST_UNKNOWN = 15.0  # signal-to-noise, once it is out of the background


def _convincing(scene: Scene) -> float:
    return _CONVINCING + scene.extra_proof


def _proof(scene: Scene) -> float:
    return _PROOF + 2 * scene.extra_proof


def worth_naming(scene: Scene, footprint: Footprint) -> bool:
    """A glance, in which a few gases of either sign must explain most of what is there."""
    average = average_of(scene, footprint)
    whitening = scene.clutter.whitening(average.pixels)
    spectrum = average.offset @ whitening
    thick = bool(spectrum @ spectrum > THICK_SIGNAL**2)
    if thick and footprint.area > _ROOF:
        return True
    shapes = flat_signatures(scene.model, scene.clutter.mean, thick)
    if scene.thermal and footprint.area > _ROOF:
        # Over minerals the contrast differs from band to band, and bends a gas's signal.
        ground = scene.clutter.mean + scene.clutter.denoised(average.offset)
        cooler = scene.model.apparent_temperature(ground.mean()) - _USUAL_CONTRAST
        shapes = np.vstack([shapes, scene.model.thin * (scene.model.source(cooler) - ground)])
    explained = forward_selection(spectrum[None], unit_directions(shapes, whitening))[1].sum()
    left = spectrum @ spectrum - explained
    return bool(
        explained > 2 * _convincing(scene) and left < max(1.5 * len(spectrum), explained / 3)
    )


def promising(naming: Naming) -> bool:
    """Whether a first guess at a plume is worth the cost of an outline."""
    fit, log_odds = naming.fit, naming.ranking.log_odds
    rough_fit = fit.misfit < _ROUGH_FIT * len(fit.signal)
    return (log_odds > _WORTH_OUTLINING and rough_fit) or plainly_gas(naming)


def plainly_gas(naming: Naming) -> bool:
    """Whether the library explains nearly all of a signal that follows the ground as a gas's does.

    What is left may still be a great misfit, until the background holds the ground beneath it.
    """
    fit, fitter = naming.fit, naming.ranking.fitter
    if not naming.measured or naming.ranking.log_odds < _OVERWHELMING or fitter.average.total == 0:
        return False
    ground = fitter.model.apparent_temperature(fit.ground.mean() / fitter.average.total)
    return bool(abs(naming.measured.kelvin - ground) > _PLAIN_CONTRAST)


def may_be_gas(scene: Scene, footprint: Footprint, signal: np.ndarray) -> bool:
    """The same, for a spectrum that the library does not point to."""
    clutter, area = scene.clutter, max(footprint.area, 1)
    noise = (clutter.fading / area / clutter.variance(area)).sum()
    energy = np.square(signal @ clutter.whitening(area)).sum() - 1.3 * noise
    if energy < _FAINTEST_LEAD**2:
        return False
    if area > _ROOF and energy > _STRONG_LEAD**2:
        return True
    following = follows_ground(scene, footprint, signal)
    return bool(following and following.gas > _proof(scene) and following.explained > 0.2)


def worth_growing(scene: Scene, patch: Patch, foreign: np.ndarray) -> bool:
    """Whether a large patch, whose outline may be unfinished, could yet prove to be gas."""
    if patch.naming and patch.naming.ranking.log_odds > _OVERWHELMING:
        return True
    return judged(scene, patch, foreign, final=False) is not None


def fits_well(naming: Naming, ground: np.ndarray | float = 0.0) -> bool:
    """`ground` is how the ground beneath it is known to differ from the background's mean."""
    fit, fitter = naming.fit, naming.ranking.fitter
    depth = min(fitter.model.peak_depth(fit.gases, fit.amounts), 2.0)
    lasting, pixels = fitter.clutter.lasting.min(), fitter.average.pixels
    noise_share = 1 - lasting / fitter.clutter.variance(pixels).min()
    allowed = _MISSING_FEATURES @ np.array([1, noise_share, depth])
    allowed *= np.sqrt(max(len(fit.signal) / _USUAL_BANDS, 1))  # more places for chance to show
    return (
        fit.misfit < _GOOD_FIT * len(fit.signal) and fitter.missing_features(fit, ground) < allowed
    )


def judged(scene: Scene, patch: Patch, foreign: np.ndarray, final: bool) -> Patch | None:
    """The patch as an identified or an unidentified plume; None if it is ground or noise.

    `foreign` is non-zero where other plumes lie. A verdict that is not `final` is more lenient,
    because the patch may still be in the background, which hides it.
    """
    footprint, naming = patch.footprint, patch.naming
    if _is_stripe(footprint, foreign.shape) and not (
        naming and naming.ranking.log_odds > _OVERWHELMING
    ):
        return None
    named = replace(patch, anomaly=None)
    gas_like = bool(
        naming
        and naming.ranking.log_odds > _convincing(scene)
        and _is_named_gas(scene, named, foreign)
    )
    # Features that carry on outside the outline are a rare material's, and not a missing gas's.
    if (
        naming
        and gas_like
        and (fits_well(naming) or fits_well(naming, surrounding_ground(scene, footprint, foreign)))
    ):
        return named
    unknown = replace(patch, anomaly=step_spectrum(scene, footprint, foreign))
    if naming and gas_like and naming.ranking.log_odds > _OVERWHELMING:
        return unknown
    return unknown if is_unknown_gas(scene, unknown, foreign, final) else None


def _is_stripe(footprint: Footprint, shape: tuple[int, ...]) -> bool:
    """Whether it lies straight along a few of the sensor's columns or rows, as no wind would."""
    lengths = footprint.mask.any(0).sum(), footprint.mask.any(1).sum()
    return bool(min(lengths) <= _WIDEST_STRIPE < min(shape) and max(lengths) >= 6 * _WIDEST_STRIPE)


def _is_named_gas(scene: Scene, patch: Patch, foreign: np.ndarray) -> bool:
    naming = patch.naming
    assert naming
    edge = edge_ratio(scene, patch, foreign)
    if naming.ranking.log_odds > _OVERWHELMING:
        return edge < _SHARP_EDGE
    # With few bands, or broad gases, some mixture will resemble almost any mineral.
    following = follows_ground(scene, patch.footprint, patch.signal)
    return edge < _SLIGHT_EDGE and not (following and following.steady > _PROOF)


def is_unknown_gas(scene: Scene, patch: Patch, foreign: np.ndarray, final: bool) -> bool:
    following = follows_ground(scene, patch.footprint, patch.signal)
    if (
        not following
        or following.gas < _HINT + 2 * scene.extra_proof
        or is_opaque(scene, patch.signal)
    ):
        return False
    edge = edge_ratio(scene, patch, foreign)
    if not final:
        return edge < (_CLEAR_EDGE if following.explained > 0.25 else _SLIGHT_EDGE)
    # The more plainly it follows the ground, the more of an edge may be put down to chance.
    allowed = np.interp(following.explained, [0.1, 0.3, 1.0], [_NO_EDGE, _SLIGHT_EDGE, _CLEAR_EDGE])
    strength = np.linalg.norm(patch.signal @ scene.clutter.whitening(patch.footprint.area))
    return bool(
        edge < allowed and strength > _LEAST_UNKNOWN * (1 if following.gas > _proof(scene) else 2)
    )

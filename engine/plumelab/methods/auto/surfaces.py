"""Signs that tell gas from ground without a library.

The ground carries on unchanged under a plume's edge, and a plume's signal grows and shrinks with
the temperature of the ground beneath it. A roof or a patch of minerals does neither.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Footprint, Scene, widened
from plumelab.methods.auto.temperature import CONTRASTS, crossing
from plumelab.scene.layers import Window

_LAG = 2  # pixels; an outline may be one pixel off
_MODES = 12
_QUANTILE = 0.35  # low, because part of a plume's outline may follow a roof or another plume
_LEAK = 0.1  # of the plume's signal, that an imperfect fit may leave in the ground
_RING, _WIDE_RING = 3, 8  # pixels
_PLAIN_AREA = 400  # pixels; over fewer, a slip of the outline could look as plain
_QUIET_SHARE = 0.3  # of the bands
_OPAQUE_STEP = 6.0  # K, more than the ground's own temperature usually changes across an outline
_COLD_SKY = 30.0  # K; the sky that a solid reflects is at least this much colder than the solid


class Following(NamedTuple):
    """How a signal follows the ground's temperature. A gas's vanishes where that equals its own,
    and a solid's features only where it equals the sky's."""

    gas: float  # χ² by which a gas, of a temperature that suits its sign, beats a solid
    steady: float  # χ² by which it follows less than any gas near the ground's temperature would
    explained: float  # the variance that following explains, over the variance that is left


def edge_ratio(scene: Scene, patch: Patch, foreign: np.ndarray) -> float:
    """How much more the ground changes across the outline than it does nearby, in energy.

    It is about 1 for gas. `foreign` is non-zero on the image where other plumes lie.
    """
    window = widened(patch.footprint.window, 4, foreign.shape)
    modes = scene.clutter.transform[:, np.argsort(scene.clutter.lasting)[-_MODES:]]
    signals = patch.signals(scene)
    if not patch.identified:
        signals = np.vstack([signals, step_spectrum(scene, patch.footprint, foreign, rim=True)])
    beneath = scene.ground_beneath(3 * signals)
    ground = scene.filtered(window, (beneath.filters @ (beneath.spectra @ modes)).T)
    mask = patch.footprint.on(window).mask
    valid = scene.data.valid[window] & (mask | (foreign[window] == 0))
    across, elsewhere = [], []
    for first, second in ((np.s_[:-_LAG, :], np.s_[_LAG:, :]), (np.s_[:, :-_LAG], np.s_[:, _LAG:])):
        change = np.square(ground[:, *first] - ground[:, *second]).sum(0)
        both = valid[first] & valid[second]
        across.append(change[both & (mask[first] != mask[second])])
        elsewhere.append(change[both & (mask[first] == mask[second])])
    steps, usual = np.concatenate(across), np.concatenate(elsewhere)
    if not (steps.size and usual.size):
        return 1.0
    leak = np.square(_LEAK * patch.signal @ modes).sum() * patch.identified
    return float(np.quantile(steps, _QUANTILE) / (np.quantile(usual, _QUANTILE) + leak + 1e-12))


def step_spectrum(
    scene: Scene, footprint: Footprint, foreign: np.ndarray, rim: bool = False
) -> np.ndarray:
    """The mean radiance inside an outline, or on its `rim`, minus that just outside it."""
    window, ring = _ring(scene, footprint, foreign, _RING)
    placed = footprint.on(window)
    inside = placed.reliability * (placed.mask & scene.data.valid[window])
    if rim:
        inside *= ~ndimage.minimum_filter(placed.mask, 2 * _RING + 1)
    return scene.weighted_sum(window, inside / (inside.sum() + 1e-30) - ring)


def surrounding_ground(scene: Scene, footprint: Footprint, foreign: np.ndarray) -> np.ndarray:
    """The mean radiance around an outline, minus the background's."""
    return scene.weighted_sum(*_ring(scene, footprint, foreign, _WIDE_RING))


def _ring(
    scene: Scene, footprint: Footprint, foreign: np.ndarray, width: int
) -> tuple[Window, np.ndarray]:
    """Weights that average the pixels just outside an outline, away from other plumes."""
    window = widened(footprint.window, width, foreign.shape)
    mask = footprint.on(window).mask
    ring = ndimage.maximum_filter(mask, 2 * width + 1) & ~mask & scene.data.valid[window]
    if (ring & (foreign[window] == 0)).any():
        ring &= foreign[window] == 0
    return window, ring / max(ring.sum(), 1)


def _radiance_per_kelvin(scene: Scene) -> np.ndarray:
    return scene.model.source_slope(
        float(scene.model.apparent_temperature(scene.clutter.mean.mean()))
    )


def is_opaque(scene: Scene, signal: np.ndarray) -> bool:
    """Whether a thermal signal changes every band greatly, as metal does. A gas has windows."""
    least, most = np.quantile(np.abs(signal / _radiance_per_kelvin(scene)), [0.1, 0.9])
    return bool(least > max(_OPAQUE_STEP, most / 2))


def follows_ground(scene: Scene, footprint: Footprint, signal: np.ndarray) -> Following | None:
    """None if the cube is not thermal, or the footprint too small to tell."""
    air = scene.model.atmosphere
    if air is None:
        return None
    slope = _radiance_per_kelvin(scene)
    # The ground's temperature is read where neither the signal nor minerals make features.
    kelvin = signal / slope
    variety = np.sqrt((scene.clutter.lasting[:, None] * scene.clutter.inverse**2).sum(0)) / slope
    features = np.abs(kelvin - np.median(kelvin))
    quiet = np.argsort(features / (features.mean() + 1e-30) + 3 * variety / np.median(variety))
    quiet = quiet[: max(2, int(_QUIET_SHARE * len(quiet)))]
    thermometer = np.zeros(len(slope))
    thermometer[quiet] = slope[quiet] / (slope[quiet] @ slope[quiet])
    whitened = signal @ scene.pixel_whitening
    gauge = scene.pixel_whitening @ whitened / (whitened @ whitened + 1e-30)
    strength, ground = scene.filtered(footprint.window, np.array([gauge, thermometer]))
    # A pixel that the outline takes in by mistake would count as a huge change of signal.
    inner = ndimage.minimum_filter(footprint.mask, 3, mode="constant")
    weights = (
        inner if inner.sum() >= footprint.area / 3 else footprint.mask
    ) * footprint.reliability
    shape = footprint.broad_profile()
    found = crossing(strength, ground - ground[footprint.mask].mean(), shape, weights)
    if found is None:
        return None
    # The signal may hold a step in the ground too, so its sign is judged against several baselines.
    running = ndimage.median_filter(kelvin, len(kelvin) // 6 * 2 + 1, mode="mirror")
    peaks = kelvin - np.array([running, scene.clutter.denoised(signal) / slope])
    peaks = np.vstack([kelvin, peaks])
    dips = ((peaks - np.median(peaks, axis=1)[:, None]) ** 3).sum(1) < 0
    solid = found.misfits[(CONTRASTS > _COLD_SKY) | (CONTRASTS[0] == CONTRASTS)].min()
    # Ground near the plume's own temperature leaves the sign of the mean signal to chance.
    suits = dips.any() & (CONTRASTS > -1) & (CONTRASTS <= _COLD_SKY) | (not dips.all()) & (
        CONTRASTS < 1
    )
    # Following this plainly is a gas's, whatever the step in the ground makes of its sign.
    if found.explained > 1 and footprint.area > _PLAIN_AREA:
        suits |= np.abs(CONTRASTS) <= _COLD_SKY
    return Following(
        gas=float(solid - found.misfits[suits].min()),
        steady=float(found.misfits[np.abs(CONTRASTS) <= _COLD_SKY].min()),
        explained=found.explained,
    )

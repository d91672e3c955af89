"""Measures of a signal's map, in which a plume and a patch of ground differ."""

from dataclasses import replace

import numpy as np

from plumelab.background.candidates import LEAST_SCORE
from plumelab.background.maps import blurred, connected, dilated, widened
from plumelab.background.robust import column_spreads
from plumelab.methods.auto.identification import average_of
from plumelab.methods.auto.pixel_evidence import PixelEvidence
from plumelab.methods.auto.scene import Footprint, SceneModel

_LONGEST = 6  # times its mean width
_SAME_BANDS = 2 / 3  # of a spectrum's χ² beyond the noise
_SURROUNDINGS = 40  # pixels


def shows_both_ways(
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


def halo(scene: SceneModel, core: Footprint, matched: np.ndarray) -> float:
    """A `matched` filter's broad signal beside a core's bright part, over its spread around."""
    window = widened(core.window, _SURROUNDINGS, scene.data.shape)
    mask, usable = core.on(window).mask, scene.analysed[window]
    signal = scene.filtered(window, matched[None])[0]
    signal = (signal - np.median(signal[usable])) * np.sign(signal[mask].sum()) * usable
    level = blurred(signal, 1.0)
    bright = connected(level > np.quantile(level[mask], 0.9) / 3, mask)
    outside = usable & ~dilated(bright, 2)
    if not (beside := outside & dilated(bright, 8)).any():
        return 1.0
    # Other bright things nearby must not count for more than a faint glow does.
    most = 3 * column_spreads(signal[usable])
    total, count = blurred(np.array([signal.clip(-most, most) * outside, outside]), 4.0)
    broad = total / (count + 0.2)
    return float(broad[beside].max() / (column_spreads(broad[outside]) + 1e-9))


def shared_pattern(
    scene: SceneModel, evidence: PixelEvidence, mask: np.ndarray, bands: np.ndarray
) -> float:
    """The share of a signal's pattern that the ground's broad spectrum, without these `bands`, has
    too. A road or a roof has the same outline in both."""
    broad = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(bands)), 4).T
    broad -= np.outer(broad @ bands, bands) / (bands @ bands + 1e-300)
    analysed = scene.analysed[evidence.window]
    maps = np.vstack([evidence.signal[None], scene.filtered(evidence.window, broad)]) * analysed
    near, far = (blurred(maps, each) / (blurred(analysed, each) + 1e-9) for each in (1.5, 5.0))
    pattern = (near - far)[:, analysed & dilated(mask, 3)].astype(float).T
    signal, ground = pattern[:, 0], pattern[:, 1:]
    return float(signal @ ground @ np.linalg.lstsq(ground, signal)[0] / (signal @ signal + 1e-30))


def edge_width(level: np.ndarray, mask: np.ndarray) -> float:
    """The area between half of the peak and a sixth of it, over the length of its inner edge."""
    peak = np.quantile(level[mask], 0.98)
    high, low = level > peak / 2, level > peak / 6
    return float((low.sum() - high.sum()) / _perimeter(high))


def body(mask: np.ndarray) -> float:
    """Its area, as far as it spreads: a road grows longer, and never wider."""
    area = np.count_nonzero(mask)
    return float(min(area, _LONGEST * (2 * area / _perimeter(mask)) ** 2))


def _perimeter(mask: np.ndarray) -> float:
    sides = np.count_nonzero(np.diff(mask, axis=0)) + np.count_nonzero(np.diff(mask, axis=1))
    return max(float(sides) * np.pi / 4, 1)

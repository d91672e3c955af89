"""Measures of a signal's map, in which a plume and a patch of ground differ."""

from dataclasses import replace

import numpy as np

from plumelab.background.candidates import LEAST_SCORE
from plumelab.background.cells import cell_sums
from plumelab.background.maps import blurred, dilated, labelled, widened
from plumelab.methods.auto.identification import average_of
from plumelab.methods.auto.pixel_evidence import PixelEvidence
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.temperature import temperatures

_LONGEST = 6  # times its mean width
_SAME_BANDS = 2 / 3  # of a spectrum's χ² beyond the noise
_BRIGHT = 0.2  # of a signal's peak
_FEWEST_INSIDE = 10  # pixels
_SURROUNDINGS = 200  # pixels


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


def following(scene: SceneModel, evidence: PixelEvidence, mask: np.ndarray, kelvin: float) -> float:
    """The log odds that a signal follows the ground's temperature as a gas's does."""
    strength, level, bright = _bright_part(evidence, mask)
    # At a surface's edge, its bands and its temperature change together, as if it followed.
    whole = bright & (strength > dilated(level, 2) / 2)
    inner = whole & ~dilated(~whole & scene.analysed[evidence.window])
    if np.sum(inner * evidence.trust) < _FEWEST_INSIDE:
        return 0.0
    return temperatures(scene, evidence, inner, kelvin).following


def shared_pattern(
    scene: SceneModel, evidence: PixelEvidence, mask: np.ndarray, bands: np.ndarray
) -> float:
    """The share of a signal's pattern that the ground's broad spectrum, without these `bands`, has
    too. A road or a roof has the same outline in both."""
    broad = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(bands)), 4).T
    broad -= np.outer(broad @ bands, bands) / (bands @ bands + 1e-300)
    analysed = scene.analysed[evidence.window]
    strength, level, bright = _bright_part(evidence, mask)
    # Gas too is stronger over hotter ground, so its peaks are cut off and its outline is left.
    shape = np.minimum(strength, np.median(level[bright]))
    maps = np.vstack([shape[None], scene.filtered(evidence.window, broad)]) * analysed
    near, far = (blurred(maps, each) / (blurred(analysed, each) + 1e-9) for each in (1.5, 5.0))
    pattern = (near - far)[:, analysed & dilated(mask, 3)].astype(float).T
    signal, ground = pattern[:, 0], pattern[:, 1:]
    return float(signal @ ground @ np.linalg.lstsq(ground, signal)[0] / (signal @ signal + 1e-30))


def other_places(
    scene: SceneModel, footprint: Footprint, core: Footprint, matched: np.ndarray
) -> int:
    """How many patches nearby show a third as much in a `matched` filter, and about as purely."""
    cells, clutter = scene.search.cells, scene.clutter
    window = cells.holding(widened(footprint.window, _SURROUNDINGS, scene.data.shape))
    pixels, _ = cells.pixels_of(window, scene.clean[window])
    own, middle, free = (
        cell_sums(mask, cells.side, bool)
        for mask in (footprint.on(pixels).mask, core.on(pixels).mask, scene.analysed[pixels])
    )
    signal = cells.scale.means[window] @ matched.astype(np.float32) - clutter.mean @ matched
    signal *= cells.scale.coverage[window]
    purity = signal**2 / (scene.search.excess[window] + 1)
    strength = signal / (max(signal[middle], key=abs) + 1e-30)
    alike = (strength > 1 / 3) & (purity > purity[middle & (strength > 1 / 2)].mean() / 3)
    return int(labelled(alike & free & ~dilated(own, 2)).max())


def body(mask: np.ndarray) -> float:
    """Its area, as far as it spreads: a road grows longer, and never wider."""
    sides = np.count_nonzero(np.diff(mask, axis=0)) + np.count_nonzero(np.diff(mask, axis=1))
    area, perimeter = np.count_nonzero(mask), max(sides * np.pi / 4, 1)
    return float(min(area, _LONGEST * (2 * area / perimeter) ** 2))


def _bright_part(evidence: PixelEvidence, mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """The signal's size in a mask, its local mean, and where that is not faint."""
    level = np.abs(blurred(evidence.signal, 1.0)) * mask
    bright = mask & (level >= _BRIGHT * np.quantile(level[mask], 0.98))
    return np.abs(evidence.signal) * mask, level, bright

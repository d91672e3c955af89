"""Outlining a plume: alternately smooth its amount, and part it from the background.

The smoothed amount, carried a little past the edge, says what each pixel would show if it held
gas. A Markov random field then weighs that against no gas, with neighbours pulling together.
"""

from dataclasses import replace

import numpy as np

from plumelab.background.candidates import EDGE_SCORE
from plumelab.background.maps import blurred, connected, dilated, labelled
from plumelab.methods.auto.pixel_evidence import LEVELS, Match, PixelEvidence
from plumelab.methods.auto.scene import Footprint, SceneModel

GAP = 3  # pixels, across which parts of an outline are joined
_COUPLING = 2.5  # half the log odds that a pixel gains from having gas all round it
_CHANCE = 0.5  # local excess of χ² that noise alone gives, for each pixel of the scale
_ABOVE_GROUND = 9.0  # times the median signal of the ground around, which puts the edge at 3σ
_FAINTEST = 0.8  # signal-to-noise in a typical pixel; the outline claims nothing fainter
_ROUGHNESS = 2.5  # how far a pixel may be from the smoothed amount, over that amount's local spread
_OUTLINE_SCALES, _FINE_SCALES = (12.0, 6.0, 3.0, 3.0), (1.5, 0.7, 0.7)  # pixels


def likeliest(log_odds: np.ndarray) -> np.ndarray:
    """The mean-field decision of an Ising model, for each pixel's own log odds."""
    inside = blurred(np.ones_like(log_odds), 1.0)
    spins = np.tanh(blurred(np.clip(log_odds, -3, 3), 1.5) * _COUPLING)
    for _ in range(6):
        spins = np.tanh(log_odds / 2 + _COUPLING * blurred(spins, 1.0) / inside)
    return spins > 0


def standing_out(scene: SceneModel, evidence: PixelEvidence, seeds: np.ndarray) -> np.ndarray:
    """The pixels joined to `seeds` that show the template's spectrum, with either sign."""
    sigma = 1.5
    least = EDGE_SCORE * scene.clutter.spread(evidence.template.matched, 4 * np.pi * sigma**2)
    level = np.abs(blurred(evidence.signal * evidence.trust, sigma))
    # Beside a sharp edge, the blur of a strong signal would pass for a weak one.
    shown = (level > np.maximum(least, dilated(level, 2) / 5)) | seeds
    return shown & connected(dilated(shown, GAP // 2 + 1), seeds)


def outlined(scene: SceneModel, evidence: PixelEvidence, start: Footprint) -> Footprint:
    """Grow or shrink `start`, which is on the evidence's window."""
    mask, heat = start.mask, start.heat
    profile = np.where(mask, start.profile, np.float32(1))
    unit = evidence.match(np.ones_like(profile), heat)
    typical = np.sqrt(np.mean(unit.information[mask]) + 1e-12)
    # The ground here may lean the gas's way by more than the whole scene's does.
    ground = blurred(evidence.signal, 3.0)[
        (evidence.trust > 0) & ~dilated(mask & (profile > 0.3), 6)
    ]
    lean = np.median(np.abs(ground)) if ground.size > mask.sum() else 0
    faintest = np.float32(min(max(_FAINTEST, _ABOVE_GROUND * lean) / typical, 1))
    match = evidence.match(profile, heat)
    for _ in range(8):
        profile = np.maximum(_refined(profile, match, mask, _OUTLINE_SCALES), faintest)
        match = evidence.match(profile, heat)
        found = likeliest(match.log_odds - 0.02)
        previous, mask = mask, found & connected(dilated(found, GAP), start.mask & found)
        if (mask ^ previous).sum() <= 0.01 * mask.sum() or not mask.any():
            break
    parts = labelled(mask)
    proven = np.bincount(parts.ravel(), (match.log_odds * mask).ravel())
    mask = mask & (proven >= min(20, proven.max()))[parts]
    # Gas does not stop over a stretch of ground that is at its own temperature and cannot show it.
    blind = np.abs(evidence.template.contrast + evidence.contrast + heat) < (
        3 * evidence.template.contrast_error
    )
    mask = (mask | (blind & ~dilated(~dilated(mask, GAP), GAP))) & scene.analysed[start.window]
    return profiled(evidence, replace(start, mask=mask, profile=profile), match)


def profiled(evidence: PixelEvidence, start: Footprint, match: Match | None = None) -> Footprint:
    """The amount and expected signal of each pixel, for an outline that is not to change."""
    mask, heat, profile = start.mask, start.heat, np.maximum(start.profile, np.float32(LEVELS[0]))
    if not mask.any():
        return start
    for _ in range(2):
        match = match or evidence.match(profile, heat)
        weights = mask / np.float32(max(evidence.template.noise_share, 1e-6))
        profile, match = _refined(profile, match, weights, _OUTLINE_SCALES + _FINE_SCALES), None
    # Weights that followed each pixel's own noise would put that noise into the mean.
    total, count = blurred(np.array([profile * mask, mask]), 1.5)
    weights = evidence.match(total / (count + 1e-9), heat).signal * evidence.trust * mask
    contrast = evidence.template.contrast + evidence.contrast + heat
    return Footprint(start.window, mask, weights, profile, heat, contrast)


def with_own_detail(evidence: PixelEvidence, smooth: Footprint) -> np.ndarray:
    """Smoothing flattens a plume's peaks. So where the smoothed amount is still uneven, each
    pixel departs from it as far as it can show."""
    profile = usual = smooth.profile
    count, total, squares = blurred(smooth.mask * np.array([usual**0, usual, usual**2]), 1.5) + 1e-9
    spread = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    precision = np.clip(_ROUGHNESS * spread, usual / 100, usual) ** -2
    for _ in range(3):
        match = evidence.match(profile, smooth.heat)
        step = (match.pull - precision * (profile - usual)) / (match.information + precision)
        profile = np.clip(profile + step, profile / 2, 2 * profile)
    return profile


def _refined(
    profile: np.ndarray, match: Match, mask: np.ndarray, scales: tuple[float, ...]
) -> np.ndarray:
    """One step of Newton's method in each pixel, smoothed."""
    information = match.information + 1e-12
    # Saturation makes a long step meaningless, but clipping noise would bias the mean.
    reach = 2 * profile + 4 / np.sqrt(information)
    observed = profile + np.clip(match.pull / information, -reach, reach)
    return smoothed(np.ones_like(profile), observed, information * mask, scales)


def smoothed(
    shape: np.ndarray,
    observed: np.ndarray,
    information: np.ndarray,
    scales: tuple[float, ...] = _OUTLINE_SCALES + _FINE_SCALES,
) -> np.ndarray:
    """Scale `shape` to the observed levels, and multiply it by ever finer corrections, each as far
    as it stands out of the noise."""
    used = (information > 0).astype(np.float32)
    level = np.vdot(observed * shape, information) / (np.vdot(shape**2, information) + 1e-30)
    smooth = shape * np.float32(np.clip(level, LEVELS[0], LEVELS[-1]))
    for scale in scales:
        pulls = information * smooth * np.stack([observed - smooth, smooth])
        pull, certainty = np.float32(4 * np.pi * scale**2) * blurred(pulls, scale)
        # A plume is rougher near its source, so the size of its detail is judged locally too.
        sums = np.array([pull**2 / (certainty + 1e-9) - 1, certainty]) * used
        excess, total = blurred(sums, 3.0) if scale < 3 else (0, 0)
        overall = max(float(sums[0].sum() / (sums[1].sum() + 1e-9)), 1e-6)
        variance = np.maximum((excess - _CHANCE * scale) / (total + 1e-9), overall)
        smooth *= np.clip(1 + pull / (certainty + 1 / (4 * variance)), 0.3, 4)
    return np.clip(smooth, LEVELS[0], LEVELS[-1], dtype=np.float32)

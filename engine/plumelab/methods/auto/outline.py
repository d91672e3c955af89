"""Outlining a plume: alternately smooth its amount, and cut it from the background.

The smoothed amount, carried a little past the edge, says what each pixel would show if it held
gas. A minimum cut then weighs that against no gas, with a price on the length of the boundary.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from plumelab.methods.auto.pixel_evidence import LEVELS, Match, PixelEvidence, Template
from plumelab.methods.auto.scene import Footprint, Scene, widened
from plumelab.scene.layers import Window
from plumelab.smoke.minimum_cut import minimum_cut

EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
_TAIL = 30.0  # degrees of freedom of a pixel's residual
_BOUNDARY_PRICE = 0.8  # log odds, for each pair of side-by-side pixels that it parts
_AREA_PRICE = 0.02
_FAINTEST = 0.8  # signal-to-noise in a typical pixel; the outline claims nothing fainter
_RUNAWAY_GROWTH, _RUNAWAY_SIGNAL = 4, 1.2
_GUSTS = 0.2  # how far a pixel's amount may stray from the smoothed one
_OUTLINE_SCALES = (12.0, 6.0, 3.0, 3.0)  # pixels
_FINE_SCALES = (1.5, 0.7)
_LONGEST_MATRIX = 320
_ROUNDS = 12
_MARGIN = 10
MOST_WIDENINGS = 12


@dataclass(frozen=True, eq=False)
class Claims:
    """For each pixel of the image, the plume that holds it (0 for none) and how firmly."""

    owner: np.ndarray
    support: np.ndarray

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> "Claims":
        return cls(np.zeros(shape, np.int32), np.zeros(shape, np.float32))

    def add(self, key: int, footprint: Footprint) -> None:
        self.owner[footprint.window][footprint.mask] = key
        self.support[footprint.window][footprint.mask] = footprint.support[footprint.mask]

    def release(self, key: int, footprint: Footprint) -> None:
        own = self.owner[footprint.window] == key
        self.owner[footprint.window][own] = self.support[footprint.window][own] = 0


def outline(
    scene: Scene,
    template: Template,
    signal: np.ndarray,
    start: Footprint,
    claims: Claims,
    widenings: int,
) -> Footprint:
    """Grow or shrink `start`. `signal` is its mean. Others keep the pixels they fit better."""
    footprint, margin = start.only(start.mask), _MARGIN
    for _ in range(widenings):
        window = widened(footprint.window, margin, scene.analysed.shape)
        evidence = PixelEvidence.of(scene, template, window, signal)
        footprint = _settle(scene, evidence, footprint.on(window), claims)
        hemmed_in = _reaches_edge(footprint.mask, window, scene.analysed.shape)
        footprint = footprint.only(footprint.mask)
        if not hemmed_in:
            break
        margin = max(2 * margin, max(footprint.mask.shape) // 2)
    return footprint


def profiled(scene: Scene, template: Template, signal: np.ndarray, fixed: Footprint) -> Footprint:
    """The amount and expected signal of each pixel, for an outline that is not to change."""
    evidence, bands = PixelEvidence.of(scene, template, fixed.window, signal), scene.data.shape[2]
    profile = np.where(fixed.mask, fixed.profile, np.float32(1))
    for _ in range(2):
        match = evidence.match(profile)
        reliability = _reliability(match, bands)
        profile = _smoothed(
            profile, match, fixed.mask * reliability, _OUTLINE_SCALES + _FINE_SCALES
        )
    weights = evidence.sign * np.sqrt(evidence.match(profile).strength) * fixed.mask
    return Footprint(fixed.window, fixed.mask, profile, weights, reliability, fixed.support)


def cut(log_odds: np.ndarray, price: float = _BOUNDARY_PRICE) -> np.ndarray:
    """The mask with the greatest sum of `log_odds`, less the price of its boundary."""
    at = np.arange(log_odds.size, dtype=np.uint32).reshape(log_odds.shape)
    sides = (at[:, :-1], at[:, 1:]), (at[:-1], at[1:])
    corners = (at[:-1, :-1], at[1:, 1:]), (at[:-1, 1:], at[1:, :-1])
    edges = [np.stack(ends, axis=-1).reshape(-1, 2) for ends in sides + corners]
    prices = price * np.repeat([1, 1, 0.7, 0.7], list(map(len, edges)))
    return minimum_cut(log_odds.ravel(), np.concatenate(edges), prices).reshape(at.shape)


def _settle(scene: Scene, evidence: PixelEvidence, start: Footprint, claims: Claims) -> Footprint:
    window, mask, most = start.window, start.mask, _RUNAWAY_GROWTH * start.area + 200
    bands, analysed = scene.data.shape[2], scene.analysed[window]
    no_gas = _log_likelihood(evidence.energy, bands)
    rivals = np.where(
        claims.owner[window] > 0, np.maximum(claims.support[window], no_gas) + 0.5, no_gas
    )
    profile = np.where(mask, start.profile, np.float32(1))
    match = evidence.match(profile)
    unit_strength = evidence.match(np.ones_like(profile)).strength[mask & analysed]
    faintest = (
        min(_FAINTEST / np.sqrt(np.mean(unit_strength) + 1e-12), 1.0) if unit_strength.size else 1
    )
    for _ in range(_ROUNDS):
        profile = _smoothed(profile, match, mask * _reliability(match, bands), _OUTLINE_SCALES)
        profile = np.maximum(profile, np.float32(faintest))
        match = evidence.match(profile)
        support = _support(match, profile, bands)
        # A missing pixel has no say, so that it neither parts a plume nor adds to one.
        found = cut(np.where(analysed, support - rivals, 0) - _AREA_PRICE)
        parts, _ = ndimage.label(found, EIGHT_NEIGHBOURS)
        previous, mask = mask, found & np.isin(parts, parts[mask & found])
        # A small lead that spreads far and faint has found a field that leans its way.
        if mask.sum() > most and np.median(match.strength[mask]) < _RUNAWAY_SIGNAL**2:
            mask = start.mask.copy()
            break
        if (mask ^ previous).sum() <= (
            0.004 if mask.size < 20_000 else 0.02
        ) * mask.sum() or not mask.any():
            break
    mask &= analysed
    reliability = _reliability(match, bands)
    weights = evidence.sign * np.sqrt(match.strength)
    if mask.any():
        profile = _smoothed(profile, match, mask * reliability, _OUTLINE_SCALES + _FINE_SCALES)
        profile /= np.average(profile, weights=mask * match.strength + 1e-12)
    return Footprint(window, mask, profile, weights, reliability, support)


def _reliability(match: Match, bands: int) -> np.ndarray:
    least_misfit = match.misfit - match.pull**2 / (match.information + 1e-6)
    return np.minimum((_TAIL + bands) / (_TAIL + np.maximum(least_misfit, 0)), 1)


def _log_likelihood(misfit: np.ndarray, bands: int) -> np.ndarray:
    return -(_TAIL + bands) / 2 * np.log1p(misfit / _TAIL)


def _support(match: Match, profile: np.ndarray, bands: int) -> np.ndarray:
    """The log likelihood of gas in about the profile's amount."""
    freedom = (_GUSTS * profile) ** 2
    looseness = 1 + freedom * match.information
    misfit = np.maximum(match.misfit - freedom * match.pull**2 / looseness, 0)
    return _log_likelihood(misfit, bands) - np.log(looseness) / 2


def _smoothed(
    profile: np.ndarray, match: Match, weights: np.ndarray, scales: tuple[float, ...]
) -> np.ndarray:
    """Start flat, and multiply by ever finer corrections, each as far as it stands out of noise."""
    information = match.information * weights + 1e-12
    # Saturation makes a long step meaningless, but clipping noise would bias the mean.
    reach = 2 * profile + 4 / np.sqrt(match.information + 1e-12)
    observed = profile + np.clip(match.pull / (match.information + 1e-12), -reach, reach)
    level = np.average(observed, weights=information)
    smooth = np.full_like(profile, np.clip(level, LEVELS[1], LEVELS[-1]))
    for scale in scales:
        pulls = information * smooth * np.stack([observed - smooth, smooth])
        pull, certainty = float(4 * np.pi * scale**2) * _blurred(pulls, scale)
        excess = np.vdot(pull**2 / (certainty + 1e-9) - 1, weights)
        variance = max(float(excess / (np.vdot(certainty, weights) + 1e-9)), 1e-6)
        smooth *= np.clip(1 + pull / (certainty + 1 / (4 * variance)), 0.3, 3)
    return np.clip(smooth, LEVELS[1] / 4, LEVELS[-1])


def _blurred(maps: np.ndarray, scale: float) -> np.ndarray:
    """A Gaussian blur of (k, rows, cols), with zeros beyond the edges."""
    if max(maps.shape) > _LONGEST_MATRIX:
        return ndimage.gaussian_filter(maps, scale, mode="constant", truncate=3, axes=(1, 2))
    _, rows, cols = maps.shape
    matrix = _blurring_matrix(scale)
    return matrix[:rows, :rows] @ maps @ matrix[:cols, :cols]


@cache
def _blurring_matrix(scale: float) -> np.ndarray:
    """On a small window, two matrix products are ten times quicker than a filter."""
    impulse = np.zeros(2 * _LONGEST_MATRIX - 1, np.float32)
    impulse[_LONGEST_MATRIX - 1] = 1
    kernel = ndimage.gaussian_filter1d(impulse, scale, truncate=3)
    return np.lib.stride_tricks.sliding_window_view(kernel, _LONGEST_MATRIX)[::-1].copy()


def _reaches_edge(mask: np.ndarray, window: Window, shape: tuple[int, ...]) -> bool:
    return any(
        (span.start > 0 and side[:2].any()) or (span.stop < length and side[-2:].any())
        for span, length, side in zip(window, shape, (mask.max(1), mask.max(0)), strict=True)
    )

"""Stripes: offsets that a whole column, or row, has in some of its bands.

Each line is averaged in several segments. A stripe is in all of them, and a plume or roof is not.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plumelab.background.neighbours import NeighbourNoise
from plumelab.background.robust import thinned
from plumelab.background.selection import forward_selection, unit_directions
from plumelab.model.cube import row_blocks

SEGMENTS = 9
_FEWEST_SEGMENTS = 4
_FEWEST_PIXELS = 18  # along a line
_FEWEST_LINES = 8
_WIDESPREAD = 0.35  # of the noise; stripes in every line that are weaker than this do no harm
_STANDING_OUT = 8.0  # robust standard deviations among the lines
_HARMLESS = 3.0  # times the noise, in one band of one line
_MANY_LINES = 15
_FREQUENCIES = 15  # that are averaged to estimate the power at one
_BROKEN = 25.0  # times the noise; such a detector is not to be trusted even once levelled


@dataclass(frozen=True, eq=False)
class Stripes:
    offsets: np.ndarray  # (lines, bands), to subtract
    broken: np.ndarray  # (lines, bands) bool: better predicted from the other bands
    marked: int  # lines that stand out from their neighbours
    widespread: float  # the size of the stripes in all lines over the noise; 0 if negligible

    def summary(self, lines: str) -> str:
        parts = [f"{self.marked:,} {lines if self.marked > 1 else lines[:-1]}"] * bool(self.marked)
        if self.widespread:
            parts.append(f"a pattern in all {lines} of {self.widespread:.1f} times the noise")
        return ", and ".join(parts)


def find_stripes(
    sums: np.ndarray,
    counts: np.ndarray,
    gas: np.ndarray,
    noise: NeighbourNoise,
    signatures: np.ndarray | None,
) -> Stripes | None:
    """From (segments, lines, bands) sums of radiance, the (segments, lines) pixels in each, and
    the signal of the plumes that each is known to hold."""
    _, lines, bands = sums.shape
    full = (counts > 0).sum(0) > SEGMENTS // 2
    full &= counts.sum(0) >= _FEWEST_PIXELS
    if full.sum() < _FEWEST_LINES:
        return None
    counts = counts[:, full]
    means = sums.compress(full, axis=1).astype(np.float32, copy=False)
    means /= np.maximum(counts, 1)[..., None]
    # An empty segment takes the line's mean.
    segment, line = np.nonzero(counts == 0)
    whole = (means[:, line] * counts[:, line, None]).sum(0) / counts[:, line].sum(0)[:, None]
    means[segment, line] = whole
    ridges = _ridges(means)

    scores = noise.band_scores(ridges) * np.sqrt(2)  # in units of a pixel's noise
    by_band = np.quantile(np.abs(thinned(scores, 300)), 0.9, axis=0) / 1.645
    spread = np.median(by_band)
    chance = 1.2 / np.sqrt(np.median(counts.sum(0)))
    widespread = float(np.sqrt(max(spread**2 - chance**2, 0)))
    widespread *= widespread > max(_WIDESPREAD, 1.5 * chance)
    odd = np.abs(scores) > np.maximum(
        _STANDING_OUT * np.clip(by_band, max(spread, chance), 4 * max(spread, chance)), _HARMLESS
    )
    level = (ridges / noise.usual_step).mean(1)
    shifted = np.abs(level) > max(_STANDING_OUT * np.quantile(np.abs(level), 0.9) / 1.645, 0.6)
    marked = odd.any(1) | shifted
    plumes = np.zeros_like(marked) if signatures is None else _like_gas(ridges, noise, signatures)
    marked &= ~plumes
    if not (widespread or marked.any()):
        return None

    found = ridges * marked[:, None]
    if widespread:
        sizes = np.quantile(np.abs(thinned(ridges, 300)), 0.9, axis=0) + 0.1 * noise.alone
        found += _pattern(means - found - ridges * plumes[:, None], gas[:, full], sizes)
    offsets, broken = np.zeros((lines, bands), np.float32), np.zeros((lines, bands), bool)
    offsets[full] = found
    own = np.abs(ridges - np.median(ridges, axis=1)[:, None]) > _BROKEN * noise.alone
    broken[full] = odd & own & marked[:, None] & (own.sum(1) <= bands // 8)[:, None]
    return Stripes(offsets, broken, int(marked.sum()), widespread)


def _like_gas(ridges: np.ndarray, noise: NeighbourNoise, signatures: np.ndarray) -> np.ndarray:
    """The lines that gases explain, and better than as many faulty detectors would."""
    whitened = (ridges @ noise.whitening).astype(np.float32)
    energy = np.vecdot(whitened, whitened)
    standing_out = energy > _STANDING_OUT**2 / ridges.shape[1] * np.median(energy) + np.median(
        energy
    )
    by_gases, by_detectors = (
        forward_selection(whitened[standing_out], unit_directions(each, noise.whitening))[1]
        for each in (signatures, np.eye(ridges.shape[1]))
    )
    excess = energy[standing_out] - np.median(energy)
    standing_out[standing_out] = (by_gases.sum(1) > excess / 2) & (
        by_gases[:, 0] > by_detectors[:, 0]
    )
    return standing_out


def _ridges(means: np.ndarray) -> np.ndarray:
    """(lines, bands): each line less the median of five about it, in the median segment."""
    lines = means.shape[1]
    reflected = np.pad(np.arange(lines), 2, mode="reflect")

    def ridges(own: slice) -> np.ndarray:
        block = means.take(reflected[own.start : own.stop + 4], axis=1)
        one, two, centre, four, five = (block[:, at : block.shape[1] - 4 + at] for at in range(5))
        low = np.maximum(np.minimum(one, two), np.minimum(four, five))
        high = np.minimum(np.maximum(one, two), np.maximum(four, five))
        above = centre - _middle(low, centre, high)
        # The median of three medians is nearly as robust as that of nine, and much quicker.
        return _middle(*_middle(*above.reshape(3, 3, *above.shape[1:])))

    return np.concatenate([ridges(own) for own in row_blocks(lines, means[:, 0].size, 2**16)])


def _middle(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    return np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))


def _pattern(means: np.ndarray, gas: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Stripes in every line. What neighbouring lines share matters most: it looks like a plume.

    Each line is averaged where it holds no known gas, or else where it holds least. In units of
    their `sizes` in each band, stripes spread evenly over all modes, and the scene's own clutter
    over a few.
    """
    gas = _windows(gas.T, 5).max(-1).T
    clear = gas <= np.sort(gas, axis=0)[_FEWEST_SEGMENTS - 1]
    lines = (means * clear[..., None]).sum(0) / clear.sum(0)[:, None]
    lines = (lines - lines.mean(0)) / sizes
    powers, modes = np.linalg.eigh(lines.T @ lines / len(lines))
    count, bands = lines.shape
    # Marchenko and Pastur's law gives the median and the largest of the stripes' own powers.
    aspect = min(bands / count, count / bands)
    level = np.median(powers[-min(count - 1, bands) :]) / (1 - aspect / 3)
    scene = powers > 1.1 * level * (1 + np.sqrt(aspect)) ** 2
    parts = lines @ modes
    parts[:, scene] = _white_part(parts[:, scene], level / max(bands / count, 1))
    pattern = parts @ modes.T
    # Detectors are independent, so whatever many lines share beyond chance is part of the scene.
    shared = _windows(pattern, _MANY_LINES).mean(-1)
    chance = 2.5 * pattern.std() / np.sqrt(_MANY_LINES)
    chance = chance * (gas.min(0) == 0)[:, None]  # and it may be gas, if no stretch is clear
    return (pattern - shared + np.clip(shared, -chance, chance)) * sizes


def _white_part(series: np.ndarray, variance: float) -> np.ndarray:
    """Wiener's estimate of white noise of this variance in (lines, k) series. The scene changes
    slowly from line to line, so even in its own modes the quickest changes are stripes."""
    spectrum = np.fft.rfft(np.concatenate([series, series[::-1]]), axis=0, norm="ortho")
    power = _windows(np.abs(spectrum) ** 2, _FREQUENCIES).mean(-1)
    gain = variance / np.maximum(power, variance + 1e-30)
    return np.fft.irfft(spectrum * gain, axis=0, norm="ortho")[: len(series)]


def _windows(lines: np.ndarray, length: int) -> np.ndarray:
    """(lines, k, length): the neighbours of each of (lines, k) values, mirrored at the ends."""
    padded = np.pad(lines, ((length // 2, length // 2), (0, 0)), "symmetric")
    return sliding_window_view(padded, length, axis=0)

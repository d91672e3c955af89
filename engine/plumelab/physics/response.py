"""From library resolution to a sensor's bands: Gaussians in wavelength, or sincs in wavenumber."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from plumelab.model.bands import SINC_WIDTH, Bands
from plumelab.model.signature import Signature

_REACH = 1.7  # widths from the centre at which a band's response falls below 0.04%
_SINC_LOBES = 8  # on each side; the outer half of them taper to nothing
_MOST_WEIGHTS = 2**23
# A gap between samples is a hole if it is this wide, in cm⁻¹, and several times those around it.
# HITRAN's ranges can be as little as 10 cm⁻¹ apart.
_NARROWEST_HOLE, _HOLE_RATIO, _GAPS_AROUND = 8.0, 5, 5


@dataclass(frozen=True, eq=False)
class Response:
    """A fine, even wavenumber grid under the bands. `curve @ weights` averages a curve on it."""

    wavenumber: np.ndarray  # (fine,), cm⁻¹, ascending
    weights: np.ndarray  # (fine, bands), each column summing to one; a sinc's go below zero

    @staticmethod
    def of(bands: Bands, step: float = 0.25) -> "Response":
        """`step` is in cm⁻¹. It shrinks for very narrow bands and grows for very wide ranges.

        Equal bands share one response, so never write to it.
        """
        centres, widths = tuple(bands.wavelength.tolist()), tuple(bands.fwhm.tolist())
        return _response(centres, widths, bands.line_shape == "sinc", step)

    def resample(self, wavenumber: np.ndarray, curve: np.ndarray) -> np.ndarray:
        """A curve's mean over each step of the grid, so that no narrow line is missed.

        Beyond its ends the curve keeps its last value; `covered_bands` says where that matters.
        """
        step = self.wavenumber[1] - self.wavenumber[0]
        edges = np.append(self.wavenumber - step / 2, self.wavenumber[-1] + step / 2)
        first, last = np.searchsorted(wavenumber, edges[[0, -1]])
        near = slice(max(first - 1, 0), last + 1)
        known, values = np.asarray(wavenumber[near], float), np.asarray(curve[near], float)
        knots = np.sort(np.concatenate([known, edges]), kind="stable")
        heights = np.interp(knots, known, values)
        area = np.append(0, np.cumsum(np.diff(knots) * (heights[1:] + heights[:-1]) / 2))
        return np.diff(np.interp(edges, knots, area)) / step

    def absorption(self, signatures: Sequence[Signature]) -> np.ndarray:
        """(chemicals, fine) absorption per ppm·m; zero wherever a signature was not measured."""
        known = _resampled.setdefault(self, WeakKeyDictionary())
        for each in signatures:
            if each not in known:
                measured = _spanned(each.wavenumber, self.wavenumber, self.wavenumber)
                known[each] = np.where(measured, self.resample(each.wavenumber, each.absorption), 0)
        curves = [known[each] for each in signatures]
        return np.reshape(curves, (len(signatures), len(self.wavenumber)))

    def band_absorption(self, signatures: Sequence[Signature]) -> np.ndarray:
        """(bands, chemicals): each band's mean of `absorption`."""
        return (self.absorption(signatures) @ self.weights).T


# Every run of a sweep or a batch puts the same library on the same bands.
_resampled: WeakKeyDictionary[Response, WeakKeyDictionary[Signature, np.ndarray]] = (
    WeakKeyDictionary()
)


@lru_cache(maxsize=4)
def _response(
    centres: tuple[float, ...], widths: tuple[float, ...], sinc: bool, step: float
) -> Response:
    wavelength, fwhm = np.array(centres), np.array(widths)
    centre, width = 1e4 / wavelength, 1e4 / wavelength * fwhm / wavelength  # cm⁻¹
    if sinc:
        reach = _SINC_LOBES * width / SINC_WIDTH
        low, high = np.maximum(centre - reach, centre / 2).min(), (centre + reach).max()
    else:
        low = (1e4 / (wavelength + _REACH * fwhm)).min()
        high = (1e4 / np.maximum(wavelength - _REACH * fwhm, wavelength / 2)).max()
    step = max(min(step, width.min() / 4), (high - low) * len(centres) / _MOST_WEIGHTS)
    wavenumber = np.arange(low, high + step, step)
    microns = 1e4 / wavenumber[:, None]
    if sinc:
        # A sinc finer than the grid could fall between its points.
        shapes = _sinc((wavenumber[:, None] - centre) / np.maximum(width / SINC_WIDTH, step))
    else:
        shapes = _gaussian((microns - wavelength) / fwhm)
    # Radiance is per µm, and an even step in wavenumber spans more wavelength at the long end.
    weights = shapes * microns**2
    return Response(wavenumber, weights / weights.sum(0))


def _gaussian(offsets: np.ndarray) -> np.ndarray:
    """At (fine, bands) offsets from the centres, in full widths."""
    exponent = 4 * np.log(2) * offsets**2
    exponent -= exponent.min(0)
    # The tails are cut to keep subnormal numbers, which are slow, out of every product with them.
    return np.where(exponent < 20, np.exp(-np.minimum(exponent, 20)), 0)


def _sinc(offsets: np.ndarray) -> np.ndarray:
    """At (fine, bands) offsets from the centres, in resolutions."""
    shapes, near = np.zeros_like(offsets), np.abs(offsets) < _SINC_LOBES
    tapered = np.maximum(2 * np.abs(offsets[near]) / _SINC_LOBES - 1, 0)
    shapes[near] = np.sinc(offsets[near]) * np.cos(np.pi / 2 * tapered) ** 2
    return shapes


def covered_bands(wavenumber: np.ndarray, bands: Bands) -> np.ndarray:
    """Whether a curve sampled at ascending `wavenumber` spans each band's half-maximum width."""
    half = np.minimum(bands.fwhm, bands.wavelength) / 2
    return _spanned(wavenumber, 1e4 / (bands.wavelength + half), 1e4 / (bands.wavelength - half))


def _spanned(wavenumber: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Whether the samples run from each `low` to its `high` without a hole."""
    spanned = (wavenumber[0] <= low) & (high <= wavenumber[-1])
    first, last = np.searchsorted(wavenumber, [low.min(), high.max()])
    near = np.asarray(wavenumber[max(first - _GAPS_AROUND - 1, 0) : last + _GAPS_AROUND + 1], float)
    gaps = np.diff(near)
    for gap in np.flatnonzero(gaps > _NARROWEST_HOLE):
        around = gaps[max(gap - _GAPS_AROUND, 0) : gap + _GAPS_AROUND + 1]
        if gaps[gap] > _HOLE_RATIO * np.median(around):
            spanned &= (high <= near[gap]) | (low >= near[gap + 1])
    return spanned


def band_average(signatures: Sequence[Signature], bands: Bands) -> np.ndarray:
    """(bands, chemicals) absorption per ppm·m; NaN in the bands a signature does not cover."""
    averaged = Response.of(bands).band_absorption(signatures)
    for column, signature in zip(averaged.T, signatures, strict=True):
        column[~covered_bands(signature.wavenumber, bands)] = np.nan
    return averaged

"""From library resolution to a sensor's bands, whose responses are Gaussian in wavelength."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from plumelab.scene.bands import Bands
from plumelab.scene.signature import Signature

_REACH = 1.7  # widths from the centre at which a band's response falls below 0.04%
_MOST_WEIGHTS = 2**23
_WIDEST_HOLE = 20.0  # cm⁻¹; a gap wider than this, and than its neighbours, covers nothing


@dataclass(frozen=True, eq=False)
class Response:
    """A fine, even wavenumber grid under the bands. `curve @ weights` averages a curve on it."""

    wavenumber: np.ndarray  # (fine,), cm⁻¹, ascending
    weights: np.ndarray  # (fine, bands), each column summing to one

    @staticmethod
    def of(bands: Bands, step: float = 0.25) -> "Response":
        """`step` is in cm⁻¹. It shrinks for very narrow bands and grows for very wide ranges.

        Equal bands share one response, so never write to it.
        """
        return _response(tuple(bands.wavelength.tolist()), tuple(bands.fwhm.tolist()), step)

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
        """(chemicals, fine) absorption per ppm·m."""
        known = _resampled.setdefault(self, WeakKeyDictionary())
        for each in signatures:
            if each not in known:
                known[each] = self.resample(each.wavenumber, each.absorption)
        curves = [known[each] for each in signatures]
        return np.reshape(curves, (len(signatures), len(self.wavenumber)))


# Every run of a sweep or a batch puts the same library on the same bands.
_resampled: WeakKeyDictionary[Response, WeakKeyDictionary[Signature, np.ndarray]] = (
    WeakKeyDictionary()
)


@lru_cache(maxsize=4)
def _response(centres: tuple[float, ...], widths: tuple[float, ...], step: float) -> Response:
    wavelength, fwhm = np.array(centres), np.array(widths)
    low = (1e4 / (wavelength + _REACH * fwhm)).min()
    high = (1e4 / np.maximum(wavelength - _REACH * fwhm, wavelength / 2)).max()
    narrowest = (1e4 / wavelength * fwhm / wavelength).min()
    step = max(min(step, narrowest / 4), (high - low) * len(centres) / _MOST_WEIGHTS)
    wavenumber = np.arange(low, high + step, step)
    microns = 1e4 / wavenumber[:, None]
    exponent = 4 * np.log(2) * ((microns - wavelength) / fwhm) ** 2
    exponent -= exponent.min(0)
    # An even step in wavenumber spans more wavelength at the long end. The tails are cut to keep
    # subnormal numbers, which are slow, out of every product with these weights.
    weights = np.where(exponent < 20, np.exp(-np.minimum(exponent, 20)), 0) * microns**2
    return Response(wavenumber, weights / weights.sum(0))


def covered_bands(wavenumber: np.ndarray, bands: Bands) -> np.ndarray:
    """Whether a curve sampled at ascending `wavenumber` spans each band's half-maximum width."""
    half = np.minimum(bands.fwhm, bands.wavelength) / 2
    low, high = 1e4 / (bands.wavelength + half), 1e4 / (bands.wavelength - half)
    covered = (wavenumber[0] <= low) & (high <= wavenumber[-1])
    first, last = np.searchsorted(wavenumber, [low.min(), high.max()])
    near = np.asarray(wavenumber[max(first - 2, 0) : last + 2], float)
    gaps = np.diff(near)
    for hole in np.flatnonzero(gaps > _WIDEST_HOLE):
        if gaps[hole] > 5 * np.median(gaps):
            covered &= (high <= near[hole]) | (low >= near[hole + 1])
    return covered


def band_average(signatures: Sequence[Signature], bands: Bands) -> np.ndarray:
    """(bands, chemicals) absorption per ppm·m; NaN in the bands a signature does not cover."""
    response = Response.of(bands)
    averaged = (response.absorption(signatures) @ response.weights).T
    for column, signature in zip(averaged.T, signatures, strict=True):
        column[~covered_bands(signature.wavenumber, bands)] = np.nan
    return averaged

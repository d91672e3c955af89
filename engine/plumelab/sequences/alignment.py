"""Shake and drift: how one image of a view is turned into another."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

_MOST_PIXELS = 20_000
_OUTLIER = 4.0  # times the median residual: plumes, and whatever moves


class Alignment(NamedTuple):
    """Whole pixels, then a 3 × 3 kernel, which holds the fraction, the focus and the gain.

    It is the same in every band: a gain for each would take out a gas that fills the view.
    """

    shift: tuple[int, int]
    kernel: np.ndarray
    offset: float
    likeness: float  # the correlation of the two images, once aligned

    def moved(self, values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """By the whole pixels only."""
        if not any(self.shift):
            return values
        shift = (*self.shift, 0)[: values.ndim]
        return ndimage.shift(values, shift, order=0, cval=fill)

    def moved_back(self, values: np.ndarray) -> np.ndarray:
        """A map of the target on the image's pixels, with zero where there is none."""
        return self._replace(shift=(-self.shift[0], -self.shift[1])).moved(values, 0)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """To an image or a cube. NaN stays where it is, and does not spread."""
        values = self.moved(values)
        missing = np.isnan(values if values.ndim == 2 else values[..., 0])
        if missing.any():
            nearest = ndimage.distance_transform_edt(
                missing, return_distances=False, return_indices=True
            )
            values = values[tuple(nearest)]
        aligned, weights = np.empty_like(values), self.kernel.T.astype(values.dtype)
        last = len(values) - 1
        for row, line in enumerate(aligned):  # a row at a time stays in the processor's cache
            three = values[[max(row - 1, 0), row, min(row + 1, last)]]
            left, middle, right = (weights @ three.reshape(3, -1)).reshape(three.shape)
            np.add(middle[1:], left[:-1], out=line[1:])
            line[0] = middle[0] + left[0]
            line[:-1] += right[1:]
            line[-1] += right[-1]
            line += self.offset
        aligned[missing] = np.nan
        return aligned


UNMOVED = Alignment((0, 0), np.pad(np.ones((1, 1), np.float32), 1), 0.0, 0.0)


def align(image: np.ndarray, target: np.ndarray) -> Alignment:
    """What turns `image` into `target`. Both are (rows, cols), with NaN where missing."""
    whole = UNMOVED._replace(shift=_whole_shift(image, target))
    around = sliding_window_view(np.pad(whole.moved(image), 1, "edge"), (3, 3)).reshape(-1, 9)
    known = np.flatnonzero(np.isfinite(around).all(1) & np.isfinite(target).ravel())
    known = known[:: len(known) // _MOST_PIXELS + 1]
    if len(known) < 10 * whole.kernel.size:
        return whole
    design = np.c_[around[known], np.ones(len(known))]
    change, kept = target.ravel()[known] - design[:, 4], np.ones(len(known), bool)
    for _ in range(3):
        fitted = np.linalg.lstsq(design[kept], change[kept])[0]
        residual = np.abs(change - design @ fitted)
        kept = residual <= _OUTLIER * np.median(residual)
    # Noise in a featureless view pulls the fit towards a blur, which does no harm there.
    kernel = whole.kernel + fitted[:9].reshape(3, 3).astype(np.float32)
    pair = design[kept, 4] + design[kept] @ fitted, target.ravel()[known][kept]
    return Alignment(whole.shift, kernel, float(fitted[9]), float(np.corrcoef(pair)[0, 1]))


def _whole_shift(image: np.ndarray, target: np.ndarray) -> tuple[int, int]:
    """The peak of the correlation of their edges."""
    first, second = (
        fft.rfft2(np.nan_to_num(ndimage.gaussian_laplace(each, 1.0))) for each in (image, target)
    )
    surface = fft.irfft2(second * first.conj(), image.shape)
    peak = np.unravel_index(surface.argmax(), surface.shape)
    down, right = (int((at + n // 2) % n - n // 2) for at, n in zip(peak, image.shape, strict=True))
    return down, right

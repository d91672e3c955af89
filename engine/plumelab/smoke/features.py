"""What a pixel is judged on: its bands, their surroundings, and their place within the image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from plumelab.compiled import kernel
from plumelab.formats.rasters import Raster
from plumelab.scene.cube import row_blocks

_FINE, _COARSE = 2.0, 6.0  # standard deviations of the two Gaussian windows, in pixels
_HALO = 13  # rows beyond a strip that its windows reach
_STRIP_VALUES = 2**26
_FEATURE_PLANES = 48  # about as many as a model works out for a strip
_SUMMARY_PIXELS = 20_000


@dataclass(frozen=True)
class Kind:
    title: str  # with {} for the band
    window: float = 0.0
    per_image: bool = False
    texture: bool = False


KINDS = {
    "value": Kind("{}"),
    "near": Kind("{} nearby", _FINE),
    "around": Kind("{} around", _COARSE),
    "texture": Kind("{} texture", _FINE, texture=True),
    "relative": Kind("relative {}", per_image=True),
    "relative-near": Kind("relative {} nearby", _FINE, per_image=True),
    "relative-around": Kind("relative {} around", _COARSE, per_image=True),
    "relative-texture": Kind("relative {} texture", _FINE, per_image=True, texture=True),
}


@kernel
def _blur(plane: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """A separable filter with zeros beyond the edges. SciPy's does not vectorise."""
    rows, cols = plane.shape
    reach = len(taps) // 2
    out = np.zeros((rows, cols), np.float32)
    padded = np.zeros(cols + 2 * reach, np.float32)
    line = padded[reach:]
    for row in range(rows):
        for col in range(cols):
            line[col] = 0
        for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
            weight, source = taps[other - row + reach], plane[other]
            for col in range(cols):
                line[col] += weight * source[col]
        target = out[row]
        for tap in range(len(taps)):
            weight, source = taps[tap], padded[tap:]
            for col in range(cols):
                target[col] += weight * source[col]
    return out


def blur(plane: np.ndarray, width: float) -> np.ndarray:
    """Sums under a Gaussian window of standard deviation `width`, cut off at twice that."""
    taps = np.exp(-0.5 * (np.arange(-2 * width, 2 * width + 1) / width) ** 2)
    return _blur(np.ascontiguousarray(plane, np.float32), (taps / taps.sum()).astype(np.float32))


def _spread_sample(values: np.ndarray) -> np.ndarray:
    step = max(1, int(np.sqrt(values.size / _SUMMARY_PIXELS)))
    sample = values[::step, ::step]
    return sample[np.isfinite(sample)]


def _steps(plane: np.ndarray) -> np.ndarray:
    """Each pixel's absolute differences from the next across and the next down, summed."""
    steps = np.zeros_like(plane)
    np.subtract(plane[:, 1:], plane[:, :-1], out=steps[:, :-1])
    np.abs(steps, out=steps)
    down = plane[1:] - plane[:-1]
    steps[:-1] += np.abs(down, out=down)
    return steps


@dataclass(frozen=True)
class Summary:
    """One band of one image."""

    median: float
    spread: float  # the interquartile range, or a stand-in where that is zero
    step: float  # the mean of `_steps`

    @classmethod
    def of(cls, plane: np.ndarray) -> "Summary":
        sample = _spread_sample(plane)
        if not sample.size:
            sample = plane[np.isfinite(plane)]
        if not sample.size:
            return cls(0.0, 1.0, 1.0)
        low, median, high = np.percentile(sample, [25, 50, 75])
        spread = float(high - low or sample.std() or 1)
        steps = np.abs(np.diff(plane[:: max(1, plane.size // _SUMMARY_PIXELS)], axis=1))
        steps = steps[np.isfinite(steps)]
        return cls(float(median), spread, 2 * float(steps.mean()) if steps.any() else spread)


class Strip:
    """Whole rows of an image, band by band, with the margin that windows need."""

    def __init__(
        self, planes: np.ndarray, rows: slice, inner: slice, summaries: Sequence[Summary]
    ) -> None:
        self.planes, self.rows, self.inner, self.summaries = planes, rows, inner, summaries
        self._coverage: dict[float, np.ndarray] = {}
        self._gaps = np.zeros(planes.shape[1:], bool)  # that `_coverage` was worked out for
        self._band, self._means = -1, dict[tuple[float, bool], np.ndarray]()

    def missing(self, bands: Sequence[int]) -> np.ndarray:
        missing = np.zeros(self.planes[0, self.inner].shape, bool)
        for band in bands:
            missing |= np.isnan(self.planes[band, self.inner])
        return missing

    def feature(self, band: int, kind: Kind, at: tuple[np.ndarray, ...] | slice) -> np.ndarray:
        """Values at `at`, an index into the strip's own rows. Quickest asked band by band."""
        summary = self.summaries[band]
        if kind.texture:
            # The floor keeps flat areas finite, and must not depend on the image's own texture.
            steps = self._mean(band, kind)[self.inner][at]
            if kind.per_image:
                return np.log(steps / summary.step + 0.05)
            return np.sqrt(steps)
        if kind.window:
            centred = self._mean(band, kind)[self.inner][at]
        elif kind.per_image:
            centred = self.planes[band, self.inner][at] - summary.median
        else:
            return self.planes[band, self.inner][at]
        # Relative to the median is a ratio for positive data, which cancels the illumination.
        scale = max(abs(summary.median), summary.spread)
        return centred / scale if kind.per_image else centred + summary.median

    def _mean(self, band: int, kind: Kind) -> np.ndarray:
        """The window's mean, over known pixels, of the band less its median or of its steps."""
        if band != self._band:
            self._band, self._means = band, {}
        key = kind.window, kind.texture
        if key not in self._means:
            plane = self.planes[band]
            values = _steps(plane) if kind.texture else plane - self.summaries[band].median
            gaps = np.isnan(plane)
            if not np.array_equal(gaps, self._gaps):
                self._gaps, self._coverage = gaps, {}
            if kind.window not in self._coverage:
                self._coverage[kind.window] = 1 / np.maximum(blur(~gaps, kind.window), 1e-9)
            if gaps.any():
                values[np.isnan(values)] = 0
            self._means[key] = blur(values, kind.window)
            self._means[key] *= self._coverage[kind.window]
        return self._means[key]


def _read_planes(raster: Raster, first: int, last: int) -> np.ndarray:
    """(bands, rows, cols), so that a band is contiguous."""
    _, cols, bands = raster.shape
    planes = np.empty((bands, last - first, cols), np.float32)
    for block in row_blocks(last - first, cols * bands):
        values = raster.read(slice(first + block.start, first + block.stop))
        target = planes[:, block]
        for rows in row_blocks(len(values), cols * bands, 2**16):  # a tile that stays in cache
            tile = values[rows]
            if np.isinf(tile).any():
                tile = np.where(np.isinf(tile), np.nan, tile)
            target[:, rows] = tile.transpose(2, 0, 1)
    return planes


def strips(raster: Raster) -> Iterator[Strip]:
    """The image in pieces of bounded size; most images are one piece."""
    rows, cols, bands = raster.shape
    blocks = list(row_blocks(rows, cols * max(bands, _FEATURE_PLANES), _STRIP_VALUES))
    summaries: list[Summary] = []
    if len(blocks) > 1:
        some_rows = raster.read(slice(0, rows, max(len(blocks), rows // 256)))
        summaries = [Summary.of(some_rows[..., band]) for band in range(bands)]
        del some_rows
    for block in blocks:
        first, last = max(block.start - _HALO, 0), min(block.stop + _HALO, rows)
        planes = _read_planes(raster, first, last)
        summaries = summaries or [Summary.of(plane) for plane in planes]
        yield Strip(planes, block, slice(block.start - first, block.stop - first), summaries)

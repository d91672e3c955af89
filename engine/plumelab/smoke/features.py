"""Predictors per band: its value, local means and texture, also relative to the image's own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.threads import thread_map
from plumelab.formats.rasters import Raster
from plumelab.model.cube import row_blocks
from plumelab.smoke.windows import Pixels, window_means

_FINE, _COARSE = 2.0, 6.0  # standard deviations of the two Gaussian windows, in pixels
_HALO = 13  # rows beyond a strip that its windows reach
_STRIP_VALUES = 2**26
_FEATURE_PLANES = 48  # about as many as a model works out for a strip
_SUMMARY_PIXELS = 20_000
_READ_VALUES = 2**22
_TILE = 64  # pixels whose bands stay in the processor's cache while they are transposed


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


def _spread_sample(values: np.ndarray) -> np.ndarray:
    step = max(1, int(np.sqrt(values.size / _SUMMARY_PIXELS)))
    sample = values[::step, ::step]
    return sample[np.isfinite(sample)]


@dataclass(frozen=True)
class Summary:
    """One band of one image."""

    median: float
    spread: float  # the interquartile range, or a stand-in where that is zero
    step: float  # the mean texture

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

    def missing(self, bands: Sequence[int]) -> np.ndarray:
        missing = np.zeros(self.planes[0, self.inner].shape, bool)
        for band in bands:
            missing |= np.isnan(self.planes[band, self.inner])
        return missing

    def features(
        self, band: int, kinds: Iterable[str], at: Pixels | None = None
    ) -> Iterator[np.ndarray]:
        """Each kind of feature over the strip's own rows, or only `at` some pixels of them."""
        plane, summary = self.planes[band], self.summaries[band]
        places = self.inner if at is None else (at[0] + self.inner.start, at[1])

        @cache
        def mean(window: float, texture: bool) -> np.ndarray:
            return window_means(plane, window, summary.median, texture, places)

        # Relative to the median is a ratio for positive data, which cancels the illumination.
        scale = max(abs(summary.median), summary.spread)
        for kind in map(KINDS.__getitem__, kinds):
            if kind.texture:
                steps = mean(kind.window, True)
                # The floor keeps flat areas finite, and must not depend on the image's own texture.
                yield np.log(steps / summary.step + 0.05) if kind.per_image else np.sqrt(steps)
            elif kind.window:
                centred = mean(kind.window, False)
                yield centred / scale if kind.per_image else centred + summary.median
            else:
                yield (plane[places] - summary.median) / scale if kind.per_image else plane[places]


@kernel
def _transpose(pixels: np.ndarray, planes: np.ndarray, first: int) -> None:
    """(pixels, bands) into (bands, pixels) from pixel `first` on; infinities become NaN."""
    for start in range(0, len(pixels), _TILE):
        tile = range(np.uint64(start), np.uint64(min(start + _TILE, len(pixels))))
        for band in range(len(planes)):
            for pixel in tile:
                value = pixels[pixel, band]
                planes[band, np.uint64(first) + pixel] = np.nan if np.isinf(value) else value


def _read_planes(raster: Raster, first: int, last: int) -> np.ndarray:
    """(bands, rows, cols), so that a band is contiguous. Only this thread touches the file."""
    _, cols, bands = raster.shape
    planes = np.empty((bands, (last - first) * cols), np.float32)

    def read(block: slice) -> tuple[np.ndarray, int]:
        values = raster.read(slice(first + block.start, first + block.stop))
        return np.ascontiguousarray(values, np.float32).reshape(-1, bands), block.start * cols

    blocks = map(read, row_blocks(last - first, cols * bands, _READ_VALUES))
    list(thread_map(lambda block: _transpose(block[0], planes, block[1]), blocks))
    return planes.reshape(bands, -1, cols)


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

"""A cube reduced to local means at several scales, and a sample of its neighbours' differences."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.moments import Population
from plumelab.background.usable import UsableData
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import thread_map
from plumelab.model.layers import Window

_SCALES = 4
_MOST_VALUES = 2**27
_SAMPLED_PAIRS_PER_BAND = 100
_LAG = 2  # pixels; nearer ones share their noise in a resampled cube
_TAPS = np.array([1, 3, 3, 1], np.float32) / 8


class Scale(NamedTuple):
    """Means about every square of `side` pixels. Past the finest scale they overlap, so that what
    they show hardly depends on where the squares fall."""

    side: int
    means: np.ndarray  # (rows, cols, bands)
    coverage: np.ndarray  # (rows, cols): the share of each mean's pixels that are valid
    pixels: float  # a full mean is as quiet as a plain mean of so many

    def coarser(self, pixels: float) -> "Scale":
        coverage = _halved(self.coverage)
        means = _halved(self.means, self.coverage)
        means /= np.maximum(coverage, 1e-6)[..., None]
        return Scale(2 * self.side, means, coverage, pixels)


@dataclass(frozen=True, eq=False)
class Cells:
    """The background is chosen cell by cell. The cells are the squares of the second scale."""

    shape: tuple[int, int]  # of the image
    scales: list[Scale]  # the finest first
    pool: np.ndarray  # (rows, cols): the cells that may serve as background
    deviations: np.ndarray  # (n, bands) differences between nearby pixels, over √2
    homes: np.ndarray  # (n,) each deviation's cell, as a flat index

    @property
    def scale(self) -> Scale:
        return self.scales[1]

    @property
    def side(self) -> int:
        return self.scale.side

    @cached_property
    def typical_coverage(self) -> float:
        return float(np.median(self.scale.coverage[self.scale.coverage > 0]))

    @cached_property
    def full(self) -> np.ndarray:
        """The cells with enough pixels to be about as noisy as the typical one."""
        return self.scale.coverage >= 0.7 * self.typical_coverage

    @cached_property
    def between(self) -> Population:
        return Population(self.scale.means.reshape(self.pool.size, -1), self.full.ravel())

    @cached_property
    def within(self) -> Population:
        return Population(self.deviations)

    def touching(self, mask: np.ndarray) -> np.ndarray:
        """The cells with any pixel in an image-sized mask."""
        return cell_sums(mask, self.side, bool)

    def holding(self, window: Window) -> Window:
        """The window of cells that holds a window of the image."""
        rows, cols = (slice(span.start // self.side, -(-span.stop // self.side)) for span in window)
        return rows, cols

    def enlarged(self, chosen: np.ndarray) -> np.ndarray:
        """A map of all the cells, as a map of the image."""
        return self.pixels_of((slice(0, len(chosen)), slice(0, chosen.shape[1])), chosen)[1]

    def pixels_of(self, window: Window, chosen: np.ndarray) -> tuple[Window, np.ndarray]:
        """A window of cells and a map on it, as a window and map of the image."""
        rows, cols = (
            slice(span.start * self.side, min(span.stop * self.side, length))
            for span, length in zip(window, self.shape, strict=True)
        )
        enlarged = chosen.repeat(self.side, 0).repeat(self.side, 1)
        return (rows, cols), enlarged[: rows.stop - rows.start, : cols.stop - cols.start]


def cells_of(
    data: UsableData, monitor: Monitor = SILENT, allowed: np.ndarray | None = None
) -> Cells:
    """The background may come only from the `allowed` pixels, so the noise is sampled there."""
    rows, cols, bands = data.shape
    # A covariance needs several cells for each band, so a small image has smaller cells.
    side = 2 if data.valid.sum() > 16 * 4 * bands else 1
    side = max(side, int(np.ceil(np.sqrt(rows * cols * bands / _MOST_VALUES))))
    counts = cell_sums(data.valid, side)
    means = np.empty((*counts.shape, bands), np.float32)
    pool = cell_sums(data.valid, 2 * side, bool)
    if allowed is not None:
        pool &= ~cell_sums(data.valid & ~allowed, 2 * side, bool)
    usable = data.valid if allowed is None else data.valid & allowed
    stride = max(1, int(usable.sum()) // (_SAMPLED_PAIRS_PER_BAND * bands)) | 1
    down, across = (min(_LAG, length - 1) for length in (rows, cols))
    step = max(1, 32 // side)

    def reduce(first: int) -> tuple[np.ndarray, np.ndarray]:
        own, top = slice(first, first + step), first * side
        block = slice(top, top + step * side + down)
        values, sound = data.read(block), usable[block]
        means[own] = cell_sums(values[: step * side], side) / np.maximum(counts[own, :, None], 1)
        pairs = sound[: len(sound) - down, : cols - across] & sound[down:, across:]
        row, col = (each[::stride] for each in np.nonzero(pairs & bool(down or across)))
        home = (row + top) // (2 * side), col // (2 * side)
        differences = values[row, col] - values[row + down, col + across]
        return differences * np.float32(np.sqrt(0.5)), np.ravel_multi_index(home, pool.shape)

    samples = []
    for sample in thread_map(reduce, range(0, len(counts), step)):
        samples.append(sample)
        monitor.step("Surveying the scene", len(samples) * step / (len(counts) + step))
    deviations, homes = (np.concatenate(column) for column in zip(*samples, strict=True))
    scales, kernel = [Scale(side, means, counts / side**2, side**2)], np.ones(1)
    for level in range(_SCALES - 1):
        kernel = np.convolve(kernel, np.kron(_TAPS, np.eye(2**level)[0]))
        scales.append(scales[-1].coarser(float(side / (kernel @ kernel)) ** 2))
    return Cells((rows, cols), scales, pool, deviations, homes)


def cell_sums(values: np.ndarray, side: int, dtype: type = np.float32) -> np.ndarray:
    rows, cols = (-(-length // side) for length in values.shape[:2])
    by_row: np.ndarray = np.zeros((rows, *values.shape[1:]), dtype)
    sums: np.ndarray = np.zeros((rows, cols, *values.shape[2:]), dtype)
    for offset in range(side):
        part = values[offset::side]
        by_row[: len(part)] += part
    for offset in range(side):
        part = by_row[:, offset::side]
        sums[:, : part.shape[1]] += part
    return sums


def _halved(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Weighted sums over 4 × 4 of the first two axes, about every 2 × 2."""
    for axis in (0, 1):
        length = values.shape[axis]
        values = values.swapaxes(0, axis)
        result = np.zeros_like(values[::2])
        for shift, tap in enumerate(_TAPS, -1):
            first = int(shift < 0)
            taken = slice(2 * first + shift, length, 2)
            factor = tap if axis or weights is None else tap * weights[taken, :, None]
            part = values[taken][: len(result) - first]
            result[first : first + len(part)] += part * (
                factor if np.isscalar(factor) else factor[: len(part)]
            )
        values = result.swapaxes(0, axis)
    return values

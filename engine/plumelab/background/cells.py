"""A cube reduced to the means of small square cells, and a sample of the scatter within them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plumelab.background.moments import Population
from plumelab.background.usable import UsableData
from plumelab.runs.monitor import SILENT, Monitor
from plumelab.scene.layers import Window
from plumelab.threads import thread_map

_SIDE = 4
_FEWEST_CELLS_PER_BAND = 8
_MOST_VALUES = 2**27
_SAMPLED_PIXELS, _ROUGH_SHARE = 20_000, 0.4


@dataclass(frozen=True, eq=False)
class Cells:
    shape: tuple[int, int]  # of the image
    side: int
    means: np.ndarray  # (rows, cols, bands)
    counts: np.ndarray  # (rows, cols) valid pixels
    pool: np.ndarray  # (rows, cols): those that may serve as background
    deviations: np.ndarray  # (n, bands) pixels minus their cell's mean, scaled to be unbiased
    homes: np.ndarray  # (n,) each deviation's cell, as a flat index

    @cached_property
    def typical_count(self) -> float:
        return float(np.median(self.counts[self.counts > 0]))

    @cached_property
    def largest_count(self) -> float:
        return float(self.counts.max())

    @cached_property
    def full(self) -> np.ndarray:
        """The cells with enough pixels to be about as noisy as the typical one."""
        return self.counts >= 0.7 * self.typical_count

    @cached_property
    def between(self) -> Population:
        return Population(self.means.reshape(self.counts.size, -1), self.full.ravel())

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
    data: UsableData,
    monitor: Monitor = SILENT,
    allowed: np.ndarray | None = None,
    rough: bool = False,
) -> Cells:
    """The background may come only from the `allowed` pixels, so the noise is sampled there.

    A `rough` sample is enough to find plumes, if not to name their gases.
    """
    rows, cols, bands = data.shape
    side = min(_SIDE, int(np.sqrt(data.valid.sum() / (_FEWEST_CELLS_PER_BAND * bands))))
    side = max(side, 2, int(np.ceil(np.sqrt(rows * cols * bands / _MOST_VALUES))))
    counts = cell_sums(data.valid, side)
    means = np.empty((*counts.shape, bands), np.float32)
    pool = counts > 0
    if allowed is not None:
        pool &= ~cell_sums(data.valid & ~allowed, side, bool)
    wanted = max(_SAMPLED_PIXELS, 150 * bands) * (_ROUGH_SHARE if rough else 1)
    share = wanted / max(counts[pool].sum(), 1)
    sampled = (np.random.default_rng(0).random(counts.shape) < share) & (counts > 1) & pool
    step = max(1, 16 // side)

    def reduce(first: int) -> tuple[np.ndarray, np.ndarray]:
        own, block = slice(first, first + step), slice(first * side, (first + step) * side)
        values, valid = data.read(block), data.valid[block]
        means[own] = cell_sums(values, side) / np.maximum(counts[own, :, None], 1)
        chosen = sampled[own].repeat(side, 0).repeat(side, 1)[: len(valid), :cols]
        row, col = np.nonzero(chosen & valid)
        home = row // side + first, col // side
        unbias = np.sqrt(counts[home] / (counts[home] - 1))[:, None]
        return (values[row, col] - means[home]) * unbias, np.ravel_multi_index(home, counts.shape)

    parts = []
    for part in thread_map(reduce, range(0, len(counts), step)):
        parts.append(part)
        monitor.step("Surveying the scene", len(parts) * step / (len(counts) + step))
    deviations, homes = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Cells((rows, cols), side, means, counts, pool, deviations, homes)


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


def grown(mask: np.ndarray) -> np.ndarray:
    """By one pixel all round; many times quicker than a binary dilation."""
    for _ in range(2):
        wider = mask.copy(order="K")
        wider[1:] |= mask[:-1]
        wider[:-1] |= mask[1:]
        mask = wider.T
    return mask

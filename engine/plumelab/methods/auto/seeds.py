"""Places worth a closer look: peaks of a matched-filter bank, at several sizes of plume."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from plumelab.background.cells import Cells
from plumelab.background.selection import unit_directions
from plumelab.evidence.beer import BeerModel
from plumelab.methods.auto.outline import EIGHT_NEIGHBOURS
from plumelab.methods.auto.scene import Footprint, Scene, widened
from plumelab.scene.cube import row_blocks
from plumelab.threads import thread_map

_CELL_WIDTHS = (2, 5)
_PIXEL_WIDTH = 3
_CELL_THRESHOLD = 4.8  # standard deviations
_PIXEL_THRESHOLD = 6.0
_LEAST_SHARE = 0.2  # of a place's excess energy, that its best gas must explain
_BLOCK_VALUES = 2**20


class Seed(NamedTuple):
    score: float
    row: int
    col: int
    gas: int
    width: int  # of the smoothing, in cells; 0 for a seed found among pixels

    @property
    def place(self) -> tuple[int, int, int]:
        return self.row, self.col, self.width


def flat_signatures(model: BeerModel, mean: np.ndarray, thick: bool = False) -> np.ndarray:
    """(k, bands): each gas's signal where the contrast is the same in every band."""
    air = model.atmosphere
    contrast = model.source_slope(air.air_temperature) if air else np.abs(mean)
    return (model.shapes if thick else model.thin) * contrast


def cell_seeds(
    scene: Scene, cells: Cells, searched: np.ndarray, step: Callable[[], None]
) -> list[Seed]:
    """Among the cells marked in `searched`. `step` is called after each block."""
    weights = (searched * cells.counts / cells.typical_count).astype(np.float32)
    seeds: list[Seed] = []
    for width in _CELL_WIDTHS:
        found = _scores(
            scene,
            cells.means.__getitem__,
            weights,
            width,
            cells.typical_count,
            _CELL_THRESHOLD,
            step,
        )
        seeds += _peaks(*found, width)
    return seeds


def pixel_seeds(scene: Scene, searched: np.ndarray, step: Callable[[], None]) -> list[Seed]:
    """For plumes too small to stand out in a cell."""
    weights = searched.astype(np.float32)
    found = _scores(scene, scene.data.read, weights, _PIXEL_WIDTH, 1, _PIXEL_THRESHOLD, step)
    return list(_peaks(*found, 0))


def _scores(
    scene: Scene,
    read: Callable[[slice], np.ndarray],
    weights: np.ndarray,
    width: int,
    pixels: float,
    threshold: float,
    step: Callable[[], None],
) -> tuple[np.ndarray, np.ndarray]:
    """For the mean over a box about each place: its best gas's score, and that gas. Both are zero
    where the score is under `threshold`."""
    threshold = float(np.sqrt(threshold**2 + 2 * scene.extra_proof))
    whitening = scene.clutter.whitening(pixels * width**2).astype(np.float32)
    filters = whitening @ unit_directions(
        flat_signatures(scene.model, scene.clutter.mean), whitening
    )
    height, bands, mean = len(weights), len(whitening), scene.clutter.mean.astype(np.float32)

    offsets = (mean @ filters)[:, None]

    def score(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        best, gas = (np.zeros(weights[rows].shape, kind) for kind in (np.float32, np.int32))
        if not weights[rows].any():
            return best, gas
        reach = slice(max(rows.start - width // 2, 0), min(rows.stop + width // 2, height))
        own = slice(rows.start - reach.start, rows.stop - reach.start)
        values, near = read(reach), weights[reach]
        filtered = filters.T @ values.reshape(-1, bands).T
        filtered -= offsets
        filtered *= near.ravel()
        scores = _box_mean(filtered.reshape(-1, *near.shape), width)[:, own]
        top = np.maximum(scores.max(0), -scores.min(0))
        row, col = np.nonzero((top > threshold) & (near[own] > 0))
        means = _box_means_at(values, near, mean, row + own.start, col, width)
        excess = np.square(means @ whitening).sum(1) - bands
        best[row, col] = top[row, col] * (top[row, col] ** 2 > _LEAST_SHARE * excess)
        gas[row, col] = np.abs(scores[:, row, col]).argmax(0)
        return best, gas

    per_row = weights.shape[1] * max(filters.shape)
    parts = []
    for part in thread_map(
        score, row_blocks(height, per_row, max(_BLOCK_VALUES, 6 * width * per_row))
    ):
        parts.append(part)
        step()
    best, gas = (np.concatenate(column) for column in zip(*parts, strict=True))
    return best, gas


def _box_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Over the last two axes, with zeros beyond the edges. Shifted sums are several times quicker
    than a filter that walks each line."""
    for _ in range(2):
        total = values.copy(order="K")
        for shift in range(1, width // 2 + 1):
            total[..., shift:] += values[..., :-shift]
            if 2 * shift < width:
                total[..., :-shift] += values[..., shift:]
        values = total.swapaxes(-1, -2)
    values *= np.float32(width**-2)
    return values


def _box_means_at(
    values: np.ndarray,
    weights: np.ndarray,
    mean: np.ndarray,
    rows: np.ndarray,
    cols: np.ndarray,
    width: int,
) -> np.ndarray:
    """(n, bands): `_box_mean` of the weighted spectra less `mean`, at a few places only."""
    total = np.zeros((len(rows), len(mean)), np.float32)
    padded = np.pad(weights, width // 2)
    for down, across in np.ndindex(width, width):
        row = np.clip(rows + down - width // 2, 0, len(weights) - 1)
        col = np.clip(cols + across - width // 2, 0, weights.shape[1] - 1)
        total += (values[row, col] - mean) * padded[rows + down, cols + across, None]
    return total / width**2


def _peaks(best: np.ndarray, gas: np.ndarray, width: int) -> Iterator[Seed]:
    for row, col in np.argwhere(best > 0).tolist():
        if best[row, col] == best[max(row - 2, 0) : row + 3, max(col - 2, 0) : col + 3].max():
            yield Seed(float(best[row, col]), row, col, int(gas[row, col]), width)


def seed_footprint(
    scene: Scene, cells: Cells, seed: Seed, searched: np.ndarray
) -> Footprint | None:
    """The pixels about a seed where its gas's filter is at least half as high. None if taken."""
    side = cells.side if seed.width else 1
    width = seed.width or _PIXEL_WIDTH
    whitening = scene.clutter.whitening((side * width) ** 2)
    signature = flat_signatures(scene.model, scene.clutter.mean)[seed.gas]
    gauge = (whitening @ (signature @ whitening)).astype(np.float32)
    spot = slice(seed.row, seed.row + 1), slice(seed.col, seed.col + 1)
    if seed.width:
        window = widened(spot, 6, cells.counts.shape)
        strength = (cells.means[window] - scene.clutter.mean.astype(np.float32)) @ gauge
        pixel_window, _ = cells.pixels_of(window, strength)
        free = cells.touching(searched[pixel_window])
    else:
        window = widened(spot, 6, searched.shape)
        strength, free = scene.filtered(window, gauge[None])[0], searched[window]
    centre = seed.row - window[0].start, seed.col - window[1].start
    if not free[centre]:
        return None
    smooth = _box_mean(strength * free, width)
    parts, _ = ndimage.label(
        free & (smooth * np.sign(smooth[centre]) >= abs(smooth[centre]) / 2), EIGHT_NEIGHBOURS
    )
    chosen = parts == parts[centre]
    if seed.width:
        window, chosen = cells.pixels_of(window, chosen)
    footprint = Footprint.uniform(window, chosen).only(searched[window])
    return footprint if footprint.area else None

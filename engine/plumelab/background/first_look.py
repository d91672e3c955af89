"""Which cells to keep out of the background before any plume has been outlined.

A plume that is in the covariance hides itself, and the larger it is the better. So the first
model of the ground owes nothing to the scene's covariance: it says only that solids have smooth
spectra. The cells most ordinary by that model teach a better one, and then all those come back
in that no mixture of gases explains.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from plumelab.background.cells import Cells, grown
from plumelab.background.clutter import noise_whitening
from plumelab.background.moments import Population, whitening_of
from plumelab.background.robust import column_medians, column_spreads, thinned
from plumelab.background.selection import forward_selection, unit_directions
from plumelab.runs.monitor import Monitor
from plumelab.scene.bands import Bands
from plumelab.scene.cube import row_blocks
from plumelab.threads import thread_map

_CORE_SHARE = 0.6
_SAMPLED_CELLS = 3000
_BLOCK_VALUES = 2**18
_THICK_ENERGY = 4.0  # χ² per band of a cell, below which it holds no thick plume
_FEWEST_CELLS_PER_BAND = 3
_SMOOTHNESS = 0.33  # of the bands' range: the correlation length of a solid's spectrum
_EMISSIVITY_SPREAD = 0.017  # of the radiance


@dataclass(frozen=True, eq=False)
class FirstLook:
    suspect: np.ndarray  # cells in or beside something that looks like gas
    oddness: Callable[[], np.ndarray]
    """Works out each cell's distance from ordinary ground, which is about 1 for that ground."""


def first_look(
    cells: Cells,
    bands: Bands,
    signatures: np.ndarray,
    monitor: Monitor,
    thick: np.ndarray | None = None,
) -> FirstLook:
    """`signatures` is (chemicals, bands).

    `thick` holds saturated shapes as well, which are tried only on very strong cells.
    """
    pool = cells.pool
    if pool.sum() < _FEWEST_CELLS_PER_BAND * len(bands):
        return FirstLook(np.zeros_like(pool), partial(np.ones, pool.shape))
    noise = np.diag(1 / np.square(noise_whitening(cells, pool)).sum(1) / cells.typical_count)
    sampled = thinned(np.flatnonzero(pool), max(_SAMPLED_CELLS, 40 * len(bands)))
    sample, squares = Population(cells.between.spectra[sampled]), _Squares.at(cells, sampled)
    mean = column_medians(thinned(sample.spectra, 1000)).astype(float)
    smooth = _smooth_ground(cells, mean, bands)
    covariance = smooth + noise
    for _ in range(3):
        monitor.step("Looking for plume-free pixels")
        whitening = whitening_of(covariance).astype(np.float32)
        oddness = partial(_oddness, cells, mean, whitening)
        filters = whitening @ (signatures @ whitening).T.astype(np.float32)
        filtered = (sample.spectra - mean.astype(np.float32)) @ filters
        rank = np.abs(_robust_z(filtered)).max(1)
        rank = np.maximum(_robust_z(squares.distances(mean, whitening)), rank)
        _, mean, ordinary = sample.among(rank <= np.quantile(rank, _CORE_SHARE))
        covariance = smooth + noise / 20 + ordinary

    suspect = np.zeros_like(pool)
    for round_ in range(3):
        monitor.step("Looking for plume-free pixels")
        if round_:
            _, mean, clean = cells.between.among((pool & ~suspect).ravel())
            covariance = smooth / 100 + noise / 20 + clean
        suspect = grown(_gas_like(cells, mean, covariance, signatures, thick))
        if (
            np.count_nonzero(pool & cells.full & ~suspect)
            <= np.count_nonzero(pool & cells.full) / 4
        ):
            odd = oddness()
            return FirstLook(odd > np.quantile(odd[pool], _CORE_SHARE), oddness)
    return FirstLook(suspect, oddness)


def _smooth_ground(cells: Cells, mean: np.ndarray, bands: Bands) -> np.ndarray:
    """A covariance for ground that has not been seen: smooth changes, seen through the same air."""
    # Neighbouring pixels differ most in temperature, which shows the air's transmittance. Each
    # counts by its direction alone, or a brilliant plume would outweigh all the ground.
    steps = thinned(cells.deviations, 2000)
    steps = steps / (np.linalg.norm(steps, axis=1)[:, None] + 1e-30)
    warming = np.abs(np.linalg.eigh((steps.T @ steps).astype(float))[1][:, -1])
    warming *= np.abs(mean).mean() / warming.mean()
    gaps = np.abs(bands.wavelength[:, None] - bands.wavelength)
    gaps *= np.sqrt(3) / (_SMOOTHNESS * np.ptp(bands.wavelength) + 1e-12)
    seen = np.outer(warming, warming)
    matern = (1 + gaps) * np.exp(-gaps) * _EMISSIVITY_SPREAD**2
    return (seen + 0.04 * seen.mean()) * matern + 0.01 * seen


def _robust_z(values: np.ndarray) -> np.ndarray:
    some = thinned(values, 1000)
    centre = column_medians(some)
    return (values - centre) / (column_spreads(some - centre) + 1e-30)


def _weights(counts: np.ndarray, cells: Cells) -> np.ndarray:
    """They scale part-empty cells down to the noise of full ones."""
    return np.sqrt(counts / cells.largest_count)


class _Squares(NamedTuple):
    """Sums over 2 × 2 cells. What a cell shares with its neighbours leaves out the noise."""

    sums: np.ndarray  # (n, bands)
    weights: np.ndarray  # (n, 1)

    @classmethod
    def at(cls, cells: Cells, corners: np.ndarray) -> "_Squares":
        """`corners` are flat indices. Past the image's edge, the last cell is taken again."""
        rows, cols = cells.counts.shape
        row, col = np.divmod(corners, cols)
        lines = [each * cols for each in (row, np.minimum(row + 1, rows - 1))]
        members = np.array([at + c for at in lines for c in (col, np.minimum(col + 1, cols - 1))]).T
        weights = _weights(cells.counts.ravel()[members], cells)
        sums = (weights[:, None] @ cells.between.spectra[members])[:, 0]
        return cls(sums, weights.sum(1, keepdims=True))

    def distances(self, mean: np.ndarray, whitening: np.ndarray) -> np.ndarray:
        whitened = (self.sums - self.weights * mean.astype(np.float32)) @ whitening
        return np.vecdot(whitened, whitened) + 1e-12


def _oddness(cells: Cells, mean: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    pool = cells.pool

    def distances(block: slice) -> np.ndarray:
        return _Squares.at(cells, np.arange(block.start, block.stop)).distances(mean, whitening)

    blocks = row_blocks(pool.size, len(mean), _BLOCK_VALUES)
    oddness = np.concatenate(list(thread_map(distances, blocks))).reshape(pool.shape)
    return oddness / np.median(oddness[pool])


def _gas_like(
    cells: Cells,
    mean: np.ndarray,
    covariance: np.ndarray,
    signatures: np.ndarray,
    thick: np.ndarray | None,
) -> np.ndarray:
    whitening, bands = whitening_of(covariance).astype(np.float32), len(mean)
    trials = [(bands + 15.0, 1.0, unit_directions(signatures, whitening))]
    if thick is not None:
        trials.append((_THICK_ENERGY * bands, 0.7, unit_directions(thick, whitening)))

    means, centre = cells.between.spectra, mean.astype(np.float32)
    weights = _weights(cells.counts.ravel(), cells)

    def judge(block: slice) -> np.ndarray:
        whitened = (means[block] - centre) @ whitening
        energy = np.vecdot(whitened, whitened) * weights[block] ** 2
        found = np.zeros(energy.shape, bool)
        for least, share, directions in trials:
            odd = ~found & (energy > least)
            _, gains = forward_selection(whitened[odd] * weights[block][odd, None], directions)
            explained = gains.sum(1)
            chance = 18 + 2 * gains.shape[1] * np.log(2 * len(signatures))
            found[odd] = (explained > chance) & (
                explained > share * (energy[odd] - explained - bands)
            )
        return found

    blocks = row_blocks(len(means), bands, _BLOCK_VALUES)
    found = np.concatenate(list(thread_map(judge, blocks))).reshape(cells.counts.shape)
    return found & (ndimage.uniform_filter(found.astype(np.float32), 3) > 0.15)

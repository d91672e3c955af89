"""Which cells to keep out of the background before any plume has been outlined.

A plume that is in the covariance hides itself, and the larger it is the better. So the first
model of the ground owes nothing to the scene's covariance: it says only that solids have smooth
spectra. The cells most ordinary by that model teach a better one, and then all those come back
in that no mixture of gases explains.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from plumelab.background.cells import Cells, grown
from plumelab.background.clutter import estimate_clutter
from plumelab.runs.monitor import Monitor
from plumelab.scene.bands import Bands
from plumelab.scene.cube import row_blocks
from plumelab.threads import thread_map

_CORE_SHARE = 0.6
_GASES_PER_CELL = 4
_MOST_CELLS = 10_000
_THICK_ENERGY = 4.0  # χ² per band of a cell, below which it holds no thick plume
_FEWEST_CELLS_PER_BAND = 3
_SMOOTHNESS = 0.33  # of the bands' range: the correlation length of a solid's spectrum
_EMISSIVITY_SPREAD = 0.017  # of the radiance


class FirstLook(NamedTuple):
    suspect: np.ndarray  # cells in or beside something that looks like gas
    oddness: np.ndarray  # each cell's distance from ordinary ground, about 1 for that ground


def first_look(
    cells: Cells,
    bands: Bands,
    signatures: np.ndarray,
    pool: np.ndarray,
    monitor: Monitor,
    thick: np.ndarray | None = None,
) -> FirstLook:
    """`signatures` is (chemicals, bands), and `pool` marks the cells that may be background.

    `thick` holds saturated shapes as well, which are tried only on very strong cells.
    """
    if pool.sum() < _FEWEST_CELLS_PER_BAND * len(bands):
        return FirstLook(np.zeros_like(pool), np.ones(pool.shape))
    everything = estimate_clutter(cells, pool)
    smooth = _smooth_ground(cells, np.median(_some(cells, pool), axis=0), bands)
    pixels = cells.typical_count
    noise = np.diag(1 / np.square(everything.transform).sum(1) / pixels)
    sampled = _sampled(pool)
    sample = _some(cells, pool)
    covariance, mean = smooth + noise, np.median(sample, axis=0)
    for _ in range(3):
        monitor.step("Looking for plume-free pixels")
        oddness = _oddness(cells, mean, covariance)
        filtered = (sample - mean).astype(np.float32) @ np.float32(
            np.linalg.solve(covariance, signatures.T)
        )
        rank = np.maximum(_robust_z(oddness.ravel()[sampled]), np.abs(_robust_z(filtered)).max(1))
        ordinary = sample[rank <= np.quantile(rank, _CORE_SHARE)]
        mean, covariance = ordinary.mean(0), smooth + noise / 20 + np.cov(ordinary, rowvar=False)
    oddness /= np.median(oddness[pool])

    suspect = np.zeros_like(pool)
    for _ in range(3):
        monitor.step("Looking for plume-free pixels")
        suspect = _gas_like(cells, mean, covariance, signatures, thick)
        if (pool & ~grown(suspect)).sum() < pool.sum() / 4:
            return FirstLook(oddness > np.quantile(oddness[pool], _CORE_SHARE), oddness)
        suspect = grown(suspect)
        clean = _some(cells, pool & ~suspect)
        mean, covariance = clean.mean(0), smooth / 100 + noise / 20 + np.cov(clean, rowvar=False)
    return FirstLook(suspect, oddness)


def _smooth_ground(cells: Cells, mean: np.ndarray, bands: Bands) -> np.ndarray:
    """A covariance for ground that has not been seen: smooth changes, seen through the same air."""
    # Neighbouring pixels differ most in temperature, which shows the air's transmittance. Each
    # counts by its direction alone, or a brilliant plume would outweigh all the ground.
    steps = cells.deviations[:: 1 + len(cells.deviations) // 2000]
    steps = steps / (np.linalg.norm(steps, axis=1)[:, None] + 1e-30)
    warming = np.abs(np.linalg.eigh((steps.T @ steps).astype(float))[1][:, -1])
    warming *= np.abs(mean).mean() / warming.mean()
    gaps = np.abs(bands.wavelength[:, None] - bands.wavelength)
    gaps *= np.sqrt(3) / (_SMOOTHNESS * np.ptp(bands.wavelength) + 1e-12)
    seen = np.outer(warming, warming)
    matern = (1 + gaps) * np.exp(-gaps) * _EMISSIVITY_SPREAD**2
    return (seen + 0.04 * seen.mean()) * matern + 0.01 * seen


def _sampled(among: np.ndarray) -> np.ndarray:
    chosen = np.flatnonzero(among)
    return chosen[:: 1 + len(chosen) // _MOST_CELLS]


def _some(cells: Cells, among: np.ndarray) -> np.ndarray:
    return cells.means.reshape(among.size, -1)[_sampled(among)].astype(float)


def _robust_z(values: np.ndarray) -> np.ndarray:
    some = values[:: 1 + len(values) // 1000]
    centre = np.median(some, axis=0)
    return (values - centre) / (1.4826 * np.median(np.abs(some - centre), axis=0) + 1e-30)


def _whitening(covariance: np.ndarray) -> np.ndarray:
    ridge = 1e-12 * covariance.trace() * np.eye(len(covariance))
    return np.linalg.inv(np.linalg.cholesky(covariance + ridge)).T.astype(np.float32)


def _whitened(cells: Cells, rows: slice, mean: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """Part-empty cells are scaled down to the noise of full ones."""
    weight = np.sqrt(cells.counts[rows] / cells.counts.max())[..., None]
    centred = (cells.means[rows] - mean.astype(np.float32)) * weight
    return (centred.reshape(-1, len(mean)) @ whitening).reshape(centred.shape)


def _oddness(cells: Cells, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """What a cell shares with its neighbours, which leaves out the noise in each."""
    whitening = _whitening(covariance)

    def shared(rows: slice) -> np.ndarray:
        whitened = _whitened(cells, rows, mean, whitening)
        pairs = whitened + np.concatenate([whitened[:, 1:], whitened[:, -1:]], axis=1)
        pairs += np.concatenate([pairs[1:], pairs[-1:]])
        return np.vecdot(pairs, pairs)

    blocks = row_blocks(len(cells.means), cells.means[0].size, 2**20)
    return np.concatenate(list(thread_map(shared, blocks))) + 1e-12


def _gas_like(
    cells: Cells,
    mean: np.ndarray,
    covariance: np.ndarray,
    signatures: np.ndarray,
    thick: np.ndarray | None,
) -> np.ndarray:
    whitening, bands = _whitening(covariance), len(mean)
    trials = [(bands + 15.0, 1.0, unit_directions(signatures, whitening))]
    if thick is not None:
        trials.append((_THICK_ENERGY * bands, 0.7, unit_directions(thick, whitening)))

    def judge(rows: slice) -> np.ndarray:
        whitened = _whitened(cells, rows, mean, whitening)
        energy = np.vecdot(whitened, whitened)
        found = np.zeros(energy.shape, bool)
        for least, share, directions in trials:
            odd = ~found & (energy > least)
            _, gains = forward_selection(whitened[odd], directions)
            explained = gains.sum(1)
            chance = 18 + 2 * gains.shape[1] * np.log(2 * len(signatures))
            found[odd] = (explained > chance) & (
                explained > share * (energy[odd] - explained - bands)
            )
        return found

    blocks = row_blocks(len(cells.means), cells.means.shape[1] * max(bands, len(signatures)), 2**20)
    found = np.concatenate(list(thread_map(judge, blocks)))
    return found & (ndimage.uniform_filter(found.astype(np.float32), 3) > 0.15)


def unit_directions(signatures: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(k, bands) spectra, whitened and scaled to unit length, as float32 (bands, k)."""
    directions = (signatures @ whitening).T
    return (directions / (np.linalg.norm(directions, axis=0) + 1e-300)).astype(np.float32)


def forward_selection(pixels: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's best few directions, in turn, and the squared length that each explains."""
    gram, products = directions.T @ directions, pixels @ directions
    lengths = np.ones_like(products)
    each = np.arange(len(pixels))
    chosen, gains, basis = [], [], []  # type: ignore[var-annotated]
    for _ in range(max(1, min(_GASES_PER_CELL, len(gram), len(directions) // 4))):
        gain = np.where(lengths > 1e-4, products**2 / np.maximum(lengths, 1e-4), 0)
        best = gain.argmax(1)
        norm = np.sqrt(np.maximum(lengths[each, best], 1e-4))[:, None]
        overlap = (gram[best] - sum(old * old[each, best][:, None] for old in basis)) / norm
        products = products - overlap * products[each, best][:, None] / norm
        lengths = lengths - overlap**2
        chosen.append(best)
        gains.append(gain[each, best])
        basis.append(overlap)
    return np.transpose(chosen), np.transpose(gains)

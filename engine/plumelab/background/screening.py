"""A first look for plumes, to keep them out of the background and to shortlist a large library.

It works on the means of small square cells, where noise is lower and there is little to compute.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from plumelab.background.cells import Cells, cells_of, grown
from plumelab.background.clutter import estimate_clutter
from plumelab.background.first_look import first_look
from plumelab.background.robust import column_medians, column_spreads, thinned
from plumelab.background.selection import forward_selection, unit_directions
from plumelab.background.usable import UsableData
from plumelab.errors import PlumelabError, Stopped
from plumelab.runs.monitor import SILENT, Monitor
from plumelab.scene.cube import row_blocks

_SMALL_PATCH = 40  # cells, its margin included: the size of a roof
_REACH, _EDGE_SCORE = 8, 3.5  # cells that a patch may grow by, and standard deviations to join it
_CORE_SHARE = 0.3  # of a patch's cells, the most gas-like, which speak for it
_MOST_RANKING_CELLS, _FEWEST_CELLS_PER_BAND = 5000, 3
_OUTLYING = 5.0  # robust standard deviations
_CONVINCING = 0.92  # share explained, for a patch that the first look took for ground
_THICK_DEPTHS = (3.0, 12.0)  # in a gas's strongest band
_THICK_SIGNAL = 10.0  # per pixel, in standard deviations; a fainter patch cannot be a thick plume


@dataclass(frozen=True, eq=False)
class Screening:
    suspect: np.ndarray  # (rows, cols): pixels in or beside something that looks like gas
    strength: np.ndarray  # per chemical, how much of those it explains; for shortlisting


def screen(
    data: UsableData,
    signatures: np.ndarray,
    allowed: np.ndarray,
    monitor: Monitor = SILENT,
    region: np.ndarray | None = None,
) -> Screening:
    """Find what differs from the `allowed` pixels' core in the way (bands, M) gases would.

    Chemicals are ranked on the suspects, or on `region` if there is one.
    """
    cells = cells_of(data, monitor, allowed, rough=True)
    filled, pool = cells.counts > 0, cells.pool
    shapes = with_saturated(signatures).T
    try:
        first = first_look(cells, data.bands, shapes, monitor).suspect & filled
        judge, seeds = _Judge(cells, pool & ~first, signatures), first
        # On few bands a broad absorber passes for smooth ground, but a matched filter sees it.
        if (outliers := judge.outliers(pool & ~first)).any():
            seeds = first | (grown(outliers) & filled)
            judge = _Judge(cells, pool & ~seeds, signatures)
    except Stopped:
        raise
    except PlumelabError:
        # Too few neighbouring pixels to tell noise from ground, so nothing can stand out.
        return Screening(np.zeros(cells.shape, bool), np.zeros(signatures.shape[1]))

    patches, suspect = ndimage.label(seeds)[0], np.zeros_like(seeds)
    # The larger the library, the more of anything it explains by chance.
    plausible = min(0.5 + 0.08 * np.log(signatures.shape[1]), 0.85)
    for number, box in enumerate(ndimage.find_objects(patches), 1):
        near = tuple(slice(max(span.start - _REACH, 0), span.stop + _REACH) for span in box)
        patch = patches[near] == number
        seen = np.count_nonzero(patch & first[near])
        needed = plausible if seen else _CONVINCING
        if seen > _SMALL_PATCH or judge.explained(cells.means[near][patch]) > needed:
            suspect[near] |= judge.with_faint_edge(cells.means[near], patch, filled[near])
    ranked = suspect if region is None else cells.touching(region & data.valid)
    return Screening(cells.enlarged(suspect), judge.strength(ranked if ranked.any() else filled))


def with_saturated(signatures: np.ndarray) -> np.ndarray:
    """The (bands, M) signatures, then their shapes in thick plumes, where peaks flatten."""
    depths = np.abs(signatures) / np.abs(signatures).max(0)
    return np.hstack([signatures, *(-np.expm1(-peak * depths) for peak in _THICK_DEPTHS)])


class _Judge:
    """Fits mixtures to cell means, against the ground in the `clean` cells."""

    def __init__(self, cells: Cells, clean: np.ndarray, signatures: np.ndarray) -> None:
        self._cells, self._clutter = cells, estimate_clutter(cells, clean)
        self._whitening = self._clutter.whitening(cells.typical_count)
        self._shapes = unit_directions(with_saturated(signatures).T, self._whitening)
        self._directions = self._shapes[:, : signatures.shape[1]]

    def _whitened(self, means: np.ndarray) -> np.ndarray:
        return ((means - self._clutter.mean) @ self._whitening).astype(np.float32)

    def outliers(self, among: np.ndarray) -> np.ndarray:
        """The cells in a mask that lie, with a neighbour, far out along some signature."""
        cells = self._cells
        if np.count_nonzero(among) < _FEWEST_CELLS_PER_BAND * len(self._whitening):
            return np.zeros_like(among)
        filters = (self._whitening @ self._directions).astype(np.float32)
        means = cells.between.spectra
        usual = means[thinned(np.flatnonzero(among), _MOST_RANKING_CELLS)] @ filters
        centre = column_medians(usual)
        reach = _OUTLYING * column_spreads(usual - centre)
        noise = np.sqrt(cells.typical_count / np.maximum(cells.counts, 1)).reshape(-1, 1)
        far = [
            (np.abs(means[block] @ filters - centre) > reach * noise[block]).any(1)
            for block in row_blocks(len(means), max(filters.shape), 2**20)
        ]
        found = among & np.concatenate(far).reshape(among.shape)
        return found & (ndimage.uniform_filter(found.astype(np.float32), 3) > 1.5 / 9)

    def explained(self, means: np.ndarray) -> float:
        """The share of a patch's (n, bands) cells that a mixture explains, noise averaged out.

        A roof can pass for gas cell by cell. Left out of the background, it would raise false
        alarms in every method.
        """
        whitened, clutter = self._whitened(means), self._clutter
        gains = forward_selection(whitened, self._directions)[1].sum(1)
        core = whitened[gains >= np.quantile(gains, 1 - _CORE_SHARE)]
        mean, pixels = core.mean(0), self._cells.typical_count
        noise = (clutter.variance(pixels * len(core)) / clutter.variance(pixels)).sum()
        strong = mean @ mean > pixels * _THICK_SIGNAL**2
        directions = self._shapes if strong else self._directions
        explained = forward_selection(mean[None], directions)[1].sum()
        return float(explained / max(mean @ mean - noise, explained, 1e-30))

    def with_faint_edge(
        self, means: np.ndarray, patch: np.ndarray, filled: np.ndarray
    ) -> np.ndarray:
        """Grow a patch among (rows, cols, bands) cells, over those that share its gases.

        Knowing the mixture, a filter can average neighbouring cells and see far fainter gas.
        """
        mean = self._whitened(means[patch].mean(0))
        gases = self._directions[:, forward_selection(mean[None], self._directions)[0][0]]
        fitted = gases @ np.linalg.lstsq(gases, mean)[0]
        clutter, pixels = self._clutter, self._cells.typical_count
        weights = fitted * clutter.variance(pixels) / clutter.variance(9 * pixels)
        weights = self._whitening @ weights / np.sqrt(weights @ fitted + 1e-30)
        score = np.where(filled, means @ weights.astype(np.float32) - clutter.mean @ weights, 0)
        faint = np.abs(ndimage.uniform_filter(score, 3)) > _EDGE_SCORE
        edge = ndimage.binary_propagation(patch, mask=patch | (faint & filled)) & ~patch
        return patch | (grown(edge) & filled)

    def strength(self, among: np.ndarray) -> np.ndarray:
        """Per chemical, its gains over the cells in a mask, on a scale that faint plumes share."""
        count = self._directions.shape[1]
        rows, cols = (thinned(axis, _MOST_RANKING_CELLS) for axis in np.nonzero(among))
        strength = np.zeros(count)
        for block in row_blocks(len(rows), count, 2**20):
            whitened = self._whitened(self._cells.means[rows[block], cols[block]])
            chosen, gains = forward_selection(whitened, self._directions)
            weights = np.log1p(np.maximum(gains - 4.5 - 2 * np.log(2 * count), 0))
            strength += np.bincount(chosen.ravel(), weights.ravel(), count)
        return strength

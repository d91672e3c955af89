"""A first look for plumes, to keep them out of the background and to shortlist a large library.

It works on the means of small square cells, where noise is lower and there is little to compute.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from plumelab.background.cells import Cells, cells_of
from plumelab.background.clutter import Clutter, estimate_clutter
from plumelab.background.first_look import first_look, forward_selection
from plumelab.background.usable import UsableData
from plumelab.errors import PlumelabError, Stopped
from plumelab.runs.monitor import SILENT, Monitor
from plumelab.scene.cube import row_blocks

_SMALL_PATCH = 40  # cells, its margin included: the size of a roof
_CORE_SHARE = 0.3  # of a patch's cells, the most gas-like, which speak for it
_MOST_RANKING_CELLS = 5000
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
    cells = cells_of(data, monitor)
    filled = cells.counts > 0
    pool = filled & ~cells.touching(data.valid & ~allowed)
    shapes = with_saturated(signatures)
    try:
        suspect = first_look(cells, data.bands, shapes.T, pool, monitor).suspect & filled
        judge = _Judge(cells, estimate_clutter(cells, pool & ~suspect), signatures)
    except Stopped:
        raise
    except PlumelabError:
        # Too few neighbouring pixels to tell noise from ground, so nothing can stand out.
        return Screening(np.zeros(cells.shape, bool), np.zeros(signatures.shape[1]))

    patches = ndimage.label(suspect)[0]
    for sites in ndimage.value_indices(patches, ignore_value=0).values():
        if len(sites[0]) <= _SMALL_PATCH and not judge.is_gas(cells.means[sites]):
            suspect[sites] = False
    ranked = suspect if region is None else cells.touching(region & data.valid)
    return Screening(cells.enlarged(suspect), judge.strength(ranked if ranked.any() else filled))


def with_saturated(signatures: np.ndarray) -> np.ndarray:
    """The (bands, M) signatures, then their shapes in thick plumes, where peaks flatten."""
    depths = np.abs(signatures) / np.abs(signatures).max(0)
    return np.hstack([signatures, *(-np.expm1(-peak * depths) for peak in _THICK_DEPTHS)])


class _Judge:
    """Fits mixtures to cell means, against the ground that the first look left."""

    def __init__(self, cells: Cells, clutter: Clutter, signatures: np.ndarray) -> None:
        self._cells, self._clutter = cells, clutter
        self._whitening = clutter.whitening(cells.typical_count)
        shapes = self._whitening.T @ with_saturated(signatures)
        self._shapes = shapes / np.linalg.norm(shapes, axis=0)
        self._directions = self._shapes[:, : signatures.shape[1]]

    def _whitened(self, means: np.ndarray) -> np.ndarray:
        return (means - self._clutter.mean) @ self._whitening

    def is_gas(self, means: np.ndarray) -> bool:
        """Whether a mixture explains a patch's (n, bands) cells once their noise is averaged out.

        A roof can pass for gas cell by cell. Left out of the background, it would raise false
        alarms in every method.
        """
        whitened, clutter = self._whitened(means), self._clutter
        gains = forward_selection(whitened, self._directions)[1].sum(1)
        core = whitened[gains >= np.quantile(gains, 1 - _CORE_SHARE)]
        mean, pixels = core.mean(0), self._cells.typical_count
        noise = (clutter.variance(pixels * len(core)) / clutter.variance(pixels)).sum()
        strong = mean @ mean > pixels * _THICK_SIGNAL**2
        explained = forward_selection(mean[None], self._shapes if strong else self._directions)[1].sum()
        # The larger the library, the more of anything it explains by chance.
        needed = min(0.5 + 0.08 * np.log(self._directions.shape[1]), 0.85)
        return bool(explained > needed * (mean @ mean - noise))

    def strength(self, among: np.ndarray) -> np.ndarray:
        """Per chemical, its gains over the cells in a mask, on a scale that faint plumes share."""
        count = self._directions.shape[1]
        rows, cols = (axis[:: 1 + len(axis) // _MOST_RANKING_CELLS] for axis in np.nonzero(among))
        strength = np.zeros(count)
        for block in row_blocks(len(rows), count, 2**20):
            whitened = self._whitened(self._cells.means[rows[block], cols[block]])
            chosen, gains = forward_selection(whitened, self._directions)
            weights = np.log1p(np.maximum(gains - 4.5 - 2 * np.log(2 * count), 0))
            strength += np.bincount(chosen.ravel(), weights.ravel(), count)
        return strength

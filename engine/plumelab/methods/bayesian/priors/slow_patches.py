"""Finding the patches on which chains disagree, so that sweeps can be spent there.

A roof or a pixel whose evidence is about what the prior charges for it is either all on or all
off, and may switch once in hundreds of sweeps. A few such patches decide when a run converges,
and a small window around one costs a fiftieth of a sweep.

Patches are ranked by the whole history of the run, so the choice changes ever more slowly. This
is the diminishing adaptation of Roberts and Rosenthal (2007).
"""

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.methods.bayesian.priors.spatial import PERIOD

TILE = 8  # pixels; a patch is two tiles square
_MOST_PATCHES = 6
_SWEEPS, _FEWEST_SWEEPS, _MOST_SWEEPS = 4, 8, 200  # shared among a chemical's patches
_LEAST_SHARE = 0.04  # of a chemical's variance between chains


class SlowPatches:
    """For maps of `shape` (chains, M, rows, cols)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        chains, count, *sides = shape
        rows, cols = (max(-(-side // TILE), 2) for side in sides)
        self._tile_areas = np.zeros((count, chains, rows, cols), np.int32)  # summed over a period
        self._areas = np.zeros((count, chains, PERIOD))
        # These two are summed over the periods.
        self._patch_variance = np.zeros((count, rows - 1, cols - 1))
        self._area_variance = np.zeros((2, count))  # between chains' means, and within a period
        self._patches = np.zeros((count, _MOST_PATCHES, 3), np.int64)
        self.state: dict[str, np.ndarray] = {
            "tile areas": self._tile_areas,
            "areas": self._areas,
            "patch variance": self._patch_variance,
            "area variance": self._area_variance,
            "patches": self._patches,
        }

    def record(self, chain: int, chemical: int, present: np.ndarray, sweep: int) -> None:
        area = _add_areas(present, self._tile_areas[chemical, chain])
        self._areas[chemical, chain, sweep % PERIOD] = area

    def of(self, chemical: int) -> list[list[int]]:
        """Each patch's top and left, and the sweeps to give it."""
        return [patch for patch in self._patches[chemical].tolist() if patch[2]]

    def rank(self, weight: float) -> None:
        """End a period, which counts in proportion to `weight`."""
        pairs = self._tile_areas[..., 1:, :] + self._tile_areas[..., :-1, :]
        self._patch_variance += weight * (pairs[..., 1:] + pairs[..., :-1]).var(1)
        between, within = self._area_variance
        between += weight * self._areas.mean(2).var(1, ddof=1)
        within += weight * self._areas.var(2, ddof=1).mean(1)
        slowness = PERIOD * between / (within + 1e-9)  # one for independent draws
        budgets = np.clip(_SWEEPS * slowness**2, _FEWEST_SWEEPS, _MOST_SWEEPS)
        self._tile_areas[...] = self._patches[...] = 0
        for chemical, remaining in enumerate(self._patch_variance.copy()):
            total = remaining.sum() / 4  # patches overlap fourfold
            for patch in self._patches[chemical]:
                row, col = divmod(int(remaining.argmax()), remaining.shape[1])
                if remaining[row, col] <= _LEAST_SHARE * total:
                    break
                share = min(remaining[row, col] / total, 1)
                patch[:] = row * TILE, col * TILE, round(share * budgets[chemical])
                remaining[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2] = 0


@kernel
def _add_areas(present: np.ndarray, areas: np.ndarray) -> int:
    """Add to each tile's area, and return the whole."""
    (rows, cols), total = present.shape, 0
    columns = np.zeros(areas.shape[1] * TILE, np.uint8)
    for top in range(0, rows, TILE):
        columns.fill(0)
        for row in range(top, min(top + TILE, rows)):
            line = present[row]
            for col in range(cols):
                columns[col] += line[col]
        for col in range(len(columns)):
            areas[top // TILE, np.uint32(col) // np.uint32(TILE)] += columns[col]
            total += columns[col]
    return total

"""Finding the patches on which chains disagree, so that sweeps can be spent there.

A roof or a pixel whose evidence is about what the prior charges for it is either all on or all
off, and may switch once in hundreds of sweeps. A few such patches decide when a run converges,
and a small window around one costs a fiftieth of a sweep.

Patches are ranked by the whole history of the run, so the choice changes ever more slowly. This
is the diminishing adaptation of Roberts and Rosenthal (2007).
"""

import numpy as np

from plumelab.core.compiled import kernel

TILE = 8  # pixels; a patch is two tiles square
_MOST_PATCHES = 6
_LEAST_SHARE = 0.04  # of a chemical's variance between chains


class SlowPatches:
    """For maps of `shape` (chains, M, rows, cols)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        chains, count, *sides = shape
        rows, cols = (max(-(-side // TILE), 2) for side in sides)
        self.state = {
            "tile areas": np.zeros((count, chains, rows, cols), np.int32),  # in this period
            "patch variance": np.zeros((count, rows - 1, cols - 1)),  # summed over the periods
            "slow patches": np.zeros((count, _MOST_PATCHES, 3)),  # top, left, share of the variance
        }

    def record(self, chain: int, chemical: int, present: np.ndarray) -> None:
        _add_areas(present, self.state["tile areas"][chemical, chain])

    def of(self, chemical: int) -> list[tuple[int, int, float]]:
        """Each patch's top, left, and share of the chemical's variance between chains."""
        patches = self.state["slow patches"][chemical].tolist()
        return [(int(top), int(left), share) for top, left, share in patches if share]

    def rank(self, weight: float) -> None:
        """End a period, which counts in proportion to `weight`."""
        tiles, variance, patches = self.state.values()
        areas = tiles[..., 1:, :] + tiles[..., :-1, :]
        variance += weight * (areas[..., 1:] + areas[..., :-1]).var(1)
        tiles[...] = patches[...] = 0
        for remaining, chosen in zip(variance.copy(), patches, strict=True):
            total = remaining.sum() / 4  # patches overlap fourfold
            for patch in chosen:
                row, col = divmod(int(remaining.argmax()), remaining.shape[1])
                if remaining[row, col] <= _LEAST_SHARE * total:
                    break
                patch[:] = row * TILE, col * TILE, min(remaining[row, col] / total, 1)
                remaining[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2] = 0


@kernel
def _add_areas(present: np.ndarray, areas: np.ndarray) -> None:
    rows, cols = present.shape
    columns = np.zeros(areas.shape[1] * TILE, np.uint8)
    for top in range(0, rows, TILE):
        columns.fill(0)
        for row in range(top, min(top + TILE, rows)):
            line = present[row]
            for col in range(cols):
                columns[col] += line[col]
        for col in range(len(columns)):
            areas[top // TILE, np.uint32(col) // np.uint32(TILE)] += columns[col]

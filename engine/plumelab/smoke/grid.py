"""The Ising model on an image: checkerboard Gibbs sampling.

    P(s) ∝ exp(Σ h_i s_i + Σ J_ij s_i s_j),  s = ±1, four neighbours.

A pixel whose field h is NaN is absent: it has no state and pulls on no neighbour.
"""

from typing import NamedTuple

import numpy as np

from plumelab.compiled import kernel, parallel_kernel, prange
from plumelab.compiled.scalar import exp32, f32, uniform32

# Below this many pixels, waking a second thread costs more than it saves.
_PARALLEL_PIXELS = 150_000
_BLOCK_ROWS = 32


class Couplings(NamedTuple):
    """J of each edge, (rows, cols − 1) across and (rows − 1, cols) down, or one number for all."""

    across: np.ndarray | float
    down: np.ndarray | float

    def scaled(self, factor: float) -> "Couplings":
        return Couplings(self.across * factor, self.down * factor)

    def pull(self, values: np.ndarray) -> np.ndarray:
        """Σ_j J_ij v_j at each pixel; a NaN neighbour adds nothing."""
        values = np.nan_to_num(values)
        total = np.zeros_like(values)
        total[:, :-1] += self.across * values[:, 1:]
        total[:, 1:] += self.across * values[:, :-1]
        total[:-1] += self.down * values[1:]
        total[1:] += self.down * values[:-1]
        return total


@kernel
def _update_rows(
    first: int,
    last: int,
    colour: int,
    key: np.uint64,
    spins: np.ndarray,
    field: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> None:
    half = field.shape[2]
    other = spins[1 - colour]
    for row in range(first, last):
        shift = (row + colour) & 1
        above, below = other[row, 1:], other[row + 2, 1:]
        left, right = other[row + 1, shift:], other[row + 1, shift + 1 :]
        pulls = weights[colour, min(row, weights.shape[1] - 1)]
        up, down, back, forth = pulls[0], pulls[1], pulls[2], pulls[3]
        own, unary, total = spins[colour, row + 1, 1:], field[colour, row], totals[colour, row]
        counter = row * half
        for col in range(half):
            local = unary[col] + up[col] * f32(above[col]) + down[col] * f32(below[col])
            local += back[col] * f32(left[col]) + forth[col] * f32(right[col])
            chance = f32(1) / (f32(1) + exp32(f32(-2) * local))
            spin = 1 if uniform32(key, counter + col) < chance else -1
            own[col] = spin if unary[col] == unary[col] else 0
            total[col] += chance


@parallel_kernel
def _update_colour(
    colour: int,
    key: np.uint64,
    spins: np.ndarray,
    field: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> None:
    rows = field.shape[1]
    for block in prange((rows + _BLOCK_ROWS - 1) // _BLOCK_ROWS):
        first = np.int64(block) * _BLOCK_ROWS
        last = min(first + _BLOCK_ROWS, rows)
        _update_rows(first, last, colour, key, spins, field, weights, totals)


def _pack(image: np.ndarray, fill: float) -> np.ndarray:
    """(rows, cols) as (colour, rows, half the columns), so that a colour is contiguous."""
    rows, cols = image.shape
    packed = np.full((2, rows, (cols + 1) // 2), fill, image.dtype)
    for row, col in np.ndindex(2, 2):
        part = image[row::2, col::2]
        packed[row ^ col, row::2, : part.shape[1]] = part
    return packed


def _unpack(packed: np.ndarray, cols: int) -> np.ndarray:
    image = np.empty((packed.shape[1], cols), packed.dtype)
    for row, col in np.ndindex(2, 2):
        part = image[row::2, col::2]
        part[:] = packed[row ^ col, row::2, : part.shape[1]]
    return image


def _pack_couplings(couplings: Couplings, rows: int, cols: int) -> np.ndarray:
    """(colour, rows or 1, up/down/left/right, half the columns)."""
    across, down = couplings
    if np.ndim(across) == np.ndim(down) == 0:
        sides = np.array([down, down, across, across], np.float32)[:, None]
        return np.tile(sides, (2, 1, 1, (cols + 1) // 2))
    sides = np.zeros((4, rows, cols), np.float32)
    sides[0, 1:] = sides[1, :-1] = down
    sides[2, :, 1:] = sides[3, :, :-1] = across
    return np.stack([_pack(side, 0) for side in sides], axis=2)


class GridSampler:
    """One Gibbs chain, from `start` (true where high) or else the independent answer."""

    def __init__(
        self, field: np.ndarray, couplings: Couplings, start: np.ndarray | None = None
    ) -> None:
        rows, self._cols = field.shape
        self._field = _pack(field.astype(np.float32, copy=False), np.nan)
        self._weights = _pack_couplings(couplings, rows, self._cols)
        high = field > 0 if start is None else start
        spins = (2 * high.astype(np.int8) - 1) * ~np.isnan(field)
        self._spins = np.pad(_pack(spins, 0), ((0, 0), (1, 1), (1, 1)))
        self._totals = np.zeros_like(self._field)
        self._sweeps = 0

    def advance(self, sweeps: int, random: np.random.Generator) -> None:
        arrays = self._spins, self._field, self._weights, self._totals
        for index, key in enumerate(random.integers(2**64, size=2 * sweeps, dtype=np.uint64)):
            if self._field.size < _PARALLEL_PIXELS:
                _update_rows(0, self._field.shape[1], index & 1, key, *arrays)
            else:
                _update_colour(index & 1, key, *arrays)
        self._sweeps += sweeps

    def forget(self) -> None:
        """End the warm-up: marginals count only later sweeps."""
        self._totals[:] = self._sweeps = 0

    def state(self) -> np.ndarray:
        return _unpack(self._spins[:, 1:-1, 1:-1], self._cols) > 0

    def marginals(self) -> np.ndarray:
        """The mean conditional P(high), which is steadier than a count. NaN where absent."""
        means = np.where(np.isnan(self._field), np.nan, self._totals / self._sweeps)
        return _unpack(np.minimum(means, 1), self._cols)

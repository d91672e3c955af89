"""The Ising model on an image: checkerboard Gibbs sampling.

    P(s) ∝ exp(Σ h_i s_i + Σ J_ij s_i s_j),  s = ±1, four neighbours.

A pixel whose field h is NaN is absent: it has no state and pulls on no neighbour.
"""

from typing import NamedTuple

import numpy as np

from plumelab.compiled import kernel, parallel_kernel, prange
from plumelab.compiled.scalar import exp32, f32, u32, uniform32

u64 = np.uint64

# Below this many pixels, waking a second thread costs more than it saves.
_PARALLEL_PIXELS = 150_000
_BLOCK_ROWS = 32
_LANES = 16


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
    first: int | np.int64,
    last: int | np.int64,
    colour: int,
    key: np.uint64,
    spins: np.ndarray,
    field: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> None:
    # Unsigned indices need no test for wrapping round, and views of rows would have the threads
    # contend for reference counts. Short loops keep more of the processor busy than one long one.
    half, one = u64(field.shape[2]), u64(1)
    own, other = u64(colour), u64(1 - colour)
    chances = np.empty(field.shape[2], np.float32)
    for row in range(u64(first), u64(last)):
        here, left = row + one, (row + own) & one
        line = row % u64(weights.shape[1])  # uniform couplings have one row for all
        for col in range(half):
            chances[col] = f32(-2) * (
                field[own, row, col]
                + weights[own, line, 0, col] * f32(spins[other, row, col + one])
                + weights[own, line, 1, col] * f32(spins[other, here + one, col + one])
                + weights[own, line, 2, col] * f32(spins[other, here, col + left])
                + weights[own, line, 3, col] * f32(spins[other, here, col + left + one])
            )
        for col in range(half):
            chances[col] = f32(1) / (f32(1) + exp32(chances[col]))
            totals[own, row, col] += chances[col]
        counter = u32(row * half)
        for col in range(half):
            spin = 1 if uniform32(key, counter + u32(col)) < chances[col] else -1
            spins[own, here, col + one] = 0 if np.isnan(field[own, row, col]) else spin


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


def _half(cols: int) -> int:
    """The pixels of one colour in a row, padded to whole vectors unless the row is tiny."""
    half = (cols + 1) // 2
    return half + -half % _LANES if half > 2 else half


def _pack(image: np.ndarray, fill: float) -> np.ndarray:
    """(rows, cols) as (colour, rows, half the columns), so that a colour is contiguous."""
    rows, cols = image.shape
    packed = np.full((2, rows, _half(cols)), fill, image.dtype)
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
        return np.tile(sides, (2, 1, 1, _half(cols)))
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

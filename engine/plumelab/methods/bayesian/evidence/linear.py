"""The linear model's evidence (section 2.4): Zellner–Siow Bayes factors from Z'Z, Z'y and y'y."""

from collections.abc import Iterator
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from plumelab.core.compiled import kernel
from plumelab.core.compiled.scalar import f32, log32
from plumelab.core.threads import thread_map
from plumelab.methods.bayesian.evidence.table import mixture_bits
from plumelab.methods.bayesian.evidence.zellner_siow import (
    DEEPEST_FIT,
    IMPOSSIBLE,
    KNOTS,
    log_bayes_factor_table,
)

_BLOCK_VALUES = 2**18
_CHUNK = 256  # pixels whose running sums stay in the first-level cache
_DEPENDENT = 1e-10  # share of a signature left by the others, below which a mixture is singular


class LinearEvidence:
    """Serves as a `MixtureEvidence` for a few chemicals, and as `ConditionalOdds` for up to 64."""

    def __init__(self, signatures: np.ndarray, products: np.ndarray, energy: np.ndarray) -> None:
        """From whitened (bands, M) signatures, (..., M) products Z'y and (...) energies y'y."""
        self.count = signatures.shape[1]
        lengths = np.linalg.norm(signatures, axis=0)
        self._gram = (signatures / lengths).T @ (signatures / lengths)
        self._cosines = np.empty((len(lengths), energy.size))
        np.divide(products.reshape(energy.size, -1).T, lengths[:, None], out=self._cosines)
        self._cosines /= np.sqrt(np.maximum(energy.ravel(), 1e-300))
        self._building = Lock()  # every chain's thread asks for `_alone` at once
        self._table = log_bayes_factor_table(len(signatures))

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        pixels = self._cosines.shape[1]
        length = max(_CHUNK, _BLOCK_VALUES // len(self._steps[1]))
        spans = (slice(start, min(start + length, pixels)) for start in range(0, pixels, length))
        return thread_map(lambda span: (span, self.tabulate(span)), spans)

    def tabulate(self, span: slice) -> np.ndarray:
        """One block, of any run of pixels."""
        steps, sizes = self._steps
        block = np.empty((len(sizes), span.stop - span.start), np.float32)
        _tabulate(self._cosines, span.start, steps, sizes, self._table, block)
        return block

    def log_odds(
        self, chemical: int, mixtures: np.ndarray, out: np.ndarray, first: int = 0
    ) -> None:
        with self._building:
            alone = self._alone[chemical, first:]
        _log_odds(self._cosines, first, self._gram, self._table, alone, chemical, mixtures, out)

    @cached_property
    def _alone(self) -> np.ndarray:
        """(M, pixels) evidence of each chemical by itself, which is all that most pixels need."""
        alone = np.empty(self._cosines.shape, np.float32)
        pair = np.empty((2, alone.shape[1]), np.float32)
        for chemical, cosines in enumerate(self._cosines):
            _tabulate(cosines[None], 0, np.array([[0.0], [1.0]]), np.arange(2), self._table, pair)
            alone[chemical] = pair[1]
        return alone

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Per mixture, its size (−1 if impossible) and the weights on the cosines that give the
        direction its first chemical adds to the others."""
        bits = mixture_bits(len(self._gram))
        sizes = bits.sum(1)
        steps = np.zeros(bits.shape)
        possible = sizes < len(self._table)
        for size in range(1, min(len(self._gram) + 1, len(self._table))):
            mixtures = np.flatnonzero(sizes == size)
            members = np.nonzero(bits[mixtures])[1].reshape(-1, size)
            gram = self._gram[members[:, :, None], members[:, None, :]] + 1e-14 * np.eye(size)
            column = np.linalg.inv(gram)[:, 0]
            regular = (column[:, 0] > 0) & (column[:, 0] < 1 / _DEPENDENT)
            possible[mixtures] = regular & possible[mixtures & (mixtures - 1)]
            steps[mixtures[:, None], members] = column / np.sqrt(np.abs(column[:, :1]))
        return steps, np.where(possible, sizes, -1)


@kernel
def _knot(explained: Any) -> Any:
    depth = -log32(f32(min(max(1.0 - explained, 1e-13), 1.0)))
    return np.sqrt(max(depth, f32(0)) * f32(1 / DEEPEST_FIT)) * f32(KNOTS - 1)


@kernel
def _interpolate(row: np.ndarray, knot: Any) -> Any:
    below = np.uint32(knot)
    return row[below] + (knot - f32(below)) * (row[below + np.uint32(1)] - row[below])


@kernel
def _tabulate(
    cosines: np.ndarray,
    start: int,
    steps: np.ndarray,
    sizes: np.ndarray,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    """In counting order, a mixture less its first chemical is the latest one of the size below,
    so each R² is that one's plus one square."""
    explained = np.zeros((len(table), _CHUNK))
    along, knots = np.empty(_CHUNK), np.empty(_CHUNK, np.float32)
    for first in range(0, out.shape[1], _CHUNK):
        count = min(_CHUNK, out.shape[1] - first)
        for mixture in range(len(sizes)):
            size, target = sizes[mixture], out[mixture, first:]
            if size <= 0:
                target[:count] = IMPOSSIBLE if size else 0.0
                continue
            along[:] = 0
            for chemical in range(len(cosines)):
                weight, source = steps[mixture, chemical], cosines[chemical, start + first :]
                if weight:
                    for pixel in range(count):
                        along[pixel] += weight * source[pixel]
            before, after, row = explained[size - 1], explained[size], table[size]
            for pixel in range(count):
                after[pixel] = before[pixel] + along[pixel] * along[pixel]
                knots[pixel] = _knot(after[pixel])
            for pixel in range(count):
                target[pixel] = _interpolate(row, knots[pixel])


@kernel
def _log_odds(
    cosines: np.ndarray,
    first: int,
    gram: np.ndarray,
    table: np.ndarray,
    alone: np.ndarray,
    chemical: int,
    mixtures: np.ndarray,
    out: np.ndarray,
) -> None:
    """A small Cholesky factorisation with `chemical` last gives R² without it and with it."""
    members, along = np.empty(65, np.int64), np.empty(len(table))
    factor = np.empty((len(table), len(table)))
    one = np.uint64(1)
    for pixel in range(len(mixtures)):
        others = mixtures[pixel] & ~(one << np.uint64(chemical))
        if not others:
            out[pixel] = alone[pixel]
            continue
        size = 0
        while others:
            members[size] = trailing_zeros(others)
            others &= others - one
            size += 1
        members[size] = chemical
        out[pixel] = IMPOSSIBLE
        if size + 1 >= len(table):
            continue
        explained = 0.0
        for row in range(size + 1):
            left, product = 1.0, cosines[members[row], first + pixel]
            for column in range(row):
                value = gram[members[row], members[column]]
                for earlier in range(column):
                    value -= factor[row, earlier] * factor[column, earlier]
                factor[row, column] = value = value * factor[column, column]
                left -= value * value
                product -= value * along[column]
            if left < _DEPENDENT:
                break
            factor[row, row] = 1 / np.sqrt(left)
            along[row] = product * factor[row, row]
            if row == size:
                with_it = _interpolate(table[size + 1], _knot(explained + along[row] ** 2))
                out[pixel] = with_it - _interpolate(table[size], _knot(explained))
            explained += along[row] ** 2

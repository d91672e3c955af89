"""Sums of products of spectra, from which the mean and covariance of any set of them follow."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.robust import column_medians, thinned
from plumelab.core.threads import thread_map
from plumelab.model.cube import row_blocks

_CACHED_VALUES = 2**16  # so many doubles stay in the processor's cache
_VALUES_PER_TASK = 2**22
_LEAST_REMAINDER = 1e-3


def moments(spectra: np.ndarray, chosen: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Σ of the outer products of (1, spectrum − origin), over the indices `chosen`."""
    size = len(origin) + 1
    step = max(_CACHED_VALUES // size, 4 * size)
    total, terms = np.zeros((size, size)), np.ones((min(step, len(chosen)), size))
    for first in range(0, len(chosen), step):
        part = spectra.take(chosen[first : first + step], axis=0)
        filled = terms[: len(part)]
        np.subtract(part, origin, out=filled[:, 1:])
        total += filled.T @ filled
    return total


def whitening_of(covariance: np.ndarray) -> np.ndarray:
    """A triangular matrix: spectra @ it have unit covariance."""
    # The ridge keeps a nearly noise-free cube invertible.
    ridge = 1e-13 * covariance.trace() * np.eye(len(covariance))
    return _lower_inverse(np.linalg.cholesky(covariance + ridge)).T


def _lower_inverse(lower: np.ndarray) -> np.ndarray:
    """By halves. NumPy's inverse does not use the zeros, and SciPy's brings a second BLAS."""
    if (half := len(lower) // 2) < 24:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    inverse[:half, :half] = first = _lower_inverse(lower[:half, :half])
    inverse[half:, half:] = second = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -second @ lower[half:, :half] @ first
    return inverse


def origin_of(spectra: np.ndarray) -> np.ndarray:
    """A point among (n, bands) spectra, about which their products lose no precision."""
    return spectra[:256].sum(0, dtype=float) / max(len(spectra[:256]), 1)


class Gaussian(NamedTuple):
    pixels: int
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def from_moments(cls, total: np.ndarray, origin: np.ndarray) -> "Gaussian":
        count = round(total[0, 0])
        centre = total[0, 1:] / count
        scatter = total[1:, 1:] - count * np.outer(centre, centre)
        return cls(count, origin + centre, scatter / max(count - 1, 1))


class Population:
    """(n, bands) spectra, of which those marked `eligible` count.

    The background is estimated again whenever a few are left out, and that costs only those few.
    """

    def __init__(self, spectra: np.ndarray, eligible: np.ndarray | None = None) -> None:
        self.spectra = spectra
        self.eligible = np.ones(len(spectra), bool) if eligible is None else eligible
        self._origin = column_medians(spectra[thinned(np.flatnonzero(self.eligible), 64)]).astype(
            float
        )

    def among(self, chosen: np.ndarray) -> Gaussian:
        """Of the eligible spectra in a mask, which must hold one."""
        inside, outside = self.eligible & chosen, self.eligible & ~chosen
        if np.count_nonzero(inside) > np.count_nonzero(outside):
            rest = self._total - self._moments(outside, self._origin)
            # Wild values among those left out would leave only rounding.
            if rest[1:, 1:].trace() > _LEAST_REMAINDER * self._total[1:, 1:].trace():
                return Gaussian.from_moments(rest, self._origin)
        origin = origin_of(self.spectra[np.flatnonzero(inside)[:256]])
        return Gaussian.from_moments(self._moments(inside, origin), origin)

    @cached_property
    def _total(self) -> np.ndarray:
        return self._moments(self.eligible, self._origin)

    def _moments(self, mask: np.ndarray, origin: np.ndarray) -> np.ndarray:
        chosen = np.flatnonzero(mask)
        if len(chosen) * len(origin) <= _VALUES_PER_TASK:
            return moments(self.spectra, chosen, origin)
        blocks = row_blocks(len(chosen), len(origin), _VALUES_PER_TASK)
        parts = thread_map(lambda block: moments(self.spectra, chosen[block], origin), blocks)
        return sum(parts, np.zeros(()))

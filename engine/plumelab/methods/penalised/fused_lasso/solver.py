"""Equation 3.1 for one pair of penalties, solved to a duality gap.

    minimise  Σ_pixels ‖y − Zg‖²  +  ξ Σ |g|  +  2ζ Σ_edges |g_p − g_q|

Each edge between four-neighbours counts once, which is the thesis's double sum.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plumelab.methods.penalised.fused_lasso import kernels

_MOST_ITERATIONS, _CHECK_EVERY = 20_000, 50
_SAME_VALUE = 1e-7  # of the typical coefficient; closer neighbours are one group


class Iterate(NamedTuple):
    iterations: int
    objective: float
    gap: float  # no solution has an objective lower by more than this
    residual: float  # the sum of squares alone
    groups: int  # connected sets of equal, non-zero coefficients: the degrees of freedom
    converged: bool


class FusedLasso:
    """The problem for one image. Each `solve` starts from the last one's answer.

    `gram` is Z'Z, of full rank, `correlation` is Z'y as (rows, cols, chemicals) and `energy` is
    Σ y'y. Pixels outside `active` are zero and have no neighbours.
    """

    def __init__(
        self,
        gram: np.ndarray,
        correlation: np.ndarray,
        energy: float,
        active: np.ndarray | None = None,
    ) -> None:
        rows, cols, count = correlation.shape
        active = np.ones((rows, cols), bool) if active is None else active
        # The steps work on unit-length signatures, so that one step size suits every chemical.
        self._norms = np.sqrt(np.diag(gram))
        self._gram = gram / np.outer(self._norms, self._norms)
        self._inverse_gram = np.linalg.inv(self._gram)
        self._spread = np.linalg.eigvalsh(self._gram)
        self._energy = float(energy)
        self._correlation = np.zeros((rows, count, cols))
        np.copyto(self._correlation, correlation.transpose(0, 2, 1), where=active[:, None])
        self._correlation /= self._norms[:, None]
        self._typical = float(np.abs(self._correlation).sum() / (count * active.sum()))
        self._edges = np.zeros((2, rows, cols))
        self._edges[0, :, :-1] = active[:, :-1] & active[:, 1:]
        self._edges[1, :-1] = active[:-1] & active[1:]
        self._field = np.zeros((rows, count, cols))
        self._fused = np.zeros((rows, count, cols))
        self._ahead = np.zeros((rows + 2, count, cols + 2))
        self._flow = np.zeros((2, rows + 2, count, cols + 2))

    @property
    def coefficients(self) -> np.ndarray:
        """(rows, cols, chemicals), with exact zeros and exactly level groups."""
        return self._fused.transpose(0, 2, 1) / self._norms

    def solve(
        self,
        sparsity: float,
        fusion: float,
        tolerance: float = 1e-6,
        watch: Callable[[Iterate], bool] = lambda state: True,
    ) -> Iterate:
        """Iterate at ξ = `sparsity` and ζ = `fusion` until gap ≤ `tolerance` × objective.

        `watch` sees every check of the gap, and ends the work early by returning False.
        """
        weights = self._edges, sparsity / self._norms, 2 * fusion / self._norms
        np.clip(self._flow, -weights[2][:, None], weights[2][:, None], out=self._flow)
        for done in range(_CHECK_EVERY, _MOST_ITERATIONS + 1, _CHECK_EVERY):
            # 8 bounds the squared norm of the difference operator on a grid.
            primal_step = self._primal_step(done)
            steps = primal_step, (1 / primal_step - self._spread[-1]) / 8
            fields = self._field, self._ahead, self._flow
            for _ in range(_CHECK_EVERY):
                kernels.iterate(self._gram, self._correlation, *weights, *steps, *fields)
            state = self._check(weights, done, tolerance)
            if not watch(state) or state.converged:
                break
        return state

    def _primal_step(self, done: int) -> float:
        """Long steps settle look-alike chemicals; short ones, with long dual steps, level wide
        groups. So the step starts longer the worse Z'Z is conditioned, and shrinks."""
        step = 0.04 * np.sqrt(min(1, 200 / done) / self._spread[0])
        return min(step, 0.5 / self._spread[-1])

    def _check(
        self, weights: tuple[np.ndarray, np.ndarray, np.ndarray], done: int, tolerance: float
    ) -> Iterate:
        edges, _, fusion = weights
        data = self._gram, self._inverse_gram, self._correlation, *weights
        fit, penalty, gap = kernels.measure(*data, self._field, self._flow)
        lower_bound = fit + penalty - gap
        same = _SAME_VALUE * self._typical
        groups = kernels.fuse(edges, fusion, same, self._field, self._flow, self._fused)
        fit, penalty, _ = kernels.measure(*data, self._fused, self._flow)
        objective, gap = self._energy + fit + penalty, max(fit + penalty - lower_bound, 0.0)
        converged = gap <= tolerance * objective + 1e-14 * self._energy
        return Iterate(done, objective, gap, self._energy + fit, groups, converged)

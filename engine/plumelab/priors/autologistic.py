"""The autologistic prior: each chemical's map is a ±1 Ising model,

    P(s) ∝ exp(λ Σ s_i s_j),

over four neighbours. With no unary term it favours neither presence nor absence, only agreement,
and has no parameter to sample, so its normalising constant is never needed.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from plumelab.smoke.grid import Couplings, GridSampler

if TYPE_CHECKING:
    from plumelab.runs.problem import Problem

# Sweeps are cheap beside the evidence that each update needs.
_SWEEPS = 4


class AutologisticPrior:
    """An `IndicatorPrior`. Pixels with no data are left out of the graph."""

    def __init__(
        self,
        start: np.ndarray,
        problem: "Problem",
        chemicals: Sequence[int] | np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._coupling = problem.settings.coupling
        # Chains are stacked into one image, kept apart by a row of absent pixels.
        self._absent = np.pad(
            np.where(problem.active, 0, np.nan), ((0, 1), (0, 0)), constant_values=np.nan
        )
        self._pairs = (
            problem.active[1:] & problem.active[:-1],
            problem.active[:, 1:] & problem.active[:, :-1],
        )
        self._absent = self._absent.astype(np.float32)
        self.state = {"disagreements": np.zeros(start.shape[:2])}

    def update(
        self, chemical: int, log_odds: np.ndarray, present: np.ndarray, rng: np.random.Generator
    ) -> None:
        chains, _, cols = present.shape
        field = np.tile(self._absent, (chains, 1, 1))
        field[:, :-1] += log_odds / 2
        start = np.zeros(field.shape, bool)
        start[:, :-1] = present
        couplings = Couplings(self._coupling, self._coupling)
        sampler = GridSampler(field.reshape(-1, cols), couplings, start.reshape(-1, cols))
        sampler.advance(_SWEEPS, rng)
        present[:] = sampler.state().reshape(field.shape)[:, :-1]
        down, across = self._pairs
        self.state["disagreements"][:, chemical] = [
            np.count_nonzero((chain[1:] != chain[:-1]) & down)
            + np.count_nonzero((chain[:, 1:] != chain[:, :-1]) & across)
            for chain in present
        ]

    def log_density(self) -> np.ndarray:
        return -2 * self._coupling * self.state["disagreements"].sum(axis=1)

    def hyperparameters(self) -> dict[str, np.ndarray]:
        return {}

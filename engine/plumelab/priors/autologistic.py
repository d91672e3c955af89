"""The autologistic prior: each chemical's map is a ±1 Ising model,

    P(s) ∝ exp(λ Σ s_i s_j),

over four neighbours. With no unary term it favours neither presence nor absence, only agreement,
and has no parameter to sample, so its normalising constant is never needed.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from plumelab.smoke.grid import Couplings, GridSampler
from plumelab.threads import thread_map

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
        self._absent = np.where(problem.active, 0, np.nan).astype(np.float32)
        self._pairs = (
            problem.active[1:] & problem.active[:-1],
            problem.active[:, 1:] & problem.active[:, :-1],
        )
        self.state = {"disagreements": np.zeros(start.shape[:2])}

    def update(
        self, chemical: int, log_odds: np.ndarray, present: np.ndarray, rng: np.random.Generator
    ) -> None:
        couplings, (down, across) = Couplings(self._coupling, self._coupling), self._pairs
        seeds = rng.integers(2**63, size=len(present))

        def advance(chain: int) -> int:
            sampler = GridSampler(self._absent + log_odds[chain] / 2, couplings, present[chain])
            sampler.advance(_SWEEPS, np.random.default_rng(seeds[chain]), parallel=False)
            present[chain] = state = sampler.state()
            return int(
                np.count_nonzero((state[1:] != state[:-1]) & down)
                + np.count_nonzero((state[:, 1:] != state[:, :-1]) & across)
            )

        self.state["disagreements"][:, chemical] = list(thread_map(advance, range(len(present))))

    def log_density(self) -> np.ndarray:
        return -2 * self._coupling * self.state["disagreements"].sum(axis=1)

    def hyperparameters(self) -> dict[str, np.ndarray]:
        return {}

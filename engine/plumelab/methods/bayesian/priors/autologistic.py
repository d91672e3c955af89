"""The autologistic prior: each chemical's map is a ±1 Ising model,

    P(s) ∝ exp(λ Σ s_i s_j),

over four neighbours. With no unary term it favours neither presence nor absence, only agreement,
and has no parameter to sample, so its normalising constant is never needed.
"""

import numpy as np

from plumelab.mrf.grid import GridRedrawer

# Sweeps are cheap beside the evidence that each update needs.
_SWEEPS = 4


class AutologisticPrior:
    """An `IndicatorPrior`. Pixels with no data are left out of the graph."""

    def __init__(self, start: np.ndarray, active: np.ndarray, coupling: float) -> None:
        self._coupling, self._grid = coupling, GridRedrawer(active, coupling)
        self.state = {"disagreements": np.zeros(start.shape[:2])}

    def update(
        self,
        chain: int,
        chemical: int,
        log_odds: np.ndarray,
        present: np.ndarray,
        keys: np.ndarray,
        sweep: int,
    ) -> None:
        disagreements = self._grid.redraw(log_odds, present, _SWEEPS, keys[0])
        self.state["disagreements"][chain, chemical] = disagreements

    def log_density(self, chain: int) -> float:
        return -2 * self._coupling * self.state["disagreements"][chain].sum()

    def hyperparameters(self, chain: int) -> dict[str, np.ndarray]:
        return {}

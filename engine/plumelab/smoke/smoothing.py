"""The spatial half of a model: from log odds to a map."""

from typing import Literal

import msgspec
import numpy as np

from plumelab.mrf.cut import cut_grid
from plumelab.mrf.grid import Couplings, GridSampler
from plumelab.mrf.variants import PLUS_MINUS, Variant
from plumelab.smoke.labels import UNKNOWN

_WARM_UP, _SWEEPS = 30, 70


def edge_weights(contrast: Couplings) -> Couplings:
    """λ_ij / λ = exp(−d_ij² / mean d²), rescaled to a mean of one, from the squared distances."""

    def weights(distances: np.ndarray | float) -> np.ndarray:
        distances = np.asarray(distances)
        known = np.isfinite(distances)
        if not distances.any(where=known):
            return np.ones_like(distances)
        falling = np.exp(distances / -distances.mean(where=known))
        return np.where(known, falling / falling.mean(where=known), 0)

    return Couplings(*map(weights, contrast))


class Smoothing(msgspec.Struct, frozen=True):
    """`coupling` is λ in the variant's coding; `shift` is added to the log odds first."""

    coupling: float = 0.0
    shift: float = 0.0
    adaptive: bool = False
    variant: Variant = PLUS_MINUS
    decision: Literal["most-probable", "marginal"] = "most-probable"

    def _ising(self, log_odds: np.ndarray, edges: Couplings | None) -> tuple[np.ndarray, Couplings]:
        variant, half_range = self.variant, self.variant.half_range
        couplings = (edges if edges and self.adaptive else Couplings(1.0, 1.0)).scaled(
            self.coupling
        )
        unary = (log_odds + self.shift) / (2 * half_range)
        if variant.is_centred or (variant.middle and variant.centring == "none"):
            offsets = np.where(np.isnan(unary), 0, variant.middle - variant.centres(unary))
            unary += couplings.neighbour_sum(offsets)
        return half_range * unary, couplings.scaled(half_range**2)

    def mask(self, log_odds: np.ndarray, edges: Couplings | None = None) -> np.ndarray:
        """uint8: 1 smoke, 0 clear, 255 where `log_odds` is NaN."""
        if not self.coupling:
            smoke = log_odds + self.shift > 0
        elif self.decision == "marginal":
            smoke = self.marginals(log_odds, edges) > 0.5
        else:
            smoke = cut_grid(*self._ising(log_odds, edges))
        return np.where(np.isnan(log_odds), np.uint8(UNKNOWN), smoke)

    def marginals(
        self, log_odds: np.ndarray, edges: Couplings | None = None, start: np.ndarray | None = None
    ) -> np.ndarray:
        """P(smoke) by Gibbs sampling. At a strong λ the chain mixes slowly, so these describe the
        mode near `start`: by default the unsmoothed mask."""
        start = log_odds + self.shift > 0 if start is None else start
        chain, random = GridSampler(*self._ising(log_odds, edges), start), np.random.default_rng(0)
        chain.advance(_WARM_UP, random)
        return chain.marginals(_SWEEPS, random)

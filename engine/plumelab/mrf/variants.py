"""Codings and centrings of the autologistic model.

With codes c in {low, high}, unary terms α and couplings λ,

    logit P(c_i = high | rest) = (high − low) · (α_i + Σ_j λ_ij (c_j − μ_j)),

where the centring sets μ. Every variant is an Ising model of spins s = ±1, with field
h_i = d (α_i + Σ_j λ_ij (m − μ_j)) and coupling d² λ; the codes are m ± d.
"""

from typing import Literal

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError


class Variant(msgspec.Struct, frozen=True):
    """μ is 0 ("none"), the mean of c at λ = 0 ("expectation"), or between the codes ("middle")."""

    low: float = -1.0
    high: float = 1.0
    centring: Literal["none", "expectation", "middle"] = "none"

    def __post_init__(self) -> None:
        if not -np.inf < self.low < self.high < np.inf:
            raise PlumelabError(f"The low code {self.low} must be below the high, {self.high}.")
        if self.centring not in ("none", "expectation", "middle"):
            raise PlumelabError(f"Centring is none, expectation or middle, not {self.centring!r}.")

    @property
    def half_range(self) -> float:
        return (self.high - self.low) / 2

    @property
    def middle(self) -> float:
        return (self.high + self.low) / 2

    @property
    def is_centred(self) -> bool:
        """Whether μ depends on the unary terms, which makes estimation non-convex."""
        return self.centring == "expectation"

    def codes(self, high: np.ndarray) -> np.ndarray:
        return np.where(high, self.high, self.low)

    def centres(self, unary: np.ndarray) -> np.ndarray:
        """μ at each node."""
        if self.is_centred:
            return self.middle + self.half_range * np.tanh(self.half_range * unary)
        return np.full_like(unary, self.middle if self.centring == "middle" else 0.0)

    def centre_slopes(self, unary: np.ndarray) -> np.ndarray:
        """dμ/dα at each node."""
        if self.is_centred:
            return self.half_range**2 - (self.centres(unary) - self.middle) ** 2
        return np.zeros_like(unary)


PLUS_MINUS = Variant()

VARIANTS = {
    "plus-minus": PLUS_MINUS,
    "zero-one": Variant(0.0, 1.0),
    "centred-plus-minus": Variant(-1.0, 1.0, "expectation"),
    "centred-zero-one": Variant(0.0, 1.0, "expectation"),
}

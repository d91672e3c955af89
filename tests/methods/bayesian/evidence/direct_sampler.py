"""NPBIMS as section 5.2.3 samples it: one pixel at a time, factoring L for every proposal.

It shares no code with the product. Its priors are the corrected ones of docs/nonlinear.md.
"""

from math import lgamma

import numpy as np
from scipy.linalg import cho_factor, cho_solve


class DirectModel:
    """Equation 4.10 in radiance units, from S (bands, chemicals) and Σ."""

    def __init__(self, signatures: np.ndarray, covariance: np.ndarray) -> None:
        self.signatures, self.covariance = signatures, covariance
        self.precision = np.linalg.inv(covariance)
        scaled = (signatures - signatures.min(0)) / np.ptp(signatures, axis=0)
        self.distance = (2 * np.abs(scaled[:, None] - scaled[None])) ** 1.9

    def log_likelihood(
        self, centred: np.ndarray, included: np.ndarray, psi: np.ndarray, c: float, kappa: float
    ) -> float:
        bands, total = len(centred), self.covariance
        if included.any():
            chosen = self.signatures[:, included]
            correlation = np.exp(self.distance[..., included] @ np.log(psi[included]))
            correlation *= bands / np.vdot(self.precision, correlation)
            linear = chosen @ np.linalg.solve(chosen.T @ self.precision @ chosen, chosen.T)
            total = total + kappa * correlation + c * linear
        factor = cho_factor(total, check_finite=False)
        quadratic = centred @ cho_solve(factor, centred, check_finite=False)
        return float(-np.log(factor[0].diagonal()).sum() - bands / 2 * np.log(quadratic))

    def inclusion(
        self, centred: np.ndarray, kappa_mean: float, iterations: int, seed: int = 0
    ) -> np.ndarray:
        """Each chemical's posterior probability at the pixel x − μ, after a tenth for warm-up."""
        random, (bands, count) = np.random.default_rng(seed), self.signatures.shape

        def log_posterior(included: np.ndarray, psi: np.ndarray, logs: np.ndarray) -> float:
            (c, kappa), size = np.exp(logs), int(included.sum())
            prior = lgamma(1 + size) + lgamma(1 + count - size)
            prior -= logs[0] / 2 + bands / 2 / c + 11 * logs[1] + 10 * kappa_mean / kappa
            return prior + self.log_likelihood(centred, included, psi, c, kappa)

        state = [np.ones(count, bool), random.random(count), np.log([bands, kappa_mean])]
        height, visits, warm_up = log_posterior(*state), np.zeros(count), iterations // 10

        def consider(*proposal: np.ndarray) -> None:
            nonlocal height
            if (proposed := log_posterior(*proposal)) > height + np.log(random.random()):
                state[:], height = proposal, proposed

        for iteration in range(iterations):
            # (ω, ψ): add or drop a chemical, exchange two, or keep them all; ψ from its prior.
            included, psi = state[0].copy(), state[1].copy()
            move, (first, second) = random.random(), random.integers(count, size=2)
            if move < 0.5:
                included[first] ^= True
            elif move < 0.75:
                included[[first, second]] = included[[second, first]]
                psi[second] = random.random()
            psi[first] = random.random()
            consider(included, psi, state[2])
            consider(state[0], state[1], state[2] + random.normal(size=2) * (1.2, 0.35))
            visits += state[0] * (iteration >= warm_up)
        return visits / (iterations - warm_up)

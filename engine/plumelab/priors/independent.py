"""Independent pixels under the Beta-binomial prior (equation 2.8): exactly, or by sampling."""

from math import lgamma
from typing import TYPE_CHECKING

import numpy as np

from plumelab.compiled import kernel, parallel_kernel, prange
from plumelab.compiled.scalar import exp32, f32, uniform32
from plumelab.evidence.table import MixtureEvidence, mixture_bits
from plumelab.runs.monitor import SILENT, Monitor

if TYPE_CHECKING:
    from plumelab.runs.problem import Problem


def log_prior_by_size(chemicals: int, a: float, b: float) -> np.ndarray:
    """The log probability of any one mixture of each size from 0 to `chemicals`."""
    constant = lgamma(a + b) - lgamma(a) - lgamma(b) - lgamma(a + b + chemicals)
    sizes = range(chemicals + 1)
    return constant + np.array([lgamma(a + size) + lgamma(b + chemicals - size) for size in sizes])


def enumerate_posterior(
    evidence: MixtureEvidence, pixels: int, log_prior: np.ndarray, monitor: Monitor = SILENT
) -> tuple[np.ndarray, np.ndarray]:
    """Inclusion probabilities (M, pixels) and most probable mixtures, given a prior by size."""
    count = len(evidence.chemicals)
    by_mixture = log_prior[mixture_bits(count).sum(1)].astype(np.float32)
    inclusion, best = np.zeros((count, pixels), np.float32), np.zeros(pixels, np.uint32)
    for span, block in evidence.blocks():
        _posterior(np.ascontiguousarray(block), by_mixture, span.start, inclusion, best)
        monitor.step("Weighing every mixture", span.stop / pixels)
    return inclusion, best


@kernel
def _posterior(
    block: np.ndarray, log_prior: np.ndarray, start: int, inclusion: np.ndarray, best: np.ndarray
) -> None:
    count = block.shape[1]
    peak, total, weight = np.empty(count, f32), np.zeros(count, f32), np.empty(count, f32)
    peak[:] = -3e38
    winner = best[start:]
    for mixture in range(len(block)):
        row, prior = block[mixture], log_prior[mixture]
        for pixel in range(count):
            better = row[pixel] + prior > peak[pixel]
            winner[pixel] = np.uint32(mixture) if better else winner[pixel]
            peak[pixel] = row[pixel] + prior if better else peak[pixel]
    for mixture in range(len(block)):
        row, prior = block[mixture], log_prior[mixture]
        for pixel in range(count):
            weight[pixel] = exp32(max(row[pixel] + prior - peak[pixel], f32(-60)))
            total[pixel] += weight[pixel]
        for chemical in range(len(inclusion)):
            if mixture >> chemical & 1:
                sums = inclusion[chemical, start:]
                for pixel in range(count):
                    sums[pixel] += weight[pixel]
    for chemical in range(len(inclusion)):
        sums = inclusion[chemical, start:]
        for pixel in range(count):
            sums[pixel] = min(sums[pixel] / total[pixel], f32(1))


class IndependentPrior:
    """An `IndicatorPrior` that needs only the size of each pixel's mixture."""

    def __init__(
        self, start: np.ndarray, problem: "Problem", chemicals: np.ndarray, rng: np.random.Generator
    ) -> None:
        settings = problem.settings
        # The whole library's size, so that a shortlist does not weaken the multiplicity penalty.
        self._log_prior = log_prior_by_size(
            len(problem.chemicals), settings.prior_a, settings.prior_b
        )
        self._active = problem.active.ravel()
        self.state = {"sizes": start.sum(1, dtype=np.uint8).reshape(len(start), -1)}

    def update(
        self, chemical: int, log_odds: np.ndarray, present: np.ndarray, rng: np.random.Generator
    ) -> None:
        sizes = self.state["sizes"]
        keys = rng.integers(2**64, size=len(sizes), dtype=np.uint64)
        steps = np.diff(self._log_prior).astype(np.float32)
        _draw(log_odds.reshape(sizes.shape), steps, keys, present.reshape(sizes.shape), sizes)

    def log_density(self) -> np.ndarray:
        tallies = (np.bincount(sizes[self._active]) for sizes in self.state["sizes"])
        return np.array([tally @ self._log_prior[: len(tally)] for tally in tallies])

    def hyperparameters(self) -> dict[str, np.ndarray]:
        return {}


@parallel_kernel
def _draw(
    log_odds: np.ndarray,
    steps: np.ndarray,
    keys: np.ndarray,
    present: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for chain in prange(len(keys)):
        key, odds, here, size = keys[chain], log_odds[chain], present[chain], sizes[chain]
        prior = np.empty(len(odds), f32)
        for pixel in range(len(odds)):
            size[pixel] -= here[pixel]
            prior[pixel] = steps[size[pixel]]
        for pixel in range(len(odds)):
            against = exp32(-odds[pixel] - prior[pixel])
            here[pixel] = uniform32(key, pixel) * (f32(1) + against) < f32(1)
            size[pixel] += here[pixel]

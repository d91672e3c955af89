"""Independent pixels under the Beta-binomial prior (equation 2.8): exactly, or by sampling."""

from math import lgamma

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.scalar import exp32, f32, uniform32
from plumelab.core.monitor import SILENT, Monitor
from plumelab.methods.bayesian.evidence.table import MixtureEvidence, mixture_bits


def log_prior_by_size(chemicals: int, a: float, b: float) -> np.ndarray:
    """The log probability of any one mixture of each size from 0 to `chemicals`."""
    constant = lgamma(a + b) - lgamma(a) - lgamma(b) - lgamma(a + b + chemicals)
    sizes = range(chemicals + 1)
    return constant + np.array([lgamma(a + size) + lgamma(b + chemicals - size) for size in sizes])


def enumerate_posterior(
    evidence: MixtureEvidence, pixels: int, log_prior: np.ndarray, monitor: Monitor = SILENT
) -> tuple[np.ndarray, np.ndarray]:
    """Inclusion probabilities (M, pixels) and most probable mixtures, given a prior by size."""
    inclusion, best = np.zeros((evidence.count, pixels), np.float32), np.zeros(pixels, np.uint32)
    for span, block in evidence.blocks():
        fill_posterior(span, block, log_prior, inclusion, best)
        monitor.step("Weighing every mixture", span.stop / pixels)
    return inclusion, best


def fill_posterior(
    span: slice, block: np.ndarray, log_prior: np.ndarray, inclusion: np.ndarray, best: np.ndarray
) -> None:
    """Write the posterior of one of an evidence's blocks into that span of the last two."""
    by_mixture = log_prior[mixture_bits(len(inclusion)).sum(1)].astype(np.float32)
    inclusion[:, span] = 0
    _posterior(np.ascontiguousarray(block), by_mixture, span.start, inclusion, best)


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
    """An `IndicatorPrior` that needs only each mixture's size, and the `log_prior_by_size`."""

    def __init__(self, start: np.ndarray, active: np.ndarray, log_prior: np.ndarray) -> None:
        self._log_prior, self._active = log_prior, active.ravel()
        self._steps = np.diff(log_prior).astype(np.float32)
        self.state = {"sizes": start.sum(1, dtype=np.uint8).reshape(len(start), -1)}

    def update(
        self,
        chain: int,
        chemical: int,
        log_odds: np.ndarray,
        present: np.ndarray,
        keys: np.ndarray,
        sweep: int,
    ) -> None:
        sizes = self.state["sizes"][chain]
        _draw(log_odds.ravel(), self._steps, keys[0], present.reshape(-1), sizes)

    def log_density(self, chain: int) -> float:
        return _total(self._log_prior, self.state["sizes"][chain], self._active)

    def hyperparameters(self, chain: int) -> dict[str, np.ndarray]:
        return {}


@kernel
def _draw(
    log_odds: np.ndarray, steps: np.ndarray, key: np.uint64, present: np.ndarray, sizes: np.ndarray
) -> None:
    prior = np.empty(len(log_odds), f32)
    for pixel in range(len(log_odds)):
        prior[pixel] = steps[np.uint8(sizes[pixel] - present[pixel])]
    for pixel in range(len(log_odds)):
        now = uniform32(key, pixel) * (f32(1) + exp32(-log_odds[pixel] - prior[pixel])) < f32(1)
        sizes[pixel] += np.uint8(now) - np.uint8(present[pixel])
        present[pixel] = now


@kernel
def _total(log_prior: np.ndarray, sizes: np.ndarray, active: np.ndarray) -> float:
    total = 0.0
    for pixel in range(len(sizes)):
        total += log_prior[sizes[pixel]] * active[pixel]
    return total

"""Which sets of gases, in positive amounts, could make one whitened spectrum.

The residual is Student-t, so a spectrum that no mixture fits well also favours none strongly.
Each gas pays an Occam factor of about the signal's own strength, as under a g-prior, and the
prior shares its weight among the mixtures of each size, so a larger library asks for more proof.
"""

import heapq
from math import lgamma, log, log1p
from typing import NamedTuple

import numpy as np

MOST_GASES = 8
_TAIL = 30.0  # degrees of freedom
_LOG_ODDS_PER_GAS = -1.0  # prior, for each gas after the first
_EXPANSIONS = 24
_WORTH_EXPANDING = 25.0  # in log evidence below the best
_KEPT_PER_EXPANSION = 6


class Subset(NamedTuple):
    log_evidence: float
    gases: tuple[int, ...]
    amounts: np.ndarray
    misfit: float  # χ²


class Scale(NamedTuple):
    """What the evidence depends on, besides a mixture's size and misfit."""

    bands: int
    chemicals: int
    energy: float  # χ² with no gas

    def log_evidence(self, size: int, misfit: float) -> float:
        mixtures = lgamma(self.chemicals + 1) - lgamma(size + 1) - lgamma(self.chemicals - size + 1)
        occam = 0.5 * log(max(self.energy - self.bands, 25.0))
        prior = _LOG_ODDS_PER_GAS * max(size - 1, 0) - mixtures
        return prior - size * occam + self.log_likelihood(misfit)

    def log_likelihood(self, misfit: float) -> float:
        """Gaussian while the fit is good, since a lucky fit is no reason to be surer."""
        spread, excess = _TAIL + self.bands, max(misfit - self.bands, 0)
        return -(min(misfit, self.bands) + spread * log1p(excess / spread)) / 2


def best_subsets(
    columns: np.ndarray,
    spectrum: np.ndarray,
    scale: Scale,
    start: tuple[int, ...] = (),
    expansions: int = _EXPANSIONS,
) -> list[Subset]:
    """Search the linear model spectrum ≈ amounts @ columns, (chemicals, bands); best first.

    The best mixture not yet tried has every gas added to it at once, and each of its own dropped.
    """
    lengths = np.maximum(np.linalg.norm(columns, axis=1), 1e-300)
    unit = columns / lengths[:, None]
    products, energy = unit @ spectrum, float(spectrum @ spectrum)
    most = max(1, min(MOST_GASES, scale.bands // 4))
    found: dict[tuple[int, ...], Subset] = {}
    waiting: list[tuple[float, tuple[int, ...]]] = []

    def record(gases: tuple[int, ...], strengths: np.ndarray, misfit: float) -> None:
        if gases not in found:
            evidence = scale.log_evidence(len(gases), misfit)
            found[gases] = Subset(evidence, gases, strengths / lengths[list(gases)], misfit)
            heapq.heappush(waiting, (-evidence, gases))

    def solve(gases: tuple[int, ...]) -> None:
        """Fit these gases, dropping any that would need a negative amount."""
        while gases not in found:
            own = unit[list(gases)]
            strengths = np.linalg.solve(own @ own.T + 1e-10 * np.eye(len(own)), own @ spectrum)
            if (strengths > 0).all():
                record(gases, strengths, energy - strengths @ products[list(gases)])
            else:
                gases = _without(gases, int(strengths.argmin()))

    solve(())
    solve(start)
    best = -np.inf
    for _ in range(expansions):
        if not waiting or -waiting[0][0] < best - _WORTH_EXPANDING:
            break
        subset = found[heapq.heappop(waiting)[1]]
        best, gases = max(best, subset.log_evidence), subset.gases
        for position in range(len(gases)):
            solve(_without(gases, position))
        if len(gases) >= most:
            continue
        overlaps = unit[list(gases)] @ unit.T
        strengths = subset.amounts * lengths[list(gases)]
        shifts = np.linalg.solve(overlaps[:, gases] + 1e-10 * np.eye(len(gases)), overlaps)
        unexplained = products - strengths @ overlaps
        novelty = np.maximum(1 - (shifts * overlaps).sum(0), 1e-9)
        # A copy of a gas already there adds nothing, but is a rival to it.
        gains = np.where(unexplained > 0, unexplained**2 / novelty, 0)
        gains[list(gases)] = 0
        for gas in np.argsort(-gains)[:_KEPT_PER_EXPANSION].tolist():
            if gains[gas] > 0:
                solve(tuple(sorted((*gases, gas))))
    return sorted(found.values(), key=lambda subset: -subset.log_evidence)


def _without(gases: tuple[int, ...], position: int) -> tuple[int, ...]:
    return gases[:position] + gases[position + 1 :]

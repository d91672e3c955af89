"""Which sets of gases, in positive amounts, could make one whitened spectrum.

The residual is Student-t, so a spectrum that no mixture fits well also favours none strongly.
Each gas pays an Occam factor of about the signal's own strength, as under a g-prior, and the
prior shares its weight among the mixtures of each size, so a larger library asks for more proof.
"""

import heapq
from bisect import bisect
from functools import lru_cache
from math import lgamma, log, log1p
from typing import NamedTuple

import numpy as np

MOST_GASES = 8
_TAIL = 30.0  # degrees of freedom
_LOG_ODDS_PER_GAS = -1.0  # prior, for each gas after the first
_EXPANSIONS = 16
_WORTH_EXPANDING = 14.0  # in log evidence below the best
_KEPT_PER_EXPANSION = 6


class Subset(NamedTuple):
    log_evidence: float
    gases: tuple[int, ...]
    amounts: np.ndarray
    misfit: float  # χ²


class Yardstick(NamedTuple):
    """What the evidence depends on, besides a mixture's size and misfit."""

    bands: int
    chemicals: int
    energy: float  # χ² with no gas
    model_error: float = 1.0  # its variance, over the usual

    @property
    def occam(self) -> float:
        return 0.5 * log(max(self.energy - self.bands, 25.0))

    def log_evidence(self, size: int, misfit: float) -> float:
        return _log_prior(self, size) + self.log_likelihood(misfit)

    def log_likelihood(self, misfit: float) -> float:
        """Gaussian while the fit is good, since a lucky fit is no reason to be surer."""
        spread, excess = _TAIL + self.bands, max(misfit - self.bands, 0)
        return -(min(misfit, self.bands) + spread * log1p(excess / spread)) / 2


@lru_cache(maxsize=64)
def _log_prior(yardstick: Yardstick, size: int) -> float:
    """Of one mixture of this size, with its Occam factors."""
    mixtures = (
        lgamma(yardstick.chemicals + 1) - lgamma(size + 1) - lgamma(yardstick.chemicals - size + 1)
    )
    # The worse one gas is modelled, the likelier another is only to mend its errors.
    more = _LOG_ODDS_PER_GAS * (1 + 4 * log(yardstick.model_error)) * max(size - 1, 0)
    return more - mixtures - size * yardstick.occam


def best_subsets(
    columns: np.ndarray,
    spectrum: np.ndarray,
    yardstick: Yardstick,
    start: tuple[int, ...] = (),
    expansions: int = _EXPANSIONS,
) -> list[Subset]:
    """Search the linear model spectrum ≈ amounts @ columns, (chemicals, bands); best first.

    The best mixture not yet tried has every gas added to it at once, and each of its own dropped.
    """
    lengths = np.maximum(np.linalg.norm(columns, axis=1), 1e-300)
    unit = columns / lengths[:, None]
    products, energy = unit @ spectrum, float(spectrum @ spectrum)
    most = max(1, min(MOST_GASES, yardstick.bands // 4))
    found: dict[tuple[int, ...], Subset] = {}
    waiting: list[tuple[float, tuple[int, ...]]] = []

    def offer(gases: tuple[int, ...], strengths: np.ndarray, misfit: float) -> None:
        """Queue a mixture. One that needs a negative amount is only a way to reach others."""
        if gases not in found:
            evidence = yardstick.log_evidence(len(gases), misfit)
            found[gases] = Subset(evidence, gases, strengths, misfit)
            heapq.heappush(waiting, (-evidence, gases))

    offer((), np.zeros(0), energy)
    waiting.insert(0, (-np.inf, start))
    best = -np.inf
    expanded: set[tuple[int, ...]] = set()
    while (
        waiting
        and len(expanded) < expansions + 2 * len(start)
        and -waiting[0][0] > best - _WORTH_EXPANDING
    ):
        gases = heapq.heappop(waiting)[1]
        if gases in expanded:
            continue
        expanded.add(gases)
        own = list(gases)
        overlaps = unit[own] @ unit.T
        inverse = np.linalg.inv(overlaps[:, own] + 1e-10 * np.eye(len(own)))
        strengths = inverse @ products[own]
        misfit = energy - float(strengths @ products[own])
        offer(gases, strengths, misfit)
        dropped = strengths - inverse * (strengths / inverse.diagonal())[:, None]
        losses = (strengths**2 / inverse.diagonal()).tolist()
        for position, keep in enumerate(~np.eye(len(own), dtype=bool)):
            offer(
                gases[:position] + gases[position + 1 :],
                dropped[position, keep],
                misfit + losses[position],
            )
        possible = (strengths > 0).all()
        if possible and found[gases].log_evidence > best:
            best = found[gases].log_evidence
            # A look-alike shows itself only in place of a gas, and not beside it.
            for position in range(len(gases) if start else 0):
                heapq.heappush(waiting, (2 - best, gases[:position] + gases[position + 1 :]))
        if len(gases) >= most or not possible:
            continue
        shifts = inverse @ overlaps
        unexplained = np.maximum(products - strengths @ overlaps, 0)
        added = unexplained / np.maximum(1 - (shifts * overlaps).sum(0), 1e-6)
        added[own] = 0
        gains = added * unexplained
        for gas in np.argsort(-gains)[:_KEPT_PER_EXPANSION].tolist():
            if gains[gas] > 0:
                at, rest = bisect(gases, gas), (strengths - shifts[:, gas] * added[gas]).tolist()
                rest.insert(at, added[gas])
                offer((*gases[:at], gas, *gases[at:]), np.array(rest), misfit - float(gains[gas]))
    subsets = [
        subset._replace(amounts=subset.amounts / lengths[list(gases)])
        for gases, subset in found.items()
        if subset.log_evidence > best - _WORTH_EXPANDING or len(gases) < 2
        if min(subset.amounts.tolist(), default=1) > 0
    ]
    return sorted(subsets, key=lambda subset: -subset.log_evidence)

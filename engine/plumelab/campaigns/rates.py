"""Success rates with their intervals, and the amount at which a rate reaches a target."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def wilson_interval(successes: ArrayLike, trials: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval, (k + z²/2 ± z·√(k(n − k)/n + z²/4)) / (n + z²); [0, 1] if n = 0."""
    won, tried = np.asarray(successes, float), np.asarray(trials, float)
    centre = won + _Z**2 / 2
    reach = _Z * np.sqrt(won * (tried - won) / np.maximum(tried, 1) + _Z**2 / 4)
    low, high = ((centre + sign * reach) / (tried + _Z**2) for sign in (-1, 1))
    return np.where(won == 0, 0.0, low), np.where(won == tried, 1.0, high)


def trials_to_establish(target: float) -> int:
    """The fewest trials, all successes, whose interval lies above `target`."""
    return int(np.ceil(_Z**2 * target / (1 - target)))


@dataclass(frozen=True)
class Limit:
    """The least amount that reaches a target rate, in ppm·m.

    `amount` is interpolated in the logarithm, and None if no amount tried reaches the target. If
    even the least does, `at_most` is set. `low` and `high` are amounts that were tried: the last
    whose whole interval is short of the target, and the first whose whole interval reaches it.
    """

    amount: float | None
    at_most: bool = False
    low: float | None = None
    high: float | None = None
    lost_above: float | None = None  # thicker plumes than this fall short again


@dataclass(frozen=True, eq=False)
class RateCurve:
    """Successes against ascending amounts, each tried at least once."""

    amounts: np.ndarray
    successes: np.ndarray
    trials: np.ndarray

    @property
    def rate(self) -> np.ndarray:
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return wilson_interval(self.successes, self.trials)

    def limit(self, target: float) -> Limit:
        """Where the rate last rises through `target`, so that no lucky small amount sets it."""
        passing = np.flatnonzero(self.rate >= target)
        if not passing.size:
            return Limit(None)
        considered = slice(passing[-1] + 1)
        amounts = self.amounts[considered]
        rate, lower, upper = (each[considered] for each in (self.rate, *self.interval))
        short = np.flatnonzero(rate < target)
        first = short[-1] + 1 if short.size else 0
        pair = slice(max(first - 1, 0), first + 1)
        too_little, enough = amounts[upper < target], amounts[first:][lower[first:] >= target]
        return Limit(
            amount=float(np.exp(np.interp(target, rate[pair], np.log(amounts[pair])))),
            at_most=not short.size,
            low=float(too_little[-1]) if too_little.size else None,
            high=float(enough[0]) if enough.size else None,
            lost_above=float(amounts[-1]) if len(amounts) < len(self.amounts) else None,
        )

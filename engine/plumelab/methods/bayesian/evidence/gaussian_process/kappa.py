"""The prior on κ, the nonlinear variance: the thesis's IGam(11, b), whose mean is b / 10."""

from typing import NamedTuple

import numpy as np

SHAPE = 11
_STEP = 0.4  # in ln κ; the prior's own standard deviation is 0.3
# A thick plume can pull κ far into the prior's upper tail, but nothing pulls it into the lower.
_BELOW_MODE, _ABOVE_MODE = 1.2, 13.0
_LEAST_TRIED, _MOST_TRIED = 1e-3, 1e5


class KappaNodes(NamedTuple):
    values: np.ndarray
    log_weights: np.ndarray


def _log_weights(values: np.ndarray, mean: float | np.ndarray) -> np.ndarray:
    """The prior's mass on nodes evenly spaced in ln κ, along the last axis."""
    ratio = (SHAPE - 1) * mean / values
    density = SHAPE * np.log(ratio) - ratio
    return density - np.logaddexp.reduce(density, axis=-1, keepdims=True)


def prior_nodes(mean: float) -> KappaNodes:
    if mean < 1e-30:
        return KappaNodes(np.zeros(1), np.zeros(1))
    mode = mean * (SHAPE - 1) / SHAPE
    values = mode * np.exp(np.arange(-_BELOW_MODE, _ABOVE_MODE, _STEP))
    return KappaNodes(values, _log_weights(values, mean))


def trial_nodes() -> KappaNodes:
    """Unweighted nodes under every prior that `mean_evidence` tries."""
    span = np.log(_LEAST_TRIED) - _BELOW_MODE, np.log(_MOST_TRIED) + _BELOW_MODE
    values = np.exp(np.arange(*span, 1.5 * _STEP))
    return KappaNodes(values, np.zeros(len(values)))


def mean_evidence(log_factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prior means, and each one's log evidence, from (κ, pixels) log factors at `trial_nodes`."""
    means = np.geomspace(_LEAST_TRIED, _MOST_TRIED, 81)
    weights = np.exp(_log_weights(trial_nodes().values, means[:, None]))
    best = log_factors.max(0)
    return means, (np.log(weights @ np.exp(log_factors - best) + 1e-300) + best).sum(1)

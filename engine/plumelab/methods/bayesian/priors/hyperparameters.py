"""Drawing a clipped field's level α√u, its ρ and its precision u, given sums over the field."""

from typing import Any

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.scalar import uniform32

RHO = np.array([0.5, 0.75, 0.9, 0.95, 0.975, 0.99, 0.999])
PRECISION_SHAPE, PRECISION_RATE = 2.0, 8.0
_LOWEST_LOG_U, _SPACING, _POINTS = -30.0, 0.2, 180


@kernel
def _log_uniform(key: Any, counter: np.int64) -> float:
    return np.log(np.float64(uniform32(key, counter)))


@kernel
def _log_density_of_u(log_u: float, level: float, prior_mean: float) -> float:
    gap = level * np.exp(-log_u / 2) - prior_mean
    return (PRECISION_SHAPE - 0.5) * log_u - PRECISION_RATE * np.exp(log_u) - gap * gap / 2


@kernel
def draw_hyperparameters(
    sums: np.ndarray,
    degree: float,
    log_determinants: np.ndarray,
    prior_mean: float,
    precision: float,
    rho: int,
    hold_rho: bool,
    key: np.uint64,
) -> tuple[float, int, float, float]:
    """The new level, index of ρ, energy of the field under those two, and u.

    `sums` are those of `summarise`, and `degree` is the graph's total. A choice among several
    values is the one whose log probability plus a Gumbel draw is largest.
    """
    total, squares, products, draw = sums[0], sums[1], sums[2], np.int64(0)
    pull = 1 - RHO[rho]
    weight = pull * degree + 1 / precision
    normal = np.sqrt(-2 * _log_uniform(key, draw)) * np.cos(2 * np.pi * uniform32(key, draw + 1))
    level = (pull * total + prior_mean / np.sqrt(precision)) / weight + normal / np.sqrt(weight)
    draw += 2

    shift, best = level * (level * degree - 2 * total), -np.inf
    own, shared = squares + shift, 2 * products + shift
    for index in range(0 if hold_rho else len(RHO)):
        score = (log_determinants[index] - own + RHO[index] * shared) / 2
        score -= np.log(-_log_uniform(key, draw + index))
        if score > best:
            best, rho = score, index
    draw += len(RHO)

    # A Gibbs draw among points spaced evenly in ln u through the present one.
    lowest, best, log_u = _LOWEST_LOG_U + np.log(precision) % _SPACING, -np.inf, 0.0
    for index in range(_POINTS):
        point = lowest + index * _SPACING
        score = _log_density_of_u(point, level, prior_mean)
        score -= np.log(-_log_uniform(key, draw + index))
        if score > best:
            best, log_u = score, point
    draw += _POINTS
    # A shift by less than one spacing, accepted by Metropolis's rule, frees it from that grid.
    proposal = log_u + _SPACING * (2 * uniform32(key, draw) - 1)
    gain = _log_density_of_u(proposal, level, prior_mean)
    if gain - _log_density_of_u(log_u, level, prior_mean) > _log_uniform(key, draw + 1):
        log_u = proposal
    return level, rho, own - RHO[rho] * shared, np.exp(log_u)

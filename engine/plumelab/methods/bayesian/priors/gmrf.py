"""The clipped Gaussian Markov random field of section 3.2, with all its hyperparameters.

The data see only the field's sign, so it is held at unit precision: the thesis's ℓ times √u, with
mean `level` = α√u. Drawing u given the level then rescales field, α and u together, which plain
Gibbs sampling takes many thousands of sweeps to do.

Pixels with no data stay in the field, unobserved. The graph is then always a whole rectangle,
whose determinant follows from a small eigenproblem.
"""

import math

import numpy as np

from plumelab.core.compiled.scalar import f32
from plumelab.methods.bayesian.priors import bumps
from plumelab.methods.bayesian.priors.checkerboard import Checkerboard, sweep_field, sweep_window
from plumelab.methods.bayesian.priors.hyperparameters import (
    PRECISION_RATE,
    PRECISION_SHAPE,
    RHO,
    draw_hyperparameters,
)
from plumelab.methods.bayesian.priors.slow_patches import TILE, SlowPatches
from plumelab.methods.bayesian.priors.spatial import TUNING
from plumelab.methods.bayesian.priors.swaps import swap_clusters

REFLECTIONS = 12
_WINDOW_REFLECTIONS, _MARGIN = 4, 6  # the margin around a patch is in pixels
_ALL_BUMPS_EVERY = 5  # sweeps; the larger bumps only need to find patches, not to mix them
_FIXED_RHO_SWEEPS = 10  # the starting field is flat, and says nothing about ρ


def log_determinants(rows: int, cols: int) -> np.ndarray:
    """ln det(D − ρW) for each of `RHO`. It is the Kronecker sum of a row's and a column's.

    Each eigenvalue along the short side leaves a tridiagonal matrix along the long one, whose
    determinant follows from the two roots of its recurrence.
    """
    short, long = sorted((rows, cols))
    adjacent, rho = np.eye(short, k=1) + np.eye(short, k=-1), RHO[:, None]
    modes = [np.linalg.eigvalsh(np.diag(adjacent.sum(0)) - each * adjacent) for each in RHO]
    middle = 1 + np.array(modes) / 2
    spread = np.sqrt(middle**2 - rho**2)
    high, low = middle + spread, middle - spread
    ends = (high - 1) ** 2 - (low - 1) ** 2 * (low / high) ** (long - 1)
    return ((long - 1) * np.log(high) + np.log(ends / (2 * spread))).sum(1)


class ClippedField:
    """An `IndicatorPrior`: one field per chemical and chain.

    `start` is bool (chains, M, rows, cols), and `prior_mean` each chemical's α₀.
    """

    def __init__(self, start: np.ndarray, prior_mean: np.ndarray, rng: np.random.Generator) -> None:
        chains, count, rows, cols = start.shape
        self._board = Checkerboard(rows, cols)
        self._log_determinants = log_determinants(*self._board.shape)
        self._bumps = bumps.bump_shapes(bumps.CORES, bumps.REACHES)
        self._wide_bumps = bumps.bump_shapes(bumps.WIDE_CORES, bumps.WIDE_REACHES)
        self._slow = SlowPatches(start.shape)
        self._prior_mean = prior_mean
        level = -rng.permuted(np.tile(np.linspace(2, 4, chains), (count, 1)), axis=1)
        field = np.empty((count, chains, *self._board.framed(start[0, 0]).shape), np.float32)
        for chemical, chain in np.ndindex(count, chains):
            values = np.where(start[chain, chemical], 0.5, level[chemical, chain])
            field[chemical, chain] = self._board.framed(values)
        self.state = {
            "field": field,
            "level": level,
            "precision": rng.gamma(PRECISION_SHAPE, 1 / PRECISION_RATE, level.shape) + 0.5,
            "rho": np.full(level.shape, len(RHO) - 1),
            "energy": np.zeros(level.shape),
            **{TUNING + name: values for name, values in self._slow.state.items()},
        }

    def update(
        self,
        chain: int,
        chemical: int,
        log_odds: np.ndarray,
        present: np.ndarray,
        keys: np.ndarray,
        sweep: int,
    ) -> None:
        state, at, board = self.state, (chemical, chain), self._board
        field, level, precision, index = (
            state[name][at] for name in ("field", "level", "precision", "rho")
        )
        rho, prior_mean, sums = f32(RHO[index]), self._prior_mean[chemical], np.empty(3)
        if log_odds.shape == board.shape:
            self._sweep_slow_patches(field, chemical, log_odds, rho, f32(level), keys[3])
            shapes = self._bumps[:1] if sweep % _ALL_BUMPS_EVERY else self._bumps
            bumps.lift_places(field, log_odds, shapes, rho, f32(level), keys[3])
            slope = (level - prior_mean * precision**0.5) / precision  # α√u has variance u
            level += bumps.lift_all(field, log_odds, f32(slope), f32(1 / precision), keys[3])
        drift = f32((1 - rho) * level)
        sweep_field(
            field, board.inverse_degree, log_odds, present, rho, drift, keys, REFLECTIONS, sums
        )
        graph, hold_rho = (board.total_degree, self._log_determinants), sweep <= _FIXED_RHO_SWEEPS
        state["level"][at], state["rho"][at], state["energy"][at], state["precision"][at] = (
            draw_hyperparameters(sums, *graph, prior_mean, precision, index, hold_rho, keys[4])
        )
        self._slow.record(chain, chemical, present, sweep)

    def _sweep_slow_patches(
        self,
        field: np.ndarray,
        chemical: int,
        log_odds: np.ndarray,
        rho: np.float32,
        level: np.float32,
        key: np.uint64,
    ) -> None:
        drift, side = (1 - rho) * level, 2 * TILE
        for number, (top, left, sweeps) in enumerate(self._slow.of(chemical), 1):
            # Multiples of a random key by odd numbers serve as further keys.
            first, second = (np.uint64(int(key) * (4 * number + odd) % 2**64) for odd in (1, 3))
            patch = top, left, top + side, left + side
            bumps.lift_peak(field, log_odds, self._wide_bumps, patch, rho, level, first)
            window = top - _MARGIN, left - _MARGIN, top + side + _MARGIN, left + side + _MARGIN
            sweep_window(field, log_odds, window, rho, drift, second, sweeps, _WINDOW_REFLECTIONS)

    def adapt(self, sweeps: int) -> None:
        # The first periods mostly show where the chains started, so later ones count for more.
        self._slow.rank(float(sweeps) ** 2)

    def swap(
        self, chain: int, first: int, second: int, preference: np.ndarray, key: np.uint64
    ) -> tuple[np.ndarray, np.ndarray]:
        field, level, rho = (self.state[name][:, chain] for name in ("field", "level", "rho"))
        # Fields of different ρ are not alike enough to exchange.
        if preference.shape == self._board.shape and rho[first] == rho[second]:
            gap = level[first] - level[second]
            swap_clusters(field[first], field[second], preference, RHO[rho[first]], gap, key)
        image = np.s_[2 : len(preference) + 2, : preference.shape[1]]
        return field[first][image] > 0, field[second][image] > 0

    def log_density(self, chain: int) -> float:
        """Of the thesis's own ℓ, α, u and ρ."""
        level, precision, rho, energy = (
            self.state[name][:, chain] for name in ("level", "precision", "rho", "energy")
        )
        power = math.prod(self._board.shape) / 2 + PRECISION_SHAPE - 1
        gap = level / np.sqrt(precision) - self._prior_mean
        field = (self._log_determinants[rho] - energy - gap**2) / 2
        return (field + power * np.log(precision) - PRECISION_RATE * precision).sum()

    def hyperparameters(self, chain: int) -> dict[str, np.ndarray]:
        level, precision, rho = (
            self.state[name][:, chain] for name in ("level", "precision", "rho")
        )
        return {"α√u": level, "α": level / np.sqrt(precision), "u": precision, "ρ": RHO[rho]}

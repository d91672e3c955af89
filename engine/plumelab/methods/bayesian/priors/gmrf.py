"""The clipped Gaussian Markov random field of section 3.2, with all its hyperparameters.

The data see only the field's sign, so it is held at unit precision: the thesis's ℓ times √u, with
mean `level` = α√u. Drawing u given the level then rescales field, α and u together, which plain
Gibbs sampling takes many thousands of sweeps to do.

Pixels with no data stay in the field, unobserved. The graph is then always a whole rectangle,
whose determinant follows from a small eigenproblem.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from plumelab.core.compiled.scalar import f32
from plumelab.core.threads import share
from plumelab.methods.bayesian.priors import bumps
from plumelab.methods.bayesian.priors.checkerboard import framed, summarise, sweep_window
from plumelab.methods.bayesian.priors.hyperparameters import (
    PRECISION_RATE,
    PRECISION_SHAPE,
    RHO,
    draw_hyperparameters,
)
from plumelab.methods.bayesian.priors.slow_patches import TILE, SlowPatches
from plumelab.methods.bayesian.priors.spatial import TUNING
from plumelab.methods.bayesian.priors.swaps import swap_clusters

_REFLECTIONS = 8
_MARGIN = 6  # pixels around a slow patch
_ALL_BUMPS_EVERY = 5  # sweeps; the larger bumps only need to find patches, not to mix them
_FIXED_RHO_SWEEPS = 10  # the starting field is flat, and says nothing about ρ
_BAND_PIXELS, _BAND_ROWS, _MOST_BANDS = 2**16, 64, 16  # a smaller band would not repay a thread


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


def _key(key: np.uint64, number: int) -> np.uint64:
    """Multiples of a random key by odd numbers serve as further keys."""
    return np.uint64(int(key) * (2 * number + 1) % 2**64)


def _seams(rows: int, cols: int, key: np.uint64) -> list[int]:
    """Rows to hold still for a sweep, so that the bands between them are independent.

    They move from sweep to sweep, and do not depend on the number of threads.
    """
    bands = min(rows * cols // _BAND_PIXELS, rows // _BAND_ROWS, _MOST_BANDS)
    shift = int(key) / 2**65 - 0.25
    return [int((band + shift) * rows / bands) for band in range(1, bands)]


class ClippedField:
    """An `IndicatorPrior`: one field per chemical and chain.

    `start` is bool (chains, M, rows, cols), and `prior_mean` each chemical's α₀.
    """

    def __init__(self, start: np.ndarray, prior_mean: np.ndarray, rng: np.random.Generator) -> None:
        chains, count, rows, cols = start.shape
        # A lone pixel gets an unobserved neighbour, without which its prior is undefined.
        self._shape = rows, cols = rows, (cols if rows * cols > 1 else 2)
        self._total_degree = 2.0 * (2 * rows * cols - rows - cols)
        self._log_determinants = log_determinants(rows, cols)
        self._bumps = bumps.bump_shapes(bumps.CORES, bumps.REACHES)
        self._wide_bumps = bumps.bump_shapes(bumps.WIDE_CORES, bumps.WIDE_REACHES)
        self._slow = SlowPatches(start.shape)
        self._prior_mean = prior_mean
        level = -rng.permuted(np.tile(np.linspace(2, 4, chains), (count, 1)), axis=1)
        field = np.empty((count, chains, *framed(np.zeros(self._shape)).shape), np.float32)
        for chemical, chain in np.ndindex(count, chains):
            values = np.where(start[chain, chemical], 0.5, level[chemical, chain])
            field[chemical, chain] = framed(np.broadcast_to(values, self._shape))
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
        if log_odds.shape != self._shape:
            pair = np.zeros(self._shape, bool)
            self.update(chain, chemical, np.pad(log_odds, [(0, 0), (0, 1)]), pair, keys, sweep)
            present[...] = pair[:, :1]
            return
        state, at, (rows, cols) = self.state, (chemical, chain), self._shape
        field, level, precision, index = (
            state[name][at] for name in ("field", "level", "precision", "rho")
        )
        rho, prior_mean = f32(RHO[index]), self._prior_mean[chemical]
        self._sweep_slow_patches(field, chemical, log_odds, rho, f32(level), keys[0])
        slope = (level - prior_mean * precision**0.5) / precision  # α√u has variance u
        level += bumps.lift_all(field, log_odds, f32(slope), f32(1 / precision), keys[1])
        mean, drift = f32(level), f32((1 - rho) * level)
        shapes = self._bumps[:1] if sweep % _ALL_BUMPS_EVERY else self._bumps
        edges = [-1, *_seams(rows, cols, keys[2]), rows]
        sums = np.empty((len(edges) - 1, 3))

        def sweep_band(number: int, seam: int, bottom: int) -> None:
            first, second = _key(keys[3], 2 * number), _key(keys[3], 2 * number + 1)
            bumps.lift_places(field, log_odds, shapes, (seam + 1, bottom), rho, mean, first)
            window = seam + 1, 0, bottom, cols
            sweep_window(field, log_odds, window, rho, drift, second, 1, _REFLECTIONS)
            summarise(field, max(seam, 0), bottom, present, sums[number])

        share([partial(sweep_band, number, *band) for number, band in enumerate(pairwise(edges))])
        graph = self._total_degree, self._log_determinants
        given = prior_mean, precision, index, sweep <= _FIXED_RHO_SWEEPS
        state["level"][at], state["rho"][at], state["energy"][at], state["precision"][at] = (
            draw_hyperparameters(sums.sum(0), *graph, *given, keys[4])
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
        for number, (top, left, sweeps) in enumerate(self._slow.of(chemical)):
            first, second = _key(key, 2 * number), _key(key, 2 * number + 1)
            patch = top, left, top + side, left + side
            bumps.lift_peak(field, log_odds, self._wide_bumps, patch, rho, level, first)
            window = top - _MARGIN, left - _MARGIN, top + side + _MARGIN, left + side + _MARGIN
            sweep_window(field, log_odds, window, rho, drift, second, sweeps, _REFLECTIONS)

    def adapt(self, sweeps: int) -> None:
        # The first periods mostly show where the chains started, so later ones count for more.
        self._slow.rank(float(sweeps) ** 2)

    def swap(
        self, chain: int, first: int, second: int, preference: np.ndarray, key: np.uint64
    ) -> tuple[np.ndarray, np.ndarray]:
        field, level, rho = (self.state[name][:, chain] for name in ("field", "level", "rho"))
        # Fields of different ρ are not alike enough to exchange.
        if preference.shape == self._shape and rho[first] == rho[second]:
            gap = level[first] - level[second]
            swap_clusters(field[first], field[second], preference, RHO[rho[first]], gap, key)
        image = np.s_[2 : len(preference) + 2, : preference.shape[1]]
        return field[first][image] > 0, field[second][image] > 0

    def log_density(self, chain: int) -> float:
        """Of the thesis's own ℓ, α, u and ρ."""
        level, precision, rho, energy = (
            self.state[name][:, chain] for name in ("level", "precision", "rho", "energy")
        )
        power = math.prod(self._shape) / 2 + PRECISION_SHAPE - 1
        gap = level / np.sqrt(precision) - self._prior_mean
        field = (self._log_determinants[rho] - energy - gap**2) / 2
        return (field + power * np.log(precision) - PRECISION_RATE * precision).sum()

    def hyperparameters(self, chain: int) -> dict[str, np.ndarray]:
        level, precision, rho = (
            self.state[name][:, chain] for name in ("level", "precision", "rho")
        )
        return {"α√u": level, "α": level / np.sqrt(precision), "u": precision, "ρ": RHO[rho]}

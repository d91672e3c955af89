"""The clipped Gaussian Markov random field of section 3.2, with all its hyperparameters.

The data see only the field's sign, so it is held at unit precision: the thesis's ℓ times √u, with
mean `level` = α√u. Drawing u given the level then rescales field, α and u together, which plain
Gibbs sampling takes many thousands of sweeps to do.

Pixels with no data stay in the field, unobserved. The graph is then always a whole rectangle,
whose determinant follows from two small eigenproblems.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from plumelab.compiled.scalar import f32
from plumelab.errors import PlumelabError
from plumelab.priors.bumps import bump_shapes, lift_all, lift_places
from plumelab.priors.checkerboard import Checkerboard, sweep_field
from plumelab.priors.swaps import swap_clusters
from plumelab.scene.names import name_key

if TYPE_CHECKING:
    from plumelab.runs.problem import Problem

RHO = np.array([0.5, 0.75, 0.9, 0.95, 0.975, 0.99, 0.999])
PRECISION_SHAPE, PRECISION_RATE = 2.0, 8.0
REFLECTIONS = 12
_SETTLING_SWEEPS = 10  # ρ is held until the flat starting field has grown its own texture


def log_determinants(rows: int, cols: int) -> np.ndarray:
    """ln det(D − ρW) for each of `RHO`. It is the Kronecker sum of a row's and a column's."""
    return np.array(
        [np.log(np.add.outer(_path_modes(rows, rho), _path_modes(cols, rho))).sum() for rho in RHO]
    )


def _path_modes(length: int, rho: float) -> np.ndarray:
    """Eigenvalues of D − ρW along a line of pixels."""
    if length == 1:
        return np.zeros(1)
    return eigvalsh_tridiagonal(np.r_[1, np.full(length - 2, 2.0), 1], np.full(length - 1, -rho))


class ClippedField:
    """An `IndicatorPrior`: one field per chemical and chain."""

    def __init__(
        self, start: np.ndarray, problem: "Problem", chemicals: np.ndarray, rng: np.random.Generator
    ) -> None:
        chains, count, rows, cols = start.shape
        self._board = Checkerboard(rows, cols)
        self._log_determinants = log_determinants(*self._board.shape)
        self._bumps = bump_shapes()
        self._prior_mean = _prior_means(problem)[chemicals, None]
        self._sums = np.zeros((count, chains, 3))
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
            "updates": np.zeros(count, int),
        }

    def update(
        self, chain: int, chemical: int, log_odds: np.ndarray, present: np.ndarray, keys: np.ndarray
    ) -> None:
        state, at = self.state, (chemical, chain)
        field, level, rho = state["field"][at], state["level"][at], f32(RHO[state["rho"][at]])
        if log_odds.shape == self._board.shape:
            lift_places(field, log_odds, self._bumps, rho, f32(level), keys[3])
            variance = state["precision"][at]  # the level is α√u, and α has unit variance
            slope = (level - self._prior_mean[chemical, 0] * variance**0.5) / variance
            level += lift_all(field, log_odds, f32(slope), f32(1 / variance), keys[3])
        drift, inverse_degree = f32((1 - rho) * level), self._board.inverse_degree
        sweep_field(
            field, inverse_degree, log_odds, present, rho, drift, keys, REFLECTIONS, self._sums[at]
        )

    def end_sweep(self, rng: np.random.Generator) -> None:
        level, precision, rho = (self.state[name] for name in ("level", "precision", "rho"))
        total, squares, products = np.moveaxis(self._sums, -1, 0)
        pull, degree = 1 - RHO[rho], self._board.total_degree
        weight = pull * degree + 1 / precision
        level[:] = rng.normal(
            (pull * total + self._prior_mean / np.sqrt(precision)) / weight, weight**-0.5
        )
        shift = level * (level * degree - 2 * total)
        energies = (squares + shift)[..., None] - RHO * (2 * products + shift)[..., None]
        self.state["updates"] += 1
        if self.state["updates"][0] > _SETTLING_SWEEPS:
            scores = (self._log_determinants - energies) / 2 + rng.gumbel(size=energies.shape)
            rho[:] = scores.argmax(-1)
        self.state["energy"][:] = squares + shift - RHO[rho] * (2 * products + shift)
        precision[:] = _draw_precision(precision, level, self._prior_mean, rng)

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

    def log_density(self) -> np.ndarray:
        """Of the thesis's own ℓ, α, u and ρ."""
        level, precision = self.state["level"], self.state["precision"]
        pixels = np.prod(self._board.shape)
        field = pixels * np.log(precision) + self._log_determinants[self.state["rho"]]
        return (
            (field - self.state["energy"]) / 2
            - (level / np.sqrt(precision) - self._prior_mean) ** 2 / 2
            + (PRECISION_SHAPE - 1) * np.log(precision)
            - PRECISION_RATE * precision
        ).sum(0)

    def hyperparameters(self) -> dict[str, np.ndarray]:
        level, precision = self.state["level"].T, self.state["precision"].T
        return {
            "α√u": level,
            "α": level / np.sqrt(precision),
            "u": precision,
            "ρ": RHO[self.state["rho"].T],
        }


def _prior_means(problem: "Problem") -> np.ndarray:
    given = {name_key(name): value for name, value in problem.settings.alpha0.items()}
    known = {name_key(name) for name in problem.library.names}
    if unknown := [name for name in problem.settings.alpha0 if name_key(name) not in known]:
        raise PlumelabError(f"α₀ is given for {', '.join(unknown)}, which is not a candidate.")
    return np.array([given.get(name_key(name), 0.0) for name in problem.chemicals])


def _draw_precision(
    precision: np.ndarray, level: np.ndarray, prior_mean: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """u given α√u, by a Gibbs draw among points spaced evenly in ln u through the present one.

    A random shift by less than one spacing, accepted by Metropolis's rule, frees it from that grid.
    """

    def log_density(log_u: np.ndarray) -> np.ndarray:
        gap = level * np.exp(-log_u / 2) - prior_mean
        return (PRECISION_SHAPE - 0.5) * log_u - PRECISION_RATE * np.exp(log_u) - gap**2 / 2

    spacing = 0.2
    offset = np.log(precision) % spacing
    points = np.arange(-30, 6, spacing)
    scores = log_density(offset + points[:, None, None])
    log_u = offset + points[(scores + rng.gumbel(size=scores.shape)).argmax(0)]
    proposal = log_u + rng.uniform(-spacing, spacing, log_u.shape)
    gain = log_density(proposal) - log_density(log_u)
    return np.exp(np.where(gain > -rng.exponential(size=log_u.shape), proposal, log_u))

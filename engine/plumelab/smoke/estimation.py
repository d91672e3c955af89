"""Estimating β and λ of an autologistic regression, α = Xβ, on any graph.

`design` is (nodes, predictors), or (observations, nodes, predictors); add a column of ones for an
intercept. `response` is (nodes,) or (observations, nodes): 1 where high, 0 where low, and NaN
where unknown. An unknown node, or one with a NaN predictor, is left out along with its edges.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, logsumexp, ndtr, ndtri

from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.mrf.autologistic import Autologistic, all_states
from plumelab.mrf.graph import Graph
from plumelab.mrf.variants import PLUS_MINUS, Variant

CENTRED_STARTS = 10
_BOOTSTRAP_VALUES = 2**18

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Estimate:
    """`parameters` is β followed by λ; `objective` is minus the log (pseudo)likelihood."""

    parameters: np.ndarray
    objective: float
    variant: Variant
    other_optima: tuple["Estimate", ...] = ()  # worse local optima that some start reached
    standard_errors: np.ndarray | None = None
    replicates: np.ndarray | None = field(default=None, repr=False)  # the bootstrap's estimates

    @property
    def coefficients(self) -> np.ndarray:
        return self.parameters[:-1]

    @property
    def coupling(self) -> float:
        return float(self.parameters[-1])

    def model(self, graph: Graph, design: ArrayLike) -> Autologistic:
        """The fitted distribution for one observation's (nodes, predictors) design."""
        unary = np.asarray(design, float) @ self.coefficients
        return Autologistic(graph, unary, self.coupling, self.variant)

    def intervals(self, level: float = 0.95) -> np.ndarray:
        """(parameters, 2): the bootstrap's percentiles if there is one, else Wald's."""
        tails = np.array([1 - level, 1 + level]) / 2
        if self.replicates is not None:
            return np.quantile(self.replicates, tails, axis=0).T
        return self.parameters[:, None] + self._errors()[:, None] * ndtri(tails)

    def p_values(self) -> np.ndarray:
        """Wald's two-sided test that each parameter is zero."""
        return 2 * ndtr(-np.abs(self.parameters / self._errors()))

    def _errors(self) -> np.ndarray:
        if self.standard_errors is None:
            raise PlumelabError("A pseudolikelihood fit has no errors until `bootstrap` adds them.")
        return self.standard_errors


def _observations(
    graph: Graph, design: ArrayLike, response: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """The design as (observations, nodes, predictors) and the response as (observations, nodes)."""
    design, response = np.asarray(design, float), np.atleast_2d(np.asarray(response, float))
    if response.shape[1:] != (graph.size,) or design.shape[:-1] not in (
        response.shape,
        (graph.size,),
    ):
        raise PlumelabError(
            f"For {graph.size} nodes, a design of shape {design.shape} and a response of shape "
            f"{response.shape} do not match."
        )
    classes = np.unique(response[~np.isnan(response)]).tolist()
    if classes != [0, 1]:
        raise PlumelabError(
            f"The response must hold both 0 (low) and 1 (high) and nothing else, not {classes[:5]}."
        )
    return np.broadcast_to(design, (*response.shape, design.shape[-1])), response


class _Pseudolikelihood:
    """All observations as one graph. Predictors are orthonormalised, so that one tolerance and
    one spread of starting points suit any units."""

    def __init__(
        self, graph: Graph, design: ArrayLike, response: ArrayLike, variant: Variant
    ) -> None:
        design, response = _observations(graph, design, response)
        known = (~np.isnan(response) & np.isfinite(design).all(axis=-1)).ravel()
        self.graph = Graph.union([graph] * len(response)).subgraph(known)
        self.design, self.variant = design.reshape(len(known), -1)[known], variant
        self.high = response.ravel()[known] > 0
        triangle = np.linalg.qr(self.design, mode="r") / np.sqrt(max(len(self.design), 1))
        sizes = np.linalg.norm(triangle, axis=0).clip(1e-300)
        if np.linalg.matrix_rank(triangle / sizes, tol=1e-9) < design.shape[-1]:
            raise PlumelabError("The predictors are linearly dependent; drop the redundant ones.")
        # Scaled parameters are in log odds, whatever the coding.
        self.scaling = np.zeros((len(triangle) + 1,) * 2)
        self.scaling[:-1, :-1] = triangle * 2 * variant.half_range
        self.scaling[-1, -1] = (2 * variant.half_range) ** 2
        self.columns = np.linalg.solve(triangle.T, self.design.T)

    def _objective(self, scaled: np.ndarray) -> tuple[float, np.ndarray]:
        variant, adjacency, spread = self.variant, self.graph.adjacency, 2 * self.variant.half_range
        linear, coupling = scaled[:-1] @ self.columns, scaled[-1]
        unary = linear / spread
        autocovariate = adjacency @ (variant.codes(self.high) - variant.centres(unary)) / spread
        logits = linear + coupling * autocovariate
        residuals = expit(logits) - self.high
        coupling_slope = residuals @ autocovariate
        if variant.is_centred:
            residuals -= (
                coupling / spread**2 * variant.centre_slopes(unary) * (adjacency @ residuals)
            )
        losses = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - logits * self.high
        return losses.mean(), np.append(self.columns @ residuals, coupling_slope) / len(logits)

    def descend(self, scaled: np.ndarray, coupled: bool = True) -> Estimate:
        def independent(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            value, slopes = self._objective(scaled)
            return value, np.append(slopes[:-1], 0)

        best = _minimum(self._objective if coupled else independent, scaled)
        objective = float(self._objective(best)[0] * len(self.high))
        return Estimate(np.linalg.solve(self.scaling, best), objective, self.variant)

    def logistic(self) -> Estimate:
        return self.descend(np.zeros(len(self.scaling)), coupled=False)


def _minimum(objective: Objective, start: np.ndarray) -> np.ndarray:
    options = {"gtol": 1e-8, "ftol": 1e-14, "maxcor": 30}
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x


def fit_logistic(design: ArrayLike, response: ArrayLike, variant: Variant = PLUS_MINUS) -> Estimate:
    """Independent nodes (λ = 0), in the variant's units: ±1 coding halves the usual β."""
    nodes = np.shape(response)[-1]
    return _Pseudolikelihood(Graph.from_edges(nodes, []), design, response, variant).logistic()


def fit_pseudolikelihood(
    graph: Graph,
    design: ArrayLike,
    response: ArrayLike,
    variant: Variant = PLUS_MINUS,
    *,
    start: ArrayLike | None = None,
    starts: int = CENTRED_STARTS,
    seed: int = 0,
) -> Estimate:
    """Estimate β and λ of `Autologistic(graph, design @ β, λ)` by maximising Π P(c_i | neighbours).

    Parameters
    ----------
    graph
        Which nodes are neighbours.
    design
        (nodes, predictors) or (observations, nodes, predictors). Add ones for an intercept.
    response
        (nodes,) or (observations, nodes): 1 where high, 0 where low, NaN where unknown.
    variant
        The coding and centring, which set the scale of β and λ.
    start
        β followed by λ, as the only starting point.
    starts, seed
        How many starting points a centred variant tries, and the seed of the random ones. It has
        several local optima, and the one nearest the logistic fit can be the worst.

    Returns
    -------
    Estimate
        Without standard errors, which `bootstrap` adds.
    """
    problem = _Pseudolikelihood(graph, design, response, variant)
    if start is not None:
        return problem.descend(problem.scaling @ np.asarray(start, float))
    if not variant.is_centred:
        return problem.descend(np.zeros(len(problem.scaling)))
    independent = problem.scaling @ problem.logistic().parameters
    first = problem.descend(independent)
    coupling = first.coupling * problem.scaling[-1, -1]
    # Optima differ in the class that μ favours, and in the sign of the covariates' effect.
    constant = problem.columns.mean(axis=1)
    effect = independent[:-1] - constant * (constant @ independent[:-1])
    points = [sign * effect + lean * constant for sign in (1, -1, 0) for lean in (-4, 4)]
    points += [-effect, *np.random.default_rng(seed).normal(0, 2, (starts, len(effect)))]
    others = (problem.descend(np.append(point, coupling)) for point in points[: starts - 1])
    optima: list[Estimate] = []
    for found in sorted([first, *others], key=lambda estimate: estimate.objective):
        if not optima or found.objective - optima[-1].objective > 1e-4:
            optima.append(found)
    return replace(optima[0], other_optima=tuple(optima[1:]))


def bootstrap(
    estimate: Estimate,
    graph: Graph,
    design: ArrayLike,
    response: ArrayLike,
    replicates: int = 500,
    *,
    gibbs_sweeps: int | None = None,
    seed: int = 0,
    monitor: Monitor = SILENT,
) -> Estimate:
    """Add errors and intervals to a pseudolikelihood fit, by refitting draws from it.

    Draws are perfect unless `gibbs_sweeps` is given. Each refit starts at the estimate, so a
    centred fit's intervals describe its own optimum.
    """
    if replicates < 2:
        raise PlumelabError("A bootstrap needs at least two replicates.")
    problem = _Pseudolikelihood(graph, design, response, estimate.variant)
    model, start = estimate.model(problem.graph, problem.design), estimate.parameters
    random, batch = np.random.default_rng(seed), max(2, _BOOTSTRAP_VALUES // problem.graph.size)
    refits: list[np.ndarray] = []
    while len(refits) < replicates:
        monitor.step("Bootstrapping", len(refits) / replicates)
        count, batch_seed = min(batch, replicates - len(refits)), int(random.integers(2**63))
        if gibbs_sweeps:
            draws = model.sample(count, gibbs_sweeps, batch_seed)
        else:
            draws = model.perfect_sample(count, batch_seed)
        for draw in draws:
            problem.high = draw
            refits.append(problem.descend(problem.scaling @ start).parameters)
    errors = np.std(refits, axis=0, ddof=1)
    return replace(estimate, standard_errors=errors, replicates=np.array(refits))


def fit_likelihood(
    graph: Graph, design: ArrayLike, response: ArrayLike, variant: Variant = PLUS_MINUS
) -> Estimate:
    """Exact maximum likelihood for a small graph, with errors from the inverse Hessian."""
    design, response = _observations(graph, design, response)
    if np.isnan(response).any() or not np.isfinite(design).all():
        raise PlumelabError("Exact likelihood needs every node known; use the pseudolikelihood.")
    adjacency = graph.adjacency.toarray()
    states, seen = variant.codes(all_states(graph.size)), variant.codes(response > 0)
    pairs, seen_pairs = (((codes @ adjacency) * codes).sum(axis=1) / 2 for codes in (states, seen))
    scaling = _Pseudolikelihood(graph, design, response, variant).scaling
    unscaling = np.linalg.inv(scaling)

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        *coefficients, coupling = unscaling @ scaled
        unary = design @ coefficients
        centres = variant.centres(unary) @ adjacency
        linear = unary - coupling * centres
        potentials = linear @ states.T + coupling * pairs
        log_partitions = logsumexp(potentials, axis=1)
        probabilities = np.exp(potentials - log_partitions[:, None])
        excess = probabilities @ states - seen
        by_unary = excess - coupling * variant.centre_slopes(unary) * (excess @ adjacency)
        by_coupling = (probabilities @ pairs - seen_pairs).sum() - (excess * centres).sum()
        slopes = np.append(np.einsum("on,onp->p", by_unary, design), by_coupling)
        value = log_partitions.sum() - (linear * seen).sum() - coupling * seen_pairs.sum()
        return value, slopes @ unscaling

    rough = fit_pseudolikelihood(graph, design, response, variant)
    starts = [np.zeros(len(scaling)), scaling @ rough.parameters]
    best = min((_minimum(objective, start) for start in starts), key=lambda x: objective(x)[0])
    hessian = approx_fprime(best, lambda scaled: objective(scaled)[1], 1e-6)
    covariance = unscaling @ np.linalg.pinv(hessian) @ unscaling.T
    errors = np.sqrt(np.abs(np.diag(covariance)))
    return Estimate(unscaling @ best, objective(best)[0], variant, standard_errors=errors)

"""The autologistic distribution of binary states on a graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from plumelab.core.errors import PlumelabError
from plumelab.mrf.chains import GraphSampler
from plumelab.mrf.cut import cut_graph
from plumelab.mrf.graph import Graph
from plumelab.mrf.grid import Couplings, GridSampler
from plumelab.mrf.variants import PLUS_MINUS, Variant

EXACT_NODES = 20
_MARGINAL_CHAINS = 4


def all_states(nodes: int) -> np.ndarray:
    """(2**nodes, nodes), true where high; the last node changes fastest, low first."""
    if nodes > EXACT_NODES:
        raise PlumelabError(f"Exact results need {EXACT_NODES} nodes or fewer, not {nodes:,}.")
    return np.indices((2,) * nodes, np.uint8).reshape(nodes, 2**nodes).T.astype(bool)


@dataclass(frozen=True, eq=False, init=False)
class Autologistic:
    """The distribution of binary codes c on a graph,

        log P(c) = c'α − c'Λμ + c'Λc / 2 − log Z,

    with Λ the symmetric matrix of couplings between neighbours and μ the variant's centring.
    States are boolean arrays, (..., nodes), true where high, whatever the coding.

    Parameters
    ----------
    graph
        Which nodes are neighbours.
    unary
        α, which is Xβ in a regression: (nodes,) or one number. At λ = 0 a node's log odds of
        being high are (high − low) α.
    coupling
        λ: (edges,), in the order of `graph.edges`, or one number. If positive, neighbours tend to
        agree. An uncentred neighbour that turns high adds (high − low)² λ to the log odds.
    variant
        The codes (low, high) and the centring; ±1 and uncentred by default.
    """

    graph: Graph
    unary: np.ndarray
    coupling: np.ndarray
    variant: Variant

    def __init__(
        self, graph: Graph, unary: ArrayLike, coupling: ArrayLike, variant: Variant = PLUS_MINUS
    ) -> None:
        unary, coupling = np.asarray(unary, float).ravel(), np.asarray(coupling, float).ravel()
        if unary.size not in (1, graph.size) or coupling.size not in (1, len(graph.edges)):
            raise PlumelabError(
                f"The graph has {graph.size} nodes and {len(graph.edges)} edges, but there are "
                f"{unary.size} unary terms and {coupling.size} couplings."
            )
        if not (np.isfinite(unary).all() and np.isfinite(coupling).all()):
            raise PlumelabError("Unary terms and couplings must be finite; use Graph.subgraph.")
        vars(self).update(
            graph=graph,
            unary=np.broadcast_to(unary, graph.size),
            coupling=np.broadcast_to(coupling, len(graph.edges)),
            variant=variant,
        )

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        return self.graph.weighted(self.coupling)

    @cached_property
    def _field(self) -> np.ndarray:
        """The field h of the equivalent ±1 model."""
        offsets = self.variant.middle - self.variant.centres(self.unary)
        return self.variant.half_range * (self.unary + self._matrix @ offsets)

    def converted(self, variant: Variant) -> "Autologistic":
        """The same distribution in another variant (Wolters and Dean's Theorem 1).

        The new unary terms are not in general linear in any covariates (their Theorem 2). A
        centred variant may have several solutions; this returns one.
        """
        from scipy.optimize import minimize

        scale = self.variant.half_range / variant.half_range
        matrix, target = self._matrix * scale**2, self._field / variant.half_range

        def solved(unary: np.ndarray) -> np.ndarray:
            return target - matrix @ (variant.middle - variant.centres(unary))

        def free_energy(unary: np.ndarray) -> tuple[float, np.ndarray]:
            # α = solved(α) is a mean-field equation, so it holds at any minimum of this.
            means = variant.centres(unary) - variant.middle
            log_sums = np.logaddexp(variant.half_range * unary, -variant.half_range * unary)
            energy = means @ (unary - (target + solved(unary)) / 2) - log_sums.sum()
            return energy, (unary - solved(unary)) * variant.centre_slopes(unary)

        unary = solved(target)
        if variant.is_centred:
            unary = minimize(free_energy, unary, jac=True, method="L-BFGS-B", tol=1e-12).x
            # Damping keeps the fixed-point iteration stable when couplings are negative.
            damping = 1 + variant.half_range**2 * np.max(-matrix.minimum(0).sum(axis=1), initial=0)
            for _ in range(100_000):
                step = solved(unary) - unary
                if np.abs(step).max(initial=0) < 1e-11 * (1 + np.abs(unary).max(initial=0)):
                    break
                unary = unary + step / (1 + damping)
        return Autologistic(self.graph, unary, self.coupling * scale**2, variant)

    def negpotential(self, states: ArrayLike) -> np.ndarray:
        """log P + log Z."""
        codes = self.variant.codes(np.asarray(states, bool))
        linear = self.unary - self._matrix @ self.variant.centres(self.unary)
        return codes @ linear + (codes * (codes @ self._matrix)).sum(axis=-1) / 2

    def conditionals(self, states: ArrayLike) -> np.ndarray:
        """P(high | all other nodes) at each node."""
        centred = self.variant.codes(np.asarray(states, bool)) - self.variant.centres(self.unary)
        return expit(2 * self.variant.half_range * (self.unary + centred @ self._matrix))

    @cached_property
    def _negpotentials(self) -> np.ndarray:
        parts = np.array_split(all_states(self.graph.size), 1 + 2**self.graph.size // 2**14)
        return np.concatenate([self.negpotential(part) for part in parts])

    def log_partition(self) -> float:
        """log Z, by enumeration."""
        return float(logsumexp(self._negpotentials))

    def probabilities(self) -> np.ndarray:
        """The exact probability of each row of `all_states`."""
        return softmax(self._negpotentials)

    def most_probable(self) -> np.ndarray:
        """The exact mode: by a graph cut, or by enumeration where a coupling is negative."""
        if (self.coupling < 0).any() and self.graph.size <= EXACT_NODES:
            return all_states(self.graph.size)[self._negpotentials.argmax()]
        couplings = self.coupling * self.variant.half_range**2
        return cut_graph(self._field, self.graph.edges, couplings)

    def marginals(self, sweeps: int | None = None, seed: int = 0) -> np.ndarray:
        """P(high) at each node: exact for a small graph unless `sweeps` is given, else by Gibbs
        from the mode at λ = 0 (1,000 sweeps by default, after a fifth as many of warm-up)."""
        if sweeps is None and self.graph.size <= EXACT_NODES:
            return np.einsum("s,sn->n", self.probabilities(), all_states(self.graph.size))
        sweeps, random = sweeps or 1000, np.random.default_rng(seed)
        if self.graph.shape:
            chain = self._grid_sampler(self.graph.shape)
            chain.advance(sweeps // 5, random)
            return chain.marginals(sweeps, random).ravel().astype(float)
        states, _ = self._sampler.advance(self._starts(_MARGINAL_CHAINS), sweeps // 5, random)
        return self._sampler.advance(states, sweeps, random)[1].mean(axis=0)

    def sample(self, draws: int = 1, sweeps: int = 200, seed: int = 0) -> np.ndarray:
        """(draws, nodes): the ends of separate Gibbs chains from the mode at λ = 0."""
        random = np.random.default_rng(seed)
        if not self.graph.shape or self.graph.size < 1024:
            return self._sampler.advance(self._starts(draws), sweeps, random)[0]
        states = np.empty((draws, self.graph.size), bool)
        for state in states:
            chain = self._grid_sampler(self.graph.shape)
            chain.advance(sweeps, random)
            state[:] = chain.state().ravel()
        return states

    def perfect_sample(self, draws: int = 1, seed: int = 0) -> np.ndarray:
        """(draws, nodes) exact draws, by coupling from the past."""
        return self._sampler.perfect(draws, np.random.default_rng(seed))

    def _starts(self, chains: int) -> np.ndarray:
        return np.tile(self.unary > 0, (chains, 1))

    @cached_property
    def _sampler(self) -> GraphSampler:
        return GraphSampler(self._field, self._matrix * self.variant.half_range**2)

    def _grid_sampler(self, shape: tuple[int, int]) -> GridSampler:
        rows, cols = shape
        weights = self.coupling * self.variant.half_range**2
        across, down = np.split(weights, [rows * (cols - 1)])
        couplings = Couplings(across.reshape(rows, cols - 1), down.reshape(rows - 1, cols))
        if weights.size and not np.ptp(weights):
            couplings = Couplings(weights[0], weights[0])
        return GridSampler(self._field.reshape(shape), couplings, self.unary.reshape(shape) > 0)

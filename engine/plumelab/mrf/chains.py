"""Gibbs and perfect sampling of the Ising model on any graph, one chain to a thread."""

import numpy as np
from scipy import sparse

from plumelab.core.compiled import kernel, parallel_kernel, prange
from plumelab.core.compiled.scalar import exp32, f32, uniform32
from plumelab.core.errors import PlumelabError

_KEY_STEP = np.uint64(0x9E3779B97F4A7C15)
# A chain whose bounds have not met after this many node updates is given up.
_MOST_UPDATES = 2**29


@kernel
def _run_chain(
    key: np.uint64,
    sweeps: int,
    field: np.ndarray,
    links: tuple[np.ndarray, np.ndarray, np.ndarray],
    lower: np.ndarray,
    upper: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Carry bounds on every chain that lies between them; equal bounds are one Gibbs chain.

    Time counts down to 1, so a longer run ends on the same random numbers as a shorter one.
    """
    starts, neighbours, weights = links
    for time in range(sweeps, 0, -1):
        sweep_key = key + np.uint64(time) * _KEY_STEP
        for node in range(len(field)):
            least = most = field[node]
            for link in range(starts[node], starts[node + 1]):
                one = weights[link] * f32(lower[neighbours[link]])
                other = weights[link] * f32(upper[neighbours[link]])
                least += min(one, other)
                most += max(one, other)
            draw = uniform32(sweep_key, node)
            probability = f32(1) / (f32(1) + exp32(f32(-2) * least))
            lower[node] = 1 if draw < probability else -1
            upper[node] = lower[node]
            if most != least:
                upper[node] = 1 if draw < f32(1) / (f32(1) + exp32(f32(-2) * most)) else -1
            totals[node] += probability


@parallel_kernel
def _run_chains(
    keys: np.ndarray,
    sweeps: int,
    field: np.ndarray,
    links: tuple[np.ndarray, np.ndarray, np.ndarray],
    lower: np.ndarray,
    upper: np.ndarray,
    totals: np.ndarray,
) -> None:
    for chain in prange(len(keys)):
        _run_chain(keys[chain], sweeps, field, links, lower[chain], upper[chain], totals[chain])


class GraphSampler:
    """Chains for P(s) ∝ exp(h's + s'Js / 2), given the field h and the symmetric matrix J."""

    def __init__(self, field: np.ndarray, coupling: sparse.csr_array) -> None:
        self._field = field.astype(np.float32)
        self._links = (
            coupling.indptr.astype(np.uint64),
            coupling.indices.astype(np.uint64),
            coupling.data.astype(np.float32),
        )

    def _run(
        self, keys: np.ndarray, sweeps: int, lower: np.ndarray, upper: np.ndarray
    ) -> np.ndarray:
        totals = np.zeros(lower.shape)
        _run_chains(keys, sweeps, self._field, self._links, lower, upper, totals)
        return totals

    def advance(
        self, states: np.ndarray, sweeps: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """From (chains, nodes) states, true where high: new states and mean conditional P(high)."""
        spins = np.ascontiguousarray(np.where(states, 1, -1), np.int8)
        keys = random.integers(2**64, size=len(spins), dtype=np.uint64)
        totals = self._run(keys, sweeps, spins, spins.copy())
        return spins > 0, totals / max(sweeps, 1)

    def perfect(self, draws: int, random: np.random.Generator) -> np.ndarray:
        """Exact draws by coupling from the past; bounding chains allow either sign of J."""
        keys = random.integers(2**64, size=draws, dtype=np.uint64)
        states = np.empty((draws, len(self._field)), bool)
        waiting, sweeps = np.arange(draws), 16
        while waiting.size:
            if sweeps * max(len(self._field), 256) > _MOST_UPDATES:
                raise PlumelabError(
                    f"Perfect sampling did not finish within {sweeps // 2:,} sweeps: the coupling "
                    "is too strong for it. Use Gibbs sampling."
                )
            # Long runs go a few at a time, so that a hopeless model is refused after one batch.
            batch = waiting[: max(2, 2**24 // (sweeps * max(len(self._field), 1)))]
            upper = np.ones((len(batch), len(self._field)), np.int8)
            lower = -upper
            self._run(keys[batch], sweeps, lower, upper)
            met = (lower == upper).all(axis=1)
            states[batch[met]] = upper[met] > 0
            waiting = np.concatenate([batch[~met], waiting[len(batch) :]])
            if met.mean() <= 0.5:
                sweeps *= 2
        return states

"""Several Gibbs chains, advanced together. Threads synchronise once in a round of sweeps."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from plumelab.core.errors import CannotResume, PlumelabError
from plumelab.core.threads import Job, Team
from plumelab.methods.bayesian.evidence.conditional import ConditionalOdds
from plumelab.methods.bayesian.priors.spatial import (
    KEYS,
    PERIOD,
    TUNING,
    FieldPrior,
    IndicatorPrior,
)
from plumelab.methods.bayesian.sampling.chain import Chain
from plumelab.methods.bayesian.sampling.counts import PosteriorCounts
from plumelab.model.findings import area_trace
from plumelab.model.settings import Settings
from plumelab.scoring.similarity import cosines

PriorFactory = Callable[[np.ndarray, np.random.Generator], IndicatorPrior]
"""From the chains' starting maps, bool (chains, M, rows, cols)."""

LOG_LIKELIHOOD = "log likelihood"
_ROUND_VALUES = 6_000_000  # chains × pixels × chemicals × sweeps; more would slow live views
_SWAP_INTERVAL = 9  # sweeps; the average pair of chemicals is tried no more often
_MOST_BYTES = 1.75 * 2**30


def _bytes_needed(pixels: int, chemicals: int, chains: int) -> int:
    return pixels * (chemicals * (5 * chains + 28) + 28 * chains + 200)


def fits(pixels: int, chemicals: int, chains: int) -> bool:
    return _bytes_needed(pixels, chemicals, chains) <= _MOST_BYTES


def check_size(pixels: int, chemicals: int, chains: int) -> None:
    if not fits(pixels, chemicals, chains):
        needed = _bytes_needed(pixels, chemicals, chains)
        raise PlumelabError(
            f"Sampling {pixels:,} pixels for {chemicals} chemicals in {chains} chains needs "
            f"{needed / 2**30:.1f} GiB, past the limit of {_MOST_BYTES / 2**30:g} GiB. "
            "Choose a region or fewer chemicals."
        )


class Sampler:
    """Of the M chemicals in `names`, at the (rows, cols) pixels that are `active`.

    The whitened `signatures`, (bands, M), only say which chemicals to try exchanging.
    """

    def __init__(
        self,
        evidence: ConditionalOdds,
        prior: PriorFactory,
        names: list[str],
        signatures: np.ndarray,
        active: np.ndarray,
        settings: Settings,
    ) -> None:
        chains, count, require_gas = settings.chains, len(names), settings.require_gas
        self._names = names
        alike = np.abs(cosines(signatures))
        self._log_similarity = np.where(np.tri(count, k=-1), 2 * np.log(alike + 0.1), -np.inf)
        self._rng = np.random.default_rng(settings.seed)
        # Most runs have few chemicals, and then a byte a pixel keeps a chain in the cache.
        self._mixtures = np.zeros((chains, active.size), np.uint8 if count <= 8 else np.uint64)
        self._log_likelihood = np.zeros(chains)
        self._areas = np.zeros((count, chains))
        parts = zip(self._mixtures, self._areas.T, self._log_likelihood[:, None], strict=True)
        self._chains = [
            Chain(number, evidence, active, require_gas, *part) for number, part in enumerate(parts)
        ]
        self._team = Team()
        # Dispersed starts: each chain needs higher log odds to include a chemical than the last.
        needed = np.log(count) + np.linspace(0, 4, chains)
        start = np.zeros((chains, count, *active.shape), bool)
        self._team.run(list(map(partial, (chain.start for chain in self._chains), needed, start)))
        self._prior = prior(start, self._rng)
        self._field = self._prior if isinstance(self._prior, FieldPrior) else None
        self.counts = PosteriorCounts(count, active.size, self._mixtures.dtype, self._team)
        self.sweeps = 0
        symbols = self._prior.hyperparameters(0)
        own = (f"{symbol}: {name}" for symbol in symbols for name in self._names)
        self._trace_names = ["log posterior", *self.monitored, *own]

    @property
    def monitored(self) -> list[str]:
        """The traces that the data identify. An absent chemical's α, for one, only wanders."""
        return [LOG_LIKELIHOOD, *map(area_trace, self._names)]

    def advance(self, most: int) -> dict[str, np.ndarray]:
        """Sweep at least once and at `most` so often, and return each trace's (chains, sweeps).

        Short sweeps go several to a round, since threads lose time whenever they meet. The draws
        do not depend on how sweeps are grouped.
        """
        chains, count, first = len(self._chains), len(self._names), self.sweeps + 1
        most = min(most, PERIOD - self.sweeps % PERIOD)
        sweeps = max(min(most, _ROUND_VALUES // (self._mixtures.size * count)), 1)
        mixtures = np.empty((sweeps, *self._mixtures.shape), self._mixtures.dtype)
        traces = np.empty((len(self._trace_names), chains, sweeps))
        series: list[list[Job]] = [[] for _ in self._chains]
        for index in range(sweeps):
            pairs = self._pairs(first + index) if self._field else []
            keys = self._rng.integers(2**64, size=(chains, count, KEYS + 1), dtype=np.uint64)
            for number, chain in enumerate(self._chains):
                series[number] += self._steps(chain, pairs, keys[number], first + index)
                outputs = mixtures[index, number], traces[:, number, index]
                series[number].append(partial(chain.record, self._prior, *outputs))
        self._team.run(self.counts.take_jobs(), series)
        self.counts.add(mixtures, first)
        self.sweeps += sweeps
        if self._field and self.sweeps % PERIOD == 0:
            self._field.adapt(self.sweeps)
        return dict(zip(self._trace_names, traces, strict=True))

    def _steps(
        self, chain: Chain, pairs: list[list[int]], keys: np.ndarray, sweep: int
    ) -> Iterator[Job]:
        if self._field:
            for (first, second), key in zip(pairs, keys[:, KEYS], strict=False):
                yield partial(chain.swap, self._field, first, second, key)
        for chemical, own in enumerate(keys):
            yield partial(chain.update, self._prior, chemical, own[:KEYS], sweep)

    def state(self) -> dict[str, np.ndarray]:
        generator = json.dumps(self._rng.bit_generator.state).encode()
        return {
            **self._arrays(),
            "sweeps": np.array([self.sweeps]),
            "generator": np.frombuffer(generator, "u1"),
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, array in self._arrays().items():
            if name not in state and name.startswith(TUNING):
                continue
            if name not in state or state[name].shape != array.shape:
                raise CannotResume("Cannot resume: the saved sampler does not match this run.")
            array[...] = state[name]
        self.sweeps = int(state["sweeps"][0])
        self._rng.bit_generator.state = json.loads(state["generator"].tobytes())

    def _arrays(self) -> dict[str, np.ndarray]:
        own = {"mixtures": self._mixtures, "likelihood": self._log_likelihood, "areas": self._areas}
        return own | self._prior.state | self.counts.state()

    def _pairs(self, sweep: int) -> list[list[int]]:
        """A few pairs of chemicals, drawn mostly from the look-alikes."""
        scores = self._log_similarity + self._rng.gumbel(size=self._log_similarity.shape)
        rate = min((len(self._names) + 1) // 3, math.comb(len(self._names), 2) / _SWAP_INTERVAL)
        count = int(rate * sweep) - int(rate * (sweep - 1))
        best = np.argsort(-scores, axis=None)[:count]
        return np.transpose(np.unravel_index(best, scores.shape)).tolist()

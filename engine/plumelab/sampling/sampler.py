"""Gibbs chains in step: the evidence gives one chemical's odds, and the prior redraws it."""

import json
from collections.abc import Callable

import numpy as np

from plumelab.compiled import parallel_kernel, prange
from plumelab.errors import PlumelabError
from plumelab.evidence.conditional import ConditionalOdds
from plumelab.evidence.zellner_siow import IMPOSSIBLE
from plumelab.priors.spatial import IndicatorPrior, SwappingPrior
from plumelab.runs.problem import Problem
from plumelab.sampling.tally import Tally

PriorType = Callable[[np.ndarray, Problem, np.ndarray, np.random.Generator], IndicatorPrior]

LOG_LIKELIHOOD = "log likelihood"
_MOST_BYTES = 1.75 * 2**30
_LARGEST_START = 6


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
    def __init__(self, problem: Problem, evidence: ConditionalOdds, prior_type: PriorType) -> None:
        chains, count = problem.settings.chains, len(evidence.chemicals)
        self._evidence, self._require_gas = evidence, problem.settings.require_gas
        self._active = problem.active.ravel()
        self._names = [problem.chemicals[index] for index in evidence.chemicals]
        directions = problem.whitened_signatures[:, evidence.chemicals]
        directions = directions / np.linalg.norm(directions, axis=0)
        cosines = np.abs(directions.T @ directions)
        self._likeness = np.where(np.tri(count, k=-1), 2 * np.log(cosines + 0.1), -np.inf)
        self._rng = np.random.default_rng(problem.settings.seed)
        self._mixtures = np.zeros((chains, self._active.size), np.uint64)
        self._log_likelihood = np.zeros(chains)
        self._areas = np.zeros((count, chains))
        self._odds = np.empty((chains, *problem.active.shape), np.float32)
        self._present = np.empty(self._odds.shape, bool)
        self._prior = prior_type(self._start(), problem, evidence.chemicals, self._rng)
        self.tally = Tally(count, self._active.size)
        self.sweeps = 0

    @property
    def monitored(self) -> list[str]:
        """The traces that the data identify. An absent chemical's α, for one, only wanders."""
        return [LOG_LIKELIHOOD, *(f"area: {name}" for name in self._names)]

    def sweep(self) -> dict[str, np.ndarray]:
        """Redraw everything once, and return each trace's value in each chain."""
        if isinstance(self._prior, SwappingPrior):
            for first, second in self._pairs():
                self._swap(self._prior, first, second)
        for chemical in range(len(self._names)):
            self._weigh(chemical, self._require_gas)
            self._prior.update(chemical, self._odds, self._present, self._rng)
            self._assign(chemical)
        self.sweeps += 1
        self.tally.add(self._mixtures, self.sweeps)
        row = {"log posterior": self._log_likelihood + self._prior.log_density()}
        row |= zip(self.monitored, [self._log_likelihood, *self._areas], strict=True)
        for symbol, values in self._prior.hyperparameters().items():
            row |= zip((f"{symbol}: {name}" for name in self._names), values.T, strict=True)
        return {name: values.copy() for name, values in row.items()}

    def state(self) -> dict[str, np.ndarray]:
        generator = json.dumps(self._rng.bit_generator.state).encode()
        return {
            **self._arrays(),
            "sweeps": np.array([self.sweeps]),
            "generator": np.frombuffer(generator, "u1"),
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, array in self._arrays().items():
            if name not in state or state[name].shape != array.shape:
                raise PlumelabError("Cannot resume: the saved sampler does not match this run.")
            array[...] = state[name]
        self.sweeps = int(state["sweeps"][0])
        self._rng.bit_generator.state = json.loads(state["generator"].tobytes())

    def _arrays(self) -> dict[str, np.ndarray]:
        own = {"mixtures": self._mixtures, "likelihood": self._log_likelihood, "areas": self._areas}
        return own | self._prior.state | self.tally.state

    def _pairs(self) -> list[list[int]]:
        """A few pairs of chemicals, drawn mostly from the look-alikes."""
        scores = self._likeness + self._rng.gumbel(size=self._likeness.shape)
        count = (len(self._names) + 1) // 3
        best = np.argsort(-scores, axis=None)[:count]
        return np.transpose(np.unravel_index(best, scores.shape)).tolist()

    def _swap(self, prior: SwappingPrior, first: int, second: int) -> None:
        neither = self._mixtures & ~np.uint64(1 << first | 1 << second)
        self._weigh(second, given=neither)
        against = self._odds.copy()
        self._weigh(first, given=neither)
        self._odds -= against
        present = prior.swap(first, second, self._odds, self._rng)
        for chemical, where in zip((first, second), present, strict=True):
            self._present[...] = where
            self._assign(chemical)
            self._odds[...] = 0  # the whole change in likelihood is counted with the first

    def _weigh(
        self, chemical: int, require_gas: bool = False, given: np.ndarray | None = None
    ) -> None:
        odds, present = (each.reshape(self._mixtures.shape) for each in (self._odds, self._present))
        self._evidence.log_odds(chemical, self._mixtures if given is None else given, odds)
        _unpack(self._mixtures, np.uint64(1 << chemical), self._active, require_gas, odds, present)

    def _assign(self, chemical: int) -> None:
        odds, present = (each.reshape(self._mixtures.shape) for each in (self._odds, self._present))
        bit, areas = np.uint64(1 << chemical), self._areas[chemical]
        _pack(self._mixtures, bit, self._active, odds, present, self._log_likelihood, areas)

    def _start(self) -> np.ndarray:
        """Forward selection at each pixel, from eager in the first chain to wary in the last."""
        chains, count = len(self._mixtures), len(self._names)
        needed = np.log(count) + np.linspace(0, 4, chains, dtype=np.float32)[:, None, None]
        start = np.zeros((chains, count, *self._odds.shape[1:]), bool)
        for step in range(min(count, _LARGEST_START)):
            forced = self._require_gas and step == 0
            best = np.broadcast_to(-np.inf if forced else needed, self._odds.shape).astype("f4")
            choice = np.full(best.shape, -1, np.int8)
            for chemical in range(count):
                self._weigh(chemical)
                better = (self._odds > best) & ~self._present & self._active.reshape(best.shape[1:])
                best[better], choice[better] = self._odds[better], chemical
            for chemical in np.flatnonzero(np.bincount(choice[choice >= 0])).tolist():
                self._weigh(chemical)
                self._present |= choice == chemical
                self._assign(chemical)
                start[:, chemical] = self._present
        return start


@parallel_kernel
def _unpack(
    mixtures: np.ndarray,
    bit: np.uint64,
    active: np.ndarray,
    require_gas: bool,
    odds: np.ndarray,
    present: np.ndarray,
) -> None:
    for chain in prange(len(mixtures)):
        codes, weights, here = mixtures[chain], odds[chain], present[chain]
        for pixel in range(len(active)):
            last_gas = require_gas & (codes[pixel] & ~bit == 0)
            weight = np.float32(-IMPOSSIBLE) if last_gas else weights[pixel]
            weights[pixel] = weight if active[pixel] else np.float32(0)
            here[pixel] = codes[pixel] & bit != 0


@parallel_kernel
def _pack(
    mixtures: np.ndarray,
    bit: np.uint64,
    active: np.ndarray,
    odds: np.ndarray,
    present: np.ndarray,
    log_likelihood: np.ndarray,
    areas: np.ndarray,
) -> None:
    for chain in prange(len(mixtures)):
        codes, weights, here = mixtures[chain], odds[chain], present[chain]
        gain, area = 0.0, 0
        for pixel in range(len(active)):
            change = np.int32(here[pixel]) - np.int32(codes[pixel] & bit != 0)
            gain += np.float32(change) * weights[pixel]
            area += here[pixel] & active[pixel]
            codes[pixel] = codes[pixel] | bit if here[pixel] else codes[pixel] & ~bit
        log_likelihood[chain] += gain
        areas[chain] = area

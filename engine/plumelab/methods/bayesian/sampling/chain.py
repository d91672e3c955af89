"""One Gibbs chain: the evidence gives one chemical's odds, and the prior redraws it."""

from functools import partial

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.threads import share
from plumelab.methods.bayesian.evidence.conditional import ConditionalOdds
from plumelab.methods.bayesian.evidence.zellner_siow import IMPOSSIBLE
from plumelab.methods.bayesian.priors.spatial import FieldPrior, IndicatorPrior

_LARGEST_START = 6
_SPAN = 2**17  # pixels, which an idle thread may take


class Chain:
    """It touches only its own part of the sampler's arrays, so each can have a thread.

    `mixtures` is (pixels,), `areas` (chemicals,) and `log_likelihood` (1,); all change in place.
    """

    def __init__(
        self,
        number: int,
        evidence: ConditionalOdds,
        active: np.ndarray,
        require_gas: bool,
        mixtures: np.ndarray,
        areas: np.ndarray,
        log_likelihood: np.ndarray,
    ) -> None:
        self._number, self._evidence, self._require_gas = number, evidence, require_gas
        self._mixtures, self._areas, self._log_likelihood = mixtures, areas, log_likelihood
        self._active, self._shape = active.ravel(), active.shape
        self._bit = mixtures.dtype.type
        self._odds = np.empty(active.size, np.float32)
        self._present = np.empty(active.size, bool)
        self._spans = [slice(first, first + _SPAN) for first in range(0, active.size, _SPAN)]

    def start(self, needed: float, out: np.ndarray) -> None:
        """Forward selection at each pixel, of chemicals whose log odds pass `needed`.

        Where each was put is written to `out`, (chemicals, rows, cols).
        """
        for step in range(min(len(self._areas), _LARGEST_START)):
            forced = self._require_gas and step == 0
            best = np.full(self._odds.shape, -np.inf if forced else needed, np.float32)
            choice = np.full(best.shape, -1, np.int8)
            for chemical in range(len(self._areas)):
                self._conditional_odds(chemical, self._mixtures)
                better = np.flatnonzero((self._odds > best) & ~self._present & self._active)
                best[better], choice[better] = self._odds[better], chemical
            for chemical in np.flatnonzero(np.bincount(choice[choice >= 0])).tolist():
                self._conditional_odds(chemical, self._mixtures)
                self._present |= choice == chemical
                self._assign(chemical)
                out[chemical] = self._present.reshape(self._shape)

    def update(self, prior: IndicatorPrior, chemical: int, keys: np.ndarray, sweep: int) -> None:
        self._conditional_odds(chemical, self._mixtures, self._require_gas)
        odds, present = self._odds.reshape(self._shape), self._present.reshape(self._shape)
        prior.update(self._number, chemical, odds, present, keys, sweep)
        self._assign(chemical)

    def swap(self, prior: FieldPrior, first: int, second: int, key: np.uint64) -> None:
        neither = self._mixtures & ~self._bit(1 << first | 1 << second)
        self._conditional_odds(second, neither)
        against = self._odds.copy()
        self._conditional_odds(first, neither)
        self._odds -= against
        present = prior.swap(self._number, first, second, self._odds.reshape(self._shape), key)
        for chemical, where in zip((first, second), present, strict=True):
            self._present[...] = where.ravel()
            self._assign(chemical)
            self._odds[...] = 0  # the whole change in likelihood is counted with the first

    def record(self, prior: IndicatorPrior, mixtures: np.ndarray, traces: np.ndarray) -> None:
        """Write down the mixtures, and the traces in the order that `Sampler` names them."""
        mixtures[...] = self._mixtures
        posterior = self._log_likelihood + prior.log_density(self._number)
        hyperparameters = prior.hyperparameters(self._number).values()
        traces[...] = np.concatenate(
            [posterior, self._log_likelihood, self._areas, *hyperparameters]
        )

    def _conditional_odds(
        self, chemical: int, given: np.ndarray, require_gas: bool = False
    ) -> None:
        bit = self._bit(1 << chemical)

        def fill(span: slice) -> None:
            self._evidence.log_odds(chemical, given[span], self._odds[span], span.start)
            _unpack(*self._part(span), bit, require_gas)

        share([partial(fill, span) for span in self._spans])

    def _assign(self, chemical: int) -> None:
        bit, totals = self._bit(1 << chemical), np.empty((len(self._spans), 2))
        parts = zip(map(self._part, self._spans), totals, strict=True)
        share([partial(_pack, *part, bit, total) for part, total in parts])
        gain, area = totals.sum(0)
        self._log_likelihood[0] += gain
        self._areas[chemical] = area

    def _part(self, span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self._mixtures[span], self._active[span], self._odds[span], self._present[span]


@kernel
def _unpack(
    mixtures: np.ndarray,
    active: np.ndarray,
    odds: np.ndarray,
    present: np.ndarray,
    bit: np.unsignedinteger,
    require_gas: bool,
) -> None:
    for pixel in range(len(active)):
        last_gas = require_gas & (mixtures[pixel] & ~bit == 0)
        weight = np.float32(-IMPOSSIBLE) if last_gas else odds[pixel]
        odds[pixel] = weight if active[pixel] else np.float32(0)
        present[pixel] = mixtures[pixel] & bit != 0


@kernel
def _pack(
    mixtures: np.ndarray,
    active: np.ndarray,
    odds: np.ndarray,
    present: np.ndarray,
    bit: np.unsignedinteger,
    totals: np.ndarray,
) -> None:
    """Fill `totals` with the gain in log likelihood, and the chemical's area."""
    gain, area = 0.0, 0
    for pixel in range(len(active)):
        change = np.int32(present[pixel]) - np.int32(mixtures[pixel] & bit != 0)
        gain += np.float32(change) * odds[pixel]
        area += present[pixel] & active[pixel]
        mixtures[pixel] = mixtures[pixel] | bit if present[pixel] else mixtures[pixel] & ~bit
    totals[0], totals[1] = gain, area

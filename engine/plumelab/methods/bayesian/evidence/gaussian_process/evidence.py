"""Every mixture's Gaussian-process Bayes factor at every pixel."""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import comb

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import thread_map
from plumelab.methods.bayesian.evidence.gaussian_process.kappa import (
    mean_evidence,
    prior_nodes,
    trial_nodes,
)
from plumelab.methods.bayesian.evidence.gaussian_process.likelihood import (
    GaussianProcess,
    PixelRuns,
)
from plumelab.methods.bayesian.evidence.table import mixture_bits
from plumelab.model.cube import row_blocks

MOST_FACTORS = 2**27  # pixels × mixtures
_USUAL_SHORTLIST, _LONGEST_SHORTLIST = 8, 10  # the longer while it gives under a quarter of that
_BLOCK_PIXELS, _BLOCK_FACTORS = 50_000, 2**25  # each block repeats the eigendecompositions
_ROUGH_SHARE = 0.3  # of the work, for the progress bar
# In nats below a pixel's best mixture. The error of a rough estimate grows with the signal.
_MARGIN, _MARGIN_PER_NAT = 7.0, 0.3

_TRIAL_PIXELS, _TRIAL_NODES, _TRIAL_GASES = 400, 8, 3
_SURVEYED_PIXELS = 100_000


def most_chemicals(pixels: int, bands: int, candidates: int, want_all: bool) -> int:
    """How many of the candidates to weigh. A job past `MOST_FACTORS` is refused."""
    affordable = int(np.log2(MOST_FACTORS / 4 / max(pixels, 1)))
    size = _LONGEST_SHORTLIST if want_all else max(affordable, _USUAL_SHORTLIST)
    size = min(size, _LONGEST_SHORTLIST, candidates, max(bands // 2, 1))
    if pixels << size > MOST_FACTORS:
        raise PlumelabError(
            f"{pixels:,} pixels × {1 << size} mixtures is past the Gaussian process's limit of "
            f"{MOST_FACTORS:,}. Choose fewer chemicals, or a region such as a first pass finds."
        )
    return size


def _plausible(table: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """Which of (mixtures, pixels) rough log Bayes factors could matter to the posterior."""
    posterior = table + log_prior[:, None].astype(np.float32)
    return posterior > posterior.max(0) - _MARGIN - _MARGIN_PER_NAT * table.max(0)


class GaussianProcessEvidence:
    """A `MixtureEvidence`, from S, (bands, M), and the symmetric `whitening` Σ^(−1/2).

    `read` gives the whitened (n, bands) pixels that are `active`, (rows, cols), in some rows.
    `percent` is κ's prior mean; None chooses it, and records that in `chosen` and `curves`.
    Given the `log_prior` of a mixture of each size, improbable mixtures keep a rough estimate.
    `elsewhere` gives another evidence's block, to stand at the pixels that are not active.
    """

    def __init__(
        self,
        signatures: np.ndarray,
        whitening: np.ndarray,
        active: np.ndarray,
        read: Callable[[slice], np.ndarray],
        percent: float | None,
        log_prior: np.ndarray | None = None,
        monitor: Monitor = SILENT,
        elsewhere: Callable[[slice], np.ndarray] | None = None,
    ) -> None:
        self.count = signatures.shape[1]
        self._active, self._read, self._monitor = active, read, monitor
        self._log_prior, self._elsewhere = log_prior, elsewhere
        self.watch: Callable[[slice, np.ndarray], None] = lambda span, table: None
        """Given each block once it is roughly known. It is then refined in place."""
        self._model = GaussianProcess(signatures, whitening)
        self.curves: dict[str, Curve] = {}
        self.chosen: dict[str, float] = {}
        if percent is None:
            percent = self.chosen["nonlinearity κ, %"] = self._choose_percent()
        self._kappa = prior_nodes(percent / 100)
        # Fibonacci numbers make the most even lattices. With κ = 0, ψ has no effect.
        self._nodes = 1 if percent == 0 else 21 if self.count <= 4 else 13

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each is first estimated from a single node of ψ, and then refined from them all."""
        rows, cols = self._active.shape
        mixtures = 1 << self.count
        for block in row_blocks(rows, cols, min(_BLOCK_PIXELS, _BLOCK_FACTORS // mixtures)):
            span = slice(block.start * cols, block.stop * cols)
            shape = mixtures, span.stop - span.start
            table = self._elsewhere(span) if self._elsewhere else np.zeros(shape, np.float32)
            if (inside := np.flatnonzero(self._active[block])).size:
                for share in self._fill(table, inside, self._read(block), span):
                    done = block.start + (block.stop - block.start) * share
                    self._monitor.step("Weighing nonlinear mixtures", done / rows)
            yield span, table

    def _fill(
        self, table: np.ndarray, inside: np.ndarray, whitened: np.ndarray, span: slice
    ) -> Iterator[float]:
        """Fill the columns `inside`, yielding the share of the work that is done."""
        bits, everywhere = mixture_bits(self.count), PixelRuns(whitened)
        mixtures = range(1, len(table))

        def weigh(mixture: int, pixels: PixelRuns, nodes: int) -> np.ndarray:
            gases = np.flatnonzero(bits[mixture]).tolist()
            return self._model.log_bayes_factors(gases, pixels, self._kappa, nodes)[0]

        rough = thread_map(lambda mixture: weigh(mixture, everywhere, 1), mixtures)
        for mixture, factors in enumerate(rough, 1):
            table[mixture, inside] = factors
            yield _ROUGH_SHARE * mixture / len(mixtures)
        self.watch(span, table)
        if self._nodes == 1:
            return
        wanted = np.ones((len(table), len(inside)), bool)
        if self._log_prior is not None:
            wanted = _plausible(table[:, inside], self._log_prior[bits.sum(1)])

        def refine(mixture: int) -> np.ndarray:
            where = wanted[mixture]
            if not where.any():
                return np.empty(0)
            return weigh(
                mixture, everywhere if where.all() else PixelRuns(whitened[where]), self._nodes
            )

        work = np.cumsum(wanted[1:].sum(1) + 1)
        for mixture, factors in enumerate(thread_map(refine, mixtures), 1):
            table[mixture, inside[wanted[mixture]]] = factors
            yield _ROUGH_SHARE + (1 - _ROUGH_SHARE) * work[mixture - 1] / work[-1]

    def _choose_percent(self) -> float:
        """The prior mean of κ under which the pixels that hold gas are most probable."""
        count, monitor = self.count, self._monitor
        pixels, kappa = PixelRuns(self._pixels_with_gas()), trial_nodes()
        sizes = range(1, _TRIAL_GASES + 1)
        mixtures = [gases for size in sizes for gases in combinations(range(count), size)]

        def weigh(gases: tuple[int, ...]) -> np.ndarray:
            factors = self._model.log_bayes_factors(gases, pixels, kappa, _TRIAL_NODES, True)
            return factors - np.log(comb(count, len(gases)))  # every size is equally likely

        total = np.zeros((len(kappa.values), len(pixels.order)))  # "no gas"
        for done, factors in enumerate(thread_map(weigh, mixtures), 1):
            total = np.logaddexp(total, factors)
            monitor.step("Choosing the nonlinearity", done / len(mixtures))
        means, evidence = mean_evidence(total)
        percents = (100 * means).tolist()
        best = float(f"{percents[evidence.argmax()]:.3g}")
        labels = "Prior mean of κ, %", "Log evidence"
        curve = Curve(*labels, tuple(percents), tuple(evidence.tolist()), best, log_x=True)
        self.curves["Choosing the nonlinearity κ"] = curve
        monitor.curve("Choosing the nonlinearity κ", curve)
        return best

    def _pixels_with_gas(self) -> np.ndarray:
        """An even sample of the pixels that the signatures clearly help to explain.

        Plume-free pixels say nothing about κ, and would swamp the plumes' evidence.
        """
        span = np.linalg.qr(self._model.whitened).Q.astype(np.float32)
        bands, count = span.shape
        step = -(-np.count_nonzero(self._active) // _SURVEYED_PIXELS)
        # Rows are skipped rather than pixels, so that most of a long cube is never read.
        occupied = np.flatnonzero(self._active.any(1))[::step]
        pixels = np.vstack([self._read(slice(row, row + 1)) for row in occupied])
        explained = np.square(pixels @ span).sum(1)
        residual = np.maximum(np.einsum("pb,pb->p", pixels, pixels) - explained, 1e-6)
        # For noise, this is about χ² with `count` degrees of freedom.
        strength = explained / residual * (bands - count)
        clear = np.count_nonzero(strength > 20 + 2 * count)
        strongest = np.sort(np.argsort(-strength, kind="stable")[: max(clear, 25)])
        return pixels[strongest[:: -(-len(strongest) // _TRIAL_PIXELS)]]

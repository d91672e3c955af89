"""Every mixture's Gaussian-process Bayes factor at every pixel of a problem."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError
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
from plumelab.model.cube import row_blocks

if TYPE_CHECKING:
    from plumelab.methods.problem import Problem

MOST_FACTORS = 2**27  # pixels × mixtures
_USUAL_SHORTLIST, _LONGEST_SHORTLIST = 8, 10  # the longer while it gives under a quarter of that
_BLOCK_PIXELS, _BLOCK_FACTORS = 50_000, 2**25  # each block repeats the eigendecompositions

_TRIAL_PIXELS, _TRIAL_NODES, _TRIAL_GASES = 400, 8, 3
_SURVEYED_PIXELS = 100_000


def gaussian_process_evidence(problem: "Problem") -> "GaussianProcessEvidence":
    """Shortlists a large library, refuses a job past `MOST_FACTORS`, and settles κ's prior."""
    pixels = np.count_nonzero(problem.active)
    affordable = int(np.log2(MOST_FACTORS / 4 / pixels))
    size = min(max(affordable, _USUAL_SHORTLIST), _LONGEST_SHORTLIST)
    size = min(size, len(problem.chemicals), max(len(problem.bands) // 2, 1))
    if pixels << size > MOST_FACTORS:
        raise PlumelabError(
            f"{pixels:,} pixels × {1 << size} mixtures is past the Gaussian process's limit of "
            f"{MOST_FACTORS:,}. Choose fewer chemicals, or a region such as a first pass finds."
        )
    problem.require_distinct_signatures()
    return GaussianProcessEvidence(problem, problem.shortlist(size))


class GaussianProcessEvidence:
    """An `evidence.table.MixtureEvidence`."""

    def __init__(self, problem: "Problem", chemicals: np.ndarray) -> None:
        self._problem, self.chemicals = problem, chemicals
        self._model = GaussianProcess(
            problem.signatures[:, chemicals], problem.background.whitening
        )
        self.curves: dict[str, Curve] = {}
        self.chosen: dict[str, float] = {}
        percent = problem.settings.kappa_percent
        if percent is None:
            percent = self.chosen["nonlinearity κ, %"] = self._choose_percent()
        self._kappa = prior_nodes(percent / 100)
        # Fibonacci numbers make the most even lattices. With κ = 0, ψ has no effect.
        self._nodes = 1 if percent == 0 else 21 if len(chemicals) <= 4 else 13

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        active, mixtures = self._problem.active, 1 << len(self.chemicals)
        rows, cols = active.shape
        for block in row_blocks(rows, cols, min(_BLOCK_PIXELS, _BLOCK_FACTORS // mixtures)):
            inside = active[block].ravel()
            table = np.zeros((mixtures, inside.size), np.float32)
            if inside.any():
                for mixture, factors in enumerate(self._factors(self._whitened(block)), 1):
                    table[mixture, inside] = factors
                    done = block.start + (block.stop - block.start) * (mixture + 1) / mixtures
                    self._problem.monitor.step("Weighing nonlinear mixtures", done / rows)
            yield slice(block.start * cols, block.stop * cols), table

    def _whitened(self, rows: slice) -> np.ndarray:
        """The active pixels of some of the window's rows."""
        problem = self._problem
        top, cols = problem.window[0].start, problem.window[1]
        radiance = problem.data.read(slice(top + rows.start, top + rows.stop), cols)
        return problem.background.whiten(radiance[problem.active[rows]])

    def _factors(self, whitened: np.ndarray) -> Iterator[np.ndarray]:
        count, pixels = len(self.chemicals), PixelRuns(whitened)

        def weigh(mixture: int) -> np.ndarray:
            gases = [gas for gas in range(count) if mixture >> gas & 1]
            return self._model.log_bayes_factors(gases, pixels, self._kappa, self._nodes)[0]

        return thread_map(weigh, range(1, 1 << count))

    def _choose_percent(self) -> float:
        """The prior mean of κ under which the pixels that hold gas are most probable."""
        count, monitor = len(self.chemicals), self._problem.monitor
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
        self.curves["Evidence against κ"] = curve
        monitor.curve("Evidence against κ", curve)
        return best

    def _pixels_with_gas(self) -> np.ndarray:
        """An even sample of the pixels that the signatures clearly help to explain.

        Plume-free pixels say nothing about κ, and would outvote the plumes.
        """
        problem = self._problem
        span = np.linalg.qr(problem.whitened_signatures[:, self.chemicals]).Q.astype(np.float32)
        bands, count = span.shape
        step = -(-np.count_nonzero(problem.active) // _SURVEYED_PIXELS)
        # Rows are skipped rather than pixels, so that most of a long cube is never read.
        occupied = np.flatnonzero(problem.active.any(1))[::step]
        pixels = np.vstack([self._whitened(slice(row, row + 1)) for row in occupied])
        explained = np.square(pixels @ span).sum(1)
        residual = np.maximum(np.einsum("pb,pb->p", pixels, pixels) - explained, 1e-6)
        strength = (
            explained / residual * (bands - count)
        )  # about χ² with `count` degrees, for noise
        clear = np.count_nonzero(strength > 20 + 2 * count)
        strongest = np.sort(np.argsort(-strength, kind="stable")[: max(clear, 25)])
        return pixels[strongest[:: -(-len(strongest) // _TRIAL_PIXELS)]]

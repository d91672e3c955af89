"""A rough map to show while a method works, and to keep if it is stopped."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import Stopped
from plumelab.core.monitor import Monitor
from plumelab.methods.problem import Problem, Projections
from plumelab.model.findings import Convergence, Findings

STRONGEST_GAS = "each pixel's best single gas, where it is clear"


class Preview(Monitor):
    """Offers `view` at every step of some work. Its `description` follows "the map shows"."""

    def __init__(self, problem: Problem, view: Callable[[], Findings], description: str) -> None:
        self._problem, self._view, self._description = problem, view, description

    def step(self, stage: str, fraction: float | None = None) -> None:
        self._problem.monitor.offer(self._view)
        self._problem.monitor.step(stage, fraction)

    def curve(self, name: str, curve: Curve) -> None:
        self._problem.monitor.curve(name, curve)

    def during(self, work: Callable[[], Findings]) -> Findings:
        """The work's findings or, if it is stopped before it has any, the view."""
        if self._problem.resume:  # whose draws are better than any preview, and must not be lost
            return work()
        self._problem.monitor.offer(self._view)
        try:
            return work()
        except Stopped:
            verdict = f"Not converged: it was stopped early, and the map shows {self._description}."
            return replace(self._view(), convergence=Convergence(False, verdict))


def strongest_gas(signatures: np.ndarray, projections: Projections) -> np.ndarray:
    """bool (rows, cols, M), from whitened (bands, M) signatures and the projections on them.

    A gas is clear where its likelihood ratio is beyond what noise gives once in all the tests.
    """
    products, energy = projections
    explained, best = np.zeros(energy.shape), np.zeros(energy.shape, int)
    for gas, length in enumerate(np.square(signatures).sum(0)):
        own = np.square(products[..., gas]) / length
        best[own > explained] = gas
        np.maximum(explained, own, out=explained)
    clear = explained > energy * (1 - products.size ** (-2 / len(signatures)))
    return clear[..., None] & (best[..., None] == np.arange(products.shape[2]))


def first_look(problem: Problem, chemicals: np.ndarray, projections: Projections) -> Preview:
    present = strongest_gas(problem.whitened_signatures[:, chemicals], projections)
    return Preview(problem, lambda: Findings(problem.layers(present, chemicals)), STRONGEST_GAS)

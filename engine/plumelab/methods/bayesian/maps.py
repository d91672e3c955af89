"""From posterior summaries to maps."""

import numpy as np

from plumelab.methods.bayesian.evidence.table import MixtureEvidence
from plumelab.methods.bayesian.priors.independent import enumerate_posterior, fill_posterior
from plumelab.methods.problem import Problem
from plumelab.model.findings import Findings


def posterior_findings(
    problem: Problem, chemicals: np.ndarray, inclusion: np.ndarray, best: np.ndarray
) -> Findings:
    """From (M, pixels) inclusion probabilities and each pixel's most probable mixture."""

    def as_maps(values: np.ndarray) -> np.ndarray:
        return np.moveaxis(values.reshape(-1, *problem.active.shape), 0, -1)

    most_probable = np.array([best & (1 << bit) != 0 for bit in range(len(chemicals))])
    present = most_probable
    if problem.settings.decision == "median":
        present = inclusion > 0.5
        if problem.settings.require_gas:
            present |= most_probable & ~present.any(0)
    return Findings(
        present=problem.layers(as_maps(present), chemicals),
        inclusion=problem.layers(as_maps(inclusion), chemicals),
        most_probable=problem.layers(as_maps(most_probable), chemicals),
    )


class RunningPosterior:
    """The posterior of independent pixels under a `first` evidence, replaced as a better comes."""

    def __init__(self, first: MixtureEvidence, pixels: int, log_prior: np.ndarray) -> None:
        self._log_prior = log_prior
        self._summaries = enumerate_posterior(first, pixels, log_prior)
        self._latest: tuple[slice, np.ndarray] | None = None

    def follow(self, span: slice, table: np.ndarray) -> None:
        """Take these pixels from a table of evidence, which may go on changing until the next."""
        self.summaries()
        self._latest = span, table

    def summaries(self) -> tuple[np.ndarray, np.ndarray]:
        """As from `enumerate_posterior`."""
        if self._latest:
            fill_posterior(*self._latest, self._log_prior, *self._summaries)
        return self._summaries

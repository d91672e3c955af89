"""What the sampler needs of a prior."""

from typing import Protocol, runtime_checkable

import numpy as np


class IndicatorPrior(Protocol):
    """A prior over which chemical is in which pixel, with the state of all its chains.

    It is built as `Prior(start, problem, chemicals, rng)`: `start` is bool (chains, M, rows, cols)
    and `chemicals` the M indices into `problem.chemicals`.
    """

    state: dict[str, np.ndarray]
    """Everything that changes, updated in place: a run resumes by copying into these arrays."""

    def update(
        self, chemical: int, log_odds: np.ndarray, present: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Redraw one chemical's `present`, bool (chains, rows, cols), in place.

        `log_odds`, float32 of that shape, is the evidence for it given the other chemicals: finite,
        and zero at pixels with no data. Draws come only from `rng`, or from keys drawn from it.
        """
        ...

    def log_density(self) -> np.ndarray:
        """Per chain, up to a constant, as of the last update of each chemical."""
        ...

    def hyperparameters(self) -> dict[str, np.ndarray]:
        """Values to trace, each (chains, M)."""
        ...


@runtime_checkable
class SwappingPrior(IndicatorPrior, Protocol):
    def swap(
        self, first: int, second: int, preference: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Exchange two chemicals in places, and return where each is now present.

        `preference` is the log odds of `first` without `second` against the reverse.
        """
        ...

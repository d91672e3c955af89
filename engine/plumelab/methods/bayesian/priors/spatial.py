"""What the sampler needs of a prior."""

from typing import Protocol, runtime_checkable

import numpy as np

KEYS = 5  # random uint64 values that each update is given
PERIOD = 10  # sweeps between adaptations; chains are checked at its multiples too
TUNING = "tuning: "  # starts the names of state that a checkpoint may lack, as 0.2.0's do


class IndicatorPrior(Protocol):
    """A prior over which chemical is in which pixel, with the state of all its chains."""

    state: dict[str, np.ndarray]
    """Everything that changes, updated in place: a run resumes by copying into these arrays."""

    def update(
        self,
        chain: int,
        chemical: int,
        log_odds: np.ndarray,
        present: np.ndarray,
        keys: np.ndarray,
        sweep: int,
    ) -> None:
        """Redraw one chemical's `present`, bool (rows, cols), in place, from `keys` alone.

        `log_odds`, float32 of that shape, is the evidence for it given the other chemicals: finite,
        and zero at pixels with no data. Other chains are being updated on other threads, so the
        work belongs in plain kernels, which release Python's lock. Sweeps count from one.
        """
        ...

    def log_density(self, chain: int) -> float:
        """Up to a constant, at the end of a sweep."""
        ...

    def hyperparameters(self, chain: int) -> dict[str, np.ndarray]:
        """Values to trace, each (M,)."""
        ...


@runtime_checkable
class FieldPrior(IndicatorPrior, Protocol):
    """A prior with a latent field, which has further moves."""

    def adapt(self, sweeps: int) -> None:
        """Tune the moves to the chains so far, after each `PERIOD` of sweeps."""
        ...

    def swap(
        self, chain: int, first: int, second: int, preference: np.ndarray, key: np.uint64
    ) -> tuple[np.ndarray, np.ndarray]:
        """Exchange two chemicals in places, and return where each is now present.

        `preference` is the log odds of `first` without `second` against the reverse.
        """
        ...

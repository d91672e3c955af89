"""How long work reports to whoever started it, and how it is paused or stopped."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import Stopped


class Monitor:
    """Listens to nothing. The progress bar and the worker override what they need."""

    stop_requested = False

    def begin(self, problem: Any) -> None:
        """A method is about to run on this `Problem`, which names the layers of its views."""

    def progress(self, stage: str, fraction: float | None = None) -> None:
        """Name the stage and the share of it that is done. A pause happens inside this call.

        For work with something to keep, which then looks at `stop_requested` itself.
        """

    def step(self, stage: str, fraction: float | None = None) -> None:
        """`progress` for work that is of no use until it ends: a stop raises `Stopped`."""
        self.progress(stage, fraction)
        if self.stop_requested:
            raise Stopped(f"Stopped while {stage[0].lower()}{stage[1:]}; nothing was kept.")

    def trace(self, rows: dict[str, np.ndarray]) -> None:
        """Append sweeps, each value being (chains, new sweeps). None is ever dropped."""

    def curve(self, name: str, curve: Curve) -> None:
        """Show a curve, replacing any earlier one of this name."""

    def offer(self, view: Callable[[], Any]) -> None:
        """Offer the answer so far. `view` is called only if someone is waiting to see it."""


SILENT = Monitor()

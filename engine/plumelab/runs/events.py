"""What a worker tells its supervisor. A task ends with `Finished`, `Failed` or `Crashed`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float | None


@dataclass(frozen=True)
class Trace:
    rows: dict[str, np.ndarray]  # each (chains, new sweeps)


@dataclass(frozen=True)
class CurveUpdate:
    name: str
    curve: Curve


@dataclass(frozen=True)
class Interim:
    value: Any  # for a method, its `Findings` so far


@dataclass(frozen=True)
class Finished:
    value: Any


@dataclass(frozen=True)
class Failed:
    error: PlumelabError  # may be `Stopped` or `ChoiceNeeded`
    details: str = ""  # the traceback, if the fault is Plumelab's


@dataclass(frozen=True)
class Crashed:
    message: str


Event = Progress | Trace | CurveUpdate | Interim | Finished | Failed | Crashed

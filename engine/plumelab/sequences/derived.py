"""Problems whose radiance is worked out from the frames, and which share what the view fixes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plumelab.background.robust import thinned
from plumelab.background.usable import UsableData
from plumelab.core.monitor import Monitor
from plumelab.methods.candidates import Candidates
from plumelab.methods.problem import Problem
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import Cube
from plumelab.sequences.frames import band_mean


class _HeldData(UsableData):
    """Values on the bands of `like`, which were checked when their frames were read."""

    def __init__(self, like: UsableData, values: np.ndarray) -> None:
        vars(self).update(vars(like))
        backdrop = band_mean(values)
        valid = np.isfinite(backdrop)
        values[~valid] = 0
        self._scan = valid, backdrop, values
        sampled = thinned(np.flatnonzero(valid), len(like.survey) // 4 + 1)
        self.survey = values.reshape(valid.size, -1)[sampled]


@dataclass(eq=False, kw_only=True)
class DerivedProblem(Problem):
    """A steadied frame no longer shows the air's lines, so it is told what the `first` showed."""

    first: Problem
    values: np.ndarray  # (rows, cols, usable bands), NaN where missing; it is overwritten

    @classmethod
    def of(
        cls,
        first: Problem,
        values: np.ndarray,
        cube: Cube | None = None,
        monitor: Monitor | None = None,
    ) -> "DerivedProblem":
        shared = cube or first.cube, first.library, first.settings, monitor or first.monitor
        return cls(*shared, first=first, values=values)

    @cached_property
    def data(self) -> UsableData:
        return _HeldData(self.first.data, self.values)

    @cached_property
    def candidates(self) -> Candidates:
        return self.first.candidates

    @cached_property
    def atmosphere(self) -> Atmosphere | None:
        return self.first.atmosphere

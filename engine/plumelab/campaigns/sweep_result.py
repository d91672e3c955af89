"""A finished sweep: every trial, and the rates and limits that follow from them."""

from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from plumelab.campaigns.rates import Limit, RateCurve
from plumelab.campaigns.runner import portable
from plumelab.campaigns.sweep_plan import Position, SweepPlan
from plumelab.methods.table import find_method
from plumelab.model.cube import Cube, OpenOptions
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.results.result import InputFile

if TYPE_CHECKING:
    from plumelab.reports.document import Block

Task = Literal["detection", "identification"]


def sources_of(library: Library) -> dict[str, str]:
    return {each.name: each.entry.source for each in library.chemicals}


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """One plume and one method. A control has no gas: amount 0, and no contrast."""

    method: str
    amount: float
    contrast: float | None
    position: int  # an index into the sweep's `sites`
    detected_share: float = 0.0  # of the plume's core that raised any alarm
    identified_share: float = 0.0  # that was given this gas and no other
    false_alarm_rate: float = 0.0  # per analysed pixel away from the plume
    converged: bool = True
    failure: str = ""  # a trial that failed counts towards no rate


class Site(msgspec.Struct, frozen=True):
    centre: Position
    ground_temperature: float  # kelvin; a trial's plume is its contrast warmer than this
    pixels: int
    rows: tuple[int, int]  # the first row that its trials analyse, and one past the last


class Sweep(msgspec.Struct, frozen=True, kw_only=True):
    plan: SweepPlan  # with the amounts and positions that were chosen
    settings: Settings
    sites: tuple[Site, ...]
    trials: tuple[Trial, ...]
    complete: bool  # False if it was stopped
    candidates: dict[str, str]  # each chemical, and the source of its signature
    modelled: bool  # the embedded gas's signature
    atmosphere: str
    cube_name: str
    cube_shape: tuple[int, int, int]
    cube_files: tuple[InputFile, ...]
    open_options: OpenOptions
    bad_bands: tuple[int, ...]
    synthetic: bool
    library_paths: tuple[str, ...]
    notes: tuple[str, ...]
    version: str
    started: str  # ISO 8601
    seconds: float

    def __repr__(self) -> str:
        state = f"{len(self.trials):,} trials{'' if self.complete else ', stopped early'}"
        return "\n  ".join([f"<Sweep of {self.label}, {state}:", *self.headlines()]) + ">"

    @property
    def label(self) -> str:
        return f"{self.plan.gas} (modelled)" if self.modelled else self.plan.gas

    def describes(self, cube: Cube, library: Library, settings: Settings) -> bool:
        """Whether it was made from this cube, these signatures and these settings."""
        ours = (self.cube_name, self.cube_shape, self.open_options, self.bad_bands, self.candidates)
        theirs = (cube.name, cube.shape, cube.options, tuple(cube.bad_bands), sources_of(library))
        same_method = self.settings.updated(method=settings.method)
        return ours == theirs and portable(same_method) == portable(settings)

    def tasks(self, method: str) -> tuple[Task, ...]:
        """A detector raises alarms and makes no claim to name the gas."""
        detects_only = find_method(method).is_detector
        return ("detection",) if detects_only else ("detection", "identification")

    def curve(self, method: str, contrast: float | None, task: Task = "detection") -> RateCurve:
        """With a contrast of None, the controls: how often a plume is claimed where none is."""
        outcomes = [
            (trial.amount, trial.detected_share if task == "detection" else trial.identified_share)
            for trial in self.trials
            if (trial.method, trial.contrast) == (method, contrast) and not trial.failure
        ]
        amount, share = np.reshape(outcomes, (-1, 2)).T
        amounts, which, trials = np.unique(amount, return_inverse=True, return_counts=True)
        successes = np.bincount(which, share >= self.plan.coverage).astype(int)
        return RateCurve(amounts, successes, trials)

    def limit(self, method: str, contrast: float, task: Task = "detection") -> Limit:
        """The minimum detectable, or identifiable, amount."""
        return self.curve(method, contrast, task).limit(self.plan.target_rate)

    def headlines(self) -> list[str]:
        from plumelab.campaigns.sweep_report import headlines

        return headlines(self)

    def cautions(self) -> list[str]:
        from plumelab.campaigns.sweep_report import cautions

        return cautions(self)

    def blocks(self) -> "list[Block]":
        """Its section of a report."""
        from plumelab.campaigns.sweep_report import section

        return section(self)

"""The screening: method auto's survey, which gives the background and the gases worth weighing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plumelab.background.screening import Screening
from plumelab.core.errors import Stopped
from plumelab.core.monitor import Monitor
from plumelab.methods import auto
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.scene import SceneModel
from plumelab.methods.problem import FindingsWithBackground, Problem
from plumelab.methods.screened.plume_list import best_gases, footprint_of
from plumelab.model.findings import Convergence, Findings

_WORTH_WEIGHING = 0.1  # probability of being in a plume; a gas too faint to judge keeps about half
STOPPED = Convergence(
    False, "Not converged: it was stopped early, and the map shows only the first screening."
)


class FirstPass(NamedTuple):
    scene: SceneModel
    screening: Screening
    findings: FindingsWithBackground


def first_pass(problem: Problem) -> FirstPass:
    """If it is stopped once it has shown a map, that map is kept, and marked as not converged."""
    problem.monitor = latest = _LatestView(problem.monitor)
    prepared = prepare(problem)
    scene = prepared.scene
    try:
        findings = auto.run(problem, prepared)
    except Stopped:
        if problem.resume or not latest.view:
            raise
        findings = FindingsWithBackground(
            **vars(replace(latest.view(), convergence=STOPPED)),
            background=scene.clutter.background(),
            background_mask=scene.search.cells.enlarged(scene.clean) & problem.data.valid,
        )
    assert isinstance(findings, FindingsWithBackground)
    # The survey may have taken more plumes out of the background.
    final = prepared.screening.using(scene.search.cells.touching(findings.background_mask))
    return FirstPass(replace(scene, search=final.search, clean=final.clean), final, findings)


def suspected_gases(first: FirstPass, chemicals: tuple[str, ...]) -> dict[int, dict[int, float]]:
    """For each plume's id, the gases that may be in it, with their probabilities."""
    suspected = {}
    for plume in first.findings.plumes:
        own = {chemicals.index(name): chance for name, chance in plume.inclusion.items()}
        if not plume.identified:
            footprint = footprint_of(np.asarray(first.findings.plume_id == plume.id))
            own = dict.fromkeys(best_gases(first.scene, footprint), _WORTH_WEIGHING)
        suspected[plume.id] = {gas: p for gas, p in own.items() if p >= _WORTH_WEIGHING}
    return suspected


class _LatestView(Monitor):
    """Passes the screening's maps on, and remembers the last."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.view: Callable[[], Findings] | None = None

    def step(self, stage: str, fraction: float | None = None) -> None:
        self._monitor.step(stage, fraction)

    def offer(self, view: Callable[[], Any]) -> None:
        self.view = view
        self._monitor.offer(view)

"""The screening: method auto's survey, which gives the background and the gases worth weighing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumelab.background.screening import Screening
from plumelab.methods import auto
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.scene import SceneModel
from plumelab.methods.problem import FindingsWithBackground, Problem
from plumelab.methods.screened.plume_list import best_gases, footprint_of
from plumelab.model.findings import Convergence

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
    prepared = prepare(problem)
    scene, findings = prepared.scene, auto.run(problem, prepared)
    if findings.convergence:
        findings.convergence = STOPPED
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

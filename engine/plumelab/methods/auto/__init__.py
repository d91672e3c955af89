"""Method auto: find each plume, name its gases and measure them. docs/auto.md has the reasoning."""

import numpy as np

from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.results import add_negatives, plume_findings
from plumelab.methods.auto.survey import Survey
from plumelab.runs.findings import Findings
from plumelab.runs.problem import Problem

_CUT_SHORT = (
    "The scene has too many gas-like places to follow them all, so the faintest were passed over. "
    "Analyse a smaller region to be sure of a negative."
)
_MOST_SURVEYS = 3
_HARMLESS_GAS = 0.1  # of the noise, on average along a line


def run(problem: Problem) -> Findings:
    def so_far() -> Findings:
        return plume_findings(survey.scene, problem.spectra, survey.ledger.patches())

    # Gas that is taken for part of a stripe leaves its negative along the rest of the line.
    gas = np.zeros(problem.cube.shape[:2], np.float32)
    for _ in range(_MOST_SURVEYS):
        ground, oddness, damage = prepare(problem, gas=gas)
        survey = Survey(ground, oddness, problem.monitor, lambda: problem.monitor.offer(so_far))
        survey.run()
        found = survey.ledger.signal()
        unforeseen = np.where(gas > 0, 0, found)
        if all(unforeseen.mean(axis).max() < _HARMLESS_GAS for axis in damage.patterned_axes):
            break
        gas = np.maximum(gas, found)
    problem.notes += damage.report(corrected=True)
    if problem.settings.background_rank is not None:
        problem.notes.append("Method auto chooses its own background rank.")
    problem.monitor.step("Measuring the plumes")
    findings, ground = so_far(), survey.ground
    add_negatives(findings, ground.scene, problem.spectra)
    findings.notes += (_CUT_SHORT,) * survey.leads_left
    problem.background_mask = ground.cells.enlarged(ground.clean) & problem.data.valid
    problem.background = ground.scene.clutter.background()
    return findings

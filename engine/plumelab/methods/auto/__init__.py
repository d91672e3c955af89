"""Method auto: find each plume, name its gases and measure them. docs/auto.md has the reasoning."""

from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.results import add_negatives, plume_findings
from plumelab.methods.auto.survey import Survey
from plumelab.runs.findings import Findings
from plumelab.runs.problem import Problem

_CUT_SHORT = (
    "The scene has too many gas-like places to follow them all, so the faintest were passed over. "
    "Analyse a smaller region to be sure of a negative."
)


def run(problem: Problem) -> Findings:
    def so_far() -> Findings:
        return plume_findings(survey.scene, problem.spectra, survey.ledger.patches())

    survey = Survey(*prepare(problem), problem.monitor, lambda: problem.monitor.offer(so_far))
    survey.run()
    problem.monitor.step("Measuring the plumes")
    findings, ground = so_far(), survey.ground
    add_negatives(findings, ground.scene, problem.spectra)
    findings.notes += (_CUT_SHORT,) * survey.leads_left
    problem.background_mask = ground.cells.enlarged(ground.clean) & problem.data.valid
    problem.background = ground.scene.clutter.background()
    return findings

"""Method auto: find each plume, name its gases and measure them. docs/auto.md has the reasoning."""

from plumelab.methods.auto.preparation import start
from plumelab.methods.auto.results import add_negatives, plume_findings
from plumelab.methods.auto.survey import Survey
from plumelab.runs.findings import Findings
from plumelab.runs.problem import Problem


def run(problem: Problem) -> Findings:
    problem.window  # noqa: B018 - refuses a region with no valid pixel
    survey = Survey(start(problem), problem.settings.background == "clean", problem.monitor)

    def so_far() -> Findings:
        return plume_findings(survey.scene, problem.spectra, survey.patches())

    survey.run(lambda: problem.monitor.offer(so_far))
    problem.monitor.step("Measuring the plumes")
    findings = so_far()
    add_negatives(findings, survey.scene, problem.spectra)
    problem.background_mask = survey.cells.enlarged(survey.clean) & problem.data.valid
    problem.background = survey.scene.clutter.background()
    return findings

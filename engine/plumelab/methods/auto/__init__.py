"""Method auto: find each plume, name its gases and measure them. docs/auto.md has the reasoning."""

from plumelab.methods.auto.preparation import Prepared, prepare
from plumelab.methods.auto.results import add_negatives, plume_findings
from plumelab.methods.auto.survey import Survey
from plumelab.runs.findings import Findings
from plumelab.runs.problem import Problem

_CUT_SHORT = (
    "The scene has too many gas-like places to follow them all, so the faintest were passed over. "
    "Analyse a smaller region to be sure of a negative."
)
_HARMLESS_GAS = 0.1  # of the noise, on average along a line


def run(problem: Problem) -> Findings:
    def so_far() -> Findings:
        return plume_findings(survey.scene, problem.spectra, survey.ledger.patches())

    ground, oddness, damage = _prepared_twice_if_striped(problem)
    problem.notes += damage.report(corrected=True)
    if problem.settings.background_rank is not None:
        problem.notes.append("Method auto chooses its own background rank.")
    survey = Survey(ground, oddness, problem.monitor, lambda: problem.monitor.offer(so_far))
    survey.run()
    problem.monitor.step("Measuring the plumes")
    findings, ground = so_far(), survey.ground
    add_negatives(findings, ground.scene, problem.spectra)
    findings.notes += (_CUT_SHORT,) * survey.leads_left
    problem.background_mask = ground.cells.enlarged(ground.clean) & problem.data.valid
    problem.background = ground.scene.clutter.background()
    return findings


def _prepared_twice_if_striped(problem: Problem) -> Prepared:
    """Gas that is taken for part of a stripe leaves its negative along the rest of the line."""
    first = prepare(problem)
    if not (axes := first.damage.patterned_axes):
        return first
    gas = Survey(first.ground, first.oddness, problem.monitor).glance()
    if max(gas.mean(axis).max() for axis in axes) < _HARMLESS_GAS:
        return first
    del first  # its cells may be large
    return prepare(problem, gas=gas)

"""Method auto: find each plume, name its gases and measure them. docs/auto.md has the reasoning."""

from dataclasses import replace

import numpy as np

from plumelab.background.maps import dilated
from plumelab.core.errors import Stopped
from plumelab.methods.auto.preparation import Prepared, prepare
from plumelab.methods.auto.results import add_negatives, plume_findings
from plumelab.methods.auto.survey import PlumeSurvey
from plumelab.methods.auto.verdict import Judged
from plumelab.methods.problem import FindingsWithBackground, Problem
from plumelab.model.findings import Convergence, Findings

STOPPED = Convergence(False, "Not finished: it was stopped early, and more plumes may be there.")


def run(problem: Problem, prepared: Prepared | None = None) -> Findings:
    """Find, name and measure plumes by Beer's law.

    In each band, a pixel's radiance is ground + absorbed(amounts) × (source(T) − ground), in
    W/m²/sr/µm, for column densities in ppm·m and a plume temperature T in kelvin. The ground is
    Gaussian, with an allowance for smooth spectra that the scene has not shown.

    Of the settings it reads `plume_temperature`, `background` and `atmosphere`. `prepared` is an
    earlier `prepare(problem)`. The findings' maps are (rows, cols, chemicals).
    """
    scene, screening, artefacts = prepared or prepare(problem)
    cells, screened = scene.search.cells, problem.settings.background == "clean"
    survey: PlumeSurvey

    def so_far() -> Findings:
        plumes = survey.plumes.values()
        return plume_findings(plumes, problem.spectra, scene.data.shape, scene.thermal)

    def with_background(findings: Findings) -> Findings:
        return FindingsWithBackground(
            **vars(findings),
            background=scene.clutter.background(),
            background_mask=cells.enlarged(scene.clean) & problem.data.valid,
        )

    def named_afresh() -> None:
        nonlocal survey
        survey = PlumeSurvey(scene, problem.monitor, lambda: problem.monitor.offer(so_far))
        survey.name(screening.candidates + scene.search.candidates(cells.scales[:1]))

    def named_without(hidden: np.ndarray) -> list[Judged]:
        """Start again with these cells out of the background, and return the earlier plumes."""
        nonlocal scene, screening
        earlier = list(survey.plumes.values())
        screening = screening.using(screening.clean & ~dilated(hidden))
        scene = replace(scene, search=screening.search, clean=screening.clean)
        named_afresh()
        return earlier

    try:
        named_afresh()
        hidden = survey.in_background(named=True)
        earlier = named_without(hidden) if screened and hidden.any() else []
        survey.finish(earlier)
        if screened:
            survey.find_learned(screening)
            if (hidden := survey.in_background(named=False)).any():
                earlier = named_without(hidden)
                survey.finish(earlier)
    except Stopped:
        # With no plume yet, what there is would read as an all-clear.
        if problem.resume or not survey.plumes:
            raise
        findings = replace(so_far(), convergence=STOPPED)
        unnamed = set(problem.chemicals) - {gas for each in findings.plumes for gas in each.amounts}
        findings.withheld_limits = dict.fromkeys(sorted(unnamed), "the search was stopped")
        return with_background(findings)
    problem.notes += artefacts.report(corrected=True)
    if problem.settings.background_rank is not None:
        problem.notes.append("Method auto chooses its own background rank.")
    problem.monitor.progress("Measuring the plumes")
    findings = so_far()
    add_negatives(findings, survey, problem.spectra)
    return with_background(findings)

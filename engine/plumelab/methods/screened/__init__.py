"""What surrounds a method that judges pixel by pixel: a screening before, a plume list after."""

from collections.abc import Callable
from dataclasses import replace

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.monitor import SILENT
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.problem import Problem
from plumelab.methods.screened.first_pass import STOPPED
from plumelab.methods.screened.plume_list import judged_patches, with_plumes, with_screening
from plumelab.methods.screened.problem import ScreenedProblem
from plumelab.model.findings import Findings

_Method = Callable[[Problem], Findings]


def run(method: _Method, problem: Problem) -> Findings:
    if isinstance(problem, ScreenedProblem) and (first := problem.first_pass):
        return first.findings if first.findings.convergence else _screened(method, problem)
    return _published(method, problem)


def _screened(method: _Method, problem: ScreenedProblem) -> Findings:
    assert problem.first_pass
    scene, _, first = problem.first_pass
    for last in (bool(problem.resume), True):
        try:
            findings = method(problem)
        except Stopped:
            if problem.resume:  # whose draws are better, and must not be lost
                raise
            return replace(first, convergence=STOPPED)
        if problem.monitor.stop_requested:
            return replace(findings, notes=(problem.account(), *findings.notes))
        problem.monitor.progress("Measuring the plumes")
        patches = judged_patches(scene, findings, first.plume_id)
        # The method's outlines are new evidence, and may show a gas that was set aside.
        missed = {gas for patch in patches for gas in patch.best} - {*problem.kept}
        if last or not missed:
            break
        problem.bring_back(missed)
    findings = with_screening(with_plumes(findings, patches, problem), first, patches, problem)
    return replace(findings, notes=(problem.account(), *findings.notes))


def _published(method: _Method, problem: Problem) -> Findings:
    findings = method(problem)
    if problem.monitor.stop_requested or not findings.present.occupied:
        return findings
    problem.monitor.progress("Measuring the plumes")
    clean = Problem(
        problem.cube,
        problem.library,
        problem.settings.updated(method="auto", preset="default"),
        SILENT,
        problem.region,
        problem.background_mask,
    )
    clean.data, clean.candidates = problem.data, problem.candidates
    try:
        scene = prepare(clean, screened=problem.settings.background == "clean").scene
    except PlumelabError as error:
        return replace(findings, notes=(*findings.notes, f"No plumes were measured. {error}"))
    return with_plumes(findings, judged_patches(scene, findings), problem)

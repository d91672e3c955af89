"""The Bayesian methods, each an evidence for a mixture at a pixel times a prior over pixels."""

from dataclasses import replace

from plumelab.methods.bayesian.evidence.conditional import MOST_SAMPLED, TabulatedOdds
from plumelab.methods.bayesian.evidence.linear import LinearEvidence
from plumelab.methods.bayesian.evidence.table import MOST_TABULATED, MixtureEvidence
from plumelab.methods.bayesian.priors.gmrf import ClippedField
from plumelab.methods.bayesian.priors.independent import (
    IndependentPrior,
    enumerate_posterior,
    log_prior_by_size,
)
from plumelab.methods.bayesian.sampling.driver import sample
from plumelab.methods.bayesian.sampling.posterior import posterior_findings
from plumelab.methods.bayesian.sampling.sampler import PriorType, check_size, fits
from plumelab.methods.problem import Problem
from plumelab.model.findings import Convergence, Findings

_SMALL_TABLE = 2**25  # values; past it the linear evidence is cheaper to compute than to store


def bims(problem: Problem) -> Findings:
    count = min(len(problem.chemicals), MOST_SAMPLED)
    can_sample = fits(_window_pixels(problem), count, problem.settings.chains)
    if problem.settings.sample or (count > MOST_TABULATED and can_sample):
        return _sample_linear(problem, IndependentPrior)
    return _enumerate(problem, _linear(problem, MOST_TABULATED))


def sbims(problem: Problem) -> Findings:
    return _sample_linear(problem, ClippedField)


def abims(problem: Problem) -> Findings:
    return _sample_linear(problem, _autologistic())


def npbims(problem: Problem) -> Findings:
    if problem.settings.sample:
        return _sample_gaussian_process(problem, IndependentPrior)
    return _enumerate(problem, _gaussian_process(problem))


def snpbims(problem: Problem) -> Findings:
    return _sample_gaussian_process(problem, ClippedField)


def anpbims(problem: Problem) -> Findings:
    return _sample_gaussian_process(problem, _autologistic())


def _autologistic() -> PriorType:
    from plumelab.methods.bayesian.priors.autologistic import AutologisticPrior

    return AutologisticPrior


def _linear(problem: Problem, most_chemicals: int) -> LinearEvidence:
    problem.require_distinct_signatures()
    chemicals = problem.shortlist(most_chemicals)
    projections = problem.project(chemicals)
    return LinearEvidence(problem.whitened_signatures[:, chemicals], *projections, chemicals)


def _gaussian_process(problem: Problem) -> MixtureEvidence:
    from plumelab.methods.bayesian.evidence.gaussian_process import gaussian_process_evidence

    problem.require_distinct_signatures()
    return gaussian_process_evidence(problem)


def _enumerate(problem: Problem, evidence: MixtureEvidence) -> Findings:
    settings = problem.settings
    log_prior = log_prior_by_size(len(problem.chemicals), settings.prior_a, settings.prior_b)
    if settings.require_gas:
        log_prior[0] = -1e30
    problem.monitor.step("Weighing every mixture")
    inclusion, best = enumerate_posterior(evidence, problem.active.size, log_prior, problem.monitor)
    return replace(
        posterior_findings(problem, evidence.chemicals, inclusion, best),
        convergence=Convergence(True, "Exact: every mixture was weighed, so nothing was sampled."),
        chosen=evidence.chosen,
        curves=evidence.curves,
    )


def _sample_linear(problem: Problem, prior_type: PriorType) -> Findings:
    pixels, count = _window_pixels(problem), min(len(problem.chemicals), MOST_SAMPLED)
    check_size(pixels, count, problem.settings.chains)
    evidence = _linear(problem, MOST_SAMPLED)
    small = count <= MOST_TABULATED and pixels << count <= _SMALL_TABLE
    return sample(problem, TabulatedOdds(evidence, pixels) if small else evidence, prior_type)


def _sample_gaussian_process(problem: Problem, prior_type: PriorType) -> Findings:
    pixels = _window_pixels(problem)
    check_size(pixels, min(len(problem.chemicals), MOST_TABULATED), problem.settings.chains)
    evidence = _gaussian_process(problem)
    findings = sample(problem, TabulatedOdds(evidence, pixels), prior_type)
    return replace(findings, chosen=evidence.chosen, curves=evidence.curves)


def _window_pixels(problem: Problem) -> int:
    rows, cols = problem.window
    return (rows.stop - rows.start) * (cols.stop - cols.start)

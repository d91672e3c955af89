"""The Bayesian methods, each an evidence for a mixture at a pixel times a prior over pixels.

Equation and section numbers are those of Mendoza's 2018 thesis. Only this module and `maps` know
`Problem`: evidences, priors and samplers take arrays.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.methods.bayesian.evidence.conditional import (
    MOST_SAMPLED,
    ConditionalOdds,
    TabulatedOdds,
)
from plumelab.methods.bayesian.evidence.linear import LinearEvidence
from plumelab.methods.bayesian.evidence.table import MOST_TABULATED, MixtureEvidence
from plumelab.methods.bayesian.maps import RunningPosterior, posterior_findings
from plumelab.methods.bayesian.priors.gmrf import ClippedField
from plumelab.methods.bayesian.priors.independent import (
    IndependentPrior,
    enumerate_posterior,
    log_prior_by_size,
)
from plumelab.methods.bayesian.sampling.driver import SamplerDriver
from plumelab.methods.bayesian.sampling.sampler import PriorFactory, Sampler, check_size, fits
from plumelab.methods.preview import Preview, first_look, strongest_gas
from plumelab.methods.problem import Problem
from plumelab.model.findings import Convergence, Findings
from plumelab.model.names import name_key

_SMALL_TABLE = 2**25  # values; past it the linear evidence is cheaper to compute than to store

_PriorChoice = Callable[[Problem, np.ndarray], PriorFactory]
"""From a problem and the indices of the chemicals that are sampled."""

_STRONG = 10.0  # standard deviations, in a matched filter


def bims(problem: Problem) -> Findings:
    """Bayesian identification of mixtures, pixel by pixel (section 2.4).

    A whitened pixel is y = Z_ω β + ε with ε ~ N(0, σ²I), where Z_ω holds the whitened signatures of
    the mixture ω. β has the Zellner–Siow prior and ω the Beta-binomial prior (2.8); β and σ² are
    integrated out (2.7). Up to 12 chemicals are enumerated exactly, and more are sampled.

    Parameters
    ----------
    problem
        Radiance (rows, cols, bands) in W/m²/sr/µm and signatures (bands, M) per ppm·m; the answer
        depends on neither unit. Of its settings, `prior_a` and `prior_b` weigh presence and
        absence, `require_gas` rules out the empty mixture, `decision` chooses the median or the
        most probable mixture, and `sample` runs chains even where enumeration is possible.

    Returns
    -------
    Findings
        `inclusion` probabilities and the boolean `present` and `most_probable`, each
        (rows, cols, M). A sampler adds `traces`, each (chains, sweeps), and `sampler_state`.
    """
    count = min(len(problem.considered()), MOST_SAMPLED)
    can_sample = fits(_window_pixels(problem), count, problem.settings.chains)
    if problem.settings.sample or (count > MOST_TABULATED and can_sample):
        return _sample_linear(problem, _independent)
    chemicals = _candidates(problem, MOST_TABULATED)
    evidence, preview = _linear(problem, chemicals)
    return preview.during(lambda: _enumerate(problem, chemicals, evidence, preview))


def sbims(problem: Problem) -> Findings:
    """BIMS with a spatial prior (section 3.2), sampled by Markov chains.

    Chemical m is present where its latent field ℓ_m ~ N(α_m, (u_m(D − ρ_m W))⁻¹) is positive. W is
    the four-neighbour adjacency and D its row sums; α ~ N(α₀, 1), u ~ Gamma(shape 2, rate 8), and ρ
    is uniform on seven values from 0.5 to 0.999. The likelihood is that of `bims`.

    Parameters
    ----------
    problem
        As for `bims`. The setting `alpha0` gives α₀ by chemical. The `chains` run for between
        `min_sweeps` and `max_sweeps`, until the log likelihood and every chemical's area reach
        `target_rhat` and `target_draws`.

    Returns
    -------
    Findings
        As for `bims`, with traces of each chemical's area in pixels, α√u, α, u and ρ.
    """
    return _sample_linear(problem, _clipped_field)


def abims(problem: Problem) -> Findings:
    """BIMS with an autologistic prior: each chemical's ±1 map s has P(s) ∝ exp(λ Σ s_i s_j).

    The sum is over four neighbours, and λ is the setting `coupling`. Otherwise as `sbims`.
    """
    return _sample_linear(problem, _autologistic)


def npbims(problem: Problem) -> Findings:
    """BIMS for optically thick plumes (chapter 4), by quadrature over every mixture.

    A mixture adds a Gaussian process in its signatures S to the linear term, so that a pixel has
    covariance σ²(Σ + κC(ψ) + c·S(S'Σ⁻¹S)⁻¹S') (4.10). C is the correlation 4.7, scaled so that κ is
    the nonlinear variance as a share of the background's. ψ, κ, c and σ² are integrated out.

    Parameters
    ----------
    problem
        As for `bims`. The setting `kappa_percent` is κ's prior mean in percent; by default it
        maximises the evidence of the pixels that hold gas. At zero the method is `bims`.

    Returns
    -------
    Findings
        As for `bims`, with the chosen κ in `chosen` and its evidence in `curves`.
    """
    return _nonlinear(problem, _independent if problem.settings.sample else None)


def snpbims(problem: Problem) -> Findings:
    """The likelihood of `npbims` under the spatial prior of `sbims`, with the settings of both."""
    return _nonlinear(problem, _clipped_field)


def anpbims(problem: Problem) -> Findings:
    """The likelihood of `npbims` under the prior of `abims`, with the settings of both."""
    return _nonlinear(problem, _autologistic)


def _log_prior(problem: Problem) -> np.ndarray:
    """By size, for every gas considered, so that a shortlist does not weaken the penalty."""
    absence = problem.settings.prior_b * problem.absence_odds
    return log_prior_by_size(len(problem.considered()), problem.settings.prior_a, absence)


def _exact_log_prior(problem: Problem) -> np.ndarray:
    """For enumeration. Samplers rule out "no gas" themselves."""
    log_prior = _log_prior(problem)
    if problem.settings.require_gas:
        log_prior[0] = -1e30
    return log_prior


def _independent(problem: Problem, chemicals: np.ndarray) -> PriorFactory:
    return lambda start, _: IndependentPrior(start, problem.active, _log_prior(problem))


def _clipped_field(problem: Problem, chemicals: np.ndarray) -> PriorFactory:
    given = {name_key(name): value for name, value in problem.settings.alpha0.items()}
    known = {name_key(name) for name in problem.library.names}
    if unknown := [name for name in problem.settings.alpha0 if name_key(name) not in known]:
        raise PlumelabError(f"α₀ is given for {', '.join(unknown)}, which is not a candidate.")
    means = np.array([given.get(name_key(name), 0.0) for name in problem.chemicals])
    return lambda start, rng: ClippedField(start, means[chemicals], rng)


def _autologistic(problem: Problem, chemicals: np.ndarray) -> PriorFactory:
    from plumelab.methods.bayesian.priors.autologistic import AutologisticPrior

    return lambda start, _: AutologisticPrior(start, problem.active, problem.settings.coupling)


def _candidates(problem: Problem, most: int) -> np.ndarray:
    problem.require_distinct_signatures()
    return problem.shortlist(most)


def _linear(problem: Problem, chemicals: np.ndarray) -> tuple[LinearEvidence, Preview]:
    projections = problem.project(chemicals)
    evidence = LinearEvidence(problem.whitened_signatures[:, chemicals], *projections)
    return evidence, first_look(problem, chemicals, projections)


def _sample_linear(problem: Problem, prior: _PriorChoice) -> Findings:
    pixels, count = _window_pixels(problem), min(len(problem.considered()), MOST_SAMPLED)
    check_size(pixels, count, problem.settings.chains)
    chemicals = _candidates(problem, MOST_SAMPLED)
    evidence, preview = _linear(problem, chemicals)
    small = count <= MOST_TABULATED and pixels << count <= _SMALL_TABLE

    def work() -> Findings:
        odds = TabulatedOdds(evidence, pixels) if small else evidence
        return _sample(problem, chemicals, odds, prior(problem, chemicals))

    return preview.during(work)


def _nonlinear(problem: Problem, prior: _PriorChoice | None) -> Findings:
    """Without a `prior` to sample, pixels are independent and every mixture is enumerated."""
    from plumelab.methods.bayesian.evidence import gaussian_process

    pixels, count = _window_pixels(problem), len(problem.considered())
    if prior:
        check_size(pixels, min(count, MOST_TABULATED), problem.settings.chains)
    most = gaussian_process.most_chemicals(
        int(problem.active.sum()), len(problem.bands), count, problem.every_candidate
    )
    chemicals = _candidates(problem, most)
    factory, log_prior = prior(problem, chemicals) if prior else None, _exact_log_prior(problem)
    signatures, projections = problem.whitened_signatures[:, chemicals], problem.project(chemicals)
    linear = LinearEvidence(signatures, *projections)
    running = RunningPosterior(linear, pixels, log_prior)
    # A faint plume is thin, so unless the thesis is followed only clear ones need the costly model.
    everywhere = problem.settings.preset != "default"
    thick = problem.active if everywhere else strongest_gas(signatures, projections).max(-1)
    # No one gas explains much of a saturated mixture, but its signal is far above the noise.
    scores = np.abs(projections.products) / np.linalg.norm(signatures, axis=0)
    thick = thick | (problem.active & (scores.max(-1) > _STRONG))
    preview = Preview(
        problem,
        lambda: posterior_findings(problem, chemicals, *running.summaries()),
        "independent pixels, with the linear evidence wherever the nonlinear was not yet known",
    )

    def weigh(evidence: MixtureEvidence) -> Findings:
        if factory:
            return _sample(problem, chemicals, TabulatedOdds(evidence, pixels), factory)
        return _enumerate(problem, chemicals, evidence, preview)

    def work() -> Findings:
        if not thick.any():
            return weigh(linear)
        evidence = gaussian_process.GaussianProcessEvidence(
            problem.signals[:, chemicals],
            problem.background.whitening,
            thick,
            partial(problem.whitened_pixels, among=thick),
            problem.settings.kappa_percent,
            None if factory and everywhere else log_prior,  # a spatial prior can favour any mixture
            preview,
            None if everywhere else linear.tabulate,
        )
        evidence.watch = running.follow
        return replace(weigh(evidence), chosen=evidence.chosen, curves=evidence.curves)

    return preview.during(work)


def _enumerate(
    problem: Problem, chemicals: np.ndarray, evidence: MixtureEvidence, monitor: Monitor
) -> Findings:
    monitor.step("Weighing every mixture")
    log_prior = _exact_log_prior(problem)
    inclusion, best = enumerate_posterior(evidence, problem.active.size, log_prior, monitor)
    return replace(
        posterior_findings(problem, chemicals, inclusion, best),
        convergence=Convergence(True, "Exact: every mixture was weighed, so nothing was sampled."),
    )


def _sample(
    problem: Problem, chemicals: np.ndarray, odds: ConditionalOdds, prior: PriorFactory
) -> Findings:
    problem.monitor.step("Starting the chains")
    names = [problem.chemicals[index] for index in chemicals]
    signatures, settings = problem.whitened_signatures[:, chemicals], problem.settings
    sampler = Sampler(odds, prior, names, signatures, problem.active, settings)
    maps = partial(posterior_findings, problem, chemicals)
    return SamplerDriver(sampler, settings, maps, problem.monitor, problem.resume).run(
        problem.checkpoint
    )


def _window_pixels(problem: Problem) -> int:
    rows, cols = problem.window
    return (rows.stop - rows.start) * (cols.stop - cols.start)

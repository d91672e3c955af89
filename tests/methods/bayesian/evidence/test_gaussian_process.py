from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import invgamma

import plumelab
from plumelab.methods.bayesian.evidence.gaussian_process import GaussianProcessEvidence, evidence
from plumelab.methods.bayesian.evidence.gaussian_process.kappa import (
    mean_evidence,
    prior_nodes,
    trial_nodes,
)
from plumelab.methods.bayesian.evidence.gaussian_process.likelihood import (
    GaussianProcess,
    PixelRuns,
)
from plumelab.methods.bayesian.evidence.linear import LinearEvidence
from plumelab.methods.problem import Problem
from plumelab.model.cube import ArraySource
from tests.methods.bayesian.evidence.direct_sampler import DirectModel


def table_of(source):
    return np.hstack([block for _, block in source.blocks()])


def gaussian_process_evidence(problem):
    arrays = problem.signatures, problem.background.whitening, problem.active
    return GaussianProcessEvidence(*arrays, problem.whitened_pixels, problem.settings.kappa_percent)


@pytest.fixture(scope="module")
def thick():
    """A saturated two-gas plume on a coarse sensor: (cube, library, truth)."""
    library = plumelab.load_library("starter").select(["TEP", "DMMP", "Sarin"])
    amounts = {"TEP": 200.0, "Sarin": 250.0}
    plume = plumelab.Plume(centre=(25, 40), size=(15, 17), chemicals=amounts, temperature=292.0)
    cube, truth = plumelab.embed(plumelab.simulate_scene(60, 90, 40, seed=1), library, [plume])
    return cube, library, truth


def toy(seed, bands=14):
    random = np.random.default_rng(seed)
    root = np.eye(bands) + 0.4 * random.normal(size=(bands, bands)) / np.sqrt(bands)
    root = 0.01 * root @ root.T
    return random, random.random((bands, 2)) ** 3, root, np.linalg.inv(root)


@pytest.mark.parametrize(("strength", "kappa"), [(0.0, 0.2), (0.3, 0.05), (3.0, 4.0)])
def test_one_gas_matches_quadrature_of_equation_4_10(strength, kappa):
    random, signatures, root, whitening = toy(0)
    pixel = root @ random.normal(size=14) - strength * np.expm1(-2 * signatures[:, 0])
    direct, one = DirectModel(signatures, root @ root), np.array([True, False])
    psis, weights = np.polynomial.legendre.leggauss(10)
    cs, kappas = np.exp(np.arange(-1, 20, 0.8)), kappa * np.exp(np.arange(-1.5, 9, 0.35))
    c_mass = invgamma.logpdf(cs, 0.5, scale=7) + np.log(0.8 * cs)
    kappa_mass = invgamma.logpdf(kappas, 11, scale=10 * kappa) + np.log(0.35 * kappas)
    terms = [
        direct.log_likelihood(pixel, one, np.full(2, psi), c, k) + np.log(weight) + first + second
        for psi, weight in zip((psis + 1) / 2, weights / 2, strict=True)
        for c, first in zip(cs, c_mass, strict=True)
        for k, second in zip(kappas, kappa_mass, strict=True)
    ]
    expected = logsumexp(terms) - direct.log_likelihood(pixel, one & False, psis, 0, 0)
    pixels = PixelRuns(pixel[None] @ whitening)
    found = GaussianProcess(signatures, whitening).log_bayes_factors(
        [0], pixels, prior_nodes(kappa), 89
    )
    assert found.item() == pytest.approx(expected, abs=0.02)


def test_inclusion_matches_the_direct_sampler(thick):
    cube, library, truth = thick
    region = np.roll(truth.plume_id > 0, 6, axis=0)  # part plume, part clean
    result = plumelab.identify(
        cube, library, method="npbims", preset="thesis", region=region, kappa_percent=200
    )
    inclusion = np.asarray(result.inclusion)[region]
    doubtful = np.argsort(-(inclusion * (1 - inclusion)).sum(1))[[0, 10, 40, 120]]
    direct = DirectModel(result.signatures, result.background_covariance)
    centred = cube.read()[region][doubtful] - result.background_mean
    # A shorter chain is itself noisier than the tolerance on the most doubtful pixel.
    sampled = [direct.inclusion(pixel, 2.0, 15_000) for pixel in centred]
    assert np.abs(inclusion[doubtful] - sampled).mean() < 0.03


@pytest.mark.parametrize("percent", [0.0, 1e-13, 1e-6])
def test_as_kappa_vanishes_it_is_the_linear_evidence(thick, percent):
    region = np.zeros(thick[0].shape[:2], bool)
    region[20:24] = True
    problem = Problem(*thick[:2], plumelab.Settings(kappa_percent=percent), region=region)
    linear = table_of(LinearEvidence(problem.whitened_signatures, *problem.projections))
    assert linear.max() > 30
    assert np.allclose(table_of(gaussian_process_evidence(problem)), linear, rtol=0, atol=0.01)


def test_results_depend_on_neither_the_radiance_unit_nor_the_threads(thick):
    cube, library, truth = thick

    def run(scale, **settings):
        scaled = replace(cube, source=ArraySource(cube.read() * scale), thermal=False)
        region = truth.plume_id > 0
        return plumelab.identify(scaled, library, method="npbims", region=region, **settings)

    plain, microflicks, one_thread = run(1), run(100), run(1, threads=1)
    assert plain.chosen == microflicks.chosen
    assert np.allclose(plain.inclusion, microflicks.inclusion, atol=2e-3)
    assert np.array_equal(plain.inclusion, one_thread.inclusion)


@pytest.mark.parametrize("true_mean", [0.5, 30.0])
def test_the_prior_mean_of_kappa_is_recovered(true_mean):
    random, signatures, root, whitening = toy(3, 30)
    direct, pixels = DirectModel(signatures, root @ root), []
    for _ in range(300):
        process = whitening @ random.random() ** direct.distance[..., 0] @ whitening
        process *= 10 * true_mean / random.gamma(11) * 30 / process.trace()
        noise = np.linalg.cholesky(np.eye(30) + process) @ random.normal(size=30)
        pixels.append(noise + whitening @ signatures[:, 0] * random.normal())
    model, runs = GaussianProcess(signatures, whitening), PixelRuns(np.array(pixels))
    means, support = mean_evidence(model.log_bayes_factors([0], runs, trial_nodes(), 8, True))
    assert means[support.argmax()] == pytest.approx(true_mean, rel=0.35)


def test_it_beats_the_linear_evidence_on_a_thick_plume(thick):
    cube, library, truth = thick
    linear, process = (
        plumelab.identify(cube, library, method=method, preset="thesis", truth=truth)
        for method in ("bims", "npbims")
    )
    assert process.chosen["nonlinearity κ, %"] > 20
    assert plumelab.identify(cube, library, method="npbims").chosen["nonlinearity κ, %"] > 20
    assert process.score.mcc > linear.score.mcc + 0.05


@pytest.mark.parametrize("require_gas", [False, True])
def test_refining_only_plausible_mixtures_leaves_the_posterior(thick, monkeypatch, require_gas):
    cube, _, truth = thick
    library = plumelab.load_library("starter").select(["TEP", "DMMP", "Sarin", "SF6", "ammonia"])
    options = {"method": "npbims", "preset": "thesis", "require_gas": require_gas}
    options |= {"region": np.roll(truth.plume_id > 0, 6, 0), "background_mask": truth.plume_id == 0}
    found = plumelab.identify(cube, library, **options).inclusion
    errors = []
    for margin in (np.inf, -np.inf):  # every mixture refined, and none
        monkeypatch.setattr(evidence, "_MARGIN", margin)
        other = plumelab.identify(cube, library, **options).inclusion
        errors.append(np.abs(np.subtract(found, other)).max())
    assert errors[0] < 0.01 and errors[1] > 0.05


def test_blocks_do_not_change_the_evidence(thick, monkeypatch):
    region = thick[2].plume_id > 0
    region[22:26] = False
    source = gaussian_process_evidence(Problem(*thick[:2], region=region))
    whole = table_of(source)
    monkeypatch.setattr(evidence, "_BLOCK_PIXELS", 40)
    assert np.allclose(table_of(source), whole, atol=0.01)


def test_a_large_library_is_shortlisted_and_a_large_job_refused(thick, monkeypatch):
    cube, _, truth = thick
    library = plumelab.load_library("starter")
    settings = {"method": "npbims", "preset": "classic", "kappa_percent": 0}
    result = plumelab.identify(cube, library, **settings)
    kept = set(result.chemicals) - set(result.not_searched)
    assert set(truth.chemicals) <= kept < set(result.chemicals)
    assert "ranked highest" in " ".join(result.notes)
    monkeypatch.setattr(evidence, "MOST_FACTORS", 10**5)
    with pytest.raises(plumelab.PlumelabError, match="limit of 100,000"):
        plumelab.identify(cube, library, **settings)

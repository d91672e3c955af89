import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from plumelab.methods.bayesian.evidence.conditional import TabulatedOdds
from plumelab.methods.bayesian.evidence.linear import LinearEvidence
from plumelab.methods.bayesian.evidence.table import mixture_bits
from plumelab.methods.bayesian.priors.independent import enumerate_posterior, log_prior_by_size


def evidence_for(signatures, pixels):
    return LinearEvidence(signatures, pixels @ signatures, (pixels**2).sum(1))


def table_of(evidence):
    return np.hstack([block for _, block in evidence.blocks()])


def by_quadrature(signatures, pixel):
    bands, size = signatures.shape
    unexplained = np.linalg.lstsq(signatures, pixel)[1][0] / (pixel @ pixel)

    def log_integrand(log_c):
        c = np.exp(log_c)
        fit = -size / 2 * np.log1p(c) - bands / 2 * np.log((1 + unexplained * c) / (1 + c))
        return fit + stats.invgamma.logpdf(c, 0.5, scale=bands / 2) + log_c

    grid = np.linspace(-3, 60, 20_001)
    values = log_integrand(grid)
    return values.max() + np.log(integrate.simpson(np.exp(values - values.max()), x=grid))


@given(st.integers(0, 10**6), st.integers(6, 256), st.floats(-2, 2))
def test_bayes_factors_equal_quadrature(seed, bands, log_strength):
    rng = np.random.default_rng(seed)
    signatures = rng.normal(size=(bands, 3)) * [1e-3, 1, 1e3]
    pixel = rng.normal(size=bands) + 10**log_strength * signatures[:, 1]
    expected = [by_quadrature(signatures[:, bits], pixel) for bits in mixture_bits(3)[1:]]
    table = table_of(evidence_for(signatures, pixel[None]))
    np.testing.assert_allclose(table[1:, 0], expected, atol=1.5e-3)


def test_posterior_equals_bas(shared):
    cases = json.loads((shared / "data/reference-values/bims/cases.json").read_text())
    for case in cases:
        signatures = np.array(case["Z"])
        evidence = evidence_for(signatures, np.array([case["y"]]))
        inclusion, _ = enumerate_posterior(
            evidence, 1, log_prior_by_size(signatures.shape[1], 1, 1)
        )
        np.testing.assert_allclose(inclusion[:, 0], case["bas"]["inclusion"], atol=1e-4)
    assert len(cases) == 14


def test_odds_computed_on_demand_equal_the_table():
    rng = np.random.default_rng(2)
    signatures = rng.normal(size=(30, 7))
    evidence = evidence_for(signatures, rng.normal(size=(700, 30)) + signatures[:, 2])
    mixtures = rng.integers(128, size=700, dtype=np.uint64)
    direct, looked_up = np.empty((2, 700), "f4")
    for chemical in range(7):
        evidence.log_odds(chemical, mixtures, direct)
        TabulatedOdds(evidence, 700).log_odds(chemical, mixtures, looked_up)
        np.testing.assert_allclose(direct, looked_up, atol=1e-4)


def test_a_linearly_dependent_mixture_gets_no_probability():
    rng = np.random.default_rng(3)
    pair = rng.normal(size=(20, 2))
    table = table_of(evidence_for(np.c_[pair, pair.sum(1)], rng.normal(size=(5, 20))))
    assert (table[7] < -1000).all()
    assert (table[:7] > -100).all()


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.5, 7)])
def test_prior_is_beta_binomial(a, b):
    by_size = np.exp(log_prior_by_size(5, a, b)) * [1, 5, 10, 10, 5, 1]
    np.testing.assert_allclose(by_size, stats.betabinom.pmf(range(6), 5, a, b))

from types import SimpleNamespace

import numpy as np
import pytest

from plumelab.priors.gmrf import RHO, ClippedField, log_determinants
from plumelab.runs.settings import Settings


def precision_matrix(rows, cols, rho):
    places = np.argwhere(np.ones((rows, cols)))
    adjacent = np.abs(places[:, None] - places).sum(-1) == 1
    return np.diag(adjacent.sum(1)) - rho * adjacent


@pytest.mark.parametrize("shape", [(1, 2), (1, 9), (5, 1), (4, 7)])
def test_determinants_equal_dense_ones(shape):
    expected = [np.linalg.slogdet(precision_matrix(*shape, rho))[1] for rho in RHO]
    np.testing.assert_allclose(log_determinants(*shape), expected, atol=1e-8)


def by_importance_sampling(log_odds, alpha0, draws=60_000):
    """Draws from the prior of section 3.2 as printed, weighted by the evidence."""
    rng, records = np.random.default_rng(0), []
    for rho in RHO:
        root = np.linalg.cholesky(np.linalg.inv(precision_matrix(*log_odds.shape, rho)))
        alpha, u = rng.normal(alpha0, 1, draws), rng.gamma(2, 1 / 8, draws)
        field = rng.normal(size=(draws, log_odds.size)) @ root.T / np.sqrt(u)[:, None]
        records.append(np.c_[field + alpha[:, None] > 0, alpha, u, np.full(draws, rho)])
    records = np.vstack(records)
    weights = np.exp(records[:, :-3] @ log_odds.ravel())
    return weights @ records / weights.sum()


@pytest.mark.parametrize(
    ("log_odds", "alpha0"),
    [
        ([[-2, -2, -1, -2], [-1, 6, -2, 0], [-2, 1, -2, -2]], 0.0),
        ([[2, 1, 0], [4, -2, -1], [-1, -3, -2]], -1.5),
        ([[-2, 5, -1, 0.5, -3]], 1.0),
    ],
)
def test_posterior_equals_prior_importance_sampling(log_odds, alpha0):
    log_odds, chains, rng = np.array(log_odds, "f4"), 64, np.random.default_rng(1)
    problem = SimpleNamespace(
        settings=Settings(alpha0={"gas": alpha0}),
        chemicals=("gas",),
        library=SimpleNamespace(names=("gas",)),
    )
    present = np.zeros((chains, *log_odds.shape), bool)
    prior = ClippedField(present[:, None], problem, np.arange(1), rng)
    records = []
    for _ in range(1500):
        prior.update(0, np.tile(log_odds, (chains, 1, 1)), present, rng)
        traced = prior.hyperparameters()
        records.append(np.c_[present.reshape(chains, -1), traced["α"], traced["u"], traced["ρ"]])
    found, expected = np.mean(records[200:], (0, 1)), by_importance_sampling(log_odds, alpha0)
    np.testing.assert_allclose(found[:-3], expected[:-3], atol=0.015)
    assert (np.abs(found[-3:] - expected[-3:]) < [0.04, 0.008, 0.008]).all()

import numpy as np
import pytest

from plumelab.methods.bayesian.priors.gmrf import RHO, ClippedField, log_determinants
from plumelab.methods.bayesian.priors.spatial import KEYS


def precision_matrix(rows, cols, rho):
    places = np.argwhere(np.ones((rows, cols)))
    adjacent = np.abs(places[:, None] - places).sum(-1) == 1
    return np.diag(adjacent.sum(1)) - rho * adjacent


@pytest.mark.parametrize("shape", [(1, 2), (1, 9), (5, 1), (4, 7)])
def test_determinants_equal_dense_ones(shape):
    expected = [np.linalg.slogdet(precision_matrix(*shape, rho))[1] for rho in RHO]
    np.testing.assert_allclose(log_determinants(*shape), expected, atol=1e-8)


def prior_draws(shape, alpha0, seed=0, draws=60_000):
    """Rows of indicators, α, u and ρ from the prior of section 3.2 as printed."""
    rng, records = np.random.default_rng(seed), []
    for rho in RHO:
        root = np.linalg.cholesky(np.linalg.inv(precision_matrix(*shape, rho)))
        alpha, u = rng.normal(alpha0, 1, draws), rng.gamma(2, 1 / 8, draws)
        field = rng.normal(size=(draws, len(root))) @ root.T / np.sqrt(u)[:, None]
        records.append(np.c_[field + alpha[:, None] > 0, alpha, u, np.full(draws, rho)])
    return rng.permutation(np.vstack(records))


def keys(rng, *shape):
    return rng.integers(2**64, size=shape, dtype=np.uint64)


def update(prior, chemical, log_odds, present, rng, sweep):
    for chain, own in enumerate(keys(rng, len(present), KEYS)):
        prior.update(chain, chemical, log_odds[chain], present[chain], own, sweep)


def by_importance_sampling(log_odds, alpha0):
    records = prior_draws(log_odds.shape, alpha0)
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
    present = np.zeros((chains, *log_odds.shape), bool)
    prior = ClippedField(present[:, None], np.array([alpha0]), rng)
    records = []
    for sweep in range(1, 1500):
        update(prior, 0, [log_odds] * chains, present, rng, sweep)
        traced = [
            [each[name][0] for name in "αuρ"] for each in map(prior.hyperparameters, range(chains))
        ]
        records.append(np.c_[present.reshape(chains, -1), traced])
    found, expected = np.mean(records[200:], (0, 1)), by_importance_sampling(log_odds, alpha0)
    np.testing.assert_allclose(found[:-3], expected[:-3], atol=0.015)
    assert (np.abs(found[-3:] - expected[-3:]) < [0.04, 0.008, 0.008]).all()


def test_swaps_leave_the_posterior_of_two_look_alikes_unchanged():
    """Either gas explains the top row, the first a little better; both together add nothing."""
    alone = np.array([[[3.5, 3, 2], [-1, -1, 0]], [[2.5, 3, 1], [-1, 0, -2]]], "f4")
    both, means = alone.max(0) - 1.5, (0.5, -1.0)

    def log_likelihood(first, second):
        return np.where(first & second, both, first * alone[0] + second * alone[1])

    first, second = (prior_draws((2, 3), mean, seed)[:, :6] > 0 for seed, mean in enumerate(means))
    weights = np.exp(
        log_likelihood(*(each.reshape(-1, 2, 3) for each in (first, second))).sum((1, 2))
    )
    expected = weights @ np.c_[first, second] / weights.sum()

    rng, present = np.random.default_rng(3), np.zeros((2, 64, 2, 3), bool)
    prior = ClippedField(present.swapaxes(0, 1), np.array(means), rng)
    records, swapped = [], 0
    for sweep in range(1, 1200):
        for chemical, other in ((0, present[1]), (1, present[0])):
            odds = np.where(other, both - alone[1 - chemical], alone[chemical])
            update(prior, chemical, odds, present[chemical], rng, sweep)
        before = present.copy()
        for (chain, _), key in np.ndenumerate(keys(rng, 64, 3)):
            present[:, chain] = prior.swap(chain, 0, 1, alone[0] - alone[1], key)
        swapped += (before != present).sum()
        records.append(present.mean(1).ravel())
    assert swapped > 5000
    np.testing.assert_allclose(np.mean(records[200:], 0), expected, atol=0.02)

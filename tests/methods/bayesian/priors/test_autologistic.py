"""The autologistic prior of the gas methods, against enumeration."""

import numpy as np
from numpy.testing import assert_allclose

from plumelab.methods.bayesian.priors.autologistic import AutologisticPrior
from plumelab.methods.bayesian.priors.spatial import KEYS
from plumelab.smoke import Autologistic, Graph


def test_chains_sample_the_exact_posterior_and_report_its_prior():
    random, active = np.random.default_rng(0), np.arange(12).reshape(3, 4) != 5
    log_odds = (random.normal(0, 1.5, (3, 4)) * active).astype(np.float32)
    present = np.zeros((60, 1, 3, 4), bool)
    prior, draws = AutologisticPrior(present, active, 0.4), []
    for sweep in range(1, 200):
        for chain, keys in enumerate(random.integers(2**64, size=(60, KEYS), dtype=np.uint64)):
            prior.update(chain, 0, log_odds, present[chain, 0], keys, sweep)
        draws.append(present[:, 0].mean(axis=0))
    graph = Graph.grid(3, 4).subgraph(active.ravel())
    exact = Autologistic(graph, log_odds[active] / 2, 0.4).marginals()
    assert_allclose(np.mean(draws[10:], axis=0)[active], exact, atol=0.03)
    assert not present[..., ~active].any()
    found = list(map(prior.log_density, range(60)))
    constant = found - Autologistic(graph, 0, 0.4).negpotential(present[:, 0, active])
    assert np.ptp(constant) < 1e-9

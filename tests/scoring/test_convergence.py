import json

import numpy as np
import pytest

from plumelab.scoring.convergence import effective_draws, gelman_rubin, judge, rank_rhat


def test_figures_equal_r_posterior_and_coda(shared):
    path = shared / "data/reference-values/diagnostics/rhat_ess.json"
    for case in json.loads(path.read_text()):
        draws = np.array(case["chains"])
        assert rank_rhat(draws) == pytest.approx(case["rhat_rank"], rel=1e-6)
        assert gelman_rubin(draws) == pytest.approx(case["coda_psrf"], rel=1e-6)
        assert effective_draws(draws) == pytest.approx(case["ess_bulk"], rel=0.01)


def test_effective_draws_of_an_autoregression():
    noise = np.random.default_rng(0).normal(size=(4, 8000))
    for step in range(1, 8000):
        noise[:, step] += 0.8 * noise[:, step - 1]
    assert effective_draws(noise) == pytest.approx(noise.size * 0.2 / 1.8, rel=0.12)


def test_verdicts():
    good = np.random.default_rng(0).normal(size=(4, 300))
    traces = {"good": good, "apart": good + np.arange(4)[:, None], "flat": 0 * good}
    traces["stuck"] = 0 * good + np.arange(4)[:, None]
    assert judge(traces, ["good", "flat"], 50, 1.05, 100).converged
    assert judge(traces, ["flat"], 50, 1.05, 100).diagnostics[2].rhat is None
    for name in ("apart", "stuck"):
        verdict = judge(traces, ["good", name], 50, 1.05, 100)
        assert not verdict.converged
        assert f"disagree on {name}" in verdict.verdict
    assert "effective draws" in judge(traces, ["good"], 50, 1.05, 5000).verdict
    assert not judge(traces, ["good"], 297, 1.05, 1).converged

"""The distribution and its samplers, against enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from plumelab.core.errors import PlumelabError
from plumelab.mrf.autologistic import Autologistic, all_states
from plumelab.mrf.cut import cut_grid
from plumelab.mrf.graph import Graph
from plumelab.mrf.grid import Couplings, GridRedrawer, GridSampler
from plumelab.mrf.variants import VARIANTS, Variant
from plumelab.smoke.estimation import bootstrap, fit_logistic, fit_pseudolikelihood

ALL_VARIANTS = [*VARIANTS.values(), Variant(2, 3.5, "middle"), Variant(-0.2, 1.1, "expectation")]
seeds, variants = st.integers(0, 10**6), st.sampled_from(ALL_VARIANTS)


def random_model(seed, variant, nodes=6, least=-0.6, most=0.9):
    random = np.random.default_rng(seed)
    edges = [pair for pair in itertools.combinations(range(nodes), 2) if random.random() < 0.5]
    couplings = random.uniform(least, most, len(edges))
    return Autologistic(
        Graph.from_edges(nodes, edges), random.normal(size=nodes), couplings, variant
    )


@given(seeds, variants)
def test_conditionals_follow_from_the_joint(seed, variant):
    model = random_model(seed, variant)
    low, high = model.probabilities().reshape(-1, 2).T
    assert_allclose(model.conditionals(all_states(6)[::2])[:, -1], high / (low + high))


@given(seeds, variants, variants)
def test_conversion_keeps_every_probability(seed, source, target):
    model = random_model(seed, source)
    converted = model.converted(target)
    assert converted.variant == target
    assert_allclose(converted.probabilities(), model.probabilities(), rtol=1e-6)


@given(seeds, variants)
def test_the_cut_is_the_mode(seed, variant):
    model = random_model(seed, variant, nodes=9, least=0)
    assert_array_equal(model.most_probable(), all_states(9)[model.probabilities().argmax()])


@given(seeds, st.integers(1, 4), st.integers(1, 4))
def test_the_grid_cut_is_the_mode_of_the_pixels_present(seed, rows, cols):
    random = np.random.default_rng(seed)
    field = np.where(random.random((rows, cols)) < 0.2, np.nan, random.normal(0, 2, (rows, cols)))
    couplings = Couplings(random.random((rows, cols - 1)), random.random((rows - 1, cols)))
    model, present = on_present_pixels(field, couplings)
    best = all_states(present.sum())[model.probabilities().argmax()]
    assert_array_equal(cut_grid(field, couplings)[present], best)


@pytest.mark.parametrize("strength", [0.5, 5, 30, 300])
def test_the_grid_cut_is_the_cut_of_the_whole_graph(strength):
    random, (rows, cols) = np.random.default_rng(0), np.ogrid[:150, :210]
    field = np.where(np.hypot(rows - 60, cols - 70) < 55, 1.0, -1.0) * random.random((150, 210))
    field[100:140, 190] = np.nan
    couplings = Couplings(random.random((150, 209)), random.random((149, 210))).scaled(strength)
    model, present = on_present_pixels(field, couplings)
    assert_array_equal(cut_grid(field, couplings)[present], model.most_probable())


def on_present_pixels(field, couplings):
    grid, present = Graph.grid(*field.shape), ~np.isnan(field)
    weights = np.concatenate([part.ravel() for part in couplings])
    kept = present.ravel()[grid.edges].all(axis=1)
    return Autologistic(grid.subgraph(present.ravel()), field[present], weights[kept]), present


@pytest.mark.parametrize("shape", [(3, 5), (4, 4), (1, 7), (6, 1), (1, 1)])
def test_grid_gibbs_matches_enumeration(shape):
    random, (rows, cols) = np.random.default_rng(1), shape
    field = random.normal(0, 0.5, shape)
    field.flat[5:6] = np.nan
    couplings = Couplings(*(0.6 * random.random(s) for s in [(rows, cols - 1), (rows - 1, cols)]))
    model, present = on_present_pixels(field, couplings)
    marginals = GridSampler(field, couplings).marginals(30_000, random)
    assert_allclose(marginals[present], model.marginals(), atol=0.015)
    assert np.isnan(marginals[~present]).all()


def test_redrawing_matches_enumeration_and_counts_disagreements():
    random, present = np.random.default_rng(0), np.arange(15).reshape(3, 5) != 6
    log_odds, high = random.normal(0, 1.5, (3, 5)).astype(np.float32), np.ones((3, 5), bool)
    graph, redrawer = Graph.grid(3, 5).subgraph(present.ravel()), GridRedrawer(present, 0.4)
    total = np.zeros((3, 5))
    for key in random.integers(2**64, size=10_000, dtype=np.uint64):
        disagreements = redrawer.redraw(log_odds, high, 2, key)
        assert disagreements == np.count_nonzero(np.diff(high[present][graph.edges]))
        total += high
    exact = Autologistic(graph, log_odds[present] / 2, 0.4).marginals()
    assert_allclose(total[present] / 10_000, exact, atol=0.025)
    assert not total[~present].any()


def test_a_large_grid_has_onsagers_magnetisation():
    model = Autologistic(Graph.grid(400, 400), 1e-9, 0.5)
    state = model.sample(sweeps=150).reshape(400, 400)
    expected = (1 - np.sinh(2 * 0.5) ** -4) ** (1 / 8)
    assert 2 * state[40:-40, 40:-40].mean() - 1 == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("shape", [(200, 200), (125, 701), (4001, 3)])
@pytest.mark.parametrize("uniform", [True, False])
def test_the_number_of_threads_changes_no_draw(shape, uniform, monkeypatch):
    random, (rows, cols) = np.random.default_rng(0), shape
    field = np.where(random.random(shape) < 0.05, np.nan, random.normal(0, 0.2, shape))
    edges = random.random((rows, cols - 1)), random.random((rows - 1, cols))

    def run(threads):
        monkeypatch.setattr("plumelab.mrf.grid.thread_count", lambda: threads)
        chain = GridSampler(field, Couplings(0.5, 0.5) if uniform else Couplings(*edges))
        chain.advance(3, draws := np.random.default_rng(1))
        return chain.marginals(8, draws), chain.state()

    for threads in (2, 5):
        assert_array_equal(run(threads), run(1))


@pytest.mark.parametrize("variant", ALL_VARIANTS)
@pytest.mark.parametrize("method", ["sample", "perfect_sample"])
def test_draws_follow_the_exact_distribution(variant, method):
    model = random_model(3, variant, nodes=5)
    draws = getattr(model, method)(8000)
    counts = np.bincount(draws @ 2 ** np.arange(4, -1, -1), minlength=32)
    expected = 8000 * model.probabilities()
    assert (abs(counts - expected) < 4 * np.sqrt(expected) + 3).all()


@pytest.mark.parametrize("variant", ALL_VARIANTS)
def test_sampled_marginals_match_exact_ones(variant):
    unary = np.random.default_rng(0).normal(size=12)
    for model in random_model(5, variant), Autologistic(Graph.grid(3, 4), unary, 0.3, variant):
        assert_allclose(model.marginals(sweeps=10_000), model.marginals(), atol=0.02)


def test_hopeless_perfect_sampling_is_refused(monkeypatch):
    monkeypatch.setattr("plumelab.mrf.chains._MOST_UPDATES", 2**20)
    with pytest.raises(PlumelabError, match="Use Gibbs"):
        Autologistic(Graph.grid(20, 20), 0, 2).perfect_sample(100)


@pytest.mark.parametrize("name", VARIANTS)
def test_pseudolikelihood_recovers_the_parameters(name):
    variant, graph = VARIANTS[name], Graph.grid(40, 40)
    design = np.c_[np.ones(1600), np.random.default_rng(0).normal(size=1600)]
    truth = np.array([-0.3, 0.5, 0.2 / variant.half_range]) / variant.half_range
    response = Autologistic(graph, design @ truth[:2], truth[2], variant).perfect_sample(2)
    fit = fit_pseudolikelihood(graph, design, response, variant)
    fit = bootstrap(fit, graph, design, response, replicates=30)
    assert (abs(fit.parameters - truth) < 3.5 * fit.standard_errors).all()
    assert (fit.standard_errors < 0.5 * abs(truth)).all()


def test_logistic_is_scikit_learns_halved_and_skips_unknown_nodes():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    design = random.normal(size=(500, 3)) * [1, 1e3, 1e-2]
    response = (design[:, 0] + random.logistic(size=500) > 0).astype(float)
    peer = LogisticRegression(C=1e12, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    expected = peer.fit(design[100:], response[100:]).coef_[0] / 2
    response[:50] = design[50:100, 1] = np.nan
    assert_allclose(fit_logistic(design, response).coefficients, expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Graph.from_edges(2, [(0, 2)]), "from 0 to 1"),
        (lambda: Graph.from_edges(2, [(0, 1), (1, 0)]), "once"),
        (lambda: Variant(1, 0), "below"),
        (lambda: Autologistic(Graph.grid(2, 2), [0, 1], 1), "4 nodes"),
        (lambda: Autologistic(Graph.grid(5, 5), 0, 1).probabilities(), "20 nodes or fewer"),
        (lambda: Autologistic(Graph.grid(5, 5), 0, -1).most_probable(), "not negative"),
        (lambda: fit_logistic(np.ones((3, 1)), [1, 1, 1]), "both 0"),
        (lambda: fit_logistic(np.ones((3, 2)), [1, 0, 1]), "dependent"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(PlumelabError, match=message):
        call()

"""Against numbers published by Autologistic.jl, ALRMatlab and ngspatial."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plumelab.mrf.autologistic import Autologistic
from plumelab.mrf.graph import Graph
from plumelab.mrf.variants import Variant
from plumelab.smoke.estimation import bootstrap, fit_likelihood, fit_pseudolikelihood

CENTRED = Variant(0, 1, "expectation")


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "data/reference-values/autologistic"


def variant_of(case):
    return Variant(*case["coding"], case["centering"].replace("onehalf", "middle"))


def data_set(folder, name, covariates):
    table = np.genfromtxt(folder / f"{name}.csv", delimiter=",", names=True)
    design = np.column_stack([np.ones(len(table)), *(table[column] for column in covariates)])
    if name == "hydrocotyle":
        return Graph.from_points(np.c_[table["X"], table["Y"]], 1), design, table["obs"]
    pair = Graph.from_edges(2, [(0, 1)])
    return pair, design.reshape(-1, 2, design.shape[1]), table["va"].reshape(-1, 2)


@pytest.mark.parametrize("number", range(12))
def test_small_cases(folder, number):
    case = json.loads((folder / "small_cases.json").read_text())[number]
    design, states, variant = np.array(case["X"]), case["Y"], variant_of(case)
    graph = Graph.from_edges(design.shape[1], case["edges"])
    *slopes, coupling = case["theta"] or [0] * (design.shape[2] + 1)
    models = [Autologistic(graph, x @ slopes, coupling, variant) for x in design]
    pairs = list(zip(models, states or [], strict=False))

    def likelihood():
        return fit_likelihood(graph, design, states, variant)

    ours = {
        "centering_terms": lambda: [variant.centres(m.unary) for m in models],
        "negpotential": lambda: [m.negpotential(y) for m, y in pairs],
        "loglik": lambda: sum(m.negpotential(y) - m.log_partition() for m, y in pairs),
        "neg_log_pl": lambda: -np.log([abs(1 - m.conditionals(y) - y) for m, y in pairs]).sum(),
        "partition": lambda: [np.exp(m.log_partition()) for m in models],
        "pmf": lambda: [m.probabilities() for m in models],
        "marginals": lambda: [m.marginals() for m in models],
        "conditionals": lambda: [m.conditionals(y) for m, y in pairs],
        "conditional_node4": lambda: models[0].conditionals(states[0])[4],
        "ml_estimate": lambda: likelihood().parameters,
        "ml_p": lambda: likelihood().p_values(),
        "ml_se": lambda: likelihood().standard_errors,
        "ml_ci95": lambda: likelihood().intervals(),
        "pl_estimate": lambda: fit_pseudolikelihood(graph, design, states, variant).parameters,
    }
    assert case["published"]
    for name, published in case["published"].items():
        assert_allclose(ours[name](), published, rtol=0, atol=case["abs_tol"], err_msg=name)


@pytest.mark.parametrize("number", range(14))
def test_fits_to_real_data(folder, number):
    case = json.loads((folder / "real_data_fits.json").read_text())[number]
    data = *data_set(folder, case["data"], case["covariates"][1:]), variant_of(case)
    expected, published = case["recomputed"], case["published"] or {}
    if case["method"] == "PL":
        fit = fit_pseudolikelihood(*data, start=case["start"])
        assert fit.objective == pytest.approx(expected["neg_log_pl"], abs=1e-4)
    else:
        fit = fit_likelihood(*data)
        assert -fit.objective == pytest.approx(expected["loglik"], abs=1e-4)
        assert_allclose(fit.standard_errors, expected["se"], rtol=1e-3)
    assert_allclose(fit.parameters, expected["estimate"], atol=2e-4)
    if "estimate" in published:
        assert_allclose(fit.parameters, published["estimate"], atol=2e-3)
    if "significant" in published:
        assert fit.coupling == pytest.approx(published["lambda"], abs=1e-3)
        significant = np.array(case["covariates"])[fit.p_values()[:-1] < 0.05]
        assert set(significant) - {"1"} == set(published["significant"])


@pytest.mark.parametrize("seed", range(5))
def test_default_starts_find_the_best_centred_optimum(folder, seed):
    fit = fit_pseudolikelihood(*data_set(folder, "hydrocotyle", ["altitude"]), CENTRED, seed=seed)
    assert fit.objective == pytest.approx(846.8727, abs=1e-3)
    assert fit.other_optima[-1].objective == pytest.approx(890.3448, abs=1e-3)  # ngspatial's
    both = data_set(folder, "hydrocotyle", ["altitude", "temperature"])
    assert fit_pseudolikelihood(*both, CENTRED, seed=seed).objective < 846.7095


def test_bootstrap_matches_the_published_errors(folder):
    case = json.loads((folder / "real_data_fits.json").read_text())[0]
    data = data_set(folder, "hydrocotyle", case["covariates"][1:])
    fit = bootstrap(fit_pseudolikelihood(*data), *data, replicates=200)
    errors = np.array(case["published"]["bootstrap_se_run1"])
    assert_allclose(fit.standard_errors, errors, rtol=0.2)
    assert (0.7 * errors > abs(fit.intervals() - case["published"]["bootstrap_ci_run1"]).T).all()


@pytest.mark.parametrize(
    ("prefix", "variant"),
    [
        ("standard01", Variant(0, 1)),
        ("centered01", CENTRED),
        ("symmetric_half", Variant(-0.5, 0.5)),
    ],
)
def test_perfect_samples_resemble_wolters(folder, prefix, variant):
    theirs = np.load(folder / "hydrocotyle_bootstrap.npz")
    graph, design, _ = data_set(folder, "hydrocotyle", ["altitude"])
    *slopes, coupling = theirs[f"{prefix}_generating_theta"]
    draws = Autologistic(graph, design @ slopes, coupling, variant).perfect_sample(60)
    agreeing = (draws[:, graph.edges[:, 0]] == draws[:, graph.edges[:, 1]]).sum(axis=1)
    for ours, name in ((draws.sum(axis=1), "n_high"), (agreeing, "n_agreeing_edges")):
        reference = theirs[f"{prefix}_{name}"]
        assert abs(ours.mean() - reference.mean()) < 4 * reference.std() / np.sqrt(len(ours))


def test_three_by_three_example(folder):
    for case in json.loads((folder / "slides_3x3_recomputed.json").read_text()):
        unary = -np.eye(9)[4]
        models = (Autologistic(Graph.grid(3, 3), unary, x, variant_of(case)) for x in case["lam"])
        assert_allclose([m.marginals()[4] for m in models], case["p_centre_high"], atol=1e-6)

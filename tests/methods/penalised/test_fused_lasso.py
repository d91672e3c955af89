import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.optimize import lsq_linear

import plumelab
from plumelab.core.monitor import Monitor
from plumelab.methods.penalised.fused_lasso import search
from plumelab.methods.penalised.fused_lasso.solver import FusedLasso


def solver_for(signatures, pixels, active=None):
    energy = np.square(pixels if active is None else pixels[active]).sum()
    return FusedLasso(signatures.T @ signatures, pixels @ signatures, energy, active)


def by_bounded_least_squares(signatures, pixels, active, sparsity, fusion):
    """The dual problem is least squares in a box, which SciPy solves by an active set."""
    sites, count = np.argwhere(active), signatures.shape[1]
    pairs = np.argwhere(np.triu(np.abs(sites[:, None] - sites).sum(-1) == 1))
    identity = np.eye(len(sites))
    weighted = [sparsity * identity, 2 * fusion * (identity[pairs[:, 0]] - identity[pairs[:, 1]])]
    penalties = np.kron(np.vstack(weighted), np.eye(count))
    root = np.kron(identity, np.linalg.inv(np.linalg.cholesky(signatures.T @ signatures)))
    data, design = root @ (pixels[active] @ signatures).ravel(), root @ penalties.T / 2
    dual = lsq_linear(design, data, (-1, 1), "bvls", tol=1e-14, max_iter=10_000).x
    field = root.T @ (data - design @ dual)
    objective = np.square(pixels[active] - field.reshape(-1, count) @ signatures.T).sum()
    return field.reshape(-1, count), objective + np.abs(penalties @ field).sum()


@given(
    st.integers(0, 2**31),
    st.tuples(st.integers(1, 4), st.integers(1, 5), st.integers(1, 3)),
    st.sampled_from([0.0, 1.0, 8.0]),
    st.sampled_from([0.0, 0.3, 3.0]),
)
def test_masked_grids_match_an_active_set_solver(seed, shape, sparsity, fusion):
    random = np.random.default_rng(seed)
    signatures = random.normal(size=(9, shape[2])) * np.exp(random.normal(size=shape[2]) / 2)
    pixels = random.normal(size=(*shape[:2], 9)) + signatures[:, 0]
    active = random.random(shape[:2]) < 0.8
    active[0, 0] = True
    expected, optimum = by_bounded_least_squares(signatures, pixels, active, sparsity, fusion)
    solver, checks = solver_for(signatures, pixels, active), []
    state = solver.solve(sparsity, fusion, 1e-11, lambda check: not checks.append(check))
    assert state.converged
    assert np.allclose(solver.coefficients[active], expected, atol=1e-3)
    assert not solver.coefficients[~active].any()
    for check in checks:
        assert check.objective - check.gap - 1e-7 <= optimum <= check.objective + 1e-7


@pytest.mark.parametrize("number", range(3))
def test_optima_and_zeros_equal_the_reference_values(shared, number):
    case = np.load(shared / f"data/reference-values/fused_lasso/case{number}.npz")
    solver = solver_for(case["Z"].astype(float), case["Y"].astype(float))
    state = solver.solve(float(case["xi"]), float(case["zeta"]), search.FINAL_GAP)
    assert state.objective == pytest.approx(case["objective"], rel=1e-9)
    assert np.allclose(solver.coefficients, case["G_opt"], atol=1e-3)
    assert np.array_equal(solver.coefficients != 0, np.abs(case["G_opt"]) > 1e-6)


def test_groups_are_the_level_non_zero_patches():
    random = np.random.default_rng(2)
    signatures, field = random.normal(size=(20, 2)), np.zeros((14, 18, 2))
    field[2:8, 3:9, 0], field[6:12, 7:15, 1] = 1, -1
    solver = solver_for(signatures, field @ signatures.T + random.normal(size=(14, 18, 20)))
    state = solver.solve(8, 3, 1e-10)
    planes = np.moveaxis(solver.coefficients, -1, 0)
    patches = [
        ndimage.label(plane == level)[1] for plane in planes for level in set(plane.flat) - {0}
    ]
    assert 2 <= state.groups == sum(patches) < np.count_nonzero(planes) / 2


class Listener(Monitor):
    def __init__(self, stop_at=""):
        self.curves, self.views, self.stop_at = {}, [], stop_at

    def progress(self, stage, fraction=None):
        self.stop_requested |= bool(self.stop_at) and stage.startswith(self.stop_at)

    def curve(self, name, curve):
        self.curves[name] = curve

    def offer(self, view):
        self.views.append(view())


def test_the_search_beats_the_lasso_and_shows_its_curves(two_plumes):
    cube, library, truth = two_plumes
    listener = Listener()
    options = {"preset": "thesis", "truth": truth}
    fused = plumelab.identify(cube, library, method="fused-lasso", monitor=listener, **options)
    plain = plumelab.identify(cube, library, method="lasso", **options)
    assert fused.converged
    assert fused.score.mcc > max(0.9, plain.score.mcc)
    assert listener.curves == fused.curves
    assert {"Objective", "Duality gap"} < set(fused.curves)
    assert np.array_equal(listener.views[-1].present, fused.present)
    for symbol, name in (("ξ", "lasso penalty ξ"), ("ζ", "fusion penalty ζ")):
        curve = fused.curves[f"BIC against {symbol}"]
        assert curve.x[0] < fused.chosen[name] == curve.x[np.argmin(curve.y)] < curve.x[-1]

    penalties = fused.chosen["lasso penalty ξ"], fused.chosen["fusion penalty ζ"]
    settings = dict(zip(("lasso_penalty", "fusion_penalty"), penalties, strict=True))
    given_both = plumelab.identify(cube, library, method="fused-lasso", **settings)
    assert np.array_equal(given_both.present, fused.present)


def test_a_stopped_search_keeps_its_answer_and_says_so(two_plumes):
    stopped = plumelab.identify(*two_plumes[:2], method="fused-lasso", monitor=Listener("Trying"))
    assert stopped.alarms().any()
    assert not stopped.converged
    assert "stopped" in stopped.convergence.verdict


@pytest.mark.parametrize("penalty", [None, 1e6])
def test_ruling_out_no_gas_fills_the_region_with_its_own_gas(two_plumes, penalty):
    cube, library, truth = two_plumes
    region = ndimage.binary_dilation(truth.plume_id == 1, iterations=4)
    result = plumelab.identify(
        cube, library, method="fused-lasso", region=region, require_gas=True, lasso_penalty=penalty
    )
    assert np.array_equal(result.present.plane(result.chemicals.index(truth.chemicals[0])), region)


def test_too_large_a_job_is_refused(two_plumes, monkeypatch):
    monkeypatch.setattr(search, "MOST_COEFFICIENTS", 1000)
    with pytest.raises(plumelab.PlumelabError, match="limit of 1,000"):
        plumelab.identify(*two_plumes[:2], method="fused-lasso")

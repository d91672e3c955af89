import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plumelab
from plumelab.methods.penalised.lasso_path import fit_lasso


def fit(signatures, pixels, **options):
    gram, energy = signatures.T @ signatures, np.square(pixels).sum(1)
    return fit_lasso(gram, pixels @ signatures, energy, len(signatures), **options)


def look_alikes(seed, bands, count, pixels=20):
    random = np.random.default_rng(seed)
    signatures = random.normal(size=(bands, count)) + 1.5 * random.normal(size=(bands, 1))
    signatures *= np.exp(random.normal(size=count))
    truth = random.normal(size=(pixels, count)) * (random.random((pixels, count)) < 0.3)
    return signatures, truth @ signatures.T + random.normal(size=(pixels, bands))


def assert_optimal(signatures, pixels, found):
    """The conditions that define the LASSO's optimum."""
    pull = 2 * (pixels - found.coefficients @ signatures.T) @ signatures
    penalty, slack = found.penalty[:, None], 1e-6 * np.abs(pixels @ signatures).max()
    assert (np.abs(pull) <= penalty + slack).all()
    active = found.coefficients != 0
    assert np.allclose(pull[active], (penalty * np.sign(found.coefficients))[active], 0, slack)


def test_choices_equal_the_reference_values(shared):
    folder = shared / "data/reference-values"
    inputs, answers = (
        json.loads((folder / f"{n}/cases.json").read_text()) for n in ("bims", "lasso")
    )
    for case, answer in zip(inputs, answers, strict=True):
        found = fit(np.array(case["Z"]), np.array([case["y"]]))
        assert np.array_equal(found.coefficients[0] != 0, np.array(answer["selected_coef"]) != 0)
        assert found.coefficients[0] == pytest.approx(answer["selected_coef"], abs=1e-10)
        assert found.penalty[0] == pytest.approx(answer["selected_eta"], abs=1e-9)


@pytest.mark.parametrize("count", [1, 3, 8])
def test_bic_choice_equals_scikit_learn(count):
    from sklearn.linear_model import LassoLarsIC

    signatures, pixels = look_alikes(count, 40, count, 60)
    variances = np.linalg.lstsq(signatures, pixels.T)[1] / 40
    expected = [
        LassoLarsIC("bic", fit_intercept=False, noise_variance=variance).fit(signatures, y).coef_
        for y, variance in zip(pixels, variances, strict=True)
    ]
    assert np.allclose(fit(signatures, pixels).coefficients, expected, atol=1e-8)


@given(
    st.integers(0, 2**31),
    st.integers(3, 30),
    st.integers(1, 40),
    st.sampled_from([None, 0.3, 5.0, 200.0]),
    st.booleans(),
)
def test_every_answer_is_optimal_at_its_penalty(seed, bands, count, penalty, require_gas):
    signatures, pixels = look_alikes(seed, bands, count)
    found = fit(signatures, pixels, penalty=penalty, require_gas=require_gas)
    assert_optimal(signatures, pixels, found)
    if require_gas:
        assert found.coefficients.any(1).all()
    elif penalty:
        assert np.allclose(found.penalty, penalty)


def test_a_signature_that_is_a_sum_of_others_does_no_harm():
    signatures, pixels = look_alikes(1, 30, 4)
    signatures[:, 3] = (signatures[:, 0] + signatures[:, 1]) / 2
    assert_optimal(signatures, pixels, fit(signatures, pixels, penalty=1.0))


def test_a_library_larger_than_the_bands_does_not_fit_noise():
    random = np.random.default_rng(0)
    found = fit(random.normal(size=(40, 100)), random.normal(size=(300, 40)))
    assert np.count_nonzero(found.coefficients, axis=1).mean() < 1


def test_a_scene_can_be_recomputed_from_its_result(two_plumes):
    cube, library, truth = two_plumes
    result = plumelab.identify(cube, library, method="lasso", preset="thesis", truth=truth)
    root = np.linalg.cholesky(result.background_covariance)
    pixels = np.linalg.solve(root, (cube.read()[20] - result.background_mean).T).T
    expected = fit(np.linalg.solve(root, result.signatures), pixels).coefficients
    assert np.array_equal(result.present[20], expected != 0)
    assert np.allclose(result.coefficients[20], expected, rtol=1e-3, atol=1e-2)
    assert result.score.detection_rate > 0.98

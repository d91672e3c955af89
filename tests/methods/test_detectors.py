from dataclasses import replace

import numpy as np
import pytest

import plumelab
from plumelab.methods import detectors
from plumelab.methods.detectors.alarms import thresholds
from plumelab.methods.detectors.filters import tail_freedom
from plumelab.methods.problem import Problem
from plumelab.methods.table import DETECTORS
from plumelab.model.cube import ArraySource
from plumelab.scoring.roc import ANY_GAS, result_rocs

NAMELESS = {"rx", "ace-subspace", "projection-pursuit"}


@pytest.mark.parametrize("name", ["rx", "matched_filter", "ace", "ace_subspace"])
def test_scores_equal_spectral_python(shared, two_plumes, name):
    case = np.load(shared / "data/reference-values/detectors/spectral_python.npz")
    cube = plumelab.Cube.from_array(case["X"], np.linspace(8, 12, 12), thermal=False)
    problem = Problem(cube, two_plumes[1], plumelab.Settings(background="all", background_rank=12))
    problem.signatures = case["signatures"].T
    scores = np.asarray(getattr(detectors, name)(problem).scores).squeeze()
    assert np.allclose(scores, case[name], rtol=1e-4, atol=1e-5)


@pytest.fixture(scope="module")
def results(two_plumes):
    cube, library, truth = two_plumes
    return {
        name: plumelab.identify(cube, library, method=name, truth=truth, false_alarm_rate=0.01)
        for name in DETECTORS
    }


def test_scores_follow_their_formulas_in_radiance(two_plumes, results):
    used = results["ec-glrt"]
    precision, centred = np.linalg.inv(used.background_covariance), two_plumes[0].read()
    centred = centred - used.background_mean
    gram = used.signatures.T @ precision @ used.signatures
    product = centred @ precision @ used.signatures
    along = product / np.sqrt(gram.diagonal())
    distance = (centred @ precision * centred).sum(-1, keepdims=True)
    freedom = used.chosen["degrees of freedom ν"]
    expected = {
        "rx": distance,
        "matched-filter": product / gram.diagonal(),
        "amf": along,
        "glrt": along**2 / (1 + distance / used.background_mask.sum()),
        "ace": along**2 / distance,
        "ace-signed": np.sign(along) * along**2 / distance,
        "ace-subspace": (product @ np.linalg.inv(gram) * product).sum(-1, keepdims=True) / distance,
        "ec-glrt": along * np.sqrt((freedom - 1) / (freedom - 2 + distance)),
    }
    for name, scores in expected.items():
        assert np.allclose(results[name].scores, scores, 1e-3, 1e-3 * scores.std()), name


@pytest.mark.parametrize("name", DETECTORS)
def test_each_finds_the_plumes_at_the_rate_asked_for(results, name):
    result = results[name]
    # One principal component holds only part of a signature, so that detector is far weaker.
    assert result_rocs(result)[ANY_GAS].area > (0.6 if name == "pca" else 0.95)
    assert 0.005 < result.score.false_alarm_rate < 0.015
    passed = np.abs(np.asarray(result.scores)) > np.array(result.thresholds)
    if name in NAMELESS:
        assert not result.present.occupied
        assert np.array_equal(result.plume_id > 0, passed[..., 0])
    else:
        assert result.plume_id is None
        assert np.array_equal(result.present, passed)


def test_principal_component_scores_equal_scikit_learns(two_plumes, results):
    from sklearn.decomposition import PCA

    result, pixels = results["pca"], two_plumes[0].read().reshape(-1, 85).astype(float)
    peer = PCA(whiten=True, svd_solver="full").fit(pixels)
    response = peer.transform(peer.mean_ + result.signatures.T)
    scores = peer.transform(pixels) - peer.transform(result.background_mean[None])
    for gas, best in enumerate(np.abs(response).argmax(1)):
        expected = scores[:, best] * np.sign(response[gas, best])
        assert np.allclose(result.scores.plane(gas).ravel(), expected, atol=1e-3)


def test_the_svm_names_gases_with_or_without_thermal_physics(two_plumes, results):
    cube, library, truth = two_plumes
    plain = replace(cube, thermal=False)
    assert plumelab.identify(plain, library, method="svm", truth=truth).score.dice > 0.9
    assert results["svm"].score.dice > 0.9


def test_a_region_keeps_the_threshold_of_the_background_around_it(two_plumes):
    cube, library, truth = two_plumes
    region = truth.plume_id == 1
    whole, part = (
        plumelab.identify(cube, library, method="ace", region=mask, false_alarm_rate=0.01)
        for mask in (None, region)
    )
    assert part.thresholds == pytest.approx(whole.thresholds, rel=0.05)
    assert np.array_equal(part.alarms(), region)


def test_plumes_in_the_covariance_do_not_set_the_threshold(two_plumes):
    cube, library, truth = two_plumes
    result = plumelab.identify(
        cube, library, method="amf", background="all", false_alarm_rate=0.01, truth=truth
    )
    # The strong plume covers 3% of the scene: a quantile of all pixels would find under a third.
    assert result.alarms()[truth.plume_id == 2].mean() > 0.9
    assert result.score.false_alarm_rate == pytest.approx(0.01, rel=0.3)


@pytest.mark.parametrize("rate", [0.2, 1e-2, 1e-3, 1e-4])
def test_thresholds_hold_on_fresh_pixels(rate):
    random, spread = np.random.default_rng(0), np.array([[1.0], [30.0], [0.01]])
    levels = thresholds(spread * random.normal(size=(3, 20_000)) ** 2, rate)
    passed = spread * random.normal(size=(3, 1_000_000)) ** 2 > levels[:, None]
    assert passed.any(0).mean() == pytest.approx(rate, rel=0.1 if rate >= 0.01 else 0.7)


@pytest.mark.parametrize("freedom", [8, 30])
def test_the_tails_degrees_of_freedom_are_recovered(freedom):
    random = np.random.default_rng(0)
    scale = np.sqrt((freedom - 2) / random.chisquare(freedom, (100_000, 1)))
    assert tail_freedom(random.normal(size=(100_000, 20)) * scale) == pytest.approx(
        freedom, rel=0.1
    )


@pytest.mark.parametrize("method", [*DETECTORS, "lasso", "fused-lasso", "npbims"])
@pytest.mark.parametrize("shape", [(1, 96), (60, 1), (2, 3), (1, 1)])
def test_thin_and_tiny_cubes_give_a_finite_result_or_a_message(two_plumes, method, shape):
    cube, library, _ = two_plumes
    small = replace(cube, source=ArraySource(cube.read()[: shape[0], : shape[1]]))
    if shape == (1, 1):
        with pytest.raises(plumelab.PlumelabError):
            plumelab.identify(small, library, method=method)
        return
    result = plumelab.identify(small, library, method=method)
    assert np.isfinite(result.scores or result.coefficients or result.inclusion).all()
    assert np.isfinite(result.thresholds).all()

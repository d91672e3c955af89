"""Features and the predictor, against SciPy and the design matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from plumelab import smoke
from plumelab.formats.rasters import Raster
from plumelab.runs.monitor import SILENT
from plumelab.smoke.design import Terms
from plumelab.smoke.features import KINDS, blur, strips
from plumelab.smoke.genetic import evolve
from plumelab.smoke.predictor import evaluate
from plumelab.smoke.sample import draw_sample


@pytest.mark.parametrize("shape", [(30, 41), (1, 9), (3, 1)])
def test_blur_is_scipys(shape):
    plane = np.random.default_rng(0).random(shape, np.float32)
    assert_allclose(blur(plane, 2.0), gaussian_filter(plane, 2, mode="constant", truncate=2), 1e-5)


def feature(image, kind):
    parts = strips(Raster.from_array(image))
    return np.vstack([strip.feature(0, KINDS[kind], slice(None)) for strip in parts])


def test_windows_ignore_gaps_and_edges():
    image = np.full((20, 20), 7.0)
    image[5:9, 5:9] = np.nan
    assert_allclose(feature(image, "around"), 7)


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.per_image])
def test_relative_features_ignore_illumination(kind):
    image = smoke.simulate_image(40, 40)[0]
    assert_allclose(feature(3 * image, kind), feature(image, kind), atol=1e-4)


@pytest.mark.parametrize("kind", ["value", "near", "around", "texture"])
def test_strips_join_without_seams(kind, monkeypatch):
    image = smoke.simulate_image(90, 30)[0]
    whole = feature(image, kind)
    monkeypatch.setattr("plumelab.smoke.features._STRIP_VALUES", 20 * 30 * 48)
    assert_allclose(feature(image, kind), whole, atol=1e-5)


def test_an_image_is_evaluated_as_its_samples_were_fitted():
    image, labels = smoke.simulate_image(50, 60)
    items = [smoke.LabelledImage(image, labels)] * 2
    sample = draw_sample(items, smoke.SmokeSettings(pixels=500), SILENT)
    terms, features = Terms(sample.values, piecewise=True), list(sample.values)
    design = terms.design([*map(terms.main, features), terms.pair(features[0], features[-1])])
    coefficients = np.random.default_rng(0).normal(size=len(design.columns))
    predictor = design.predictor(coefficients)
    (log_odds,), _, _ = evaluate(Raster.from_array(image), [predictor], [0, 1, 2], False)
    found = log_odds[sample.pixels["row"], sample.pixels["col"]]
    assert_allclose(found, coefficients @ design.columns, atol=1e-3)


def test_the_genetic_search_finds_a_hidden_subset():
    random = np.random.default_rng(0)
    hidden = random.random(30) < 0.3
    search = evolve(lambda subset: np.sum(subset ^ hidden), np.ones((1, 30), bool), random)
    costs = [next(search)[1] for _ in range(60)]
    assert costs == sorted(costs, reverse=True)
    assert costs[0] > costs[-1] == 0

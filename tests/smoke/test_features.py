"""Features and the predictor, against SciPy and the design matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from plumelab import smoke
from plumelab.core.monitor import SILENT
from plumelab.formats.rasters import Raster
from plumelab.smoke.design import Terms
from plumelab.smoke.features import KINDS, strips
from plumelab.smoke.genetic import evolve
from plumelab.smoke.predictor import evaluate
from plumelab.smoke.sample import draw_sample
from plumelab.smoke.windows import window_means


@pytest.mark.parametrize("shape", [(90, 41), (1, 300), (300, 1)])
@pytest.mark.parametrize("texture", [False, True])
def test_window_means_are_scipys_over_the_known_pixels(shape, texture):
    plane = np.random.default_rng(0).random(shape, np.float32)
    plane[40:42, 5:8] = plane[0, 20:22] = np.nan
    values = plane - 0.25
    if texture:
        values = sum(abs(np.diff(plane, axis=a, append=plane.take([-1], a))) for a in (0, 1))
    sums, weights = (
        gaussian_filter(np.nan_to_num(part), 2, mode="constant", truncate=2)
        for part in (values, np.isfinite(plane) * 1.0)
    )
    expected = sums / weights
    assert_allclose(window_means(plane, 2.0, 0.25, texture, slice(None)), expected, atol=1e-5)
    for few in np.array_split(np.arange(plane.size), plane.size // 3):
        at = np.divmod(few, shape[1])
        assert_allclose(window_means(plane, 2.0, 0.25, texture, at), expected[at], atol=1e-5)


def feature(image, kind):
    return np.vstack(
        [next(strip.features(0, [kind])) for strip in strips(Raster.from_array(image))]
    )


def test_windows_ignore_gaps_and_edges():
    image = np.full((20, 20), 7.0)
    image[5:9, 5:9], image[12, 3] = np.nan, np.inf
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

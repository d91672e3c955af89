"""Fitting, storing and applying models."""

import json
import shutil

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from pypdf import PdfReader
from threadpoolctl import threadpool_limits

from plumelab import smoke
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.monitor import Monitor
from plumelab.formats.geotiff import write_geotiff
from plumelab.formats.rasters import Raster, open_raster
from plumelab.mrf.grid import Couplings
from plumelab.smoke.images import BandList
from plumelab.smoke.smoothing import Smoothing, edge_weights

PLAIN = {"neighbourhood": False, "per_image": False, "interactions": False, "generations": 0}


def scenes(count, first=0, size=64, role="train", **options):
    made = (smoke.simulate_image(size, size + n, seed=first + n, **options) for n in range(count))
    return [smoke.LabelledImage(image, labels, role) for image, labels in made]


def pooled(scores, form="autologistic"):
    return smoke.PixelCounts.pooled(getattr(score, form) for score in scores)


def test_smoothing_helps_on_unseen_images(quick):
    test = smoke.fit(scenes(5) + scenes(4, 50, role="test"), quick, **PLAIN).training.test
    assert pooled(test).iou > max(pooled(test, "logistic").iou + 0.05, 0.6)


def test_test_images_guide_nothing_and_seeds_repeat(quick):
    one, other = (smoke.fit(scenes(3) + scenes(1, n, role="test"), quick) for n in (50, 60))
    assert (one.predictor, one.smoothing) == (other.predictor, other.smoothing)
    assert one.training.test != other.training.test


def test_blas_threads_change_no_model(quick):
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            models.append(smoke.fit(scenes(2), quick, pixels=6000, generations=0))
    assert models[0] == models[1]


def test_validation_images_are_not_fitted_to(quick):
    (held,) = scenes(1, 9, role="validate")
    model = smoke.fit([*scenes(2), held], quick)
    assert len(model.training.images) == 2
    assert model.training.validation == tuple(smoke.score(model, [held])[0])


def test_interactions_find_what_no_band_shows_alone(quick):
    images = np.random.default_rng(0).normal(size=(4, 40, 40, 12))
    items = [smoke.LabelledImage(x, (x[..., 3] * x[..., 8] > 0).astype("u1")) for x in images]
    model = smoke.fit(items, quick, neighbourhood=False, per_image=False)
    assert next(iter(model.training.effects)) == "band 4 : band 9"
    assert pooled(model.training.validation).error < 0.1
    assert pooled(smoke.fit(items, quick, **PLAIN).training.validation).error > 0.4


def test_unknown_and_missing_pixels_are_not_counted_as_clear(quick):
    items = scenes(4)
    for item in items:
        hidden = (item.mask == 1) & (np.arange(64)[:, None] % 4 > 0)
        item.mask[hidden] = 255
        item.image[:, :5, 1] = np.nan
    model = smoke.fit(items, quick, **PLAIN)
    labelled = sum(np.count_nonzero(item.mask[:, 5:] != 255) for item in items)
    assert pooled(model.training.validation).pixels == labelled
    assert pooled(smoke.score(model, scenes(4))[0]).smoke_error < 0.4
    found = model.segment(items[0].image)
    assert_array_equal(found.mask == 255, np.isnan(items[0].image[..., 1]))
    assert_array_equal(np.isnan(found.probability), found.mask == 255)


def test_dead_and_constant_bands_are_passed_over(quick):
    items = scenes(3, bands=5)
    for item in items:
        item.image[..., 1], item.image[..., 3] = np.nan, 4.0
    model = smoke.fit(items, quick)
    assert {feature.band for feature in model.predictor.features} <= {0, 2, 4}
    assert "band 2" in model.training.notes[0]
    assert (model.segment(items[0].image).mask != 255).all()


def test_one_image_with_a_few_strokes_is_enough(quick):
    (item,) = scenes(1, size=96)
    strokes = np.where(np.arange(96)[:, None] % 16 == 3, item.mask, 255)
    model = smoke.fit([smoke.LabelledImage(item.image, strokes)], quick)
    assert "blocks" in model.training.held_out
    assert model.segment(item.image).score(item.mask).autologistic.iou > 0.7


@pytest.mark.parametrize("bands", [1, 120])
def test_any_number_of_bands(quick, bands):
    model = smoke.fit(scenes(3, size=32, bands=bands), quick, pixels=300)
    assert pooled(model.training.validation).iou > 0.4


@pytest.mark.parametrize("name", smoke.VARIANTS)
def test_image_smoothing_is_the_general_model(name):
    variant, log_odds = smoke.VARIANTS[name], np.random.default_rng(0).normal(-1, 2, (3, 4))
    unary = log_odds / (variant.high - variant.low)
    exact = smoke.Autologistic(smoke.Graph.grid(3, 4), unary, 0.3, variant)
    smoothing = Smoothing(0.3, variant=variant)
    assert_array_equal(smoothing.mask(log_odds).ravel(), exact.most_probable())
    assert_allclose(smoothing.marginals(log_odds).ravel(), exact.marginals(), atol=0.12)


def test_adaptive_smoothing_keeps_a_thin_feature_with_sharp_edges():
    stripe = np.zeros((20, 20), np.float32)
    stripe[:, 10] = 1
    edges = edge_weights(Couplings(np.diff(stripe, axis=1) ** 2, np.diff(stripe, axis=0) ** 2))
    assert not Smoothing(2.0).mask(2 * stripe - 1, edges).any()
    assert_array_equal(Smoothing(2.0, adaptive=True).mask(2 * stripe - 1, edges), stripe)


@pytest.mark.parametrize("name", ["plus-minus", "zero-one"])
def test_sampled_pseudolikelihood_is_the_full_one(name):
    variant, graph = smoke.VARIANTS[name], smoke.Graph.grid(60, 60)
    bands = np.random.default_rng(0).normal(size=(2, 3600, 1))
    states = [smoke.Autologistic(graph, x, 0.3).sample(seed=1)[0] for x in bands]
    full = smoke.fit_pseudolikelihood(graph, np.dstack([bands**0, bands]), states, variant)
    items = [
        smoke.LabelledImage(x.reshape(60, 60), y.reshape(60, 60))
        for x, y in zip(bands, states, strict=True)
    ]
    model = smoke.fit(items, estimator="pseudolikelihood", variant=name, piecewise=False, **PLAIN)
    assert model.smoothing.coupling == pytest.approx(full.coupling, rel=0.08)


def test_curves_arrive_point_by_point_and_a_stop_is_heard(quick):
    class Watcher(Monitor):
        lengths = ()

        def curve(self, name, curve):
            if "λ" in name:
                self.lengths += (len(curve.x),)
                self.stop_requested = len(curve.x) == 3

    with pytest.raises(Stopped):
        smoke.fit(scenes(2), quick, monitor=(watcher := Watcher()), **PLAIN)
    assert watcher.lengths == (1, 2, 3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1)])
def test_tiny_and_empty_images(model, shape):
    found = model.segment(np.full((*shape, 3), 60.0))
    assert found.probability.shape == shape and found.mask.max() <= 1
    empty = model.segment(np.full((*shape, 3), np.nan))
    assert (empty.mask == 255).all() and "no pixel" in empty.cautions[0]


def test_other_units_are_cautioned_about_even_if_the_last_strip_is_empty(quick, monkeypatch):
    model, image = smoke.fit(scenes(2), quick, **PLAIN), smoke.simulate_image(90, 30)[0]
    image[70:] = np.nan
    monkeypatch.setattr("plumelab.smoke.features._STRIP_VALUES", 20 * 30 * 48)
    assert not model.segment(image).cautions
    assert "Check its units" in model.segment(1000 * image).cautions[0]


def test_bands_are_matched_by_name_or_wavelength(model, example):
    values = open_raster(next(example[0].iterdir())).read()
    swapped = Raster.from_array(values[..., ::-1], ("Blue", "Green", "Red"))
    assert_array_equal(model.segment(swapped).log_odds, model.segment(values).log_odds)
    with pytest.raises(PlumelabError, match="has the bands a, b and c, but the model has red"):
        model.segment(Raster.from_array(values, ("a", "b", "c")))
    bands = BandList(3, centres=(0.4, 0.5, 0.6))
    in_nanometres = Raster(swapped.source, centres=np.array([600, 500, 400.0]))
    assert_array_equal(bands.arrange(in_nanometres).read(), values)
    with pytest.raises(PlumelabError, match="other wavelengths"):
        bands.arrange(Raster(swapped.source, centres=np.array([8, 9, 10.0])))


def test_the_model_file(model, tmp_path):
    model.save(path := tmp_path / "model")
    assert smoke.load_model(path) == model
    with pytest.raises(PlumelabError, match="already exists"):
        model.save(path)
    stored = json.loads(path.read_text())
    for text, cause in [
        (json.dumps(stored | {"version": 99}), "newer Plumelab"),
        (json.dumps(stored | {"needed_bands": [7]}), "do not match"),
        ("{}", "other kind"),
        (json.dumps(stored)[:200], "truncated"),
    ]:
        path.write_text(text)
        with pytest.raises(PlumelabError, match=f"model as a smoke model.*{cause}"):
            smoke.load_model(path)


def test_a_folder_survives_bad_images_and_keeps_georeferencing(model, example, tmp_path):
    images = shutil.copytree(example[0], tmp_path / "images")
    (images / "broken.tif").write_bytes(b"II*\0 nothing")
    write_geotiff(images / "five.tif", Raster.from_array(np.ones((8, 8, 5))))
    outcomes = smoke.predict_folder(model, images, tmp_path / "out", probability=True)
    assert [outcome.mask is not None for outcome in outcomes] == [False, False, *[True] * 4]
    assert "five.tif has 5 bands, but the model has 3" in outcomes[1].messages[0]
    with rasterio.open(outcomes[3].image) as image, rasterio.open(outcomes[3].mask) as mask:
        assert (mask.crs, mask.transform) == (image.crs, image.transform)
        assert (mask.dtypes, mask.nodata) == (("uint8",), 255)
        assert_array_equal(mask.read(1), model.segment(outcomes[3].image).mask)
    assert len(list((tmp_path / "out/probability").iterdir())) == 4
    assert not any(again.mask for again in smoke.predict_folder(model, images, tmp_path / "out"))
    with pytest.raises(PlumelabError, match="holds the images"):
        smoke.predict_folder(model, images, images, overwrite=True)


def test_the_report(model, example, tmp_path):
    path = smoke.write_report(model, tmp_path / "r.pdf", smoke.labelled_images(*example)[:1])
    text = " ".join(page.extract_text() for page in PdfReader(path).pages)
    assert f"{pooled(model.training.validation).iou:.3f}" in text
    assert "No test images" in text and "simulated-01.tif" in text

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from plumelab.formats.libraries import load_library
from plumelab.model.cube import Cube
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import planck
from plumelab.simulate.embedding import embed
from plumelab.simulate.scenes import even_bands, simulate_scene
from plumelab.simulate.visibility import assess, suggested_amount

LIBRARY = load_library("starter")
SCENE = simulate_scene(80, 120, 60, seed=2, built=False)
PLUME = Plume(centre=(40, 60), size=(25, 25), chemicals={"SF6": 3.0}, temperature=292.0)


def test_the_prediction_is_what_a_matched_filter_scores():
    cube, truth = embed(SCENE, LIBRARY, [PLUME])
    clean, inside = SCENE.read().reshape(-1, 60).astype(float), cube.read()[truth.plume_id > 0]
    target = inside.mean(0) - SCENE.read()[truth.plume_id > 0].mean(0)
    weights = np.linalg.solve(np.cov(clean.T), target)
    scored = np.median((inside - clean.mean(0)) @ weights) / (clean @ weights).std()
    seen = assess(SCENE, LIBRARY, PLUME)
    assert seen.signal_to_noise == pytest.approx(scored, rel=0.08)
    assert seen.visible and not seen.reasons and seen.pixels == 625
    assert seen.plume_signal_to_noise > seen.peak_signal_to_noise > seen.signal_to_noise


def test_contrast_is_against_the_ground_and_not_against_what_the_sensor_sees():
    bands = even_bands(60)
    air = stock_atmosphere(bands, 280, path_km=3)
    ground = air.transmittance * planck(bands.wavelength, 310) + air.path_radiance
    noise = np.random.default_rng(0).normal(0, 0.01, (80, 120, 60))
    cube = Cube.from_array(ground + noise, bands.wavelength, bands.fwhm)
    assert assess(cube, LIBRARY, PLUME, air).contrast == pytest.approx(292 - 310, abs=0.05)


def test_a_suggested_amount_has_the_depth_asked_for():
    amount = suggested_amount(SCENE, LIBRARY["TEP"], depth=0.1)
    seen = assess(SCENE, LIBRARY, changed(PLUME, chemicals={"TEP": amount}))
    assert seen.optical_depth == pytest.approx(0.1, rel=0.06)
    assert seen.wavelength == pytest.approx(9.53, abs=0.08)


def test_following_the_advice_makes_a_thin_plume_visible():
    faint = assess(SCENE, LIBRARY, changed(PLUME, chemicals={"SF6": 0.002}))
    assert not faint.visible and "thin" in faint.reasons[-1]
    factor = float(faint.reasons[-1].split("About ")[1].split()[0].replace(",", ""))
    thicker = assess(SCENE, LIBRARY, changed(PLUME, chemicals={"SF6": 0.002 * factor}))
    assert thicker.signal_to_noise == pytest.approx(5, rel=0.15)


def test_each_cause_of_invisibility_is_named():
    level = assess(SCENE, LIBRARY, PLUME).ground_temperature
    blind = replace(LIBRARY["SF6"], absorption=np.zeros_like(LIBRARY["SF6"].absorption))
    holed = SCENE.read().copy()
    holed[20:60, 40:80] = np.nan
    fog = stock_atmosphere(SCENE.bands, path_km=40)
    for seen, cause in [
        (assess(SCENE, LIBRARY, changed(PLUME, temperature=level)), "ground's temperature"),
        (assess(SCENE, LIBRARY, changed(PLUME, centre=(900, 0))), "outside the image"),
        (assess(SCENE, LIBRARY, changed(PLUME, chemicals={})), "no gas"),
        (assess(SCENE, Library.from_signatures([blind]), PLUME), "do not absorb"),
        (assess(Cube.from_array(holed, SCENE.bands.wavelength), LIBRARY, PLUME), "missing pixels"),
        (assess(SCENE, LIBRARY, changed(PLUME, chemicals={"SF6": 0.1}), fog), "air passes only"),
        (assess(replace(SCENE, thermal=False), LIBRARY, PLUME), "thermal radiance"),
    ]:
        assert cause in seen.describe() and not seen.signal_to_noise >= 5


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 3)])
def test_tiny_cubes_still_give_depth_and_contrast(shape):
    seen = assess(simulate_scene(*shape, 30), LIBRARY, changed(PLUME, centre=(0, 0)))
    assert seen.optical_depth > 0 and np.isfinite(seen.contrast)

from dataclasses import replace

import numpy as np
import pytest

from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.core.errors import PlumelabError
from plumelab.model.cube import Cube
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import planck
from plumelab.simulate.scenes import simulate_scene

CUBE = simulate_scene(90, 160, 60, seed=4, air_temperature=287)
MICRONS = CUBE.bands.wavelength


def test_black_ground_gives_back_the_air_in_front_of_it():
    actual, random = stock_atmosphere(CUBE.bands, 287), np.random.default_rng(0)
    ground = planck(MICRONS, random.normal(303, 3, (50, 60, 1)))
    seen = (
        actual.transmittance * ground + actual.path_radiance + random.normal(0, 0.01, ground.shape)
    )
    estimate = resolve_atmosphere(Cube.from_array(seen, MICRONS))
    assert estimate.air_temperature == pytest.approx(287, abs=2)
    assert np.allclose(estimate.transmittance, actual.transmittance, atol=0.05)


def test_bad_bands_and_fill_pixels_do_not_disturb_the_estimate():
    values, kept = CUBE.read()[:70].copy(), np.delete(np.arange(60), [20, 31, 45])
    trimmed = Cube.from_array(values[9:, :, kept], MICRONS[kept])
    values[..., 20], values[..., 31], values[:5], values[5:9] = 0, np.nan, -9999, np.nan
    values[..., 45] *= 3
    damaged = replace(Cube.from_array(values, MICRONS, CUBE.bands.fwhm), bad_bands=(45,))
    estimate, clean = resolve_atmosphere(damaged), resolve_atmosphere(trimmed)
    assert np.allclose(estimate.transmittance[kept], clean.transmittance)
    assert estimate.air_temperature == clean.air_temperature
    assert np.isfinite(estimate.transmittance).all()


@pytest.mark.parametrize("source", ["scene", "stock", "none"])
def test_a_given_air_temperature_is_used(source):
    air = resolve_atmosphere(CUBE, source, 281.5)
    assert air.air_temperature == 281.5
    assert np.allclose(air.path_radiance, (1 - air.transmittance) * planck(MICRONS, 281.5))
    assert (air.transmittance == 1).all() == (source == "none")


def test_a_supplied_curve_is_averaged_over_each_band(tmp_path):
    microns = np.linspace(7, 14, 3000)
    comb = 0.5 + 0.02 * microns + 0.2 * np.sin(microns * 300)
    np.savetxt(tmp_path / "air.csv", np.c_[microns, comb], delimiter=",")
    passed = resolve_atmosphere(CUBE, tmp_path / "air.csv").transmittance
    assert np.allclose(passed, 0.5 + 0.02 * MICRONS, atol=2e-3)


def test_a_value_for_each_band_is_taken_as_it_is(tmp_path):
    values = np.random.default_rng(0).uniform(0.4, 0.9, len(MICRONS))
    np.savetxt(tmp_path / "air.txt", np.c_[MICRONS, values])
    assert np.allclose(resolve_atmosphere(CUBE, tmp_path / "air.txt").transmittance, values)


def test_what_cannot_serve_is_named(tmp_path):
    np.savetxt(tmp_path / "short.txt", np.c_[np.linspace(9, 14, 200), np.full(200, 0.8)])
    with pytest.raises(PlumelabError, match=r"short\.txt.*does not cover"):
        resolve_atmosphere(CUBE, tmp_path / "short.txt")
    with pytest.raises(PlumelabError, match="neither a file nor one of: scene, stock"):
        resolve_atmosphere(CUBE, "stok")
    with pytest.raises(PlumelabError, match="kelvin"):
        resolve_atmosphere(CUBE, air_temperature=20)
    with pytest.raises(PlumelabError, match="thermal radiance"):
        resolve_atmosphere(replace(CUBE, thermal=False))

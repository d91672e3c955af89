from typing import get_args

import numpy as np
import pytest

from plumelab.core.errors import PlumelabError
from plumelab.formats.libraries import load_library
from plumelab.model.bands import Bands
from plumelab.model.plume import Plume
from plumelab.physics.air import air_depth, sky_emissivity
from plumelab.physics.planck import brightness_temperature, planck
from plumelab.simulate.field_effects import PRESETS, Effect
from plumelab.simulate.scenes import even_bands, simulate_plumes, simulate_scene
from plumelab.simulate.town import field_ground

LIBRARY = load_library("starter")
SIZE = (48, 81, 60)
BOX = Plume(centre=(24, 40), size=(15, 25), chemicals={"SF6": 10.0}, temperature=280.0)
MICRONS = np.linspace(7.2, 12.4, 60_000)


def scene(*effects, size=SIZE, noise=0):
    return simulate_plumes(LIBRARY, [], *size, effects=effects, noise=noise)[0]


def kelvin_at(cube, microns):
    band = np.abs(cube.bands.wavelength - microns).argmin()
    return brightness_temperature(cube.bands.wavelength[band], cube.band(band))


def line_by_line(bands, ground, pixel, path_km, layers=(), shift=0.0):
    """One pixel's radiative transfer, on a fine grid in wavelength."""
    wavenumber, air = 1e4 / MICRONS, planck(MICRONS, 290)
    emissivity = ground.shares[pixel] @ [each.emissivity(wavenumber) for each in ground.materials]
    light = emissivity * planck(MICRONS, 304 + float(ground.kelvin[pixel]))
    light += (1 - emissivity) * sky_emissivity(wavenumber) * air
    for gas, amount, kelvin in layers:
        depth = amount * np.interp(wavenumber, LIBRARY[gas].wavenumber, LIBRARY[gas].absorption)
        light = np.exp(-depth) * light - np.expm1(-depth) * planck(MICRONS, kelvin)
    light = air + np.exp(-path_km * air_depth(wavenumber)) * (light - air)
    response = 0.5 ** (4 * ((MICRONS[:, None] - bands.wavelength) / bands.fwhm - shift) ** 2)
    return light @ response / response.sum(0)


def test_ground_plumes_air_and_smile_equal_the_radiative_transfer_integral():
    effects = frozenset({"town", "outcrops", "wide_range", "smile"})
    methane = Plume(
        centre=(24, 40), size=(48, 81), chemicals={"Methane": 3000.0}, source_temperature=330.0
    )
    cube, _ = simulate_plumes(LIBRARY, [methane, BOX], *SIZE, effects=effects, noise=0, path_km=0.4)
    ground = field_ground(0, SIZE[:2], True, effects)
    extremes = np.unravel_index([ground.kelvin.argmin(), ground.kelvin.argmax()], SIZE[:2])
    for row, col in [(3, 0), (24, 40), *zip(*extremes, strict=True)]:
        layers = [("Methane", 3000, 330)]
        layers += [("SF6", 10, 280)] if abs(row - 24) < 8 and abs(col - 40) < 13 else []
        shift = 0.2 * ((col / 40 - 1) ** 2 - 1 / 3)
        expected = line_by_line(cube.bands, ground, (row, col), 0.4, layers, shift)
        assert np.allclose(cube.spectrum(row, col), expected, atol=0.025)


def test_the_airs_own_methane_hides_part_of_a_plumes():
    bands, leak = Bands.from_centres([7.9], 0.1), Plume(size=(3, 3), chemicals={"Methane": 200.0})

    def signal(plumes, **conditions):
        return simulate_plumes(LIBRARY, plumes, 1, 1, bands, noise=0, **conditions)[0].read().item()

    plume = [signal([leak], path_km=km) - signal([], path_km=km) for km in (0, 1)]
    ground = [
        signal([], path_km=km, ground_temperature=310) - signal([], path_km=km) for km in (0, 1)
    ]
    assert 0.4 < (plume[1] / plume[0]) / (ground[1] / ground[0]) < 0.8


@pytest.mark.parametrize("preset", PRESETS)
def test_plumes_change_only_the_pixels_that_the_truth_names(preset):
    cube, truth = simulate_plumes(LIBRARY, [BOX], *SIZE, 5, effects=preset)
    change = np.nan_to_num(np.abs(cube.read() - simulate_scene(*SIZE, 5, effects=preset).read()))
    change, inside = change.max(2), truth.plume_id == 1
    assert truth.chemicals == ("SF6",) and inside.sum() == pytest.approx(15 * 25, rel=0.03)
    assert np.array_equal(truth.column_density[..., 0], 10 * inside)
    assert change[inside].sum() > 0.9 * change.sum() > 0 and not change[:8].any()


@pytest.mark.parametrize("effect", get_args(Effect))
def test_each_effect_does_something_and_suits_any_size(effect):
    assert not np.allclose(scene(effect).read(), scene().read(), atol=1e-3)
    for size in ((1, 1, 1), (1, 30, 5), (30, 1, 2)):
        values = scene(effect, size=size).read()
        assert values.shape == size and ("map" in effect or (values > 0).all())


def test_the_path_lengthens_with_scan_angle_and_humidity_varies(monkeypatch):
    humid = scene("uneven_air")
    monkeypatch.setattr("plumelab.simulate.view._HUMIDITY_SPREAD", 0)
    cube, ground = scene("uneven_air"), field_ground(0, SIZE[:2], True, frozenset())
    for col, degrees in ((0, 28), (40, 0), (60, 14)):
        expected = line_by_line(cube.bands, ground, (9, col), 1 / np.cos(np.radians(degrees)))
        assert np.allclose(cube.spectrum(9, col)[:-5], expected[:-5], atol=0.005)
    contrast = [each.band(0) - planck(8.08, 290) for each in (humid, cube)]
    assert 0.01 < np.log(contrast[0] / contrast[1]).std() < 0.04  # 5% of a depth near 0.5


def test_gypsum_dips_under_sulfur_dioxides_band():
    size = (96, 160, 96)
    rocky, plain = scene("outcrops", size=size), scene(size=size)
    dip = kelvin_at(rocky, 9.3) - kelvin_at(rocky, 8.65)
    assert (dip > 3).sum() > 30 and (kelvin_at(plain, 9.3) - kelvin_at(plain, 8.65)).max() < 1
    spectrum = rocky.spectrum(*np.unravel_index(dip.argmax(), dip.shape))
    coldest = brightness_temperature(rocky.bands.wavelength, spectrum).argmin()
    assert 8.55 < rocky.bands.wavelength[coldest] < 8.75


def test_night_is_colder_than_the_air_except_over_water():
    day, night = (kelvin_at(scene("town", *more), 10.8) for more in ([], ["cold_ground"]))
    warm = night > 290.2
    assert 283 < np.median(night) < 288 and 0.005 < warm.mean() < 0.05
    assert np.median(day[warm]) < np.median(day) - 4 and day.min() < 270  # bare metal


def test_a_side_view_has_cold_sky_with_ozone_and_cloud_over_hazy_ground():
    cube = scene("horizon")
    window, ozone = kelvin_at(cube, 10.8), kelvin_at(cube, 9.6)
    clearest = window[0].argmin()
    assert window[0, clearest] < 260 and ozone[0, clearest] > window[0, clearest] + 2
    assert window[:4].max() > 275 and window[15].min() > window[0].min() + 15
    unobscured = simulate_scene(*SIZE, effects="horizon", noise=0, path_km=0)
    kept = np.median((window - 290) / (kelvin_at(unobscured, 10.8) - 290), axis=1)
    assert kept[22] < 0.8 and kept[-1] > 0.85 and (np.diff(kept[22:]) > 0).all()


def test_detector_noise_is_correlated_and_its_gains_belong_to_columns():
    exact = scene("detector").read()
    noise = scene("detector", noise=0.02).read() - exact
    assert noise[..., 26].std() == pytest.approx(0.02, rel=0.05)  # 10 µm
    neighbours = np.corrcoef(noise[..., 26].flat, noise[..., 27].flat)[0, 1]
    gain = exact / scene().read()
    assert 0.35 < neighbours < 0.45 and gain.std(0).max() < 1e-6 < 5e-4 < gain.std(1).min()


def test_interpolated_bands_cost_the_cube_their_rank():
    cube = scene("interpolated_bands", noise=0.01)
    lost = ((cube.bands.wavelength > 9.5) & (cube.bands.wavelength < 9.8)).sum()
    rank = np.linalg.matrix_rank(cube.read().reshape(-1, 60).astype(float), 0.01)
    assert lost > 2 and rank == 60 - lost


def test_map_borders_are_missing_or_blended_with_zero():
    missing, blended = np.isnan(scene("map_grid").band(30)), scene("blended_map_grid").band(30)
    assert 0.03 < missing.mean() < 0.2 and not missing[10:-10, 10:-10].any()
    assert blended.min() == 0 and ((blended > 1) & (blended < 7)).sum() > 50


def test_sinc_bands_are_even_in_wavenumber_unless_bands_are_given():
    made, given = scene("sinc").bands, even_bands(20)
    assert made.line_shape == "sinc" and np.ptp(np.diff(made.wavenumber)) < 1e-9
    sinc = simulate_scene(4, 4, given, effects="sinc").bands
    assert sinc.line_shape == "sinc" and np.array_equal(sinc.wavelength, given.wavelength)


def test_mistakes_are_named():
    with pytest.raises(PlumelabError, match=r"no effect 'fog'.*airborne"):
        simulate_scene(4, 4, 4, effects=["town", "fog"])
    with pytest.raises(TypeError, match="nosie"):
        simulate_scene(4, 4, 4, nosie=0)
    with pytest.raises(PlumelabError, match="Plume 1: it covers no pixel"):
        simulate_plumes(LIBRARY, [BOX], 4, 4, 4)

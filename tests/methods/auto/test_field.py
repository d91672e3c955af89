"""Scenes with many materials, water, sky and an imperfect sensor, and plumes of awkward shapes."""

import dataclasses
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import plumelab
from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.physics.planck import planck
from plumelab.physics.response import band_average

LIBRARY = plumelab.load_library("starter")
SHAPE = (112, 160)
BLENDED = ["town", "blur", "detector", "blended_map_grid"]


def leak(gas, amount, centre=(48, 80), **more):
    turbulent = {"shape": "wind", "profile": "turbulent", "seed": 3, "size": (36, 80)}
    chemicals = {LIBRARY[gas].name: amount}
    return plumelab.Plume(centre=centre, chemicals=chemicals, temperature=290, **turbulent | more)


def run(*plumes, effects, bands=96, library=LIBRARY):
    cube, truth = plumelab.simulate_plumes(LIBRARY, plumes, *SHAPE, bands, 7, effects=effects)
    return plumelab.identify(cube, library, truth=truth)


def true_mean(result, plume, gas):
    return result.truth.column_density.plane(gas)[result.plume_id == plume.id].mean()


@pytest.mark.parametrize("effects", ["survey", "side", "night", "mapped", BLENDED], ids=str)
def test_ponds_sky_and_minerals_are_inspected_and_are_not_gas(effects):
    result = run(effects=effects)
    assert not result.plumes and not result.plume_id.any()
    assert result.rejected
    assert all(each.verdict in ("surface", "air", "sensor") for each in result.rejected)
    assert all(each.reason for each in result.rejected)
    assert len(result.detection_limits) > len(result.withheld_limits)


@pytest.mark.parametrize("effects", ["side", "night", BLENDED], ids=str)
def test_one_hot_leak_is_one_plume_whose_interval_holds_the_truth(effects):
    result = run(leak("ammonia", 900, source_temperature=330), effects=effects)
    (plume,) = result.plumes
    ((gas, amount),) = plume.amounts.items()
    assert gas == "Ammonia"
    assert amount.low < true_mean(result, plume, gas) < (amount.high or np.inf)


def test_methane_and_sulphur_dioxide_are_named_and_measured():
    leaks = leak("methane", 10_000), leak("SO2", 6000, (80, 70))
    result = run(*leaks, effects="survey", bands=128)
    measured = {
        gas: amount.mean / true_mean(result, plume, gas)
        for plume in result.plumes
        for gas, amount in plume.amounts.items()
    }
    assert measured == pytest.approx({gas: 1 for each in leaks for gas in each.chemicals}, rel=0.3)


@pytest.mark.parametrize(
    "shape",
    [
        {"centre": (55.5, 42), "size": (112, 85)},
        {"centre": (56, 80), "size": (110, 158), "shape": "ellipse", "profile": "gaussian"},
        {"centre": (40.5, 79.5), "size": (2, 160)},
        {"centre": (55.5, 100), "size": (112, 1)},
    ],
    ids=["half the scene", "broad", "along a row", "along a column"],
)
def test_a_plume_that_looks_like_background_or_a_stripe_is_never_an_all_clear(shape):
    plume = plumelab.Plume(chemicals={"Ammonia": 600}, temperature=290, **shape)
    result = run(plume, effects=["town", "blur"])
    assert "Ammonia" not in result.detection_limits
    assert {gas for each in result.plumes for gas in each.amounts} == {"Ammonia"}


@pytest.mark.parametrize(
    ("seed", "count", "depths"),
    [(seed, 1 + seed % 3, (2, 10)) for seed in range(12)]
    + [(seed, 3, (10, 30)) for seed in range(6, 14)],
)
def test_a_thick_plume_is_reported_and_none_of_its_gases_is_ruled_out(seed, count, depths):
    cube, rng = plumelab.simulate_scene(64, 96, seed=seed), np.random.default_rng(seed)
    peaks = band_average(LIBRARY.signatures, cube.bands).max(0)
    gases = rng.choice(len(peaks), count, replace=False)
    chemicals = {LIBRARY.names[gas]: rng.uniform(*depths) / peaks[gas] for gas in gases}
    kelvin = rng.choice([285, 290, 320])
    plume = plumelab.Plume(centre=(30, 40), size=(23, 27), chemicals=chemicals, temperature=kelvin)
    gassy, truth = plumelab.embed(cube, LIBRARY, [plume])
    result = plumelab.identify(gassy, LIBRARY)
    assert result.plume_id[truth.plume_id > 0].astype(bool).mean() > 0.5
    assert not chemicals.keys() & result.detection_limits.keys()


def test_a_field_of_quartz_sand_is_not_metres_of_pure_sulphur_dioxide():
    assert not plumelab.identify(plumelab.simulate_scene(64, 96, seed=7023), LIBRARY).plumes


def test_a_black_panel_is_not_named_as_a_gas():
    cube = plumelab.simulate_scene(64, 96, seed=3)
    values, air = cube.read().copy(), resolve_atmosphere(cube)
    panel = air.transmittance * planck(cube.bands.wavelength, 325.0) + air.path_radiance
    values[20:45, 30:60] = panel + np.random.default_rng(0).normal(0, 0.01, (25, 30, len(panel)))
    result = plumelab.identify(values, LIBRARY, wavelengths=cube.bands.wavelength)
    assert not any(plume.amounts for plume in result.plumes)


def test_a_look_alike_of_a_named_gas_gets_no_limit():
    ammonia = LIBRARY["Ammonia"]
    twin = dataclasses.replace(ammonia, name="twin", formula="", cas="")
    library = plumelab.Library.from_signatures([ammonia, twin, LIBRARY["SF6"]])
    result = run(leak("ammonia", 900), effects=["town", "blur"], library=library)
    assert set(result.detection_limits) == {"SF6"}
    assert set(result.withheld_limits) | set(result.plumes[0].amounts) == {"Ammonia", "twin"}


def test_no_limit_is_given_beside_an_unidentified_plume():
    others = LIBRARY.select([name for name in LIBRARY if name != "Ammonia"])
    result = run(leak("ammonia", 2500), effects=["town", "blur"], library=others)
    assert [plume.verdict for plume in result.plumes] == ["unidentified"]
    assert not result.detection_limits
    assert all("unidentified" in reason for reason in result.withheld_limits.values())


@pytest.mark.parametrize("effects", ["side", "survey"])
def test_a_small_hot_leak_of_a_gas_that_the_library_lacks_is_reported(effects):
    others = LIBRARY.select([name for name in LIBRARY if name != "Ammonia"])
    small = leak("ammonia", 2500, size=(20, 56), source_temperature=330)
    result = run(small, effects=effects, library=others)
    (plume,) = result.plumes
    assert plume.verdict == "unidentified"
    assert result.truth.plume_id[result.plume_id > 0].astype(bool).mean() > 0.7


@pytest.mark.parametrize("effects", ["survey", "side", "night"])
@pytest.mark.parametrize(("gas", "amount"), [("Ammonia", 900), ("SF6", 20)])
def test_a_small_sharp_edged_plume_of_an_unknown_gas_is_reported(effects, gas, amount):
    others = LIBRARY.select([name for name in LIBRARY if name != gas])
    box = plumelab.Plume(centre=(70, 100), size=(13, 17), chemicals={gas: amount}, temperature=290)
    result = run(box, effects=effects, library=others)
    assert [plume.verdict for plume in result.plumes] == ["unidentified"]
    assert result.plume_id[result.truth.plume_id > 0].mean() > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_outcrops_with_one_sharp_band_are_not_gas(seed):
    cube, _ = plumelab.simulate_plumes(LIBRARY, [], *SHAPE, 96, seed, effects="survey")
    assert not plumelab.identify(cube, LIBRARY).plumes


@pytest.mark.parametrize(("gas", "amount"), [("Acetone", 500), ("Ethanol", 600), ("Methanol", 220)])
def test_an_unknown_gas_that_the_background_has_learned_is_reported(gas, amount):
    others = LIBRARY.select([name for name in LIBRARY if name != gas])
    result = run(leak(gas, amount), effects=["town", "blur", "detector"], library=others)
    (plume,) = result.plumes
    assert plume.verdict == "unidentified" and not result.detection_limits
    assert result.truth.plume_id[result.plume_id > 0].astype(bool).mean() > 0.7


@pytest.mark.parametrize(
    "mixture", [{"Ethanol": 260, "SF6": 7}, {"TEP": 6, "Ammonia": 200}, {"DMMP": 22, "SF6": 7}]
)
def test_a_rough_signature_does_not_stand_in_for_a_gas_that_the_library_lacks(mixture):
    missing, known = mixture
    plume = msgspec.structs.replace(leak(known, 1), chemicals=mixture)
    effects = ["town", "blur", "detector"]
    others = LIBRARY.select([name for name in LIBRARY if name != missing])
    (found,) = run(plume, effects=effects, library=others).plumes
    assert (found.verdict, list(found.amounts)) == ("poor fit", [known])
    assert [set(each.amounts) for each in run(plume, effects=effects).plumes] == [set(mixture)]


def test_unknown_bands_that_both_emit_and_absorb_are_gas_however_sharp_their_edges():
    others = LIBRARY.select([name for name in LIBRARY if name != "Ammonia"])
    halves = [
        plumelab.Plume(centre=(50, col), size=(9, 9), chemicals={"Ammonia": 600}, temperature=hot)
        for col, hot in ((70, 325), (79, 280))
    ]
    (plume,) = run(*halves, effects=["town", "blur"], library=others).plumes
    assert (plume.verdict, "emission and in absorption" in plume.reason) == ("unidentified", True)


@pytest.mark.parametrize("turned", [False, True])
def test_poor_detectors_at_the_edges_are_the_sensor(turned):
    cube, _ = plumelab.simulate_plumes(LIBRARY, [], 200, 320, 96, 7, effects=["town", "blur"])
    ripples = gaussian_filter1d(np.random.default_rng(1).normal(size=96), 3)
    values = cube.read() * (1 + 0.02 * np.outer((1 - np.arange(320) / 16).clip(0), ripples))
    values = values.swapaxes(0, 1) if turned else values
    result = plumelab.identify(values, LIBRARY, wavelengths=cube.bands.wavelength)
    assert not result.plumes
    assert "sensor" in {each.verdict for each in result.rejected}


@pytest.mark.parametrize(("rows", "step"), [(32, 5), (40, 4), (48, 6), (96, 4)])
def test_measured_ammonia_is_never_an_all_clear_however_much_of_the_view_it_fills(
    shared, tmp_path, rows, step
):
    script = shared / "tools" / "make_measured_scene.py"
    subprocess.run(
        [sys.executable, script, tmp_path, f"--rows={rows}", f"--step={step}"], check=True
    )
    result = plumelab.identify(tmp_path / "cube.hdr", LIBRARY)
    assert "Ammonia" not in result.detection_limits
    if rows > 32:  # where it leaves half of the view clear
        assert [list(plume.amounts) for plume in result.plumes] == [["Ammonia"]]


@pytest.mark.parametrize("effects", ["survey", "side"])
@pytest.mark.parametrize(("gas", "amount"), [("SF6", 8), ("Ammonia", 300)])
def test_gas_over_the_whole_scene_gets_no_limit(effects, gas, amount):
    even = {"centre": (55.5, 79.5), "size": SHAPE, "temperature": 290}
    result = run(plumelab.Plume(chemicals={gas: amount}, **even), effects=effects)
    assert gas not in result.detection_limits
    assert len(result.detection_limits) > len(LIBRARY) / 2 or result.plumes


def test_small_plumes_well_above_the_limit_are_all_found():
    cube, rng = plumelab.simulate_scene(150, 200, seed=40), np.random.default_rng(40)
    clear = plumelab.identify(cube, LIBRARY)
    limits, kelvin = clear.detection_limits, clear.chosen["plume temperature for limits"]
    plumes = [
        plumelab.Plume(
            centre=(15 + 30 * row, 20 + 40 * col),
            size=(int(rng.integers(3, 8)),) * 2,
            chemicals={str(gas): limits[gas] * rng.uniform(6, 12)},
            temperature=kelvin,
        )
        for (row, col), gas in zip(np.ndindex(5, 5), rng.choice(list(limits), 25), strict=True)
    ]
    gassy, truth = plumelab.embed(cube, LIBRARY, plumes)
    found = plumelab.identify(gassy, LIBRARY).plume_id > 0
    assert all(found[truth.plume_id == number].mean() > 0.5 for number in range(1, 26))


@pytest.mark.parametrize(("amount", "kelvin"), [(500, 330), (1500, 380)])
def test_a_glowing_source_does_not_hide_the_gas_that_absorbs_downwind(amount, kelvin):
    result = run(
        leak("ammonia", amount, size=(30, 90), source_temperature=kelvin), effects=["town", "blur"]
    )
    (plume,) = result.plumes
    assert plume.source_temperature > 320
    assert plume.temperature == pytest.approx(290, abs=4)
    assert 0.6 < plume.amounts["Ammonia"].mean / true_mean(result, plume, "Ammonia") < 1.5

import dataclasses

import numpy as np
import pytest

import plumelab
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.model.library import Library
from plumelab.physics.response import band_average
from plumelab.results.result_file import load_result
from plumelab.runs.explain import explain

NEAR_GROUND = "Parts of the bench's plumes are within a kelvin of the ground's temperature."


def gases(plume):
    return set(plume.mixtures[0].chemicals)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"depth": 3.0},
        {"temperature": 325.0},
        {"profile": "gaussian", "shape": "ellipse", "depth": 0.6},
        {"size": (3, 4), "temperature": 290.0},
        pytest.param({"size": (3, 4)}, marks=pytest.mark.xfail(reason=NEAR_GROUND, strict=True)),
        {"centre": (36, 60), "size": (35, 51)},
    ],
    ids=[
        "thin",
        "thick",
        "emitting",
        "tapered",
        "a dozen pixels",
        "a dozen faint pixels",
        "a fifth of the scene",
    ],
)
def test_a_mixture_is_outlined_and_named(bench, change):
    result = bench.run(bench.plume(bench.ammonia, bench.sf6, **change))
    (plume,) = result.plumes
    assert gases(plume) == {bench.ammonia, bench.sf6}
    assert result.score.mcc > (0.93 if "profile" in change else 0.95)
    assert (plume.contrast > 0) == (change.get("temperature", 0) > 320)
    assert plume.area == (result.plume_id == 1).sum()
    if result.score.mcc <= 0.95:
        pytest.xfail(NEAR_GROUND)


@pytest.mark.parametrize("depth", [0.2, 2.0])
@pytest.mark.parametrize("given", [None, 296.0])
def test_amounts_match_the_embedded_ones(bench, depth, given):
    embedded = bench.plume(bench.sf6, depth=depth, temperature=296.0)
    result = bench.run(embedded, plume_temperature=given)
    (plume,), true = result.plumes, embedded.chemicals[bench.sf6]
    amount = plume.amounts[bench.sf6]
    # The interval allows for a modelled signature, whose errors grow as it saturates.
    assert amount.low < true < amount.high < (2 if depth < 1 else 3) * amount.low
    mapped = result.column_density.plane(result.chemicals.index(bench.sf6))[result.plume_id == 1]
    assert np.median(mapped) == pytest.approx(true, rel=0.12)
    assert mapped.mean() == pytest.approx(amount.mean, rel=1e-3)
    assert plume.temperature_basis == ("given" if given else "fitted")
    assert plume.temperature == pytest.approx(296, abs=1)
    error = np.median(np.abs(mapped / true - 1))
    assert error < 0.12


def test_amounts_follow_the_given_temperature_but_names_do_not(bench):
    embedded = bench.plume(bench.ammonia, depth=0.15, temperature=296.0)
    true, colder, impossible = (
        bench.run(embedded, plume_temperature=kelvin).plumes[0] for kelvin in (296, 280, 340)
    )
    assert gases(colder) == gases(impossible) == {bench.ammonia}
    ratio = colder.amounts[bench.ammonia].mean / true.amounts[bench.ammonia].mean
    assert ratio == pytest.approx(true.contrast / colder.contrast, rel=0.25)
    assert "data suggest" in colder.notes[0]
    assert impossible.temperature_basis == "fitted" and "not used" in impossible.notes[0]


def test_one_faint_pixel_leaves_the_amount_without_an_upper_limit(bench):
    cube, truth = bench.embed(bench.plume(bench.ammonia, depth=0.15))
    signal = np.linalg.norm(cube.read() - bench.ground.read(), axis=2)
    pixel = signal == signal.max()
    finding = explain(cube, bench.library.select([bench.ammonia, bench.sf6]), pixel)
    assert gases(finding) == {bench.ammonia} and finding.temperature_basis == "assumed"
    assert finding.amounts[bench.ammonia].high is None
    assert finding.amounts[bench.ammonia].low < truth.column_density.at(30, 40).max()
    assert "amount × contrast" in finding.notes[0]


def test_touching_and_overlapping_plumes_come_apart(bench):
    result = bench.run(
        bench.plume(bench.ammonia, centre=(30, 30)),
        bench.plume(bench.sf6, centre=(34, 45)),
        bench.plume(bench.dmmp, centre=(30, 70)),
    )
    found = sorted(sorted(gases(plume)) for plume in result.plumes)
    expected = [[bench.ammonia], [bench.sf6], [bench.dmmp], sorted([bench.ammonia, bench.sf6])]
    assert found == sorted(expected)
    assert result.score.mcc > 0.97


@pytest.mark.parametrize("company", [False, True])
def test_a_gas_that_the_library_lacks_is_unidentified(bench, company):
    cube, truth = bench.embed(bench.plume(bench.ammonia, *[bench.sf6] * company))
    others = bench.library.select([name for name in bench.library if name != bench.ammonia])
    result = plumelab.identify(cube, others)
    (plume,) = result.plumes
    assert not plume.identified and not plume.mixtures and not result.present.occupied
    assert ((result.plume_id > 0) == (truth.plume_id > 0)).mean() > 0.995
    assert not explain(cube, others, truth.plume_id > 0, result).identified


def test_look_alikes_are_reported_as_alternatives(bench):
    cube, _ = bench.embed(bench.plume(bench.sf6, bench.ammonia))
    sf6 = bench.library[bench.sf6]
    twin = dataclasses.replace(sf6, name="twin", formula="", cas="", absorption=3 * sf6.absorption)
    library = Library.from_signatures([sf6, twin, bench.library[bench.ammonia]])
    (plume,) = plumelab.identify(cube, library).plumes
    (named,) = gases(plume) - {bench.ammonia}
    assert plume.alternatives == {named: tuple({bench.sf6, "twin"} - {named})}
    assert plume.inclusion["twin"] == pytest.approx(0.5, abs=0.2)
    assert plume.inclusion[bench.ammonia] > 0.99


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_roofs_roads_and_quartz_raise_no_plume(bench, seed):
    result = plumelab.identify(plumelab.simulate_scene(90, 160, 48, seed), bench.library)
    assert not result.plumes and not result.plume_id.any()
    assert not any("corrected" in note for note in result.notes)


def test_detection_limits_part_what_is_found_from_what_is_not(bench):
    clear = bench.run(plume_temperature=295.0)
    contrast = np.abs(clear.thermal_contrast)
    boxes = np.lib.stride_tricks.sliding_window_view(contrast, (10, 10)).mean((2, 3))
    row, col = np.unravel_index(
        np.abs(boxes - np.median(contrast))[5:-5, 5:-5].argmin(), boxes[5:-5, 5:-5].shape
    )
    for factor, found in ((1, 1), (0.1, 0)):
        amounts = {bench.sf6: factor * clear.detection_limits[bench.sf6]}
        plume = plumelab.Plume(
            centre=(row + 9.5, col + 9.5), size=(10, 10), chemicals=amounts, temperature=295.0
        )
        assert len(bench.run(plume, plume_temperature=295.0).plumes) == found


def test_band_centres_that_are_off_do_not_rename_a_gas(bench):
    cube, truth = bench.embed(bench.plume(bench.ammonia, bench.dmmp, depth=1.0))
    bands = cube.bands
    stated = bands.wavelength + 0.15 * np.diff(bands.wavelength).mean()
    shifted = plumelab.Cube.from_array(cube.read(), stated, bands.fwhm)
    result = plumelab.identify(shifted, bench.library, atmosphere="none")
    assert gases(result.plumes[0]) == {bench.ammonia, bench.dmmp}
    assert all(gases(plume) <= gases(result.plumes[0]) for plume in result.plumes)
    assert bench.mcc(truth, result) > 0.97


@pytest.mark.parametrize("additive", [False, True])
def test_a_cube_that_is_not_thermal_gets_names_but_no_amounts(bench, additive):
    rng = np.random.default_rng(0)
    shapes = np.cos(np.outer(np.arange(3), np.linspace(0, 3, 64)))
    values = 0.4 + 0.02 * rng.normal(size=(60, 80, 3)) @ shapes
    absorption = band_average([bench.library[bench.ammonia]], bench.ground.bands)[:, 0]
    depth = 0.05 * absorption / absorption.max()
    values[20:35, 30:50] += 0.4 * depth if additive else -values[20:35, 30:50] * depth
    values += rng.normal(0, 0.002, values.shape)
    result = plumelab.identify(bench.cube(values, thermal=False), bench.library)
    (plume,) = result.plumes
    assert gases(plume) == {bench.ammonia} and plume.area == pytest.approx(300, abs=3)
    assert not plume.amounts and result.column_density is None and not result.detection_limits
    assert (result.coefficients.at(25, 40).sum() > 0) == additive
    assert any("not thermal" in note for note in result.notes)


def test_a_signature_without_a_scale_names_but_does_not_measure(bench):
    cube, _ = bench.embed(bench.plume(bench.sf6))
    sf6 = bench.library[bench.sf6]
    unscaled = dataclasses.replace(sf6, absorption=1e4 * sf6.absorption, quantitative=False)
    result = plumelab.identify(cube, Library.from_signatures([unscaled]))
    assert gases(result.plumes[0]) == {bench.sf6} and not result.plumes[0].amounts
    assert not result.column_density.occupied and not result.detection_limits


def test_the_region_and_the_background_mask_are_honoured(bench):
    plumes = bench.plume(bench.sf6, size=(31, 41)), bench.plume(bench.ammonia, centre=(40, 95))
    region, allowed = np.zeros((2, 72, 120), bool)
    region[20:36, 30:50], allowed[3:, 5:] = True, True
    result = bench.run(*plumes, region=region, background_mask=allowed)
    assert np.array_equal(result.plume_id > 0, region) and gases(result.plumes[0]) == {bench.sf6}
    assert not (result.background_mask & (region | ~allowed)).any()
    assert result.background_mask[result.truth.plume_id > 0].mean() < 0.1
    assert bench.run(*plumes, background="all").background_mask.all()


@pytest.mark.parametrize("col", [60, 90])
def test_a_plume_is_not_taken_for_part_of_a_pattern_of_stripes(bench, col):
    cube, truth = bench.embed(
        bench.plume(bench.ammonia, depth=0.2, centre=(25, col), size=(31, 21))
    )
    gains = 1 + 0.004 * np.random.default_rng(1).normal(size=cube.shape[1:])
    sound, striped = (
        plumelab.identify(bench.cube(cube.read() * gain), bench.library) for gain in (1, gains)
    )
    assert bench.mcc(truth, striped) > 0.98
    assert striped.plumes[0].signal_to_noise > 0.8 * sound.plumes[0].signal_to_noise


def test_three_saturated_gases_are_named(bench):
    mixture = {bench.dmmp, bench.library["TEP"].name, bench.ammonia}
    (plume,) = bench.run(bench.plume(*mixture, depth=6.0, centre=(30, 30))).plumes
    assert plume.identified and gases(plume) == mixture


def test_damage_is_corrected_and_reported(bench):
    cube, truth = bench.embed(bench.plume(bench.ammonia), bench.plume(bench.dmmp, centre=(45, 90)))
    rng, values = np.random.default_rng(1), np.array(cube.read())
    values *= 1 + 0.002 * rng.normal(size=values.shape[1:])
    values[:, [12, 41, 88], [5, 30, 50]] = 0
    values[tuple(rng.choice(length, 60) for length in values.shape)] *= 3
    values[5, 5], values[..., 9] = np.nan, 0
    result = plumelab.identify(bench.cube(values), bench.library)
    assert bench.mcc(truth, result) > 0.98 and len(result.plumes) == 2
    assert any(note.startswith("Hot pixels corrected") for note in result.notes)
    assert any(note.startswith("Stripes along columns corrected") for note in result.notes)


@pytest.mark.parametrize(
    "part", [np.s_[:1], np.s_[:, :1], np.s_[:6, :7], np.s_[:3], np.s_[:20, :20, ::8]], ids=str
)
def test_tiny_cubes_give_a_result_without_false_plumes(bench, part):
    values = bench.ground.read()[part]
    kept = bench.ground.bands[:: 64 // values.shape[2]]
    cube = plumelab.Cube.from_array(values, kept.wavelength, kept.fwhm)
    assert not plumelab.identify(cube, bench.library).plumes


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.full((8, 8, 64), np.nan), "no valid pixel"),
        (np.linspace(8, 9, 64) * np.ones((1, 1, 1)), "at least"),
        (np.linspace(8, 9, 64) * np.ones((30, 30, 1)), "same spectrum"),
    ],
)
def test_hopeless_cubes_give_a_message(bench, values, message):
    with pytest.raises(PlumelabError, match=message):
        plumelab.identify(bench.cube(values), bench.library)


def test_a_result_is_the_same_on_any_threads_and_survives_saving(bench, tmp_path):
    one, many = (bench.run(bench.plume(bench.sf6, bench.dmmp), threads=n) for n in (1, None))
    one.save(tmp_path / "result.h5")
    assert one.plumes and one.plumes == many.plumes == load_result(tmp_path / "result.h5").plumes


def test_live_views_show_plumes_as_they_are_found_and_a_stop_is_obeyed(bench):
    class Watcher(Monitor):
        def offer(self, view):
            self.seen, self.stop_requested = view(), True

    watcher = Watcher()
    kept = bench.run(bench.plume(bench.sf6), monitor=watcher)
    assert len(kept.plumes) == 1 and not kept.convergence.converged and not kept.detection_limits
    assert kept.withheld_limits[bench.ammonia] == "the search was stopped"
    assert gases(watcher.seen.plumes[0]) == {bench.sf6} and watcher.seen.plume_id[30, 40] == 1


def test_explain_ranks_no_gas_first_on_bare_ground_and_fits_a_plume(bench):
    cube, truth = bench.embed(bench.plume(bench.dmmp, depth=1.0, profile="gaussian"))
    inside = explain(cube, bench.library, truth.plume_id > 0)
    assert gases(inside) == {bench.dmmp}
    residual = np.subtract(inside.observed, inside.fitted)
    misfit = np.linalg.norm(residual) / np.linalg.norm(inside.observed)
    assert misfit < 0.1
    bare = explain(cube, bench.library, np.roll(truth.plume_id > 0, 50, axis=1))
    assert bare.identified and not gases(bare) and not bare.amounts
    with pytest.raises(PlumelabError, match="no pixel"):
        explain(cube, bench.library, truth.plume_id < 0)


def test_a_bare_metal_roof_is_not_an_unknown_gas():
    """It dims every band, and by more where it is warmer, which otherwise passes for a gas."""
    scene = plumelab.example("demo")
    assert plumelab.identify(scene.cube, scene.library).plumes == ()

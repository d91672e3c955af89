import inspect
import pickle
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import spectral
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from spectral.image import ImageArray
from spectral.io.spyfile import SubImage

import plumelab
from plumelab import ChoiceNeeded, Cube, Georeference, PlumelabError, as_cube, identify
from plumelab.formats.units import RADIANCE_UNITS
from plumelab.physics.planck import brightness_temperature, planck
from plumelab_app.cli.main import main

PLACE = Georeference((2.0, 0.0, 500000.0, 0.0, -2.0, 4000000.0), "EPSG:32611")
TURNED = Georeference((1.6, 1.2, 500000.0, 1.2, -1.6, 4000000.0), "EPSG:32611")
CUBE = replace(plumelab.simulate_scene(24, 30, 40), georeference=PLACE)
VALUES, MICRONS = CUBE.read(), CUBE.bands.wavelength


def stored_in(unit):
    if unit == "K":
        return brightness_temperature(MICRONS, VALUES)
    return VALUES / RADIANCE_UNITS[unit].factor(MICRONS)


def assert_is_the_cube(cube):
    assert_allclose(cube.bands.wavelength, MICRONS, 1e-6)
    assert_allclose(pickle.loads(pickle.dumps(cube)).read(), VALUES, 1e-5)
    assert_allclose(
        cube.read(slice(3, 9, 2), slice(4, 5), slice(7, 9)), VALUES[3:9:2, 4:5, 7:9], 1e-5
    )


@pytest.mark.parametrize("axis", range(3))
def test_numpy_in_microflicks_and_wavenumbers(axis):
    values = np.moveaxis(100 * VALUES[..., ::-1], 2, axis)
    cube = as_cube(values, wavelengths=1e4 / MICRONS[::-1], fwhm=10)
    assert_is_the_cube(cube)
    assert_allclose(cube.bands.fwhm, 10 * MICRONS**2 / 1e4)
    assert cube.stored_unit == "microflick" and not cube.files


@pytest.mark.parametrize("order", list(permutations(["y", "x", "wavelength"])))
@pytest.mark.parametrize("place", [PLACE, TURNED])
def test_xarray_in_any_order_keeps_its_units_and_position(order, place):
    given = replace(CUBE, georeference=place, bad_bands=(3,))
    array = plumelab.cube_array(given).transpose(*order).expand_dims("time")
    cube = as_cube((array * 1000).assign_attrs(units="mW m-2 sr-1 um-1"))
    assert_is_the_cube(cube)
    assert_allclose(cube.georeference.transform, place.transform, atol=1e-6)
    assert_allclose(cube.bands.fwhm, CUBE.bands.fwhm)
    assert (cube.georeference.crs, cube.bad_bands) == (place.crs, (3,))


def test_a_slice_of_a_dataset_moves_its_position_and_may_stay_lazy(monkeypatch):
    monkeypatch.setattr("plumelab.formats.arrays._MOST_LOADED_BYTES", 1000)
    array = plumelab.cube_array(CUBE)
    dataset = xarray.Dataset({"radiance": array, "uncertainty": array / 100})
    cube = as_cube(dataset.isel(x=slice(10, None), y=slice(4, None, 2)))
    assert_array_equal(cube.read(), VALUES[4::2, 10:])
    assert cube.georeference.transform == (2, 0, 500020, 0, -4, 3999993)


def test_spectral_python_images(tmp_path):
    plumelab.write_cube(tmp_path / "a.hdr", CUBE)
    image = spectral.open_image(str(tmp_path / "a.hdr"))
    for cube in (as_cube(image), as_cube(image.load())):
        assert_is_the_cube(cube)
        assert_allclose(cube.georeference.transform, PLACE.transform)
    assert as_cube(image).files and not as_cube(image.load()).files
    part = as_cube(SubImage(image, (4, 20), (10, 30)))
    assert_array_equal(part.read(), VALUES[4:20, 10:30])
    assert_allclose(part.georeference.transform, (2, 0, 500020, 0, -2, 3999992))
    changed = ImageArray(VALUES.copy(), image)
    np.asarray(changed)[2, 3] = 9
    assert (as_cube(changed).spectrum(2, 3) == 9).all()
    image.bands.centers = list(MICRONS + 0.02)
    assert_allclose(as_cube(image).bands.wavelength, MICRONS + 0.02)


def test_masked_and_fill_values_are_missing():
    values = np.ma.array(VALUES.copy())
    values[0, 0], values[1, 1] = np.ma.masked, -9999
    missing = np.isnan(as_cube(values, wavelengths=MICRONS).band(0))
    assert np.argwhere(missing).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (VALUES, {}, "`wavelengths=`"),
        (VALUES, {"wavelengths": MICRONS[1:]}, "39 wavelengths fit no axis"),
        (VALUES[0], {"wavelengths": MICRONS}, "three axes, not float32 of shape"),
        (VALUES * 1j, {"wavelengths": MICRONS}, "real numbers"),
        (VALUES[..., :30], {"wavelengths": MICRONS[:30]}, r"`band_axis=` \(one of: 1, 2\)"),
        (CUBE, {"radiance_unit": "microflick"}, "already a Cube"),
        ("a.hdr", {"wavelengths": MICRONS}, "repeatable from its files"),
    ],
)
def test_what_is_missing_is_named(values, options, message):
    with pytest.raises(PlumelabError, match=message):
        as_cube(values, **options)


@pytest.mark.parametrize("true", RADIANCE_UNITS)
def test_every_wrong_unit_is_refused_with_the_right_one(true):
    for unit in RADIANCE_UNITS:
        if unit == true:
            assert_is_the_cube(as_cube(stored_in(true), wavelengths=MICRONS, radiance_unit=unit))
            continue
        if (true, unit) == ("mW/m²/sr/cm⁻¹", "microflick"):  # a flat 203 K, which is possible
            cube = as_cube(stored_in(true), wavelengths=MICRONS, radiance_unit=unit)
            assert f"{true} a likelier 301" in " ".join(cube.notes)
            continue
        with pytest.raises(PlumelabError, match=f"cannot be in {unit},.* {true} gives"):
            as_cube(stored_in(true), wavelengths=MICRONS, radiance_unit=unit)


@pytest.mark.parametrize("kelvin", [160, 230, 420, 900, 1500])
def test_an_unusual_scene_in_its_own_unit_is_accepted(kelvin):
    as_cube(Cube.from_array(np.ones((4, 5, 1)) * planck(MICRONS, kelvin), MICRONS))


def test_a_unit_that_is_only_unlikely_earns_no_all_clear():
    """In microflicks these are a flat 203 K, which the physics cannot rule out."""
    scene = plumelab.simulate_scene(60, 96, 40, built=False)
    microns = scene.bands.wavelength
    cold = planck(microns, brightness_temperature(microns, scene.read()) - 98)
    assert identify(scene, "starter", chemicals="SF6").negatives().limits
    result = identify(
        100 * cold, "starter", chemicals="SF6", wavelengths=microns, radiance_unit="microflick"
    )
    assert result.negatives().withheld == {"SF6": "the radiance unit is in doubt"}
    assert "No all-clear" in repr(result) and "Check the radiance unit" in result.notes[0]


def test_no_entry_point_analyses_a_wrong_unit():
    wrong, box = Cube.from_array(100 * VALUES, MICRONS), np.ones(CUBE.shape[:2], bool)
    for call in (identify, plumelab.detect, plumelab.two_stage, plumelab.start):
        with pytest.raises(PlumelabError, match="microflick gives"):
            call(wrong, "starter")
    for call, third in ((plumelab.embed, []), (plumelab.explain, box)):
        with pytest.raises(PlumelabError, match="microflick gives"):
            call(wrong, "starter", third)
    with pytest.raises(PlumelabError, match="No known unit fits"):
        identify(Cube.from_array(3e7 * VALUES, MICRONS), "starter")
    with pytest.raises(PlumelabError, match="Check the wavelength unit"):
        identify(Cube.from_array(VALUES, 1000 * MICRONS), "starter")
    with pytest.raises(ChoiceNeeded, match="`radiance_unit=`"):
        identify(plumelab.cube_array(wrong), "starter")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--radiance-unit=microflick", "cannot be in microflick"),
        ("--wavelength-unit=nm", "0.008"),
        ("--wavelength-unit=cm-1", "800"),
    ],
)
def test_the_command_line_refuses_a_wrong_unit(tmp_path, capsys, option, cause):
    plumelab.write_cube(path := tmp_path / "a.hdr", CUBE)
    assert main(["identify", str(path), "--library=starter", f"--out={tmp_path}/r.h5", option]) != 0
    assert cause in capsys.readouterr().err and not (tmp_path / "r.h5").exists()


def test_arrays_give_the_cubes_own_answers(two_plumes):
    cube, library, truth = two_plumes
    turned = plumelab.cube_array(cube).transpose("wavelength", "x", "y")
    region = xarray.DataArray((truth.plume_id == 1).T, dims=("x", "y"))
    ours, theirs = plumelab.detect(turned, library), plumelab.detect(cube, library)
    assert_array_equal(ours.scores, theirs.scores)
    assert plumelab.explain(turned, library, region).mixtures[0].chemicals == ("Ammonia",)
    plume = plumelab.Plume(centre=(9, 9), size=(5, 5), chemicals={"SF6": 5})
    bands = {"wavelengths": MICRONS, "fwhm": CUBE.bands.fwhm}
    embedded, _ = plumelab.embed(100 * VALUES, "starter", [plume], **bands)
    assert_allclose(embedded.read(), plumelab.embed(CUBE, library, [plume])[0].read(), 1e-4)


@pytest.mark.parametrize("name", ["identify", "detect", "start", "two_stage"])
def test_options_show_in_help(name):
    function = getattr(plumelab, name)
    shown = inspect.signature(function).parameters
    assert {*plumelab.Settings.__struct_fields__, "wavelengths", "region"} - {"method"} <= {*shown}
    assert ("method" in shown) == (name != "detect") and "options" not in shown
    assert (shown["chains"].annotation, shown["chains"].default) == (int, 4)
    assert "Chains: from dispersed starts" in function.__doc__

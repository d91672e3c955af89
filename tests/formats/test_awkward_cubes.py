import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.formats.cubes import open_cube

from .samples import MICRONS, black_body, envi, listed, radiance

VALUES = radiance()


@pytest.mark.parametrize("span", [(400, 2500), (366, 1000), (900, 1700), (1000, 2500)])
def test_sunlight_is_never_taken_for_heat(tmp_path, span):
    nm = np.linspace(*span, 60)
    sun = black_body(nm / 1000, 5778)
    fields = {"wavelength": listed(nm), "wavelength units": "Unknown"}
    path = envi(tmp_path, np.tile(10 * sun / sun.max(), (5, 7, 1)), fields)
    try:
        cube = open_cube(path)
    except ChoiceNeeded:
        cube = open_cube(path, wavelength_unit="nm")
    assert not cube.thermal
    assert_allclose(cube.bands.wavelength, nm / 1000)


@pytest.mark.parametrize(
    ("fill", "declared"),
    [(np.finfo("f4").min, "-3.40282e+38"), (-3.4e38, None), (-0.123456789, "-0.123457")],
)
def test_rounded_fill(tmp_path, fill, declared):
    values = VALUES.copy()
    values[:, :2] = fill
    read = open_cube(envi(tmp_path, values, {"data ignore value": declared})).read()
    assert np.isnan(read[:, :2]).all()
    assert_array_equal(read[:, 2:], VALUES[:, 2:])


@pytest.mark.parametrize(
    "fields",
    [{"wavelength": str(MICRONS.tolist())}, {"wavelength": None, "wavelengths": listed(MICRONS)}],
)
def test_other_spellings_of_the_wavelengths(tmp_path, fields):
    assert_allclose(open_cube(envi(tmp_path, VALUES, fields)).bands.wavelength, MICRONS)


@pytest.mark.parametrize(
    ("unit", "centres"),
    [
        ("Angstroms", 1e4 * MICRONS),
        ("Millimeters", 1e-3 * MICRONS),
        ("Centimeters", 1e-4 * MICRONS),
        ("Centimeters", 1e4 / MICRONS),
        ("GHz", 299_792.458 / MICRONS),
        ("MHz", 299_792_458 / MICRONS),
    ],
)
def test_every_wavelength_unit_of_envi(tmp_path, unit, centres):
    def exactly(values):
        return str(values.tolist())

    fields = {"wavelength": exactly(centres), "fwhm": exactly(centres / 100)}
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["radiance"] = VALUES
        file.create_dataset("wavelength", data=centres).attrs["units"] = unit
    cube = open_cube(envi(tmp_path, VALUES, fields | {"wavelength units": unit}))
    assert_allclose(cube.bands.fwhm, MICRONS / 100, rtol=1e-6)
    for each in (cube, open_cube(tmp_path / "x.h5")):
        assert_allclose(each.bands.wavelength, MICRONS, rtol=1e-6)
        assert_allclose(each.read(), VALUES)


@pytest.mark.parametrize("unit", ["Index", None])
def test_band_numbers_are_not_wavelengths(tmp_path, unit):
    fields = {"wavelength": listed(np.arange(len(MICRONS)) + 1), "wavelength units": unit}
    with pytest.raises(ChoiceNeeded, match="the numbers of its bands") as asked:
        open_cube(envi(tmp_path, VALUES, fields))
    assert asked.value.option == "wavelengths"


def test_extra_bytes_and_other_file_types(tmp_path):
    path = envi(tmp_path, VALUES)
    (tmp_path / "x.img").write_bytes(bytes(512) + VALUES.tobytes())
    with pytest.raises(PlumelabError, match="header offset = 512"):
        open_cube(path)
    with pytest.raises(PlumelabError, match="file type, PCI"):
        open_cube(envi(tmp_path, VALUES, {"file type": "PCI"}))


def two_cubes(path, lists):
    with h5py.File(path, "w") as file:
        file["data/rhot_blue"] = file["data/rhot_red"] = VALUES
        for name, values in lists.items():
            file[f"bands/{name}"] = values
    return path


def test_an_array_takes_its_own_wavelengths(tmp_path):
    path = two_cubes(
        tmp_path / "x.nc", {"blue_wavelength": MICRONS * 50, "red_wavelength": MICRONS}
    )
    assert_allclose(open_cube(path, array="rhot_red").bands.wavelength, MICRONS)


@pytest.mark.parametrize("names", [["blue_wavelength"], ["wavelength_a", "wavelength_b"]])
def test_wavelengths_that_may_be_anothers_are_a_question(tmp_path, names):
    path = two_cubes(tmp_path / "x.nc", {name: MICRONS + n for n, name in enumerate(names)})
    with pytest.raises(ChoiceNeeded, match="wavelengths"):
        open_cube(path, array="rhot_red", band_axis=2)
    assert open_cube(path, array="rhot_red", band_axis=2, wavelengths="8:12").thermal

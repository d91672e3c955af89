import numpy as np
import pytest
from numpy.testing import assert_allclose

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.formats.units import radiance_unit_in
from tests.formats.samples import MICRONS, black_body, envi, listed, radiance, save

FACTORS = {
    "W/m²/sr/µm": lambda nu: 1,
    "microflick": lambda nu: 0.01,
    "mW/m²/sr/µm": lambda nu: 0.001,
    "W/m²/sr/cm⁻¹": lambda nu: nu**2 / 1e4,
    "W/cm²/sr/cm⁻¹": lambda nu: nu**2,
    "µW/cm²/sr/cm⁻¹": lambda nu: nu**2 / 1e6,
    "mW/m²/sr/cm⁻¹": lambda nu: nu**2 / 1e7,
}


def damaged():
    values = radiance(40, 70) + np.random.default_rng(1).normal(0, 0.2, (40, 70, 21))
    values[..., 2], values[..., 11], values[..., 17] = 0, 500, np.nan
    values[:, :45], values[::3] = -50, np.nan
    return MICRONS, values


def with_sky():
    values = radiance(40, 40)
    values[:24] = black_body(MICRONS, 285) * (0.15 + 0.1 * (MICRONS - 10.5) ** 2)
    return MICRONS, values


def at(microns, **changes):
    return np.asarray(microns), radiance(microns=np.asarray(microns), **changes)


SCENES = {
    "usual": lambda: at(MICRONS),
    "polar night": lambda: at(MICRONS, kelvin=215),
    "furnace": lambda: at(MICRONS, kelvin=450),
    "one pixel": lambda: at(MICRONS, rows=1, cols=1),
    "three bands": lambda: at([8.6, 10.4, 11.3]),
    "narrow": lambda: at(np.linspace(10, 11, 9)),
    "mid-wave": lambda: at(np.linspace(3.5, 5, 12)),
    "quartz sand": lambda: (
        MICRONS,
        radiance() * (1 - 0.25 * np.exp(-((MICRONS - 8.8) ** 2) / 0.4)),
    ),
    "noise, fill and dead bands": damaged,
    "mostly sky": with_sky,
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("unit", FACTORS)
def test_unit_is_inferred(tmp_path, unit, scene):
    microns, values = SCENES[scene]()
    stored = (values / FACTORS[unit](1e4 / microns)).astype("f4")
    cube = open_cube(envi(tmp_path, stored, {"wavelength": listed(microns)}))
    assert any(unit in note for note in cube.notes)
    if (unit, scene) == ("mW/m²/sr/cm⁻¹", "furnace"):
        # These same numbers are a flat room-temperature scene in microflicks.
        assert any("check the unit" in note for note in cube.notes)
        return
    assert cube.stored_unit == unit
    assert_allclose(cube.read(), values, rtol=1e-5)


@pytest.mark.parametrize("kelvin", [255, 300])
def test_brightness_temperatures_become_radiance(tmp_path, kelvin):
    stored = np.random.default_rng(0).normal(kelvin, 1, (5, 7, 21)).astype("f4")
    cube = open_cube(envi(tmp_path, stored))
    assert cube.stored_unit == "K"
    assert_allclose(cube.read(), black_body(MICRONS, stored), rtol=1e-5)


@pytest.mark.parametrize(
    "spectrum",
    [
        0.96 + 0.01 * np.sin(MICRONS * 5),
        0.01 + np.exp(-((MICRONS - 9.5) ** 2) * 2),
        1e7 + MICRONS * 1e4,
    ],
    ids=["emissivity", "absorbance", "counts"],
)
def test_other_long_wave_cubes_keep_their_scale(tmp_path, spectrum):
    stored = (spectrum * np.ones((5, 7, 1))).astype("f4")
    cube = open_cube(envi(tmp_path, stored))
    assert not cube.thermal
    assert_allclose(cube.read(), stored)


@pytest.mark.parametrize("scale", [1, 100, 10_000])
def test_near_infrared_without_a_unit_is_asked_about(tmp_path, scale):
    centres = np.linspace(700, 1400, 21)
    leaf = scale * (0.05 + 0.4 / (1 + np.exp((730 - centres) / 15))) * np.ones((5, 7, 1))
    path = envi(tmp_path, leaf, {"wavelength": listed(centres), "wavelength units": None})
    with pytest.raises(ChoiceNeeded, match="--wavelength-unit"):
        open_cube(path)
    cube = open_cube(path, wavelength_unit="nm")
    assert not cube.thermal
    assert_allclose(cube.bands.wavelength, centres / 1000)


def test_the_user_overrules_the_inference(tmp_path):
    path = envi(tmp_path, radiance())
    assert_allclose(open_cube(path, radiance_unit="uflick").read(), radiance() / 100, rtol=1e-6)
    assert not open_cube(path, radiance_unit="none").thermal
    with pytest.raises(PlumelabError, match="not a radiance unit"):
        open_cube(path, radiance_unit="furlongs")


def test_a_stated_unit_against_the_physics_is_asked_about(tmp_path):
    with pytest.raises(ChoiceNeeded, match=r"microflick would make it \d+ K"):
        open_cube(envi(tmp_path, radiance() * 100, {"data units": "W/m2/sr/um"}))


def test_a_cube_of_nothing_opens(tmp_path):
    cube = open_cube(envi(tmp_path, np.full((3, 4, 21), np.nan, "f4")))
    assert cube.thermal
    assert "No positive values" in cube.notes[0]


@pytest.mark.parametrize(
    ("text", "factor"),
    [
        ("W/(m^2 sr um)", 1),
        ("W m-2 sr-1 μm-1", 1),
        ("Watts/m^2/micrometer/steradian", 1),
        ("W.m**-2.sr**-1.micron**-1", 1),
        ("uW/cm2/sr/um", 0.01),
        ("Microflicks", 0.01),
        ("uW/cm^2/SR/nm", 10),
        ("W/(m2 sr cm-1)", 64),
        ("W/(cm2.sr.cm-1)", 640_000),
        ("nW/(cm^2 sr cm^-1)", 6.4e-4),
        ("mW m-2 sr-1 (cm-1)-1", 0.064),
    ],
)
def test_spellings(text, factor):
    assert_allclose(radiance_unit_in(text).factor(np.array([12.5])), factor)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(f"{each:.2f}" for each in MICRONS),
        ", ".join(f"{each:.2f}" for each in MICRONS),
        "\r\n".join(f"{each:.2f}".replace(".", ",") for each in MICRONS),
        "band,nm,fwhm\n" + "".join(f"{n},{1000 * w:.0f},200\n" for n, w in enumerate(MICRONS, 1)),
        "fwhm;centre\n" + "".join(f"0.2;{each:.2f}\n" for each in MICRONS),
    ],
    ids=["column", "line", "decimal commas", "numbered, with widths", "widths first"],
)
def test_wavelengths_from_a_file(tmp_path, text):
    path = envi(tmp_path, radiance(), {"wavelength": None})
    cube = open_cube(path, wavelengths=str(save(tmp_path / "bands.txt", text)))
    assert_allclose(cube.bands.wavelength, MICRONS)
    assert_allclose(cube.bands.fwhm, 0.2)

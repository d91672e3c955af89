import h5py
import numpy as np
import pytest
import rasterio.shutil
from numpy.testing import assert_allclose

from plumelab import Cube, identify, load_library, open_cube, write_cube
from plumelab.core.errors import PlumelabError
from plumelab.reports.command_words import cube_options
from plumelab_app.cli.main import main
from tests.formats.samples import MICRONS, envi, listed, radiance


@pytest.mark.parametrize(
    ("fields", "shape"),
    [
        ({}, None),
        ({"Line Shape": "Sinc"}, "sinc"),
        ({"sensor type": "Telops Hyper-Cam LW"}, "sinc"),
        ({"instrument": "imaging FTS"}, "sinc"),
        ({"sensor type": "FTIR", "line shape": "gaussian"}, "gaussian"),
        ({"sensor type": "MAKO", "description": "{with gas from an FTIR library}"}, None),
    ],
)
def test_the_line_shape_is_stated_or_is_the_sensors(tmp_path, fields, shape):
    assert open_cube(envi(tmp_path, radiance(), fields)).bands.line_shape == shape
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["radiance"], file["wavelength"] = radiance(), MICRONS
        file.attrs.update({key.replace(" ", "_"): np.bytes_(fields[key]) for key in fields})
    assert open_cube(tmp_path / "x.h5").bands.line_shape == shape


def test_telops_is_a_sinc_unless_the_user_says_otherwise(tmp_path):
    wavenumber = np.arange(900, 1005.0, 5)
    fields = {"wavelength": listed(wavenumber), "wavelength units": None}
    values = radiance(microns=1e4 / wavenumber)
    path = envi(tmp_path, values, fields, header="x.radiance.hdr", data="x.radiance.sc")
    for given, shape, width in ((None, "sinc", 6.03), ("gaussian", "gaussian", 5)):
        bands = open_cube(path, line_shape=given).bands
        assert bands.line_shape == shape
        assert_allclose(bands.fwhm * bands.wavenumber / bands.wavelength, width, rtol=0.007)


def test_an_unknown_line_shape_is_noted_in_a_file_and_refused_from_the_user(tmp_path):
    path = envi(tmp_path, radiance(), {"line shape": "triangle"})
    cube = open_cube(path)
    assert cube.bands.line_shape is None
    assert "triangle" in " ".join(cube.notes)
    with pytest.raises(PlumelabError, match="gaussian or sinc"):
        open_cube(path, line_shape="triangle")


@pytest.mark.parametrize("shape", [None, "gaussian", "sinc"])
@pytest.mark.parametrize("name", ["x.h5", "x.hdr", "x.tif"])
def test_writing_keeps_the_line_shape(tmp_path, name, shape):
    write_cube(tmp_path / name, Cube.from_array(radiance(), MICRONS, 0.3, line_shape=shape))
    bands = open_cube(tmp_path / name).bands
    assert bands.line_shape == shape
    assert_allclose(bands.fwhm, 0.3)
    if name == "x.hdr":
        assert f"plumelab version = {2 if shape else 1}" in (tmp_path / name).read_text()


def test_the_option_is_shown_and_replayed(tmp_path, capsys, two_plumes):
    write_cube(path := tmp_path / "x.hdr", two_plumes[0])
    assert main(["info", str(path), "--line-shape", "sinc"]) == 0
    assert "Line shape   sinc" in capsys.readouterr().out
    result = identify(open_cube(path, line_shape="sinc"), load_library("starter"), method="ace")
    assert result.bands.line_shape == "sinc"
    assert ("--line-shape", "sinc") in cube_options([], result.provenance.open_options, [])


@pytest.mark.parametrize(
    ("fields", "widths"),
    [
        ({"sigma": listed([0.1] * 21), "broadcoef": "{9}"}, 0.23548),
        ({"broadcoef": "{1.5, 0.01, 0, 0, 0}"}, 0.2 * (1.5 + 0.01 * np.arange(21))),
        ({"fwhm": listed([0.3] * 21), "sigma": listed([0.1] * 21)}, 0.3),
        ({"sigma": "2"}, 0.2),
        ({"sigma": "unknown", "broadcoef": "{-1}"}, 0.2),
    ],
)
def test_makos_widths(tmp_path, fields, widths):
    assert_allclose(open_cube(envi(tmp_path, radiance(), fields)).bands.fwhm, widths, rtol=1e-4)


@pytest.mark.parametrize(("unit", "scale"), [("Micrometers", 1), ("Nanometers", 1000)])
def test_widths_survive_gdals_conversion(tmp_path, unit, scale):
    fields = {"wavelength": listed(scale * MICRONS), "fwhm": listed([0.31 * scale] * 21)}
    envi(tmp_path, radiance(), fields | {"wavelength units": unit})
    rasterio.shutil.copy(tmp_path / "x.img", tmp_path / "out.tif", driver="GTiff")
    assert_allclose(open_cube(tmp_path / "out.tif").bands.fwhm, 0.31)

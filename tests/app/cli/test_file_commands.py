import json

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from plumelab_app.cli.main import main
from tests.formats.conftest import cache  # noqa: F401
from tests.formats.samples import MICRONS, PEAK, envi, listed, pnnl_text, radiance, save, table


def test_convert(tmp_path):
    stored = radiance()[..., ::-1] * 100
    stored[0, 0] = -1
    fields = {"wavelength": listed(MICRONS[::-1]), "data ignore value": -1}
    assert main(["convert", str(envi(tmp_path, stored, fields)), str(tmp_path / "out.h5")]) == 0
    expected = radiance()
    expected[0, 0] = np.nan
    with h5py.File(tmp_path / "out.h5") as file:
        assert_allclose(file["radiance"], expected, rtol=1e-6)
        assert_allclose(file["wavelength"], MICRONS)


def test_info_shows_what_was_inferred(tmp_path, capsys):
    path = str(envi(tmp_path, radiance() * 100))
    assert main(["info", path]) == 0
    shown = capsys.readouterr().out
    assert "5 rows × 7 columns × 21 bands" in shown
    assert "stored in microflick" in shown
    assert main(["info", path, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["brightness_temperature"][1] == pytest.approx(
        298, abs=2
    )


def test_info_names_the_option_that_settles_a_choice(tmp_path, capsys):
    path = str(envi(tmp_path, radiance(), {"wavelength": None}))
    assert main(["info", path]) == 1
    assert "--wavelengths" in capsys.readouterr().err
    assert main(["info", path, "--wavelengths", "8:12"]) == 0


def test_library(tmp_path, capsys):
    save(tmp_path / "Gas" / "G_25T.TXT", pnnl_text())
    save(tmp_path / "midwave.txt", table([3000, 3001], [1e-4, 2e-4]))
    save(tmp_path / "README.txt", "About these files")
    assert main(["library", str(tmp_path), "--json"]) == 0
    printed = capsys.readouterr()
    gas, midwave = json.loads(printed.out)
    assert gas["name"] == "Gas"
    assert_allclose((gas["peak_wavenumber"], gas["peak_absorption"]), PEAK, rtol=1e-6)
    assert midwave["peak_wavenumber"] is None
    assert "README.txt" in printed.err
    assert main(["library", str(tmp_path), "starter"]) == 0
    assert "TEP (modelled)" in capsys.readouterr().out

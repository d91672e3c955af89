import numpy as np
import pytest
from numpy.testing import assert_allclose

from plumelab.core.errors import PlumelabError
from plumelab.formats.jcamp import parse_jcamp
from plumelab.formats.libraries import load_library
from plumelab.formats.transmittance import read_transmittance
from plumelab.model.bands import Bands
from plumelab.physics.response import band_average
from tests.formats.samples import (
    ABSORBANCE,
    WAVENUMBER,
    envi,
    hitran,
    jcamp,
    listed,
    pnnl_text,
    save,
    spc,
    table,
)

ABSORPTION = np.log(10) * ABSORBANCE
# Loschmidt's number, brought to 296 K, in a millionth of 100 cm.
SECTIONS = ABSORPTION / (2.686780e19 * 273.15 / 296 * 1e-4)


def only(path):
    (signature,) = load_library(path).signatures
    return signature


def assert_right(signature, rtol=1e-5):
    assert signature.quantitative
    assert_allclose(signature.wavenumber, WAVENUMBER, rtol=1e-6)
    assert_allclose(signature.absorption, ABSORPTION, rtol=rtol, atol=2e-9)


def european(text):
    return text.translate(str.maketrans(".,", ",."))


CSV = table(row="{:.2f},{:.6e}")
FORMS = {
    "tabs": table(),
    "descending": pnnl_text(),
    "commas": CSV,
    "commas and spaces": table(row="{:.2f}, {:.6e}"),
    "aligned": table(row="  {:10.2f}   {:14.6e}"),
    "bars": table(row="{:.2f}|{:.6e}"),
    "semicolons, decimal commas": european(table(row="{:.2f};{:.6E}")),
    "tabs, decimal commas": european(table()),
    "spaces, decimal commas": european(table(row="{:.2f} {:.6e}")),
    "quoted decimal commas": european(table(row='"{:.2f}"."{:.12f}"')),
    "thousands": table(row='"{:,.2f}",{:.6e}'),
    "european thousands": european(table(row="{:,.2f};{:.12f}")),
    "Fortran exponents": table(row="{:.2f} {:.6E}").replace("E", "D"),
    "title rows": "Measured 2024-03-01\nRun 2, cell 3\n\nwavenumber,absorbance\n" + CSV,
    "a setting above": "Points,1400\n" + CSV,
    "comments": "# 1, 2\n" + CSV.replace("\n900", "\n# half way\n900"),
    "blank lines": CSV.replace("\n", "\n\n") + ",\n,\n",
    "note below": CSV + "\nExported by the spectrometer, 2024\n",
    "trailing separator": table(row="{:.2f};{:.6e};"),
    "empty first column": table(row=",{:.2f},{:.6e}"),
    "column of words": table(row="gas,{:.2f},{:.6e}"),
    "row numbers": ",cm-1,y\n" + "".join(f"{n},{row}\n" for n, row in enumerate(CSV.split())),
    "swapped": "Absorbance,Wavenumber\n" + table(row="{1:.6e},{0:.2f}"),
    "uncertainty": "cm-1,absorbance,std error\n" + table(row="{:.2f},{:.6e},1e-6"),
    "no last newline": CSV.strip(),
    "Windows": "\ufeffsep=,\r\n" + CSV.replace("\n", "\r\n"),
    "UTF-16": table().encode("utf-16"),
    "microns": table(1e4 / WAVENUMBER),
    "nanometres": table(1e7 / WAVENUMBER),
    "Latin-1 microns": ("Länge (µm)\tA\n" + table(1e4 / WAVENUMBER)).encode("latin-1"),
    "natural log": "cm-1\tk (natural log, per ppm m)\n" + table(values=ABSORPTION),
    "row of units": "x\ty\ncm-1\tnapierian, 1/(ppm m)\n" + table(values=ABSORPTION),
    "cross-sections": "cm-1\tcm2/molecule\n" + table(values=SECTIONS),
}


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_really_saved(tmp_path, form):
    signature = only(save(tmp_path / "gas.csv", FORMS[form]))
    assert signature.name == "gas"
    assert_right(signature)


def test_a_column_for_each_gas(tmp_path):
    rows = table(row="{0:.2f},{1:.6e},{1:.6e}").splitlines()
    rows[0] = rows[0].rpartition(",")[0] + ","
    text = 'Wavenumber,"1,3-butadiene",SF6 absorbance (per ppm m)\n' + "\n".join(rows)
    library = load_library(save(tmp_path / "gases.csv", text))
    assert library.names == ("1,3-butadiene", "SF6")
    assert_right(library["1,3-butadiene"])
    assert library["SF6"].wavenumber[0] == WAVENUMBER[1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv", CSV.replace("\n900.00,", "\n900.00,x"), "line 401"),
        ("x.csv", CSV.replace("\n900.00,", "\n900,00,"), "line 401"),
        ("x.csv", "cm-1,y\nabout " + CSV, "line 2"),
        ("x.csv", CSV[:-5], "cut short"),
        ("x.csv", CSV + table(values=2 * ABSORBANCE, row="{:.2f},{:.6e}"), "twice"),
        ("x.csv", table(row="{0},{1},{1}"), "heading row"),
        ("x.txt", "Nothing but words.\n", "no rows"),
        ("x.txt", b"PK\3\4" + bytes(range(256)), "not text"),
        ("x.spc", spc()[:-8], "ended"),
        ("x.spc", spc()[:4] + b"\xff\xff\xff\x7f" + spc()[8:], "2,147,483,647 points"),
        ("x.spc", CSV, "not an SPC"),
        ("x.jdx", jcamp(NPOINTS=1500), "1400 points.* 1500"),
        ("x.jdx", jcamp(NPOINTS=10**12), "limit"),
        ("x.jdx", jcamp(**{"DATA TYPE": "MASS SPECTRUM"}), "mass spectrum"),
        ("x.xsc", hitran(SECTIONS, 700, 1399.5)[:-203], "1380 values.* 1400"),
        ("x.xsc", CSV, "not a HITRAN"),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_damage_is_named(tmp_path, name, content, message):
    with pytest.raises(PlumelabError, match=f"{name}.*{message}"):
        load_library(save(tmp_path / name, content))


def test_spc(tmp_path):
    assert_right(only(save(tmp_path / "x.spc", spc())))


def test_jcamp_ignores_deltax(tmp_path):
    signature = only(save(tmp_path / "x.jdx", jcamp()))
    assert (signature.name, signature.cas) == ("Ethanol", "64-17-5")
    assert_right(signature)


@pytest.mark.parametrize(
    "data",
    [
        "1 1 2 3 3 2\n6 1 0 -1 -2 -3",
        "1+1+2+3+3+2\n6+1+0-1-2-3",
        "1 1.0E+00,2.0E+00,3,3,2\n6 1 0 -1.0E+00-2 -3",
        "1ABCCB\n6A@abc",
        "1ABCTB\n6A@abc",
        "1AJJ%j\n5Bjjjjj\n10c",
        "1AJT%jT\n6AjV $$ a comment\n10c",
        "1AJJC\n5Bj@abc",
    ],
)
def test_jcamp_compression(data):
    text = (
        "##TITLE=x\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n##FIRSTX=1\n##LASTX=10\n##NPOINTS=10\n"
        f"##XYDATA=(X++(Y..Y))\n{data}\n##END="
    )
    (spectrum,) = parse_jcamp(text)
    assert_allclose(spectrum.absorption / np.log(10), [1, 2, 3, 3, 2, 1, 0, -1, -2, -3], rtol=1e-6)


@pytest.mark.parametrize("scale", [1, 100], ids=["fraction", "percent"])
@pytest.mark.parametrize(
    "cell",
    [
        {"PARTIAL_PRESSURE": "7.6 mmHg", "PATH LENGTH": "5 CM"},
        {"STATE": "GAS (7.6 mmHg DILUTED TO 600 mmHg WITH N2)", "PATH LENGTH": "0.05 m"},
        {"PARTIAL_PRESSURE": "1.0E-2 atm", "PATH LENGTH": "5,0 centimeters"},
        {"PATH LENGTH": "5 CM"},
    ],
)
def test_transmittance_measures_only_with_pressure_and_length(tmp_path, cell, scale):
    passed = scale * np.exp(-500 * ABSORPTION)
    signature = only(save(tmp_path / "x.jdx", jcamp(passed, YUNITS="TRANSMITTANCE", **cell)))
    assert signature.quantitative == (len(cell) == 2)
    expected = ABSORPTION * (1 if signature.quantitative else 500)
    assert_allclose(signature.absorption, expected, rtol=1e-4, atol=1e-9)


def test_hitran_with_touching_fields_and_padding(tmp_path):
    text = hitran(SECTIONS[:-3], 700, 1398, name="64-17-5")
    assert "E-" in text[60:70] and text[70] != " "
    signature = only(save(tmp_path / "x.xsc", text))
    assert (signature.name, signature.cas) == ("C2H6O", "64-17-5")
    assert_allclose(signature.wavenumber, WAVENUMBER[:-3])
    assert_allclose(signature.absorption, ABSORPTION[:-3], rtol=1e-3)


def test_hitran_ranges_are_joined_by_temperature_and_holes_stay(tmp_path):
    for kelvin, scale in ((220, 3), (296, 1)):
        save(tmp_path / f"a{kelvin}.xsc", hitran(scale * SECTIONS[:600], 700, 999.5, kelvin))
        save(tmp_path / f"b{kelvin}.xsc", hitran(scale * SECTIONS[800:], 1100, 1399.5, kelvin - 1))
    library = load_library(tmp_path)
    warm, cold = library.sources("ethanol")
    assert_allclose(warm.absorption, np.delete(ABSORPTION, np.s_[600:800]), rtol=1e-3)
    assert_allclose(cold.absorption, 3 * warm.absorption, rtol=2e-3)
    averaged = band_average([warm], Bands.from_centres([8.5, 9.5, 10.5], 0.1))[:, 0]
    assert np.isnan(averaged).tolist() == [False, True, False]


def test_hitran_ranges_that_nearly_touch_keep_their_hole(tmp_path):
    for first, last in ((0, 560), (580, 900), (1000, 1200)):
        text = hitran(SECTIONS[first : last + 1], WAVENUMBER[first], WAVENUMBER[last])
        save(tmp_path / f"C2H6O_296.0_760.0_{WAVENUMBER[first]}-{WAVENUMBER[last]}_00.xsc", text)
    (joined,) = load_library(tmp_path).signatures
    bands = Bands.from_centres(1e4 / np.array([1250, 1175, 1100, 985, 950]), 0.02)
    assert np.isnan(band_average([joined], bands)[:, 0]).tolist() == [0, 1, 0, 1, 0]


def test_holes_do_not_count_as_covering_the_window(tmp_path):
    save(tmp_path / "low.xsc", hitran(SECTIONS[:200], 700, 799.5))
    save(tmp_path / "high.xsc", hitran(SECTIONS[1000:], 1200, 1399.5))
    save(tmp_path / "whole.xsc", hitran(SECTIONS, 700, 1399.5, 323))
    assert load_library(tmp_path)["ethanol"].path.name == "whole.xsc"


@pytest.mark.parametrize("name", ["x.sli", "x.hdr"])
def test_envi_library_with_a_header_offset(tmp_path, name):
    fields = {
        "file type": "ENVI Spectral Library",
        "header offset": 24,
        "spectra names": "{first, second}",
        "wavelength": listed(1e4 / WAVENUMBER),
    }
    envi(tmp_path, np.array([2 * ABSORBANCE, ABSORBANCE])[..., None], fields, data="x.sli")
    assert_right(load_library(tmp_path / name)["second"])


@pytest.mark.parametrize(
    "text",
    [
        "8,0.5\n10,0.9\n12.5,0.75\n",
        "nm;%T\n8000;50\n10000;90\n12500;75\n",
        "um\tT\n8\t50%\n10\t90%\n12,5\t75%\n",
        "FREQ H2O_TRANS TOT_TRANS\n800 0.8 0.75\n1000 1.0 0.9\n1250 0.6 0.5\n",
    ],
)
def test_transmittance_curves(tmp_path, text):
    curve = read_transmittance(save(tmp_path / "air.txt", text))
    assert_allclose(curve, [[800, 1000, 1250], [0.75, 0.9, 0.5]])


def test_radiance_is_not_transmittance(tmp_path):
    with pytest.raises(PlumelabError, match="not fractions or percentages"):
        read_transmittance(save(tmp_path / "air.txt", "8 900\n10 990\n"))


@pytest.mark.parametrize(
    "heading",
    [
        "Molecule: NH3\ncm-1,absorbance",
        "Molecular weight 17.03\n",
        "Carbon tetrachloride\n",
        "cm-1,Carbon disulfide",
        "Natural gas survey\ncm-1,absorbance",
        "Transmission cell\ncm-1,absorbance",
        "Absorbance per ppm m / cm-1\n",
        "Sample 250 ppm, scaled to 1 ppm-meter\n",
        "cm-1,base 10 ppm-1 m-1",
        "cm-1,base 10 ppm m",
        "cm-1,SF6_ppm_m",
        "cm-1,Ammonia std",
    ],
)
def test_words_in_a_title_do_not_change_the_scale(tmp_path, heading):
    assert_right(only(save(tmp_path / "gas.csv", f"{heading}\n{CSV}")))


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("sigma (cm2/molecule)", SECTIONS),
        ("cross section (m2)", SECTIONS / 1e4),
        ("base 10 (ppm-1 cm-1)", ABSORBANCE / 100),
    ],
)
def test_other_absolute_units(tmp_path, heading, values):
    assert_right(only(save(tmp_path / "gas.txt", f"cm-1\t{heading}\n{table(values=values)}")))


@pytest.mark.parametrize(
    "heading", ["absorbance at 100 ppm", "absorbance (arb. units)", "1e-16 cm2/molecule"]
)
def test_values_for_some_other_amount_cannot_measure(tmp_path, heading):
    assert not only(save(tmp_path / "gas.csv", f"cm-1,{heading}\n{CSV}")).quantitative

import struct

import numpy as np
import pytest

from plumelab.core.errors import PlumelabError
from plumelab.formats.libraries import load_library
from plumelab.model.library import peak

from .samples import (
    ABSORBANCE,
    PEAK,
    WAVENUMBER,
    envi,
    hitran,
    jcamp,
    listed,
    pnnl_text,
    save,
    table,
)

AXIS = np.arange(700, 1401, 2.0)


def band(centre, axis=AXIS, width=15):
    return np.exp(-(((axis - centre) / width) ** 2))


def peaks(path):
    return {each.name: peak(each) for each in load_library(path).signatures}


def near(centre, height):
    return pytest.approx((centre, height), rel=2e-3)


def rows(*lists, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in lists)


def test_a_calibrated_source_beats_a_chart_whose_baseline_is_removed(tmp_path):
    cell = {"PARTIAL_PRESSURE": "7.6 mmHg", "PATH LENGTH": "10 CM", "CLASS": "COBLENTZ"}
    chart = np.where(AXIS < 1100, 0.88, 0.93) * np.exp(-0.6 * band(796))
    text = jcamp(chart, 1e-6, AXIS, TITLE="p-xylene", YUNITS="TRANSMITTANCE", **cell)
    first = save(tmp_path / "a.jdx", text)
    second = save(tmp_path / "b.jdx", jcamp(TITLE="1,4-Dimethylbenzene", TEMPERATURE="23 C"))
    best, other = load_library(first, second).sources("p-xylene")
    assert (best.source, best.uncertainty) == ("NIST, 23 °C", 0.03)
    assert other.source == "Coblentz chart, baseline removed"
    assert other.uncertainty >= 0.3
    assert peak(other) == near(796, 6e-4)
    assert abs(other.absorption[(AXIS > 850) & (abs(AXIS - 1100) > 10)]).max() < 1e-7


@pytest.mark.parametrize(
    "heading",
    [
        "Wavenumber,gasA,Wavenumber,gasB",
        "gasA_x,gasA_y,gasB_x,gasB_y",
        "gasA,,gasB,\nWavenumber (cm-1),Abs,Wavenumber (cm-1),Abs",
        "gasA wavenumber,absorbance,gasB wavenumber,absorbance",
    ],
)
def test_each_spectrum_keeps_its_own_axis(tmp_path, heading):
    body = np.column_stack([AXIS, 1e-3 * band(950), AXIS + 100, 4e-4 * band(1000)]).tolist()
    body[-1][:2] = "", ""
    found = peaks(save(tmp_path / "x.csv", f"{heading}\n{rows(*body)}"))
    assert found == {"gasA": near(950, 2.303e-3), "gasB": near(1100, 9.21e-4)}


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize(("titles", "facts"), [([], []), (["site", "year"], ["lab", 2020])])
def test_spectra_in_rows(tmp_path, separator, titles, facts):
    lines = (
        ["name", *titles, *AXIS],
        *(
            [name, *facts, *values]
            for name, values in (("gasA", 1e-3 * band(950)), ("gasB", 4e-4 * band(1100)))
        ),
    )
    found = peaks(save(tmp_path / "x.csv", rows(*lines, separator=separator)))
    assert found == {"gasA": near(950, 2.303e-3), "gasB": near(1100, 9.21e-4)}


@pytest.mark.parametrize(
    ("heading", "top", "expected", "quantitative"),
    [
        ("x,absorption coefficient (cm-1)", 0.3, 3e-5, False),
        ("x,k [1/m]", 0.3, 3e-7, False),
        ("# Absorption coefficient in cm⁻¹\nx,y", 0.3, 3e-5, False),
        ("# Resolution 0.5 cm-1\nx (cm-1),absorbance", 1e-3, 2.303e-3, True),
        ("x,k (cm^-1 atm^-1)", 30, 3e-3, True),
        ("x,k (atm cm)-1", 30, 3e-3, True),
        ("x,epsilon (L mol-1 cm-1)", 100, 9.48e-4, True),
        ("x,epsilon (M-1 cm-1)", 100, 9.48e-4, True),
        ("x,natural (m2/mol)", 10, 4.117e-4, True),
        ("x,absorbance per ppb m", 1e-6, 2.303e-3, True),
        ("x,absorbance per ppm km", 0.1, 2.303e-4, True),
        ("x,natural (m2/g)", 0.1, 0.1, False),
        ("x,natural (%-1 m-1)", 0.1, 0.1, False),
        ("x,natural per vol% per m", 0.1, 0.1, False),
    ],
)
def test_stated_units(tmp_path, heading, top, expected, quantitative):
    text = f"{heading}\n" + table(AXIS, top * band(950), "{},{:.6e}")
    (found,) = load_library(save(tmp_path / "x.csv", text)).signatures
    assert (peak(found), found.quantitative) == (near(950, expected), quantitative)


def test_an_axis_in_terahertz(tmp_path):
    text = "Frequency (THz)\tgas\n" + table(WAVENUMBER * 0.0299792458)
    assert peaks(save(tmp_path / "x.txt", text)) == {"x": near(*PEAK)}


@pytest.mark.parametrize("fill", [-1.23e34, -9999, -999.25, -1, 9999, 1e20, 9.97e36])
def test_fill_is_left_out(tmp_path, fill):
    values = np.where(WAVENUMBER < 703, fill, ABSORBANCE)
    (found,) = load_library(save(tmp_path / "x.txt", table(values=values))).signatures
    assert (peak(found), found.wavenumber[0]) == (near(*PEAK), 703)
    assert "fill" in found.source


def test_an_envi_library_in_angstroms(tmp_path):
    fields = {
        "wavelength": listed(1e8 / AXIS),
        "wavelength units": "Angstroms",
        "file type": "ENVI Spectral Library",
        "spectra names": "{gas}",
    }
    path = envi(tmp_path, (1e-3 * band(950)).astype("f4")[None, :, None], fields)
    assert peaks(path) == {"gas": near(950, 2.303e-3)}


def test_negative_absorption_is_named(tmp_path):
    with pytest.raises(PlumelabError, match="values are negative"):
        load_library(save(tmp_path / "x.txt", table(values=-ABSORBANCE)))


def test_thousands_separators_are_not_decimal_points(tmp_path):
    with pytest.raises(PlumelabError, match="thousands"):
        load_library(
            save(tmp_path / "x.txt", table(np.where(AXIS < 1e3, AXIS, AXIS / 1e3), band(950)))
        )


@pytest.mark.parametrize("damage", [("\t", "\tabout "), ("800", "about 800")])
def test_a_damaged_first_row_is_no_title(tmp_path, damage):
    axis = np.arange(800, 1301, 50)
    body = table(axis, band(950, axis, 60) / 1e3).replace(*damage, 1)
    with pytest.raises(PlumelabError, match="line 2"):
        load_library(save(tmp_path / "x.txt", "Wavenumber\tAbsorbance\n" + body))


def test_a_visible_library_is_not_in_wavenumbers(tmp_path):
    nm = np.linspace(401, 899, 499)
    fields = {"wavelength": listed(nm), "wavelength units": "Unknown", "spectra names": "{grass}"}
    envi(tmp_path, band(800, nm)[None, :, None], fields, data="x.sli")
    found = load_library(tmp_path / "x.sli")["grass"]
    assert found.wavenumber[0] == pytest.approx(11123, abs=1)
    assert "nm assumed" in found.source


@pytest.mark.parametrize("name", ["ACETT1", "acetic.txt", "xs.296"])
@pytest.mark.parametrize("lblrtm", [False, True])
def test_cross_sections_under_any_name(tmp_path, name, lblrtm):
    text = hitran(1e-18 * band(1180) + 1e-22, 700, 1400, molecule="CH3COOH", name="")
    if lblrtm:
        head = (
            f"{'CH3COOH':10}{700:10.4f}{1400:10.4f}{351:10}{296:10.1f}{1013.25:10.2f}{1e-18:10.3E}"
        )
        text = head + text[text.index("\n") :]
    save(tmp_path / "lib" / name, text)
    save(tmp_path / "lib" / "README", "Cross-sections")
    library = load_library(tmp_path / "lib")
    assert peak(library["acetic acid"]) == near(1180, 2.479e-3)
    assert (library["acetic acid"].source, library.skipped) == ("HITRAN, 23 °C, 760 Torr", ())


@pytest.mark.parametrize("bits", [16, 32])
def test_the_old_spc_layout(tmp_path, bits):
    head = struct.pack("<BBhfffBB", bits == 16, 0x4D, -8, len(AXIS), 700, 1400, 1, 2)
    counts = np.round((1e-3 * band(950) - 1e-5) * 2.0 ** (bits + 8)).astype(f"<i{bits // 8}")
    words = counts.view("<u2").reshape(len(AXIS), -1)[:, ::-1]
    path = save(tmp_path / "x.spc", head.ljust(256, b"\0") + words.tobytes())
    assert peaks(path) == {"x": near(950, 2.28e-3)}
    with pytest.raises(PlumelabError, match="claims 351 points"):
        load_library(save(path, path.read_bytes()[:-4]))


@pytest.mark.parametrize("title", ["", "sample"])
def test_every_infrared_block_is_read(tmp_path, title):
    blocks = [jcamp(band(centre) / 1e3, axis=AXIS, TITLE=title) for centre in (950, 1100)]
    other = jcamp(**{"DATA TYPE": "NMR SPECTRUM"})
    text = "".join(["##TITLE=\n##DATA TYPE=LINK\n", *blocks, other, "##END=\n"])
    library = load_library(save(tmp_path / "x.jdx", text))
    assert [peak(each)[0] for name in library for each in library.sources(name)] == [950, 1100]
    assert len(library) == (1 if title else 2)


def test_a_table_may_close_with_a_zero(tmp_path):
    head = "##TITLE=x\n##YUNITS=ABSORBANCE\n##FIRSTX=900\n##LASTX=903\n##NPOINTS=4\n"
    path = save(tmp_path / "x.dx", f"{head}##XYDATA=(X++(Y..Y))\n900AJJj\n903@\n##END=\n")
    assert load_library(path)["x"].absorption / np.log(10) == pytest.approx([1, 2, 3, 2])


def test_one_gas_is_one_candidate(tmp_path):
    for folder in ("Pentane", "Formaldehyde__monomer", "Undecane"):
        save(tmp_path / folder / f"{folder[:4]}_25T.TXT", pnnl_text())
    for title in ("n-PENTANE", "n-Undecane"):
        save(tmp_path / f"{title}.jdx", jcamp(TITLE=title))
    library = load_library(tmp_path)
    assert library.names == ("Formaldehyde__monomer", "Pentane", "Undecane")
    assert library["formaldehyde"] is library["50-00-0"]

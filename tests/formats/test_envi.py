import pickle

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.formats import sources
from plumelab.formats.cubes import open_cube
from plumelab.formats.rasters import open_raster
from tests.formats.samples import MICRONS, TYPE_CODES, envi, listed, radiance

VALUES = radiance()


def assert_clean(cube):
    assert cube.thermal
    assert_allclose(cube.read(), VALUES, rtol=1e-6)
    assert_allclose(cube.bands.wavelength, MICRONS, rtol=1e-6)


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip", "Bil"])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8"])
def test_layouts(tmp_path, interleave, dtype):
    path = envi(tmp_path, VALUES.astype(dtype), {"header offset": 13}, interleave=interleave)
    cube = open_cube(path)
    assert_clean(cube)
    part = slice(1, None, 2), slice(None, None, -3), slice(2, 9, 3)
    assert_array_equal(cube.read(*part), VALUES[part])


@pytest.mark.parametrize("dtype", TYPE_CODES)
def test_data_types(tmp_path, dtype):
    counts = np.arange(VALUES.size).reshape(VALUES.shape) % 200
    assert_array_equal(open_raster(envi(tmp_path, counts.astype(dtype))).read(), counts)


@pytest.mark.parametrize("chosen", [0, 1], ids=["header", "data"])
@pytest.mark.parametrize(
    "names",
    [
        ("x.hdr", "x.dat"),
        ("x.dat.hdr", "x.dat"),
        ("x.hdr", "x.raw"),
        ("x.hdr", "x"),
        ("X.HDR", "X.IMG"),
        ("x.hdr", "x.flight"),
        ("run.2.hdr", "run.2"),
        ("X.radiance.hdr", "X.radiance.sc"),
    ],
)
def test_either_file_opens(tmp_path, names, chosen):
    envi(tmp_path, VALUES, header=names[0], data=names[1])
    cube = open_cube(tmp_path / names[chosen])
    assert_clean(cube)
    assert [file.name for file in cube.files] == [names[chosen], names[1 - chosen]]


SAVED_AS = {
    "mixed-case keys": lambda text: text.replace("samples", "Samples").replace("ta t", "TA  T"),
    "comments": lambda text: text.replace("lines", "; lines = 99 {\nlines"),
    "trailing comment": lambda text: text.replace("= 5\n", "= 5 ; rows\n"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "Latin-1": lambda text: text.replace("Micrometers", "µm").encode("latin-1"),
    "trailing comma": lambda text: text.replace("}", ",}"),
    "list on the next line": lambda text: text.replace("= {", "=\n{\n").replace(", ", ",\n"),
    "description with equals": lambda text: text + "description = {\nbands = 3\n}\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_header_as_really_saved(tmp_path, form):
    path = envi(tmp_path, VALUES)
    saved = SAVED_AS[form](path.read_text())
    path.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    cube = open_cube(path)
    assert_clean(cube)
    assert not any("Wavelengths" in note for note in cube.notes)


def test_raw_value_is_masked_and_then_scaled(tmp_path):
    gain, offset = np.linspace(1, 2, 21), np.linspace(-50, 50, 21)
    counts = np.rint((VALUES * 1000 - offset) / gain).astype("i2")
    counts[1, 2, 3] = -9999
    fields = {
        "data gain values": listed(gain),
        "data offset values": listed(offset),
        "reflectance scale factor": 1000,
        "data ignore value": -9999,
    }
    expected = np.where(counts == -9999, np.nan, (counts * gain + offset) / 1000)
    assert_allclose(open_cube(envi(tmp_path, counts, fields)).read(), expected, rtol=1e-6)


@pytest.mark.parametrize("fill", ["-9999.9", "-3.4028235e+38", "inf"])
def test_float_fill_is_compared_as_stored(tmp_path, fill):
    values = VALUES.copy()
    values[0, 0] = float(fill)
    read = open_cube(envi(tmp_path, values, {"data ignore value": fill})).read()
    assert np.isnan(read[0, 0]).all()
    assert_array_equal(read[1:], VALUES[1:])


def test_undeclared_fill(tmp_path):
    values = VALUES * 100
    values[0, 0] = -9999
    assert np.isnan(open_cube(envi(tmp_path, values)).read()).sum() == 21


def test_missing_byte_order_is_noted(tmp_path):
    cube = open_cube(envi(tmp_path, VALUES, {"byte order": None}))
    assert_clean(cube)
    assert any("little endian" in note for note in cube.notes)


@pytest.mark.parametrize(
    "name", ["{um:.4f} Micrometers", "Band 7 ({nm:.0f} nm)", "{nm:.1f}", "Resize (x.img:{um:.4f})"]
)
def test_wavelengths_in_band_names(tmp_path, name):
    names = listed([name.format(um=each, nm=each * 1000) for each in MICRONS])
    fields = {"wavelength": None, "wavelength units": None, "band names": names}
    assert_clean(open_cube(envi(tmp_path, VALUES, fields)))


def test_band_numbers_are_not_wavelengths(tmp_path):
    names = listed([f"Band {band}" for band in range(1, 22)])
    path = envi(tmp_path, VALUES, {"wavelength": None, "band names": names})
    with pytest.raises(ChoiceNeeded, match="--wavelengths"):
        open_cube(path)
    assert_clean(open_cube(path, wavelengths="8:12"))


@pytest.mark.parametrize("step", [1, -1], ids=["as listed", "reversed"])
@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(
    ("unit", "centres", "widths"),
    [
        ("um", MICRONS, np.full(21, 0.3)),
        ("Nanometers", MICRONS * 1000, np.full(21, 300)),
        ("Meters", MICRONS / 1e6, np.full(21, 3e-7)),
        ("Wavenumber", 1e4 / MICRONS, 0.3e4 / MICRONS**2),
    ],
)
def test_any_spectral_axis_gives_the_same_cube(tmp_path, unit, centres, widths, stated, step):
    fields = {
        "wavelength units": unit if stated else "Unknown",
        "wavelength": listed(centres[::step]),
        "fwhm": listed(widths[::step]),
        "bbl": listed((np.arange(21) != 3).astype(int)[::step]),
    }
    cube = open_cube(envi(tmp_path, VALUES[..., ::step], fields))
    assert_clean(cube)
    assert_allclose(cube.bands.fwhm, 0.3)
    assert cube.bad_bands == (3,)


def test_telops(tmp_path):
    wavenumber = 1e4 / MICRONS[::-1]
    stored = (VALUES[..., ::-1] * 1e4 / wavenumber**2).astype("f4")
    fields = {"wavelength": listed(wavenumber), "wavelength units": None}
    envi(tmp_path, stored, fields, header="X.radiance.hdr", data="X.radiance.sc")
    cube = open_cube(tmp_path / "X.radiance.sc")
    assert_clean(cube)
    assert cube.stored_unit == "W/m²/sr/cm⁻¹"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lines": 6}, "2940 bytes.* 3528 .*truncated"),
        ({"lines": 4}, "2940 bytes.* 2352 .*too long"),
        ({"wavelength": listed(MICRONS[1:])}, "21 bands.* 20 wavelengths"),
        ({"wavelength": listed(MICRONS / 1000)}, "too small.*--wavelengths"),
        ({"lines": 10**12}, "1,000,000,000,000 rows.*limits"),
        ({"samples": None}, "does not give “samples”"),
        ({"samples": -7}, "not a whole number"),
        ({"data type": 6}, "complex"),
        ({"interleave": None}, "bsq, bil or bip"),
        ({"bbl": "{1, 0}"}, "2 entries for 21 bands"),
        ({"wavelength": "{8, 9,"}, "never closes"),
        ({"file compression": 1}, "compression"),
    ],
)
def test_bad_header_names_file_and_cause(tmp_path, fields, message):
    with pytest.raises(PlumelabError, match=rf"x\.hdr.*{message}"):
        open_cube(envi(tmp_path, VALUES, fields))


def test_wrong_kinds_of_file(tmp_path):
    path = envi(tmp_path, VALUES)
    (tmp_path / "x.raw").write_bytes((tmp_path / "x.img").read_bytes())
    (tmp_path / "other.hdr").write_text("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n")
    (tmp_path / "alone.hdr").write_text(path.read_text())
    (tmp_path / "bare.img").write_bytes(bytes(100))
    (tmp_path / "empty.h5").touch()
    for name, message in {
        "x.hdr": "both x.img and x.raw",
        "other.hdr": "not an ENVI header",
        "alone.hdr": "data file",
        "bare.img": "bare.hdr",
        "empty.h5": "is empty",
        "absent.hdr": "does not exist",
        ".": "is a folder",
    }.items():
        with pytest.raises(PlumelabError, match=message):
            open_cube(tmp_path / name)


def test_file_cut_after_opening_is_an_error_not_a_crash(tmp_path):
    cube = open_cube(envi(tmp_path, VALUES))
    (tmp_path / "x.img").write_bytes(bytes(8))
    with pytest.raises(PlumelabError, match="cut short"):
        cube.read()


def test_flight_line_is_opened_lazily_and_pickled_by_reference(tmp_path):
    path = envi(tmp_path, VALUES, {"lines": 10_000_000})
    with (tmp_path / "x.img").open("r+b") as data:
        data.truncate(10_000_000 * VALUES[0].nbytes)
    copy = pickle.dumps(open_cube(path))
    assert len(copy) < 5000
    assert_array_equal(pickle.loads(copy).read(slice(0, 5)), VALUES)


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
def test_wide_reads_are_made_in_parts(tmp_path, monkeypatch, interleave):
    monkeypatch.setattr(sources, "_MOST_MAPPED", 2000)
    monkeypatch.setattr(sources, "_SMALLEST_GAP", 100)
    values = radiance(60, 9)
    cube = open_cube(envi(tmp_path, values, {"header offset": 5}, interleave=interleave))
    for part in (np.s_[:, :, :], np.s_[::7, ::2, 20:], np.s_[::-5, ::-1, ::9]):
        assert_array_equal(cube.read(*part), values[part])


@pytest.mark.parametrize(
    "words",
    [
        "UTM, 1, 1, 395784.5, 3778085.5, 2, 2, 11, North, WGS-84, units=Meters, rotation=-32",
        "UTM, 3.5, 2, 500000, 7000000, 2, 3, 33, South, WGS-84",
        "UTM, 1, 1, 500000, 4000000, 2, 2, 15, North, North America 1983",
        "UTM, 1, 1, 500000, 4000000, 2, 2, 15, North, WGS-84, rotation=180",
        "Geographic Lat/Lon, 1.5, 1.5, -118, 34, 0.25, 0.25, WGS-84",
    ],
)
def test_map_info_agrees_with_gdal(tmp_path, words):
    place = open_cube(envi(tmp_path, VALUES, {"map info": f"{{{words}}}"})).georeference
    with rasterio.open(tmp_path / "x.img") as peer:
        assert_allclose(place.transform, tuple(peer.transform)[:6], atol=1e-9)
        assert place.crs == f"EPSG:{peer.crs.to_epsg() or 4326}"

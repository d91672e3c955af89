"""Any bytes give a value or a `PlumelabError`, in bounded memory."""

import io
import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.formats.masks import read_mask
from plumelab.formats.text_table import parse_table
from plumelab.formats.transmittance import read_transmittance
from tests.formats import samples
from tests.formats.samples import ABSORBANCE, MICRONS, WAVENUMBER, listed

SHORT = ABSORBANCE[490:520]
VALUES = samples.radiance(2, 3)
WORDS = [
    *(b"", b"0", b"-1", b"1", b"nan", b"inf", b"1e308", b"1e-320", b"8000000", b"9" * 25),
    *(b"{", b"}", b"=", b",", b";", b'"', b"\n", b"\t", b" ", b"\0", b"\xff\xff\xff\x7f"),
    *(b"##", b"##END=\n", b"s999999", b"J", b"%", "µ²٣".encode()),
]
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.booleans(), st.sampled_from(WORDS) | st.binary(max_size=4)),
    min_size=1,
    max_size=4,
)


def mutated(content, edits, cut):
    """Replace whole numbers, or overwrite bytes."""
    for place, whole, word in edits:
        numbers = list(re.finditer(rb"[\d.]+", content))
        start = place % (len(content) + 1)
        start, end = (
            numbers[place % len(numbers)].span()
            if whole and numbers
            else (start, start + len(word))
        )
        content = content[:start] + word + content[end:]
    return content[:cut]


def cube(path):
    opened = open_cube(path)
    assert opened.read().shape == opened.shape
    assert (np.diff(opened.bands.wavelength) >= 0).all()


def library(path):
    for signature in load_library(path).signatures:
        assert (np.diff(signature.wavenumber) > 0).all()
        assert np.isfinite(signature.absorption).all()


def npz():
    np.savez(buffer := io.BytesIO(), wavelength=MICRONS, cube=VALUES)
    return buffer.getvalue()


def envi_cube(folder):
    fields = {
        "fwhm": listed([0.2] * 21),
        "bbl": listed([1] * 21),
        "data ignore value": -9999,
        "reflectance scale factor": 1,
        "map info": "{UTM, 1, 1, 5, 4, 2, 2, 11, North, WGS-84, rotation=-2}",
    }
    return samples.envi(folder, VALUES, fields).read_bytes()


def envi_library(folder):
    fields = {"file type": "ENVI Spectral Library", "spectra names": "{a, b}"}
    return samples.envi(folder, VALUES[0, :2, :, None], fields, data="x.sli").read_bytes()


TABLE = "Title\ncm-1;a;b\n" + samples.table(WAVENUMBER[:30], SHORT, "{0:.1f};{1:.3e};{1:.3e}")
PACKED = samples.jcamp(SHORT[:10]).partition("(Y..Y))")[0] + "(Y..Y))\n1AJT%jT\n6AjV\n10c\n##END="
PARSERS = {
    "ENVI header": ("x.hdr", envi_cube, cube),
    "ENVI library": ("x.hdr", envi_library, library),
    "table": ("x.csv", lambda _: TABLE.encode(), library),
    "JCAMP-DX": ("x.jdx", lambda _: samples.jcamp(SHORT).encode(), library),
    "packed JCAMP-DX": ("x.jdx", lambda _: PACKED.encode(), library),
    "HITRAN": ("x.xsc", lambda _: samples.hitran(SHORT * 1e-15, 945, 959.5).encode(), library),
    "SPC": ("x.spc", lambda _: samples.spc(SHORT), library),
    "NumPy": ("x.npz", lambda _: npz(), cube),
    "transmittance": ("x.txt", lambda _: b"um T\n8 0.5\n10 0.9\n12 0.7\n", read_transmittance),
    "mask": ("x.csv", lambda _: b"0,1,1\n1,0,0\n", read_mask),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_files(tmp_path, parser):
    name, make, read = PARSERS[parser]
    path = samples.save(tmp_path / name, clean := make(tmp_path))
    read(path)

    @given(edits=EDITS, cut=st.none() | st.none() | st.integers(0, 2000))
    def check(edits, cut):
        path.write_bytes(mutated(clean, edits, cut))
        tracemalloc.start()
        try:
            read(path)
        except PlumelabError as error:
            assert name in str(error)
        finally:
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert most < 2**27

    check()


@given(
    rows=st.lists(st.tuples(st.floats(1, 2e4), st.floats(-1e3, 1e3)), min_size=2, max_size=15),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    form=st.sampled_from([".6e", ".6E", ".7f"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_any_dialect_gives_the_same_numbers(rows, dialect, form, ending):
    separator, mark = dialect
    lines = [separator.join(format(v, form).replace(".", mark) for v in row) for row in rows]
    assert_allclose(parse_table(ending.join(lines)).values, rows, rtol=1e-6, atol=1e-7)

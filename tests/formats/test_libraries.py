import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plumelab.core.errors import PlumelabError
from plumelab.formats import library_index
from plumelab.formats.libraries import load_library
from plumelab.model.library import peak
from tests.formats.samples import ABSORBANCE, PEAK, jcamp, pnnl_text, save, spc


def strength(signature):
    return round(peak(signature)[1] / PEAK[1], 3)


@pytest.fixture
def pnnl(tmp_path):
    root = tmp_path / "pnnl"
    for name, content in {
        "Ammonia_anhydrous/NH3_5T.SPC": spc(5 * ABSORBANCE),
        "Ammonia_anhydrous/nh3_25t.spc": spc(),
        "Ammonia_anhydrous/NH3_25T.TXT": pnnl_text(),
        "Ammonia_anhydrous/NH3_50T.TXT": pnnl_text(50),
        "Ammonia_anhydrous/NH3_25T_Metadata.pdf": "%PDF",
        "Ammonia_anhydrous/._NH3_25T.TXT": "resource fork",
        "Ethyl_alcohol/ETOH_25T.SPC": spc(2 * ABSORBANCE),
    }.items():
        save(root / name, content)
    return root


@pytest.fixture
def parsed(monkeypatch):
    """Index even a small library, and list the files that get parsed."""
    paths, read = [], library_index.read_signature_file
    monkeypatch.setattr(library_index, "WORTH_INDEXING", 0)
    monkeypatch.setattr(library_index, "read_signature_file", lambda p: paths.append(p) or read(p))
    return paths


def test_pnnl_folder(pnnl):
    library = load_library(pnnl)
    assert library.names == ("Ammonia_anhydrous", "Ethyl_alcohol")
    assert not library.skipped
    assert [(each.source, strength(each)) for each in library.sources("NH3")] == [
        ("PNNL, 25 °C", 1),
        ("PNNL, 5 °C", 5),
        ("PNNL, 50 °C", 50),
    ]
    assert strength(library.with_source("ammonia", "5")["ammonia"]) == 5
    assert strength(library.with_source("ammonia", "50T")["ammonia"]) == 50
    assert strength(library["ammonia"]) == 1


@pytest.mark.parametrize("part", ["Ethyl_alcohol", "Ethyl_alcohol/ETOH_25T.SPC"])
def test_part_of_a_pnnl_library_keeps_the_folder_name(pnnl, part):
    assert load_library(pnnl / part).names == ("Ethyl_alcohol",)


def test_loose_pnnl_files_are_separate_gases(tmp_path):
    for name in ("NH3_25T.TXT", "NH3_50T.TXT", "SF6_25T.TXT"):
        save(tmp_path / name, pnnl_text())
    assert load_library(tmp_path).names == ("NH3", "SF6")
    assert load_library(tmp_path / "SF6_25T.TXT").names == ("SF6",)


@pytest.mark.parametrize("stem", ["spectrum", "export1"])
def test_files_of_one_name_in_many_folders(tmp_path, stem):
    for scale, gas in enumerate(("first", "second"), 1):
        save(tmp_path / gas / f"{stem}.csv", pnnl_text(scale))
    assert load_library(tmp_path).names == ("first", "second")


def test_one_gas_from_two_sources_is_one_candidate(pnnl, tmp_path):
    nist = save(tmp_path / "nist" / "a.jdx", jcamp(3 * ABSORBANCE, TITLE="Ethanol"))
    for paths, first in (
        ((pnnl, nist), 2),
        ((nist, pnnl), 3),
        ((tmp_path,), 2),
        ((pnnl, pnnl.parent), 2),
    ):
        library = load_library(*paths)
        assert library.names == ("Ammonia_anhydrous", "Ethyl_alcohol")
        assert strength(library["64-17-5"]) == first
        assert len(library.sources("ethanol")) == 2
        assert strength(library.with_source("ethanol", "nist")["ethanol"]) == 3


def test_cas_numbers_join_and_part(tmp_path):
    for name, cas in (("Furan", "110-00-9"), ("Oxole", "110-00-9"), ("furan", "98-01-1")):
        save(tmp_path / f"{name}{cas}.jdx", jcamp(TITLE=name, **{"CAS REGISTRY NO": cas}))
    library = load_library(tmp_path)
    assert len(library) == 2
    assert len(library.sources("Oxole")) == 2


def test_two_folders_of_one_library_stay_two_chemicals(pnnl):
    for name in ("ethanol", "(+)-Limonene", "(-)-Limonene"):
        save(pnnl / name / "X_25T.TXT", pnnl_text(len(name) + ("+" in name)))
    library = load_library(pnnl)
    assert len(library) == 5
    assert [strength(library[name]) for name in ("Ethanol", "Ethyl_alcohol", "(+)-Limonene")] == [
        7,
        2,
        13,
    ]
    with pytest.raises(PlumelabError, match="could mean"):
        library["limonene"]


def test_measured_spectra_come_before_modelled_ones(pnnl):
    for library in (
        load_library("starter", pnnl),
        load_library("starter").merged(load_library(pnnl)),
    ):
        assert [each.modelled for each in library.sources("ammonia")] == [False] * 3 + [True]
        assert not library["ammonia"].modelled
        assert library["TEP"].modelled
    assert "TEP" not in load_library(pnnl)


def test_lookup_search_and_selection(pnnl):
    library = load_library(pnnl).with_source("ammonia", 1)
    assert library.search("c2h6") == library.search("64-17") == ("Ethyl_alcohol",)
    assert library.select(["EtOH", "NH3", "ethanol"]).names == library.names[::-1]
    assert library["NH3"] is library["ammonia anhydrous"]
    assert strength(library.merged(load_library(pnnl))["NH3"]) == 5
    with pytest.raises(PlumelabError, match="Did you mean Ethyl_alcohol"):
        library["Ethyl_alchol"]
    with pytest.raises(PlumelabError, match="It has: PNNL, 25 °C"):
        library.with_source("ethanol", "HITRAN")


def test_unreadable_files_are_listed_and_skipped(pnnl):
    broken = save(pnnl / "Ammonia_anhydrous" / "nh3_25t.spc", spc()[:600])
    (pnnl / "loop").symlink_to(pnnl)
    library = load_library(pnnl)
    assert [path for path, _ in library.skipped] == [broken]
    assert library["ammonia"].path.name == "NH3_25T.TXT"


def test_nothing_readable_is_an_error(tmp_path):
    with pytest.raises(PlumelabError, match="no readable signature"):
        load_library(tmp_path)
    with pytest.raises(PlumelabError, match="does not exist"):
        load_library(tmp_path / "absent")


def test_index_parses_each_file_once_until_it_changes(pnnl, parsed, cache):
    load_library(pnnl)
    assert len(parsed) == 4
    parsed.clear()
    assert list(map(strength, load_library(pnnl).signatures)) == [1, 2]
    assert not parsed
    changed = save(pnnl / "Ethyl_alcohol" / "ETOH_25T.SPC", spc(9 * ABSORBANCE))
    assert list(map(strength, load_library(pnnl).signatures)) == [1, 9]
    assert parsed == [changed]
    assert len(list(cache.rglob("*.curves"))) == 1


def test_indexed_library_pickles_by_reference_and_outlives_the_cache(pnnl, parsed, cache):
    library = load_library(pnnl)
    expected = np.array(library["ammonia"].absorption)
    copy = pickle.dumps(library)
    assert len(copy) < expected.nbytes
    shutil.rmtree(cache)
    library_index._mapped.cache_clear()
    assert_allclose(pickle.loads(copy)["ammonia"].absorption, expected)


@pytest.mark.parametrize("suffix", ["json", "curves"])
def test_damaged_index_is_rebuilt(pnnl, parsed, cache, suffix):
    load_library(pnnl)
    next(cache.rglob(f"*.{suffix}")).write_bytes(b"{")
    assert list(map(strength, load_library(pnnl).signatures)) == [1, 2]


def test_the_cache_keeps_only_recent_indexes(pnnl, parsed, cache, monkeypatch):
    monkeypatch.setattr(library_index, "_MOST_INDEXES", 1)
    for folder in pnnl.iterdir():
        load_library(folder)
    assert sorted(each.suffix for each in cache.glob("*/*")) == [".curves", ".json"]


def test_unwritable_cache_costs_only_time(pnnl, parsed, tmp_path, monkeypatch):
    monkeypatch.setenv("PLUMELAB_CACHE", str(save(tmp_path / "a file", "x")))
    assert list(map(strength, load_library(pnnl).signatures)) == [1, 2]

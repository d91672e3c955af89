import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plumelab
from plumelab import Georeference, PlumelabError


@pytest.fixture(scope="module")
def result(two_plumes):
    cube, library, truth = two_plumes
    placed = replace(cube, georeference=Georeference((2, 0, 100, 0, -2, 900), "EPSG:32611"))
    return plumelab.identify(placed, library, truth=truth)


def test_maps_are_had_by_name(result, tmp_path):
    result.save(tmp_path / "r.h5")
    expected = np.asarray(result.column_density)[..., result.chemicals.index("Ammonia")]
    assert expected.any()
    for maps in (result.column_density, plumelab.load_result(tmp_path / "r.h5").column_density):
        for name in ("ammonia", "NH3", "7664-41-7", "Ammonia (modelled)"):
            assert_array_equal(maps[name], expected)
    assert maps[20, 25, "ammonia"] == expected[20, 25]
    assert result.truth.present["sulphur hexafluoride"].sum() == 11 * 17


def test_no_mistake_gives_an_empty_map(result):
    for key, message in [
        (99, "no map 99: there are 3"),
        (-4, "no map -4"),
        ("amonia", "no map of “amonia”. There are maps of Ammonia"),
        ("methane", "Methane was not searched for: not chosen"),
    ]:
        with pytest.raises(PlumelabError, match=message):
            result.present.plane(key)
    with pytest.raises(IndexError, match="no row 60"):
        result.present.at(60, 0)


def test_reprs_are_short_and_keep_the_cautions(result, two_plumes):
    others = (*two_plumes, result.bands, result.present, result.plumes, two_plumes[1]["SF6"])
    assert all(len(repr(each)) < 300 for each in (*others, result.table(), result.settings))
    assert len(repr(result)) < 1000
    assert "2 plumes found" in repr(result) and "Caution: Synthetic" in repr(result)


def test_a_notebook_gets_tables_and_figures(result, tmp_path):
    hostile = msgspec.structs.replace(result.plumes[0], reason="<script>", verdict="poor fit")
    page = replace(result, plumes=(hostile,))._repr_html_()
    assert "<table>" in page and "image/png" in page and "<script>" not in page
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
    result.plot("amounts").savefig(tmp_path / "amounts.svg")
    with pytest.raises(PlumelabError, match="Available: findings, amounts"):
        result.plot("amount")


def test_plumes_as_a_data_frame(result, two_plumes):
    frame = result.to_pandas()
    assert frame["Area (pixels)"].tolist() == [plume.area for plume in result.plumes]
    empty = replace(result, plumes=()).to_pandas()
    assert empty.empty and list(empty) == list(frame)
    # A detector outlines no plumes, whatever it has found.
    with pytest.raises(PlumelabError, match="Available: gases"):
        plumelab.detect(*two_plumes[:2]).to_pandas()


def test_maps_as_a_dataset(result, two_plumes):
    analysed = result.analysed.copy()
    analysed[0] = False
    maps = replace(result, analysed=analysed).to_xarray()
    ammonia = maps.column_density.sel(gas="Ammonia")
    assert ammonia.sel(x=151, y=859) == result.column_density["ammonia"][20, 25] > 0
    assert ammonia[0].isnull().all() and maps.spatial_ref.crs_wkt == "EPSG:32611"
    assert maps.detection_limit.to_series().dropna().to_dict() == result.negatives().limits
    assert result.to_xarray(["nh3"]).gas.values.tolist() == ["Ammonia"]
    assert plumelab.detect(*two_plumes[:2], "rx").to_xarray().scores.dims == ("y", "x")


def test_a_missing_extra_is_named(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(PlumelabError, match="`pandas` extra"):
        result.to_pandas()


def test_nothing_heavy_is_imported_before_it_is_used(two_plumes_on_disk):
    script = f"""
import sys, plumelab
repr(plumelab.identify({two_plumes_on_disk[0]!r}, "starter"))
heavy = {{"pandas", "xarray", "spectral", "scipy", "numba", "matplotlib", "PySide6"}}
sys.exit(" ".join(heavy & sys.modules.keys()) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

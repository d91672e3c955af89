import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumelab.campaigns import batch
from plumelab.campaigns.batch import result_names, run_batch
from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.results.result_file import load_result
from plumelab.runs.pipeline import identify
from tests.campaigns.jobs import crash_on_poison

BIMS = Settings(method="bims")


def statuses(cubes, library, folder, settings=BIMS, **keywords):
    return [
        row.status for row in run_batch(cubes, library, folder, settings, processes=0, **keywords)
    ]


def test_bad_and_crashing_cubes_do_not_stop_the_rest(tmp_path, library, write_scene, monkeypatch):
    monkeypatch.setattr(batch, "_do_cube", crash_on_poison)
    cubes = [write_scene(tmp_path / f"{name}.hdr") for name in ("poison", "cut", "=good")]
    cubes += [tmp_path / "absent.hdr", write_scene(tmp_path / "last.h5", "TEP")]
    (tmp_path / "cut.img").write_bytes(b"1234")
    rows = run_batch(cubes, library, tmp_path / "out", BIMS, processes=2)
    assert [row.status for row in rows] == ["failed", "failed", "done", "failed", "done"]
    assert "crashed" in rows[0].error and "cut" in rows[1].error
    with (tmp_path / "out" / "summary.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert table[4]["Gases"].startswith("TEP (modelled)") and table[2]["Result"] == "'=good.h5"
    alone = identify(open_cube(cubes[4]), library, BIMS)
    assert np.array_equal(load_result(tmp_path / "out" / "last.h5").inclusion, alone.inclusion)
    assert int(table[4]["Alarm pixels"]) == alone.alarms().sum()


def test_a_stopped_batch_carries_on(tmp_path, library, write_scene, when_past):
    cubes = [write_scene(tmp_path / f"{seed}.hdr", seed=seed) for seed in range(3)]
    out = tmp_path / "out"
    assert statuses(cubes, library, out, monitor=when_past(0.3)) == ["done", "not run", "not run"]
    written = (out / "0.h5").stat().st_mtime_ns
    assert statuses(cubes, library, out, BIMS.updated(threads=1)) == ["reused", "done", "done"]
    assert (out / "0.h5").stat().st_mtime_ns == written


@pytest.mark.parametrize("what", ["cube", "settings", "signature", "candidates", "air", "result"])
def test_a_result_from_other_inputs_is_neither_reused_nor_lost(
    tmp_path, library, write_scene, what
):
    cube, out, air = write_scene(tmp_path / "a.hdr"), tmp_path / "out", tmp_path / "air.txt"
    microns = np.linspace(7, 14, 200)
    np.savetxt(air, np.c_[microns, 0.8 + 0 * microns])
    settings = BIMS.updated(atmosphere=air)
    assert statuses([cube], library, out, settings) == ["done"]
    if what == "cube":
        write_scene(cube, seed=9)
    elif what == "settings":
        settings = settings.updated(prior_b=2)
    elif what == "signature":
        doubled = (replace(each, absorption=2 * each.absorption) for each in library.signatures)
        library = Library.from_signatures(doubled)
    elif what == "candidates":
        library = library.select(["SF6"])
    elif what == "air":
        np.savetxt(air, np.c_[microns, 0.7 + 0 * microns])
    else:
        (out / "a.h5").write_bytes((out / "a.h5").read_bytes()[:5000])
    before = (out / "a.h5").read_bytes()
    (row,) = run_batch([cube], library, out, settings, processes=0)
    assert row.status == "failed" and "--overwrite" in row.error
    assert (out / "a.h5").read_bytes() == before
    assert statuses([cube], library, out, settings, overwrite=True) == ["done"]


def test_colliding_stems_get_their_own_results(tmp_path, library, write_scene):
    cubes = [write_scene(tmp_path / gas / "cube.hdr", gas) for gas in ("SF6", "TEP")]
    twice = [*cubes, cubes[0], cubes[1].with_suffix(".img")]
    rows = run_batch(twice, library, tmp_path / "out", BIMS, processes=0)
    assert [(row.result.name, row.outcome.gases[0]) for row in rows] == [
        ("SF6-cube.h5", "SF6 (modelled)"),
        ("TEP-cube.h5", "TEP (modelled)"),
    ]


def test_wildcards_are_expanded_where_the_shell_left_them(tmp_path, library, write_scene):
    flights = tmp_path / "day [1]"
    cubes = [write_scene(flights / f"{name}.hdr") for name in "ab"]
    patterns = [flights / "*.hdr", flights / "*.tif"]
    rows = run_batch(patterns, library, tmp_path / "out", Settings(method="rx"), processes=0)
    assert [row.cube for row in rows] == [*cubes, patterns[1]]
    assert [row.status for row in rows] == ["done", "done", "failed"]


@given(st.sets(st.from_regex(r"(/[aAb](-[ab])?){1,4}\.(hdr|h5)", fullmatch=True), max_size=12))
def test_names_always_differ_and_ignore_the_order(paths):
    cubes = sorted(map(Path, paths))
    names = result_names(cubes)
    assert all(names) and len({name.casefold() for name in names}) == len(cubes)
    assert result_names(cubes[::-1]) == names[::-1]


def test_inputs_and_other_peoples_files_are_safe(tmp_path, library, write_scene):
    cube = write_scene(tmp_path / "line.h5")
    before = cube.read_bytes()
    (tmp_path / "summary.csv").write_text("my notes")
    with pytest.raises(PlumelabError, match=r"summary\.csv already exists"):
        statuses([cube], library, tmp_path)
    (row,) = run_batch([cube], library, tmp_path, BIMS, overwrite=True, processes=0)
    assert row.result.name == "line-h5.h5" and cube.read_bytes() == before

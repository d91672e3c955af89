import shlex

import h5py
import numpy as np
import pytest

from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.formats.cubes import open_cube, write_cube
from plumelab.formats.truth import read_truth
from plumelab.results.result_file import load_result
from plumelab.simulate.plume_file import read_recipe
from plumelab.simulate.scenes import simulate_scene
from plumelab_app.cli.main import main

PLUMES = """[[plume]]
centre = [20, 30]
size = [11, 15]
chemicals = { nh3 = 150.0 }
"""
EMBED = "embed clean.hdr --library starter --plumes plumes.toml"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cube("clean.hdr", simulate_scene(50, 60, 30))
    (tmp_path / "plumes.toml").write_text(PLUMES)


def run(line):
    return main(shlex.split(line))


@pytest.mark.parametrize("suffix", ["hdr", "h5", "tif"])
def test_embed_writes_a_synthetic_cube_its_truth_and_a_recipe_that_remakes_it(suffix, capsys):
    assert run(f"{EMBED} --out a.{suffix} --truth t.h5 --seed 3 --atmosphere stock") == 0
    assert "150 ppm·m Ammonia (modelled)" in capsys.readouterr().out
    cube = open_cube(f"a.{suffix}")
    with h5py.File("t.h5") as truth:
        assert list(truth["chemicals"].asstr()) == ["Ammonia"]
        assert truth["column_density"][20, 30, 0] == 150 and truth["present"][:].sum() == 11 * 15
        changed = (cube.read() != open_cube("clean.hdr").read()).any(-1)
        assert cube.synthetic and np.array_equal(changed, truth["plume_id"][:] == 1)
    air = resolve_atmosphere(open_cube("clean.hdr"))
    assert read_recipe("a.recipe.toml").plumes[0].temperature == air.air_temperature + 5
    assert run("embed clean.hdr --library starter --plumes a.recipe.toml --out b.hdr") == 0
    assert np.array_equal(open_cube("b.hdr").read(), cube.read())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out clean.hdr --overwrite", "is an input"),
        ("--out clean.img --overwrite", "is an input"),
        ("--out a.hdr --recipe plumes.toml --overwrite", "is an input"),
        ("--out a.h5 --truth a.h5", "a.h5"),
        ("--out a.hdr --truth nowhere/t.h5", "does not exist"),
        ("--out a.hdr --chemical SF6", "plumes.toml: Plume 1"),
        ("--out a.hdr --radiance-unit none", "thermal radiance"),
        ("--out a.hdr --seed -1", "seed"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(options, cause, tmp_path, capsys):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(f"{EMBED} {options}") == 1
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_command_that_an_example_suggests_finds_its_plumes(capsys):
    assert run("example demo 'my scene'") == 0
    assert run(capsys.readouterr().out.split("Try:")[1].replace("plumelab", "", 1)) == 0
    result = load_result("my scene/result.h5")
    assert len(result.plumes) == 3 and result.score.mcc > 0.85
    assert read_truth("my scene/truth.h5").plume_id.max() == 3
    assert run("example demo 'my scene'") == 1 and "--overwrite" in capsys.readouterr().err

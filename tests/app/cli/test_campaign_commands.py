import shlex
from pathlib import Path

import pytest

from plumelab.campaigns.sweep_file import load_sweep
from plumelab.campaigns.sweep_replay import replay_command
from plumelab.formats.cubes import write_cube
from plumelab.simulate.scenes import simulate_scene
from plumelab_app.cli.main import main

SWEEP = "sweep clean.hdr --library starter --chemical SF6 --chemical TEP --processes 0 --out s.h5"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cube("clean.hdr", simulate_scene(60, 70, 24, built=False))


def run(line):
    return main(shlex.split(line))


@pytest.mark.parametrize(
    "shape",
    [
        "--shape wind --size 12 30 --angle -20 --plume-seed 5 --blur 0.8",
        "--vertex 0 0 --vertex -9 14 --vertex 7 12",
    ],
)
def test_a_sweep_is_repeated_by_its_replay_command(shape, capsys):
    grid = "--gas sf6 --method bims --amounts 40 0.01 --contrasts -8 --positions 2 --coverage 0.4"
    assert run(f"{SWEEP} {grid} {shape} --profile gaussian --seed 2 --prior-b 3 --bad-bands 2") == 0
    assert "SF6 (modelled), BIMS, contrast −8 K: detected from" in capsys.readouterr().out
    first = load_sweep("s.h5")
    assert (first.plan.plume.seed, first.plan.plume.blur) == (
        (5, 0.8) if "wind" in shape else (0, 0)
    )
    again = replay_command(first).replace("\\\n", "").removeprefix("plumelab")
    assert run(f"{again} --processes 0") == 0
    second = load_sweep("replay-sweep.h5")
    assert (second.plan, second.settings, second.trials) == (
        first.plan,
        first.settings,
        first.trials,
    )


def test_a_sweep_gives_a_table_a_figure_and_a_report_section():
    grid = "--gas TEP --method rx --amounts 1 100 --positions 2"
    assert run(f"{SWEEP} {grid} --table s.csv --figure s.svg") == 0
    assert Path("s.csv").read_text("utf-8-sig").splitlines()[-1].startswith("RX,-5.0,100.0,2,1.0")
    assert Path("s.svg").stat().st_size
    assert run("report s.h5 --out s.html") == 0
    assert "Detection limits: TEP (modelled)" in Path("s.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--gas"),
        ("--gas SF6 --report s.doc", ".pdf or .html"),
        ("--gas SF6 --table clean.hdr --overwrite", "is an input"),
        ("--gas SF6 --positions 0", "positions"),
        ("--gas SF6 --shape polygon", "three"),
    ],
)
def test_a_sweep_refuses_before_it_starts(options, cause, capsys):
    assert run(f"{SWEEP} {options}") == 1
    assert cause in capsys.readouterr().err and not Path("s.h5").exists()


def test_a_batch_reports_a_bad_cube_and_carries_on(capsys):
    Path("bad.hdr").write_text("not a header")
    batch = "batch bad.hdr clean.hdr --library starter --method ace --processes 0 --out out"
    assert run(batch) == 1
    assert "bad.hdr failed" in capsys.readouterr().err and Path("out/clean.h5").exists()
    assert run(batch.replace("bad.hdr", "")) == 0
    assert "1 reused" in capsys.readouterr().err

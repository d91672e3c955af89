import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import plumelab
from plumelab_app.cli.main import COMMANDS, main

PLUMELAB = [sys.executable, "-m", "plumelab_app"]


@pytest.fixture
def run(two_plumes_on_disk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, command="identify": main([command, *two_plumes_on_disk, *words])


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as exit_info:
        main([command, "--help"])
    assert exit_info.value.code == 0
    assert f"usage: plumelab {command}" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    check = "import sys, plumelab_app.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"numpy", "numba", "PySide6"} & set(loaded)


def test_identify_prints_findings_and_scores_and_records_settings(run, capsys):
    options = ["--method", "bims", "--prior-b", "30", "--bad-bands", "1,4-5"]
    assert run(*options, "--out", "r.h5") == 0
    printed = capsys.readouterr()
    assert "modelled" in printed.out
    assert "MCC" in printed.out
    assert "Reading the cube" in printed.err
    result = plumelab.load_result("r.h5")
    assert (result.settings.prior_b, result.provenance.bad_bands) == (30, (0, 3, 4))


def test_a_second_stage_takes_its_region_from_a_result(run):
    assert run("--detector", "ace", "--out", "ace.h5", command="detect") == 0
    assert run("--method", "bims", "--region", "ace.h5", "--require-gas", "--out", "r.h5") == 0
    assert run("--method", "bims", "--first-pass", "auto", "--out", "two.h5") == 0
    for result in map(plumelab.load_result, ("r.h5", "two.h5")):
        assert 300 < result.analysed.sum() < 600
        assert result.score.dice > 0.8


def test_outputs_and_inputs_are_safe(run, two_plumes_on_disk, capsys):
    Path("r.h5").write_text("earlier")
    assert run("--out", "r.h5") == 1
    assert Path("r.h5").read_text() == "earlier"
    for taken in (two_plumes_on_disk[0], two_plumes_on_disk[-1]):
        assert run("--out", taken, "--overwrite") == 1
    assert run("--out", "absent/r.h5") == 1
    messages = capsys.readouterr().err
    assert "--overwrite" in messages
    assert messages.count("is an input") == 2
    assert "absent does not exist" in messages


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_goes_on_to_the_same_result(run, two_plumes_on_disk, how):
    options = ["--method", "sbims", "--out", "r.h5", "--overwrite"]
    Path("r.h5").write_text("earlier")
    endless = [*options, "--min-sweeps", "999999", "--max-sweeps", "999999"]
    words = [*PLUMELAB, "identify", *two_plumes_on_disk, *endless]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Sampling"))
        while how == signal.SIGKILL and not Path("r.checkpoint.h5").exists():
            time.sleep(0.05)
        process.send_signal(how)
        messages = process.stderr.read()
    if how == signal.SIGINT:
        assert process.returncode == 130
        assert "the same command goes on" in messages
    assert Path("r.h5").read_text() == "earlier"
    sweeps = str(plumelab.load_result("r.checkpoint.h5").convergence.sweeps + 20)
    length = ["--min-sweeps", sweeps, "--max-sweeps", sweeps]
    assert run(*options, *length) == 0
    assert run("--method", "sbims", "--out", "unbroken.h5", *length) == 0
    resumed, unbroken = map(plumelab.load_result, ("r.h5", "unbroken.h5"))
    np.testing.assert_array_equal(resumed.inclusion, unbroken.inclusion)
    assert sorted(path.name for path in Path().iterdir()) == ["r.h5", "unbroken.h5"]


def test_a_full_disk_keeps_the_earlier_result(run, two_plumes_on_disk):
    assert run("--method", "bims", "--out", "r.h5") == 0
    earlier = Path("r.h5").read_bytes()
    done = subprocess.run(
        [
            *PLUMELAB,
            "identify",
            *two_plumes_on_disk,
            "--method",
            "bims",
            "--out",
            "r.h5",
            "--overwrite",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == "plumelab: Cannot write r.h5: File too large."
    assert "Traceback" not in done.stderr
    assert [path.name for path in Path().iterdir()] == ["r.h5"]
    assert Path("r.h5").read_bytes() == earlier


def test_real_signatures_come_back_from_a_clean_scene(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.check_call([sys.executable, shared / "tools/make_scene.py", "clean", "."])
    Path("plumes.toml").write_text(
        "[[plume]]\ncentre = [60, 200]\nsize = [31, 41]\n"
        "chemicals = { Ammonia_anhydrous = 150.0 }\n"
        "[[plume]]\ncentre = [60, 500]\nsize = [31, 41]\n"
        'chemicals = { "Sulfur Hexafluoride" = 4.0 }\n'
    )
    gases = ["--library", str(shared / "data/gases"), "--truth", "known.h5"]
    assert main(["embed", "cube.hdr", *gases, "--plumes", "plumes.toml", "--out", "with.hdr"]) == 0
    for method in ("auto", "sbims"):
        words = ["--method", method, "--max-sweeps", "40", "--out", f"{method}.h5"]
        assert main(["identify", "with.hdr", *gases, *words]) == 0
        assert plumelab.load_result(f"{method}.h5").score.dice > 0.97


def test_demo_without_a_display_writes_a_report_and_replaces_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("plumelab-demo.pdf").write_text("mine")
    assert main(["demo"]) == 0
    assert "Plume 1" in capsys.readouterr().out
    assert Path("plumelab-demo.pdf").read_text() == "mine"
    assert Path("plumelab-demo-2.pdf").read_bytes().startswith(b"%PDF")

"""What every command shares: its streams, its progress and its lists of bands."""

import io
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumelab.core.compiled import kernel
from plumelab.core.errors import PlumelabError
from plumelab.core.wording import spans_text
from plumelab_app.cli import progress
from plumelab_app.cli.main import main
from plumelab_app.common.band_lists import bands_in, parse_spans


def test_output_survives_a_stream_that_is_not_unicode(files, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert main(["info", str(files / "clean.hdr")]) == 0
    assert "60 rows × 96 columns".encode("cp1252") in written.getvalue()


def test_a_sweep_writes_its_files_though_nobody_reads_what_it_prints(files, tmp_path):
    grid = "--gas SF6 --method ace --amounts 50 --positions 1 --processes 0"
    command = [sys.executable, "-um", "plumelab_app", "sweep", files / "clean.hdr", *grid.split()]
    command += ["--library", files / "library", "--out", "s.h5", "--table", "t.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0 and (tmp_path / "t.csv").is_file()


def test_a_first_pass_is_not_ignored_in_favour_of_resuming(capsys):
    with pytest.raises(SystemExit):
        main(["identify", "c", "--library=l", "--out=o", "--first-pass=auto", "--resume=r"])
    assert "not allowed with" in capsys.readouterr().err


def test_compiling_is_announced_and_loading_from_the_cache_is_not(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PLUMELAB_CACHE", str(tmp_path))
    (source := tmp_path / "fresh.py").write_text("def twice(x):\n    return 2 * x\n")
    for expected in (True, False):
        exec(compile(source.read_text(), source, "exec"), names := {"__name__": __name__})
        with progress.progress_bar():
            assert kernel(names["twice"])(4) == 8
        assert ("Compiling" in capsys.readouterr().err) == expected


def test_a_silent_stage_is_repeated_so_that_it_does_not_look_hung(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.01)
    said, deadline = "", time.monotonic() + 30
    with progress.progress_bar() as monitor:
        monitor.step("Thinking")
        while said.count("Thinking") < 3:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            said += capsys.readouterr().err


@given(st.sets(st.integers(0, 30)))
def test_a_list_of_bands_reads_back(bands):
    assert bands_in(parse_spans(spans_text(sorted(bands))), 31) == tuple(sorted(bands))


def test_bands_are_typed_from_one():
    assert bands_in(parse_spans("7 – 9,1 3"), 9) == (0, 2, 6, 7, 8)
    assert spans_text([0, 2, 6, 7, 8]) == "1, 3, 7–9"
    for text in ("0", "10", "5-3", "1-2-3", "1.5", "-2"):
        with pytest.raises(PlumelabError):
            bands_in(parse_spans(text), 9)

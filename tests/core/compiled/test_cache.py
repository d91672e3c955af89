import errno
import os
import subprocess
import sys

import numpy as np
import pytest

import plumelab
from plumelab.core.compiled import kernel


@pytest.fixture
def run_afresh(tmp_path, monkeypatch):
    """Call a kernel as a new process would, and say whether it came from the cache."""
    monkeypatch.setenv("PLUMELAB_CACHE", str(tmp_path / "cache"))
    (source := tmp_path / "fresh.py").write_text("def twice(x):\n    return 2 * x\n")

    def run():
        exec(compile(source.read_text(), source, "exec"), names := {"__name__": "os"})
        twice = kernel(names["twice"])
        assert twice(4) == 8
        return bool(twice.stats.cache_hits)

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["empty", "cut", "zeroed"])
def test_a_damaged_cache_is_rebuilt(run_afresh, tmp_path, suffix, damage):
    assert not run_afresh()
    (file,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    whole = file.read_bytes()
    zeroed = whole[: len(whole) // 8] + bytes(64) + whole[len(whole) // 8 + 64 :]
    file.write_bytes({"empty": b"", "cut": whole[:-40], "zeroed": zeroed}[damage])
    assert [run_afresh(), run_afresh()] == [False, True]


def test_an_unwritable_cache_is_done_without(run_afresh, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder should be")
    assert [run_afresh(), run_afresh()] == [False, False]


def test_a_full_disk_costs_only_time(run_afresh, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", full)
    assert [run_afresh(), run_afresh()] == [False, False]


def test_the_callers_numba_and_openmp_settings_are_left_alone(tmp_path):
    script = """
import os, numba
from plumelab.core.compiled import parallel_kernel, prange, scalar

@parallel_kernel
def count(n):
    total = 0
    for _ in prange(n):
        total += 1
    return total

assert count(5) == 5 and numba.config.CACHE_DIR == "mine"
assert not [name for name in os.environ if "OMP_" in name]
"""
    clean = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    environment = clean | {"NUMBA_CACHE_DIR": "mine"}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, check=True)


def test_a_seed_gives_the_same_draws_from_new_kernels_and_from_cached_ones(
    two_plumes_on_disk, tmp_path
):
    identify = [sys.executable, "-m", "plumelab_app", "identify", *two_plumes_on_disk]
    options = ["--method", "sbims", "--min-sweeps", "300", "--max-sweeps", "300"]
    environment = os.environ | {"PLUMELAB_CACHE": str(tmp_path / "cache")}
    fields = []
    for out in (tmp_path / "compiled.h5", tmp_path / "cached.h5"):
        subprocess.run([*identify, *options, "--out", out], env=environment, check=True)
        fields.append(plumelab.load_result(out).sampler_state["field"])
    np.testing.assert_array_equal(*fields)


def test_a_cached_sampler_starts_without_scipy_linalg(two_plumes_on_disk, tmp_path):
    """Which numba imports whenever it prepares to compile."""
    identify = [sys.executable, "-X", "importtime", "-m", "plumelab_app", "identify"]
    options = ["--method", "sbims", "--max-sweeps", "30", "--out", tmp_path / "result.h5"]
    for _ in range(2):
        command = [*identify, *two_plumes_on_disk, *options, "--overwrite"]
        imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "numba" in imports and "scipy.linalg" not in imports

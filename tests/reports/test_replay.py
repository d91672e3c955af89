import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import plumelab
from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.core.monitor import Monitor
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.reports.command_words import command_text, option
from plumelab.reports.replay import embedding_of, replay, replay_command
from plumelab.results.result_file import load_result
from plumelab_app.cli.main import main
from tests.reports.made_up import ODD_NAMES, blank, with_plumes

LEAK = plumelab.Plume(centre=(15, 20), size=(9, 11), chemicals={"Ammonia": 900.0})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def on_disk(cube, path="it's a $cube.hdr"):
    plumelab.write_cube(path, cube)
    return plumelab.open_cube(path)


def assert_replays(result, folder):
    result.save(folder / "first run.h5")
    for line in replay_command(result, folder / "first run.h5").splitlines():
        if words := shlex.split(line, comments=True):
            assert main(words[1:]) == 0
    again = load_result(folder / f"replay-{result.settings.method}.h5")
    assert again.chemicals == result.chemicals and result.alarms().any()
    np.testing.assert_array_equal(again.signatures, result.signatures)
    np.testing.assert_array_equal(again.analysed, result.analysed)
    for name in ("present", "inclusion", "column_density", "coefficients", "scores"):
        if (layers := getattr(result, name)) is not None:
            np.testing.assert_array_equal(getattr(again, name), layers)
    return again


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "auto", "plume_temperature": 296.5},
        {"method": "sbims", "seed": 9, "alpha0": {"SF6": -1.5}, "min_sweeps": 20, "max_sweeps": 20},
        {"method": "ace", "false_alarm_rate": 0.01, "atmosphere": "none"},
    ],
    ids=lambda settings: settings["method"],
)
def test_the_command_reproduces_the_result(two_plumes, folder, settings):
    cube, library, truth = two_plumes
    result = plumelab.identify(on_disk(cube), library, truth=truth, **settings)
    assert assert_replays(result, folder).score.mcc == result.score.mcc


def test_masks_edited_bands_and_a_second_source_are_replayed(two_plumes, folder):
    cube, library, _ = two_plumes
    ammonia = library["ammonia"]
    shifted = np.column_stack([ammonia.wavenumber + 1, ammonia.absorption])
    np.savetxt("Ammonia.csv", shifted, delimiter=",", header="wavenumber,absorbance", comments="")
    library = plumelab.load_library("starter", "Ammonia.csv").with_source("ammonia", 1)
    cube = replace(on_disk(replace(cube, bad_bands=(3, 4))), bad_bands=())
    left = np.indices(cube.shape[:2])[1] < 40
    result = plumelab.identify(
        cube, library, method="lasso", region=left, background_mask=~left, require_gas=True
    )
    assert_replays(result, folder)


@pytest.mark.parametrize("candidates", [["Ammonia", "SF6"], ["Ethylene", "SF6"]])
def test_plumes_embedded_in_memory_are_embedded_again(folder, candidates):
    library = plumelab.load_library("starter")
    clean = on_disk(plumelab.simulate_scene(40, 50))
    air = resolve_atmosphere(clean, "stock", 283.0)
    cube, truth = plumelab.embed(clean, library, [LEAK], air, seed=7)
    chosen = library.select(candidates)
    result = plumelab.identify(cube, chosen, method="lasso", preset="thesis", truth=truth)
    assert_replays(result, folder)


def test_plumes_from_another_library_are_embedded_from_that_one(folder):
    starter = plumelab.load_library("starter")
    shifted = np.column_stack([starter["Ammonia"].wavenumber + 1, starter["Ammonia"].absorption])
    np.savetxt("Ammonia.csv", shifted, delimiter=",", header="wavenumber,absorbance", comments="")
    cube, _ = plumelab.embed(on_disk(plumelab.simulate_scene(40, 50)), starter, [LEAK])
    assert_replays(plumelab.identify(cube, "Ammonia.csv", method="ace"), folder)


def test_an_embedding_that_cannot_be_repeated_exactly_says_so():
    library, clean = plumelab.load_library("starter"), plumelab.simulate_scene(40, 50, 30)
    cube, _ = plumelab.embed(clean, library, [LEAK], stock_atmosphere(clean.bands, path_km=3))
    result = plumelab.identify(cube, library, method="rx")
    assert "values will differ" in " ".join(replay(result).needs)
    unrecorded = with_plumes(plumes=(LEAK,))
    assert "seed 0" in " ".join(replay(unrecorded).needs)
    assert embedding_of(unrecorded).atmosphere == "scene"


def test_a_stopped_sampler_is_replayed_to_the_same_sweep(two_plumes, folder):
    class Impatient(Monitor):
        def trace(self, rows):
            self.stop_requested = True

    cube, library, _ = two_plumes
    result = plumelab.identify(on_disk(cube), library, method="sbims", monitor=Impatient())
    assert assert_replays(result, folder).convergence.sweeps == result.convergence.sweeps < 100


def test_what_a_command_cannot_supply_is_said():
    needs = " ".join(replay(with_plumes(cube_files=(), library_paths=(), version="0.0.1")).needs)
    for words in ("RESULT.h5", "cube was in memory", "signatures were in memory", "0.0.1"):
        assert words in needs
    assert replay_command(blank()).startswith("# Missing here")


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_a_shell_reads_odd_names_back_unchanged(folder):
    names = [*ODD_NAMES, "$(echo no) `echo no`; *", "back\\", "two\nlines"]
    parts = [("printf", "%s\\0"), *(option("chemical", name) for name in [*names, "-x"])]
    printed = subprocess.check_output(["sh", "-c", command_text(parts, wrapped=True)]).decode()
    expected = [word for name in names for word in ("--chemical", name)]
    assert printed.split("\0") == [*expected, "--chemical=-x", ""]

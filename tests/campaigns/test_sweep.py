from dataclasses import replace

import h5py
import numpy as np
import pytest
from msgspec.structs import replace as changed
from pypdf import PdfReader
from scipy.stats import norm

from plumelab.campaigns.sweep import run_sweep
from plumelab.campaigns.sweep_file import is_sweep, load_sweep, save_sweep
from plumelab.campaigns.sweep_plan import SweepPlan
from plumelab.campaigns.sweep_replay import replay_command
from plumelab.campaigns.sweep_report import figure, limit_table, rate_table
from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube, write_cube
from plumelab.model.cube import Cube
from plumelab.model.plume import Plume
from plumelab.model.settings import Settings
from plumelab.physics.planck import planck
from plumelab.physics.response import band_average
from plumelab.reports.gas_report import write_report
from plumelab.runs.pipeline import identify
from plumelab.simulate.embedding import embed
from plumelab.simulate.scenes import even_bands, simulate_scene

PLAN = SweepPlan(gas="SF6", methods=("bims", "ace"), contrasts=(-3, -9), positions=1)
QUICK = SweepPlan(gas="SF6", methods=("amf",), amounts=(0.01, 30), positions=3)


@pytest.fixture(scope="module")
def sweep(scene, library):
    return run_sweep(scene, library, PLAN, processes=0)


def test_the_default_amounts_bracket_the_limit_which_falls_with_contrast(sweep):
    assert sweep.complete and len(sweep.trials) == PLAN.runs + 2
    for method in PLAN.methods:
        rate = sweep.curve(method, -9).rate
        assert (rate[0], rate[-1]) == (0, 1) and not sweep.curve(method, None).successes.any()
        # A thin plume's signal is in proportion to amount × contrast.
        assert 2 < sweep.limit(method, -3).amount / sweep.limit(method, -9).amount < 4.5
    assert sweep.limit("bims", -9, "identification").amount >= sweep.limit("bims", -9).amount


def test_in_white_noise_the_rates_are_those_of_detection_theory(library):
    bands, noise = even_bands(20), 0.02
    ground = planck(bands.wavelength, 300)
    values = ground + np.random.default_rng(0).normal(0, noise, (90, 90, 20))
    glow = planck(bands.wavelength, 295) - ground
    per_amount = np.linalg.norm(band_average([library["TEP"]], bands)[:, 0] * glow) / noise
    # The default plume is 3% of this scene: left in the background, it would lower these rates.
    ratios = np.array([1.2, 2.0, 2.8])
    plan = SweepPlan(gas="TEP", methods=("amf",), amounts=tuple(ratios / per_amount), positions=6)
    settings = Settings(atmosphere="none", false_alarm_rate=0.05)
    cube = Cube.from_array(values, bands.wavelength, bands.fwhm)
    sweep = run_sweep(cube, library.select(["TEP"]), plan, settings, processes=0)
    shares = [
        np.mean([trial.detected_share for trial in sweep.trials if trial.amount == amount])
        for amount in sweep.plan.amounts
    ]
    assert shares == pytest.approx(norm.cdf(ratios - norm.isf(0.05 / 2)), abs=0.04)
    assert [site.ground_temperature for site in sweep.sites] == pytest.approx([300] * 6, abs=0.05)


def test_a_trial_finds_what_identify_does_in_the_embedded_cube(scene, library):
    shape = Plume(shape="wind", size=(15, 30), angle=25, profile="gaussian", chemicals={})
    plan = changed(QUICK, amounts=(3.0, 6.0), positions=((30, 40),), plume=shape)
    sweep = run_sweep(scene, library, plan, processes=0)
    kelvin = sweep.sites[0].ground_temperature - 5
    plume = changed(shape, centre=(30, 40), chemicals={"SF6": 6.0}, temperature=kelvin)
    cube, truth = embed(scene, library, [plume])
    core = truth.column_density.plane(0) >= truth.column_density.plane(0).max() / 2
    found = identify(cube, library, method="amf").alarms()[core].mean()
    assert 0 < found == sweep.trials[-1].detected_share


def test_processes_give_the_same_trials(scene, library):
    here, there = (run_sweep(scene, library, QUICK, processes=count) for count in (0, 2))
    assert here.trials == there.trials and here.sites == there.sites


def test_a_stopped_sweep_keeps_its_trials_and_says_so(scene, library, when_past):
    whole = run_sweep(scene, library, QUICK, processes=0)
    part = run_sweep(scene, library, QUICK, processes=0, monitor=when_past(0.4))
    assert part.trials == whole.trials[:5] and not part.complete
    assert "2 of 6 trials" in " ".join(part.cautions())


def test_positions_avoid_missing_pixels_and_a_long_cube_is_analysed_in_part(library):
    values = simulate_scene(600, 40, 20, built=False).read().copy()
    values[100:400] = np.nan
    cube = Cube.from_array(values, even_bands(20).wavelength)
    sweep = run_sweep(cube, library, changed(QUICK, positions=5, context_pixels=4000), processes=0)
    for site in sweep.sites:
        assert not 95 < site.centre[0] < 405 and site.rows[0] < site.centre[0] < site.rows[1]
    assert list(sweep.curve("amf", -5).rate) == [0, 1] and "100 rows" in sweep.notes[0]


def test_the_control_exposes_gas_that_was_there_already(scene, library):
    leak = Plume(centre=(30, 30), size=(21, 25), chemicals={"TEP": 40.0}, temperature=285.0)
    cube = replace(
        scene,
        source=Cube.from_array(
            embed(scene, library, [leak])[0].read(), scene.bands.wavelength
        ).source,
    )
    plan = changed(QUICK, methods=("bims",), positions=((30, 30), (50, 80)))
    sweep = run_sweep(cube, library, plan, processes=0)
    assert "alarm at 1 of 2 positions" in " ".join(sweep.cautions())
    assert sweep.curve("bims", -5, "identification").rate[-1] == 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gas": "Neon"}, "no chemical"),
        ({"methods": ("guess",)}, "no method"),
        ({"amounts": (0,)}, "amounts"),
        ({"contrasts": (np.nan,)}, "contrasts"),
        ({"positions": ((500, 5),)}, "row 500, column 5.*covers no pixel"),
        ({"plume": Plume(size=(99, 5), chemicals={})}, "does not fit"),
        ({"positions": 1000, "amounts": tuple(range(1, 200))}, "limited to"),
    ],
)
def test_bad_plans_are_refused_before_any_run(scene, library, changes, message):
    with pytest.raises(PlumelabError, match=message):
        run_sweep(scene, library, changed(QUICK, **changes), processes=0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3)])
def test_a_cube_that_no_method_can_analyse_is_refused(library, shape):
    plan = changed(QUICK, positions=1, plume=Plume(size=(1, 1), chemicals={}))
    with pytest.raises(PlumelabError, match="at least 4 valid pixels"):
        run_sweep(simulate_scene(*shape, 20), library, plan, processes=0)


def test_the_replay_holds_from_another_folder_and_with_the_files_bad_bands_cleared(
    scene, library, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    np.savetxt("air.txt", np.c_[scene.bands.wavelength, np.full(30, 0.8)])
    write_cube("clean.hdr", replace(scene, bad_bands=(3,)))
    cube, settings = replace(open_cube("clean.hdr"), bad_bands=()), Settings(atmosphere="air.txt")
    sweep = run_sweep(cube, library, changed(QUICK, positions=1), settings, processes=0)
    command = replay_command(sweep)
    assert "--bad-bands none" in command and str(tmp_path / "air.txt") in command
    assert sweep.describes(cube, library, settings)


def test_the_file_round_trips_and_is_versioned(sweep, tmp_path):
    path = tmp_path / "sweep.h5"
    save_sweep(sweep, path)
    assert is_sweep(path) and load_sweep(path) == sweep and not is_sweep(tmp_path / "absent.h5")
    with pytest.raises(PlumelabError, match="already exists"):
        save_sweep(sweep, path)
    with h5py.File(path, "r+") as file:
        assert file.attrs["version"] == 2
        file.attrs["version"] = 3
    with pytest.raises(PlumelabError, match="newer"):
        load_sweep(path)


def test_the_figure_marks_each_limit(sweep):
    detection = figure(sweep).panels[0]
    limits = [sweep.limit(method, kelvin).amount for method in PLAN.methods for kelvin in (-3, -9)]
    assert detection.x_marks == limits and all(line.low is not None for line in detection.lines)


def test_tables_and_the_report(sweep, tmp_path):
    assert len(limit_table(sweep).rows) == 4
    rates = rate_table(sweep)
    assert len(rates.rows) == 2 * (1 + 2 * len(sweep.plan.amounts))
    assert rates.rows[-1][4:] == [1, pytest.approx(0.2065, abs=1e-4), 1, None, None, None]
    write_report([], tmp_path / "sweep.pdf", sweeps=[sweep])
    first_page = " ".join(PdfReader(tmp_path / "sweep.pdf").pages[0].extract_text().split())
    assert "modelled, not measured" in first_page and "Synthetic" in first_page
    assert sweep.headlines()[0].split(": ")[1] in first_page


def test_a_plumes_own_temperatures_play_no_part(scene, library):
    plume = Plume(size=(9, 9), chemicals={}, temperature=400.0, source_temperature=600.0)
    plan = SweepPlan(gas="SF6", methods=("amf",), amounts=(0.01,), positions=2, plume=plume)
    sweep = run_sweep(scene, library, plan, processes=0)
    assert sweep.plan.plume.source_temperature is None
    assert not sweep.curve("amf", -5).rate.any()

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest

import plumelab
from plumelab import Library, Monitor, identify
from plumelab.methods.screened import problem as screened_problem


def sampled(result):
    return {name[6:] for name in result.traces if name.startswith("area: ")}


@pytest.fixture(scope="module")
def town():
    """Roofs, roads and ponds, with no plume."""
    cube = plumelab.simulate_scene(64, 128, seed=3, effects="airborne")
    return cube, plumelab.load_library("starter")


@pytest.mark.parametrize("method", ["bims", "sbims", "npbims", "snpbims", "lasso", "fused-lasso"])
def test_a_town_is_not_gas(town, method):
    assert identify(*town, method=method, max_sweeps=30).present.largest().mean() < 0.002


def test_one_gaussian_background_does_call_that_town_gas(town):
    assert identify(*town, method="lasso", preset="thesis").present.largest().mean() > 0.02


@pytest.mark.parametrize(
    ("method", "preset"), [("snpbims", "default"), ("lasso", "default"), ("sbims", "thesis")]
)
def test_pixel_methods_end_in_measured_plumes(two_plumes, method, preset):
    cube, library, truth = two_plumes
    result = identify(cube, library, method=method, preset=preset, max_sweeps=30)
    assert len(result.plumes) == 2
    for gas, pixel in (("Ammonia", (20, 25)), ("SF6", (38, 70))):
        plume = result.plumes[result.plume_id[pixel] - 1]
        assert plume.verdict == "named" and plume.mixtures[0].chemicals == (gas,)
        assert result.column_density[gas][pixel] == pytest.approx(
            truth.column_density[gas][pixel], rel=0.5
        )
    np.testing.assert_array_equal(result.alarms(), result.present.largest())


def test_an_absent_gas_is_set_aside_in_words_and_can_be_kept(two_plumes):
    cube, library, _ = two_plumes
    result = identify(cube, library, method="sbims", max_sweeps=10)
    assert sampled(result) == {"Ammonia", "SF6"} and "DMMP" not in result.not_searched
    assert "set aside 1 gas that it saw in no plume: DMMP" in plumelab.result_summary(result)
    assert "DMMP" in sampled(identify(cube, library, method="sbims", max_sweeps=10, keep="dmmp"))
    with pytest.raises(plumelab.PlumelabError, match="radon"):
        identify(cube, library, method="bims", keep="SF6; radon")


def test_a_gas_that_was_wrongly_set_aside_is_brought_back(two_plumes, monkeypatch):
    cube, library, truth = two_plumes
    real = library["Ammonia"]
    alike = replace(
        real,
        name="Alike",
        cas="",
        formula="",
        absorption=real.absorption * np.where(real.wavenumber < 950, 0.4, 1),
    )
    wide = Library.from_signatures([alike, *library.signatures])
    suspect = screened_problem.suspected_gases

    def mistaken(first, chemicals):
        right = chemicals.index("Ammonia")
        return {
            plume: {0 if gas == right else gas: chance for gas, chance in own.items()}
            for plume, own in suspect(first, chemicals).items()
        }

    monkeypatch.setattr(screened_problem, "suspected_gases", mistaken)
    result = identify(cube, wide, method="bims")
    assert "brought back Ammonia" in " ".join(result.notes)
    assert result.present["Ammonia"][truth.plume_id == 1].mean() > 0.9


def test_a_plume_that_only_the_screening_sees_is_no_all_clear(two_plumes):
    result = identify(*two_plumes[:2], method="lasso", lasso_penalty=1e12)
    assert not result.present.occupied
    assert [plume.verdict for plume in result.plumes] == ["unidentified"] * 2
    assert {"Ammonia", "SF6"} <= result.negatives().withheld.keys()
    assert result.alarms()[20, 25]


@pytest.mark.parametrize("stage", [None, "Whitening"])
def test_a_stop_during_or_just_after_the_screening_keeps_its_map(two_plumes, stage):
    class Stop(Monitor):
        def offer(self, view):
            self.stop_requested |= stage is None

        def progress(self, name, fraction=None):
            self.stop_requested |= name == stage

    result = identify(*two_plumes[:2], method="sbims", monitor=Stop())
    assert result.present.occupied and not result.converged
    assert "first screening" in result.convergence.verdict


def test_a_result_from_before_presets_keeps_the_published_priors(two_plumes, tmp_path):
    cube, library, _ = two_plumes
    path, published = tmp_path / "old.h5", {"method": "sbims", "preset": "thesis"}
    identify(cube, library, **published, max_sweeps=10).save(path)
    with h5py.File(path, "r+") as file:
        record = json.loads(file.pop("record")[()])
        del record["settings"]["preset"]
        file["record"] = json.dumps(record)
    old = plumelab.load_result(path)
    assert old.settings.preset == "classic"
    # An older project names no preset either.
    resumed = identify(cube, library, plumelab.Settings(method="sbims", max_sweeps=20), resume=old)
    unbroken = identify(cube, library, **published, max_sweeps=20)
    np.testing.assert_array_equal(resumed.inclusion, unbroken.inclusion)

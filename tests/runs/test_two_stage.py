from dataclasses import replace

import numpy as np
import pytest

import plumelab
from plumelab.model.layers import Layers
from plumelab.runs.two_stage import found_region, two_stage
from plumelab.simulate.embedding import without_plumes


@pytest.fixture(scope="module")
def first(two_plumes):
    cube, library, truth = two_plumes
    return plumelab.identify(cube, library, method="bims", truth=truth)


def test_the_found_region_drops_speckle_fills_pinholes_and_keeps_corners(first):
    plume = np.zeros(first.analysed.shape, bool)
    plume[:12, 10:30] = True
    alarms = plume.copy()
    alarms[5, 15], alarms[30::3, ::3], alarms[20:22, 50:53] = False, True, True
    speckled = replace(first, present=Layers.from_dense(alarms[..., None]))
    assert np.array_equal(found_region(speckled), plume)


@pytest.mark.parametrize("method", ["lasso", "fused-lasso", "bims", "npbims"])
def test_the_second_stage_names_a_gas_all_over_the_found_plumes(two_plumes, first, method):
    cube, library, truth = two_plumes
    result = two_stage(
        cube, library, first=first, method=method, require_gas=True, background="all"
    )
    plumes = truth.plume_id > 0
    assert result.analysed[plumes].mean() > 0.98
    assert result.analysed[~plumes].mean() < 0.01
    assert np.array_equal(result.alarms(), result.analysed)
    assert not result.background_mask[plumes].any()
    for index, name in enumerate(truth.chemicals):
        called = result.present.plane(result.chemicals.index(name))
        assert called[truth.present.plane(index)].mean() > 0.95


def test_a_drawn_region_is_analysed_and_the_other_plume_stays_out_of_the_background(two_plumes):
    cube, library, truth = two_plumes
    rows, cols = np.indices(cube.shape[:2])
    ring = np.abs(np.hypot(rows - 20, cols - 25) - 4) < 2
    result = two_stage(cube, library, first="ace", region=ring, method="bims", background="all")
    assert np.array_equal(result.analysed, ring)
    assert not result.background_mask[truth.plume_id > 0].any()


def test_a_clean_scene_ends_after_the_first_pass(two_plumes):
    result = two_stage(without_plumes(two_plumes[0]), two_plumes[1], first="ace", method="npbims")
    assert result.settings.method == "ace"
    assert "found no plume" in result.notes[0]


def test_a_mask_of_the_wrong_size_is_refused_before_the_first_pass(two_plumes):
    with pytest.raises(plumelab.PlumelabError, match=r"region has shape \(2, 2\)"):
        two_stage(*two_plumes[:2], region=np.ones((2, 2), bool))

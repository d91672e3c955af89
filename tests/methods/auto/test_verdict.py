import numpy as np
import pytest

import plumelab
from plumelab.methods.auto.naming import name
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.scene import Footprint
from plumelab.methods.auto.verdict import fits_well, judged
from plumelab.runs.problem import Problem
from plumelab.scene.layers import bounding_window


@pytest.mark.parametrize("beyond_the_plume", [False, True])
def test_a_feature_that_carries_on_outside_a_plume_is_no_missing_gas(bench, beyond_the_plume):
    cube, truth = bench.embed(bench.plume(bench.sf6))
    inside, field = truth.plume_id > 0, np.zeros(cube.shape[:2], bool)
    field[8:52, 16:64] = True

    def scene_of(cube):
        problem = Problem(cube, bench.library, plumelab.Settings(), allowed_background=~field)
        return prepare(problem, screened=True).ground.scene

    feature = np.exp(-((np.arange(64) - 54) ** 2) / 2)
    feature *= 9 / np.linalg.norm(feature @ scene_of(cube).clutter.whitening(inside.sum()))
    where = field if beyond_the_plume else inside
    scene = scene_of(bench.cube(cube.read() + where[..., None] * feature))
    window = bounding_window(inside)
    footprint = Footprint.uniform(window, inside[window])
    patch = Patch(footprint, name(scene, footprint))
    assert not fits_well(patch.naming)
    assert judged(scene, patch, np.zeros_like(inside), final=True).identified == beyond_the_plume

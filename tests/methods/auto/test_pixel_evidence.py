import numpy as np
import pytest

from plumelab.methods.auto.naming import name
from plumelab.methods.auto.pixel_evidence import LEVELS, PixelEvidence, Template
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.scene import Footprint
from plumelab.runs.problem import Problem
from plumelab.scene.layers import bounding_window


def test_a_few_numbers_per_pixel_give_the_misfit_of_the_whole_spectrum(bench):
    cube, truth = bench.embed(bench.plume(bench.ammonia, bench.sf6, depth=2.0))
    scene, inside = prepare(Problem(cube, bench.library)).ground.scene, truth.plume_id > 0
    window = bounding_window(inside)
    fit = name(scene, Footprint.uniform(window, inside[window])).fit
    template, level = Template.of(scene, fit), 18
    assert len(template.spectra) > 1
    evidence = PixelEvidence.of(scene, template, window, fit.signal)
    match = evidence.match(np.full(inside[window].shape, LEVELS[level]))

    centred = cube.read(*window) - scene.clutter.mean
    ground = scene.clutter.mean + centred @ template.ground.filters @ template.ground.spectra
    signal = template.coordinates[level] @ template.spectra * (template.source - ground)
    strength, misfit = (
        np.square(each @ scene.outline_whitening).sum(2) for each in (signal, centred - signal)
    )
    assert match.strength == pytest.approx(strength, rel=1e-3)
    assert match.misfit == pytest.approx(misfit, rel=1e-3)

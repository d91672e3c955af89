from dataclasses import replace

import numpy as np
import pytest

import plumelab
from plumelab.background.maps import dilated
from plumelab.methods.problem import Problem
from plumelab.model.cube import ArraySource
from plumelab.simulate.embedding import without_plumes


def test_plumes_are_suspect_and_their_gases_rank_first(two_plumes):
    cube, _, truth = two_plumes
    problem = Problem(cube, plumelab.load_library("starter"))
    plumes = truth.plume_id > 0
    assert problem.screening.suspect[plumes].all()
    # Cells overlap, and those beside a suspect one go too.
    assert problem.screening.suspect[~dilated(plumes, 4)].mean() < 0.2
    assert {problem.chemicals[index] for index in problem.shortlist(2)} == set(truth.chemicals)


@pytest.mark.parametrize("plume", [1, 2])
def test_a_region_shortlists_its_own_gas(two_plumes, plume):
    cube, library, truth = two_plumes
    problem = Problem(cube, library, region=truth.plume_id == plume)
    assert problem.chemicals[problem.shortlist(1)[0]] == truth.chemicals[plume - 1]


def test_a_patch_that_is_only_partly_like_a_gas_stays_in_the_background(two_plumes):
    clean, library = without_plumes(two_plumes[0]), plumelab.load_library("starter")
    model = Problem(clean, library)
    index = model.chemicals.index(library["ammonia"].name)
    gas = model.signatures[:, index] / np.linalg.norm(model.whitened_signatures[:, index])
    other = np.random.default_rng(0).normal(size=len(gas))
    other /= np.linalg.norm(model.background.whitening @ other)

    def suspected(change):
        radiance = clean.read().copy()
        radiance[24:30, 40:46] += change
        problem = Problem(replace(clean, source=ArraySource(radiance)), library)
        return problem.screening.suspect[24:30, 40:46].mean()

    assert suspected(7 * gas) == 1
    assert suspected(7 * gas + 6.5 * other) == 0


def test_a_saturated_plume_is_suspect():
    library = plumelab.load_library("starter").select(["TEP", "DMMP", "Sarin"])
    amounts = {"TEP": 500.0, "Sarin": 600.0}
    plume = plumelab.Plume(centre=(25, 40), size=(21, 25), chemicals=amounts, temperature=292.0)
    cube, truth = plumelab.embed(plumelab.simulate_scene(90, 140, seed=2), library, [plume])
    assert Problem(cube, library).screening.suspect[truth.plume_id > 0].mean() > 0.95


@pytest.mark.parametrize("corner", [(10, 10), (33, 41), (55, 9)])
def test_a_faint_broad_absorber_on_few_bands_is_suspect_out_to_its_fainter_edge(corner):
    library, wavelength = plumelab.load_library("starter").select(["TEP"]), np.linspace(8, 12.5, 20)
    radiance = np.random.default_rng(0).normal(9, 0.02, (90, 90, 20))
    gas = Problem(plumelab.Cube.from_array(radiance, wavelength), library).absorption[:, 0]
    signal = np.zeros((90, 90))
    signal[corner[0] : corner[0] + 16, corner[1] :][:, :32] = np.repeat([3.0, 1.0], 16)
    radiance += 0.02 * signal[..., None] * gas / np.linalg.norm(gas)
    cube = plumelab.Cube.from_array(radiance, wavelength)
    suspect = Problem(cube, library, plumelab.Settings(atmosphere="none")).screening.suspect
    assert suspect[signal > 0].mean() > 0.9
    assert suspect[signal == 0].mean() < 0.1

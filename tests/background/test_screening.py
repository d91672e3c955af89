from dataclasses import replace

import numpy as np
import pytest

import plumelab
from plumelab.physics.embedding import without_plumes
from plumelab.runs.problem import Problem
from plumelab.scene.cube import ArraySource


def test_plumes_are_suspect_and_their_gases_rank_first(two_plumes):
    cube, _, truth = two_plumes
    problem = Problem(cube, plumelab.load_library("starter"))
    plumes = truth.plume_id > 0
    assert problem.screening.suspect[plumes].all()
    assert problem.screening.suspect[~plumes].mean() < 0.2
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
    assert suspected(7 * gas + 5.5 * other) == 0

"""From a problem to the scene that the method works on, and its first background."""

from typing import NamedTuple

import numpy as np

from plumelab.background.cells import cells_of
from plumelab.background.clutter import estimate_clutter
from plumelab.background.damage import Damage, find_damage
from plumelab.background.first_look import first_look
from plumelab.background.repair import RepairedData
from plumelab.errors import PlumelabError
from plumelab.evidence.beer import BeerModel
from plumelab.methods.auto.ground import Ground
from plumelab.methods.auto.scene import Scene
from plumelab.methods.auto.seeds import flat_signatures
from plumelab.physics.atmosphere import resolve_atmosphere
from plumelab.runs.problem import Problem
from plumelab.scene.atmosphere import Atmosphere

_FEWEST_BANDS = 6


class Prepared(NamedTuple):
    ground: Ground  # the first background
    oddness: np.ndarray  # see `FirstLook`
    damage: Damage


def prepare(problem: Problem, screened: bool = False, gas: np.ndarray | None = None) -> Prepared:
    """`screened` says that the allowed background is already known to be free of plumes, and
    `gas` is as for `find_damage`."""
    if not problem.active.any():
        raise PlumelabError("The region holds no valid pixel.")
    if len(problem.bands) < _FEWEST_BANDS:
        raise PlumelabError(
            f"Method auto needs at least {_FEWEST_BANDS} usable bands to tell gas from ground, and "
            f"{problem.cube.name} has {len(problem.bands)}."
        )
    data, monitor = problem.data, problem.monitor
    if damage := find_damage(data, monitor, gas):
        data = RepairedData(data, damage)
    model = BeerModel(problem.spectra, problem.bands, problem.atmosphere, _rival_air(problem))
    cells = cells_of(data, monitor, problem.allowed_background)
    pool = cells.pool
    clean, oddness = pool, np.ones(pool.shape)
    if not screened:
        thin, thick = (flat_signatures(model, data.survey.mean(0), each) for each in (False, True))
        look = first_look(cells, problem.bands, thin, monitor, thick)
        oddness = look.oddness()
        if problem.settings.background == "clean":
            clean = pool & ~look.suspect
    clutter = estimate_clutter(cells, clean)
    scene = Scene(data, problem.analysed, model, clutter, problem.settings.plume_temperature)
    # No plume will be outlined outside the region, so what is suspect there must stay out.
    pool = clean | pool & cells.touching(problem.analysed)
    ground = Ground(scene, cells, pool, clean, problem.settings.background == "all")
    return Prepared(ground, oddness, damage)


def _rival_air(problem: Problem) -> Atmosphere | None:
    """The scene's own account of the air, where the user has chosen another."""
    if problem.atmosphere is None or problem.settings.atmosphere == "scene":
        return None
    return resolve_atmosphere(problem.cube)[problem.data.band_index]

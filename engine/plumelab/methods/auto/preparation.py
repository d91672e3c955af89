"""From a problem to the scene that the method works on, and its first background."""

from typing import NamedTuple

import numpy as np

from plumelab.background.cells import Cells, cells_of
from plumelab.background.clutter import estimate_clutter
from plumelab.background.first_look import first_look
from plumelab.errors import PlumelabError
from plumelab.evidence.beer import BeerModel
from plumelab.methods.auto.scene import Scene
from plumelab.methods.auto.seeds import flat_signatures
from plumelab.runs.problem import Problem

_FEWEST_BANDS = 6


class Start(NamedTuple):
    scene: Scene
    cells: Cells
    pool: np.ndarray  # the cells that may serve as background
    clean: np.ndarray  # those that do
    oddness: np.ndarray  # `FirstLook.oddness`


def start(problem: Problem, screened: bool = False) -> Start:
    """`screened` says that the allowed background is already known to be free of plumes."""
    if len(problem.bands) < _FEWEST_BANDS:
        raise PlumelabError(
            f"Method auto needs at least {_FEWEST_BANDS} usable bands to tell gas from ground, and "
            f"{problem.cube.name} has {len(problem.bands)}."
        )
    data, monitor = problem.data, problem.monitor
    model = BeerModel(problem.spectra, problem.bands, problem.atmosphere)
    cells = cells_of(data, monitor)
    pool = cells.counts > 0
    if problem.allowed_background is not None:
        pool &= ~cells.touching(data.valid & ~problem.allowed_background)
    clean, oddness = pool, np.ones(pool.shape)
    if not screened:
        signatures = flat_signatures(model, data.survey.mean(0))
        suspect, oddness = first_look(cells, problem.bands, signatures, pool, monitor)
        if problem.settings.background == "clean":
            clean = pool & ~suspect
    clutter = estimate_clutter(cells, clean)
    scene = Scene(data, problem.analysed, model, clutter, problem.settings.plume_temperature)
    return Start(scene, cells, pool, clean, oddness)

"""From a problem to the scene that the method works on, and its first background."""

from typing import NamedTuple

import numpy as np

from plumelab.background.cells import Cells, cells_of
from plumelab.background.clutter import estimate_clutter
from plumelab.background.damage import find_damage
from plumelab.background.first_look import first_look
from plumelab.background.repair import RepairedData
from plumelab.background.usable import UsableData
from plumelab.errors import PlumelabError
from plumelab.evidence.beer import BeerModel
from plumelab.methods.auto.scene import Scene
from plumelab.methods.auto.seeds import flat_signatures
from plumelab.runs.problem import Problem

_FEWEST_BANDS = 6
_TWIN_SAMPLE = 200  # pixels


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
    if damage := find_damage(data, monitor):
        data = RepairedData(data, damage)
        problem.notes += damage.report(corrected=True)
    model = BeerModel(problem.spectra, problem.bands, problem.atmosphere, _twinned_bands(data))
    cells = cells_of(data, monitor)
    pool = cells.counts > 0
    if problem.allowed_background is not None:
        pool &= ~cells.touching(data.valid & ~problem.allowed_background)
    clean, oddness = pool, np.ones(pool.shape)
    if not screened:
        thin, thick = (flat_signatures(model, data.survey.mean(0), each) for each in (False, True))
        suspect, oddness = first_look(cells, problem.bands, thin, pool, monitor, thick)
        if problem.settings.background == "clean":
            clean = pool & ~suspect
    clutter = estimate_clutter(cells, clean)
    scene = Scene(data, problem.analysed, model, clutter, problem.settings.plume_temperature)
    return Start(scene, cells, pool, clean, oddness)


def _twinned_bands(data: UsableData) -> list[int]:
    """Kept bands with a copy among those left out. Either of the two may be the measured one."""
    if not data.dropped_bands:
        return []
    pixels = data.cube.sample(_TWIN_SAMPLE).astype(float)
    pixels = pixels[np.isfinite(pixels[:, data.band_index]).all(1)]
    if len(pixels) < _TWIN_SAMPLE / 10:
        return []
    kept, dropped = pixels[:, data.band_index, None], pixels[:, None, list(data.dropped_bands)]
    with np.errstate(all="ignore"):
        ratios = dropped / kept
        same = np.abs(ratios / np.median(ratios, axis=0) - 1) < 1e-5
    return np.flatnonzero((same.mean(0) > 0.9).any(1)).tolist()

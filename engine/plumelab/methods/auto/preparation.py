"""From a problem to the scene that the method works on, with its background."""

from typing import NamedTuple

import numpy as np

from plumelab.background.artefacts import Artefacts, find_artefacts
from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.background.candidates import LARGE, SUSPECT_ODDS, Candidate
from plumelab.background.cells import cells_of
from plumelab.background.optics import spill
from plumelab.background.repair import RepairedData
from plumelab.background.screening import Screening, screen, unscreened
from plumelab.background.usable import UsableData
from plumelab.core.errors import PlumelabError
from plumelab.methods.auto.beer import BeerModel
from plumelab.methods.auto.behaviour import AnyBands, behaviour
from plumelab.methods.auto.identification import average_of, first_identification, or_thick
from plumelab.methods.auto.retrieval import Retrieval, core_of
from plumelab.methods.auto.scene import SceneModel
from plumelab.methods.auto.verdict import by_spectrum, doubt
from plumelab.methods.problem import Problem
from plumelab.model.atmosphere import Atmosphere

_FEWEST_BANDS = 6
_HARMLESS_SHARE = 0.005  # of the scene; a smaller plume hardly bends the background


class Prepared(NamedTuple):
    scene: SceneModel
    screening: Screening
    artefacts: Artefacts


def prepare(problem: Problem, screened: bool = False) -> Prepared:
    """`screened` says that the allowed background is already known to be free of plumes."""
    if not problem.active.any():
        raise PlumelabError("The region holds no valid pixel.")
    if len(problem.bands) < _FEWEST_BANDS:
        raise PlumelabError(
            f"Method auto needs at least {_FEWEST_BANDS} usable bands to tell gas from ground, and "
            f"{problem.cube.name} has {len(problem.bands)}."
        )
    covered, monitor = problem.candidates.covered.T, problem.monitor
    model = BeerModel(
        problem.spectra, problem.bands, problem.atmosphere, covered, _rival_air(problem)
    )
    level = problem.data.survey.mean(0)
    slope = model.source_slope(float(model.apparent_temperature(level.mean())))
    signatures, shapes = model.thin * slope, model.shapes * slope
    blur = spill(problem.data.backdrop)
    places = int(np.count_nonzero(problem.analysed))

    def scene_of(data: UsableData, screening: Screening, analysed: np.ndarray) -> SceneModel:
        kelvin = problem.settings.plume_temperature
        return SceneModel(
            data, analysed, model, screening.search, screening.clean, kelvin, blur, places
        )

    def survey_cube(gas: np.ndarray | None) -> tuple[UsableData, Screening, Artefacts]:
        artefacts = find_artefacts(problem.data, monitor, signatures, gas)
        data = RepairedData(problem.data, artefacts) if artefacts else problem.data
        cells = cells_of(data, monitor, problem.allowed_background)
        screening = unscreened(cells, problem.bands, signatures, shapes)
        if screening_wanted:
            screening = screen(
                screening,
                problem.air_contrast,
                monitor,
                lambda each: _thick_plumes(scene_of(data, each, data.valid), each),
            )
        return data, screening, artefacts

    screening_wanted = not screened and problem.settings.background == "clean"
    anywhere = problem.data.valid.astype(np.float32)
    data, screening, artefacts = survey_cube(anywhere if screening_wanted else None)
    if screening_wanted and artefacts.patterned_axes:
        # Gas that is taken for part of a stripe leaves its negative along the rest of the line.
        # The gas is told from that echo by its greater strength.
        cells, clutter = screening.search.cells, screening.search.clutter
        left_out = cells.pool & ~screening.clean
        whitened = (cells.scale.means[left_out] - clutter.mean) @ clutter.whitening(
            cells.scale.pixels
        )
        strength = np.zeros(left_out.shape, np.float32)
        strength[left_out] = np.vecdot(whitened, whitened)
        data, screening, artefacts = survey_cube(cells.enlarged(strength))
    if screening_wanted:
        screening = _without_gas(scene_of(data, screening, data.valid), screening)
    return Prepared(scene_of(data, screening, problem.analysed), screening, artefacts)


def _thick_plumes(scene: SceneModel, screening: Screening) -> np.ndarray:
    def named(candidate: Candidate, pixels: int) -> bool:
        core = core_of(scene, candidate) if pixels > LARGE else None
        found = or_thick(scene, average_of(scene, core)) if core and core.area else None
        likely = found and found.ranking.log_odds > doubt(scene)
        return bool(found and likely and sum(found.other_bands.instead) < -SUSPECT_ODDS)

    extreme = [each for each in screening.candidates if each.anomalous and not each.plain]
    return screening.suspects(extreme, named, tries=3)  # its edge fits no one mixture


def _without_gas(scene: SceneModel, screening: Screening) -> Screening:
    """The last background: minerals come back in, and what behaves like gas stays out."""

    def may_be_gas(candidate: Candidate, pixels: int) -> bool:
        large = pixels > _HARMLESS_SHARE * scene.data.valid.size
        resembles = screening.resembles_gas(candidate, pixels)
        # Among hundreds of gases some resemble any soil, but other bands fit that far better.
        if not large or (resembles and candidate.band_odds < candidate.gas_odds + SUSPECT_ODDS):
            return resembles
        core = core_of(scene, candidate) if resembles or candidate.strongly_banded else None
        if not (core and core.area):
            return False
        found = first_identification(scene, core) if resembles else None
        if found and by_spectrum(Retrieval(scene, core, found)):
            return True
        return behaviour(scene, core, AnyBands.of(scene, core)).like_gas

    return screening.using(~screening.suspects(screening.banded, may_be_gas))


def _rival_air(problem: Problem) -> Atmosphere | None:
    """The scene's own account of the air, where the user has chosen another."""
    if problem.atmosphere is None or problem.settings.atmosphere == "scene":
        return None
    return resolve_atmosphere(problem.cube)[problem.data.band_index]

"""What is in one pixel, or in a region that the user has drawn, after any method or none."""

from dataclasses import replace
from typing import NamedTuple, Unpack

import msgspec
import numpy as np

from plumelab.background.maps import dilated, widened
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.keywords import keywords_from
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import use_threads
from plumelab.formats.arrays import CubeLike, CubeOptions, as_cube, as_library, as_mask
from plumelab.methods.auto.describe import describe
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.regions import judged_region
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.problem import Problem
from plumelab.model.bands import Bands
from plumelab.model.cube import ArraySource, Cube
from plumelab.model.findings import PlumeFinding
from plumelab.model.layers import Window, bounding_window
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.results.result import Result

_WHOLE_CUBE_VALUES = 2**25  # past this, only the region's surroundings are read
_MOST_VALUES_READ = 2**27
_SURROUNDINGS = 150  # pixels


@keywords_from(CubeOptions)
def explain(
    cube: CubeLike,
    library: Library | StrPath,
    mask: np.ndarray,
    result: Result | None = None,
    settings: Settings | None = None,
    monitor: Monitor = SILENT,
    **reading: Unpack[CubeOptions],
) -> PlumeFinding:
    """Rank the mixtures, "no gas" among them, for the pixels in the (rows, cols) `mask`.

    A `result` supplies the plume-free pixels and, unless they are given, the settings.
    """
    cube, library = as_cube(cube, **reading), as_library(library, monitor)
    return explain_with_bands(cube, library, as_mask(mask), result, settings, monitor)[0]


def explain_with_bands(
    cube: Cube,
    library: Library,
    mask: np.ndarray,
    result: Result | None = None,
    settings: Settings | None = None,
    monitor: Monitor = SILENT,
) -> tuple[PlumeFinding, Bands]:
    """`explain`, and the bands that its spectra are on."""
    settings = settings or (result.settings if result else Settings())
    with use_threads(settings.threads):
        near = surroundings(cube := as_cube(cube), library, mask, result, settings, monitor)
        monitor.step("Fitting the region")
        finding = describe(judged_region(near.scene, near.footprint), near.problem.spectra).finding
    cube.require_unchanged()
    return near.placed(finding), near.problem.bands


class Surroundings(NamedTuple):
    """A region, ready to be judged, in a `window` of its cube."""

    problem: Problem
    scene: SceneModel
    footprint: Footprint
    window: Window

    def placed(self, finding: PlumeFinding) -> PlumeFinding:
        """In the whole cube's rows and columns."""
        top, left = self.window[0].start, self.window[1].start
        return msgspec.structs.replace(
            finding,
            centre=(finding.centre[0] + top, finding.centre[1] + left),
            outline=tuple(tuple((r + top, c + left) for r, c in ring) for ring in finding.outline),
        )


def surroundings(
    cube: Cube,
    library: Library,
    mask: np.ndarray,
    result: Result | None,
    settings: Settings,
    monitor: Monitor,
) -> Surroundings:
    mask = np.asarray(mask, bool)
    if mask.shape != cube.shape[:2]:
        raise PlumelabError(f"The region has shape {mask.shape}, but the cube {cube.shape[:2]}.")
    if not (box := bounding_window(mask)):
        raise PlumelabError("The region holds no pixel.")
    near = _window_to_read(cube, box)
    if mask[near].size < mask.size:
        cube = replace(cube, source=ArraySource(cube.read(*near)))
    known = result is not None and result.background_mask.shape == mask.shape
    allowed = result.background_mask[near] if result and known else np.ones_like(mask[near])
    # The region is kept out of its own background, unless that would leave too little.
    if (outside := allowed & ~dilated(mask[near])).sum() > allowed.sum() / 4:
        allowed = outside
    screened = known and result is not None and result.settings.background == "clean"
    clean = settings.updated(background="clean")
    problem = Problem(cube, library, clean, monitor, mask[near], allowed)
    footprint = Footprint.of(problem.window, problem.active)
    # The user has chosen the place, and what lies round it may show how it behaves.
    scene = replace(prepare(problem, screened).scene, analysed=problem.data.valid, places=1)
    return Surroundings(problem, scene, footprint, near)


def _window_to_read(cube: Cube, box: Window) -> Window:
    rows, cols, bands = cube.shape
    near = widened(box, _SURROUNDINGS, cube.shape)
    values = (near[0].stop - near[0].start) * (near[1].stop - near[1].start) * bands
    small = rows * cols * bands <= _WHOLE_CUBE_VALUES
    return (slice(0, rows), slice(0, cols)) if small or values > _MOST_VALUES_READ else near

"""The two-stage analysis (section 4.4): find the plumes, then study only them."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from plumelab.core.files import StrPath
from plumelab.core.keywords import keywords_from
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.arrays import (
    CubeLike,
    CubeOptions,
    as_cube,
    as_library,
    as_mask,
    cube_options_in,
)
from plumelab.methods.problem import checked_mask
from plumelab.methods.screened.plume_list import LEAST_AREA
from plumelab.methods.table import find_method
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.model.truth import Truth
from plumelab.results.result import Result
from plumelab.runs.pipeline import identify

_GUARD = 3  # pixels around a plume that are kept out of the background, for its faint edge
_SQUARE = np.ones((3, 3), bool)


def found_region(result: Result, least_area: int = LEAST_AREA) -> np.ndarray:
    """Where a run found plumes, as a mask: its alarms, without speckle and with pinholes filled.

    Plumes that the method outlined itself are taken as they are.
    """
    alarms = result.alarms()
    if result.plumes and not find_method(result.settings.method).by_pixel:
        return alarms & result.analysed
    neighbours, possible = (
        ndimage.correlate(mask.astype(np.uint8), _SQUARE, mode="constant")
        for mask in (alarms, result.analysed)
    )
    core = 2 * neighbours > possible
    region = (core | (alarms & ndimage.binary_dilation(core, _SQUARE))) & result.analysed
    patches = ndimage.label(region, _SQUARE)[0]
    return region & (np.bincount(patches.ravel()) >= least_area)[patches]


@keywords_from(CubeOptions, Settings)
def two_stage(
    cube: CubeLike,
    library: Library | StrPath,
    settings: Settings | None = None,
    *,
    first: Result | str = "sbims",
    region: np.ndarray | None = None,
    background_mask: np.ndarray | None = None,
    truth: Truth | None = None,
    checkpoint: StrPath | None = None,
    monitor: Monitor = SILENT,
    **options: Any,
) -> Result:
    """Run `settings.method` on the plumes of a first pass, against a background without them.

    `first` is a method's name or a finished run on this cube. A `region` mask of any shape
    replaces the found plumes as what is analysed; both stay out of the background. Pass
    `require_gas=True` to rule out "no gas" in the second stage. Where there is no region and the
    first pass finds no plume, that pass's result is returned, with a note. `checkpoint` is the
    second stage's, as in `identify`.
    """
    cube, library = as_cube(cube, **cube_options_in(options)), as_library(library, monitor)
    settings = (settings or Settings()).updated(**options)
    find_method(settings.method)
    region = checked_mask(as_mask(region), "region", cube)
    background_mask = checked_mask(as_mask(background_mask), "background mask", cube)
    if isinstance(first, str):
        first = identify(
            cube,
            library,
            settings.updated(method=first, require_gas=False),
            background_mask=background_mask,
            truth=truth,
            monitor=monitor,
        )
    checked_mask(first.analysed, "first pass", cube)
    title, found = find_method(first.settings.method).title, found_region(first)
    if region is None and not found.any():
        note = f"The first pass, by {title}, found no plume, so the second stage was not run."
        return replace(first, notes=(note, *first.notes))

    region = found if region is None else region
    clean = ~ndimage.binary_dilation(found | region, _SQUARE, _GUARD)
    if background_mask is not None:
        clean &= background_mask
    result = identify(
        cube,
        library,
        settings,
        region=region,
        background_mask=clean,
        truth=truth or first.truth,
        checkpoint=checkpoint,
        monitor=monitor,
    )
    note = (
        f"Refined on {np.count_nonzero(result.analysed):,} pixels, with the background "
        f"re-estimated away from them and from the plumes of a first pass by {title}."
    )
    return replace(result, notes=(note, *result.notes))

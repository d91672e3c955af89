"""From a sequence of cubes to each frame's result, and each leak's history."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.files import StrPath, check_outputs, make_folder
from plumelab.core.keywords import keywords_from
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import use_threads
from plumelab.formats.arrays import CubeLike, CubeOptions, as_library, cube_options_in
from plumelab.methods.problem import Problem
from plumelab.model.findings import PlumeFinding
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.reports.summary import cautions, modelled_names
from plumelab.reports.tables.table import write_csv
from plumelab.results.rates import conditions_of, with_emission
from plumelab.results.result import Result
from plumelab.results.sources import heading_of
from plumelab.runs.pipeline import assemble_result
from plumelab.runs.provenance import Recorder
from plumelab.sequences.alignment import Alignment
from plumelab.sequences.derived import DerivedProblem
from plumelab.sequences.frame_search import FrameSearch
from plumelab.sequences.frames import Frames
from plumelab.sequences.lasting import changing_leaks, without_lasting_gas
from plumelab.sequences.motion import Motion
from plumelab.sequences.record import (
    RECORD_NAME,
    TABLE_NAME,
    Sighting,
    Track,
    Tracking,
    frame_path,
    save_tracking,
)
from plumelab.sequences.reference import Reference, learn_reference
from plumelab.sequences.summary import sightings_table

_SPEED_ERROR = 0.15  # of a measured speed, one standard deviation
_MOST_VALUES = 2**27  # in a frame, since a few are held whole
_MOST_CAUTIONS = 20


@keywords_from(CubeOptions, Settings)
def track(
    cubes: Iterable[CubeLike],
    library: Library | StrPath,
    out: StrPath | None = None,
    settings: Settings | None = None,
    *,
    interval: float | None = None,
    chemicals: Iterable[str] | None = None,
    bad_bands: Iterable[int] | None = None,
    overwrite: bool = False,
    on_frame: Callable[[int, Result], object] | None = None,
    monitor: Monitor = SILENT,
    **options: Any,
) -> Tracking:
    """Find plumes in the frames of one view, taken `interval` seconds apart, and follow them.

    As each frame is done, its result is written to the folder `out` and given to `on_frame`. A stop
    keeps the frames that are done. `bad_bands`, from 0, replace those that the files mark.
    Other keywords are as for `identify`.
    """
    reading = cube_options_in(options)
    settings = (settings or Settings()).updated(**options)
    if settings.method != "auto":
        raise PlumelabError(f"A sequence is tracked by method auto, not {settings.method}.")
    if interval is not None and not 0 < interval < math.inf:
        raise PlumelabError(f"The interval between frames must be above 0 s, not {interval:g}.")
    library = as_library(library, monitor)
    chemicals = [chemicals] if isinstance(chemicals, str) else chemicals
    library = library if chemicals is None else library.select(chemicals)
    frames = Frames.of(cubes, reading, bad_bands, monitor)
    folder = "" if out is None else str(_checked_folder(out, frames, library, overwrite))
    tracking = Tracking(frames=frames.names, interval=interval, wind=settings.wind, folder=folder)
    with use_threads(settings.threads):
        first, reference, search = _learn(frames, library, settings, monitor)
        tracking = replace(tracking, cautions=search.lasting.cautions)
        motions: dict[int, Motion] = {}
        for index, name in enumerate(frames.names):
            cube, own = frames.cube(index), _FrameMonitor(monitor, index, len(frames))
            values, alignment, overall = reference.steadied(frames.values(cube), index, name)
            problem = DerivedProblem.of(first, values, cube, own)
            recorder = Recorder(problem)
            try:
                findings = search.findings(problem, alignment, overall)
            except Stopped:
                break
            result = assemble_result(findings, problem, recorder, None)
            result, tracking = _followed(result, alignment, tracking, motions)
            if tracking.done == len(frames):
                tracking = replace(tracking, cautions=(*search.unseen(), *tracking.cautions))
            if folder:
                _write(result, tracking, overwrite)
            if on_frame:
                on_frame(index, result)
            monitor.offer(lambda so_far=tracking: so_far)  # type: ignore[misc]
    if not tracking.done:
        raise Stopped("Stopped before the first frame was done; nothing was kept.")
    return tracking


class _FrameMonitor(Monitor):
    """Shows the progress through the sequence, in place of a frame's own stages."""

    def __init__(self, monitor: Monitor, index: int, count: int) -> None:
        self._monitor, self._fraction = monitor, index / count

    def progress(self, stage: str, fraction: float | None = None) -> None:
        self._monitor.progress("Searching the frames", self._fraction)
        self.stop_requested = self._monitor.stop_requested


def _checked_folder(out: StrPath, frames: Frames, library: Library, overwrite: bool) -> Path:
    folder = make_folder(out).absolute()
    paths = [frame_path(folder, index) for index in range(len(frames))]
    paths += [folder / RECORD_NAME, folder / TABLE_NAME]
    check_outputs(paths, overwrite=overwrite, inputs=[*frames.files, *library.files])
    return folder


def _learn(
    frames: Frames, library: Library, settings: Settings, monitor: Monitor
) -> tuple[Problem, Reference, FrameSearch]:
    first = Problem(cube := frames.cube(0), library, settings, monitor)
    if math.prod(cube.shape) > _MOST_VALUES:
        raise PlumelabError(
            f"{frames.names[0]} is too large to track: the most is {_MOST_VALUES:,} values a frame."
        )
    air = first.air_contrast + first.data.survey.mean(0)
    learned = learn_reference(frames, first.signatures, air, monitor)
    leaks = changing_leaks(learned, first)
    reference, lasting = without_lasting_gas(learned, leaks, first)
    return first, reference, FrameSearch(lasting, leaks)


def _followed(
    result: Result, alignment: Alignment, tracking: Tracking, motions: dict[int, Motion]
) -> tuple[Result, Tracking]:
    """Both with one more frame. The result's rates rest on the speeds as known so far."""
    tracks, plumes, frame = {each.id: each for each in tracking.tracks}, [], tracking.done
    for number in motions.keys() - {plume.id for plume in result.plumes}:
        motions[number].rest()
    for plume in result.plumes:
        motion = motions.setdefault(plume.id, Motion())
        motion.add(frame, alignment.moved_back(_amounts(result, plume)))
        step, conditions = motion.step, conditions_of(result, plume.centre)
        size, interval = conditions.pixel_size, tracking.interval
        speed = abs(step) * size / interval if step and size and interval else None
        if not conditions.wind:
            conditions = conditions._replace(wind=speed, wind_error=_SPEED_ERROR)
        plumes.append(with_emission(result, plume, conditions))
        unit = with_emission(result, plume, conditions._replace(wind=1.0)).emission
        rates = {gas: each.rate for gas, each in (unit.gases if unit else {}).items() if each.rate}
        sighting = Sighting(
            frame=frame,
            verdict=plume.verdict,
            gases=plume.gases,
            area=plume.area,
            centre=plume.centre,
            amounts=plume.amounts,
            unit_rates=rates,
        )
        tracks[plume.id] = Track(
            id=plume.id,
            sightings=(*(tracks[plume.id].sightings if plume.id in tracks else ()), sighting),
            step=abs(step) if step else None,
            heading=heading_of(step) if step else None,
            speed=speed,
        )
    result = dataclasses.replace(result, plumes=tuple(plumes))
    return result, replace(
        tracking,
        done=frame + 1,
        tracks=tuple(tracks[number] for number in sorted(tracks)),
        modelled=tuple(modelled_names(result)),
        cautions=tuple(dict.fromkeys([*tracking.cautions, *cautions(result)]))[:_MOST_CAUTIONS],
    )


def _amounts(result: Result, plume: PlumeFinding) -> np.ndarray:
    """A map of its gas; its outline, if it has no amounts."""
    assert result.plume_id is not None
    mask, layers = result.plume_id == plume.id, result.column_density or result.coefficients
    maps = [np.abs(layers.plane(gas)) * mask for gas in plume.gases if layers]
    # A map's scale jumps with the fitted temperature, which is no motion. And over ground with no
    # thermal contrast, noise passes for a great deal of gas.
    tops = [(each, np.quantile(each[mask], 0.9)) for each in maps]
    scaled = [np.minimum(each / top, 1) for each, top in tops if top > 0]
    return np.mean(scaled, axis=0) if scaled else mask.astype(np.float32)


def _write(result: Result, tracking: Tracking, overwrite: bool) -> None:
    result.save(frame_path(tracking.folder, tracking.done - 1), overwrite=overwrite)
    save_tracking(tracking)
    write_csv(sightings_table(tracking), Path(tracking.folder) / TABLE_NAME, overwrite=True)

"""Detection-limit sweeps: embed one plume at a time, run a method, and see what it found."""

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import NamedTuple

import msgspec
import numpy as np

from plumelab import __version__
from plumelab.background.atmosphere import require_thermal, resolve_atmosphere
from plumelab.campaigns.pool import ClusterLost, Failure, SharedWork
from plumelab.campaigns.runner import Where, portable, run_jobs
from plumelab.campaigns.sweep_plan import Position, SweepPlan, amount_ladder, spread_positions
from plumelab.campaigns.sweep_result import Site, Sweep, Trial, sources_of
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import use_threads
from plumelab.formats.arrays import as_cube
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import ArraySource, Cube
from plumelab.model.layers import Window
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.model.settings import Settings
from plumelab.results.result import Result
from plumelab.runs.pipeline import identify
from plumelab.runs.provenance import describe_file
from plumelab.simulate.embedding import embed, without_plumes
from plumelab.simulate.regions import moved_to, plume_profile
from plumelab.simulate.visibility import assess

_MARGIN = 3  # pixels around a plume's box whose alarms are neither hits nor false
_PROBE_AMOUNT = 1e-3  # ppm·m; thin, so that the ground's temperature does not depend on the amount


class _SweepJob(NamedTuple):
    """One call of a method. A run without gas serves as the control at several positions."""

    method: str
    amount: float
    contrast: float | None
    positions: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _SweepInputs:
    cube: Cube
    library: Library
    plan: SweepPlan
    settings: Settings
    atmosphere: Atmosphere
    sites: tuple[Site, ...]
    _held: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    def clean_rows(self, site: Site) -> np.ndarray:
        """Read once by each process, since one site's trials follow each other."""
        if site.rows not in self._held:
            self._held.clear()
            self._held[site.rows] = self.cube.read(slice(*site.rows))
        return self._held[site.rows]


def run_sweep(
    cube: Cube,
    library: Library,
    plan: SweepPlan,
    settings: Settings | None = None,
    *,
    processes: int | None = None,
    scheduler: str | None = None,
    monitor: Monitor = SILENT,
) -> Sweep:
    """Find how much of `plan.gas` each method needs in this plume-free cube.

    All the library's chemicals are candidates. The methods are told nothing about the plume.
    Runs are shared among local `processes` (0 is this one) or the workers of the Dask cluster at
    `scheduler`. A sweep that is stopped, or loses its cluster, returns the trials so far.
    """
    started, clock = datetime.now(UTC), time.monotonic()
    settings = (settings or Settings()).updated()
    where = Where(processes, scheduler, settings.threads)
    monitor.step("Planning the sweep")
    with use_threads(settings.threads):
        inputs = _prepare(as_cube(without_plumes(cube)), library, plan.checked(), settings)
    cube, plan, runs = inputs.cube, inputs.plan, _runs(inputs)
    monitor.step("Hashing the cube")
    record = partial(
        Sweep,
        plan=plan,
        settings=settings.updated(atmosphere=inputs.settings.atmosphere),
        sites=inputs.sites,
        candidates=sources_of(library),
        modelled=library[plan.gas].modelled,
        atmosphere=inputs.atmosphere.source,
        cube_name=cube.name,
        cube_shape=cube.shape,
        cube_files=tuple(map(describe_file, cube.files)),
        open_options=cube.options,
        bad_bands=tuple(map(int, cube.bad_bands)),
        synthetic=cube.synthetic,
        library_paths=tuple(map(str, library.paths)),
        notes=_notes(inputs),
        version=__version__,
        started=started.isoformat(timespec="seconds"),
    )
    done: dict[int, list[Trial]] = {}

    def so_far() -> Sweep:
        trials = tuple(trial for index in sorted(done) for trial in done[index])
        return record(
            trials=trials, complete=len(done) == len(runs), seconds=time.monotonic() - clock
        )

    stage = f"Sweeping, {len(runs):,} runs"
    try:
        for index, outcome in run_jobs(SharedWork(_do_run, inputs), runs, where, monitor, stage):
            failed = isinstance(outcome, Failure)
            done[index] = _failed_trials(runs[index], outcome, cube) if failed else outcome
            monitor.offer(so_far)
    except ClusterLost as error:
        if not any(runs[index].amount for index in done):
            raise
        record = partial(record, notes=(*record.keywords["notes"], str(error)))
    if not any(runs[index].amount for index in done):
        raise Stopped("Stopped before the first plume was tried; nothing was kept.")
    cube.require_unchanged()
    return so_far()


def _failed_trials(run: _SweepJob, failure: Failure, cube: Cube) -> list[Trial]:
    # What fails without any plume will fail with every one.
    if not run.amount and not failure.crashed:
        raise PlumelabError(f"Method {run.method} cannot run on {cube.name}. {failure.message}")
    blank = partial(Trial, method=run.method, amount=run.amount, contrast=run.contrast)
    return [blank(position=position, failure=failure.message) for position in run.positions]


def _prepare(cube: Cube, library: Library, plan: SweepPlan, settings: Settings) -> _SweepInputs:
    require_thermal(cube, "Plumes can be embedded only in")
    signature = library[plan.gas]
    atmosphere = resolve_atmosphere(cube, settings.atmosphere, settings.air_temperature)
    shape = msgspec.structs.replace(
        plan.plume, chemicals={}, temperature=None, source_temperature=None, name=""
    )
    centres = plan.positions
    if isinstance(centres, int):
        centres = spread_positions(cube, shape, centres, settings.seed)
    plan = msgspec.structs.replace(plan, gas=signature.name, plume=shape, positions=centres)
    sites = tuple(_site(cube, library, plan, centre, atmosphere) for centre in centres)
    amounts = plan.amounts or amount_ladder(cube, signature, plan.contrasts, atmosphere)
    plan = msgspec.structs.replace(plan, amounts=amounts).checked()
    return _SweepInputs(cube, library, plan, portable(settings), atmosphere, sites)


def _plume(plan: SweepPlan, centre: Position, amount: float, kelvin: float | None) -> Plume:
    placed = moved_to(plan.plume, centre)
    return msgspec.structs.replace(placed, chemicals={plan.gas: amount}, temperature=kelvin)


def _site(
    cube: Cube, library: Library, plan: SweepPlan, centre: Position, atmosphere: Atmosphere
) -> Site:
    probe = _plume(plan, centre, _PROBE_AMOUNT, None)
    seen = assess(cube, library, probe, atmosphere)
    if np.isnan(seen.ground_temperature):
        raise PlumelabError(
            f"Cannot sweep {plan.gas} at row {centre[0]:g}, column {centre[1]:g}. {seen.reasons[0]}"
        )
    rows, cols, _ = cube.shape
    covered = plume_profile(probe, cube.shape)[0][0]
    height = min(rows, max(-(-plan.context_pixels // cols), 3 * (covered.stop - covered.start)))
    first = min(max((covered.start + covered.stop - height) // 2, 0), rows - height)
    return Site(centre, seen.ground_temperature, seen.pixels, (first, first + height))


def _footprint(inputs: _SweepInputs, site: Site) -> tuple[Window, Window, np.ndarray]:
    """A plume's box in the cube and in the rows that its trials analyse, and its profile there."""
    placed = moved_to(inputs.plan.plume, site.centre)
    (rows, cols), weights = plume_profile(placed, inputs.cube.shape)
    return (rows, cols), (slice(rows.start - site.rows[0], rows.stop - site.rows[0]), cols), weights


def _runs(inputs: _SweepInputs) -> list[_SweepJob]:
    """Controls first, then one position after another, so that a stopped sweep is balanced."""
    plan, by_rows = inputs.plan, dict[tuple[int, int], list[int]]()
    for position, site in enumerate(inputs.sites):
        by_rows.setdefault(site.rows, []).append(position)
    grid = product(range(len(inputs.sites)), plan.methods, plan.contrasts, plan.amounts)
    return [
        *(
            _SweepJob(method, 0.0, None, tuple(at))
            for at in by_rows.values()
            for method in plan.methods
        ),
        *(_SweepJob(method, amount, contrast, (at,)) for at, method, contrast, amount in grid),
    ]


def _notes(inputs: _SweepInputs) -> tuple[str, ...]:
    notes, (rows, cols, _) = [], inputs.cube.shape
    if (height := int(np.ptp(inputs.sites[0].rows))) < rows:
        notes.append(f"Each trial analysed the {height:,} rows around its plume, of {rows:,}.")
    cover = np.zeros((rows, cols), np.uint16)
    for site in inputs.sites:
        window, _, weights = _footprint(inputs, site)
        cover[window] += weights > 0
    if cover[cover > 1].sum() > 0.1 * cover.sum():
        notes.append(
            "The positions overlap, so trials share ground and noise, and the intervals are "
            "too narrow."
        )
    return tuple(notes)


def _do_run(inputs: _SweepInputs, run: _SweepJob, monitor: Monitor) -> list[Trial]:
    cube, site = inputs.cube, inputs.sites[run.positions[0]]
    values = inputs.clean_rows(site)
    if run.contrast is not None:
        plume = _plume(inputs.plan, site.centre, run.amount, site.ground_temperature + run.contrast)
        seed = inputs.settings.seed * 1000 + run.positions[0]
        cube, _ = embed(cube, inputs.library, [plume], inputs.atmosphere, seed)
        in_cube, in_context, _ = _footprint(inputs, site)
        values = values.copy()
        values[in_context] = cube.read(*in_cube)
    # In memory and without its files, so that no trial reads or hashes a whole flight line.
    context = replace(cube, source=ArraySource(values), files=(), plumes=())
    result = identify(context, inputs.library, inputs.settings, method=run.method, monitor=monitor)
    return [_judge(result, inputs, run, position) for position in run.positions]


def _judge(result: Result, inputs: _SweepInputs, run: _SweepJob, position: int) -> Trial:
    """The core of a plume is where it holds at least half of its greatest column density."""
    _, window, weights = _footprint(inputs, inputs.sites[position])
    weights = weights * result.analysed[window]
    core = (weights > 0) & (weights >= weights.max() / 2)
    alarms, away = result.alarms(), result.analysed.copy()
    if run.amount:
        away[tuple(slice(max(span.start - _MARGIN, 0), span.stop + _MARGIN) for span in window)] = 0
    named, misnamed = np.zeros_like(core), np.zeros_like(core)
    for index, plane in result.present.planes():
        if result.chemicals[index] == inputs.plan.gas:
            named = plane[window]
        else:
            misnamed |= plane[window]

    def share(found: np.ndarray, among: np.ndarray) -> float:
        return int(found[among].sum()) / max(int(among.sum()), 1)

    return Trial(
        method=run.method,
        amount=run.amount,
        contrast=run.contrast,
        position=position,
        detected_share=share(alarms[window], core),
        identified_share=share(named & ~misnamed, core),
        false_alarm_rate=share(alarms, away),
        converged=result.converged,
        failure="" if core.any() else "The plume lies wholly on missing pixels.",
    )

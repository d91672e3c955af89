"""From a cube and a library to a result, by any method."""

import time
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.keywords import arguments_of, keywords_from
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import use_threads
from plumelab.formats.arrays import (
    CubeLike,
    CubeOptions,
    as_cube,
    as_library,
    as_mask,
    cube_options_in,
)
from plumelab.formats.cube_units import check_units
from plumelab.formats.truth import read_truth
from plumelab.methods import screened
from plumelab.methods.problem import FindingsWithBackground, Problem
from plumelab.methods.screened.problem import ScreenedProblem
from plumelab.methods.table import DETECTORS, find_method
from plumelab.model.findings import Findings
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.model.truth import Truth
from plumelab.results.confusion import check_truth
from plumelab.results.rates import with_rates
from plumelab.results.result import Result
from plumelab.runs.provenance import Recorder
from plumelab.runs.resuming import take_up

CHECKPOINT_SECONDS = 5.0
_MOST_SPECTRA, _ROWS_PER_SPECTRUM = 12, 48


@keywords_from(CubeOptions, Settings)
def identify(
    cube: CubeLike,
    library: Library | StrPath | None = None,
    settings: Settings | None = None,
    *,
    chemicals: Iterable[str] | None = None,
    region: np.ndarray | None = None,
    background_mask: np.ndarray | None = None,
    truth: Truth | StrPath | None = None,
    resume: Result | None = None,
    checkpoint: StrPath | None = None,
    monitor: Monitor = SILENT,
    **options: Any,
) -> Result:
    """Look for the library's `chemicals` in the cube.

    `cube` is a `Cube`, a path, a NumPy array, an xarray object or a Spectral Python image. Other
    keywords say how to read it, as for `as_cube`, or are fields of `Settings`.

    Only `region` is analysed, and the background comes only from `background_mask`; both are
    (rows, cols) masks. `truth` is kept for scoring. A sampler carries on from `resume`, and
    saves itself to `checkpoint` now and then and when stopped: that file is a result to resume
    from, removed once the run ends by itself.
    """
    reading = cube_options_in(options)
    settings = (settings or (resume.settings if resume else Settings())).updated(**options)
    if resume and (resume.settings.preset, settings.preset) == ("classic", "default"):
        settings = settings.updated(preset="classic")  # which older projects do not name
    method = find_method(settings.method)
    if library is None and method.needs_library:
        raise PlumelabError(f"Method {settings.method} needs a library of signatures.")
    cube = as_cube(cube, **reading)
    library = Library() if library is None else as_library(library, monitor)
    region, background_mask = as_mask(region), as_mask(background_mask)
    chemicals = [chemicals] if isinstance(chemicals, str) else chemicals
    library = library if chemicals is None else library.select(chemicals)
    grid = cube.shape, cube.georeference
    known = truth if isinstance(truth, Truth | None) else read_truth(truth, *grid)
    if known:
        check_truth(known, cube.shape[:2])
    with use_threads(settings.threads):
        monitor.step("Preparing")
        kind = ScreenedProblem if method.by_pixel and settings.preset == "default" else Problem
        if not method.needs_library:
            from plumelab.methods.optional_library import ProblemWithOptionalLibrary

            kind = ProblemWithOptionalLibrary
        problem = kind(cube, library, settings, monitor, region, background_mask, resume)
        recorder = Recorder(problem)
        monitor.begin(problem)
        if isinstance(problem, ScreenedProblem):
            problem.screen()
        if resume:
            take_up(resume, problem)

        def assemble(findings: Findings) -> Result:
            return with_rates(assemble_result(findings, problem, recorder, known))

        if checkpoint:
            problem.checkpoint = _Checkpointer(Path(checkpoint), assemble)
        find = method.load()
        result = assemble(screened.run(find, problem) if method.by_pixel else find(problem))
    if checkpoint and monitor.stop_requested and result.sampler_state:
        result.save(checkpoint, overwrite=True)
    elif checkpoint:
        Path(checkpoint).unlink(missing_ok=True)
    return result


@arguments_of(identify, without="method")
def detect(
    cube: CubeLike, library: Library | StrPath | None = None, detector: str = "ace", **options: Any
) -> Result:
    """`identify` with one of the classical detectors; the result has `scores` and `thresholds`."""
    if detector not in DETECTORS:
        raise PlumelabError(
            f"There is no detector {detector!r}. Choose from: {', '.join(DETECTORS)}."
        )
    return identify(cube, library, method=detector, **options)


class _Checkpointer:
    def __init__(self, path: Path, assemble: Callable[[Findings], Result]) -> None:
        self._path, self._assemble = path, assemble
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def __call__(self, findings: Callable[[], Findings]) -> None:
        if (start := time.monotonic()) >= self._due:
            self._assemble(findings()).save(self._path, overwrite=True)
            now = time.monotonic()
            self._due = now + max(CHECKPOINT_SECONDS, 20 * (now - start))


def assemble_result(
    findings: Findings, problem: Problem, recorder: Recorder, truth: Truth | None
) -> Result:
    found = {field.name: getattr(findings, field.name) for field in fields(Findings)}
    notes = (
        *findings.notes,
        *problem.notes,
        *problem.candidates.notes,
        *problem.data.report(),
        *problem.cube.notes,
    )
    if doubt := check_units(problem.cube):
        notes = (doubt, *notes)
        unsure = dict.fromkeys(findings.detection_limits, "the radiance unit is in doubt")
        found["detection_limits"], found["withheld_limits"] = {}, unsure | findings.withheld_limits
    found["notes"] = tuple(dict.fromkeys(notes))
    found["not_searched"] = {
        **dict.fromkeys(problem.library.unchosen, "not chosen"),
        **problem.candidates.left_out,
        **problem.passed_over,
        **findings.not_searched,
    }
    used = findings if isinstance(findings, FindingsWithBackground) else problem
    found["chosen"] = {"background rank": used.background.rank, **findings.chosen}
    return Result(
        **found,
        chemicals=problem.chemicals,
        settings=problem.settings,
        provenance=recorder.provenance(),
        bands=problem.bands,
        signatures=problem.signals,
        background_mean=used.background.mean,
        background_covariance=used.background.covariance,
        background_mask=used.background_mask,
        analysed=problem.analysed,
        backdrop=problem.data.backdrop,
        atmosphere=problem.atmosphere,
        gas_spectra={} if findings.plumes else _gas_spectra(findings, problem),
        region=problem.region,
        allowed_background=problem.allowed_background,
        truth=truth,
    )


def _gas_spectra(findings: Findings, problem: Problem) -> dict[str, np.ndarray]:
    """For the most widespread gases, each from a few rows spread over its pixels."""
    areas = {
        index: sum(np.count_nonzero(values) for _, values in patches)
        for index, patches in findings.present.patches.items()
    }
    spectra = {}
    for index in sorted(areas, key=lambda index: -areas[index])[:_MOST_SPECTRA]:
        called = findings.present.plane(index)
        rows = np.flatnonzero(called.any(1))
        rows = rows[:: -(-len(rows) // _ROWS_PER_SPECTRUM)]
        pixels = [problem.data.read(slice(row, row + 1))[0, called[row]] for row in rows]
        spectra[problem.chemicals[index]] = np.concatenate(pixels).mean(0, dtype=float)
    return spectra

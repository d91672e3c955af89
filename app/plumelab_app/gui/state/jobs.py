"""What the window asks of its worker processes. Nothing here may import Qt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.model.bands import Bands
from plumelab.model.findings import Findings, PlumeFinding
from plumelab.model.settings import Settings
from plumelab.model.truth import Truth
from plumelab.project.record import RunRecord
from plumelab.project.scene import Scene
from plumelab.reports.figures import Figure
from plumelab.reports.tables import Table
from plumelab.results.confusion import score
from plumelab.results.result import Result
from plumelab_app.common.analysis import load_draws, run_analysis
from plumelab_app.common.exports import Kind, catalogue
from plumelab_app.gui.state.output import RunOutput

if TYPE_CHECKING:
    from plumelab.methods.problem import Problem
    from plumelab.model.library import Library
    from plumelab.reports.plots import LinePlot

ON_SCREEN: tuple[Kind, ...] = ("figure", "table")  # the catalogues that the window can draw


class _LiveMonitor(Monitor):
    """Forwards to another monitor, scoring each live map against the truth first."""

    def __init__(self, monitor: Monitor, truth: Truth | None) -> None:
        self._monitor, self._truth = monitor, truth

    @property
    def stop_requested(self) -> bool:  # type: ignore[override]
        return self._monitor.stop_requested

    def begin(self, problem: "Problem") -> None:
        self._problem = problem

    def progress(self, stage: str, fraction: float | None = None) -> None:
        self._monitor.progress(stage, fraction)

    def trace(self, rows: dict[str, np.ndarray]) -> None:
        self._monitor.trace(rows)

    def curve(self, name: str, curve: Curve) -> None:
        self._monitor.curve(name, curve)

    def offer(self, view: Callable[[], Any]) -> None:
        self._monitor.offer(lambda: self._output(view()))

    def _output(self, findings: Findings) -> RunOutput:
        problem = self._problem
        return RunOutput.of(
            replace(findings, traces={}, sampler_state={}, most_probable=None),
            problem.chemicals,
            frozenset(each.name for each in problem.spectra if each.modelled),
            score(self._truth, problem.chemicals, findings, problem.analysed)
            if self._truth
            else None,
            problem.data.backdrop,
        )


def analyse(
    scene: Scene,
    record: RunRecord,
    first_pass: Result | None,
    earlier: Result | None,
    checkpoint: Path,
    *,
    monitor: Monitor,
) -> RunOutput:
    """Run, or carry on from the `checkpoint` if there is one, or else from an `earlier` result."""
    resume = load_draws(checkpoint) if checkpoint.is_file() else earlier
    resume = resume if resume and resume.sampler_state else None
    monitor.step("Embedding the plumes" if scene.project.plumes else "Reading the cube")
    truth = scene.truth()
    region = scene.region() if record.on_region else None
    if record.first_pass and not resume:
        if first_pass is None:
            raise PlumelabError("The first pass that this run builds on has been removed.")
        region = plume_mask(first_pass, record.first_plume) if record.first_plume else None
    result = run_analysis(
        scene.cube(),
        scene.candidates_for(record.project.settings.method),
        scene.project.settings,
        # A resumed second stage has no more need of its first pass, which may have been removed.
        first_pass=(first_pass or resume) if record.first_pass else None,
        resume=resume,
        region=region,
        background_mask=scene.allowed_background(),
        truth=truth,
        checkpoint=checkpoint,
        monitor=_LiveMonitor(monitor, truth),
    )
    return RunOutput.final(result)


@dataclass(frozen=True, eq=False)
class Explanation:
    finding: PlumeFinding
    bands: Bands  # those that its spectra are on
    modelled: frozenset[str]


def explain(
    scene: Scene,
    where: Callable[[], np.ndarray | None],
    result: Result | None,
    settings: Settings,
    *,
    monitor: Monitor,
) -> Explanation:
    """The evidence at the pixels that `where` gives, in the light of `result` if there is one."""
    from plumelab.runs.explain import explain_with_bands

    library, mask = scene.candidates, where()
    assert mask is not None
    finding, bands = explain_with_bands(scene.cube(), library, mask, result, settings, monitor)
    modelled = frozenset(each.name for each in library.signatures if each.modelled)
    return Explanation(finding, bands, modelled)


def pixel_mask(shape: tuple[int, int], pixel: tuple[int, int]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[pixel] = True
    return mask


def plume_mask(findings: Findings, plume_id: int) -> np.ndarray:
    return np.asarray(findings.plume_id == plume_id)


def patch_mask(findings: Findings, pixel: tuple[int, int]) -> np.ndarray:
    """The alarms that are connected to a pixel; the pixel alone if it raised none."""
    from scipy import ndimage

    patches, _ = ndimage.label(findings.alarms(), np.ones((3, 3)))
    return patches == patches[pixel] if patches[pixel] else pixel_mask(patches.shape, pixel)


def build_entry(
    kind: Kind, name: str, results: Sequence[Result], *, monitor: Monitor
) -> Figure | Table | None:
    """Some entries take seconds, or import much, so the window does not build them."""
    return catalogue(kind)[name].build(*results)


def applicable_entries(result: Result, *, monitor: Monitor) -> set[tuple[Kind, str]]:
    found = set()
    for kind in ON_SCREEN:
        for name, entry in catalogue(kind).items():
            monitor.step("Listing")
            if entry.build(result) is not None:
                found.add((kind, name))
    return found


def explain_spectrum(
    path: Path, library: "Library", settings: Settings, *, monitor: Monitor
) -> tuple[Explanation, "LinePlot"]:
    from plumelab.look import measured

    found = measured.explain_spectrum(path, library, settings, monitor)
    return Explanation(found.finding, found.bands, found.modelled), found.figure()

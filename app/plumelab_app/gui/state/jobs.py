"""What the window asks of its worker processes. Nothing here may import Qt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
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
from plumelab_app.common.exports import Kind, catalogue
from plumelab_app.gui.state.outcome import Outcome

if TYPE_CHECKING:
    from plumelab.methods.problem import Problem

ON_SCREEN: tuple[Kind, ...] = ("figure", "table")  # the catalogues that the window can draw


class _LiveMonitor(Monitor):
    """Passes everything on, naming and scoring each view on the way."""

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
        self._monitor.offer(lambda: self._outcome(view()))

    def _outcome(self, findings: Findings) -> Outcome:
        problem = self._problem
        return Outcome.of(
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
) -> Outcome:
    """Run, or carry on from the `checkpoint` if there is one, or else from an `earlier` result."""
    from plumelab.results.result_file import load_result
    from plumelab.runs.pipeline import identify

    if checkpoint.is_file():
        earlier = load_result(checkpoint)
    monitor.step("Embedding the plumes" if scene.project.plumes else "Reading the cube")
    truth = scene.truth()
    run = partial(identify, region=scene.region() if record.on_region else None)
    allowed = scene.allowed_background()
    if earlier and earlier.sampler_state:
        run, allowed = (
            partial(identify, region=earlier.region, resume=earlier),
            earlier.allowed_background,
        )
    elif record.first_pass:
        from plumelab.runs.two_stage import two_stage

        if first_pass is None:
            raise PlumelabError("The first pass that this run builds on has been removed.")
        region = plume_mask(first_pass, record.first_plume) if record.first_plume else None
        run = partial(two_stage, first=first_pass, region=region)
    result = run(
        scene.cube(),
        scene.candidates,
        scene.project.settings,
        background_mask=allowed,
        truth=truth,
        checkpoint=checkpoint,
        monitor=_LiveMonitor(monitor, truth),
    )
    return Outcome.final(result)


@dataclass(frozen=True, eq=False)
class Evidence:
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
) -> Evidence:
    """The evidence at the pixels that `where` gives, in the light of `result` if there is one."""
    from plumelab.runs.explain import explain_with_bands

    library, mask = scene.candidates, where()
    assert mask is not None
    finding, bands = explain_with_bands(scene.cube(), library, mask, result, settings, monitor)
    modelled = frozenset(each.name for each in library.signatures if each.modelled)
    return Evidence(finding, bands, modelled)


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

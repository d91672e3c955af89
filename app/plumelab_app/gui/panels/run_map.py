"""One run's map, as the scene page and the comparison both show it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from plumelab.model.findings import PlumeFinding
from plumelab.model.plume import Region
from plumelab.reports.colours import GasColours
from plumelab.reports.geography import Geography
from plumelab.simulate.regions import outline
from plumelab_app.gui.graphics.colouring import tint
from plumelab_app.gui.graphics.drawings import Outline, Snapshot
from plumelab_app.gui.graphics.theme import REJECTED_COLOUR, icon
from plumelab_app.gui.state import layers, shapes
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Display, Probe, Selection
from plumelab_app.gui.widgets.image_view import Camera, ImageView, Point

REGION_COLOUR, LIT_COLOUR = "#7df0ff", "#ff3df2"


class RunMap(ImageView):
    drawn = Signal()

    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        selection: Selection,
        display: Display,
        notifier: Notifier,
        threads: Threads,
        camera: Camera,
    ) -> None:
        super().__init__(camera)
        self._document, self._runs, self._selection = document, runs, selection
        self._display, self._notifier = display, notifier
        self.run: ProjectRun | None = None
        self._wanted: object = None
        self._of_truth = False
        self._job = Latest(threads)
        self.clicked.connect(self._examine)
        self.hovered.connect(self._point)
        self.menu_opening.connect(self._extend_menu)
        display.tool_changed.connect(lambda: self.use_ruler(display.tool == "ruler"))
        display.rejected_changed.connect(self._annotate)

    def show_run(self, run: ProjectRun | None, layer: layers.Layer | None) -> None:
        """If the run has no such layer, its default one is shown."""
        output = run.output if run else None
        if run is not self.run:
            self._job.cancel()
        self.run = run
        if run is None or output is None:
            self._wanted = None
            self._job.cancel()
            self.placeholder = _why_empty(run)
            self.clear()
            return
        self.set_geography(
            Geography.of(output.result) if output.result else self._document.geography
        )
        titles = layers.layers_of(output)
        layer = layer if layer in titles else layers.usual_layer(output)
        assert layer is not None
        self._of_truth = layer == layers.TRUTH
        cell = self._selection.cell if run is self._runs.current else None
        title = "Truth" if self._of_truth else f"{run.title} · {titles[layer]}"
        called = (output.chemicals[index] for index in output.areas)
        colours = GasColours(called, self._document.colours.chosen)
        if (wanted := (output, layer, cell, colours.chosen)) != self._wanted:
            self._wanted = wanted
            self._job.request(
                lambda: replace(
                    _lit(layers.draw(output, layer, colours), output, cell), title=title
                ),
                self._show,
            )
        self._annotate()

    def _show(self, snapshot: Snapshot) -> None:
        self.show_snapshot(snapshot)
        self._annotate()
        self.drawn.emit()

    def _annotate(self) -> None:
        run = self.run
        if run is None or run.output is None:
            return
        probe = self._selection.probe
        marks = [
            Outline(np.array(ring), REJECTED_COLOUR, dashed=True)
            for each in self._rejected
            for ring in each.outline
        ]
        chosen = probe.finding_in(run.output.findings) if probe else None
        if chosen and run is self._runs.current:
            marks += [
                Outline(np.array(ring), "#ffe066", dashed=not chosen.id, bold=True)
                for ring in chosen.outline
            ]
        elif probe and probe.kind in ("pixel", "patch"):
            marks.append(Outline(np.array([probe.pixel]), REGION_COLOUR, handles=(probe.pixel,)))
        if region := self._document.project.region:
            marks.append(Outline(outline(region), REGION_COLOUR, dashed=True))
        self.set_faded(bool(self._runs.stale_because(run)))
        self.set_outlines("selection", marks)
        self.set_caption(self.title, self.legend, self._runs.warning(run, of_truth=self._of_truth))

    @property
    def _rejected(self) -> tuple[PlumeFinding, ...]:
        """The rejected candidates that are outlined."""
        shown = self._display.shows_rejected and not self._of_truth
        return self.run.output.findings.rejected if shown and self.run and self.run.output else ()

    def _probe_at(self, pixel: tuple[int, int]) -> Probe:
        if plume := self._plume_at(pixel):
            return Probe("plume", plume_id=plume)
        for place, each in enumerate(self._rejected):
            rings = (Region(shape="polygon", vertices=ring) for ring in each.outline)
            if sum(shapes.contains(ring, pixel) for ring in rings) % 2:  # a ring may be a hole
                return Probe("rejected", place=place)
        return Probe("patch", pixel)

    def _plume_at(self, pixel: tuple[int, int]) -> int:
        findings = self.run.output.findings if self.run and self.run.output else None
        if findings is None or findings.plume_id is None or not findings.plumes:
            return 0
        return int(findings.plume_id[pixel])

    def _point(self, point: Point | None) -> None:
        scene, pixel = self._document.scene, self.pixel_at(point)
        if pixel and scene and scene.shape == self.shape:
            self._selection.point_at(pixel)

    def _examine(self, point: Point) -> None:
        if not (self.pictures and (pixel := self.pixel_at(point))):
            self._selection.examine(None)
            return
        if self.run is not self._runs.current:
            self._runs.select(self.run)
        self._selection.examine(self._probe_at(pixel))
        self._notifier.wanted.emit("evidence")

    def _extend_menu(self, menu: QMenu, point: Point) -> None:
        pixel = self.pixel_at(point)
        if pixel and self.run and self.run.result and (plume := self._plume_at(pixel)):
            run = self.run
            menu.addSeparator()
            menu.addAction(
                icon("play-box-outline"),
                f"Run the chosen method on plume {plume}",
                lambda: self._notifier.attempt(self._runs.launch, first_pass=run, plume=plume),
            )


def _why_empty(run: ProjectRun | None) -> str:
    if run is None:
        return "Press Find plumes, and the map of what is found appears here."
    if run.task and run.task.error:
        return f"{run.title}: {run.task.error}"
    return f"{run.title}: {run.describe()[0]}"


def _lit(
    snapshot: Snapshot, output: RunOutput, cell: tuple[tuple[str, ...], tuple[str, ...]] | None
) -> Snapshot:
    """With only the pixels of one cell of the confusion table showing."""
    if not (cell and (score := output.score)):
        return snapshot
    true, called = cell
    mask = np.zeros(output.shape, bool)
    if true in score.true_mixtures and called in score.called_mixtures:
        mask = score.pixels(score.true_mixtures.index(true), score.called_mixtures.index(called))
    names = [output.mixture_label(each) for each in cell]
    label = f"{np.count_nonzero(mask):,} pixels: truly {names[0]}, reported as {names[1]}"
    pictures = snapshot.pictures[0], tint(mask, LIT_COLOUR)
    return replace(snapshot, pictures=pictures, legend=((label, LIT_COLOUR),), source=None)

"""The cube's image, and beside or beneath it the current run's map."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter

from plumelab_app.gui.panels.base import Actions, Panel
from plumelab_app.gui.panels.run_map import RunMap
from plumelab_app.gui.panels.scene.look_bar import LookBar
from plumelab_app.gui.panels.scene.tools import Tools
from plumelab_app.gui.panels.scene.view import SceneView
from plumelab_app.gui.state import layers, shapes
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.likeness import Likeness
from plumelab_app.gui.state.loader import Loader
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.threads import Threads
from plumelab_app.gui.state.viewing import Display, Selection
from plumelab_app.gui.widgets.controls import Choice, column, holder, row
from plumelab_app.gui.widgets.image_view import Camera

if TYPE_CHECKING:
    from plumelab_app.gui.panels.scene.score_bar import ScoreBar

_CAPTIONS = 130  # screen points of height taken by the controls, titles and legends


class ScenePanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        selection: Selection,
        display: Display,
        editing: Editing,
        loader: Loader,
        likeness: Likeness,
        notifier: Notifier,
        threads: Threads,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._runs, self._selection = runs, selection
        self.camera = Camera()
        self.view = SceneView(
            document, selection, display, editing, loader, likeness, notifier, threads, self.camera
        )
        self.tools = Tools(document, selection, display, editing, notifier, actions, self.view)
        self.map = RunMap(document, runs, selection, display, notifier, threads, self.camera)
        self.layer_choice = Choice({}, self._pick_layer, "What the map shows")
        self._corner = row(self.layer_choice)
        self.map.set_corner(holder(self._corner))
        self.layer_choice.setMinimumContentsLength(19)
        self.bar = LookBar(document, display, notifier, self.view, actions["images-only"])
        self.score_bar: ScoreBar | None = None  # made for the first detector's result
        self._for_score_bar = document, runs, display, threads, self.map
        self._layer: layers.Layer | None = None
        self._split = QSplitter(Qt.Orientation.Vertical)
        self._split.setChildrenCollapsible(False)
        self._split.addWidget(self.view)
        self._split.addWidget(self.map)
        self.setLayout(column(row(self.bar, margin=5), self._split, grow=self._split, spacing=0))
        self.follow(document.changed, runs.updated, runs.progressed)
        self.follow(selection.probe_changed, selection.cell_changed)
        selection.probe_changed.connect(self._go_to_plume)
        selection.shape_changed.connect(self._go_to_shape)
        document.started.connect(self._start_over)
        runs.began.connect(self._start_over_layer)

    def refresh(self) -> None:
        run, scene = self._runs.current, self._document.scene
        output = run.output if run else None
        if shape := scene.shape if scene else output.shape if output else None:
            # Stacked or side by side, whichever lets the images be larger.
            wide = shape[1] * (self.height() - _CAPTIONS) > shape[0] * self.width()
            self._split.setOrientation(
                Qt.Orientation.Vertical if wide else Qt.Orientation.Horizontal
            )
        if self.map.isHidden() != (run is None):
            self.map.setHidden(run is None)
            self._split.setSizes([10_000, 10_000])
        self.layer_choice.setHidden(output is None)
        if output:
            titles = layers.layers_of(output)
            self.layer_choice.offer(titles)
            self.layer_choice.display(
                self._layer if self._layer in titles else layers.usual_layer(output)
            )
        if self.score_bar is None and run and run.result and run.result.thresholds:
            from plumelab_app.gui.panels.scene import score_bar

            self.score_bar = score_bar.ScoreBar(*self._for_score_bar)
            self._corner.insertWidget(0, self.score_bar)
        if self.score_bar:
            self.score_bar.follow(run, self.layer_choice.value)
        self.map.show_run(run, self._layer)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def _go_to_plume(self) -> None:
        probe, run = self._selection.probe, self._runs.current
        found = probe.finding_in(run.output.findings) if probe and run and run.output else None
        if found and not self.map.underMouse():
            self.view.bring_into_view(found.centre)

    def _go_to_shape(self) -> None:
        if (plume := self._selection.plume) and not self.view.underMouse():
            self.view.bring_into_view(shapes.centre_of(plume))

    def _pick_layer(self, layer: layers.Layer) -> None:
        self._layer = layer
        self._selection.light_cell(None)
        self.invalidate()

    def _start_over(self) -> None:
        self.camera.fit()
        self._start_over_layer()

    def _start_over_layer(self) -> None:
        self._layer = None
        self.invalidate()

"""Runs side by side, panning and zooming together, over one table of their metrics."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QPushButton, QSplitter

from plumelab.reports.figures.maps import crop
from plumelab.reports.plots import Figure
from plumelab.reports.tables import TABLES, Table
from plumelab_app.gui.graphics.map_conversion import to_map
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.panels.run_map import RunMap
from plumelab_app.gui.state import jobs, layers
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.tasks import LatestTask, Tasks
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Display, Selection
from plumelab_app.gui.text import menu_text
from plumelab_app.gui.widgets.controls import Choice, Label, button, column, grid, holder, row
from plumelab_app.gui.widgets.exporting import request_export
from plumelab_app.gui.widgets.image_view import Camera
from plumelab_app.gui.widgets.table_view import TableView

_MOST_MAPS = 12


class ComparePanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        selection: Selection,
        display: Display,
        notifier: Notifier,
        threads: Threads,
        chores: Tasks,
    ) -> None:
        super().__init__(document)
        self._runs, self._selection, self._display = runs, selection, display
        self._notifier, self._threads = notifier, threads
        self.camera = Camera()
        self.maps: list[RunMap] = []
        self._hidden: set[ProjectRun] = set()
        self.layer = Choice({}, lambda _layer: self.invalidate(), "What every map shows")
        self.layer.setMinimumContentsLength(18)
        comparing = {name: entry.title for name, entry in TABLES.items() if entry.compares}
        self.which_table = Choice(
            comparing, lambda _name: self.invalidate(), "The table beneath the maps"
        )
        self.which_table.display("metrics")
        self.runs_menu = QMenu(self)
        self.runs_menu.aboutToShow.connect(self._fill_menu)
        which_runs = QPushButton("Runs")
        which_runs.setMenu(self.runs_menu)
        self._export = button(
            "Export figure…", self._export_figure, "These runs and the truth, side by side"
        )
        self._advice = Label(
            "Finished runs appear here side by side. Run two methods to compare them.", "muted"
        )
        self._advice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._grid = grid(3)
        self._arranged: tuple[int, int] | None = None
        self.table = TableView()
        self._split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._split.addWidget(holder(self._grid))
        self._split.addWidget(self.table)
        self._split.setStretchFactor(0, 1)
        top = row(self.layer, self.which_table, which_runs, None, self._export, margin=5)
        self.setLayout(column(top, self._advice, self._split, grow=self._split, spacing=0))
        self._job = Latest(threads)
        self._task = LatestTask(chores)
        self._tabled: object = None
        self.follow(runs.changed, document.changed, selection.cell_changed)
        self.follow(selection.probe_changed)
        document.started.connect(self.camera.fit)

    def _compared(self) -> list[ProjectRun]:
        return [run for run in self._runs.finished if run not in self._hidden][-_MOST_MAPS:]

    def refresh(self) -> None:
        runs = self._compared()
        self._advice.setVisible(not runs)
        self._split.setVisible(bool(runs))
        self._export.setEnabled(bool(runs))
        offered: dict[layers.Layer, str] = {}
        for run in runs:
            offered |= layers.layers_of(run.final) if run.final else {}
        has_truth = offered.pop(layers.TRUTH, None)
        self.layer.offer(offered | ({layers.GASES: "Gases found"} if runs else {}))
        shown: list[tuple[ProjectRun | None, layers.Layer]] = [
            (run, self.layer.value) for run in runs
        ]
        if has_truth:
            known = next(run for run in reversed(runs) if run.result and run.result.truth)
            shown.insert(0, (known, layers.TRUTH))
        while len(self.maps) < len(shown):
            self.maps.append(
                RunMap(
                    self._document,
                    self._runs,
                    self._selection,
                    self._display,
                    self._notifier,
                    self._threads,
                    self.camera,
                )
            )
        for place, view in enumerate(self.maps):
            view.show_run(*(shown[place] if place < len(shown) else (None, None)))
        if runs and runs[-1].final:
            self._arrange(len(shown), runs[-1].final.shape)
            self._fill_table(runs)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def _arrange(self, count: int, shape: tuple[int, int]) -> None:
        """In as many columns as make the maps largest."""

        def scale(columns: int) -> float:
            height = (self.height() - 160) / math.ceil(count / columns) - 50
            return min(self.width() / columns / shape[1], height / shape[0])

        columns = max(range(1, count + 1), key=scale)
        if (count, columns) != self._arranged:
            self._arranged = count, columns
            for place, view in enumerate(self.maps):
                self._grid.removeWidget(view)
                if place < count:
                    self._grid.addWidget(view, *divmod(place, columns))
                view.setVisible(place < count)

    def _fill_table(self, runs: list[ProjectRun]) -> None:
        name, results = self.which_table.value, [run.result for run in runs if run.result]
        stale = [bool(self._runs.stale_because(run)) for run in runs]
        titles = [run.title + " (stale)" * old for run, old in zip(runs, stale, strict=True)]
        if (wanted := (name, results, titles)) == self._tabled:
            return
        self._tabled = wanted

        def metrics() -> Table:
            table = TABLES["metrics"].build(*results)
            assert table
            return replace(
                table,
                rows=[(title, *rest) for title, (_, *rest) in zip(titles, table.rows, strict=True)],
            )

        def show(table: Table | None) -> None:
            table = table or Table("", ("Does not apply to these runs",), ())
            self.table.show_table(table)
            height = min(34 + 22 * len(table.rows), self.height() // 3)
            self._split.setSizes([self._split.height() - height, height])

        self._job.cancel()
        self._task.cancel()
        if name == "metrics":  # quick, and wanted at once
            self._job.request(metrics, show)
        else:
            build = partial(jobs.build_entry, "table", name, results)
            self._task.request("Preparing the table", build, show, self._notifier.complain)

    def _fill_menu(self) -> None:
        self.runs_menu.clear()
        for run in self._runs.finished:
            action = self.runs_menu.addAction(menu_text(run.title), partial(self._toggle, run))
            action.setCheckable(True)
            action.setChecked(run not in self._hidden)

    def _toggle(self, run: ProjectRun) -> None:
        self._hidden ^= {run}
        self.invalidate()

    def _export_figure(self) -> None:
        """What is on screen: these maps, this part of them, and their badges."""
        views = [view for view in self.maps if view.run and view.pictures]
        shown = [(view.drawing(), view.visible_part()) for view in views]
        columns = self._arranged[1] if self._arranged else None

        def build() -> Figure:
            panels = [
                crop(to_map(snapshot), *(slice(span.start, span.stop) for span in part))
                for snapshot, part in shown
            ]
            return Figure(panels, "Runs side by side.", columns)

        if shown:
            self._threads.run(build, lambda figure: request_export(self, figure))

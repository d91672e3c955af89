"""Every figure and table that a report could hold, for any finished run."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStackedWidget

from plumelab.core.errors import PlumelabError
from plumelab.reports.plots import Figure
from plumelab.reports.tables import Table
from plumelab.results.result import Result
from plumelab_app.common.exports import Kind, catalogue, in_colours
from plumelab_app.gui.graphics.map_conversion import marked
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.state import jobs
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.tasks import LatestTask, Tasks
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.widgets.controls import (
    Choice,
    ElidedLabel,
    Label,
    button,
    column,
    holder,
    row,
)
from plumelab_app.gui.widgets.exporting import request_export
from plumelab_app.gui.widgets.figure_view import FigureView, Prepared, prepare
from plumelab_app.gui.widgets.table_view import TableView

Key = tuple[Kind, str]  # a catalogue, and a name in it
# Hiding the entries that do not apply means building them all, too slow for a larger result.
_MOST_PIXELS_TO_SIFT = 2**19


class CataloguePanel(Panel):
    drawn = Signal()

    def __init__(self, document: OpenProject, runs: Runs, threads: Threads, chores: Tasks) -> None:
        super().__init__(document)
        self._runs = runs
        self.shown: Figure | Table | None = None
        self.run = Choice({}, runs.select, "The run to show")
        self.list = QListWidget()
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.ensurePolished()  # or its rows grow to their styled height at the first click
        self.items: dict[Key, QListWidgetItem] = {}
        for kind in jobs.ON_SCREEN:
            QListWidgetItem(f"{kind}s".upper(), self.list).setFlags(Qt.ItemFlag.NoItemFlags)
            for name, entry in catalogue(kind).items():
                self.items[kind, name] = item = QListWidgetItem(entry.title, self.list)
                item.setToolTip(entry.title)
        self.list.setCurrentRow(1)
        self.list.currentRowChanged.connect(self.invalidate)
        self.title, self.warning = ElidedLabel("", "heading"), Label("", "warning")
        self.export = button("Export…", self._export)
        self.figure, self.table, self.message = FigureView(), TableView(), Label("", "muted")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption = Label("", "muted", wrap=True)
        self._views = QStackedWidget()
        for view in (self.message, self.figure, self.table):
            self._views.addWidget(view)
        side = holder(column(self.run, self.list))
        side.setFixedWidth(270)
        top = row(self.title, self.warning, self.export, grow=self.title)
        main = column(top, self._views, self.caption, grow=self._views)
        self.setLayout(row(side, main, grow=main, margin=8, spacing=14))
        self._building, self._sifting = LatestTask(chores), LatestTask(chores)
        self._preparing = Latest(threads)
        self._wanted: tuple[Result | None, Key] | None = None
        self.follow(runs.changed, document.changed)

    def refresh(self) -> None:
        runs, finished = self._runs, self._runs.finished
        run = runs.current if runs.current in finished else finished[-1] if finished else None
        self.run.offer({each: each.title for each in finished})
        self.run.display(run)
        self.warning.say(runs.warning(run) if run else "")
        result = run.result if run else None
        key = next(key for key, item in self.items.items() if item is self.list.currentItem())
        earlier, self._wanted = self._wanted, (result, key)
        if earlier == self._wanted:
            return
        self.title.setText(self.items[key].text())
        self._preparing.cancel()
        self._building.cancel()
        self._say("Working…" if result else "Figures and tables are made from a finished run.")
        if result:
            build = partial(in_colours, self._document.colours, jobs.build_entry, *key, [result])
            self._building.request("Preparing the view", build, self._built, self._say)
        if not earlier or earlier[0] is not result:
            self._sifting.cancel()
            self._offer(set(self.items))
            if result and result.analysed.size <= _MOST_PIXELS_TO_SIFT:
                sift = partial(jobs.applicable_entries, result)
                self._sifting.request("Listing what applies", sift, self._offer, lambda error: None)

    def _export(self) -> None:
        if isinstance(self.shown, Figure):
            request_export(self, marked(self.shown, self.warning.text()))
        elif self.shown:
            request_export(self, self.shown)

    def _offer(self, keys: set[Key]) -> None:
        for key, item in self.items.items():
            item.setHidden(key not in keys and item is not self.list.currentItem())

    def _say(self, text: str | PlumelabError) -> None:
        self.shown = None
        self.message.setText(str(text))
        self.caption.say("")
        self.export.setEnabled(False)
        self._views.setCurrentWidget(self.message)

    def _built(self, made: Figure | Table | None) -> None:
        if made is None:
            self._say("This does not apply to this run.")
        elif isinstance(made, Table):
            self._show(made, [])
        else:
            self._preparing.request(lambda: prepare(made), partial(self._show, made))

    def _show(self, made: Figure | Table, panels: list[Prepared]) -> None:
        self.shown = made
        self.figure.show_panels(panels)
        if isinstance(made, Table):
            self.table.show_table(made)
        self._views.setCurrentWidget(self.table if isinstance(made, Table) else self.figure)
        self.caption.say(made.note if isinstance(made, Table) else made.caption)
        self.export.setEnabled(True)
        self.drawn.emit()

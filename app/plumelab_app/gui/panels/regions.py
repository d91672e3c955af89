"""The named regions, with the statistics in each of what the image shows."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLineEdit, QToolButton

from plumelab.look.readings import region_statistics
from plumelab.reports.tables import Table
from plumelab_app.gui.panels.base import Actions, Panel
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Display, Selection, region_colour
from plumelab_app.gui.widgets.controls import Label, button, column, row
from plumelab_app.gui.widgets.table_view import TableView

_MOST_PIXELS = 2**16  # read of each region
_ADVICE = "Draw regions with the tools above. Their mean spectra appear in Spectrum."


class RegionsPanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        display: Display,
        editing: Editing,
        notifier: Notifier,
        threads: Threads,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._selection, self._display, self._editing = selection, display, editing
        self._notifier, self._job = notifier, Latest(threads)
        self._wanted: object = None
        self._layers = 1  # rows to a region
        tools = [QToolButton() for _ in range(4)]
        names = "tool-named", "tool-named-ellipse", "tool-named-freehand", "delete"
        for tool, name in zip(tools, names, strict=True):
            tool.setDefaultAction(actions[name])
        self.table = TableView()
        self.table.padding, self.table.widest_column = 14, 90
        self.table.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.table.cell_clicked.connect(
            lambda line, _column: selection.select_shape(("named", line // self._layers))
        )
        self.name = QLineEdit(placeholderText="Name", maxLength=60)
        self.name.editingFinished.connect(self._rename)
        self.evidence = button("Evidence", self._examine, "Which gases this region holds")
        self.note = Label("", "muted", wrap=True)
        controls = column(row(*tools, None), row(self.name, self.evidence, grow=self.name))
        self.setLayout(column(controls, self.table, self.note, grow=self.table, margin=6))
        self.follow(document.changed, display.shown_changed, selection.shape_changed)

    def refresh(self) -> None:
        view, regions = self._display.view, self._document.project.regions
        index = self._selection.named_index
        for control in (self.name, self.evidence):
            control.setEnabled(index is not None)
        if not self.name.isModified():
            self.name.setText("" if index is None else regions[index].name)
        self._mark()
        if (view, regions) == self._wanted:
            return
        self._wanted = view, regions
        if view is None or not regions:
            self._job.cancel()
            self.table.show_table(Table("", (), ()))
            self.note.say("" if regions else _ADVICE)
            return
        shapes = {each.name: each.region for each in regions}
        self._job.request(
            lambda: region_statistics(view, shapes, _MOST_PIXELS),
            lambda table: self._show(table, len(view.names)),
            lambda error: self.note.say(str(error)),
        )

    def _show(self, table: Table, layers: int) -> None:
        def shade(line: int, place: int) -> QColor | None:
            ink = QColor(region_colour(line // layers))
            ink.setAlpha(90)
            return None if place else ink

        self._layers = layers
        self.table.show_table(table, shade)
        # The note says as much, and the export has them.
        self.table.setColumnHidden(6, layers == 1)
        self.table.setColumnHidden(7, True)
        sampled = any(each[5] != each[7] for each in table.rows)
        quantity = table.note if layers > 1 else f"{table.rows[0][6]} · {table.note}"
        self.note.say(quantity + " · large regions are sampled" * sampled)
        self._mark()

    def _mark(self) -> None:
        index = self._selection.named_index
        self.table.clearSelection() if index is None else self.table.selectRow(index * self._layers)

    def _rename(self) -> None:
        if self.name.isModified() and (index := self._selection.named_index) is not None:
            change, name = self._editing.change_named_region, self.name.text().strip()
            self._notifier.attempt(change, index, "Rename region", name=name)
        self.name.setModified(False)
        self.invalidate()

    def _examine(self) -> None:
        if (index := self._selection.named_index) is not None:
            self._editing.set_region(self._document.project.regions[index].region)

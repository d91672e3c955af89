"""A `Table` on screen."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QFont
from PySide6.QtWidgets import QMenu, QTableView

from plumelab.reports.tables import Table
from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.widgets.controls import tooltip
from plumelab_app.gui.widgets.exporting import request_export

Index = QModelIndex | QPersistentModelIndex
Shading = Callable[[int, int], QColor | None]
_Role = Qt.ItemDataRole
_WIDEST_COLUMN = 300


class _Model(QAbstractTableModel):
    table = Table("", (), ())
    shading: Shading | None = None
    headings: tuple[str, ...] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.table.columns)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole:
            return self.table.text(index.row(), index.column())
        if role == _Role.ToolTipRole:
            return tooltip(self.data(index))
        if role == _Role.TextAlignmentRole:
            return self._alignment(index.column())
        if role == _Role.BackgroundRole and self.shading:
            return self.shading(index.row(), index.column())
        if role == _Role.FontRole and (index.row(), index.column()) in self.table.highlighted:
            font = QFont()
            font.setWeight(QFont.Weight.DemiBold)
            return font
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.headings):
            return None
        if role == _Role.DisplayRole:
            return self.headings[section]
        if role == _Role.ToolTipRole:
            return tooltip(self.table.columns[section])
        return self._alignment(section) if role == _Role.TextAlignmentRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        words = self.table.rows and isinstance(self.table.rows[0][column], str)
        side = Qt.AlignmentFlag.AlignLeft if words else Qt.AlignmentFlag.AlignRight
        return side | Qt.AlignmentFlag.AlignVCenter


class TableView(QTableView):
    cell_clicked = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self.setModel(self._model)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(28)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setMinimumHeight(50)
        self.widest_column, self.padding = _WIDEST_COLUMN, 18
        self.clicked.connect(lambda index: self.cell_clicked.emit(index.row(), index.column()))

    @property
    def table(self) -> Table:
        return self._model.table

    def show_table(
        self, table: Table, shading: Shading | None = None, headings: tuple[str, ...] = ()
    ) -> None:
        """`headings` are short stand-ins for the columns' names, which stay in the tooltips."""
        model = self._model
        same_cells = table.columns == model.table.columns and len(table.rows) == len(
            model.table.rows
        )
        if not same_cells:
            model.beginResetModel()
        model.table, model.shading, model.headings = (
            table,
            shading,
            headings or tuple(table.columns),
        )
        if not same_cells:
            model.endResetModel()
        # Measuring the text here is much quicker than letting the view ask for every cell.
        metrics, measured = self.fontMetrics(), range(min(len(table.rows), 60))
        for index, heading in enumerate(model.headings):
            longest = max((table.text(row, index) for row in measured), key=len, default="")
            width = (
                max(metrics.horizontalAdvance(text) for text in (longest, heading)) + self.padding
            )
            self.setColumnWidth(index, min(width, self.widest_column))
        self.viewport().update()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.table.columns:
            menu = QMenu(self)
            menu.aboutToHide.connect(menu.deleteLater)
            menu.addAction(icon("export"), "Export CSV…", lambda: request_export(self, self.table))
            menu.popup(event.globalPos())

"""The screen's rendering of a whole `Figure`: a scrolling grid of plots, maps and matrices."""

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QScrollArea, QWidget

from plumelab.reports.plots import Figure, LinePlot, Matrix
from plumelab.reports.tables import Table
from plumelab_app.gui.graphics.colouring import colour_table, to_bytes
from plumelab_app.gui.graphics.drawings import Snapshot
from plumelab_app.gui.graphics.map_conversion import to_snapshot
from plumelab_app.gui.widgets.controls import Label, column, grid, holder
from plumelab_app.gui.widgets.image_view import Camera, ImageView
from plumelab_app.gui.widgets.plot_view import PlotView
from plumelab_app.gui.widgets.table_view import TableView

Prepared = LinePlot | Snapshot | Matrix


def prepare(figure: Figure) -> list[Prepared]:
    """The slow part of showing a figure, which may be done on any thread."""
    return [
        panel if isinstance(panel, LinePlot | Matrix) else to_snapshot(panel)
        for panel in figure.panels
    ]


class FigureView(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.views: list[QWidget] = []
        self._waiting: list[Prepared] = []
        self._columns = 1
        self._grid = grid(6)
        self._camera = Camera()
        # A panel per turn of the event loop, since two dozen at once would freeze the window.
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._add_next)

    def show_panels(self, panels: list[Prepared]) -> None:
        self._grid, self._camera = grid(6), Camera()
        self.views, self._waiting = [], list(panels)
        self._columns = max(min(self.width() // 440, len(panels)), 1)
        self.setWidget(holder(self._grid))
        self._timer.start()

    def _add_next(self) -> None:
        if not self._waiting:
            self._timer.stop()
            return
        view = self._view_of(self._waiting.pop(0))
        view.setMinimumHeight(185)
        self._grid.addWidget(view, *divmod(len(self.views), self._columns))
        self.views.append(view)

    def _view_of(self, panel: Prepared) -> QWidget:
        if isinstance(panel, LinePlot):
            plot = PlotView(titled=True)
            plot.show_plot(panel)
            return plot
        if isinstance(panel, Snapshot):
            image = ImageView(self._camera)
            image.geography = panel.geography or image.geography
            image.show_snapshot(panel)
            return image
        values, table = np.asarray(panel.values), TableView()
        inks = colour_table(panel.colours)[to_bytes(values, panel.limits)]
        inks[..., 3] = to_bytes(np.abs(values), (0, 1.7 * max(map(abs, panel.limits))))
        numbers = [str(place) for place in range(1, len(panel.column_labels) + 1)]
        rows = [
            (f"{n + 1} · {name}", *values[n].tolist()) for n, name in enumerate(panel.row_labels)
        ]
        formats = dict.fromkeys(range(1, len(numbers) + 1), ".2f")
        table.widest_column, table.padding = 150, 10
        table.show_table(
            Table(panel.title, (panel.label, *panel.column_labels), rows, formats=formats),
            lambda row, col: QColor(*inks[row, col - 1].tolist()) if col else None,
            ("", *numbers),
        )
        return holder(column(Label(panel.title, "heading", wrap=True), table, spacing=2))

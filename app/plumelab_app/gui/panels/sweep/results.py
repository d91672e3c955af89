"""A sweep's curves and tables."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabBar, QWidget

from plumelab.campaigns import sweep_report
from plumelab.campaigns.sweep_result import Sweep
from plumelab.reports.plots import LinePlot
from plumelab_app.gui.widgets.controls import Label, column, holder, tooltip
from plumelab_app.gui.widgets.plot_view import PlotView
from plumelab_app.gui.widgets.table_view import TableView

_INVITATION = (
    "What could this sensor have seen?\n\nA sweep embeds one plume at a time, at many amounts and "
    "places, and counts how often each method finds and names it."
)
_WAITING = "Waiting for the first plume."
# Each plot, and what to say when it has no line.
_PLOTS: dict[str, tuple[Callable[[Sweep], LinePlot], str]] = {
    "Detection": (partial(sweep_report.rate_plot, task="detection"), _WAITING),
    "Identification": (
        partial(sweep_report.rate_plot, task="identification"),
        "No method that names gases has run yet. Detectors only raise alarms.",
    ),
    "Limit against contrast": (sweep_report.limit_plot, "No limit lies within the amounts tried."),
}
# Each table, and short headings for its columns.
_TABLES = {
    "Minimum amounts, ppm·m": (
        sweep_report.limit_table,
        ("Method", "Contrast", "Detected", "Range", "Identified", "Range", "False alarms"),
    ),
    "Rates": (
        sweep_report.rate_table,
        (
            "Method",
            "Contrast",
            "ppm·m",
            "Trials",
            "Detected",
            "Low",
            "High",
            "Named",
            "Low",
            "High",
        ),
    ),
}


class SweepResults(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._sweep: Sweep | None = None
        self.plot, self.table = PlotView(_INVITATION, titled=True), TableView()
        self.plot_tabs, self.table_tabs = self._tabs(*_PLOTS), self._tabs(*_TABLES)
        self.note = Label(role="muted", wrap=True)
        self._lower = holder(column(self.table_tabs, self.table, self.note, grow=self.table))
        split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        upper = column(self.plot_tabs, self.plot, grow=self.plot)
        upper.setContentsMargins(0, 0, 0, 8)
        split.addWidget(holder(upper))
        split.addWidget(self._lower)
        split.setSizes([600, 340])
        self.setLayout(column(split))
        self.show_sweep(None)

    def show_sweep(self, sweep: Sweep | None, *, under_way: bool = False) -> None:
        self._lower.setHidden(sweep is None)
        self.plot_tabs.setHidden(sweep is None)
        earlier, self._sweep = self._sweep, sweep
        if sweep is None:
            self.plot.show_message(_WAITING if under_way else _INVITATION)
        elif sweep is not earlier:
            self._draw()

    def _draw(self) -> None:
        if (sweep := self._sweep) is None:
            return
        make_plot, when_empty = list(_PLOTS.values())[self.plot_tabs.currentIndex()]
        if (plot := make_plot(sweep)).lines:
            self.plot.show_plot(plot)
        else:
            self.plot.show_message(when_empty)
        make_table, headings = list(_TABLES.values())[self.table_tabs.currentIndex()]
        table = make_table(sweep)
        self.table.show_table(table, headings=headings)
        self.note.say(" ".join([table.note, *sweep.notes]))
        self.note.setToolTip(tooltip(sweep_report.method_text(sweep)))

    def _tabs(self, *titles: str) -> QTabBar:
        tabs = QTabBar(expanding=False, drawBase=False)
        for title in titles:
            tabs.addTab(title)
        tabs.currentChanged.connect(lambda _index: self._draw())
        return tabs

"""The screen's rendering of a `LinePlot`, the same value that reports draw and export."""

import html
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent
from PySide6.QtWidgets import QLabel, QMenu, QSizePolicy, QStackedLayout, QWidget

from plumelab.reports.plots import GREY, INK, LinePlot
from plumelab_app.gui.graphics.theme import colours, series_colour
from plumelab_app.gui.widgets.controls import Label, column, holder
from plumelab_app.gui.widgets.exporting import figure_menu

if TYPE_CHECKING:
    from plumelab_app.gui.widgets.plot_canvas import PlotCanvas


class PlotView(QWidget):
    """Call `show_plot` as often as needed: the user's zoom is kept while the axes mean the same."""

    clicked = Signal(float)  # a value of x
    menu_opening = Signal(QMenu, float)
    plot: LinePlot | None = None

    def __init__(self, placeholder: str = "", *, titled: bool = False) -> None:
        """`titled` shows each plot's title, which otherwise appears only when it is exported."""
        super().__init__()
        self._titled = titled
        self._canvas: PlotCanvas | None = None
        self._legend = QLabel()
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self._legend.setIndent(8)
        self._legend.setWordWrap(titled)
        self._legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.placeholder = Label(placeholder, "muted", wrap=True)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.placeholder)
        self._column = column(self._legend, spacing=0)
        self._pages.addWidget(holder(self._column))
        self.setMinimumSize(160, 100)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_message(self, text: str) -> None:
        self.plot = None
        if self._canvas:
            self._canvas.forget()
        self.placeholder.setText(text)
        self._pages.setCurrentIndex(0)

    def prepare(self) -> "PlotCanvas":
        """Make the canvas, which is slow enough to be worth doing while the window is idle."""
        if self._canvas is None:
            from plumelab_app.gui.widgets.plot_canvas import PlotCanvas

            self._canvas = PlotCanvas()
            self._canvas.clicked.connect(self.clicked)
            self._column.addWidget(self._canvas, 1)
        return self._canvas

    def show_plot(self, plot: LinePlot) -> None:
        self.plot, inks = plot, _inks(plot)
        self._pages.setCurrentIndex(1)
        self.prepare().draw(plot, inks)
        legend = _legend(plot, inks, self._titled)
        self._legend.setText(legend)
        self._legend.setToolTip(legend)
        self._legend.setHidden(not legend)

    def fit(self) -> None:
        if self._canvas:
            self._canvas.fit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.plot and self._canvas:
            menu = figure_menu(self, self.plot, self.fit)
            place = self._canvas.mapToScene(self._canvas.mapFrom(self, event.pos()))
            self.menu_opening.emit(menu, self._canvas.x_at(place))
            menu.popup(event.globalPos())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.plot and self._canvas:
            self._canvas.forget()
            self.show_plot(self.plot)


def _inks(plot: LinePlot) -> list[str]:
    """Paper's black and grey become the theme's."""
    themed = {INK: colours().text, GREY: colours().muted}
    turns = np.cumsum([line.colour is None for line in plot.lines]) - 1
    return [
        themed.get(line.colour) or _legible(line.colour) if line.colour else series_colour(turn)
        for line, turn in zip(plot.lines, turns, strict=True)
    ]


def _legible(colour: str) -> str:
    ink = QColor(colour)
    return ink.lighter(135).name() if colours().name == "dark" and ink.lightness() < 95 else colour


def _legend(plot: LinePlot, inks: list[str], titled: bool) -> str:
    entries = [
        (ink, "- -" if line.style == "dashed" else "●", line.label)
        for line, ink in zip(plot.lines, inks, strict=True)
        if line.label
    ]
    if plot.shaded and plot.shaded_label:
        entries.append((colours().faint, "■", plot.shaded_label))
    title = f"<span style='font-weight:600'>{html.escape(plot.title)}</span>&nbsp;&nbsp; "
    return title * bool(plot.title and titled) + "&nbsp;&nbsp; ".join(
        f"<span style='color:{ink}'>{mark}</span>&nbsp;{html.escape(label)}"
        for ink, mark, label in entries
    )

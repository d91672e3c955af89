"""The screen's rendering of a `LinePlot`, the same value that reports draw and export."""

import html

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent
from PySide6.QtWidgets import QLabel, QMenu, QSizePolicy, QStackedLayout, QWidget

from plumelab.reports.plots import GREY, INK, Line, LinePlot
from plumelab_app.widgets.controls import Label, column, holder
from plumelab_app.widgets.exporting import figure_menu
from plumelab_app.widgets.theme import colours, series_colour

_SMOOTH_POINTS = 500  # longer curves are drawn with thin plain lines, which is far quicker


class PlotView(QWidget):
    """Call `show_plot` as often as needed: the user's zoom is kept while the axes mean the same."""

    clicked = Signal(float)  # a value of x
    menu_opening = Signal(QMenu, float)
    plot: LinePlot | None = None

    def __init__(self, placeholder: str = "", *, titled: bool = False) -> None:
        """`titled` shows each plot's title, which otherwise appears only when it is exported."""
        super().__init__()
        self._titled = titled
        self._canvas = pg.PlotWidget(background=None, enableMenu=False)
        self._canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self._canvas.setStyleSheet("background: transparent")
        self._axes = self._canvas.getPlotItem()
        self._axes.hideButtons()
        for side in ("bottom", "left"):  # before any label is set, or the ticks may be rescaled
            self._axes.getAxis(side).enableAutoSIPrefix(False)
        self._axes.layout.setContentsMargins(6, 4, 8, 0)
        self._canvas.scene().sigMouseClicked.connect(self._on_click)
        self._zoomed = False
        self._axes.getViewBox().sigRangeChangedManually.connect(self._on_zoomed)
        self._curves: list[pg.PlotDataItem] = []
        self._extras: list[pg.GraphicsObject] = []
        self._extras_key: object = None
        self._legend = QLabel()
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self._legend.setIndent(8)
        self._legend.setWordWrap(titled)
        self._legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._placeholder = Label(placeholder, "muted", wrap=True)
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._placeholder)
        self._pages.addWidget(
            holder(column(self._legend, self._canvas, grow=self._canvas, spacing=0))
        )
        self.setMinimumSize(160, 100)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_message(self, text: str) -> None:
        self.plot = None
        self._placeholder.setText(text)
        self._pages.setCurrentIndex(0)

    def show_plot(self, plot: LinePlot) -> None:
        earlier, self.plot = self.plot, plot
        self._pages.setCurrentIndex(1)
        while len(self._curves) > len(plot.lines):
            self._axes.removeItem(self._curves.pop())
        while len(self._curves) < len(plot.lines):
            self._curves.append(self._axes.plot())
        inks = _inks(plot)
        for curve, line, ink in zip(self._curves, plot.lines, inks, strict=True):
            _draw(curve, line, ink)
        if earlier is None or _meaning(earlier) != _meaning(plot):
            self._label_axes(plot)
            self.fit()
        elif not self._zoomed and (earlier.x_range, earlier.y_range) != (
            plot.x_range,
            plot.y_range,
        ):
            self.fit()
        self._draw_extras(plot, inks)
        legend = _legend(plot, inks, self._titled)
        self._legend.setText(legend)
        self._legend.setToolTip(legend)
        self._legend.setHidden(not legend)

    def fit(self) -> None:
        self._zoomed = False
        self._axes.enableAutoRange()
        if plot := self.plot:
            self._axes.invertX(bool(plot.x_range and plot.x_range[0] > plot.x_range[1]))
            if plot.x_range:
                self._axes.setXRange(*sorted(_placed(plot.x_range, plot.log_x)), padding=0.01)
            if plot.y_range:
                self._axes.setYRange(*sorted(_placed(plot.y_range, plot.log_y)), padding=0.03)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.plot:
            menu = figure_menu(self, self.plot, self.fit)
            place = self._canvas.mapToScene(self._canvas.mapFrom(self, event.pos()))
            self.menu_opening.emit(menu, self._x_at(place))
            menu.popup(event.globalPos())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and (plot := self.plot):
            self._extras_key = None
            self._label_axes(plot)
            self.show_plot(plot)

    def _on_zoomed(self) -> None:
        self._zoomed = True

    def _x_at(self, place: QPointF) -> float:
        x = self._axes.getViewBox().mapSceneToView(place).x()
        return 10 ** min(x, 300) if self.plot and self.plot.log_x else x

    def _on_click(self, event: pg.GraphicsScene) -> None:
        if event.double():
            self.fit()
        elif event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self._x_at(event.scenePos()))

    def _label_axes(self, plot: LinePlot) -> None:
        self._axes.setLogMode(x=plot.log_x, y=plot.log_y)
        small = self.font()
        small.setPixelSize(11)
        for side, text in (("bottom", plot.x_label), ("left", plot.y_label)):
            axis = self._axes.getAxis(side)
            axis.setPen(colours().faint)
            axis.setTextPen(colours().muted)
            axis.setStyle(maxTickLevel=1, tickLength=4)
            axis.setTickFont(small)
            axis.label.setFont(small)
            axis.setLabel(html.escape(text), color=colours().muted)
        self._axes.getAxis("bottom").setHeight(33)

    def _draw_extras(self, plot: LinePlot, inks: list[str]) -> None:
        bounded = [
            (line, ink)
            for line, ink in zip(plot.lines, inks, strict=True)
            if line.low is not None and line.high is not None
        ]
        key = (*map(tuple, (plot.shaded, plot.x_marks, plot.y_marks)), _meaning(plot), bounded)
        if key == self._extras_key:
            return
        self._extras_key = key
        while self._extras:
            self._axes.removeItem(self._extras.pop())
        shade, rule = _faded(colours().muted, 45), pg.mkPen(colours().muted, dash=[4, 4])
        for span in plot.shaded:
            ends = _placed(span, plot.log_x)
            self._extras.append(
                pg.LinearRegionItem(ends, brush=shade, pen=pg.mkPen(None), movable=False)
            )
        for marks, log, angle in ((plot.x_marks, plot.log_x, 90), (plot.y_marks, plot.log_y, 0)):
            self._extras += [pg.InfiniteLine(at, angle, rule) for at in _placed(marks, log)]
        for line, ink in bounded:
            x = _placed(line.x, plot.log_x)
            low, high = (_placed(np.asarray(y), plot.log_y) for y in (line.low, line.high))
            edges = pg.PlotCurveItem(x, low), pg.PlotCurveItem(x, high)
            self._extras.append(pg.FillBetweenItem(*edges, brush=_faded(ink, 55)))
        for item in self._extras:
            item.setZValue(-10)
            self._axes.addItem(item, ignoreBounds=True)


def _meaning(plot: LinePlot) -> tuple[object, ...]:
    return plot.x_label, plot.y_label, plot.log_x, plot.log_y


def _placed(values: ArrayLike, log: bool) -> np.ndarray:
    numbers = np.asarray(values, float)
    return np.log10(np.maximum(numbers, 1e-300)) if log else numbers


def _inks(plot: LinePlot) -> list[str]:
    """Paper's black and grey become the theme's."""
    themed = {INK: colours().text, GREY: colours().muted}
    turns = np.cumsum([line.colour is None for line in plot.lines]) - 1
    return [
        themed.get(line.colour, line.colour) if line.colour else series_colour(turn)
        for line, turn in zip(plot.lines, turns, strict=True)
    ]


def _faded(colour: str, alpha: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(alpha)
    return faded


def _draw(curve: pg.PlotDataItem, line: Line, ink: str) -> None:
    x, y = np.asarray(line.x, float), np.asarray(line.y, float)
    known = np.isfinite(y)
    if not known.any():
        x, y = x[:0], y[:0]
    smooth = len(x) <= _SMOOTH_POINTS and line.style != "thin"
    pen = pg.mkPen(ink, width=1.6 if smooth else 1, dash=[5, 4] if line.style == "dashed" else None)
    dots = "points" in line.style or known.sum() == 1
    marker = {
        "symbol": "o",
        "symbolSize": 6 if len(x) < 40 else 3.5,
        "symbolBrush": ink,
        "symbolPen": None,
    }
    curve.setData(
        x,
        y,
        pen=None if line.style == "points" else pen,
        connect="finite",
        antialias=len(x) <= _SMOOTH_POINTS,
        **(marker if dots else {"symbol": None}),
    )


def _legend(plot: LinePlot, inks: list[str], titled: bool) -> str:
    entries = [
        (ink, "●", line.label) for line, ink in zip(plot.lines, inks, strict=True) if line.label
    ]
    if plot.shaded and plot.shaded_label:
        entries.append((colours().faint, "■", plot.shaded_label))
    title = f"<b>{html.escape(plot.title)}</b>&nbsp;&nbsp; " if plot.title and titled else ""
    return title + "&nbsp;&nbsp; ".join(
        f"<span style='color:{ink}'>{mark}</span>&nbsp;{html.escape(label)}"
        for ink, mark, label in entries
    )

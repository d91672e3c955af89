"""The axes and curves inside a `PlotView`. pyqtgraph is slow to import, so this is loaded late."""

import html

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor

from plumelab.reports.plots import Line, LinePlot
from plumelab_app.gui.graphics.theme import colours

_SMOOTH_POINTS = 500  # longer curves are drawn with thin plain lines, which is far quicker


class _Axis(pg.AxisItem):
    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Plain numbers, in place of 2·10¹."""
        return [f"{10 ** min(value, 300):g}" for value in values]


class PlotCanvas(pg.GraphicsView):
    clicked = Signal(float)

    def __init__(self) -> None:
        super().__init__(background=None)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setStyleSheet("background: transparent")
        self._plot: LinePlot | None = None
        self._axes = pg.PlotItem(
            enableMenu=False, axisItems={side: _Axis(side) for side in ("bottom", "left")}
        )
        self._box = self._axes.getViewBox()
        self.setCentralItem(self._axes)
        self._axes.hideButtons()
        for side in ("bottom", "left"):  # before any label is set, or the ticks may be rescaled
            self._axes.getAxis(side).enableAutoSIPrefix(False)
        self._axes.layout.setContentsMargins(6, 4, 8, 0)
        self.scene().sigMouseClicked.connect(self._on_click)
        self._zoomed = False
        self._box.sigRangeChangedManually.connect(self._on_zoomed)
        self._curves: list[tuple[pg.PlotCurveItem, pg.ScatterPlotItem]] = []
        self._extras: list[pg.GraphicsObject] = []
        self._extras_key: object = None

    def draw(self, plot: LinePlot, inks: list[str]) -> None:
        earlier, self._plot = self._plot, plot
        while len(self._curves) > len(plot.lines):
            for item in self._curves.pop():
                self._box.removeItem(item)
        while len(self._curves) < len(plot.lines):
            self._curves.append((pg.PlotCurveItem(), pg.ScatterPlotItem()))
            for item in self._curves[-1]:
                self._box.addItem(item)
        for items, line, ink in zip(self._curves, plot.lines, inks, strict=True):
            _draw(*items, plot, line, ink, self.devicePixelRatioF())
        if earlier is None or _meaning(earlier) != _meaning(plot):
            self._label_axes(plot)
            self.fit()
        elif not self._zoomed and _ranges(earlier) != _ranges(plot):
            self.fit()
        self._draw_extras(plot, inks)

    def forget(self) -> None:
        """The next plot starts afresh, with the theme's colours and no zoom."""
        self._plot = self._extras_key = None

    def fit(self) -> None:
        self._zoomed = False
        self._axes.enableAutoRange()
        if plot := self._plot:
            self._axes.invertX(bool(plot.x_range and plot.x_range[0] > plot.x_range[1]))
            if plot.x_range:
                self._axes.setXRange(*sorted(_placed(plot.x_range, plot.log_x)), padding=0.01)
            if plot.y_range:
                self._axes.setYRange(*sorted(_placed(plot.y_range, plot.log_y)), padding=0.03)

    def _on_zoomed(self) -> None:
        self._zoomed = True

    def x_at(self, place: QPointF) -> float:
        x = self._box.mapSceneToView(place).x()
        return 10 ** min(x, 300) if self._plot and self._plot.log_x else x

    def _on_click(self, event: pg.GraphicsScene) -> None:
        if event.double():
            self.fit()
        elif event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self.x_at(event.scenePos()))

    def _label_axes(self, plot: LinePlot) -> None:
        small = self.font()
        small.setPixelSize(11)
        for side, text, log in (
            ("bottom", plot.x_label, plot.log_x),
            ("left", plot.y_label, plot.log_y),
        ):
            axis = self._axes.getAxis(side)
            axis.setLogMode(log)
            axis.setPen(colours().faint)
            axis.setTextPen(colours().muted)
            axis.setStyle(maxTickLevel=1, tickLength=4)
            axis.setTickFont(small)
            axis.label.setFont(small)
            axis.setLabel(html.escape(text), color=colours().muted)
            axis.resizeEvent()  # which is when pyqtgraph centres a label
        self._axes.getAxis("bottom").setHeight(33)

    def _draw_extras(self, plot: LinePlot, inks: list[str]) -> None:
        bounded = [
            (line, ink)
            for line, ink in zip(plot.lines, inks, strict=True)
            if line.low is not None and line.high is not None
        ]
        counts = len(plot.shaded), len(plot.x_marks), len(plot.y_marks)
        if (key := (counts, _meaning(plot), bounded)) == self._extras_key:
            self._place_extras(plot)
            return
        self._extras_key = key
        while self._extras:
            self._axes.removeItem(self._extras.pop())
        shade, rule = _faded(colours().muted, 45), pg.mkPen(colours().muted, dash=[4, 4])
        for _ in plot.shaded:
            self._extras.append(pg.LinearRegionItem(brush=shade, pen=pg.mkPen(None), movable=False))
        for marks, angle in ((plot.x_marks, 90), (plot.y_marks, 0)):
            self._extras += [pg.InfiniteLine(angle=angle, pen=rule) for _ in marks]
        self._place_extras(plot)
        # Fainter when there are several, or together they would hide the curves.
        opacity = round(55 / max(len(bounded), 1) ** 0.75)
        for line, ink in bounded:
            x = _placed(line.x, plot.log_x)
            low, high = (_placed(np.asarray(y), plot.log_y) for y in (line.low, line.high))
            edges = pg.PlotCurveItem(x, low), pg.PlotCurveItem(x, high)
            self._extras.append(pg.FillBetweenItem(*edges, brush=_faded(ink, opacity)))
        for item in self._extras:
            item.setZValue(-10)
            self._axes.addItem(item, ignoreBounds=True)

    def _place_extras(self, plot: LinePlot) -> None:
        """Moving spans and rules is much quicker than making them anew."""
        extras = iter(self._extras)
        for span in plot.shaded:
            next(extras).setRegion(_placed(span, plot.log_x))
        for at in (*_placed(plot.x_marks, plot.log_x), *_placed(plot.y_marks, plot.log_y)):
            next(extras).setPos(at)


def _meaning(plot: LinePlot) -> tuple[object, ...]:
    return plot.x_label, plot.y_label, plot.log_x, plot.log_y


def _ranges(plot: LinePlot) -> tuple[object, ...]:
    return plot.x_range, plot.y_range


def _placed(values: ArrayLike, log: bool) -> np.ndarray:
    numbers = np.asarray(values, float)
    return np.log10(np.where(numbers > 0, numbers, np.nan)) if log else numbers


def _faded(colour: str, alpha: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(alpha)
    return faded


def _draw(
    curve: pg.PlotCurveItem,
    dots: pg.ScatterPlotItem,
    plot: LinePlot,
    line: Line,
    ink: str,
    scale: float,
) -> None:
    """pyqtgraph's pens count the screen's own pixels, of which there are `scale` to a point."""
    x, y = _placed(line.x, plot.log_x), _placed(line.y, plot.log_y)
    known = np.isfinite(x) & np.isfinite(y)
    short = len(x) <= _SMOOTH_POINTS
    if line.style == "points" or not known.any():
        curve.clear()
    else:
        width = 1.5 * scale if short and line.style != "thin" else 1
        pen = pg.mkPen(ink, width=width, dash=[5, 4] if line.style == "dashed" else None)
        curve.setData(x, y, pen=pen, connect="finite", antialias=short)
    if "points" in line.style or known.sum() == 1:
        dots.setData(x[known], y[known], size=6 if len(x) < 40 else 3.5, brush=ink, pen=None)
    elif len(dots.data):
        dots.clear()

"""A histogram with a span that can be dragged, by either end or as a whole."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QColor, QContextMenuEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from plumelab.reports.plots import LinePlot
from plumelab_app.gui.graphics.theme import colours
from plumelab_app.gui.widgets.controls import column, quietly
from plumelab_app.gui.widgets.exporting import figure_menu


class Histogram(QWidget):
    dragged = Signal(float, float)
    plot: LinePlot | None = None

    def __init__(self) -> None:
        super().__init__()
        self.canvas = canvas = pg.PlotWidget(background=None, enableMenu=False)
        canvas.setMouseEnabled(False, False)
        canvas.hideAxis("left")
        canvas.hideButtons()
        self._curve = pg.PlotCurveItem(fillLevel=0)
        self.span = pg.LinearRegionItem(swapMode="block")
        self.span.sigRegionChanged.connect(lambda: self.dragged.emit(*self.span.getRegion()))
        self.span.sigRegionChangeFinished.connect(lambda: self._fit())
        canvas.addItem(self._curve)
        canvas.addItem(self.span)
        self.setLayout(column(canvas))
        self.setMinimumSize(120, 60)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    @property
    def dragging(self) -> bool:
        return any(part.moving for part in (self.span, *self.span.lines))

    def show_plot(self, plot: LinePlot) -> None:
        """Its one line is the counts, and its two `x_marks` are the span."""
        self.plot, line, theme = plot, plot.lines[0], colours()
        self._curve.setData(
            np.asarray(line.x), np.asarray(line.y), pen=theme.muted, brush=theme.faint
        )
        wash = QColor(theme.accent_hover)
        wash.setAlpha(45)
        self.span.setBrush(wash)
        self.span.setHoverBrush(wash)
        for end in self.span.lines:
            end.setPen(theme.accent_hover, width=2)
            end.setHoverPen(theme.text, width=3)
        self.canvas.getAxis("bottom").setTextPen(theme.muted)
        with quietly(self.span):
            self.span.setRegion(plot.x_marks)
        self._fit()

    def _fit(self) -> None:
        if self.plot:
            places = np.r_[np.asarray(self.plot.lines[0].x), self.span.getRegion()]
            self.canvas.setXRange(places.min(), places.max(), padding=0.06)
            self.canvas.setYRange(0, max(np.max(self.plot.lines[0].y), 1) * 1.05, padding=0)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.plot:
            figure_menu(self, self.plot, self._fit).popup(event.globalPos())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.plot:
            self.show_plot(self.plot)

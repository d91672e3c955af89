"""The pyqtgraph items inside an `ImageView`. pyqtgraph is slow to import, so this is loaded late.

In `box`, x is the column and y the row, and whole numbers are pixel centres. Items such as
regions, rulers and scale bars can be added to it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QRegion, QTransform
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem, QWidget

from plumelab_app.gui.graphics.colouring import colour_table
from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.graphics.theme import colours

# The limit drops a drag's last move. Listeners that are slow pace themselves.
pg.setConfigOption("mouseRateLimit", 0)
_Button = Qt.MouseButton
_HALF_LABEL = 32  # screen points by which a number may overhang the colour bar


class _Box(pg.ViewBox):
    """Pans and zooms as usual, unless a tool takes a drag with the left button."""

    clicked = Signal(QPointF)
    double_clicked = Signal(QPointF)
    drag_moved = Signal(QPointF)
    drag_ended = Signal()

    def __init__(self, takes_drag: Callable[[QPointF], bool]) -> None:
        super().__init__(invertY=True, enableMenu=False, defaultPadding=0)
        self.disableAutoRange()
        self._takes_drag, self._taken = takes_drag, False
        self.panning = False

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == _Button.LeftButton:
            event.accept()
            (self.double_clicked if event.double() else self.clicked).emit(event.scenePos())

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() == _Button.RightButton:
            return  # it would zoom the axes unequally
        if event.isStart():
            left = event.button() == _Button.LeftButton
            self._taken = left and self._takes_drag(event.buttonDownScenePos())
        event.accept()
        self.panning = not (self._taken or event.isFinish())
        if not self._taken:
            super().mouseDragEvent(event, axis)
        elif not event.isFinish():
            self.drag_moved.emit(event.scenePos())
        if event.isFinish():
            self.drag_ended.emit()


class _Image(pg.ImageItem):
    qimage: QImage | None
    opaque = False

    def render(self) -> None:
        super().render()
        if self.qimage is not None:  # Qt scales these formats much faster than indexed colour
            kinds = QImage.Format
            kind = kinds.Format_RGB32 if self.opaque else kinds.Format_ARGB32_Premultiplied
            self.qimage = self.qimage.convertToFormat(kind)

    def paint(self, painter: QPainter, *arguments: Any) -> None:
        # Enlarged pixels stay square, since each is a measurement; slight scaling is smoothed.
        smooth = painter.transform().m11() < 2
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        for other in self.parentItem().childItems():
            if other.opaque and other.zValue() > self.zValue() and other.opacity() == 1:
                _leave_out(painter, self.mapRectFromItem(other, other.boundingRect()))
        super().paint(painter, *arguments)


def _leave_out(painter: QPainter, hidden: QRectF) -> None:
    """Scaling a picture is most of a frame's cost, and a coarse one lies under the detail."""
    transform, window = painter.worldTransform(), painter.window()
    # Its outermost points on the screen are only partly covered.
    inside = (transform.mapRect(hidden).adjusted(1, 1, -1, -1) & QRectF(window)).toRect()
    painter.resetTransform()
    painter.setClipRegion(QRegion(window) - QRegion(inside), Qt.ClipOperation.IntersectClip)
    painter.setWorldTransform(transform)


class ImageCanvas(pg.GraphicsView):
    def __init__(
        self,
        parent: QWidget,
        annotate: Callable[[QPainter], None],
        takes_drag: Callable[[QPointF], bool],
    ) -> None:
        """`annotate` paints over the items. It and `takes_drag` work in screen points."""
        super().__init__(parent, background=None)
        self._annotate = annotate
        # Keys, menus and drops are the parent's.
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAcceptDrops(False)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.box = _Box(takes_drag)
        self.addItem(self.box)
        self.images: dict[int, _Image] = {}
        self.colour_bar: pg.ColorBarItem | None = None
        self._bar_style: object = None
        # The last row and column of a coarse picture overhang the image.
        self._extent = QGraphicsRectItem()
        self._extent.setPen(Qt.PenStyle.NoPen)
        self._extent.setFlag(QGraphicsItem.GraphicsItemFlag.ItemClipsChildrenToShape)
        self.box.addItem(self._extent, ignoreBounds=True)

    def prepare(self) -> None:
        """Make the colour bar, which is slow enough to be worth doing while the window is idle."""
        self.colour_bar = self.colour_bar or self._make_colour_bar()

    def look(self, stage: QRectF, seen: QRectF, extent: QRectF) -> None:
        """Show the pixels `seen`, of an image covering `extent`, on the screen's `stage`."""
        self._extent.setRect(extent)
        self.box.setGeometry(stage)
        self.box.setRange(seen, padding=0)

    def show_picture(self, layer: int, picture: Picture | None) -> None:
        if picture is None or not picture.values.size:
            if layer in self.images:
                self.images[layer].clear()
                self.images[layer].opaque = False
            return
        if layer not in self.images:
            self.images[layer] = _Image(axisOrder="row-major")
            self.images[layer].setParentItem(self._extent)
            self.images[layer].setZValue(layer)
        image, values, step = self.images[layer], picture.values, picture.step
        if values.ndim == 3:
            image.opaque = bool((values[..., 3:] == 255).all())
            image.setImage(values, autoLevels=False, levels=None, lut=None)
        else:
            table = colour_table(picture.colour_map)[:, :3]
            values = values.astype(np.float32, copy=False)
            image.opaque = not np.isnan(values.min())
            image.setImage(values, autoLevels=False, levels=picture.levels, lut=table)
        top, left = picture.origin
        image.setTransform(QTransform(step, 0, 0, step, left - 0.5, top - 0.5))

    def show_scale(self, picture: Picture | None, place: QRect) -> None:
        """A colour bar of the picture's levels, or none."""
        if picture is not None:
            self.prepare()
        if (bar := self.colour_bar) is not None:
            bar.setVisible(picture is not None)
        if picture is None or bar is None:
            return
        if (style := (picture.colour_map, colours())) != self._bar_style:
            self._bar_style = style
            bar.setColorMap(pg.ColorMap(None, colour_table(picture.colour_map)))
            bar.axis.setTextPen(colours().muted)
        if tuple(bar.values) != tuple(picture.levels):
            bar.setLevels(picture.levels)
            bar.axis.setTicks([[(level, f"{level:.4g}") for level in picture.levels]])
        bar.setGeometry(QRectF(place))

    def drawBackground(self, painter: QPainter, area: QRectF | QRect) -> None:
        painter.fillRect(area, colours().canvas)

    def drawForeground(self, painter: QPainter, area: QRectF | QRect) -> None:
        painter.save()
        painter.setFont(self.font())
        self._annotate(painter)
        painter.restore()

    def _make_colour_bar(self) -> pg.ColorBarItem:
        bar = pg.ColorBarItem(
            values=(0, 0),
            width=7,
            interactive=False,
            orientation="horizontal",
            colorMapMenu=False,
        )
        for side in ("left", "right", "top"):
            bar.hideAxis(side)
        bar.axis.setStyle(tickLength=0, tickTextOffset=0, hideOverlappingLabels=_HALF_LABEL)
        bar.axis.setPen((0, 0, 0, 0))
        bar.axis.setHeight(16)
        bar.axis.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        bar.layout.setContentsMargins(_HALF_LABEL, 2, _HALF_LABEL, 0)
        bar.hide()
        self.addItem(bar)
        return bar

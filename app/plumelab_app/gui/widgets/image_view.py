"""Layers of pictures and outlines over an image's pixel grid, with pan and zoom."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QMenu, QSizePolicy, QWidget

from plumelab.reports.plots import Figure, Map
from plumelab_app.gui.graphics.colouring import to_image
from plumelab_app.gui.graphics.drawings import Outline, Picture, Snapshot
from plumelab_app.gui.graphics.theme import colours
from plumelab_app.gui.widgets import annotations, controls
from plumelab_app.gui.widgets.exporting import figure_menu

Point = tuple[float, float]  # row, column; whole numbers are pixel centres
Part = tuple[slice, slice]
_WHOLE_PICTURE = 2**20  # larger pictures are coloured only where they are seen
_MARGIN = 6
_WIDE_ENOUGH = 40  # screen points across a strip


class Camera(QObject):
    """Where a view looks. Views that share one pan and zoom together."""

    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.centre: Point = (0.0, 0.0)
        self.zoom: float | None = None  # screen points per pixel; None fits the whole image

    def look(self, centre: Point, zoom: float | None) -> None:
        self.centre, self.zoom = centre, zoom
        self.moved.emit()

    def fit(self) -> None:
        self.look(self.centre, None)


@dataclass(frozen=True)
class Drag:
    """What a drag with the left button does in place of panning."""

    move: Callable[[Point], object]
    finish: Callable[[], object] = lambda: None


class ImageView(QWidget):
    """Call `set_shape`, then `set_picture` and `set_outlines`. Neither disturbs the zoom."""

    hovered = Signal(object)  # a Point, or None on leaving
    clicked = Signal(object)  # a Point, which may lie outside the image
    double_clicked = Signal(object)
    view_changed = Signal()
    menu_opening = Signal(QMenu, object)  # add entries for the Point here

    def __init__(self, camera: Camera | None = None) -> None:
        super().__init__()
        self.camera = camera or Camera()
        self.camera.moved.connect(self._on_moved)
        self.shape = (0, 0)
        self.title = ""
        self.warning = ""  # a badge, such as "Stale"
        self.faded = False  # draw all but the lowest picture faintly
        self.placeholder = ""  # shown while there is no picture
        self.legend: tuple[tuple[str, str], ...] = ()
        self.pictures: dict[int, Picture] = {}
        self.outlines: dict[str, Sequence[Outline]] = {}
        # Asked, with the point pressed, when a drag begins. None from it means "pan".
        self.start_drag: Callable[[Point], Drag | None] = lambda point: None
        self._images: dict[int, tuple[Part, QImage]] = {}
        self._corner: QWidget | None = None
        self._source: Figure | Map | None = None
        self._pressed: QPointF | None = None
        self._drag: Drag | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(120, 90)

    def sizeHint(self) -> QSize:
        return QSize(400, 240)

    def set_corner(self, control: QWidget) -> None:
        """Put a control in the top right corner, in place of the title's part after " · "."""
        self._corner = control
        control.setFixedHeight(annotations.BAR - 2)
        control.setStyleSheet("padding-top: 0; padding-bottom: 0")
        layout = controls.column(controls.row(None, control), None)
        layout.setContentsMargins(0, 2, _MARGIN, 0)
        self.setLayout(layout)

    def set_shape(self, rows: int, cols: int) -> None:
        if self.shape != (rows, cols):
            self.shape = rows, cols
            self.clear()

    def clear(self) -> None:
        self.pictures.clear()
        self._images.clear()
        self.outlines.clear()
        self.legend, self._source = (), None
        self.update()

    def set_picture(self, picture: Picture | None, layer: int = 0) -> None:
        """Higher layers are drawn over lower ones."""
        self._images.pop(layer, None)
        self.pictures.pop(layer, None)
        if picture is not None and picture.values.size:
            self.pictures[layer] = picture
        self.update()

    def set_outlines(self, group: str, outlines: Sequence[Outline]) -> None:
        self.outlines[group] = outlines
        self.update()

    def set_caption(
        self, title: str, legend: Sequence[tuple[str, str]] = (), warning: str = ""
    ) -> None:
        """`legend` pairs labels with colours."""
        self.title, self.legend, self.warning = title, tuple(legend), warning
        self.update()

    def show_snapshot(self, snapshot: Snapshot, warning: str = "") -> None:
        self.set_shape(*snapshot.shape)
        for layer in {*self.pictures, *range(len(snapshot.pictures))}:
            self.set_picture(
                snapshot.pictures[layer] if layer < len(snapshot.pictures) else None, layer
            )
        self.set_outlines("", snapshot.outlines)
        self.set_caption(snapshot.title, snapshot.legend, warning)
        self._source = snapshot.source

    def drawing(self) -> Snapshot:
        return Snapshot(
            self.shape,
            tuple(self.pictures[layer] for layer in sorted(self.pictures)),
            tuple(outline for group in self.outlines.values() for outline in group),
            self.legend,
            " · ".join(filter(None, (self.title, self.warning))),
            self._source,
        )

    # Geometry

    @property
    def zoom(self) -> float:
        return self.camera.zoom or self._fitting_zoom()

    @property
    def dragging(self) -> bool:
        return self._drag is not None

    def to_screen(self, point: Point) -> QPointF:
        return self._transform().map(QPointF(point[1], point[0]))

    def to_pixel(self, position: QPointF) -> Point:
        point = self._transform().inverted()[0].map(position)
        return point.y(), point.x()

    def pixel_at(self, point: Point | None) -> tuple[int, int] | None:
        """The pixel that holds `point`, if the image has one there."""
        if point is None:
            return None
        row, col = (math.floor(value + 0.5) for value in point)
        return (row, col) if 0 <= row < self.shape[0] and 0 <= col < self.shape[1] else None

    def visible_part(self) -> Part:
        """The pixels in view, stepped to about one per pixel of the screen."""
        step = max(1, int(1 / (self.zoom * self.devicePixelRatioF())))
        corners = self.to_pixel(QPointF()), self.to_pixel(QPointF(self.width(), self.height()))
        rows, cols = (
            # Starting on a multiple of the step keeps the picture from shimmering as it pans.
            slice(
                min(max(int(low) // step * step, 0), size), min(max(int(high) + 2, 0), size), step
            )
            for low, high, size in zip(*corners, self.shape, strict=True)
        )
        return rows, cols

    def start_view(self) -> None:
        """Fit the image or, if it is a strip too long to make out that way, show its beginning."""
        (rows, cols), stage = self.shape, self._stage()
        if min(rows, cols) < _WIDE_ENOUGH or min(rows, cols) * self._fitting_zoom() > _WIDE_ENOUGH:
            self.camera.fit()
        elif rows > cols:
            zoom = min(stage.width() / cols, 1.0)
            self.camera.look((stage.height() / zoom / 2, (cols - 1) / 2), zoom)
        else:
            zoom = min(stage.height() / rows, 1.0)
            self.camera.look(((rows - 1) / 2, stage.width() / zoom / 2), zoom)

    def bring_into_view(self, point: Point) -> None:
        if self.camera.zoom and not self._stage().contains(self.to_screen(point)):
            self.camera.look(point, self.camera.zoom)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        fitting = self._fitting_zoom()
        zoom = min(self.zoom * factor, max(64.0, fitting))
        if zoom <= fitting:
            self.camera.fit()
            return
        centre = self._centre()
        fixed, shrink = self.to_pixel(about) if about else centre, self.zoom / zoom
        row, col = (at + (mid - at) * shrink for at, mid in zip(fixed, centre, strict=True))
        self.camera.look((row, col), zoom)

    def _stage(self) -> QRectF:
        """The room between the title above and the key below."""
        return QRectF(self.rect()).adjusted(_MARGIN, annotations.BAR, -_MARGIN, -annotations.BAR)

    def _fitting_zoom(self) -> float:
        stage, (rows, cols) = self._stage(), self.shape
        return max(min(stage.height() / max(rows, 1), stage.width() / max(cols, 1)), 1e-6)

    def _centre(self) -> Point:
        if self.camera.zoom is None:
            return (self.shape[0] - 1) / 2, (self.shape[1] - 1) / 2
        return self.camera.centre

    def _transform(self) -> QTransform:
        (row, col), zoom, middle = self._centre(), self.zoom, self._stage().center()
        return QTransform(zoom, 0, 0, zoom, middle.x() - col * zoom, middle.y() - row * zoom)

    def _on_moved(self) -> None:
        self.update()
        self.view_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.view_changed.emit()

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours().canvas)
            if not self.pictures:
                annotations.draw_placeholder(painter, self.rect(), self.placeholder)
                return
            transform = self._transform()
            painter.setClipRect(transform.mapRect(QRectF(-0.5, -0.5, *self.shape[::-1])))
            for layer in sorted(self.pictures):
                painter.setOpacity(0.3 if self.faded and layer else 1)
                self._draw_picture(painter, transform, layer)
            painter.setOpacity(1)
            painter.setClipping(False)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            outlines = [outline for group in self.outlines.values() for outline in group]
            annotations.draw_outlines(painter, transform, outlines)
            if self.camera.zoom:
                whole = transform.mapRect(QRectF(-0.5, -0.5, *self.shape[::-1]))
                annotations.draw_position(painter, self._stage(), whole)
            taken = self._corner.width() + _MARGIN if self._corner else 0
            title = self.title.partition(" · ")[0] if self._corner else self.title
            annotations.draw_title(painter, self.rect(), taken, title, self.warning)
            scales = [self.pictures[n] for n in sorted(self.pictures) if self.pictures[n].label]
            annotations.draw_key(painter, self.rect(), self.legend, scales[-1] if scales else None)

    def _draw_picture(self, painter: QPainter, transform: QTransform, layer: int) -> None:
        picture = self.pictures[layer]
        rows, cols = picture.values.shape[:2]
        part = slice(0, rows, 1), slice(0, cols, 1)
        if rows * cols > _WHOLE_PICTURE and (picture.origin, picture.step) == ((0, 0), 1):
            part = self.visible_part()
            if not picture.values[part].size:
                return
        if layer not in self._images or self._images[layer][0] != part:
            self._images[layer] = part, to_image(picture, part)
        image, step = self._images[layer][1], picture.step * part[0].step
        top, left = (at + span.start - 0.5 for at, span in zip(picture.origin, part, strict=True))
        target = QRectF(left, top, image.width() * step, image.height() * step)
        # Enlarged pixels stay square, since each is a measurement; slight scaling is smoothed.
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.zoom * step < 2)
        painter.drawImage(transform.mapRect(target), image)

    # Mouse

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton and self._drag is None:
            self._pressed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        if self._pressed is not None and self._drag is None:
            if (position - self._pressed).manhattanLength() < QApplication.startDragDistance() / 2:
                return
            if event.buttons() & Qt.MouseButton.LeftButton:
                self._drag = self.start_drag(self.to_pixel(self._pressed))
            self._drag = self._drag or self._pan(self.to_pixel(self._pressed))
        if self._drag:
            self._drag.move(self.to_pixel(position))
        self.hovered.emit(self.to_pixel(position))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            return
        drag, pressed, self._drag, self._pressed = self._drag, self._pressed, None, None
        if drag:
            drag.finish()
        elif pressed is not None and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self.to_pixel(pressed))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_clicked.emit(self.to_pixel(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.25 ** (event.angleDelta().y() / 120), event.position())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.pictures and self._drag is None:
            menu = figure_menu(self, self.drawing(), self.camera.fit)
            self.menu_opening.emit(menu, self.to_pixel(QPointF(event.pos())))
            menu.popup(event.globalPos())

    def _pan(self, held: Point) -> Drag:
        def move(point: Point) -> None:
            if self.camera.zoom is not None:
                row, col = (
                    min(max(middle + start - now, 0), size - 1)
                    for middle, start, now, size in zip(
                        self._centre(), held, point, self.shape, strict=True
                    )
                )
                self.camera.look((row, col), self.zoom)

        return Drag(move)

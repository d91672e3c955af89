"""Layers of pictures and outlines over an image's pixel grid, with pan and zoom."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from plumelab.reports.geography import Bearings, Geography
from plumelab.reports.plots import Figure, Map
from plumelab_app.gui.graphics.drawings import Outline, Picture, Snapshot
from plumelab_app.gui.graphics.theme import colours
from plumelab_app.gui.widgets import annotations, controls
from plumelab_app.gui.widgets.exporting import figure_menu

if TYPE_CHECKING:
    from plumelab_app.gui.widgets.image_canvas import ImageCanvas

Point = tuple[float, float]  # row, column; whole numbers are pixel centres
Part = tuple[slice, slice]
_WHOLE_PICTURE = 2**20  # larger pictures are coloured only where they are seen
_MARGIN = 6
_NARROWEST_STRIP = 40  # screen points across a fitted image; a narrower one opens zoomed in
_MOST_ZOOM = 64.0
_COLOUR_BAR_WIDTH = 170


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
        self.camera.moved.connect(self._follow_camera)
        self.shape = (0, 0)
        self.title = ""
        self.warning = ""  # a badge, such as "Stale"
        self.placeholder = ""  # shown while there is no picture
        self.legend: tuple[tuple[str, str], ...] = ()
        self.geography = Geography()
        self._measuring = False
        self._ground: tuple[object, Bearings] | None = None
        self.pictures: dict[int, Picture] = {}
        self.outlines: dict[str, Sequence[Outline]] = {}
        # Asked, with the point pressed, when a drag begins. None from it means "pan".
        self.start_drag: Callable[[Point], Drag | None] = lambda point: None
        self._canvas: ImageCanvas | None = None
        self._corner: QWidget | None = None
        self._source: Figure | Map | None = None
        self._drag: Drag | None = None
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(120, 90)

    def sizeHint(self) -> QSize:
        return QSize(400, 240)

    @property
    def canvas(self) -> "ImageCanvas":
        """Made when first needed, to keep pyqtgraph off the start-up path."""
        if self._canvas is None:
            from plumelab_app.gui.widgets.image_canvas import ImageCanvas

            self._canvas = canvas = ImageCanvas(self, self._annotate_canvas, self._begin_drag)
            box = canvas.box
            box.sigRangeChangedManually.connect(self._lead_camera)
            box.clicked.connect(lambda at: self.clicked.emit(self.to_pixel(at)))
            box.double_clicked.connect(lambda at: self.double_clicked.emit(self.to_pixel(at)))
            box.drag_moved.connect(lambda at: self._drag and self._drag.move(self.to_pixel(at)))
            box.drag_ended.connect(self._end_drag)
            canvas.scene().sigMouseMoved.connect(self._hover)
            self._place_canvas()
            canvas.lower()
            canvas.show()
        return self._canvas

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
            self._place_canvas()

    def clear(self) -> None:
        for layer in list(self.pictures):
            self.set_picture(None, layer)
        self.outlines.clear()
        self.legend, self._source = (), None
        self._redraw()

    def set_picture(self, picture: Picture | None, layer: int = 0) -> None:
        """Higher layers are drawn over lower ones."""
        if picture is not None and picture.values.size:
            self.pictures[layer] = picture
            self.canvas.show_picture(layer, self._part_in_view(picture))
        elif self.pictures.pop(layer, None):
            self.canvas.show_picture(layer, None)
        self._show_scale()

    def set_faded(self, faded: bool) -> None:
        """Draw all but the lowest picture faintly."""
        for layer, image in self._canvas.images.items() if self._canvas else ():
            image.setOpacity(0.3 if faded and layer else 1)

    def set_outlines(self, group: str, outlines: Sequence[Outline]) -> None:
        self.outlines[group] = outlines
        self._redraw()

    def set_caption(
        self, title: str, legend: Sequence[tuple[str, str]] = (), warning: str = ""
    ) -> None:
        """`legend` pairs labels with colours."""
        self.title, self.legend, self.warning = title, tuple(legend), warning
        self._redraw()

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
            self.title,
            self._source,
            self.warning,
            self.geography,
        )

    def set_geography(self, geography: Geography) -> None:
        if geography != self.geography:
            self.geography = geography
            self.set_outlines("ruler", ())

    def use_ruler(self, wanted: bool) -> None:
        """While it is in use, a drag measures."""
        self._measuring = wanted
        self.set_outlines("ruler", ())

    def _measure(self, start: Point, end: Point) -> None:
        text = self.geography.measure_text(start, end)
        line = Outline(
            np.array([start, end]), "#ffffff", text, bold=True, closed=False, handles=(start, end)
        )
        middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        self.set_outlines("ruler", [replace(line, anchor=(middle, 0))])

    def _ground_in_view(self) -> Bearings:
        """A swath's scale changes across it, but too slowly to be worked out for every frame."""
        seen = self._seen().center()
        near = np.clip(np.round([seen.y() / 32, seen.x() / 32]) * 32, 0, self.shape).tolist()
        if not self._ground or self._ground[0] != (self.geography, near):
            self._ground = (self.geography, near), self.geography.ground((near[0], near[1]))
        return self._ground[1]

    # Geometry

    @property
    def zoom(self) -> float:
        return self.camera.zoom or self._fitting_zoom()

    @property
    def dragging(self) -> bool:
        return self._drag is not None

    def to_screen(self, point: Point) -> QPointF:
        return self.canvas.box.mapViewToScene(QPointF(point[1], point[0]))

    def to_pixel(self, position: QPointF) -> Point:
        point = self.canvas.box.mapSceneToView(position)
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
        seen = self._seen()
        corners = (seen.top(), seen.left()), (seen.bottom(), seen.right())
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
        if (
            min(rows, cols) < _NARROWEST_STRIP
            or min(rows, cols) * self._fitting_zoom() > _NARROWEST_STRIP
        ):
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

    def zoom_by(self, factor: float) -> None:
        self._look(self._seen().center(), self.zoom * factor)

    def _look(self, centre: QPointF, zoom: float) -> None:
        """Never further out than the whole image, nor centred off it."""
        fitting, (rows, cols) = self._fitting_zoom(), self.shape
        if zoom <= fitting * 1.001:
            self.camera.fit()
        else:
            inside = min(max(centre.y(), 0), rows - 1), min(max(centre.x(), 0), cols - 1)
            self.camera.look(inside, min(zoom, max(_MOST_ZOOM, fitting)))

    def _stage(self) -> QRectF:
        """The room between the title above and the key below."""
        return QRectF(self.rect()).adjusted(_MARGIN, annotations.BAR, -_MARGIN, -annotations.BAR)

    def _fitting_zoom(self) -> float:
        stage, (rows, cols) = self._stage(), self.shape
        return max(min(stage.height() / max(rows, 1), stage.width() / max(cols, 1)), 1e-6)

    def _extent(self) -> QRectF:
        return QRectF(-0.5, -0.5, *self.shape[::-1])

    def _seen(self) -> QRectF:
        """The pixel coordinates that fill the stage."""
        seen, camera = QRectF(QPointF(), self._stage().size() / self.zoom), self.camera
        seen.moveCenter(QPointF(*camera.centre[::-1]) if camera.zoom else self._extent().center())
        return seen

    def _lead_camera(self) -> None:
        """The mouse has panned or zoomed this view, and those that share its camera follow."""
        seen = self.canvas.box.viewRect()
        self._look(seen.center(), self._stage().width() / seen.width())

    def _follow_camera(self) -> None:
        self._place_canvas()
        for layer, picture in self.pictures.items():
            if (part := self._part_in_view(picture)) is not picture:
                self.canvas.show_picture(layer, part)
        self.view_changed.emit()

    def _place_canvas(self) -> None:
        if self._canvas:
            self._canvas.resize(self.size())
            self._canvas.look(self._stage(), self._seen(), self._extent())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow_camera()
        self._show_scale()

    # Painting

    def _part_in_view(self, picture: Picture) -> Picture:
        rows, cols = picture.values.shape[:2]
        if rows * cols <= _WHOLE_PICTURE or (picture.origin, picture.step) != ((0, 0), 1):
            return picture
        down, along = self.visible_part()
        values = picture.values[down, along]
        return replace(picture, values=values, origin=(down.start, along.start), step=down.step)

    def _scale(self) -> Picture | None:
        """The topmost picture of a quantity."""
        pictures = (self.pictures[layer] for layer in sorted(self.pictures, reverse=True))
        return next((picture for picture in pictures if picture.label), None)

    def _show_scale(self) -> None:
        if self._canvas:
            corner = self.width() - _COLOUR_BAR_WIDTH, self.height() - annotations.BAR
            place = QRect(*corner, _COLOUR_BAR_WIDTH, annotations.BAR)
            self._canvas.show_scale(self._scale(), place)

    def _redraw(self) -> None:
        (self._canvas.viewport() if self._canvas else self).update()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.pictures:
            self._show_scale()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._canvas is None:
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), colours().canvas)
                self._annotate_canvas(painter)

    def _annotate_canvas(self, painter: QPainter) -> None:
        if not self.pictures:
            annotations.draw_placeholder(painter, self.rect(), self.placeholder)
            return
        transform, stage = self.canvas.box.childGroup.sceneTransform(), self._stage()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setClipRect(self.rect().adjusted(0, annotations.BAR, 0, -annotations.BAR))
        outlines = [outline for group in self.outlines.values() for outline in group]
        annotations.draw_outlines(painter, transform, outlines)
        painter.setClipping(False)
        if self.geography.place or self.geography.pixel_size:
            ground, system = self._ground_in_view(), self.geography.system
            annotations.draw_bearings(painter, stage, ground, self.zoom, system)
        if self.camera.zoom:
            annotations.draw_position(painter, stage, transform.mapRect(self._extent()))
        taken = self._corner.width() + _MARGIN if self._corner else 0
        title = self.title.partition(" · ")[0] if self._corner else self.title
        annotations.draw_title(painter, self.rect(), taken, title, self.warning)
        scale = self._scale()
        area = self.rect().adjusted(0, 0, -_COLOUR_BAR_WIDTH if scale else -8, 0)
        annotations.draw_key(painter, area, self.legend, scale.label if scale else "")

    # Mouse

    def _hover(self, at: QPointF) -> None:
        """A pan carries the same pixel along under the mouse."""
        if not self.canvas.box.panning:
            self.hovered.emit(self.to_pixel(at))

    def _begin_drag(self, pressed: QPointF) -> bool:
        start = self.to_pixel(pressed)
        self._drag = (
            Drag(partial(self._measure, start)) if self._measuring else self.start_drag(start)
        )
        return self._drag is not None

    def _end_drag(self) -> None:
        drag, self._drag = self._drag, None
        if drag:
            drag.finish()

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.pictures and self._drag is None:
            menu = figure_menu(self, self.drawing(), self.camera.fit)
            self.menu_opening.emit(menu, self.to_pixel(QPointF(event.pos())))
            menu.popup(event.globalPos())

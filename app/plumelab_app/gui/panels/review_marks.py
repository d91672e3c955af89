"""A review on an image: the selected plume's source and heading to drag, and outlines to draw."""

import math

import numpy as np
from PySide6.QtCore import QObject, Qt

from plumelab.results.sources import direction_of, heading_of
from plumelab_app.gui.graphics.drawings import Outline
from plumelab_app.gui.panels.run_map import RunMap
from plumelab_app.gui.state import shapes
from plumelab_app.gui.state.reviewing import Reviewing
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.viewing import Selection
from plumelab_app.gui.widgets.image_view import Drag, ImageView, Point

_COLOUR = "#7df0ff"
_ARROW, _BARB, _GRAB = 56, 11, 8  # screen points


class ReviewMarks(QObject):
    def __init__(
        self, view: ImageView, review: Reviewing, runs: Runs, selection: Selection
    ) -> None:
        """Any view takes outlines, but only a run's map has the arrow."""
        super().__init__(view)
        self._view, self._review, self._has_arrow = view, review, isinstance(view, RunMap)
        self._otherwise, view.start_drag = view.start_drag, self._start_drag
        self._cursor_set = False
        view.hovered.connect(self._on_hover)
        if isinstance(view, RunMap):
            for signal in (runs.changed, selection.probe_changed, view.view_changed, view.drawn):
                signal.connect(self._redraw)
            review.changed.connect(self._redraw)

    def _course(self) -> tuple[Point, float] | None:
        plume = self._review.plume if self._has_arrow else None
        if plume and plume.source and plume.heading is not None:
            return plume.source, plume.heading
        return None

    def _tip(self, source: Point, heading: float, length: float = _ARROW) -> Point:
        tip = complex(*source) + direction_of(heading) * length / self._view.zoom
        return tip.real, tip.imag

    def _redraw(self) -> None:
        if self._view.dragging or self._review.pending or not self._view.pictures:
            return  # the arrow stays where it was dropped until the result has caught up
        if course := self._course():
            self._draw_arrow(*course)
        elif self._view.outlines.get("source"):
            self._view.set_outlines("source", ())

    def _draw_arrow(self, source: Point, heading: float) -> None:
        tip = self._tip(source, heading)
        left, right = (self._tip(tip, heading + turn, _BARB) for turn in (150, -150))
        line = np.array([source, tip, left, tip, right])
        arrow = Outline(line, _COLOUR, bold=True, closed=False, handles=(source, tip))
        self._view.set_outlines("source", [arrow])

    def _grip_at(self, point: Point) -> str:
        if course := self._course():
            for grip, at in (("source", course[0]), ("heading", self._tip(*course))):
                if math.dist(at, point) * self._view.zoom <= _GRAB:
                    return grip
        return ""

    def _on_hover(self, point: Point | None) -> None:
        if point and (self._review.drawing or self._grip_at(point)):
            cross, move = Qt.CursorShape.CrossCursor, Qt.CursorShape.SizeAllCursor
            self._view.setCursor(cross if self._review.drawing else move)
            self._cursor_set = True
        elif self._cursor_set:
            self._view.unsetCursor()
            self._cursor_set = False

    def _start_drag(self, start: Point) -> Drag | None:
        if self._review.drawing:
            return self._draw_outline(start)
        if not ((grip := self._grip_at(start)) and (course := self._course())):
            return self._otherwise(start)
        source, heading = course

        def move(point: Point) -> None:
            nonlocal source, heading
            if grip == "source":
                source = float(point[0]), float(point[1])
            else:
                heading = heading_of(complex(*point) - complex(*source))
            self._draw_arrow(source, heading)

        def finish() -> None:
            turned = {"heading": heading} if grip == "heading" else {}
            self._review.fix("source", source=source, **turned)

        return Drag(move, finish)

    def _draw_outline(self, start: Point) -> Drag:
        points = [start]

        def move(point: Point) -> None:
            if math.dist(point, points[-1]) * self._view.zoom > _GRAB / 2:
                points.append(point)
                self._view.set_outlines("sketch", [Outline(np.array(points), _COLOUR, dashed=True)])

        def finish() -> None:
            self._view.set_outlines("sketch", ())
            if len(points) > 2:
                self._review.finish_drawing(shapes.polygon(points))

        return Drag(move, finish)

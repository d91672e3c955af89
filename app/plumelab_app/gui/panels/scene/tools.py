"""What the mouse and keys do on the image of the cube."""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QMenu

from plumelab.model.plume import Plume, Region, Shape
from plumelab.simulate.regions import outline
from plumelab_app.gui.graphics.drawings import Outline
from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.panels.base import Actions
from plumelab_app.gui.panels.scene.view import SceneView
from plumelab_app.gui.state import shapes
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.state.viewing import Probe
from plumelab_app.gui.widgets.image_view import Drag, Point

_GRAB = 8  # screen points within which a grip or a first corner is hit
_CORNER_TOOLS = ("polygon", "region", "exclude", "allow")  # which also take a click per corner
_FRAME_MS = 16
_Cursor = Qt.CursorShape


class Tools(QObject):
    def __init__(self, session: Session, actions: Actions, view: SceneView) -> None:
        super().__init__(view)
        self._session, self._actions, self._view = session, actions, view
        self._corners: list[Point] = []
        view.start_drag = self._start_drag
        view.clicked.connect(self._on_click)
        view.double_clicked.connect(self._on_double_click)
        view.hovered.connect(self._on_hover)
        view.menu_opening.connect(self._extend_menu)
        session.display.tool_changed.connect(self._forget_corners)
        steps = {"Up": (-1, 0), "Down": (1, 0), "Left": (0, -1), "Right": (0, 1)}
        keys: dict[str, Callable[[], None]] = {"Return": self._close_polygon}
        keys |= {key: partial(session.editing.nudge, step) for key, step in steps.items()}
        for key, action in keys.items():
            shortcut = QShortcut(key, view)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(action)

    @property
    def _tool(self) -> str:
        return self._session.display.tool

    # Selecting and reshaping

    def _selected(self) -> Region | None:
        selection = self._session.selection
        return self._session.project.region if selection.region_selected else selection.plume

    def _grip_at(self, point: Point) -> shapes.Grip[Region] | None:
        selected, zoom = self._selected(), self._view.zoom
        grips = shapes.grips(selected, zoom) if selected else []
        nearest = min(grips, key=lambda grip: math.dist(grip.point, point), default=None)
        return nearest if nearest and math.dist(nearest.point, point) * zoom <= _GRAB else None

    def _shape_at(self, point: Point) -> int | str | None:
        session = self._session
        in_region = session.project.region and shapes.contains(session.project.region, point)
        plume = session.editing.plume_at(point)
        return (
            "region"
            if in_region and (plume is None or session.selection.region_selected)
            else plume
        )

    def _select_at(self, point: Point) -> bool:
        shape = self._shape_at(point)
        self._session.selection.select_shape("region" if isinstance(shape, str) else shape)
        return shape is not None

    def _reshape(self, verb: str, shape_at: Callable[[Point], Region]) -> Drag:
        session, index, gesture = self._session, self._session.selection.plume_index, object()

        def move(point: Point) -> None:
            shape = shapes.moved(shape_at(point), (0, 0), self._view.shape)
            if index is None:
                session.edit(f"{verb} region", gesture=gesture, region=shape)
            else:
                session.editing.set_plume(
                    index, cast(Plume, shape), f"{verb} plume", gesture=gesture
                )

        if index is not None:
            session.wanted.emit("plume")
        return _paced(move, self)

    def _start_drag(self, start: Point) -> Drag | None:
        if self._session.scene is None or self._tool == "pin" or self._corners:
            return None
        if self._tool != "select":
            return self._draw_freehand(start) if self._tool == "polygon" else self._draw_box(start)
        if grip := self._grip_at(start):
            return self._reshape(grip.verb, grip.pull)
        if not (self._select_at(start) and (held := self._selected())):
            return None
        size = self._view.shape
        return self._reshape(
            "Move", lambda at: shapes.moved(held, (at[0] - start[0], at[1] - start[1]), size)
        )

    # Drawing

    def _draw_box(self, start: Point) -> Drag:
        shape = cast(Shape, self._tool if self._tool in ("ellipse", "wind") else "rectangle")
        region = shapes.spanning(shape, start, start)

        def move(point: Point) -> None:
            nonlocal region
            region = shapes.spanning(shape, start, point)
            self._preview(outline(region))

        return Drag(move, lambda: self._finish(region))

    def _draw_freehand(self, start: Point) -> Drag:
        points = [start]

        def move(point: Point) -> None:
            if math.dist(point, points[-1]) * self._view.zoom > _GRAB:
                points.append(point)
                self._preview(np.array(points))

        return Drag(move, lambda: self._finish(shapes.polygon(points) if len(points) > 2 else None))

    def _close_polygon(self) -> None:
        if len(self._corners) > 2:
            self._finish(shapes.polygon(self._corners))

    def _finish(self, region: Region | None) -> None:
        session, tool = self._session, self._tool
        self._forget_corners()
        if region is None:
            return
        if tool in ("exclude", "allow"):
            session.editing.edit_background(region, tool == "allow")
            return
        session.display.use_tool("select")
        session.attempt(
            session.editing.set_region if tool == "region" else session.editing.add_plume, region
        )

    def _preview(self, points: np.ndarray) -> None:
        sketch = Outline(points, "#ffffff", dashed=True, handles=tuple(self._corners))
        self._view.set_outlines("sketch", [sketch])

    def _forget_corners(self) -> None:
        self._corners = []
        self._view.set_outlines("sketch", ())

    # Clicks

    def _on_click(self, point: Point) -> None:
        session, pixel = self._session, self._view.pixel_at(point)
        if self._tool in _CORNER_TOOLS:
            if (
                len(self._corners) > 2
                and math.dist(point, self._corners[0]) * self._view.zoom <= _GRAB
            ):
                self._close_polygon()
            else:
                self._corners.append(point)
                self._preview(np.array(self._corners))
        elif self._tool == "pin":
            self._pin(point)
        elif self._tool == "select" and not self._grip_at(point):
            deselecting = self._selected() is not None
            if not self._select_at(point):
                session.selection.examine(
                    Probe("pixel", pixel) if pixel and not deselecting else None
                )
                if session.selection.probe:
                    session.wanted.emit("evidence")
            elif session.selection.region_selected:
                session.selection.examine(Probe("region"))
                session.wanted.emit("evidence")
            else:
                session.wanted.emit("plume")

    def _on_double_click(self, point: Point) -> None:
        if self._tool in _CORNER_TOOLS and len(self._corners) > 2:
            self._close_polygon()
        elif self._tool in _CORNER_TOOLS:
            self._on_click(point)
        elif self._tool == "select":
            self._pin(point)

    def _pin(self, point: Point) -> None:
        pins, zoom = self._session.project.pins, self._view.zoom
        near = (pin for pin in pins if math.dist(pin, point) * zoom <= _GRAB / 2)
        if pixel := next(near, self._view.pixel_at(point)):
            self._session.editing.toggle_pin(pixel)

    def _on_hover(self, point: Point | None) -> None:
        if point is None or self._view.dragging:
            return
        if self._corners:
            self._preview(np.array([*self._corners, point]))
        if self._tool != "select":
            cursor = _Cursor.CrossCursor
        elif grip := self._grip_at(point):
            cursor = (
                _Cursor.PointingHandCursor if grip.verb == "Rotate" else _Cursor.SizeFDiagCursor
            )
        else:
            cursor = _Cursor.ArrowCursor if self._shape_at(point) is None else _Cursor.SizeAllCursor
        self._view.setCursor(cursor)

    def _extend_menu(self, menu: QMenu, point: Point) -> None:
        menu.addSeparator()
        if pixel := self._view.pixel_at(point):
            menu.addAction(
                icon("pin-outline"), "Pin or unpin this spectrum", lambda: self._pin(point)
            )
            menu.addAction("Evidence at this pixel", lambda: self._examine(pixel))
        if self._select_at(point):
            names = ("run-region",) if self._session.selection.region_selected else ("duplicate",)
            menu.addActions([self._actions[name] for name in (*names, "delete")])

    def _examine(self, pixel: tuple[int, int]) -> None:
        self._session.selection.examine(Probe("pixel", pixel))
        self._session.wanted.emit("evidence")


def _paced(move: Callable[[Point], None], parent: QObject) -> Drag:
    """A mouse reports far more often than a screen redraws; only its latest place matters."""
    timer = QTimer(parent, singleShot=True, interval=_FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
    waiting: list[Point] = []

    def catch_up() -> None:
        if waiting:
            timer.start()
            move(waiting.pop())

    def note(point: Point) -> None:
        waiting[:] = [point]
        if not timer.isActive():
            catch_up()

    def finish() -> None:
        catch_up()
        timer.deleteLater()

    timer.timeout.connect(catch_up)
    return Drag(note, finish)

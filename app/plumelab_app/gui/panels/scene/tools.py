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
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.viewing import Display, Probe, Selection, ShapeKey
from plumelab_app.gui.text import menu_text
from plumelab_app.gui.widgets.image_view import Drag, Point

_GRAB = 8  # screen points within which a grip or a first corner is hit
_CORNER_TOOLS = ("polygon", "region", "named", "exclude", "allow")  # also take a click per corner
_SHAPES = {"ellipse": "ellipse", "named-ellipse": "ellipse", "wind": "wind"}
_FRAME_MS = 16
_Cursor = Qt.CursorShape


class Tools(QObject):
    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        display: Display,
        editing: Editing,
        notifier: Notifier,
        actions: Actions,
        view: SceneView,
    ) -> None:
        super().__init__(view)
        self._document, self._selection, self._display = document, selection, display
        self._editing, self._notifier = editing, notifier
        self._actions, self._view = actions, view
        self._corners: list[Point] = []
        view.start_drag = self._start_drag
        view.clicked.connect(self._on_click)
        view.double_clicked.connect(self._on_double_click)
        view.hovered.connect(self._on_hover)
        view.menu_opening.connect(self._extend_menu)
        display.tool_changed.connect(self._forget_corners)
        steps = {"Up": (-1, 0), "Down": (1, 0), "Left": (0, -1), "Right": (0, 1)}
        keys: dict[str, Callable[[], None]] = {"Return": self._close_polygon}
        keys |= {key: partial(editing.nudge, step) for key, step in steps.items()}
        for key, action in keys.items():
            shortcut = QShortcut(key, view)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(action)

    @property
    def _tool(self) -> str:
        return self._display.tool

    # Selecting and reshaping

    def _selected(self) -> Region | None:
        selection = self._selection
        if (named := selection.named_index) is not None:
            return self._document.project.regions[named].region
        return self._document.project.region if selection.region_selected else selection.plume

    def _grip_at(self, point: Point) -> shapes.Grip[Region] | None:
        selected, zoom = self._selected(), self._view.zoom
        grips = shapes.grips(selected, zoom) if selected else []
        nearest = min(grips, key=lambda grip: math.dist(grip.point, point), default=None)
        return nearest if nearest and math.dist(nearest.point, point) * zoom <= _GRAB else None

    def _shape_at(self, point: Point) -> ShapeKey:
        # A named region is only hit once selected, so that the pixels in it can still be clicked.
        named, held = self._selection.named_index, self._selected()
        if named is not None and held and shapes.contains(held, point):
            return "named", named
        in_region = self._document.project.region and shapes.contains(
            self._document.project.region, point
        )
        plume = self._editing.plume_at(point)
        return (
            "region" if in_region and (plume is None or self._selection.region_selected) else plume
        )

    def _select_at(self, point: Point) -> bool:
        shape = self._shape_at(point)
        self._selection.select_shape(shape)
        return shape is not None

    def _reshape(self, verb: str, shape_at: Callable[[Point], Region]) -> Drag:
        index, gesture = self._selection.plume_index, object()
        named = self._selection.named_index

        def move(point: Point) -> None:
            shape = shapes.moved(shape_at(point), (0, 0), self._view.shape)
            if named is not None:
                self._editing.change_named_region(named, f"{verb} region", gesture, region=shape)
            elif index is None:
                self._document.edit(f"{verb} region", gesture=gesture, region=shape)
            else:
                self._editing.set_plume(index, cast(Plume, shape), f"{verb} plume", gesture=gesture)

        if index is not None:
            self._notifier.wanted.emit("plume")
        return _paced(move, self)

    def _start_drag(self, start: Point) -> Drag | None:
        if self._document.scene is None or self._tool == "pin" or self._corners:
            return None
        if self._tool == "profile":
            return self._draw_profile(lambda at: (start, at))
        if self._tool != "select":
            freehand = self._tool in ("polygon", "named-freehand")
            return self._draw_freehand(start) if freehand else self._draw_box(start)
        if line := self._document.project.profile:
            first, last = (math.dist(end, start) * self._view.zoom <= _GRAB for end in line)
            if first or last:
                return self._draw_profile(lambda at: (line[0], at) if last else (at, line[1]))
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
        shape = cast(Shape, _SHAPES.get(self._tool, "rectangle"))
        region = shapes.spanning(shape, start, start)

        def move(point: Point) -> None:
            nonlocal region
            region = shapes.spanning(shape, start, point)
            self._preview(outline(region))

        return Drag(move, lambda: self._finish(region))

    def _draw_profile(self, ends: Callable[[Point], tuple[Point, Point]]) -> Drag:
        gesture, edit = object(), self._document.edit
        self._display.use_tool("select")
        self._notifier.wanted.emit("profile")
        return _paced(lambda at: edit("Draw profile", gesture=gesture, profile=ends(at)), self)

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
        tool = self._tool
        self._forget_corners()
        if region is None:
            return
        if tool in ("exclude", "allow"):
            self._editing.edit_background(region, tool == "allow")
            return
        self._display.use_tool("select")
        if tool.startswith("named"):
            self._editing.add_named_region(region)
            return
        self._notifier.attempt(
            self._editing.set_region if tool == "region" else self._editing.add_plume, region
        )

    def _preview(self, points: np.ndarray) -> None:
        sketch = Outline(points, "#ffffff", dashed=True, handles=tuple(self._corners))
        self._view.set_outlines("sketch", [sketch])

    def _forget_corners(self) -> None:
        self._corners = []
        self._view.set_outlines("sketch", ())

    # Clicks

    def _on_click(self, point: Point) -> None:
        pixel = self._view.pixel_at(point)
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
                self._selection.examine(
                    Probe("pixel", pixel) if pixel and not deselecting else None
                )
                if self._selection.probe:
                    self._notifier.wanted.emit("evidence")
            elif self._selection.region_selected:
                self._selection.examine(Probe("region"))
                self._notifier.wanted.emit("evidence")
            else:
                self._notifier.wanted.emit("plume" if self._selection.plume else "regions")

    def _on_double_click(self, point: Point) -> None:
        if self._tool in _CORNER_TOOLS and len(self._corners) > 2:
            self._close_polygon()
        elif self._tool in _CORNER_TOOLS:
            self._on_click(point)
        elif self._tool == "select":
            self._pin(point)

    def _pin(self, point: Point) -> None:
        pins, zoom = self._document.project.pins, self._view.zoom
        near = (pin for pin in pins if math.dist(pin, point) * zoom <= _GRAB / 2)
        if pixel := next(near, self._view.pixel_at(point)):
            self._editing.toggle_pin(pixel)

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
        menu.addAction(self._actions["export-view"])
        for index, named in enumerate(self._document.project.regions):
            if shapes.contains(named.region, point):
                select = partial(self._selection.select_shape, ("named", index))
                menu.addAction(menu_text(f"Select {named.name}"), select)
        if self._select_at(point):
            names = ["run-region"] * self._selection.region_selected
            names += ["duplicate"] * bool(self._selection.plume)
            menu.addActions([self._actions[name] for name in (*names, "delete")])

    def _examine(self, pixel: tuple[int, int]) -> None:
        self._selection.examine(Probe("pixel", pixel))
        self._notifier.wanted.emit("evidence")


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

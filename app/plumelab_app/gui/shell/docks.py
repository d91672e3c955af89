"""The panels around the image, and where they stand."""

from collections.abc import Mapping
from itertools import pairwise

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QDockWidget,
    QLineEdit,
    QMainWindow,
    QTabWidget,
)

from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.widgets.controls import holder, row

_Area = Qt.DockWidgetArea
# Each group shares one place, as tabs. None lies under the images, which get the full height.
_GROUPS = (
    (_Area.LeftDockWidgetArea, ("library", "cube", "regions", "review")),
    (_Area.LeftDockWidgetArea, ("runs", "stretch", "profile")),
    (_Area.RightDockWidgetArea, ("findings", "confusion", "plume", "settings")),
    (_Area.RightDockWidgetArea, ("spectrum", "signature", "evidence", "traces")),
)
_ON_DEMAND = "review"  # a laptop has no room for its tab until it is used
_LAYOUT_VERSION = 3  # layouts saved under another number are dropped


class Docks:
    def __init__(
        self, window: QMainWindow, panels: Mapping[str, Panel], preferences: Preferences
    ) -> None:
        self._window, self._preferences = window, preferences
        self.panels = panels
        self.all: dict[str, QDockWidget] = {}
        self._shown: frozenset[str] | None = frozenset()  # None is the user's whole layout
        self._layout = self._preferences.layout("docks")
        window.setDockOptions(
            QMainWindow.DockOption.GroupedDragging
            | QMainWindow.DockOption.AllowTabbedDocks
            | QMainWindow.DockOption.AllowNestedDocks
        )
        self._warmed_at: QSize | None = None
        self._titles_due = QTimer(window, singleShot=True, interval=0)
        self._titles_due.timeout.connect(self._fit_titles)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        for area, group in _GROUPS:
            for name in group:
                self.all[name] = dock = QDockWidget(name.capitalize(), window)
                dock.setObjectName(name)
                dock.setWidget(panels[name])
                dock.visibilityChanged.connect(panels[name].set_exposed)
                for moved in (
                    dock.topLevelChanged,
                    dock.dockLocationChanged,
                    dock.visibilityChanged,
                ):
                    moved.connect(lambda _how: self._titles_due.start(0))
                window.addDockWidget(area, dock)
                dock.hide()

    def show_only(self, names: frozenset[str] | None) -> None:
        """Pages that need the room put panels away; None brings back the user's layout."""
        if names == self._shown:
            return
        if self._shown is None:
            self._layout = self._window.saveState(_LAYOUT_VERSION)
        elif self._warmed_at not in (None, self._window.size()):
            self._layout = QByteArray()  # it was arranged for a window of another size
        self._shown, self._warmed_at = names, None
        if names != frozenset() and not self._window.restoreState(self._layout, _LAYOUT_VERSION):
            self._arrange()
        for name, dock in self.all.items():
            if names is not None and name not in names:
                dock.hide()

    def warm_up(self) -> None:
        """Lay the panels out unseen, since showing one is slow the first time."""
        if (shown := self._shown) is not None:
            unarranged = self._layout.isEmpty()
            self.show_only(None)
            self._fit_titles()
            self.show_only(shown)
            self._warmed_at = self._window.size() if unarranged else None

    def reveal(self, name: str) -> None:
        if self._shown is None or name in self._shown:
            dock = self.all[name]
            widen = name == _ON_DEMAND and dock.isHidden()
            dock.show()
            dock.raise_()
            if widen:
                self._window.resizeDocks([dock], [260], Qt.Orientation.Horizontal)
                tall = self._window.height() * 2 // 3
                self._window.resizeDocks([dock], [tall], Qt.Orientation.Vertical)

    def suggest(self, name: str) -> None:
        """Reveal a panel unasked, unless that would cover one that is being typed in."""
        focus = QApplication.focusWidget()
        rivals = self._window.tabifiedDockWidgets(self.all[name])
        typing = isinstance(focus, QLineEdit | QAbstractSpinBox)
        if not (typing and focus and any(each.isAncestorOf(focus) for each in rivals)):
            self.reveal(name)

    def reset(self) -> None:
        self._layout = QByteArray()
        if self._shown is None:
            self._arrange()

    def remember(self) -> None:
        if self._warmed_at is not None:
            return  # the user has not seen it yet
        whole = self._shown is None
        self._preferences.set(
            "docks", self._window.saveState(_LAYOUT_VERSION) if whole else self._layout
        )

    def _fit_titles(self) -> None:
        """A panel that has a tab needs no title bar: the tab names it, and drags it."""
        if QApplication.mouseButtons():
            self._titles_due.start(100)  # not in the middle of a drag
            return
        for dock in filter(QDockWidget.isVisible, self.all.values()):
            beside = any(not other.isHidden() for other in self._window.tabifiedDockWidgets(dock))
            tabbed, blank = beside and not dock.isFloating(), dock.titleBarWidget()
            if tabbed and blank is None:
                dock.setTitleBarWidget(holder(row()))
            elif blank is not None and not tabbed:
                dock.setTitleBarWidget(None)  # type: ignore[arg-type]
                blank.deleteLater()

    def _arrange(self) -> None:
        window, docks = self._window, self.all
        for dock in docks.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        for area, group in _GROUPS:
            window.addDockWidget(area, docks[group[0]])
        for _, group in _GROUPS:
            for first, second in pairwise(group):
                window.tabifyDockWidget(docks[first], docks[second])
            for name in group:
                docks[name].setVisible(name != _ON_DEMAND)
            docks[group[0]].raise_()
        width, height = window.width(), window.height()
        left, right = max(204, width * 14 // 100), max(312, min(width * 23 // 100, 520))
        for orientation, sizes in (
            (Qt.Orientation.Horizontal, {"library": left, "findings": right}),
            (Qt.Orientation.Vertical, {"library": height * 62 // 100, "runs": height * 38 // 100}),
            (Qt.Orientation.Vertical, {"findings": height // 2, "spectrum": height // 2}),
        ):
            window.resizeDocks([docks[name] for name in sizes], list(sizes.values()), orientation)
        self._fit_titles()
        self._layout = window.saveState(_LAYOUT_VERSION)

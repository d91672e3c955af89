"""Where each command appears in the menus and the toolbar."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QMenu, QMenuBar, QSizePolicy, QToolBar, QToolButton, QWidget

from plumelab.methods.table import DETECTORS, METHODS
from plumelab.simulate.examples import EXAMPLES
from plumelab_app.common.exports import KINDS, catalogue
from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.panels.base import Actions
from plumelab_app.gui.shell.commands.editing import TOOLS
from plumelab_app.gui.shell.commands.viewing import PAGES
from plumelab_app.gui.shell.docks import Docks
from plumelab_app.gui.shell.exporting import Exports
from plumelab_app.gui.shell.opening import Files
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.text import menu_text
from plumelab_app.gui.widgets.controls import Choice, button, icon_button, tooltip

# A dash is a separator, and a capital letter begins the title of a submenu.
_MENUS = {
    "&File": "open Recent Examples explain-spectrum "
    "- add-library add-signatures add-starter Load relink "
    "- save save-as close - report Export - quit",
    "&Edit": "undo redo - duplicate delete escape "
    "- bad-band clear-plumes clear-pins clear-region clear-profile clear-truth reset-background",
    "&Tools": " ".join(f"tool-{name}" for name in TOOLS),
    "&Run": (
        "run run-region run-found repeat batch tick-found - pause resume stop extend - "
        "remove-run remove-sweep"
    ),
    "&Plumes": "review next-plume previous-plume - confirm-plume doubt-plume reject-plume promote "
    "- redraw-plume split-plume add-plume - drop-review",
    "&View": " ".join(f"page-{name}" for name in PAGES) + " - zoom-in zoom-out fit images-only "
    "- next-band previous-band before-after wavenumbers search - Panels reset-layout dark",
    "&Help": "manual keys - about",
    "Load": "load-plumes load-truth load-truth-mask load-region load-background load-transmittance",
    "Export": "Figure Table Map export-plumes export-result export-all figure-style "
    "- export-sweep export-cube export-view - copy-replay",
}
_TOOLBAR = (
    "open save - undo redo - tool-select tool-region tool-ruler tool-pin "
    "- tool-rectangle tool-ellipse tool-polygon tool-wind - tool-exclude tool-allow"
)


class MenuBar(QMenuBar):
    recent_chosen = Signal(object)  # a Path

    def __init__(
        self, session: Session, actions: Actions, files: Files, exports: Exports, docks: Docks
    ) -> None:
        super().__init__()
        self._session, self._actions, self._docks = session, actions, docks
        self._files, self._exports = files, exports
        for title, words in _MENUS.items():
            if title.startswith("&"):
                self._fill(self.addMenu(title), words)

    def _fill(self, menu: QMenu, words: str) -> None:
        for word in words.split():
            if word == "-":
                menu.addSeparator()
            elif word in _MENUS:
                self._fill(menu.addMenu(word), _MENUS[word])
            elif word[0].isupper():
                submenu = menu.addMenu(word)
                submenu.aboutToShow.connect(partial(self._refill, submenu, word))
            else:
                menu.addAction(self._actions[word])

    def _refill(self, menu: QMenu, which: str) -> None:
        """The submenus whose entries depend on the moment."""
        session, files, exports = self._session, self._files, self._exports
        result = session.runs.current.result if session.runs.current else None
        menu.clear()
        if which == "Panels":
            menu.addActions([dock.toggleViewAction() for dock in self._docks.all.values()])
            return
        entries: Mapping[Any, str] = {}
        choose: Callable[[Any], object] = files.try_example
        if which == "Examples":
            entries = {name: recipe.title for name, recipe in EXAMPLES.items()}
        elif which == "Recent":
            entries = {path: str(path) for path in session.preferences.recent}
            choose = self.recent_chosen.emit
        elif result:
            kind = next(kind for kind in KINDS if kind == which.lower())
            entries = {name: f"{each.title}…" for name, each in catalogue(kind).items()}
            choose = partial(exports.entry, kind)
        for key, text in entries.items():
            menu.addAction(menu_text(text), partial(session.notifier.attempt, choose, key))
        if not entries:
            menu.addAction("None yet" if which == "Recent" else "Finish a run first").setEnabled(
                False
            )


class ToolBar(QToolBar):
    def __init__(self, document: OpenProject, notifier: Notifier, actions: Actions) -> None:
        super().__init__("Toolbar", movable=False)
        self.setObjectName("toolbar")
        self._document = document
        self.setIconSize(QSize(19, 19))
        self.toggleViewAction().setVisible(False)
        for word in _TOOLBAR.split():
            self.addSeparator() if word == "-" else self.addAction(actions[word])
        self._add_space()
        for name in PAGES:
            self.addAction(actions[f"page-{name}"])
            self.widgetForAction(actions[f"page-{name}"]).setStyleSheet("padding: 5px 9px")
        self._sequence = actions["page-sequence"]
        self._add_space()
        self._after_pages = self.actions()[-1]
        self._show_sequence()
        document.changed.connect(self._show_sequence)
        self.method = Choice(
            {
                name: "Detector: " * (name in DETECTORS) + each.title
                for name, each in METHODS.items()
            },
            lambda name: self._document.change_settings("Change method", method=name),
            "The method that Find plumes runs",
        )
        self.method.setMinimumContentsLength(13)
        for place, each in enumerate(METHODS.values()):
            self.method.setItemData(place, tooltip(each.summary), Qt.ItemDataRole.ToolTipRole)
        settings = icon_button(
            "tune-variant", lambda: notifier.wanted.emit("settings"), "This method's settings"
        )
        self.find_button = button(" Find plumes", actions["run"].trigger, primary=True)
        self.find_button.setIcon(icon("play", "#ffffff"))
        self.find_button.setToolTip(actions["run"].toolTip())
        for control in (self.method, settings, self.find_button):
            self.addWidget(control)
            control.setEnabled(False)
            actions["run"].enabledChanged.connect(control.setEnabled)
        self.addSeparator()
        self.addAction(actions["report"])
        actions["report"].setIconText("Report")
        report = self.widgetForAction(actions["report"])
        assert isinstance(report, QToolButton)
        report.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._document.changed.connect(self._show_method)

    def _show_sequence(self) -> None:
        """Only while there is one, since a laptop's toolbar has no room to spare."""
        if not self._document.project.frames:
            self.removeAction(self._sequence)
        elif self._sequence not in self.actions():
            self.insertAction(self._after_pages, self._sequence)
            self.widgetForAction(self._sequence).setStyleSheet("padding: 5px 9px")

    def _show_method(self) -> None:
        self.method.display(self._document.project.settings.method)

    def _add_space(self) -> None:
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(space)

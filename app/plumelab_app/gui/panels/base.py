"""What the window's panels share."""

import time
from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt, QTimer, SignalInstance
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton, QWidget

from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.widgets.controls import button, column

Actions = Mapping[str, QAction]
# Least seconds between refreshes; longer after an edit, so that a drag redraws the image first.
_REST, _REST_AFTER_EDIT = 0.035, 0.09


def command_button(action: QAction, text: str, *, primary: bool = False) -> QPushButton:
    """A button that does what a menu entry does."""
    control = button(text, action.trigger, action.statusTip(), primary=primary)
    control.setEnabled(action.isEnabled())
    action.enabledChanged.connect(control.setEnabled)
    return control


class Panel(QWidget):
    """Redraws itself from the state, once per burst of changes and only while it can be seen."""

    def __init__(self, document: OpenProject) -> None:
        super().__init__()
        self._document = document
        self.setProperty("role", "panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._exposed, self._outdated = False, True
        self._due, self._project = 0.0, document.project
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._catch_up)

    @property
    def pending(self) -> bool:
        return self._timer.isActive()

    def refresh(self) -> None:
        raise NotImplementedError

    def follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.invalidate)

    def invalidate(self) -> None:
        self._outdated = True
        if self._exposed and not self._timer.isActive():
            self._timer.start(max(round(1000 * (self._due - time.monotonic())), 0))

    def set_exposed(self, exposed: bool) -> None:
        """A panel behind another's tab counts as visible to Qt, so its dock has to say."""
        self._exposed = exposed
        if exposed and self._outdated:
            self._timer.start(0)

    def _catch_up(self) -> None:
        if self._exposed and self._outdated:
            edited, self._project = (
                self._document.project is not self._project,
                self._document.project,
            )
            self._outdated = False
            self._due = time.monotonic() + (_REST_AFTER_EDIT if edited else _REST)
            self.refresh()


class Deferred(Panel):
    """Stands in for a panel until that is first seen, to keep it off the start-up path."""

    def __init__(self, document: OpenProject, make: Callable[[], Panel]) -> None:
        super().__init__(document)
        self._make = make
        self.panel: Panel | None = None

    @property
    def pending(self) -> bool:
        return super().pending or bool(self.panel and self.panel.pending)

    def refresh(self) -> None:
        self.panel = self._make()
        self.setLayout(column(self.panel))
        self.panel.set_exposed(True)

    def set_exposed(self, exposed: bool) -> None:
        super().set_exposed(exposed)
        if self.panel:
            self.panel.set_exposed(exposed)

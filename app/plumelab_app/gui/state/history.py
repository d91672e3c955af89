"""The project as it stands, and the edits that led to it."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from plumelab.project.record import Project
from plumelab_app.gui.text import menu_text


class _Step(QUndoCommand):
    def __init__(
        self, text: str, do: Callable[[], object], undo: Callable[[], object], gesture: object
    ) -> None:
        super().__init__(menu_text(text))
        self._do, self._undo, self._gesture = do, undo, gesture

    def redo(self) -> None:
        self._do()

    def undo(self) -> None:
        self._undo()

    def id(self) -> int:
        return -1 if self._gesture is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if isinstance(other, _Step) and other._gesture is self._gesture:
            self._do = other._do
            return True
        return False


class History(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = Project()
        self.stack = QUndoStack(self)

    def edit(self, text: str, *, gesture: object = None, **changes: Any) -> None:
        """Change fields of the project. Edits that share a `gesture` object are undone as one."""
        before, after = self.project, replace(self.project, **changes)
        if after != before:
            self.stack.push(
                _Step(text, lambda: self._set(after), lambda: self._set(before), gesture)
            )

    def record(
        self,
        text: str,
        do: Callable[[], object],
        undo: Callable[[], object],
        gesture: object = None,
    ) -> None:
        """Do something else that can be undone, such as removing a run."""
        self.stack.push(_Step(text, do, undo, gesture))

    def restart(self, project: Project) -> None:
        self.stack.clear()
        self._set(project)

    def _set(self, project: Project) -> None:
        self.project = project
        self.changed.emit()

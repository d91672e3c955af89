"""How state and panels get the user's attention without knowing any widget."""

from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError


class Notice(NamedTuple):
    text: str
    role: str  # "info", "good", "warning" or "error"
    actions: tuple[tuple[str, Callable[[], object]], ...] = ()  # buttons


class Notifier(QObject):
    notified = Signal(object)  # a Notice
    wanted = Signal(str)  # the name of a page or panel that should come to the front

    def notify(
        self, text: str, role: str = "good", *actions: tuple[str, Callable[[], object]]
    ) -> None:
        self.notified.emit(Notice(text, role, actions))

    def complain(self, error: PlumelabError) -> None:
        self.notify(str(error), "error")

    def attempt(self, action: Callable[..., object], *arguments: Any, **keywords: Any) -> None:
        """Do something for the user, and tell them if it cannot be done."""
        try:
            action(*arguments, **keywords)
        except PlumelabError as error:
            self.complain(error)

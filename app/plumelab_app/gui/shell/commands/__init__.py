"""Every command of the window, as a table. Menus, the toolbar and panels' buttons refer to it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence

from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.shell.commands.command import Command
from plumelab_app.gui.shell.commands.editing import edit_commands
from plumelab_app.gui.shell.commands.files import export_commands, file_commands
from plumelab_app.gui.shell.commands.running import run_commands
from plumelab_app.gui.shell.commands.viewing import view_commands
from plumelab_app.gui.widgets.controls import tooltip

if TYPE_CHECKING:
    from plumelab_app.gui.shell.window import MainWindow


def make_actions(window: "MainWindow") -> tuple[dict[str, QAction], Callable[[], None]]:
    """The actions by name, and a function that brings their states up to date."""
    session = window.session
    commands = file_commands(window) | export_commands(window) | view_commands(window)
    commands |= edit_commands(session) | run_commands(session)
    actions: dict[str, QAction] = {}

    def perform(command: Command, _checked: bool = False) -> None:
        session.attempt(command.run)
        update()  # Qt has already flipped a checkable action, whatever came of the command

    for name, command in commands.items():
        actions[name] = action = QAction(command.text, window)
        if command.icon:
            action.setIcon(icon(command.icon))
        action.setShortcuts([QKeySequence(key) for key in command.key.split()])
        action.setCheckable(command.checked is not None)
        action.setStatusTip(command.tip)
        keys = f" ({command.key.split()[0]})" if command.key else ""
        action.setToolTip(tooltip(f"{command.text.replace('&', '')}{keys}\n{command.tip}".strip()))
        action.triggered.connect(partial(perform, command))
        window.addAction(action)

    def update() -> None:
        for name, command in commands.items():
            here = command.everywhere or window.page != "smoke"
            actions[name].setEnabled(here and bool(command.enabled()))
            if command.checked:
                actions[name].setChecked(bool(command.checked()))

    return actions, update

"""Every command of the window, as a table. Menus, the toolbar and panels' buttons refer to it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QKeySequence

from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.shell.commands.command import Command
from plumelab_app.gui.shell.commands.editing import edit_commands
from plumelab_app.gui.shell.commands.files import export_commands, file_commands
from plumelab_app.gui.shell.commands.reviewing import review_commands
from plumelab_app.gui.shell.commands.running import run_commands
from plumelab_app.gui.shell.commands.viewing import Frame, view_commands
from plumelab_app.gui.shell.exporting import Exports
from plumelab_app.gui.shell.help import Help
from plumelab_app.gui.shell.opening import Files
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.widgets.controls import tooltip


def make_actions(
    session: Session, frame: Frame, files: Files, exports: Exports, guide: Help
) -> tuple[dict[str, QAction], Callable[[], None]]:
    """The actions by name, and a function that brings their states up to date."""
    commands = file_commands(session, files) | export_commands(session, exports)
    commands |= view_commands(session, frame) | edit_commands(session) | run_commands(session)
    commands |= review_commands(session)
    commands |= {
        "manual": Command("&Manual", guide.show_manual, key="F1", everywhere=True),
        "keys": Command(
            "Mouse and keyboard…", lambda: guide.show_keys(actions), key="Shift+F1", everywhere=True
        ),
        "about": Command("About Plumelab", guide.show_about, everywhere=True),
    }
    actions: dict[str, QAction] = {}

    def perform(command: Command, _checked: bool = False) -> None:
        session.notifier.attempt(command.run)
        update()  # Qt has already flipped a checkable action, whatever came of the command

    for name, command in commands.items():
        actions[name] = action = QAction(command.text, session)
        if command.icon:
            action.setIcon(icon(command.icon))
        action.setIconText(command.short_text)
        action.setShortcuts([QKeySequence(key) for key in command.key.split()])
        action.setCheckable(command.checked is not None)
        action.setStatusTip(command.tip)
        keys = f" ({command.key.split()[0]})" if command.key else ""
        action.setToolTip(tooltip(f"{command.text.replace('&', '')}{keys}\n{command.tip}".strip()))
        action.triggered.connect(partial(perform, command))

    def update() -> None:
        for name, command in commands.items():
            here = command.everywhere or frame.page != "smoke"
            actions[name].setEnabled(here and bool(command.enabled()))
            if command.checked:
                actions[name].setChecked(bool(command.checked()))

    return actions, update

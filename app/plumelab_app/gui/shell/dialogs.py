"""Every question that the window stops to ask. Tests answer them by replacing this object."""

import re
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QToolButton, QWidget

from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.widgets.controls import set_role

_ARROWS = {"backButton": "arrow-left", "forwardButton": "arrow-right", "toParentButton": "arrow-up"}


class Dialogs:
    """`kinds` are Qt name filters, such as "PDF (*.pdf)"."""

    def __init__(self, parent: QWidget, preferences: Preferences) -> None:
        self._parent, self._preferences = parent, preferences

    def open_files(self, title: str, kinds: Sequence[str], *, several: bool = False) -> list[Path]:
        dialog = self._file_dialog(title, [*kinds, "All files (*)"])
        modes = QFileDialog.FileMode
        dialog.setFileMode(modes.ExistingFiles if several else modes.ExistingFile)
        return self._run(dialog)

    def folder(self, title: str) -> Path | None:
        dialog = self._file_dialog(title, [])
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        return next(iter(self._run(dialog)), None)

    def save_file(self, title: str, stem: str, kinds: Sequence[str]) -> Path | None:
        """If the file exists, the user has agreed to replace it."""
        dialog = self._file_dialog(title, kinds)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)

        def use_suffix(kind: str) -> None:
            dialog.setDefaultSuffix(re.findall(r"\*\.(\w+)", kind)[0])

        use_suffix(kinds[0])
        dialog.filterSelected.connect(use_suffix)
        dialog.selectFile(re.sub(r"[^\w-]+", "-", stem).strip("-")[:80] or "plumelab")
        # Asked here instead, since a native dialog would ask before the suffix has been added.
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        if not (chosen := self._run(dialog)):
            return None
        path = chosen[0]
        if not any(f"*{path.suffix.lower()})" in kind for kind in kinds):
            path = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
        question = f"{path.name} already exists. Replace it?"
        if path.exists() and self.ask(title, question, ["Replace", "Cancel"]) != "Replace":
            return None
        return path

    def ask(self, title: str, text: str, answers: Sequence[str]) -> str:
        """The first answer is the default. Closing the box gives the last."""
        box = QMessageBox(self._parent)
        box.setWindowTitle(title)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(text)
        buttons = [box.addButton(answer, QMessageBox.ButtonRole.ActionRole) for answer in answers]
        set_role(buttons[0], "primary")
        box.setDefaultButton(buttons[0])
        box.setEscapeButton(buttons[-1])
        box.exec()
        box.deleteLater()
        clicked = box.clickedButton()
        return next(
            (text for text, each in zip(answers, buttons, strict=True) if each is clicked),
            answers[-1],
        )

    def fill_in(self, form: QDialog) -> bool:
        """Whether it was accepted. Its fields can be read until the event loop next runs."""
        form.setParent(self._parent, form.windowFlags())
        accepted = bool(form.exec())
        form.deleteLater()
        return accepted

    def _file_dialog(self, title: str, kinds: Sequence[str]) -> QFileDialog:
        dialog = QFileDialog(self._parent, title, self._preferences.text("folder"))
        dialog.setNameFilters(list(kinds))
        # These matter only where Qt draws the dialog itself, with black arrows in any theme.
        dialog.resize(820, 500)
        dialog.setStyleSheet("#sidebar { min-width: 130px }")
        for name, symbol in _ARROWS.items():
            for arrow in dialog.findChildren(QToolButton, name):
                arrow.setIcon(icon(symbol))
        return dialog

    def _run(self, dialog: QFileDialog) -> list[Path]:
        chosen = [Path(name) for name in dialog.selectedFiles()] if dialog.exec() else []
        dialog.deleteLater()
        if chosen:
            self._preferences.set("folder", str(chosen[0].parent))
        return chosen

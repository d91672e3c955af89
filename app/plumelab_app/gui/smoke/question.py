"""Asking how to read images whose files can be read in several ways."""

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from plumelab.core.errors import ChoiceNeeded
from plumelab_app.gui.smoke.state import SmokeState
from plumelab_app.gui.widgets.controls import Choice, Label, button, row


class Question(QWidget):
    """The answer holds for the whole workspace, as --array does for a folder."""

    def __init__(self, state: SmokeState) -> None:
        super().__init__()
        self._state, self._option = state, ""
        self.text, self.choice = Label(role="warning", wrap=True), Choice({}, lambda _value: None)
        self.choice.setMinimumWidth(160)
        self.accept = button("Use for all images", self._answer, primary=True)
        self.setLayout(row(self.text, self.choice, self.accept, grow=self.text))
        self.hide()

    def ask(self, need: ChoiceNeeded) -> None:
        self._option = need.option
        self.text.setText(need.question)
        if need.option == "band_axis":  # most often the last
            self.choice.offer({int(axis): f"Axis {axis}" for axis in reversed(need.choices)})
        else:
            self.choice.offer({name: name for name in need.choices})
        self.show()

    def _answer(self) -> None:
        answer = {self._option: self.choice.value}
        self._state.read_images_with(replace(self._state.store.options, **answer))

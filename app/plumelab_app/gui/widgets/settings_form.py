"""A form made from the fields of a settings record, showing the groups that apply."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, inspect
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from plumelab.model.settings import Settings
from plumelab_app.common.setting_fields import setting_fields
from plumelab_app.gui.widgets.controls import Choice, Label, Number, form, holder, row, tooltip

FROM_FILE = object()
_ATMOSPHERES = {"scene": "from the scene", "stock": "stock curve", "none": "none"}


class SettingsForm(QWidget):
    # A number that cannot be read is sent as its text, for `Settings.updated` to refuse.
    edited = Signal(str, object)

    def __init__(self, record: type[Struct] = Settings) -> None:
        super().__init__()
        self.controls: dict[str, Any] = {}
        self._form = form()
        self._groups: dict[str, str] = {}
        self._show: dict[str, Callable[[Any], object]] = {}
        self._chemicals: Sequence[str] = ()
        self.setLayout(self._form)
        # What is particular to a method comes before what every method shares.
        for field in sorted(setting_fields(record), key=lambda field: field.group == "scene"):
            self._groups[field.name] = field.group
            self.controls[field.name] = control = self._control(field.name, field.kind)
            label = Label(field.title, "muted")
            for part in (label, control):
                part.setToolTip(tooltip(f"{field.title}: {field.description}"))
            self._form.addRow(label, control)

    def display(
        self, settings: Struct, groups: Collection[str] = ("",), chemicals: Sequence[str] = ()
    ) -> None:
        self._chemicals = chemicals
        for name, control in self.controls.items():
            self._form.setRowVisible(control, self._groups[name] in groups)
            self._show[name](getattr(settings, name))

    def _control(self, name: str, kind: inspect.Type) -> QWidget:
        def send(value: object) -> None:
            self.edited.emit(name, value)

        if isinstance(kind, inspect.BoolType):
            box = QCheckBox()
            box.clicked.connect(send)
            self._show[name] = box.setChecked
            return box
        if isinstance(kind, inspect.LiteralType):
            choice = Choice({value: str(value).replace("-", " ") for value in kind.values}, send)
            self._show[name] = choice.display
            return choice
        if isinstance(kind, inspect.DictType):
            return self._per_chemical(name, send)
        if name == "atmosphere":
            return self._atmosphere(name, send)
        return self._typed(name, kind, send)

    def _typed(self, name: str, kind: inspect.Type, send: Callable[[object], None]) -> QWidget:
        field, optional = QLineEdit(), isinstance(kind, inspect.UnionType)
        kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
        parsers: dict[type, Callable[[str], object]] = {
            inspect.IntType: int,
            inspect.FloatType: float,
        }
        field.setPlaceholderText("automatic" if optional else "")

        def finish() -> None:
            if field.isModified():
                field.setModified(False)
                text = field.text().strip()
                try:
                    send(parsers.get(type(kind), str)(text) if text or not optional else None)
                except ValueError:
                    send(text)

        def show(value: object) -> None:
            if not field.isModified():
                field.setText("" if value is None else str(value).removesuffix(".0"))

        field.editingFinished.connect(finish)
        self._show[name] = show
        return field

    def _atmosphere(self, name: str, send: Callable[[object], None]) -> QWidget:
        choice = Choice(_ATMOSPHERES, send)

        def show(value: str) -> None:
            own = {} if value in _ATMOSPHERES else {value: Path(value).name}
            choice.offer({**_ATMOSPHERES, **own, FROM_FILE: "from a file…"})
            choice.display(value)

        self._show[name] = show
        return choice

    def _per_chemical(self, name: str, send: Callable[[object], None]) -> QWidget:
        values: dict[str, float] = {}

        def change(value: float) -> None:
            if which.value:
                send({gas: each for gas, each in (values | {which.value: value}).items() if each})

        def show(given: dict[str, float]) -> None:
            values.clear()
            values.update(given)
            which.offer(
                {gas: f"{gas} ({given[gas]:g})" if gas in given else gas for gas in self._chemicals}
            )
            number.display(values.get(which.value, 0.0))

        number = Number(-100, 100, change, decimals=2)
        which = Choice({}, lambda gas: number.display(values.get(gas, 0.0)))
        which.setMinimumContentsLength(5)
        self._show[name] = show
        return holder(row(which, number, grow=which, spacing=4))

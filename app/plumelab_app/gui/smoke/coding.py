"""Asking what the values in a set of masks mean."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QWidget

from plumelab.core.errors import PlumelabError
from plumelab.smoke.settings import MaskCoding
from plumelab_app.gui.widgets.controls import Choice, column, form


def ask_coding(parent: QWidget) -> MaskCoding | None:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Mask values")
    smoke = QLineEdit(placeholderText="inferred; or such as 1 255")
    unknown = QLineEdit(placeholderText="none")
    no_data = Choice({name: name for name in ("unknown", "clear", "smoke")}, lambda _name: None)
    kinds = QDialogButtonBox.StandardButton
    buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    rows = ("Smoke values", smoke), ("Unknown values", unknown), ("No data means", no_data)
    dialog.setLayout(column(form(rows), buttons, margin=12))
    accepted = dialog.exec()
    dialog.deleteLater()
    if not accepted:
        return None
    return MaskCoding(smoke=_numbers(smoke), unknown=_numbers(unknown), no_data=no_data.value)


def _numbers(field: QLineEdit) -> tuple[float, ...]:
    try:
        return tuple(map(float, field.text().replace(",", " ").split()))
    except ValueError:
        raise PlumelabError(f"{field.text()!r} is not a list of numbers.") from None

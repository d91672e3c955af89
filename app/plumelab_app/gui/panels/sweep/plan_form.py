"""The controls that describe a sweep."""

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from plumelab.campaigns.sweep_plan import DEFAULT_PLUME, SweepPlan
from plumelab.core.errors import PlumelabError
from plumelab.methods.table import METHODS
from plumelab.model.library import Library
from plumelab.model.names import gas_label
from plumelab.model.plume import Plume
from plumelab_app.gui.widgets.controls import Choice, Label, Number, column, form, tooltip


class PlanForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._selected: Plume | None = None
        self._suggested: tuple[str, str] = "", ""
        self.gas = Choice({}, self._edited, "The gas to embed. Every ticked gas is a candidate.")
        self.shape = Choice({}, self._edited, "Select a plume in the scene to sweep its shape.")
        self.amounts = self._field("Automatic", "ppm·m at the densest point, such as 5 10 20 50")
        self.contrasts = self._field("", "Plume minus the ground behind it, such as -10 -5 5")
        self.contrasts.setText("-5")
        self.positions = Number(1, 1000, self._edited, decimals=0)
        self.positions.setToolTip(tooltip("Random places. More of them narrow the intervals."))
        self.positions.display(10)
        self.target = Number(1, 99, self._edited, unit="%", decimals=0)
        self.target.setToolTip(tooltip("The limit is the amount found at this share of positions."))
        self.target.display(90)
        self.scheduler = self._field("This computer", "The address of a Dask scheduler to run on")
        self.methods = QListWidget()
        self.methods.setMinimumHeight(90)
        self.methods.ensurePolished()  # or its rows grow to their styled height at the first click
        for name, method in METHODS.items():
            item = QListWidgetItem(method.title, self.methods)
            item.setToolTip(tooltip(method.summary))
            item.setCheckState(Qt.CheckState.Checked if name == "auto" else Qt.CheckState.Unchecked)
        self.methods.itemChanged.connect(self._edited)
        fields = form(
            [
                ("Gas", self.gas),
                ("Plume", self.shape),
                ("Amounts, ppm·m", self.amounts),
                ("Contrasts, K", self.contrasts),
                ("Positions", self.positions),
                ("Target rate", self.target),
                ("Run on", self.scheduler),
            ]
        )
        self.setLayout(column(fields, Label("Methods", "muted"), self.methods, grow=self.methods))
        self.offer(None, None, "")

    def offer(self, library: Library | None, selected: Plume | None, highlighted: str) -> None:
        """The gas follows a newly selected plume, or a new highlight in the library."""
        chemicals = library.chemicals if library else ()
        self.gas.offer({each.name: gas_label(each.name, each.entry.modelled) for each in chemicals})
        suggested = highlighted, next(iter(selected.chemicals), "") if selected else ""
        for gas, earlier in zip(suggested, self._suggested, strict=True):
            if gas != earlier:
                self.gas.display(gas)
        self._suggested = suggested
        self._selected = selected
        shapes = {False: "Ellipse, {:g} × {:g}".format(*DEFAULT_PLUME.size)}
        self.shape.offer(shapes | ({True: "Like the selected"} if selected else {}))

    def plan(self) -> SweepPlan:
        """Raises `PlumelabError` with what to put right."""
        ticks = (self.methods.item(index).checkState() for index in range(len(METHODS)))
        methods = tuple(
            name for name, tick in zip(METHODS, ticks, strict=True) if tick == Qt.CheckState.Checked
        )
        if not methods:
            raise PlumelabError("Tick at least one method.")
        if not (contrasts := _numbers(self.contrasts.text(), "Contrasts")):
            raise PlumelabError("Give at least one contrast.")
        return SweepPlan(
            gas=self.gas.value,
            methods=methods,
            amounts=_numbers(self.amounts.text(), "Amounts"),
            contrasts=contrasts,
            positions=int(self.positions.value()),
            plume=self._selected if self._selected and self.shape.value else DEFAULT_PLUME,
            target_rate=self.target.value() / 100,
        ).checked()

    def _field(self, placeholder: str, tip: str) -> QLineEdit:
        field = QLineEdit()
        field.setPlaceholderText(placeholder)
        field.setToolTip(tooltip(tip))
        field.textChanged.connect(self._edited)
        return field

    def _edited(self, _value: object) -> None:
        self.changed.emit()


def _numbers(text: str, what: str) -> tuple[float, ...]:
    # "1,5" and "1,000" are each one number to some people and two to others.
    if re.search(r"\d,\d", text):
        raise PlumelabError(f"{what}: put spaces between numbers, and use a point for decimals.")
    try:
        return tuple(map(float, re.findall(r"[^\s,;]+", text.replace("−", "-"))))
    except ValueError:
        raise PlumelabError(f"{what} must be numbers with spaces between them.") from None

"""The selected plume's review: its status, name, gases, temperature, outline, source and rates."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QMenu, QPlainTextEdit, QSizePolicy, QToolButton

from plumelab.core.wording import number
from plumelab.model.emission import RATE_SETTINGS
from plumelab.model.findings import PlumeFinding
from plumelab.model.settings import Settings
from plumelab.reports import summary
from plumelab_app.common.setting_fields import setting_fields
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.reviewing import Reviewing
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.viewing import Probe, Selection
from plumelab_app.gui.text import menu_text
from plumelab_app.gui.widgets.controls import (
    ElidedLabel,
    Label,
    Number,
    column,
    form,
    holder,
    icon_button,
    row,
    scrolling,
    tooltip,
)

# Each rate setting's unit, greatest value, and what an empty field means.
_RATE_FIELDS = {
    "wind": ("m/s", 100, "speed"),
    "wind_error": ("m/s", 100, "± 10%"),
    "pixel_size": ("m", 1e5, "from the map"),
    "plume_range": ("m", 1e8, "range"),
    "ifov": ("mrad", 1000, "IFOV"),
}


class ReviewPanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        selection: Selection,
        review: Reviewing,
        notifier: Notifier,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._runs, self._selection, self._review = runs, selection, review
        self._notifier = notifier
        self._shown: tuple[Probe | None, PlumeFinding | None] = None, None
        self.title, self.advice = ElidedLabel("", "heading"), Label("", "info", wrap=True)
        self.name, self.comment = QLineEdit(), QPlainTextEdit()
        self.name.setPlaceholderText("Name, such as the stack's")
        self.name.editingFinished.connect(self._keep_words)
        self.comment.setPlaceholderText("Comment, for the report")
        self.comment.setTabChangesFocus(True)
        self.comment.setFixedHeight(44)
        self.comment.document().setDocumentMargin(1)
        self.comment.installEventFilter(self)
        self.gases = _menu_button("", self._offer_gases, "The gases that it is measured as")
        self.merge = _menu_button("Merge", self._offer_plumes, "With another plume")
        self.temperature = Number(
            100, 2000, lambda kelvin: review.fix("temperature", temperature=kelvin),
            unit="K", blank="from the data",
        )  # fmt: skip
        self.source = [Number(-1e6, 1e6, self._type_source, blank="–") for _ in range(2)]
        self.heading = Number(
            0, 360, lambda to: review.fix("source", heading=to), unit="°", decimals=0, blank="none"
        )
        self.heading.setToolTip("Where the gas goes, clockwise from the image's top")
        for control, tip in zip(self.source, ("Row", "Column"), strict=True):
            control.setToolTip(f"{tip}. The source and the arrow can also be dragged on the map.")
        self.find_source = icon_button(
            "restore", lambda: review.fix("source", source=None, heading=None), "Find them again"
        )
        self.conditions = self._make_conditions()
        self.rates, self.changes = Label("", wrap=True), Label("", "muted", wrap=True)
        self.promote = command_button(actions["promote"], "Make it a plume")

        def tools(*names: str) -> list[QToolButton]:
            return [_tool(actions[f"{name}-plume"], named=True) for name in names]

        wind, error, size, distance, ifov = self.conditions.values()
        self._marks = holder(row(*tools("confirm", "doubt", "reject"), spacing=2))
        self._words = holder(column(self.name, self.comment, spacing=4))
        fields = form(
            [
                ("Gases", self.gases),
                ("Temperature", self.temperature),
                ("Source", row(*self.source, spacing=3)),
                ("Heading", row(self.heading, self.find_source, grow=self.heading, spacing=0)),
            ]
        )
        outline = row(*tools("redraw", "split"), self.merge, spacing=2)
        self._measures = holder(column(outline, fields, spacing=4))
        winds, optics = row(wind, error, spacing=3), row(distance, ifov, spacing=3)
        self._air = holder(form([("Wind", winds), ("Pixel size", size), ("or from", optics)]))
        previous, following, add = (
            _tool(actions[f"{name}-plume"]) for name in ("previous", "next", "add")
        )
        self._top = holder(row(self.title, previous, following, add, grow=self.title, spacing=0))
        parts = self._top, self.advice, self._marks, self.promote, self._words, self._air
        parts_below = self.rates, self._measures, self.changes, None
        self.setLayout(column(scrolling(column(*parts, *parts_below, margin=6, spacing=5))))
        self.follow(runs.changed, document.changed, selection.probe_changed, review.changed)

    def _make_conditions(self) -> dict[str, Number]:
        about, fields = {each.name: each for each in setting_fields(Settings)}, {}
        for name in RATE_SETTINGS:
            (unit, most, blank), title = _RATE_FIELDS[name], about[name].title
            least, change = 0.001 * (name != "wind_error"), partial(self._change, title, name)
            fields[name] = Number(least, most, change, unit=unit, decimals=3, blank=blank)
            fields[name].setToolTip(tooltip(f"{title}: {about[name].description}"))
            fields[name].setAccessibleName(title)
        return fields

    def _change(self, title: str, name: str, value: float | None) -> None:
        self._notifier.attempt(self._document.change_settings, f"Change {title}", **{name: value})

    def refresh(self) -> None:
        review, probe = self._review, self._selection.probe
        result, chosen, plume = review.result, review.chosen, review.plume
        self._show_words(probe, chosen)
        for name, control in self.conditions.items():
            control.follow(getattr(self._document.project.settings, name))
        self.advice.say(self._advice())
        self._top.setVisible(result is not None)
        self.title.setText(summary.plume_name(plume) if plume else "No plume selected")
        if chosen and probe and not plume:
            was = f"Plume {chosen.former_id}, rejected" if chosen.former_id else ""
            self.title.setText(was or summary.candidate_name(probe.place))
        self.promote.setVisible(bool(chosen and not plume))
        self.promote.setText("Restore it" if chosen and chosen.former_id else "Make it a plume")
        self._words.setVisible(chosen is not None)
        for part in (self._marks, self._measures):
            part.setVisible(plume is not None)
        self.rates.say("\n".join(_rate_lines(plume)) if plume else "")
        self.changes.say(f"Changed: {'; '.join(plume.changes)}." if plume and plume.changes else "")
        if plume and result and not review.pending:
            self.gases.setText(menu_text(_gases(plume)))
            self.merge.setEnabled(len(result.plumes) > 1)
            self.find_source.setEnabled(bool(plume.given.source) or plume.given.heading is not None)
            values = plume.given.temperature, *(plume.source or (None, None)), plume.heading
            controls = self.temperature, *self.source, self.heading
            for control, value in zip(controls, values, strict=True):
                control.follow(value)

    def _advice(self) -> str:
        review = self._review
        if review.result is None:
            return "Find plumes, then review them here. With the wind, each gets a rate in kg/h."
        if review.drawing:
            what = "the part to split off" if review.drawing == "split" else "the plume"
            return f"Drag round {what}, on the map or the image. Esc cancels."
        return ""

    # Words are kept when their field is left, by which time another plume may be selected.

    def _show_words(self, probe: Probe | None, chosen: PlumeFinding | None) -> None:
        same = probe == self._shown[0] and chosen is not None
        if not same:
            self._keep_words()
        self._shown = probe, chosen
        if not (same and (self.name.isModified() or self._review.pending)):
            self.name.setText(chosen.name if chosen else "")
        if not (same and (self.comment.document().isModified() or self._review.pending)):
            if (comment := chosen.comment if chosen else "") != self.comment.toPlainText():
                self.comment.setPlainText(comment)
            self.comment.document().setModified(False)

    def _keep_words(self) -> None:
        (probe, chosen), document = self._shown, self.comment.document()
        result = self._review.result
        there = chosen and probe and result and probe.finding_in(result)
        if there and self.name.isModified() and self.name.text() != there.name:
            self._review.edit("name", probe=probe, words=self.name.text())
        if there and document.isModified() and self.comment.toPlainText() != there.comment:
            self._review.edit("comment", probe=probe, words=self.comment.toPlainText())
        self.name.setModified(False)
        document.setModified(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self._keep_words()
        return False

    def _type_source(self, _value: float | None) -> None:
        if plume := self._review.plume:
            typed = (control.number for control in self.source)
            row, col = (c if at is None else at for at, c in zip(typed, plume.centre, strict=True))
            blank = all(control.number is None for control in self.source)
            self._review.fix("source", source=None if blank else (row, col))

    def _offer_gases(self, menu: QMenu) -> None:
        plume, result = self._review.plume, self._review.result
        if not (plume and result):
            return

        def offer(menu: QMenu, text: str, gases: tuple[str, ...] | None, ticked: bool) -> None:
            action = menu.addAction(menu_text(text), lambda: self._review.fix("gases", gases=gases))
            action.setCheckable(True)
            action.setChecked(ticked)

        given = plume.given.gases
        offer(menu, "From the data", None, given is None)
        offer(menu, "Unidentified", (), given == ())
        menu.addSeparator()
        for gases in (each.chemicals for each in plume.mixtures if each.chemicals):
            offer(menu, summary.mixture_label(gases), gases, gases == given)
        only, also = menu.addMenu("Another gas"), menu.addMenu("Add or remove a gas")
        for name in sorted(result.chemicals, key=str.casefold):
            held, label = name in plume.gases, summary.gas_label(name)
            toggled = tuple(each for each in plume.gases if each != name) + (name,) * (not held)
            offer(only, label, (name,), given == (name,))
            offer(also, label, toggled, held)

    def _offer_plumes(self, menu: QMenu) -> None:
        plume, result = self._review.plume, self._review.result
        for other in result.plumes if result and plume else ():
            if other is not plume:
                text = menu_text(f"With {summary.plume_name(other)}: {_gases(other)}")
                menu.addAction(text, partial(self._review.edit, "merge", other.id))


def _gases(plume: PlumeFinding) -> str:
    return summary.mixture_label(plume.gases) if plume.gases else "unidentified"


def _rate_lines(plume: PlumeFinding) -> list[str]:
    lines = []
    if emission := plume.emission:
        for name, gas in emission.gases.items():
            mass = f"{number(gas.mass, 2)} kg" if gas.mass else f"{number(gas.volume, 2)} L"
            figures = filter(None, (summary.rate_text(plume, name), f"{mass} in view"))
            lines.append(f"{summary.gas_label(name)}: {', '.join(figures)}")
        if emission.area and emission.pixel_size:
            length = f", {number(emission.length, 2)} m long" if emission.length else ""
            size = f"pixels of {number(emission.pixel_size)} m"
            lines.append(f"{number(emission.area, 2)} m²{length}; {size}")
        lines += [summary.missing_text(plume), *emission.notes]
    return [line for line in (*lines, plume.source_note) if line]


def _tool(action: QAction, named: bool = False) -> QToolButton:
    control = QToolButton()
    control.setDefaultAction(action)
    return _widened(control) if named else control


def _widened(control: QToolButton) -> QToolButton:
    control.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
    control.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    control.setProperty("role", "framed")
    return control


def _menu_button(text: str, fill: Callable[[QMenu], None], tip: str) -> QToolButton:
    control = _widened(QToolButton())
    control.setText(text)
    control.setToolTip(tip)
    control.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    control.setMenu(menu := QMenu(control))
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(partial(fill, menu))
    return control

"""Small controls and layouts. Whatever text they are given is shown as text, never as markup."""

import html
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import QObject, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.text import menu_text

Part = QWidget | QLayout | None  # None is empty space that stretches


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so make it markup that spells out the text."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def set_role(widget: QWidget, role: str) -> None:
    """Choose among the looks in the style sheet."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


@contextmanager
def quietly(control: QObject) -> Iterator[None]:
    """Change a control without its reporting the change as the user's."""
    with QSignalBlocker(control):
        yield


class Label(QLabel):
    """`role` is "muted", "heading" or "title", or a banner: "info", "good", "warning", "error"."""

    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        if wrap:
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.setMinimumWidth(1)  # so that one long word cannot widen a panel

    def say(self, text: str, role: str | None = None) -> None:
        """Show `text`, or take no room if there is none."""
        self.setText(text)
        self.setHidden(not text)
        if role is not None:
            set_role(self, role)


class ElidedLabel(Label):
    """One line that is cut short where there is no room, with the whole in its tooltip."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment(), text)


class Choice(QComboBox):
    """A drop-down list of values, each with a title. `on_pick` hears only the user."""

    def __init__(
        self, options: dict[Any, str], on_pick: Callable[[Any], object], tip: str = ""
    ) -> None:
        super().__init__()
        self._options: dict[Any, str] = {}
        self.setToolTip(tooltip(tip))
        self.setMaxVisibleItems(24)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setIconSize(QSize(0, 0))
        self.setMinimumContentsLength(min(max(map(len, options.values()), default=8), 10))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.offer(options)
        self.activated.connect(lambda _index: on_pick(self.value))

    @property
    def value(self) -> Any:
        return list(self._options)[self.currentIndex()] if self._options else None

    def offer(self, options: dict[Any, str]) -> None:
        """Replace the options, keeping the current one if it is still among them."""
        if list(options.items()) != list(self._options.items()):
            kept, self._options = self.value, dict(options)
            self.clear()
            self.addItems(list(options.values()))
            self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 520))
            self.display(kept)

    def display(self, value: Any) -> None:
        if value in self._options:
            self.setCurrentIndex(list(self._options).index(value))

    def pick(self, value: Any) -> None:
        """Choose as the user would."""
        self.setCurrentIndex(list(self._options).index(value))
        self.activated.emit(self.currentIndex())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a panel must not change a setting


class Number(QDoubleSpinBox):
    """A number with its unit. If `blank` is given, an empty field means None and reads so."""

    def __init__(
        self,
        low: float,
        high: float,
        on_edit: Callable[[Any], object],
        *,
        unit: str = "",
        decimals: int = 1,
        blank: str = "",
    ) -> None:
        super().__init__()
        self._blank = blank
        self.setDecimals(decimals)
        self.setRange(low - 10**-decimals if blank else low, high)
        self.setSpecialValueText(blank)
        self.setSuffix(f" {unit}" if unit else "")
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(56)
        self.valueChanged.connect(lambda _value: on_edit(self.number))

    @property
    def number(self) -> float | None:
        return None if self._blank and self.value() == self.minimum() else self.value()

    def display(self, value: float | None) -> None:
        with quietly(self):
            self.setValue(self.minimum() if value is None else value)

    def follow(self, value: float | None) -> None:
        """`display`, but not over what is being typed."""
        if not (self.hasFocus() and self.lineEdit().isModified()):
            self.display(value)

    def textFromValue(self, value: float) -> str:
        text = f"{value:.{self.decimals()}f}"
        text = text.rstrip("0").rstrip(".") if "." in text else text
        return text.replace(".", self.locale().decimalPoint())

    def validate(self, text: str, position: int) -> Any:
        if self._is_blank(text):
            return QValidator.State.Acceptable, text, position
        return super().validate(text, position)

    def valueFromText(self, text: str) -> float:
        return self.minimum() if self._is_blank(text) else super().valueFromText(text)

    def _is_blank(self, text: str) -> bool:
        return bool(self._blank) and text.strip() in ("", self._blank, self.suffix().strip())

    def keyPressEvent(self, event: Any) -> None:
        if event.text().isdigit() and self._is_blank(self.text()):
            self.lineEdit().selectAll()  # a click may have left the cursor beyond the unit
        super().keyPressEvent(event)

    def focusInEvent(self, event: Any) -> None:
        super().focusInEvent(event)
        if self.number is None:
            self.lineEdit().clear()  # so that a number can be typed straight over the word

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


def button(
    text: str, on_click: Callable[[], object], tip: str = "", *, primary: bool = False
) -> QPushButton:
    control = QPushButton(menu_text(text))
    control.setToolTip(tooltip(tip))
    control.setProperty("role", "primary" if primary else "")
    control.clicked.connect(lambda: on_click())
    return control


def icon_button(name: str, on_click: Callable[[], object], tip: str) -> QToolButton:
    control = QToolButton()
    control.setIcon(icon(name))
    control.setToolTip(tooltip(tip))
    control.setAccessibleName(tip)
    control.clicked.connect(lambda: on_click())
    return control


def row(*parts: Part, grow: Part = None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    """Parts side by side; `grow` is the one that takes spare room."""
    return _fill(QHBoxLayout(), parts, grow, margin, spacing)


def column(*parts: Part, grow: Part = None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, grow, margin, spacing)


def form(rows: Iterable[tuple[str, QWidget | QLayout]] = ()) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(5)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for title, control in rows:
        layout.addRow(Label(title, "muted"), control)
    return layout


def grid(spacing: int) -> QGridLayout:
    layout = QGridLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    return layout


def readings(tips: dict[str, str]) -> tuple[QGridLayout, list[Label]]:
    """A row of figures, each under its title. `tips` explains each title."""
    layout, figures = grid(0), [Label("–", "heading") for _ in tips]
    layout.setHorizontalSpacing(8)
    for place, (title, tip) in enumerate(tips.items()):
        for line, label in enumerate((Label(title, "muted"), figures[place])):
            label.setToolTip(tooltip(tip))
            layout.addWidget(label, line, place)
    return layout, figures


def stack_if_narrow(layout: QBoxLayout, room: QSize) -> None:
    """For a panel that may be docked at a side of the window or along its bottom."""
    wide, ways = room.width() > 1.5 * room.height(), QBoxLayout.Direction
    layout.setDirection(ways.LeftToRight if wide else ways.TopToBottom)


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(holder(layout))
    return area


def _fill(
    layout: QBoxLayout, parts: Iterable[Part], grow: Part, margin: int, spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))
    return layout

"""A list whose entries have a title, a remark, a few lines of text and perhaps a progress bar."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from plumelab_app.gui.graphics.theme import colours
from plumelab_app.gui.widgets.annotations import draw_placeholder
from plumelab_app.gui.widgets.controls import quietly

Index = QModelIndex | QPersistentModelIndex
_PAD, _INDENT, _LINE = 5, 14, 16
_WRAP = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignTop


@dataclass(frozen=True)
class Card:
    key: Any  # None for an entry that cannot be picked
    title: str
    remark: str = ""
    text: str = ""
    colours: tuple[str, ...] = ()  # of the stripe at its left
    tone: str = ""  # of the text: a field of the theme's colours
    progress: float | None = None


class CardList(QListWidget):
    picked = Signal(object)  # a card's key

    def __init__(self, placeholder: str = "") -> None:
        super().__init__()
        self.cards: list[Card] = []
        self.placeholder = placeholder
        self.follows_selection = False  # keep it in view as the cards and the list change size
        self._in_view: object = None
        self.setItemDelegate(_Delegate(self))
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMouseTracking(True)
        self.setMinimumHeight(40)
        # A click picks on release, even the card that is already current; the keys pick at once.
        self.currentRowChanged.connect(
            lambda row: None if QApplication.mouseButtons() else self._pick(row)
        )
        self.clicked.connect(lambda index: self._pick(index.row()))

    def show_cards(self, cards: Sequence[Card], selected: Any = None) -> None:
        earlier, self.cards = self.cards, list(cards)
        keys = [card.key for card in cards]
        row = keys.index(selected) if selected is not None and selected in keys else -1
        with quietly(self):
            while self.count() > len(cards):
                self.takeItem(self.count() - 1)
            while self.count() < len(cards):
                self.addItem(QListWidgetItem())
            if [(each.title, each.text) for each in earlier] != [(c.title, c.text) for c in cards]:
                for place, card in enumerate(cards):
                    self.item(place).setText(f"{card.title} {card.text}")  # for screen readers
                self.doItemsLayout()
            if row != self.currentRow() or (row >= 0) != bool(self.selectedItems()):
                self.setCurrentRow(row)
        if self.follows_selection:
            self._show_selected()
        self.viewport().update()

    def focusInEvent(self, event: Any) -> None:
        with quietly(self):  # gaining the focus makes the first row current, which is no pick
            super().focusInEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.scheduleDelayedItemsLayout()  # or a scroll bar's arrival cuts off a last line
        if self.follows_selection:
            self._show_selected()

    def _show_selected(self) -> None:
        """Only after a change of layout, so that the user can still scroll away."""
        layout = self.currentRow(), self.size(), self.verticalScrollBar().maximum()
        if layout != self._in_view and self.currentRow() >= 0:
            self._in_view = layout
            self.executeDelayedItemsLayout()
            self.scrollToItem(self.currentItem())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.cards:
            with QPainter(self.viewport()) as painter:
                draw_placeholder(painter, self.viewport().rect(), self.placeholder)

    def _pick(self, row: int) -> None:
        if 0 <= row < len(self.cards) and self.cards[row].key is not None:
            self.picked.emit(self.cards[row].key)


def _indent(card: Card) -> int:
    return _INDENT if card.colours else _PAD + 1


class _Delegate(QStyledItemDelegate):
    def __init__(self, cards: CardList) -> None:
        super().__init__(cards)
        self._list = cards

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        width, cards = self._list.viewport().width(), self._list.cards
        height = 2 * _PAD + 2
        if index.row() < len(cards):
            card = cards[index.row()]
            room = QRect(0, 0, width - _indent(card) - _PAD, 10_000)
            text = self._list.fontMetrics().boundingRect(room, _WRAP, card.text)
            height += _LINE * bool(card.title) + (text.height() + 1) * bool(card.text)
        return QSize(width, height)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        card, theme, area = (
            self._list.cards[index.row()],
            colours(),
            option.rect.adjusted(0, 1, 0, -1),
        )
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        selected = option.state & QStyle.StateFlag.State_Selected
        if card.key is not None and (selected or option.state & QStyle.StateFlag.State_MouseOver):
            painter.setBrush(QColor(theme.selected if selected else theme.hover))
            painter.drawRoundedRect(area, 5, 5)
        inner = area.adjusted(_indent(card), _PAD, -_PAD, -_PAD)
        for place, colour in enumerate(card.colours):
            share = inner.height() / len(card.colours)
            painter.fillRect(QRectF(area.left() + 5, inner.top() + place * share, 3, share), colour)
        if card.progress is not None:
            track = QRectF(inner.left(), area.bottom() - 3, inner.width(), 3)
            painter.fillRect(track, theme.border)
            track.setWidth(track.width() * min(card.progress, 1))
            painter.fillRect(track, theme.accent_hover)
        self._write(painter, inner, card)
        painter.restore()

    def _write(self, painter: QPainter, inner: QRect, card: Card) -> None:
        theme, plain, cut = colours(), self._list.font(), Qt.TextElideMode.ElideRight
        strong = QFont(plain)
        strong.setWeight(QFont.Weight.DemiBold)
        line = QRect(inner.left(), inner.top(), inner.width(), _LINE)
        painter.setFont(strong)
        painter.setPen(QColor(theme.text))
        remark_width = min(
            self._list.fontMetrics().horizontalAdvance(card.remark), line.width() // 2
        )
        title = painter.fontMetrics().elidedText(card.title, cut, line.width() - remark_width - 8)
        used = painter.fontMetrics().horizontalAdvance(title) + 8
        painter.drawText(line, Qt.AlignmentFlag.AlignLeft, title)
        painter.setFont(plain)
        body = inner.adjusted(0, (_LINE + 1) * bool(card.title), 0, _PAD)
        painter.setPen(
            QColor(getattr(theme, card.tone or ("muted" if card.key is None else "text")))
        )
        painter.drawText(body, _WRAP, card.text)
        painter.setPen(QColor(theme.muted))
        remark = painter.fontMetrics().elidedText(card.remark, cut, line.width() - used)
        painter.drawText(line, Qt.AlignmentFlag.AlignRight, remark)

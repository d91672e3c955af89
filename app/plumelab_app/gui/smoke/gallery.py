"""The list of images: a thumbnail, the labels and the role of each."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeySequence, QPainter, QShortcut
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QMenu,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.model.cube import OpenOptions
from plumelab.smoke.images import open_image
from plumelab.smoke.preview import colour_picture
from plumelab.smoke.store import Use, WorkspaceImage
from plumelab_app.gui.graphics.colouring import to_image
from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.graphics.theme import colours
from plumelab_app.gui.smoke.state import SmokeState
from plumelab_app.gui.widgets.controls import Choice, Label, button, column, quietly, row, tooltip

USES: dict[Use, str] = {"train": "Train", "validate": "Validate", "test": "Test", "skip": "Skip"}
_USES_TIP = (
    "Train: estimates β. Validate: chooses the terms and λ; with none, training images are held "
    "out in turn. Test: only scored."
)
_SIDE = 56
_KEY = Qt.ItemDataRole.UserRole
Thumbnail = tuple[QImage, int] | PlumelabError | None  # with its pixel count; None while reading
Index = QModelIndex | QPersistentModelIndex


def _thumbnail(path: Path, options: OpenOptions) -> tuple[np.ndarray, int]:
    raster = open_image(path, options)
    rows, cols, _ = raster.shape
    return colour_picture(raster, step=max(rows, cols) // (3 * _SIDE) + 1), rows * cols


class _Card(QStyledItemDelegate):
    """Thumbnails are read when first drawn, so a long list opens at once."""

    def __init__(self, state: SmokeState, view: QListWidget) -> None:
        super().__init__(view)
        self._state, self._view = state, view
        self._pictures: dict[tuple[Path, OpenOptions], Thumbnail] = {}

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(180, _SIDE + 10)

    def _picture(self, path: Path) -> Thumbnail:
        source = path, self._state.store.options

        def keep(found: Any) -> None:
            if not isinstance(found, PlumelabError):
                found = to_image(Picture(found[0])), found[1]
            self._pictures[source] = found
            self._view.viewport().update()

        if source not in self._pictures:
            self._pictures[source] = None
            self._state.threads.run(partial(_thumbnail, *source), keep, keep)
        return self._pictures[source]

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if (entry := self._state.store.entry(index.data(_KEY))) is None:
            return
        theme, found = colours(), self._picture(self._state.store.image_path(entry))
        frame = QRect(option.rect.topLeft() + QPoint(5, 5), QSize(_SIDE, _SIDE))
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing
        )
        painter.fillRect(frame, theme.canvas)
        detail, ink = "", theme.muted
        if isinstance(found, tuple):
            target = QRect(
                QPoint(), found[0].size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            target.moveCenter(frame.center())
            painter.drawImage(target, found[0])
            detail = _describe(entry, found[1])
        elif isinstance(found, ChoiceNeeded):
            detail, ink = "choose how to read it", theme.warning
        elif found:
            detail, ink = "cannot be read", theme.error
        line = QRect(frame.right() + 9, frame.top(), option.rect.width() - _SIDE - 18, 18)
        for text, colour in ((entry.name, theme.text), (detail, ink)):
            painter.setPen(QColor(colour))
            short = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideMiddle, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, short)
            line.translate(0, 18)
        if entry.is_labelled or entry.use != "train":
            line.setWidth(option.fontMetrics.horizontalAdvance(USES[entry.use]) + 14)
            _draw_badge(painter, line.translated(0, 2), entry.use)
        painter.restore()


def _describe(entry: WorkspaceImage, pixels: int) -> str:
    if not entry.is_labelled:
        return "no labels"
    labelled = entry.smoke + entry.clear
    if labelled < 0.95 * pixels:
        return f"{max(labelled / pixels, 0.01):.0%} labelled" + (
            "" if entry.smoke else ", no smoke"
        )
    return f"{entry.smoke / labelled:.1%} smoke"


def _draw_badge(painter: QPainter, place: QRect, use: Use) -> None:
    theme = colours()
    ground, ink = {
        "train": (theme.border, theme.text),
        "validate": (theme.warning_ground, theme.warning),
        "test": (theme.good_ground, theme.good),
        "skip": (theme.field, theme.faint),
    }[use]
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(ground))
    painter.drawRoundedRect(place, 8, 8)
    painter.setPen(QColor(ink))
    painter.drawText(place, Qt.AlignmentFlag.AlignCenter, USES[use])


class Gallery(QWidget):
    current_changed = Signal(str)  # a key, or "" for none

    def __init__(self, state: SmokeState) -> None:
        super().__init__()
        self._state = state
        self.list = QListWidget()
        self.list.setItemDelegate(_Card(state, self.list))
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.setAccessibleName("Images")
        self.use = Choice(USES, lambda use: state.set_use(self.selected, use), _USES_TIP)
        self.split = button(
            "Split", self._split, "Set a random quarter of the images aside as Test"
        )
        self._counts = Label("", "muted", wrap=True)
        controls = row(Label("Use to", "muted"), self.use, self.split, grow=self.use)
        self.setLayout(column(self.list, controls, self._counts, grow=self.list))
        remove = QShortcut(QKeySequence.StandardKey.Delete, self.list, self._remove)
        remove.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.list.currentRowChanged.connect(lambda _row: self._announce())
        self.list.customContextMenuRequested.connect(self._show_menu)
        for signal in (state.opened, state.entries_changed, state.options_changed):
            signal.connect(self._refresh)

    @property
    def current(self) -> str:
        item = self.list.currentItem()
        return item.data(_KEY) if item else ""

    @property
    def selected(self) -> list[str]:
        return [item.data(_KEY) for item in self.list.selectedItems()] or [self.current]

    def step(self, by: int) -> None:
        if self.list.count():
            self.show_row((self.list.currentRow() + by) % self.list.count())

    def show_row(self, number: int) -> None:
        self.list.clearSelection()
        self.list.setCurrentRow(number)
        self.list.item(number).setSelected(True)

    def _split(self) -> None:
        self._state.notifier.attempt(self._state.split)

    def _remove(self) -> None:
        self._state.remove(self.selected)

    def _show_menu(self, place: QPoint) -> None:
        if self.current:
            menu = QMenu(self)
            menu.aboutToHide.connect(menu.deleteLater)
            for use, title in USES.items():
                menu.addAction(title, partial(self.use.pick, use))
            menu.addSeparator()
            menu.addAction("Remove from the workspace", self._remove)
            menu.popup(self.list.mapToGlobal(place))

    def _refresh(self) -> None:
        store = self._state.store
        keys = [entry.key for entry in store.entries]
        if keys != [self.list.item(at).data(_KEY) for at in range(self.list.count())]:
            current, place = self.current, self.list.currentRow()
            with quietly(self.list):
                self.list.clear()
                for entry in store.entries:
                    item = QListWidgetItem(self.list)
                    item.setData(_KEY, entry.key)
                    item.setData(Qt.ItemDataRole.AccessibleTextRole, entry.name)
                    item.setToolTip(tooltip(str(store.image_path(entry))))
                if keys:
                    nearest = min(max(place, 0), len(keys) - 1)
                    self.show_row(keys.index(current) if current in keys else nearest)
        self.list.viewport().update()
        self.use.setEnabled(bool(keys))
        self.split.setEnabled(bool(keys))
        counts = Counter(e.use if e.is_labelled else "unlabelled" for e in store.entries)
        self._counts.say(
            ", ".join(f"{counts[use]} {use}" for use in (*USES, "unlabelled") if counts[use])
        )
        self._announce()

    def _announce(self) -> None:
        if entry := self._state.store.entry(self.current):
            self.use.display(entry.use)
        self.current_changed.emit(self.current)

"""The library: search it, tick the candidates, and drag a gas onto the image."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractListModel, QEvent, QMimeData, QModelIndex, QPoint, Qt
from PySide6.QtGui import QColor, QDrag, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QInputDialog,
    QLineEdit,
    QListView,
    QMenu,
    QStyledItemDelegate,
    QToolButton,
)

from plumelab.core.wording import counted, listed, printable
from plumelab.model.names import written_name
from plumelab.project.record import STARTER
from plumelab_app.gui.graphics.theme import colours, icon
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.likeness import Likeness
from plumelab_app.gui.state.loader import Loader
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.viewing import CHEMICAL_MIME, Selection
from plumelab_app.gui.text import menu_text
from plumelab_app.gui.widgets.cards import Index
from plumelab_app.gui.widgets.controls import (
    ElidedLabel,
    Label,
    button,
    column,
    holder,
    icon_button,
    quietly,
    row,
    tooltip,
)

if TYPE_CHECKING:
    from plumelab.model.library import Library

_Role = Qt.ItemDataRole


class _Chemicals(QAbstractListModel):
    def __init__(self, document: OpenProject, editing: Editing, likeness: Likeness) -> None:
        super().__init__(document)
        self._editing, self._likeness = editing, likeness
        self.library: Library | None = None
        self.names: Sequence[str] = ()
        self.ticked: set[str] = set()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.names)

    def flags(self, index: Index) -> Qt.ItemFlag:
        flag = Qt.ItemFlag
        return super().flags(index) | flag.ItemIsUserCheckable | flag.ItemIsDragEnabled

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        name = self.names[index.row()]
        if role == _Role.DisplayRole:
            return printable(written_name(name))
        if role == _Role.CheckStateRole:
            return Qt.CheckState.Checked if name in self.ticked else Qt.CheckState.Unchecked
        if role == _Role.ToolTipRole and self.library:
            chemical = self.library.chemical(name)
            facts = (written_name(name), chemical.formula, chemical.cas and f"CAS {chemical.cas}")
            source = chemical.entry.source
            lines = (
                " · ".join(filter(None, facts)),
                source,
                "Drag it onto the image to make a plume.",
            )
            return tooltip("\n".join(filter(None, lines)))
        return None

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        ticked = Qt.CheckState(value) == Qt.CheckState.Checked
        self._editing.tick([self.names[index.row()]], ticked)
        return True

    def mimeTypes(self) -> list[str]:
        return [CHEMICAL_MIME]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        data = QMimeData()
        data.setData(CHEMICAL_MIME, self.names[indexes[0].row()].encode())
        return data

    def remark(self, row: int) -> tuple[str, bool]:
        """What stands at the right of a row, and whether it is a caution."""
        assert self.library
        chemical = self.library.chemical(self.names[row])
        if chemical.name in self._likeness.uncovered:
            return "misses bands", True
        if chemical.entry.modelled:
            return "modelled", True
        return chemical.formula[:12], False


class _Delegate(QStyledItemDelegate):
    def initStyleOption(self, option: Any, index: Index) -> None:
        super().initStyleOption(option, index)
        model, metrics = index.model(), option.fontMetrics
        assert isinstance(model, _Chemicals)
        room = option.widget.viewport().width() - metrics.horizontalAdvance(
            model.remark(index.row())[0]
        )
        option.text = metrics.elidedText(option.text, Qt.TextElideMode.ElideRight, room - 40)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        super().paint(painter, option, index)
        model = index.model()
        assert isinstance(model, _Chemicals)
        remark, caution = model.remark(index.row())
        painter.setPen(QColor(colours().warning if caution else colours().muted))
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.drawText(option.rect.adjusted(0, 0, -5, 0), right, remark)


class _List(QListView):
    def startDrag(self, actions: Qt.DropAction) -> None:
        """With a small icon, since a picture of the row would hide the preview under it."""
        drag = QDrag(self)
        drag.setMimeData(self.model().mimeData(self.selectedIndexes()))
        drag.setPixmap(icon("molecule", "#ffffff").pixmap(18, 18))
        drag.exec(Qt.DropAction.CopyAction)
        # No leave event comes during a drag, so the last row crossed would stay lit.
        QApplication.postEvent(self.viewport(), QEvent(QEvent.Type.Leave))


class LibraryPanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        editing: Editing,
        loader: Loader,
        likeness: Likeness,
        notifier: Notifier,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._selection, self._editing, self._loader = selection, editing, loader
        self._likeness, self._notifier, self._actions = likeness, notifier, actions
        self.search = QLineEdit(placeholderText="Name, formula or CAS", clearButtonEnabled=True)
        self.search.addAction(icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        self.search.textChanged.connect(self.invalidate)
        self.model = _Chemicals(document, editing, likeness)
        self.list = _List(uniformItemSizes=True)
        self.list.setDragEnabled(True)
        self.list.setModel(self.model)
        self.list.setItemDelegate(_Delegate(self.list))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._open_menu)
        self.list.selectionModel().selectionChanged.connect(self._on_selected)
        self.list.clicked.connect(lambda _index: notifier.wanted.emit("signature"))
        self._seen: object = None
        self.count = ElidedLabel("", "muted")
        self.warning = Label("", "warning", wrap=True)
        self.selections, self.folders = QMenu(self), QMenu(self)
        self.selections.aboutToShow.connect(self._fill_selections)
        self.folders.aboutToShow.connect(self._fill_folders)
        tick = editing.tick
        ticks = row(
            self.count,
            icon_button("check-all", lambda: tick(self.model.names), "Tick all that are listed"),
            icon_button(
                "checkbox-blank-off-outline",
                lambda: tick(self.model.names, False),
                "Untick all that are listed",
            ),
            _menu_button("bookmark-outline", self.selections, "Saved selections"),
            grow=self.count,
            spacing=0,
        )
        top = row(
            self.search,
            _menu_button("folder-plus-outline", self.folders, "Add or remove libraries"),
            spacing=2,
        )
        self._full = holder(column(top, self.list, self.warning, ticks, grow=self.list, spacing=4))
        advice = Label(
            "Drop a folder or file of signatures here: PNNL, NIST JCAMP-DX, HITRAN, CSV or ENVI.",
            "muted",
            wrap=True,
        )
        starter = button(
            "Use the modelled starter set",
            lambda: loader.add_library([STARTER]),
            "Approximate signatures, for simulation and teaching.",
        )
        add = command_button(actions["add-library"], "Add a library folder…", primary=True)
        files = command_button(actions["add-signatures"], "Add signature files…")
        self._empty = holder(column(None, advice, add, files, starter, None, margin=6))
        self.setLayout(column(self._full, self._empty, margin=6))
        self.follow(document.changed, likeness.changed)

    def refresh(self) -> None:
        model = self.model
        library = self._document.library
        self._full.setVisible(bool(library))
        self._empty.setHidden(bool(library))
        names = library.search(self.search.text()) if library and self.search.text() else None
        names = names if names is not None else library.names if library else ()
        if names != model.names or library is not model.library:
            model.beginResetModel()
            model.library, model.names = library, names
            model.endResetModel()
            if self._selection.chemical in names:
                with quietly(self.list.selectionModel()):
                    self.list.setCurrentIndex(model.index(names.index(self._selection.chemical)))
        everything, ticked = set(library.names if library else ()), self._document.project.ticked
        ticked_now = everything if ticked is None else everything & set(ticked)
        if (seen := (ticked_now, self._likeness.uncovered)) != self._seen:
            self._seen, model.ticked = seen, ticked_now
            self.list.viewport().update()
        self.count.setText(f"{len(ticked_now):,} of {len(everything):,} ticked")
        self._warn(ticked_now)

    def _warn(self, ticked: set[str]) -> None:
        alike = self._likeness.alike
        pairs = sorted(
            (
                (-cosine, name, other)
                for name in ticked
                for other, cosine in alike.get(name, {}).items()
                if other in ticked and name < other
            )
        )
        texts = [f"{name} and {other}" for _, name, other in pairs]
        more = f", and {counted(len(pairs) - 1, 'other pair')}" if len(pairs) > 1 else ""
        self.warning.say(f"Look-alikes in these bands: {texts[0]}{more}." if texts else "")
        self.warning.setToolTip(tooltip("\n".join(texts[:30])))

    def _on_selected(self) -> None:
        if rows := self.list.selectedIndexes():
            self._selection.highlight(self.model.names[rows[0].row()])

    def _open_menu(self, position: QPoint) -> None:
        index = self.list.indexAt(position)
        if not index.isValid():
            return
        name, menu = self.model.names[index.row()], QMenu(self)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.addAction("Tick only this", lambda: self._editing.tick([name], only=True))
        if scene := self._document.scene:
            middle, size = (scene.shape[0] / 2, scene.shape[1] / 2), max(min(scene.shape) / 3, 8)
            drop = partial(self._notifier.attempt, self._editing.drop_chemical, name, middle, size)
            menu.addAction("Embed it at the centre", drop)
        menu.popup(self.list.mapToGlobal(position))

    def _fill_selections(self) -> None:
        menu = self.selections
        saved = self._document.project.selections
        menu.clear()
        for name, gases in saved.items():
            menu.addAction(
                menu_text(f"{name} ({len(gases)})"), partial(self._editing.tick, gases, only=True)
            )
        menu.addSeparator()
        menu.addAction("Save the ticked gases as…", self._ask_name)
        if saved:
            forget = menu.addMenu("Forget")
            for name in saved:
                kept = {key: gases for key, gases in saved.items() if key != name}
                forget.addAction(
                    menu_text(name),
                    partial(self._document.edit, "Forget selection", selections=kept),
                )

    def _ask_name(self) -> None:
        name, given = QInputDialog.getText(self, "Save selection", "Name:")
        if given and name.strip():
            self.save_selection(name.strip())

    def save_selection(self, name: str) -> None:
        saved = self._document.project.selections | {name: tuple(sorted(self.model.ticked))}
        self._document.edit("Save selection", selections=saved)

    def _fill_folders(self) -> None:
        menu = self.folders
        menu.clear()
        menu.addActions(
            [self._actions[name] for name in ("add-library", "add-signatures", "add-starter")]
        )
        menu.addSeparator()
        for path in self._document.project.library_paths:
            remove = partial(self._loader.remove_library, path)
            menu.addAction(icon("close"), menu_text(f"Remove {Path(path).name}"), remove)
        if (library := self.model.library) and library.skipped:
            reasons = listed((reason.rstrip(".") for _, reason in library.skipped), most=8)
            title = f"{counted(len(library.skipped), 'file')} skipped: why?"
            menu.addAction(
                icon("alert-outline"), title, lambda: self._notifier.notify(reasons, "warning")
            )


def _menu_button(name: str, menu: QMenu, tip: str) -> QToolButton:
    control = icon_button(name, lambda: None, tip)
    control.setMenu(menu)
    control.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return control

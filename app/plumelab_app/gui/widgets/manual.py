"""A reader for a folder of Markdown pages."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextBlock, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from plumelab_app.gui.widgets.controls import quietly, row

_PICTURE_WIDTH = 720


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        """Qt would show a screenshot at full size, wider than the page."""
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        picture = QImage(self.source().resolved(name).toLocalFile())
        width = min(picture.width(), round(_PICTURE_WIDTH * self.devicePixelRatioF()))
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        return picture


class Manual(QDialog):
    def __init__(self, parent: QWidget, folder: Path, first: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Plumelab manual")
        self._files = sorted(folder.glob("*.md"), key=lambda path: (path.name != first, path))
        self.contents, self.page = QListWidget(), _Page(openLinks=False)
        self.contents.ensurePolished()  # or its rows are laid out before their padding is known
        self.contents.addItems([_title(path) for path in self._files])
        self.contents.setFixedWidth(230)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.currentRowChanged.connect(lambda place: self._show(self._files[place]))
        self.page.document().setDocumentMargin(18)
        self.page.anchorClicked.connect(self._follow)
        self.setLayout(row(self.contents, self.page, grow=self.page, margin=8))
        self.resize(1040, 680)
        self.contents.setCurrentRow(0)

    def _follow(self, link: QUrl) -> None:
        target = self.page.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
        elif (path := Path(target.toLocalFile())) in self._files:
            self._show(path, target.fragment())

    def _show(self, path: Path, anchor: str = "") -> None:
        with quietly(self.contents):
            self.contents.setCurrentRow(self._files.index(path))
        self.page.setSource(QUrl.fromLocalFile(path))
        document = self.page.document()
        # Qt gives Markdown's headings neither anchors nor space above them.
        headings = {_anchor(each.text()): each for each in _headings(document)}
        for heading in headings.values():
            spacing = heading.blockFormat()
            spacing.setTopMargin(18)
            QTextCursor(heading).setBlockFormat(spacing)
        if anchor in headings:
            top = document.documentLayout().blockBoundingRect(headings[anchor]).top()
            self.page.verticalScrollBar().setValue(int(top))


def _title(path: Path) -> str:
    return path.read_text("utf-8").partition("\n")[0].lstrip("# ").replace("`", "")


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _headings(document: QTextDocument) -> Iterator[QTextBlock]:
    blocks = map(document.findBlockByNumber, range(document.blockCount()))
    return (block for block in blocks if block.blockFormat().headingLevel())

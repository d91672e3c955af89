"""The forms for a report, with its preview, and for the look of exported figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QLineEdit, QPlainTextEdit

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted
from plumelab.reports.options import SECTIONS, ReportOptions
from plumelab.reports.plots import FigureStyle
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.state.tasks import LatestTask, Tasks
from plumelab_app.gui.widgets.controls import (
    Label,
    Number,
    button,
    column,
    form,
    holder,
    row,
    scrolling,
)

_PAGE_WIDTH, _PAGE_INCHES = 680, 8.27
_PAUSE_MS = 500  # after typing, before the preview is made again


class ReportDialog(QDialog):
    """`preview(options, dpi)` gives the worker's job that draws the pages. A batch has none."""

    def __init__(
        self,
        options: ReportOptions,
        chores: Tasks,
        preview: Callable[[ReportOptions, int], Callable[..., Any]] | None,
        about: str = "",
    ) -> None:
        super().__init__()
        self.setWindowTitle("Report" if preview else "Batch")
        self._given, self._preview, self._task = options, preview, LatestTask(chores)
        self.site, self.date = QLineEdit(options.site), QLineEdit(options.date)
        self.author, self.comments = QLineEdit(options.author), QPlainTextEdit(options.comments)
        self.date.setPlaceholderText("When the cube was recorded")
        self.comments.setTabChangesFocus(True)
        self.comments.setMaximumHeight(150)
        self.sections = {name: QCheckBox(title) for name, title in SECTIONS.items()}
        self.full_paths = QCheckBox("Give the inputs' folders")
        self.full_paths.setChecked(options.full_paths)
        self.status, self.pages = Label(about, "muted", wrap=True), list[QLabel]()
        self._sheets = column(margin=8, spacing=8)
        self._timer = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._timer.timeout.connect(self._draw)
        self.finished.connect(self.stop)

        fields = form(
            [
                ("Site", self.site),
                ("Date", self.date),
                ("Author", self.author),
                ("Comments", self.comments),
            ]
        )
        self.go = button(
            "Save…" if preview else "Choose a folder and run…", self.accept, primary=True
        )
        self.go.setDefault(True)
        answers = row(None, button("Cancel", self.reject), self.go)
        for name, box in self.sections.items():
            box.setChecked(name in options.sections)
        if not preview:
            self.setLayout(column(self.status, fields, answers, margin=12, spacing=10))
            self.resize(460, 300)
            return
        for field in (self.site, self.date, self.author, self.comments):
            field.textChanged.connect(self._changed)
        for box in (*self.sections.values(), self.full_paths):
            box.toggled.connect(self._changed)
        heading = Label("After the first page", "heading")
        boxes = *self.sections.values(), self.full_paths
        side = holder(column(fields, heading, *boxes, None, self.status, answers))
        side.setFixedWidth(330)
        paper = scrolling(self._sheets)
        paper.setMinimumWidth(_PAGE_WIDTH + 36)
        self.setLayout(row(side, paper, grow=paper, margin=12, spacing=14))
        self.resize(1090, min(900, self.screen().availableGeometry().height() - 60))
        self._timer.start(0)

    @property
    def options(self) -> ReportOptions:
        return replace(
            self._given,
            site=self.site.text().strip(),
            date=self.date.text().strip(),
            author=self.author.text().strip(),
            comments=self.comments.toPlainText(),
            sections=tuple(name for name, box in self.sections.items() if box.isChecked()),
            full_paths=self.full_paths.isChecked(),
        )

    def stop(self) -> None:
        self._timer.stop()
        self._task.cancel()

    def _changed(self) -> None:
        self._task.cancel()
        self.status.say("The preview is out of date.", "muted")
        self._timer.start(_PAUSE_MS)

    def _draw(self) -> None:
        assert self._preview
        self.status.say("Drawing the preview…", "muted")
        job = self._preview(
            self.options, round(_PAGE_WIDTH / _PAGE_INCHES * self.devicePixelRatioF())
        )
        self._task.request("Previewing the report", job, self._show, self._fail)

    def _fail(self, error: PlumelabError) -> None:
        self.status.say(str(error), "error")

    def _show(self, images: list[bytes]) -> None:
        """The pages are reused, so that the reader keeps their place."""
        while len(self.pages) > len(images):
            self.pages.pop().deleteLater()
        while len(self.pages) < len(images):
            self.pages.append(QLabel(alignment=Qt.AlignmentFlag.AlignHCenter))
            self._sheets.addWidget(self.pages[-1])
        for page, image in zip(self.pages, images, strict=True):
            picture = QPixmap()
            picture.loadFromData(image)
            picture.setDevicePixelRatio(self.devicePixelRatioF())
            page.setPixmap(picture)
        self.status.say(counted(len(images), "page"), "muted")


def stored_style(preferences: Preferences) -> FigureStyle:
    try:
        return msgspec.json.decode(preferences.text("figure-style"), type=FigureStyle)
    except (msgspec.MsgspecError, PlumelabError):
        return FigureStyle()


class StyleDialog(QDialog):
    def __init__(self, style: FigureStyle) -> None:
        super().__init__()
        self.setWindowTitle("Exported figures")
        number = partial(Number, on_edit=lambda _value: self._check())
        self.wide, self.type = number(40, 1000, unit="mm"), number(4, 36, unit="points")
        self.high = number(20, 1000, unit="mm", blank="as needed")
        self.letters = QCheckBox("Letter the panels (a), (b), …")
        self.letters.setChecked(style.letters)
        self.wide.display(style.width)
        self.high.display(style.height)
        self.type.display(style.font_size)
        self.problem = Label("", "error", wrap=True)
        self.problem.hide()
        self._ok = button("OK", self.accept, primary=True)
        self._ok.setDefault(True)
        fields = form([("Width", self.wide), ("Height", self.high), ("Font size", self.type)])
        answers = row(None, button("Cancel", self.reject), self._ok)
        self.setLayout(column(fields, self.letters, self.problem, answers, margin=12, spacing=10))

    def chosen(self) -> FigureStyle:
        return FigureStyle(
            self.wide.value(), self.type.value(), self.letters.isChecked(), self.high.number
        )

    def _check(self) -> None:
        try:
            self.chosen()
            self.problem.say("")
        except PlumelabError as error:
            self.problem.say(str(error))
        self._ok.setEnabled(not self.problem.text())

"""One object that works the window as a user does, for the tests and the benchmark."""

import time
import warnings

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from plumelab_app.gui.shell.window import MainWindow

LEFT, NONE, PLAIN = (
    Qt.MouseButton.LeftButton,
    Qt.MouseButton.NoButton,
    Qt.KeyboardModifier.NoModifier,
)


class ScriptedDialogs:
    """Gives the answers that a test has lined up. A question that has none fails the test."""

    def __init__(self):
        self.answers, self.asked = [], []

    def _next(self, title, *_arguments, **_keywords):
        self.asked.append(title)
        assert self.answers, f"unexpected question: {title}"
        return self.answers.pop(0)

    open_files = folder = save_file = ask = _next

    def fill_in(self, form):
        """A form is accepted as it is, unless the next answer is a function that fills it in."""
        if self.answers and callable(self.answers[0]):
            self.answers.pop(0)(form)
        form.accept()
        return True


class Driver:
    def __init__(self, home, window=None):
        self.dialogs = ScriptedDialogs()
        self.window = window or MainWindow(home, self.dialogs)
        for user in (self.window, self.window.files, self.window.exports):
            setattr(user, "dialogs" if user is self.window else "_dialogs", self.dialogs)
        self.session, self.view = self.window.session, self.window.scene.view
        self.notices = []
        self.session.notifier.notified.connect(self.notices.append)
        if window is None:
            self.window.resize(1366, 740)
            self.window.show()

    def close(self):
        self.window.leave()

    # Waiting

    def pause(self, seconds):
        loop = QEventLoop()
        timer = QTimer(loop, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(loop.quit)
        timer.start(round(1000 * seconds))
        loop.exec()

    def wait(self, condition, timeout=120, poll=0.005):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out; the window said {self.notices}"
            self.pause(poll)
        return value

    def settle(self):
        """Until nothing is loading, drawing or running; twice, as one job begets another."""
        for _ in range(2):
            self.pause(0.005)
            self.wait(lambda: not (self.session.busy or self._drawing()))

    def _drawing(self):
        panels = *self.window.docks.panels.values(), *self.window.pages.values()
        return any(getattr(panel, "pending", False) for panel in panels)

    # Looking

    @property
    def errors(self):
        return [notice.text for notice in self.notices if notice.role == "error"]

    @property
    def image(self):
        return self.view.pictures[0].values

    def panel(self, name):
        self.window.reveal(name)
        self.pause(0.005)
        self.wait(lambda: not (self.session.threads.busy or self.window.docks.panels[name].pending))
        return self.window.docks.panels[name]

    def page(self, name):
        self.do(f"page-{name}")
        return self.window.pages[name]

    def findings(self):
        panel = self.panel("findings")
        return "\n".join(
            [panel.headline.text(), *(f"{c.title}: {c.text}" for c in panel.list.cards)]
        )

    def evidence(self):
        panel = self.panel("evidence")
        self.wait(lambda: panel.evidence)
        return panel.evidence.finding

    # Acting

    def do(self, command, *answers, settle=True):
        """Choose a menu entry, and answer the questions that it asks."""
        action = self.window.commands[command]
        assert action.isEnabled(), f"{command} is disabled"
        self.dialogs.answers += answers
        action.trigger()
        if settle:
            self.settle()

    def open_example(self, name):
        self.window.files.open_example(name)
        self.settle()

    def drop_files(self, *paths, settle=True):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        self._drop(self.window, data, QPointF(600, 300))
        if settle:
            self.settle()

    def drop_chemical(self, name, pixel):
        model = self.panel("library").model
        data = model.mimeData([model.index(model.names.index(name))])
        self._drop(self.view, data, self.view.to_screen(pixel))
        self.settle()

    def _drop(self, widget, data, position):
        copy = Qt.DropAction.CopyAction
        with warnings.catch_warnings(action="ignore"):  # only newer Qt takes a QPointF here
            for kind in (QDragEnterEvent, QDragMoveEvent):
                QApplication.sendEvent(widget, kind(position.toPoint(), copy, data, LEFT, PLAIN))
        QApplication.sendEvent(widget, QDropEvent(position, copy, data, LEFT, PLAIN))

    def mouse(self, kind, where, view=None, held=True):
        """`where` is a pixel of the image, or a position on the view."""
        view = view or self.view
        position = where if isinstance(where, QPointF) else view.to_screen(where)
        moving = kind == "Move"
        event = QMouseEvent(
            getattr(QEvent.Type, "MouseMove" if moving else f"MouseButton{kind}"),
            position,
            view.mapToGlobal(position),
            NONE if moving else LEFT,
            LEFT if held and kind != "Release" else NONE,
            PLAIN,
        )
        QApplication.sendEvent(view.canvas.viewport(), event)

    def hover(self, pixel):
        self.mouse("Move", pixel, held=False)
        self.settle()

    def click(self, pixel, view=None):
        self.mouse("Press", pixel, view)
        self.mouse("Release", pixel, view)
        self.settle()

    def drag(self, start, end):
        path = [self.view.to_screen(point) for point in np.linspace(start, end, 6)]
        for kind, position in zip(
            ["Press", *["Move"] * 5, "Release"], [*path, path[-1]], strict=True
        ):
            self.mouse(kind, position)
        self.settle()

    def type(self, field, text):
        self.window.activateWindow()
        field.setFocus()
        self.wait(field.hasFocus)
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def click_item(self, view, row, column=0):
        place = view.visualRect(view.model().index(row, column)).center()
        QTest.mouseClick(view.viewport(), LEFT, PLAIN, place)
        self.settle()

    def run(self, method, command="run", settle=True, **settings):
        self.window.toolbar.method.pick(method)
        self.session.document.change_settings("Change settings", **settings)
        self.do(command, settle=settle)
        return self.session.runs.all[-1]

    def export(self, drawing, path):
        self.dialogs.answers.append(path)
        self.window.export_requested.emit(drawing)
        self.settle()

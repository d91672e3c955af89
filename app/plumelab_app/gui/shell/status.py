"""Notices that float over the page, and the status bar under it."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QStatusBar, QWidget

from plumelab.core.wording import number, printable
from plumelab.model.cube import RADIANCE_UNIT
from plumelab.physics.planck import brightness_temperature
from plumelab_app.gui.shell.commands.editing import TOOLS
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.loader import Loader
from plumelab_app.gui.state.notifier import Notice, Notifier
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.sweeps import Sweeps
from plumelab_app.gui.state.tasks import Task, Tasks
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Display, Selection
from plumelab_app.gui.widgets.controls import ElidedLabel, Label, button, column, icon_button, row

_FADE_MS = {"good": 5000, "info": 12_000}
_MOST_NOTICES, _MOST_CHARACTERS = 3, 900


class Notices(QWidget):
    """They float, so that the image does not jump. Good news fades; the rest stays until closed."""

    def __init__(self, parent: QWidget, document: OpenProject, notifier: Notifier) -> None:
        super().__init__(parent)
        self._notifier = notifier
        self.shown: dict[QFrame, Notice] = {}
        self._host = parent
        self._column = column(spacing=4)
        self.setLayout(self._column)
        self.hide()
        parent.installEventFilter(self)
        notifier.notified.connect(self.add)
        document.started.connect(self._clear_unless_asking)

    def add(self, notice: Notice) -> None:
        for frame, earlier in list(self.shown.items()):
            if earlier.text == notice.text or earlier.role == "good":
                self._remove(frame)
        if len(self.shown) >= _MOST_NOTICES:
            self._remove(min(self.shown, key=lambda frame: bool(self.shown[frame].actions)))
        frame = QFrame()
        frame.setProperty("notice", notice.role)
        text = printable(notice.text)
        label = Label(
            text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…", wrap=True
        )
        buttons = [
            button(title, partial(self._act, frame, action)) for title, action in notice.actions
        ]
        close = icon_button("close", partial(self._remove, frame), "Dismiss")
        layout = row(label, *buttons, close, grow=label)
        layout.setContentsMargins(12, 5, 5, 5)
        frame.setLayout(layout)
        self.shown[frame] = notice
        self._column.addWidget(frame)
        frame.show()
        if notice.role in _FADE_MS:
            QTimer.singleShot(_FADE_MS[notice.role], frame, partial(self._remove, frame))
        self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _act(self, frame: QFrame, action: Callable[[], object]) -> None:
        self._remove(frame)
        self._notifier.attempt(action)

    def _clear_unless_asking(self) -> None:
        for frame, notice in list(self.shown.items()):
            if not (notice.actions and notice.role == "warning"):
                self._remove(frame)

    def _remove(self, frame: QFrame) -> None:
        if self.shown.pop(frame, None):
            self._column.removeWidget(frame)
            frame.hide()
            frame.deleteLater()
            self._place()

    def _place(self) -> None:
        self.setVisible(bool(self.shown))
        metrics = self.fontMetrics()
        wanted = [
            metrics.horizontalAdvance(each.text[:200]) + 70 + 100 * len(each.actions)
            for each in self.shown.values()
        ]
        width = min(max(wanted, default=0), 640, self._host.width() - 24)
        height = self._column.totalHeightForWidth(width)
        self.setGeometry(
            (self._host.width() - width) // 2, self._host.height() - height - 30, width, height
        )
        self.raise_()


class StatusBar(QStatusBar):
    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        sweeps: Sweeps,
        selection: Selection,
        display: Display,
        loader: Loader,
        threads: Threads,
        tasks: Tasks,
        chores: Tasks,
    ) -> None:
        super().__init__(sizeGripEnabled=False)
        self._document, self._runs, self._sweeps = document, runs, sweeps
        self._selection, self._display, self._loader = selection, display, loader
        self._chores, self._tasks = chores, tasks
        self._stoppable: Task | None = None
        self._page = ""
        self.hint, self.readout, self.facts = ElidedLabel("", "muted"), Label(), Label("", "muted")
        self.hint.setContentsMargins(6, 0, 0, 0)
        self.facts.setContentsMargins(12, 0, 6, 0)
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.readout.setMinimumWidth(1)  # so that a long one cannot widen the window
        self._progress = QProgressBar(textVisible=False)
        self._progress.setMaximumWidth(90)
        self._cancel = icon_button(
            "close", lambda: self._stoppable.stop() if self._stoppable else None, "Stop"
        )
        self._cancel.setFixedHeight(18)
        self.addWidget(self._progress)
        self.addWidget(self._cancel)
        self.addWidget(self.hint, 1)
        self.addPermanentWidget(self.readout)
        self.addPermanentWidget(self.facts)
        self._job = Latest(threads)
        for signal in (
            loader.activity_changed,
            chores.changed,
            display.tool_changed,
            tasks.changed,
        ):
            signal.connect(self._show_activity)
        document.changed.connect(self._show_facts)
        selection.pointer_moved.connect(self._read_pointer)
        display.look_changed.connect(self._read_pointer)
        self._show_activity()

    def set_page(self, name: str) -> None:
        self._page = name
        self.facts.setHidden(name == "smoke")
        self.readout.setHidden(name == "smoke")
        self._show_activity()

    def _show_activity(self) -> None:
        chore = self._chores.queue[0] if self._chores.queue else None
        if not (chore or self._runs.under_way or self._sweeps.task):
            chore = next(iter(self._tasks.queue), None)  # a batch, which has no page of its own
        self._stoppable = chore
        doing = [
            *self._loader.activity.values(),
            *([f"{chore.title}: {chore.describe()}"] if chore else []),
        ]
        self._cancel.setVisible(chore is not None)
        # The Scene page already shows a run's progress, and the Sweep page a sweep's.
        if not doing and self._page != "scene" and (run := self._runs.under_way):
            chore, doing = run.task, [f"{run.title}: {run.describe()[0]}"]
        elif not doing and self._page != "sweep" and (sweep := self._sweeps.task):
            chore, doing = sweep, [f"{sweep.title}: {sweep.describe()}"]
        self._progress.setVisible(bool(doing))
        known = chore is not None and chore.fraction is not None
        self._progress.setRange(0, 100 if known or not doing else 0)
        self._progress.setValue(int(100 * (chore.fraction or 0)) if chore else 0)
        advice = TOOLS[self._display.tool][3] if self._page == "scene" else ""
        self.hint.setText("  ".join(doing) or advice)

    def _show_facts(self) -> None:
        if scene := self._document.scene:
            cube, (rows, cols) = scene.plain, scene.shape
            unit = f"read as {cube.stored_unit}" if cube.thermal else "not thermal radiance"
            self.facts.setText(f"{rows:,} × {cols:,} pixels · {len(cube.bands):,} bands · {unit}")
        else:
            self.facts.setText("")

    def _read_pointer(self) -> None:
        scene, pixel, band = self._document.scene, self._selection.pointer, self._display.look.band
        if scene is None or pixel is None:
            self._job.cancel()
            self.readout.setText("")
            return
        output = self._runs.current.output if self._runs.current else None

        geography = self._document.geography

        def read() -> str:
            cube, (down, along) = scene.cube_or_plain(), pixel
            value = float(
                cube.read(slice(down, down + 1), slice(along, along + 1), slice(band, band + 1))[
                    0, 0, 0
                ]
            )
            parts = [
                *filter(None, (geography.degrees_text(pixel), geography.grid_text(pixel))),
                f"row {down}, column {along}",
                number(value, 4) if math.isfinite(value) else "no value",
            ]
            if cube.thermal and 0 < value < math.inf:
                parts[-1] += f" {RADIANCE_UNIT}"
                parts.append(
                    f"{float(brightness_temperature(cube.bands.wavelength[band], value)):.1f} K"
                )
            if output and output.shape == scene.shape:
                parts += output.describe_pixel(pixel)
            return " · ".join(parts)

        self._job.request(read, self.readout.setText, lambda _error: self.readout.setText(""))

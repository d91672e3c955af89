"""Starting the window."""

import gc
import importlib
import signal
import sys
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from platformdirs import user_state_path

from plumelab.core.files import StrPath
from plumelab_app import INTERRUPTED
from plumelab_app.gui.qt_check import check_qt

if TYPE_CHECKING:
    from plumelab_app.gui.shell.window import MainWindow

_FIRST_PAINT_MS = 50  # left for the window to appear before more is loaded
# Imported on a thread while the user is still choosing a file.
_NEEDED_SOON = (
    "plumelab.formats.cubes",
    "plumelab.formats.libraries",
    "plumelab.simulate.visibility",
)


def launch(path: StrPath | None = None, demo: bool = False) -> int:
    """Open the window, on a cube, project or result if one is given, and run until it closes."""
    check_qt()
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    application = QApplication.instance() or QApplication(["plumelab"])
    window = open_window(user_state_path("plumelab"), path, demo)

    def interrupt() -> None:
        """End without a question. Unsaved work is offered at the next start."""
        window.leave(keep_unsaved=True)
        application.exit(INTERRUPTED)

    # A handler can run in the middle of any other Python code, so it only asks.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window, interrupt))

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        sys.__excepthook__(kind, error, trace)
        window.session.notifier.notify(f"Internal error: {error!r}", "error")

    sys.excepthook = report
    return application.exec()


def open_window(home: Path, path: StrPath | None = None, demo: bool = False) -> "MainWindow":
    """`home` is the folder for preferences and unsaved work. A QApplication must exist."""
    from PySide6.QtCore import Qt, QTimer
    from PySide6.QtWidgets import QApplication

    gc.disable()  # nothing made during start-up is garbage
    from plumelab_app.gui.shell.window import MainWindow

    QApplication.setApplicationName("Plumelab")
    QApplication.setDesktopFileName("plumelab")
    # Threads that read and import must hand the interpreter back quickly, or drawing stutters.
    sys.setswitchinterval(0.0005)
    window = MainWindow(home)
    window.show()

    def finish_starting() -> None:
        session = window.session
        window.warm_up()
        gc.freeze()  # so that later collections need not look through all of Qt's wrappers
        if demo:
            window.files.try_example()
        elif path:
            window.open_paths([Path(path)])
        window.files.offer_recovery()
        session.threads.run(lambda: [importlib.import_module(name) for name in _NEEDED_SOON])
        # Not before the image is up, when they would compete with it for the processor.
        window.scene.view.drawn.connect(session.tasks.warm_up)
        window.scene.view.drawn.connect(  # for the colour maps other than grey
            lambda: session.threads.run(lambda: importlib.import_module("matplotlib")),
            Qt.ConnectionType.SingleShotConnection,
        )
        session.runs.ended.connect(lambda _run: session.chores.warm_up())

    QTimer.singleShot(_FIRST_PAINT_MS, window, finish_starting)
    return window

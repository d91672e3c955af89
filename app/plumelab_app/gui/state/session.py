"""Builds the window's state and hands each part the others that it uses. No part imports this."""

from pathlib import Path

from PySide6.QtCore import QObject

from plumelab.model.cube import Cube
from plumelab_app.gui.state.autosave import Autosave, new_recovery
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.likeness import Likeness
from plumelab_app.gui.state.loader import Loader
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.state.reviewing import Reviewing
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.storage import Storage
from plumelab_app.gui.state.sweeps import Sweeps
from plumelab_app.gui.state.tasks import Tasks
from plumelab_app.gui.state.threads import Threads
from plumelab_app.gui.state.viewing import Display, Selection


class Session(QObject):
    def __init__(self, home: Path, parent: QObject | None = None) -> None:
        """`home` is the folder for preferences and unsaved work."""
        super().__init__(parent)
        self.home = home
        recovery = new_recovery(home / "recovery")
        self.preferences = preferences = Preferences(home)
        self.notifier = notifier = Notifier(self)
        self.threads = threads = Threads(self)
        self.tasks = tasks = Tasks(self)
        self.overtaking = Tasks(self)  # for a short run, while a long one has the first worker
        # Another, so that exports and evidence need not wait for a run.
        self.chores = Tasks(self, import_methods=False)
        self.document = document = OpenProject(self)
        self.display = display = Display(self)
        self.selection = selection = Selection(document.history)
        self.loader = loader = Loader(document, preferences, notifier, threads)
        self.editing = Editing(document, selection, display, notifier, threads)
        self.likeness = Likeness(document, threads)
        self.runs = runs = Runs(document, selection, threads, tasks, self.overtaking, recovery)
        self.reviewing = Reviewing(
            document, runs, selection, display, notifier, threads, self.chores
        )
        self.sweeps = sweeps = Sweeps(document, notifier, threads, tasks)
        self.storage = storage = Storage(
            document, runs, sweeps, selection, loader, preferences, notifier, threads
        )
        self.autosave = Autosave(storage, notifier, threads, recovery, home / "recovery")
        self.overtaking.changed.connect(tasks.changed)
        threads.failed.connect(notifier.complain)
        document.cube_opened.connect(self._start_on)

    @property
    def busy(self) -> bool:
        return any(each.busy for each in (self.threads, self.tasks, self.overtaking, self.chores))

    def close(self) -> None:
        self.tasks.close()
        self.overtaking.close()
        self.chores.close()
        self.threads.close()
        self.autosave.close()

    def _start_on(self, cube: Cube) -> None:
        self.selection.point_at(None)
        self.selection.examine(None)
        self.display.start_on(cube)

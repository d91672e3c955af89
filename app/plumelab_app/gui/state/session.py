"""Everything the window knows, apart from its widgets. Panels read it and call its methods."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError
from plumelab.project.file import Work, named_files
from plumelab.project.record import Project
from plumelab.project.scene import Scene
from plumelab.reports.catalogue import input_files
from plumelab.reports.summary import gas_label
from plumelab_app.gui.graphics.theme import series_colour
from plumelab_app.gui.state.autosave import Autosave
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.history import History
from plumelab_app.gui.state.inputs import Inputs
from plumelab_app.gui.state.likeness import Likeness
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.storage import Storage
from plumelab_app.gui.state.sweeps import Sweeps
from plumelab_app.gui.state.tasks import Tasks
from plumelab_app.gui.state.threads import Threads
from plumelab_app.gui.state.viewing import Display, Selection


class Notice(NamedTuple):
    text: str
    role: str  # "info", "good", "warning" or "error"
    actions: tuple[tuple[str, Callable[[], object]], ...] = ()  # buttons


class Session(QObject):
    scene_changed = Signal()  # any edit, or an input that has finished loading
    started = Signal()  # another project has taken the place of the last
    notified = Signal(object)  # a Notice
    wanted = Signal(str)  # the name of a panel that should come to the front

    def __init__(self, home: Path, parent: QObject | None = None) -> None:
        """`home` is the folder for preferences and unsaved work."""
        super().__init__(parent)
        self.home = home
        self.scene: Scene | None = None
        self.preferences = Preferences(home)
        self.threads = Threads(self)
        self.tasks = Tasks(self)
        # A second worker, so that exports and evidence need not wait for a run.
        self.chores = Tasks(self, import_methods=False)
        self.history = History(self)
        self.display = Display(self)
        self.selection = Selection(self.history)
        self.inputs = Inputs(self)
        self.editing = Editing(self)
        self.likeness = Likeness(self)
        self.runs = Runs(self)
        self.sweeps = Sweeps(self)
        self.storage = Storage(self)
        self.autosave = Autosave(self, home / "recovery")
        self._colours: dict[str, str] = {}
        self.threads.failed.connect(self.complain)
        self.history.changed.connect(self.rebuild_scene)

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def busy(self) -> bool:
        return self.threads.busy or self.tasks.busy or self.chores.busy

    def work(self) -> Work:
        runs = self.runs.all
        results = {run.record.id: run.result for run in runs if run.result}
        return Work(self.project, tuple(run.record for run in runs), results, self.sweeps.all)

    def input_files(self) -> list[str | Path]:
        """What no save or export may overwrite."""
        cube, library = self.inputs.cube, self.inputs.loaded
        return [
            *input_files([run.result for run in self.runs.all if run.result]),
            *named_files(self.project),
            *(cube.files if cube else ()),
            *(library.files if library else ()),
        ]

    def require_scene(self) -> Scene:
        if self.scene is None:
            raise PlumelabError("Open a cube first.")
        return self.scene

    def edit(self, text: str, **changes: Any) -> None:
        self.history.edit(text, **changes)

    def change_settings(self, text: str, **changes: Any) -> None:
        self.edit(text, settings=self.project.settings.updated(**changes))

    def colour(self, chemical: str) -> str:
        """A gas keeps its colour in every view and run of a project."""
        return self._colours.setdefault(chemical, series_colour(len(self._colours)))

    def modelled(self, chemicals: Iterable[str]) -> set[str]:
        """Those whose signature, as chosen in the library, is an approximation."""
        library = self.scene.library if self.scene else self.inputs.loaded
        known = [library.chemical(name) for name in chemicals if library and name in library]
        return {each.name for each in known if each.entry.modelled}

    def gas_label(self, chemical: str) -> str:
        return gas_label(chemical, self.modelled([chemical]))

    def notify(
        self, text: str, role: str = "good", *actions: tuple[str, Callable[[], object]]
    ) -> None:
        self.notified.emit(Notice(text, role, actions))

    def complain(self, error: PlumelabError) -> None:
        self.notify(str(error), "error")

    def attempt(self, action: Callable[..., object], *arguments: Any, **keywords: Any) -> None:
        """Do something for the user, and tell them if it cannot be done."""
        try:
            action(*arguments, **keywords)
        except PlumelabError as error:
            self.complain(error)

    def restart(self, project: Project) -> None:
        self._colours.clear()
        self.selection.clear()
        self.runs.replace_all([])
        self.sweeps.replace_all(())
        self.history.restart(project)
        self.started.emit()

    def rebuild_scene(self) -> None:
        self.inputs.follow(self.project)
        cube, earlier = self.inputs.cube, self.scene
        self.scene = Scene.of(self.project, cube, self.inputs.loaded, earlier) if cube else None
        if self.scene and not (earlier and earlier.opened is cube):
            self.selection.point_at(None)
            self.selection.examine(None)
            self.display.start_on(self.scene.plain)
        self.scene_changed.emit()

    def close(self) -> None:
        self.tasks.close()
        self.chores.close()
        self.threads.close()
        self.autosave.close()

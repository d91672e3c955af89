"""Starting, opening and saving projects."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError
from plumelab.model.cube import Cube
from plumelab.model.settings import Settings
from plumelab.project.file import Work, load_project, named_files, save_project, work_from_result
from plumelab.project.record import STARTER, CubeReference, Project
from plumelab.project.scene import open_reference
from plumelab.reports.catalogue import input_files
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.loader import Loader
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.sweeps import Sweeps
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Selection

if TYPE_CHECKING:
    from plumelab.model.library import Library


@dataclass
class _Opened:
    work: Work
    path: Path | None = None
    outputs: dict[str, RunOutput] | None = None
    cube: Cube | None = None
    library: "Library | None" = None
    cube_error: PlumelabError | None = None
    cube_changed: bool = False
    unsaved: bool = False


class Storage(QObject):
    changed = Signal()  # the name, or whether there is unsaved work
    opened = Signal()

    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        sweeps: Sweeps,
        selection: Selection,
        loader: Loader,
        preferences: Preferences,
        notifier: Notifier,
        threads: Threads,
    ) -> None:
        super().__init__(document)
        self._document, self._runs, self._sweeps = document, runs, sweeps
        self._selection, self._loader, self._preferences = selection, loader, preferences
        self._notifier, self._threads = notifier, threads
        self.path: Path | None = None
        self._saved: Work | None = Work(Project())
        self._opening = Latest(threads)
        self._projects_started = 0
        self._save_queue: list[Callable[[], None]] = []
        for signal in (document.changed, runs.changed, sweeps.changed):
            signal.connect(self.changed)

    @property
    def name(self) -> str:
        cube = self._document.project.cube
        return self.path.stem if self.path else cube.name if cube else ""

    @property
    def stem(self) -> str:
        """To begin the names of its files."""
        return self.path.stem if self.path else Path(self.name).stem or "plumelab"

    @property
    def unsaved(self) -> bool:
        now, saved = self.work(), self._saved
        if now.project.cube is None and not now.runs:
            return False
        # Results compare by identity.
        return saved is None or vars(now) != vars(saved)

    def work(self) -> Work:
        runs = self._runs.all
        results = {run.record.id: run.result for run in runs if run.result}
        return Work(
            self._document.project, tuple(run.record for run in runs), results, self._sweeps.all
        )

    def input_files(self) -> list[str | Path]:
        """What no save or export may overwrite."""
        cube, library = self._document.cube, self._document.loaded
        return [
            *input_files([run.result for run in self._runs.all if run.result]),
            *named_files(self._document.project),
            *(cube.files if cube else ()),
            *(library.files if library else ()),
        ]

    def open_cube(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """Start a project on a cube. The user's own library carries over; the starter does not."""

        def opened(cube: Cube, reference: CubeReference) -> None:
            earlier = self._document.project
            paths = earlier.library_paths
            if earlier.cube is not None or not paths:
                paths = tuple(each for each in paths if each != STARTER) or tuple(
                    each for each in self._preferences.texts("library") if Path(each).exists()
                )
            project = Project(cube=reference, library_paths=paths, selections=earlier.selections)
            if paths == earlier.library_paths:
                project = msgspec.structs.replace(
                    project, ticked=earlier.ticked, sources=earlier.sources
                )
            self._preferences.remember(Path(reference.path))
            self._start(_Opened(Work(project), cube=cube))
            # A guess at the units is never made in silence.
            if guesses := [note for note in cube.notes if re.search(r"\b(unit|thermal)\b", note)]:
                self._notifier.notify(
                    " ".join(guesses),
                    "info",
                    ("Change…", lambda: self._notifier.wanted.emit("cube")),
                )
            then()

        self._opening.cancel()
        self._loader.set_activity("project", "")
        self._loader.load_cube(CubeReference(path=str(path.absolute())), opened)

    def open_example(self, name: str, then: Callable[[], object] = lambda: None) -> None:
        def simulate() -> _Opened:
            from plumelab.formats.libraries import load_library
            from plumelab.simulate.examples import example

            made = example(name)
            project = Project(
                cube=CubeReference(example=name),
                library_paths=(STARTER,),
                ticked=tuple(made.library.names),
                plumes=made.plumes,
                settings=Settings(atmosphere=made.atmosphere, air_temperature=made.air_temperature),
            )
            return _Opened(Work(project), cube=made.cube, library=load_library(STARTER))

        self._open("Simulating the example…", simulate, then)

    def open_project(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        path = path.absolute()
        self._open(f"Opening {path.name}…", lambda: _with_inputs(load_project(path), path), then)

    def open_result(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        def load() -> _Opened:
            from plumelab.results.result_file import load_result

            return _with_inputs(
                work_from_result(load_result(path), secrets.token_hex(8), path), None
            )

        self._open(f"Opening {path.name}…", load, then)

    def open_recovered(
        self, read: Callable[[], tuple[Work, Path | None]], then: Callable[[], object]
    ) -> None:
        self._open("Recovering…", lambda: replace(_with_inputs(*read()), unsaved=True), then)

    def close_project(self) -> None:
        self._start(_Opened(Work(Project())))

    def save(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """Saves are made in the order asked for. `then` is called only after success."""
        work = self.work()
        inputs, project = self.input_files(), self._projects_started

        def write() -> None:
            save_project(work, path, overwrite=True, inputs=inputs)

        def ended(error: PlumelabError | None) -> None:
            self._save_queue.pop(0)
            if self._save_queue:
                self._save_queue[0]()
            if error:
                self._notifier.complain(error)
            else:
                if project == self._projects_started:  # and not one opened meanwhile
                    self.path, self._saved = path.absolute(), work
                self._preferences.remember(path.absolute())
                self._notifier.notify(f"Saved {path.name}.")
            self.changed.emit()
            if not error:
                then()

        self._save_queue.append(lambda: self._threads.run(write, lambda _: ended(None), ended))
        if len(self._save_queue) == 1:
            self._save_queue[0]()

    def _open(
        self, activity: str, load: Callable[[], _Opened], then: Callable[[], object] = lambda: None
    ) -> None:
        loader = self._loader

        def done(opened: _Opened) -> None:
            loader.set_activity("project", "")
            self._start(opened)
            then()

        def failed(error: PlumelabError) -> None:
            loader.set_activity("project", "")
            self._notifier.complain(error)

        loader.set_activity("project", activity)
        self._opening.cancel()
        self._opening.request(load, done, failed)

    def _start(self, opened: _Opened) -> None:
        work = opened.work
        self._projects_started += 1
        self._loader.set_activity("project", "")
        self._loader.use_cube(opened.cube, work.project.cube)
        if opened.library:
            self._loader.use_library(opened.library, work.project.library_paths)
        self.path, self._saved = opened.path, None if opened.unsaved else work
        self._selection.clear()
        self._runs.replace_all([])
        self._sweeps.replace_all(())
        self._document.restart(work.project)
        outputs = opened.outputs or {}
        self._runs.replace_all([ProjectRun(each, outputs.get(each.id)) for each in work.runs])
        self._sweeps.replace_all(work.sweeps)
        if opened.path:
            self._preferences.remember(opened.path)
        self.opened.emit()
        if opened.cube_error:
            self._loader.cube_is_lost(opened.cube_error)
        elif opened.cube_changed:
            self._notifier.notify(
                "The cube's file has changed since, so the results are stale.", "warning"
            )


def _with_inputs(work: Work, path: Path | None) -> _Opened:
    """A project opens even if its cube does not, since its results stand by themselves."""
    outputs = {run_id: RunOutput.final(result) for run_id, result in work.results.items()}
    opened = _Opened(work, path, outputs)
    if named := work.project.cube:
        try:
            opened.cube, found = open_reference(named)
        except PlumelabError as error:
            opened.cube_error = error
        else:
            opened.cube_changed = bool(work.runs) and found.identity != named.identity
            opened.work = replace(work, project=msgspec.structs.replace(work.project, cube=found))
    return opened

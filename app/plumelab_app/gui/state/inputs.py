"""The cube and library that the project names, loaded off the window's thread."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.core.wording import counted
from plumelab.model.cube import Cube
from plumelab.project.record import STARTER, CubeReference, Project
from plumelab.project.scene import open_reference
from plumelab_app.gui.state.threads import Latest

if TYPE_CHECKING:
    from plumelab.model.library import Library
    from plumelab_app.gui.state.session import Session


class Inputs(QObject):
    """Loading comes first and the edit second, so a file that fails changes nothing."""

    activity_changed = Signal()
    choice_needed = Signal(object, object, object)  # ChoiceNeeded, CubeReference, retry(reference)
    relink_wanted = Signal()

    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self._session = session
        self.cube: Cube | None = None
        self.loaded: Library | None = None
        self.activity: dict[str, str] = {}  # what is being loaded now
        self._reference: CubeReference | None = None
        self._paths: tuple[str, ...] = ()
        self._unreadable: set[str] = set()
        self._adding: tuple[str, ...] = ()
        self._cube_job, self._library_job = Latest(session.threads), Latest(session.threads)

    def follow(self, project: Project) -> None:
        """Load whatever an undo, or an opened project, names that is not yet loaded."""
        if project.cube != self._reference:
            self.use_cube(None, project.cube)
            if project.cube:
                self.load_cube(project.cube, self._cube_arrived, self.cube_is_lost)
        if project.library_paths != self._paths:
            self._paths, self.loaded = project.library_paths, None
            self._load_library(project.library_paths, self._library_arrived)

    def use_cube(self, cube: Cube | None, reference: CubeReference | None) -> None:
        self.cube, self._reference = cube, reference

    def use_library(self, library: "Library | None", paths: tuple[str, ...]) -> None:
        self._library_job.cancel()
        self.set_activity("library", "")
        self.loaded, self._paths, self._adding = library, paths, ()

    def load_cube(
        self,
        reference: CubeReference,
        on_open: Callable[[Cube, CubeReference], object],
        on_error: Callable[[PlumelabError], object] | None = None,
    ) -> None:
        def opened(found: tuple[Cube, CubeReference]) -> None:
            self.set_activity("cube", "")
            on_open(*found)

        def failed(error: PlumelabError) -> None:
            self.set_activity("cube", "")
            if isinstance(error, ChoiceNeeded):
                self.choice_needed.emit(
                    error, reference, lambda settled: self.load_cube(settled, on_open, on_error)
                )
            else:
                (on_error or self._session.complain)(error)

        self.set_activity("cube", f"Opening {reference.name}…")
        self._cube_job.cancel()
        self._cube_job.request(lambda: open_reference(reference), opened, failed)

    def change_cube(self, text: str, reference: CubeReference) -> None:
        """Read the project's cube from another place or in another way, as an edit."""

        def opened(cube: Cube, found: CubeReference) -> None:
            earlier = self._session.project.cube
            self.use_cube(cube, found)
            self._session.edit(text, cube=found)
            self._session.rebuild_scene()
            if earlier and earlier.path != found.path:
                if earlier.fingerprint == found.fingerprint:
                    self._session.notify(f"Relinked to {found.path}.")
                else:
                    self._session.notify(
                        f"{found.name} differs from the project's cube, so its results are stale.",
                        "warning",
                    )

        self.load_cube(reference, opened)

    def add_library(
        self, paths: Sequence[Path | str], then: Callable[[], object] = lambda: None
    ) -> None:
        named = (each if each == STARTER else str(Path(each).absolute()) for each in paths)
        self._adding = tuple(dict.fromkeys([*self._adding, *named]))
        # What would not load, such as a folder that has moved, gives way to what is added.
        kept = (
            each for each in self._session.project.library_paths if each not in self._unreadable
        )
        wanted = tuple(dict.fromkeys([*kept, *self._adding]))
        self._change_library("Add library", wanted, then)

    def remove_library(self, path: str) -> None:
        kept = tuple(each for each in self._session.project.library_paths if each != path)
        self._change_library("Remove library", kept)

    def cube_is_lost(self, error: PlumelabError) -> None:
        self._session.notify(str(error), "error", ("Locate cube…", self.relink_wanted.emit))

    def _change_library(
        self, text: str, paths: tuple[str, ...], then: Callable[[], object] = lambda: None
    ) -> None:
        def arrived(library: "Library | None") -> None:
            session, known = self._session, set(self.loaded.names if self.loaded else ())
            ticked = session.project.ticked
            if ticked is not None and library:
                ticked = (*ticked, *(name for name in library.names if name not in known))
            self.use_library(library, paths)
            session.edit(text, library_paths=paths, ticked=ticked)
            session.rebuild_scene()
            session.preferences.set("library", [path for path in paths if path != STARTER])
            if library:
                skipped = len(library.skipped)
                but = f"; {counted(skipped, 'file')} could not be read" if skipped else ""
                summary = f"The library holds {counted(len(library), 'gas', 'gases')}{but}."
                session.notify(summary, "warning" if skipped else "good")
                session.wanted.emit("library")
            then()

        self._load_library(paths, arrived)

    def _load_library(
        self, paths: tuple[str, ...], on_load: Callable[["Library | None"], object]
    ) -> None:
        unreadable: set[str] = set()

        def load() -> "Library | None":
            from plumelab.formats.libraries import load_library

            try:
                return load_library(*paths) if paths else None
            except PlumelabError:
                for path in paths:
                    try:
                        load_library(path)
                    except PlumelabError:
                        unreadable.add(path)
                raise

        def ended(callback: Callable[..., object], value: object) -> None:
            self._adding, self._unreadable = (), (self._unreadable - set(paths)) | unreadable
            self.set_activity("library", "")
            callback(value)

        self.set_activity("library", "Reading the library…")
        self._library_job.cancel()
        self._library_job.request(
            load,
            lambda library: ended(on_load, library),
            lambda error: ended(self._session.complain, error),
        )

    def _cube_arrived(self, cube: Cube, _found: CubeReference) -> None:
        self.cube = cube
        self._session.rebuild_scene()

    def _library_arrived(self, library: "Library | None") -> None:
        self.loaded = library
        self._session.rebuild_scene()

    def set_activity(self, what: str, text: str) -> None:
        self.activity = {key: each for key, each in (self.activity | {what: text}).items() if each}
        self.activity_changed.emit()

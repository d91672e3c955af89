"""The cube and library that the project names, loaded off the window's thread."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.core.wording import counted
from plumelab.model.cube import Cube
from plumelab.project.record import STARTER, CubeReference
from plumelab.project.scene import open_reference
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.state.threads import Latest, Threads

if TYPE_CHECKING:
    from plumelab.model.library import Library


class Loader(QObject):
    """A file is loaded before the project is edited, so one that fails changes nothing."""

    activity_changed = Signal()
    choice_needed = Signal(object, object, object)  # ChoiceNeeded, CubeReference, retry(reference)
    relink_wanted = Signal()

    def __init__(
        self, document: OpenProject, preferences: Preferences, notifier: Notifier, threads: Threads
    ) -> None:
        super().__init__(document)
        self._document, self._preferences, self._notifier = document, preferences, notifier
        self.activity: dict[str, str] = {}  # what is being loaded now
        self._reference: CubeReference | None = None
        self._paths: tuple[str, ...] = ()
        self._unreadable: set[str] = set()
        self._adding: tuple[str, ...] = ()
        self._cube_job, self._library_job = Latest(threads), Latest(threads)
        document.history.changed.connect(self._follow_project)

    def _follow_project(self) -> None:
        """Load whatever an undo, or an opened project, names that is not yet loaded."""
        project = self._document.project
        if project.cube != self._reference:
            self.use_cube(None, project.cube)
            if project.cube:
                self.load_cube(project.cube, self._cube_arrived, self.cube_is_lost)
        if project.library_paths != self._paths:
            self._paths, self._document.loaded = project.library_paths, None
            self._load_library(project.library_paths, self._library_arrived)
        self._document.rebuild_scene()

    def use_cube(self, cube: Cube | None, reference: CubeReference | None) -> None:
        self._document.cube, self._reference = cube, reference

    def use_library(self, library: "Library | None", paths: tuple[str, ...]) -> None:
        self._library_job.cancel()
        self.set_activity("library", "")
        self._document.loaded, self._paths, self._adding = library, paths, ()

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
                (on_error or self._notifier.complain)(error)

        self.set_activity("cube", f"Opening {reference.name}…")
        self._cube_job.cancel()
        self._cube_job.request(lambda: open_reference(reference), opened, failed)

    def change_cube(self, text: str, reference: CubeReference) -> None:
        """Read the project's cube from another place or in another way, as an edit."""

        def opened(cube: Cube, found: CubeReference) -> None:
            earlier = self._document.project.cube
            self.use_cube(cube, found)
            self._document.edit(text, cube=found)
            self._document.rebuild_scene()
            if earlier and earlier.path != found.path:
                if earlier.fingerprint == found.fingerprint:
                    self._notifier.notify(f"Relinked to {found.path}.")
                else:
                    self._notifier.notify(
                        f"{found.name} differs from the project's cube, so its results are stale.",
                        "warning",
                    )

        self.load_cube(reference, opened)

    def add_library(
        self, paths: Sequence[Path | str], then: Callable[[], object] = lambda: None
    ) -> None:
        named = (each if each == STARTER else str(Path(each).absolute()) for each in paths)
        self._adding = tuple(dict.fromkeys([*self._adding, *named]))
        # Paths that failed to load, such as a moved folder, are dropped.
        kept = (
            each for each in self._document.project.library_paths if each not in self._unreadable
        )
        wanted = tuple(dict.fromkeys([*kept, *self._adding]))
        self._change_library("Add library", wanted, then)

    def remove_library(self, path: str) -> None:
        kept = tuple(each for each in self._document.project.library_paths if each != path)
        self._change_library("Remove library", kept)

    def cube_is_lost(self, error: PlumelabError) -> None:
        self._notifier.notify(str(error), "error", ("Locate cube…", self.relink_wanted.emit))

    def _change_library(
        self, text: str, paths: tuple[str, ...], then: Callable[[], object] = lambda: None
    ) -> None:
        def arrived(library: "Library | None") -> None:
            known = set(self._document.loaded.names if self._document.loaded else ())
            ticked = self._document.project.ticked
            if ticked is not None and library:
                ticked = (*ticked, *(name for name in library.names if name not in known))
            self.use_library(library, paths)
            self._document.edit(text, library_paths=paths, ticked=ticked)
            self._document.rebuild_scene()
            self._preferences.set("library", [path for path in paths if path != STARTER])
            if library:
                skipped = len(library.skipped)
                but = f"; {counted(skipped, 'file')} could not be read" if skipped else ""
                summary = f"The library holds {counted(len(library), 'gas', 'gases')}{but}."
                self._notifier.notify(summary, "warning" if skipped else "good")
                self._notifier.wanted.emit("library")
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
            lambda error: ended(self._notifier.complain, error),
        )

    def _cube_arrived(self, cube: Cube, _found: CubeReference) -> None:
        self._document.cube = cube
        self._document.rebuild_scene()

    def _library_arrived(self, library: "Library | None") -> None:
        self._document.loaded = library
        self._document.rebuild_scene()

    def set_activity(self, what: str, text: str) -> None:
        self.activity = {key: each for key, each in (self.activity | {what: text}).items() if each}
        self.activity_changed.emit()

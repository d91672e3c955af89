"""The open project, and the scene that it makes of its cube and library."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError
from plumelab.model.cube import Cube
from plumelab.project.record import Project
from plumelab.project.scene import Scene
from plumelab.reports.colours import GasColours
from plumelab.reports.geography import Geography
from plumelab.reports.summary import gas_label
from plumelab_app.gui.state.history import History

if TYPE_CHECKING:
    from plumelab.model.library import Library


class OpenProject(QObject):
    changed = Signal()  # any edit, or an input that has finished loading
    cube_opened = Signal(object)  # the scene's new Cube; sent before `changed`
    started = Signal()  # another project has taken the place of the last

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.history = History(self)
        self.scene: Scene | None = None
        # As read from their files, before the project's bad bands and choice of sources.
        self.cube: Cube | None = None
        self.loaded: Library | None = None
        self._geography = Geography()
        self.run_gases: Callable[[], Iterable[str]] = tuple  # set by `Runs`

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def library(self) -> "Library | None":
        """With the project's choice of sources, once there is a scene."""
        return self.scene.library if self.scene else self.loaded

    def require_scene(self) -> Scene:
        if self.scene is None:
            raise PlumelabError("Open a cube first.")
        return self.scene

    def edit(self, text: str, **changes: Any) -> None:
        """A new atmosphere also replaces the one that an opened result's plumes came with."""
        embedding, old = self.project.embedding, self.project.settings
        new = changes.get("settings", old)
        air = {name: getattr(new, name) for name in ("atmosphere", "air_temperature")}
        if embedding and any(value != getattr(old, name) for name, value in air.items()):
            changes["embedding"] = replace(embedding, **air)
        self.history.edit(text, **changes)

    def change_settings(self, text: str, **changes: Any) -> None:
        self.edit(text, settings=self.project.settings.updated(**changes))

    @property
    def geography(self) -> Geography:
        """The same object while nothing changes, since it remembers what GDAL has told it."""
        place = self.scene.plain.georeference if self.scene else None
        if (wanted := Geography.given(place, self.project.settings)) != self._geography:
            self._geography = wanted
        return self._geography

    @property
    def colours(self) -> GasColours:
        """They follow from what is saved, so a project opens in the colours that it closed in."""
        embedded = (gas for plume in self.project.plumes for gas in plume.chemicals)
        return GasColours(dict.fromkeys([*embedded, *self.run_gases()]))

    def colour(self, chemical: str) -> str:
        return self.colours[chemical]

    def modelled(self, chemicals: Iterable[str]) -> set[str]:
        """Those whose signature, as chosen in the library, is an approximation."""
        library = self.library
        known = [library.chemical(name) for name in chemicals if library and name in library]
        return {each.name for each in known if each.entry.modelled}

    def gas_label(self, chemical: str) -> str:
        return gas_label(chemical, self.modelled([chemical]))

    def restart(self, project: Project) -> None:
        self.history.restart(project)
        self.started.emit()

    def rebuild_scene(self) -> None:
        cube, earlier = self.cube, self.scene
        self.scene = Scene.of(self.project, cube, self.loaded, earlier) if cube else None
        if self.scene and not (earlier and earlier.opened is cube):
            self.cube_opened.emit(self.scene.plain)
        self.changed.emit()

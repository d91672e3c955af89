"""Edits to plumes, regions, bands and the library's ticks. Each is one step to undo."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from plumelab.core.errors import PlumelabError
from plumelab.model.plume import Plume, Region
from plumelab.project.record import BackgroundEdit, NamedRegion
from plumelab.project.scene import Scene
from plumelab_app.gui.state import shapes
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.threads import Threads, Value
from plumelab_app.gui.state.viewing import Display, Pixel, Probe, Selection

_NEW_DEPTH = 0.4  # optical depth at the densest point of a new plume
_MOST_PINS = 10


def _run_atmosphere(scene: Scene) -> object:
    from plumelab.background.atmosphere import resolve_atmosphere

    settings = scene.project.settings
    return resolve_atmosphere(scene.plain, settings.atmosphere, settings.air_temperature)


class Editing:
    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        display: Display,
        notifier: Notifier,
        threads: Threads,
    ) -> None:
        self._document, self._selection, self._display = document, selection, display
        self._notifier, self._threads = notifier, threads

    # Plumes

    def plume_at(self, point: shapes.Point) -> int | None:
        """The selected plume if it is there, or else the topmost."""
        plumes, selected = self._document.project.plumes, self._selection.plume_index
        under = [index for index, plume in enumerate(plumes) if shapes.contains(plume, point)]
        return selected if selected in under else max(under, default=None)

    def add_plume(self, region: Region, chemical: str = "") -> None:
        """Embed the given gas, or else the highlighted one, or else the first ticked."""
        scene = self._document.require_scene()
        highlighted = self._selection.chemical
        if not chemical:
            known = scene.library and highlighted in scene.library.names
            chemical = highlighted if known else scene.candidates.names[0]

        def add(amount: float) -> None:
            plumes = self._document.project.plumes
            plume = Plume(
                **asdict(shapes.moved(region, (0, 0), scene.shape)),
                chemicals={chemical: amount},
                profile="gaussian" if region.shape in ("wind", "ellipse") else "uniform",
            )
            self._document.edit(
                "Add plume", plumes=(*plumes, plume), ticked=self._with_tick(chemical)
            )
            self._selection.select_shape(len(plumes))
            self._notifier.wanted.emit("plume")

        self._with_amount(scene, chemical, add)

    def drop_target(self, point: shapes.Point, size: float) -> Region:
        """The plume that is there, or else the shape of a new one about `size` pixels across."""
        if (index := self.plume_at(point)) is not None:
            return self._document.project.plumes[index]
        rows, cols = self._document.require_scene().shape
        box = round(min(0.62 * size, 0.4 * rows)), round(min(size, 0.4 * cols))
        centre = round(point[0]), round(point[1])
        return shapes.resized(Region(shape="ellipse", centre=centre), box)

    def drop_chemical(self, chemical: str, point: shapes.Point, size: float) -> None:
        if (index := self.plume_at(point)) is not None:
            self.mix_in(index, chemical)
        else:
            self.add_plume(self.drop_target(point, size), chemical)

    def mix_in(self, index: int, chemical: str) -> None:

        def mix(amount: float) -> None:
            if index < len(self._document.project.plumes):
                plume = self._document.project.plumes[index]
                mixed = replace(
                    plume,
                    chemicals=plume.chemicals | {chemical: plume.chemicals.get(chemical, amount)},
                )
                self.set_plume(index, mixed, f"Mix in {chemical}", ticked=self._with_tick(chemical))
                self._selection.select_shape(index)
                self._notifier.wanted.emit("plume")

        self._with_amount(self._document.require_scene(), chemical, mix)

    def set_plume(self, index: int, plume: Plume, text: str, **more: Any) -> None:
        plumes = list(self._document.project.plumes)
        if index < len(plumes):
            plumes[index] = plume
            self._document.edit(text, plumes=tuple(plumes), **more)

    def duplicate_plume(self) -> None:
        if (plume := self._selection.plume) and self._document.scene:
            (_, cols), (_, col) = self._document.scene.shape, shapes.centre_of(plume)
            aside = 1.15 * shapes.size_of(plume)[1]
            copy = shapes.moved(
                plume, (0, aside if col + aside < cols else -aside), self._document.scene.shape
            )
            plumes = (*self._document.project.plumes, replace(copy, name=""))
            self._document.edit("Duplicate plume", plumes=plumes)
            self._selection.select_shape(len(plumes) - 1)

    def nudge(self, by: shapes.Point) -> None:
        index, plume = self._selection.plume_index, self._selection.plume
        if index is not None and plume and self._document.scene:
            self.set_plume(index, shapes.moved(plume, by, self._document.scene.shape), "Move plume")

    def delete_selected(self) -> None:
        index = self._selection.plume_index
        if index is not None:
            plumes = self._document.project.plumes
            self._document.edit("Delete plume", plumes=plumes[:index] + plumes[index + 1 :])
        elif self._selection.region_selected:
            self.clear_region()
        elif (index := self._selection.named_index) is not None:
            regions = self._document.project.regions
            self._document.edit("Delete region", regions=regions[:index] + regions[index + 1 :])
        self._selection.select_shape(None)

    def load_plumes(self, path: Path) -> None:
        """Add a file's plumes. A recipe's atmosphere and air temperature become the project's."""
        scene = self._document.require_scene()

        def load() -> tuple[tuple[Plume, ...], dict[str, Any]]:
            from plumelab.simulate.plume_file import read_recipe

            recipe = read_recipe(path)
            how = recipe.embedding
            air: dict[str, Any] = (
                {} if how.atmosphere == "scene" else {"atmosphere": how.atmosphere}
            )
            if how.air_temperature is not None:
                air["air_temperature"] = how.air_temperature
            settings = scene.project.settings.updated(**air)
            project = replace(scene.project, plumes=recipe.plumes, settings=settings)
            return Scene.of(project, scene.opened, scene.loaded, scene).cube().plumes, air

        def add(found: tuple[tuple[Plume, ...], dict[str, Any]]) -> None:
            (plumes, air), before = found, self._document.project
            settings = before.settings.updated(**air)
            self._document.edit("Load plumes", plumes=before.plumes + plumes, settings=settings)
            if settings != before.settings:
                self._notifier.notify("The recipe's atmosphere is now the project's.", "info")

        self._in_background(load, add)

    def _in_background(self, read: Callable[[], Value], use: Callable[[Value], object]) -> None:
        """What was read is dropped if another cube has been opened meanwhile."""
        cube = self._document.cube
        self._threads.run(read, lambda value: self._document.cube is cube and use(value))

    def _with_tick(self, chemical: str) -> tuple[str, ...] | None:
        ticked = self._document.project.ticked
        return ticked if ticked is None or chemical in ticked else (*ticked, chemical)

    def _with_amount(self, scene: Scene, chemical: str, then: Callable[[float], None]) -> None:
        """Choose a visible column density for a new plume, and show the gas's strongest band."""

        def measure() -> tuple[float, int]:
            from plumelab.physics.response import band_average
            from plumelab.simulate.embedding import embed
            from plumelab.simulate.visibility import suggested_amount

            assert scene.library
            # A trial, so that a gas or a cube that cannot be used says why before any edit.
            trial = Plume(size=(2, 2), chemicals={chemical: 1.0})
            atmosphere = scene.atmosphere()
            cube, _ = embed(scene.plain, scene.library, [trial], atmosphere)
            signature = scene.library[chemical]
            strength = band_average([signature], cube.bands)[:, 0] * atmosphere.transmittance
            strength[list(cube.bad_bands)] = 0
            return suggested_amount(scene.plain, signature, _NEW_DEPTH), int(
                np.nan_to_num(strength).argmax()
            )

        def measured(found: tuple[float, int]) -> None:
            then(found[0])
            self._display.change(band=found[1])

        self._in_background(measure, measured)

    # Regions, masks and pins

    def set_region(self, region: Region) -> None:
        self._document.edit("Draw region", region=region, region_file="")
        self._selection.select_shape("region")
        self._selection.examine(Probe("region"))
        self._notifier.wanted.emit("evidence")

    def add_named_region(self, region: Region) -> None:
        regions = self._document.project.regions
        names = (f"Region {number}" for number in range(1, len(regions) + 2))
        name = next(name for name in names if all(each.name != name for each in regions))
        self._document.edit("Add region", regions=(*regions, NamedRegion(name, region)))
        self._selection.select_shape(("named", len(regions)))
        for panel in ("regions", "spectrum"):
            self._notifier.wanted.emit(panel)

    def change_named_region(
        self, index: int, text: str, gesture: object = None, **changes: Any
    ) -> None:
        regions = list(self._document.project.regions)
        if index < len(regions):
            name = (changed := replace(regions.pop(index), **changes)).name
            if not name or any(each.name == name for each in regions):
                raise PlumelabError("Give each region a name of its own.")
            regions.insert(index, changed)
            self._document.edit(text, gesture=gesture, regions=tuple(regions))

    def clear_region(self) -> None:
        self._document.edit("Clear region", region=None, region_file="")

    def edit_background(self, region: Region, allowed: bool) -> None:
        edits = (*self._document.project.background_edits, BackgroundEdit(region, allowed))
        self._document.edit("Edit background mask", background_edits=edits)

    def reset_background(self) -> None:
        self._document.edit("Reset background mask", background_file="", background_edits=())

    def load_truth(self, path: Path, gas: str = "") -> None:
        self._edit_if_readable(
            "Load truth", Scene.truth, truth_file=str(path.absolute()), truth_gas=gas
        )

    def load_region(self, path: Path) -> None:
        self._edit_if_readable(
            "Load region", Scene.region, region=None, region_file=str(path.absolute())
        )

    def load_background(self, path: Path) -> None:
        self._edit_if_readable(
            "Load background mask",
            Scene.allowed_background,
            background_file=str(path.absolute()),
            background_edits=(),
        )

    def load_transmittance(self, path: Path) -> None:
        settings = self._document.project.settings.updated(atmosphere=path.absolute())
        self._edit_if_readable("Load transmittance", _run_atmosphere, settings=settings)

    def toggle_pin(self, pixel: Pixel) -> None:
        pins = self._document.project.pins
        if pixel in pins:
            self._document.edit(
                "Unpin spectrum", pins=tuple(each for each in pins if each != pixel)
            )
        else:
            self._document.edit("Pin spectrum", pins=(*pins, pixel)[-_MOST_PINS:])
            self._notifier.wanted.emit("spectrum")

    def _edit_if_readable(self, text: str, read: Callable[[Scene], object], **changes: Any) -> None:
        scene = self._document.require_scene()
        trial = Scene.of(replace(scene.project, **changes), scene.opened, scene.loaded, scene)

        def accept(_value: object) -> None:
            self._document.edit(text, **changes)
            self._notifier.notify(f"Loaded the {text.removeprefix('Load ')}.")

        self._in_background(lambda: read(trial), accept)

    # Bands and candidates

    def set_bad_bands(self, bands: Iterable[int]) -> None:
        scene, marked = self._document.require_scene(), tuple(sorted(set(bands)))
        if len(marked) == len(scene.plain.bands):
            raise PlumelabError("At least one band must stay in use.")
        as_filed = marked == scene.opened.bad_bands
        self._document.edit("Change bad bands", bad_bands=None if as_filed else marked)

    def toggle_bad_band(self, band: int) -> None:
        self.set_bad_bands({*self._document.require_scene().plain.bad_bands} ^ {band})

    def tick(self, names: Iterable[str], ticked: bool = True, *, only: bool = False) -> None:
        library, now = self._document.loaded, self._document.project.ticked
        everything = library.names if library else ()
        chosen = set() if only else set(everything if now is None else now)
        chosen = chosen | set(names) if ticked else chosen - set(names)
        kept = tuple(name for name in everything if name in chosen)
        self._document.edit(
            "Change candidates", ticked=None if len(kept) == len(everything) else kept
        )

"""The image of the cube, with the outlines of its plumes, region and pins."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDragMoveEvent, QDropEvent

from plumelab.core.errors import PlumelabError
from plumelab.model.plume import Region
from plumelab.reports.plots import Map
from plumelab.simulate.regions import outline
from plumelab_app.gui.graphics.colouring import tint
from plumelab_app.gui.graphics.drawings import Outline, Picture, Snapshot
from plumelab_app.gui.graphics.theme import series_colour
from plumelab_app.gui.panels.run_map import REGION_COLOUR
from plumelab_app.gui.state import rendering, shapes
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.likeness import Likeness
from plumelab_app.gui.state.loader import Loader
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.output import starred_label
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import (
    CHEMICAL_MIME,
    SCORES,
    Display,
    Selection,
    letter,
    region_colour,
)
from plumelab_app.gui.widgets.image_view import Camera, ImageView

PLUME_VIEWS = {"after": "With plumes", "before": "Without plumes", "difference": "Difference"}
_WHOLE, _DETAIL, _MASK, _REGION = range(4)
_MASK_COLOUR, _PROFILE_COLOUR = "#ff5c5c", "#ffe066"
_DROPPED_SIZE = 84  # screen points across a plume made by dropping a chemical


class SceneView(ImageView):
    drawn = Signal()
    detailed = Signal()

    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        display: Display,
        editing: Editing,
        loader: Loader,
        likeness: Likeness,
        notifier: Notifier,
        threads: Threads,
        camera: Camera,
    ) -> None:
        super().__init__(camera)
        self._document, self._selection, self._display = document, selection, display
        self._editing, self._loader, self._likeness = editing, loader, likeness
        self._notifier = notifier
        self.whole: rendering.Overview | None = None
        self._views = rendering.Views()
        self._wanted: object = None
        self._masks_wanted: object = None
        self._problem = ""
        self._started_on: object = None
        self._last_detail: tuple[rendering.Overview | None, Picture | None] = None, None
        self._whole_job, self._detail_job = Latest(threads), Latest(threads)
        self._mask_job = Latest(threads)
        self.setAcceptDrops(True)
        for signal in (document.changed, display.look_changed, display.scale_changed):
            signal.connect(self._refresh)
        for signal in (selection.shape_changed, selection.probe_changed, self.view_changed):
            signal.connect(self._draw_outlines)
        display.tool_changed.connect(lambda: self.use_ruler(display.tool == "ruler"))
        display.axis_changed.connect(self._write_caption)
        self.view_changed.connect(self._fetch_detail)
        self.hovered.connect(self._point)

    def _point(self, point: shapes.Point | None) -> None:
        if pixel := self.pixel_at(point):
            self._selection.point_at(pixel)

    def value_at(self, point: shapes.Point | None) -> float | None:
        """As drawn there, by the finest picture."""
        pixel = self.pixel_at(point)
        for picture in map(self.pictures.get, (_DETAIL, _WHOLE)):
            if pixel and picture and picture.values.ndim == 2:
                place = np.subtract(pixel, picture.origin) // picture.step
                if (place >= 0).all() and (place < picture.values.shape).all():
                    value = float(picture.values[tuple(place)])
                    return None if np.isnan(value) else value
        return None

    def _refresh(self) -> None:
        scene, look = self._document.scene, self._display.look
        if scene is None or (self.whole and self.whole.plain.source is not scene.plain.source):
            for job in (self._whole_job, self._detail_job, self._mask_job):
                job.cancel()
            self._wanted = self._masks_wanted = None
            self._views, self._last_detail = rendering.Views(), (None, None)
            self._publish(None)
            self.clear()
        self.placeholder = "Reading the cube…" if scene else "The cube is not open."
        if scene is None:
            self.set_shape(0, 0)
            return
        self.set_shape(*scene.shape)
        self.set_geography(self._document.geography)
        scales = {name: each for name, each in self._display.scales.items() if name != SCORES}
        views, air = self._views, rendering.air_of(scene)
        if (wanted := (scene.pixels_key, air, look, scales)) != self._wanted:
            self._wanted = wanted
            self._whole_job.request(
                lambda: rendering.overview(scene, look, scales, views), self._show, self._fail
            )
        self._draw_outlines()
        self._draw_masks()
        if self.whole:
            self._likeness.refresh()

    def _show(self, whole: rendering.Overview) -> None:
        scene = self._document.scene
        if scene is None or whole.plain.source is not scene.plain.source:
            return
        if self._started_on is not scene.plain.source:
            self._started_on = scene.plain.source
            self.start_view()
        earlier = self.whole
        self._publish(whole)
        self.set_picture(whole.picture, _WHOLE)
        self._draw_outlines()
        self._draw_masks()
        if whole.picture.step == 1 or not earlier or earlier.look.mode != whole.look.mode:
            self._detail_job.cancel()
            self.set_picture(None, _DETAIL)
        self._fetch_detail()
        self._write_caption()
        loading = "library" in self._loader.activity
        if whole.problem and whole.problem != self._problem and not loading:
            self._notifier.notify(whole.problem, "error")
        self._problem = whole.problem
        self._likeness.refresh()
        self.drawn.emit()

    def _publish(self, whole: rendering.Overview | None) -> None:
        self.whole, display = whole, self._display
        display.view, display.every_layer = (whole.view, whole.source) if whole else (None, None)
        display.show_stretched(whole.stretched if whole else {})

    def _fail(self, error: PlumelabError) -> None:
        self._detail_job.cancel()
        self._publish(None)
        self._masks_wanted = None
        self.placeholder = str(error)
        self.clear()

    def drawing(self) -> Snapshot:
        """A class map is exported with its legend, not with a colour bar."""
        snapshot, whole = super().drawing(), self.whole
        if not (whole and whole.view.classes and whole.picture.step == 1):
            return snapshot
        names, inks = zip(*whole.legend, strict=True)
        values = np.nan_to_num(whole.picture.values).astype(int)
        return replace(snapshot, source=Map(values, classes=names, class_colours=inks))

    def _fetch_detail(self) -> None:
        whole, part = self.whole, self.visible_part()
        if whole is None or whole.picture.step == 1:
            return
        if part[0].step >= whole.picture.step or any(span.stop <= span.start for span in part):
            self._detail_job.cancel()
            self.set_picture(None, _DETAIL)
        else:
            self._detail_job.request(
                lambda: self._read_detail(whole, part), self._show_detail, self._fail
            )

    def _read_detail(self, whole: rendering.Overview, part: rendering.Part) -> Picture:
        """On a thread, but one job at a time, so each can build on the one before."""
        of, earlier = self._last_detail
        picture = rendering.detail(whole, part, earlier if of is whole else None)
        self._last_detail = whole, picture
        return picture

    def _show_detail(self, picture: Picture) -> None:
        self.set_picture(picture, _DETAIL)
        self.detailed.emit()

    def _write_caption(self) -> None:
        if (whole := self.whole) is None:
            return
        look, cube, display = whole.look, whole.cube, self._display
        if look.three_bands:
            title = ", ".join(display.band_text(cube.bands, band) for band in look.colour_bands)
            title = f"RGB of {title}" + ", decorrelated" * (look.mode == "false-colour")
        elif not look.one_band:
            title = whole.view.names[0]
        else:
            centre = display.band_text(cube.bands, look.band)
            title = f"Band {look.band + 1} of {len(cube.bands)}, {centre}"
            title += ", minus its neighbours" * (look.mode == "depth")
        if look.plumes != "after":
            title += (
                " · without plumes" if look.plumes == "before" else " · with minus without plumes"
            )
        marks = {
            "No values": whole.empty,
            "Bad band": look.one_band and look.band in whole.plain.bad_bands,
            "Plumes not embedded": bool(whole.problem),
            "Synthetic": cube.synthetic,
        }
        legend = [("left out of the background", _MASK_COLOUR)] if _MASK in self.pictures else []
        legend += whole.legend
        if self._document.modelled(gas for plume in cube.plumes for gas in plume.chemicals):
            legend.append(("* modelled signature", ""))
        self.set_caption(title, legend, " · ".join(mark for mark, true in marks.items() if true))

    def _draw_outlines(self) -> None:
        found = []
        project, selection = self._document.project, self._selection

        def add(region: Region, colour: str, label: str, selected: bool, dashed: bool) -> None:
            grips = shapes.grips(region, self.zoom) if selected else ()
            handles = tuple(grip.point for grip in grips if grip.verb != "Rotate")
            lever = next((grip.point for grip in grips if grip.verb == "Rotate"), None)
            found.append(
                Outline(
                    outline(region), colour, label, dashed, selected, handles=handles, lever=lever
                )
            )

        for index, plume in enumerate(project.plumes):
            colour = self._document.colour(next(iter(plume.chemicals), ""))
            add(
                plume,
                colour,
                starred_label(list(plume.chemicals), self._document.modelled(plume.chemicals)),
                index == selection.plume_index,
                False,
            )
        if project.region:
            add(project.region, REGION_COLOUR, "Region", selection.region_selected, True)
        for place, named in enumerate(project.regions):
            selected = place == selection.named_index
            add(named.region, region_colour(place), named.name, selected, False)
        if line := project.profile:
            found.append(Outline(np.array(line), _PROFILE_COLOUR, closed=False, handles=line))
        for place, pixel in enumerate(project.pins):
            colour = series_colour(place)
            found.append(Outline(np.array([pixel]), colour, letter(place), handles=(pixel,)))
        if (probe := selection.probe) and probe.kind == "pixel":
            found.append(Outline(np.array([probe.pixel]), REGION_COLOUR, handles=(probe.pixel,)))
        self.set_outlines("project", found)

    def _draw_masks(self) -> None:
        scene, project = self._document.require_scene(), self._document.project
        wanted = project.background_file, project.background_edits, project.region_file
        if wanted == self._masks_wanted:
            return
        self._masks_wanted = wanted

        def read() -> tuple[Picture | None, Picture | None]:
            allowed = scene.allowed_background()
            region = scene.region() if project.region_file else None
            return (
                None if allowed is None else tint(~allowed, _MASK_COLOUR, 90),
                None if region is None else tint(region, REGION_COLOUR, 90),
            )

        def show(pictures: tuple[Picture | None, Picture | None]) -> None:
            self.set_picture(pictures[0], _MASK)
            self.set_picture(pictures[1], _REGION)
            self._write_caption()

        self._mask_job.request(read, show)

    # Chemicals dragged from the library. Files are left for the window to take.

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(CHEMICAL_MIME) and self.whole is not None)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        point = self.to_pixel(event.position())
        chemical = _chemical(event)
        if self.pixel_at(point) is None:
            self.set_outlines("drop", ())
            event.ignore()
            return
        target = self._editing.drop_target(point, _DROPPED_SIZE / self.zoom)
        verb = "Mix in" if self._editing.plume_at(point) is not None else "New plume of"
        label = f"{verb} {self._document.gas_label(chemical)}"
        self.set_outlines("drop", [Outline(outline(target), "#ffffff", label, True, True)])
        event.acceptProposedAction()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.set_outlines("drop", ())

    def dropEvent(self, event: QDropEvent) -> None:
        self.set_outlines("drop", ())
        point = self.to_pixel(event.position())
        self._notifier.attempt(
            self._editing.drop_chemical, _chemical(event), point, _DROPPED_SIZE / self.zoom
        )
        self.setFocus()
        event.acceptProposedAction()


def _chemical(event: QDropEvent) -> str:
    return bytes(event.mimeData().data(CHEMICAL_MIME).data()).decode()

"""What the cube is, how it was read, and which of its bands and pixels are used."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit

from plumelab.core.wording import counted, spans_text
from plumelab.formats.units import NOT_RADIANCE, RADIANCE_UNITS, WAVELENGTH_UNITS
from plumelab.model.bands import LINE_SHAPES
from plumelab_app.common.band_lists import bands_in, parse_spans
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.loader import Loader
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.widgets.controls import (
    Choice,
    ElidedLabel,
    Label,
    column,
    form,
    icon_button,
    row,
    scrolling,
)


class CubePanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        editing: Editing,
        loader: Loader,
        notifier: Notifier,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._editing, self._loader = editing, loader
        self.name, self.facts = ElidedLabel("", "heading"), Label(wrap=True)
        self.notes = Label("", "info", wrap=True)
        self.radiance_unit = Choice(
            {}, lambda unit: self._reread(radiance_unit=unit), "The unit of the file's values"
        )
        self.wavelength_unit = Choice(
            {None: "as read"} | WAVELENGTH_UNITS,
            lambda unit: self._reread(wavelength_unit=unit),
            "The unit of the file's band centres",
        )
        self.line_shape = Choice(
            {None: "as read"} | {shape: shape for shape in LINE_SHAPES},
            lambda shape: self._reread("Change line shape", line_shape=shape),
            "Each band's response: sinc for an interferometer, gaussian for a grating or prism",
        )
        self.bad_bands = QLineEdit(placeholderText="such as 1-3, 40")
        self.bad_bands.setToolTip(
            "Bands to leave out, counted from 1. Or right-click the spectrum."
        )
        self.bad_bands.editingFinished.connect(lambda: notifier.attempt(self._type_bad_bands))
        self.background, self.region, self.truth = ElidedLabel(), ElidedLabel(), ElidedLabel()

        def with_buttons(label: ElidedLabel, load: str, clear: str) -> Any:
            buttons = [
                icon_button(name, actions[command].trigger, actions[command].statusTip())
                for name, command in (("folder-open-outline", load), ("close", clear))
            ]
            actions[clear].enabledChanged.connect(buttons[1].setVisible)
            buttons[1].hide()
            return row(label, *buttons, grow=label, spacing=0)

        fields = form(
            [
                ("Values in", self.radiance_unit),
                ("Bands in", self.wavelength_unit),
                ("Line shape", self.line_shape),
                ("Bad bands", self.bad_bands),
                (
                    "Background",
                    with_buttons(self.background, "load-background", "reset-background"),
                ),
                ("Region", with_buttons(self.region, "load-region", "clear-region")),
                ("Truth", with_buttons(self.truth, "load-truth", "clear-truth")),
            ]
        )
        self._relink = command_button(actions["relink"], "Locate the cube…", primary=True)
        body = column(self.name, self.facts, self._relink, fields, self.notes, None, margin=8)
        self.setLayout(column(scrolling(body)))
        self.follow(document.changed)

    def refresh(self) -> None:
        project, scene = self._document.project, self._document.scene
        self.name.setText(project.cube.name if project.cube else "")
        self._relink.setVisible(scene is None)
        from_file = bool(scene and project.cube and project.cube.path)
        self.radiance_unit.setEnabled(from_file)
        self.wavelength_unit.setEnabled(from_file)
        self.line_shape.setEnabled(from_file)
        self.bad_bands.setEnabled(scene is not None)
        edits = counted(len(project.background_edits), "edit") if project.background_edits else ""
        mask = ", ".join(filter(None, (Path(project.background_file).name, edits)))
        self.background.setText(mask or "any pixel")
        self.region.setText("drawn" if project.region else Path(project.region_file).name or "none")
        self.truth.setText(
            Path(project.truth_file).name or ("the plumes" if project.plumes else "none")
        )
        if scene is None:
            self.facts.setText("The cube is not open.")
            self.notes.say("")
            return
        cube, (rows, cols) = scene.plain, scene.shape
        first, last = cube.bands.wavelength[[0, -1]]
        lines = [
            f"{counted(rows, 'row')} × {counted(cols, 'column')}",
            f"{counted(len(cube.bands), 'band')}, {first:.3f} to {last:.3f} µm",
            "Sinc line shape" if cube.bands.line_shape == "sinc" else "",
            "Georeferenced" if cube.georeference else "",
            "Synthetic" if cube.synthetic else "",
        ]
        self.facts.setText("\n".join(filter(None, lines)))
        self.notes.say("\n\n".join(cube.notes))
        unit = cube.stored_unit if cube.thermal else NOT_RADIANCE
        units = {name: name for name in (*RADIANCE_UNITS, unit)} | {NOT_RADIANCE: "not radiance"}
        self.radiance_unit.offer(units)
        self.radiance_unit.display(unit)
        self.wavelength_unit.display(cube.options.wavelength_unit)
        self.line_shape.display(cube.options.line_shape)
        if not self.bad_bands.isModified():
            self.bad_bands.setText(spans_text(cube.bad_bands))

    def _reread(self, action: str = "Change unit", **changes: str | None) -> None:
        if cube := self._document.project.cube:
            options = replace(cube.options, **changes)
            self._loader.change_cube(action, replace(cube, options=options))
        self.invalidate()

    def _type_bad_bands(self) -> None:
        if self.bad_bands.isModified():
            self.bad_bands.setModified(False)
            self.invalidate()
            count = len(self._document.require_scene().plain.bands)
            self._editing.set_bad_bands(bands_in(parse_spans(self.bad_bands.text()), count))

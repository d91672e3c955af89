"""Spectra under the pointer, at pins, and over the region."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from plumelab.core.wording import spans_of
from plumelab.model.cube import RADIANCE_UNIT, Cube
from plumelab.model.layers import bounding_window
from plumelab.physics.planck import brightness_temperature
from plumelab.project.scene import Scene
from plumelab.reports.plots import INK, Line, LinePlot
from plumelab_app.gui.graphics.theme import series_colour
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import Document
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.rendering import mean_spectrum
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import WAVELENGTH, Display, Pixel, Selection, letter
from plumelab_app.gui.widgets.controls import Choice, column, row
from plumelab_app.gui.widgets.plot_view import PlotView

_REGION_COLOUR = "#22b8cf"


class SpectrumPanel(Panel):
    drawn = Signal()

    def __init__(
        self,
        document: Document,
        selection: Selection,
        display: Display,
        editing: Editing,
        notifier: Notifier,
        threads: Threads,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._selection, self._display, self._editing = selection, display, editing
        self._notifier = notifier
        self.plot = PlotView()
        self.quantity = Choice(
            {"radiance": "Radiance", "temperature": "Temperature"},
            lambda _quantity: self.invalidate(),
            "Radiance, or brightness temperature",
        )
        self.axis = Choice({False: "µm", True: "cm⁻¹"}, display.use_wavenumbers, "Spectral axis")
        self._clear = command_button(actions["clear-pins"], "Clear pins")
        self._job = Latest(threads)
        self._region: tuple[object, np.ndarray | None] = None, None
        controls = row(self.quantity, self.axis, None, self._clear)
        self.setLayout(column(controls, self.plot, grow=self.plot, margin=6, spacing=3))
        self.plot.clicked.connect(self._go_to_band)
        self.plot.menu_opening.connect(self._extend_menu)
        self.follow(document.changed, selection.pointer_moved)
        self.follow(display.look_changed, display.axis_changed)

    def refresh(self) -> None:
        scene = self._document.scene
        self.axis.display(self._display.in_wavenumbers)
        self._clear.setVisible(bool(self._document.project.pins))
        if scene is None:
            self._job.cancel()
            self.plot.show_message("")
            return
        self.quantity.setVisible(scene.plain.thermal)
        kelvin = scene.plain.thermal and self.quantity.value == "temperature"
        pointer, band = self._selection.pointer, self._display.look.band

        def read() -> LinePlot:
            return _plot(scene.plain, self._spectra(scene, pointer), kelvin, band)

        self._job.request(read, self._show, lambda error: self.plot.show_message(str(error)))

    def _show(self, plot: LinePlot) -> None:
        self.plot.show_plot(self._display.on_axis(plot))
        self.drawn.emit()

    def _spectra(self, scene: Scene, pointer: Pixel | None) -> list[Line]:
        cube, (rows, cols) = scene.cube_or_plain(), scene.shape
        x, lines = cube.bands.wavelength, []
        for place, (pin_row, pin_col) in enumerate(scene.project.pins):
            if 0 <= pin_row < rows and 0 <= pin_col < cols:
                lines.append(
                    Line(
                        x,
                        cube.spectrum(pin_row, pin_col),
                        letter(place),
                        colour=series_colour(place),
                    )
                )
        key = scene.pixels_key, scene.project.region, scene.project.region_file
        if key != self._region[0]:
            mask = scene.region()
            box = None if mask is None else bounding_window(mask)
            self._region = (
                key,
                mean_spectrum(cube, box, mask[box]) if box and mask is not None else None,
            )
        if (mean := self._region[1]) is not None:
            lines.append(Line(x, mean, "region", colour=_REGION_COLOUR))
        at = pointer or (rows // 2, cols // 2)
        lines.append(Line(x, cube.spectrum(*at), f"row {at[0]}, column {at[1]}", colour=INK))
        return lines

    def _band_at(self, x: float) -> int:
        return self._display.nearest_band(self._document.require_scene().plain.bands, x)

    def _go_to_band(self, x: float) -> None:
        if self._document.scene:
            self._display.change(band=self._band_at(x))

    def _extend_menu(self, menu: QMenu, x: float) -> None:
        band = self._band_at(x)
        bad = band in self._document.require_scene().plain.bad_bands
        menu.addSeparator()
        menu.addAction(
            f"Mark band {band + 1} as {'good' if bad else 'bad'}",
            lambda: self._notifier.attempt(self._editing.toggle_bad_band, band),
        )


def _plot(cube: Cube, spectra: list[Line], kelvin: bool, band: int) -> LinePlot:
    bands, bad, lines = cube.bands, list(cube.bad_bands), []
    for line in spectra:
        values = np.array(line.y, float)
        values[bad] = np.nan
        values = brightness_temperature(bands.wavelength, values) if kelvin else values
        label = line.label if np.isfinite(values).any() else f"{line.label} (no values)"
        lines.append(Line(line.x, values, label, line.style, line.colour))
    unit = RADIANCE_UNIT if cube.thermal else cube.stored_unit or "Value"
    low, high = bands.wavelength - bands.fwhm / 2, bands.wavelength + bands.fwhm / 2
    low = np.maximum(low, bands.wavelength / 2)
    return LinePlot(
        lines,
        WAVELENGTH,
        "Brightness (K)" if kelvin else unit,
        "Spectra",
        x_range=(float(low[0]), float(high[-1])),
        shaded=[(low[run[0]], high[run[-1]]) for run in spans_of(bad)],
        shaded_label="bad bands",
        x_marks=[bands.wavelength[min(band, len(bands) - 1)]],
    )

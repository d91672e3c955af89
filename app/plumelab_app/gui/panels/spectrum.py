"""Spectra under the pointer, at pins, and over regions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from plumelab.core.wording import spans_of
from plumelab.model.cube import RADIANCE_UNIT, Cube
from plumelab.model.layers import bounding_window
from plumelab.model.plume import Region
from plumelab.physics.planck import brightness_temperature
from plumelab.project.scene import Scene
from plumelab.reports.plots import INK, Line, LinePlot
from plumelab.simulate.regions import region_mask
from plumelab_app.gui.graphics.theme import series_colour
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.rendering import Views, mean_spectrum
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import (
    WAVELENGTH,
    Display,
    Pixel,
    Selection,
    letter,
    region_colour,
)
from plumelab_app.gui.widgets.controls import Choice, column, row
from plumelab_app.gui.widgets.plot_view import PlotView

_REGION_COLOUR = "#22b8cf"


class SpectrumPanel(Panel):
    drawn = Signal()

    def __init__(
        self,
        document: OpenProject,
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
            {"radiance": "Radiance", "temperature": "Temperature", "emissivity": "Emissivity"},
            lambda _quantity: self.invalidate(),
            "Radiance, brightness temperature, or the ground's emissivity and temperature",
        )
        self.axis = Choice({False: "µm", True: "cm⁻¹"}, display.use_wavenumbers, "Spectral axis")
        self._clear = command_button(actions["clear-pins"], "Clear pins")
        self._job = Latest(threads)
        self._views = Views()
        self._means: tuple[object, dict[Region | str, np.ndarray | None]] = None, {}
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
        quantity = self.quantity.value if scene.plain.thermal else "radiance"
        pointer, band = self._selection.pointer, self._display.look.band

        def read() -> LinePlot:
            spectra = self._spectra(scene, pointer)
            if quantity == "emissivity":
                spectra = self._emissivities(scene, spectra[::-1])  # the pointer's legend first
            return _plot(scene.plain, spectra, quantity, band)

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
        project, means = scene.project, {}
        earlier = self._means[1] if self._means[0] == scene.pixels_key else {}

        def add(key: Region | str, where: Callable[[], np.ndarray | None], *style: str) -> None:
            means[key] = mean = earlier[key] if key in earlier else _mean(cube, where())
            if mean is not None:
                lines.append(Line(x, mean, style[0], colour=style[1]))

        for place, named in enumerate(project.regions):
            mask = partial(region_mask, named.region, scene.shape)
            add(named.region, mask, named.name, region_colour(place))
        add(project.region or project.region_file, scene.region, "region", _REGION_COLOUR)
        self._means = scene.pixels_key, means
        at = pointer or (rows // 2, cols // 2)
        lines.append(Line(x, cube.spectrum(*at), f"row {at[0]}, column {at[1]}", colour=INK))
        return lines

    def _emissivities(self, scene: Scene, spectra: list[Line]) -> list[Line]:
        surface, radiance = self._views.surface(scene), np.array([line.y for line in spectra])
        found = zip(
            spectra, surface.emissivity(radiance), surface.temperature(radiance), strict=True
        )
        return [
            replace(line, y=values, label=line.label + f": {kelvin:.1f} K" * bool(kelvin > 0))
            for line, values, kelvin in found
        ]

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


def _mean(cube: Cube, mask: np.ndarray | None) -> np.ndarray | None:
    box = None if mask is None else bounding_window(mask)
    return mean_spectrum(cube, box, mask[box]) if box and mask is not None else None


def _plot(cube: Cube, spectra: list[Line], quantity: str, band: int) -> LinePlot:
    kelvin = quantity == "temperature"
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
        {"temperature": "Brightness (K)", "emissivity": "Emissivity"}.get(quantity, unit),
        "Spectra",
        x_range=(float(low[0]), float(high[-1])),
        shaded=[(low[run[0]], high[run[-1]]) for run in spans_of(bad)],
        shaded_label="bad bands",
        x_marks=[bands.wavelength[min(band, len(bands) - 1)]],
    )

"""The inspector of an embedded plume: what it holds, and whether it could be seen."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from plumelab.core.wording import number
from plumelab.model.cube import RADIANCE_UNIT
from plumelab.model.plume import MOST_BLUR, Plume, Shape
from plumelab.project.scene import Scene
from plumelab.reports.plots import Line, LinePlot
from plumelab.results.rates import conditions_for
from plumelab.simulate.leaks import rate_per_amount
from plumelab.simulate.regions import plume_profile
from plumelab_app.gui.panels.base import Actions, Panel
from plumelab_app.gui.state import shapes
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.editing import Editing
from plumelab_app.gui.state.rendering import mean_spectrum
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import WAVELENGTH, Display, Selection
from plumelab_app.gui.widgets.controls import (
    Choice,
    ElidedLabel,
    Label,
    Number,
    column,
    form,
    holder,
    icon_button,
    readings,
    row,
    scrolling,
)
from plumelab_app.gui.widgets.plot_view import PlotView

if TYPE_CHECKING:
    from plumelab.simulate.visibility import Visibility

_SHAPES = {
    "rectangle": "Rectangle",
    "ellipse": "Ellipse",
    "polygon": "Polygon",
    "wind": "Wind-blown",
}
_FIGURES = {
    "Optical depth": "In the darkest band, at the densest point. The linear model needs it small.",
    "Contrast": "The plume's temperature minus the ground's. Without contrast there is no signal.",
    "S/N, typical to peak": "A matched filter's signal-to-noise ratio: median pixel, and best.",
}


class PlumePanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        display: Display,
        editing: Editing,
        threads: Threads,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._selection, self._display, self._editing = selection, display, editing
        self.which = Choice({}, selection.select_shape, "The embedded plumes")
        self.amounts: dict[str, Number] = {}
        self.rates: dict[str, Number] = {}
        self._gases, self._gas_rows = column(spacing=3), list[QWidget]()
        self._listed: object = None
        self.temperature = Number(
            100, 2000, lambda kelvin: self._edit("Change temperature", temperature=kelvin),
            unit="K", blank="air + 5 K",
        )  # fmt: skip
        self.source_temperature = Number(
            100, 2000, lambda kelvin: self._edit("Change temperature", source_temperature=kelvin),
            unit="K at source", blank="same at source",
        )  # fmt: skip
        self.temperature.setToolTip("Where the gas is thin")
        self.source_temperature.setToolTip("At the source, or the densest point")
        self.blur = Number(
            0, MOST_BLUR, lambda pixels: self._edit("Change blur", blur=pixels), unit="px"
        )
        self.blur.setSingleStep(0.1)
        self.blur.setToolTip("The optics' blur, as a standard deviation")
        self.seed = Number(
            0, 1e9, lambda seed: self._edit("Change eddies", seed=int(seed)), decimals=0
        )
        self.seed.setToolTip("Each number gives a turbulent plume other eddies")
        self.shape = Choice(_SHAPES, self._pick_shape)
        self.profile = Choice(
            {"uniform": "Uniform", "gaussian": "Gaussian", "turbulent": "Turbulent"},
            lambda profile: self._edit("Change profile", profile=profile),
        )
        for choice in (self.shape, self.profile):
            choice.setMinimumContentsLength(5)
        self.centre = [Number(0, 1e7, self._type_place) for _ in range(2)]
        self.extent = [Number(2, 1e6, self._type_size) for _ in range(2)]
        self.angle = Number(
            -180, 180, lambda angle: self._edit("Rotate plume", angle=angle), unit="°"
        )
        self.plot = PlotView()
        self.plot.setMinimumHeight(130)
        self.verdict = Label("", "good", wrap=True)
        figures, self.figures = readings(_FIGURES)
        fields = form(
            [
                ("Temperature", row(self.temperature, self.source_temperature)),
                ("Shape", row(self.shape, self.profile)),
                ("Blur, eddies", row(self.blur, self.seed)),
                ("Row, column", row(*self.centre)),
                ("Size, angle", row(*self.extent, self.angle)),
            ]
        )
        self._details = holder(
            column(self._gases, fields, figures, self.verdict, self.plot, grow=self.plot)
        )
        self._advice = Label(
            "Drag a gas from the library onto the image to embed a simulated plume, or onto a "
            "plume to mix it in. Click a plume to edit it. The cube's file is never changed.",
            "muted",
            wrap=True,
        )
        self._advice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._advice.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        buttons = (
            icon_button("content-duplicate", actions["duplicate"].trigger, "Duplicate (Ctrl+D)"),
            icon_button("trash-can-outline", actions["delete"].trigger, "Delete (Del)"),
        )
        self._top = holder(row(self.which, *buttons, grow=self.which, spacing=2))
        self.setLayout(
            column(
                scrolling(
                    column(self._top, self._details, self._advice, grow=self._details, margin=8)
                )
            )
        )
        self._job = Latest(threads)
        self.follow(document.changed, selection.shape_changed, display.axis_changed)

    def refresh(self) -> None:
        scene, plume = self._document.scene, self._selection.plume
        titles: dict[int | None, str] = {} if plume else {None: "Choose a plume…"}
        for index, each in enumerate(self._document.project.plumes):
            titles[index] = f"Synthetic {index + 1}: {each.name or ' + '.join(each.chemicals)}"
        self.which.offer(titles)
        self.which.display(self._selection.plume_index)
        self._top.setVisible(bool(self._document.project.plumes))
        self._details.setVisible(plume is not None)
        self._advice.setVisible(plume is None)
        if plume is None or scene is None:
            self._job.cancel()
            return
        self._list_gases(plume)
        colour = self._document.colour(next(iter(plume.chemicals), ""))
        self.temperature.display(plume.temperature)
        self.source_temperature.display(plume.source_temperature)
        self.blur.display(plume.blur)
        self.seed.display(plume.seed)
        self.seed.setEnabled(plume.profile == "turbulent")
        self.shape.display(plume.shape)
        self.profile.display(plume.profile)
        self.angle.setEnabled(plume.shape != "polygon")
        values = *shapes.centre_of(plume), *shapes.size_of(plume), plume.angle
        for control, value in zip((*self.centre, *self.extent, self.angle), values, strict=True):
            control.display(value)
        self._job.request(
            lambda: _assess(scene, plume, colour),
            self._show,
            lambda error: self.verdict.say(str(error), "error"),
        )

    def _list_gases(self, plume: Plume) -> None:
        labels = {name: self._document.gas_label(name) for name in plume.chemicals}
        if labels != self._listed:
            self._listed, self.amounts, self.rates = labels, {}, {}
            while self._gas_rows:
                self._gas_rows[-1].hide()
                self._gas_rows.pop().deleteLater()
            for name, text in labels.items():
                amount = Number(0, 1e9, partial(self._type_amount, name), unit="ppm·m", decimals=3)
                amount.setToolTip("At the densest point")
                amount.setStepType(Number.StepType.AdaptiveDecimalStepType)
                amount.setFixedWidth(104)
                remove = icon_button("close", partial(self._remove_gas, name), f"Remove {name}")
                rate = Number(0, 1e9, partial(self._type_rate, name), unit="kg/h", decimals=3)
                rate.setToolTip("The leak that would make it, in the wind of the settings")
                rate.setStepType(Number.StepType.AdaptiveDecimalStepType)
                rate.setFixedWidth(92)
                self.rates[name], label = rate, ElidedLabel(text)
                parts = row(label, amount, rate, remove, grow=label, spacing=2)
                self._gas_rows.append(holder(parts))
                self._gases.addWidget(self._gas_rows[-1])
                remove.setHidden(len(labels) == 1)
                self.amounts[name] = amount
        for name, amount in self.amounts.items():
            amount.display(plume.chemicals[name])
            factor = self._rate_per_amount(plume, name)
            self.rates[name].setVisible(bool(factor))
            self.rates[name].display(plume.chemicals[name] * factor)

    def _rate_per_amount(self, plume: Plume, name: str) -> float:
        """Zero unless the wind, the pixel size and the gas's molar mass are known."""
        scene, library = self._document.scene, self._document.library
        if not (scene and library and name in library) or plume.shape == "polygon":
            return 0.0
        known = conditions_for(scene.project.settings, scene.plain.georeference, plume.centre)
        if not (known.wind and known.pixel_size and (mass := library[name].molar_mass)):
            return 0.0
        return rate_per_amount(plume, mass, known.wind, known.pixel_size)

    def _type_rate(self, name: str, rate: float) -> None:
        if (plume := self._selection.plume) and (factor := self._rate_per_amount(plume, name)):
            self._type_amount(name, min(rate / factor, 1e9))

    def _show(self, found: "tuple[Visibility, LinePlot | None]") -> None:
        seen, plot = found
        if plot:
            self.plot.show_plot(self._display.on_axis(plot))
        else:
            self.plot.show_message("")
        tone = "error" if not seen.visible else "warning" if seen.reasons else "good"
        self.verdict.say(" ".join((f"{seen.verdict}.", *seen.reasons)), tone)
        texts = (
            number(seen.optical_depth, 2),
            f"{seen.contrast:+.1f} K".replace("-", "−"),
            f"{number(seen.signal_to_noise, 2)} to {number(seen.peak_signal_to_noise, 2)}",
        )
        values = seen.optical_depth, seen.contrast, seen.signal_to_noise
        for label, text, value in zip(self.figures, texts, values, strict=True):
            label.setText(text if math.isfinite(value) else "–")

    def _replace(self, text: str, plume: Plume) -> None:
        index, scene = self._selection.plume_index, self._document.scene
        if index is not None and scene:
            self._editing.set_plume(index, shapes.moved(plume, (0, 0), scene.shape), text)
        self.invalidate()

    def _edit(self, text: str, **changes: Any) -> None:
        if plume := self._selection.plume:
            self._replace(text, replace(plume, **changes))

    def _type_amount(self, name: str, amount: float) -> None:
        if (plume := self._selection.plume) and name in plume.chemicals:
            self._edit("Change amount", chemicals=plume.chemicals | {name: amount})

    def _remove_gas(self, name: str) -> None:
        if plume := self._selection.plume:
            kept = {gas: amount for gas, amount in plume.chemicals.items() if gas != name}
            self._edit(f"Remove {name}", chemicals=kept)

    def _pick_shape(self, shape: Shape) -> None:
        if plume := self._selection.plume:
            self._replace("Change shape", shapes.as_shape(plume, shape))

    def _type_place(self, _value: float) -> None:
        if (plume := self._selection.plume) and (scene := self._document.scene):
            down, along = (
                box.value() - at
                for box, at in zip(self.centre, shapes.centre_of(plume), strict=True)
            )
            self._replace("Move plume", shapes.moved(plume, (down, along), scene.shape))

    def _type_size(self, _value: float) -> None:
        if plume := self._selection.plume:
            size = self.extent[0].value(), self.extent[1].value()
            self._replace("Resize plume", shapes.resized(plume, size))


def _assess(scene: Scene, plume: Plume, colour: str) -> "tuple[Visibility, LinePlot | None]":
    """Its visibility, and how the mean spectrum under it differs from the bare ground's."""
    from plumelab.simulate.visibility import assess

    seen = assess(scene.plain, scene.library or scene.candidates, plume, scene.atmosphere())
    (window, weights), cube = plume_profile(plume, scene.shape), scene.cube_or_plain()
    if cube is scene.plain or not weights.any():
        return seen, None
    with_gas, ground = (mean_spectrum(each, window, weights > 0) for each in (cube, scene.plain))
    change = with_gas - ground
    change[list(cube.bad_bands)] = np.nan
    line = Line(cube.bands.wavelength, change, "mean change under the plume", colour=colour)
    return seen, LinePlot(
        [line], WAVELENGTH, RADIANCE_UNIT, "Signal of a synthetic plume", y_marks=[0]
    )

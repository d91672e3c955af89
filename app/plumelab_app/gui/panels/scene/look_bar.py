"""The controls above the image: which view, which band, what stretch."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QSlider, QToolButton, QWidget

from plumelab_app.gui.panels.scene.view import PLUME_VIEWS, SceneView
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.viewing import MODES, THERMAL_MODES, Display
from plumelab_app.gui.widgets.controls import Choice, Label, icon_button, quietly, row, tooltip

_FORMULA_TIP = "Bands: b12, um(10.3), cm(967). Also bt(band), + - * / ^ < >, log, min, max, where"


class LookBar(QWidget):
    def __init__(
        self,
        document: OpenProject,
        display: Display,
        notifier: Notifier,
        view: SceneView,
        images_only: QAction,
    ) -> None:
        super().__init__()
        self._document, self._display = document, display
        self._view, change = view, display.change
        self.mode = Choice(MODES, lambda mode: change(mode=mode), "What the image shows")
        self.mode.setMinimumContentsLength(17)
        self.plumes = Choice(
            PLUME_VIEWS, lambda which: change(plumes=which), "Before or after the embedded plumes"
        )
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip("Band or component. Page Up and Page Down step through them.")
        self.slider.valueChanged.connect(self._slide)
        self._band_text = Label()
        self._band_text.setMinimumWidth(68)
        self.colour_bands = [Choice({}, partial(self._pick_colour, n), f"The band shown as {name}")
                             for n, name in enumerate(("red", "green", "blue"))]  # fmt: skip
        self.classes = Choice(
            {n: f"{n} classes" for n in range(2, 21)}, lambda n: change(classes=n), "How many"
        )
        self.formula = QLineEdit(placeholderText="(b40 - b30) / b30")
        self.formula.setToolTip(tooltip(_FORMULA_TIP))
        self.formula.editingFinished.connect(lambda: change(formula=self.formula.text()))
        for choice in (self.mode, self.plumes, self.classes):
            choice.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self._gap = Label()
        self.reading = Label("", "muted")
        self.reading.setToolTip("The image's value under the pointer")
        self.reading.setFixedWidth(64)
        self.reading.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        view.hovered.connect(self._read)
        whole_window = QToolButton()
        whole_window.setDefaultAction(images_only)
        self.setLayout(
            row(
                *(self.mode, self.plumes, self.slider, self._band_text, *self.colour_bands),
                *(self.classes, self.formula, self._gap, self.reading),
                icon_button(
                    "chart-histogram",
                    lambda: notifier.wanted.emit("stretch"),
                    "Histogram, stretch and colours",
                ),
                icon_button("fit-to-screen-outline", view.camera.fit, "Fit to view (Ctrl+0)"),
                whole_window,
                grow=self.slider,
            )
        )
        for signal in (
            document.changed,
            display.look_changed,
            display.axis_changed,
            view.drawn,
        ):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        scene, display = self._document.scene, self._display
        self.setEnabled(scene is not None)
        if scene is None:
            return
        look, bands = display.look, scene.plain.bands
        if look.band >= len(bands):
            return  # the look is about to be reset for a new cube
        self.mode.offer(
            {k: v for k, v in MODES.items() if scene.plain.thermal or k not in THERMAL_MODES}
        )
        self.mode.display(look.mode)
        self.plumes.display(look.plumes)
        self.plumes.setVisible(bool(scene.project.plumes) or look.plumes != "after")
        sliding, colour = look.one_band or look.one_component, look.three_bands
        self.reading.setHidden(look.mode == "band" or colour)  # the status bar has a band's
        self.slider.setVisible(sliding)
        self._band_text.setVisible(sliding)
        self.classes.setVisible(look.mode == "classes")
        self.classes.display(look.classes)
        self.formula.setVisible(look.mode == "arithmetic")
        if not self.formula.hasFocus():
            self.formula.setText(look.formula)
        self._gap.setHidden(sliding or look.mode == "arithmetic")
        if look.one_component:
            fitted = self._view.whole and self._view.whole.look.one_component
            count = len(self._view.whole.source.names) if self._view.whole and fitted else 20
            place, text = look.component, f"{min(look.component + 1, count)} of {count}"
        else:
            place, count, text = look.band, len(bands), display.band_text(bands, look.band)
        with quietly(self.slider):
            self.slider.setRange(0, count - 1)
            self.slider.setValue(place)
        self._band_text.setText(text)
        for choice, band in zip(self.colour_bands, look.colour_bands, strict=True):
            choice.setVisible(colour)
            if colour:
                choice.offer({n: display.band_text(bands, n) for n in range(len(bands))})
                choice.display(band)

    def _read(self, point: tuple[float, float] | None) -> None:
        value = self._view.value_at(point)
        self.reading.setText("" if value is None else f"{value:.4g}".replace("-", "−"))

    def _slide(self, place: int) -> None:
        self._display.change(**{"component" if self._display.look.one_component else "band": place})

    def _pick_colour(self, channel: int, band: int) -> None:
        bands = list(self._display.look.colour_bands)
        bands[channel] = band
        self._display.change(colour_bands=tuple(bands))

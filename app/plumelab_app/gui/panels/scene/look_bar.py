"""The controls above the image: which view, which band, what stretch."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSlider, QToolButton, QWidget

from plumelab_app.gui.panels.scene.view import MODES, PLUME_VIEWS, SceneView
from plumelab_app.gui.state.document import Document
from plumelab_app.gui.state.viewing import Display
from plumelab_app.gui.widgets.controls import Choice, Label, Number, icon_button, quietly, row

_STRETCHES = {0.0: "Full range", 0.1: "0.1% clip", 1.0: "1% clip", 2.0: "2% clip", 5.0: "5% clip"}
_BY_HAND = "by hand"


class LookBar(QWidget):
    def __init__(
        self, document: Document, display: Display, view: SceneView, images_only: QAction
    ) -> None:
        super().__init__()
        self._document, self._display = document, display
        self._view, change = view, display.change
        self.mode = Choice(MODES, lambda mode: change(mode=mode), "What the image shows")
        self.plumes = Choice(
            PLUME_VIEWS, lambda which: change(plumes=which), "Before or after the embedded plumes"
        )
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip("Band. Page Up and Page Down step through them.")
        self.slider.valueChanged.connect(lambda band: change(band=band))
        self._band_text = Label()
        self._band_text.setMinimumWidth(68)
        self.colour_bands = [Choice({}, partial(self._pick_colour, n), f"The band shown as {name}")
                             for n, name in enumerate(("red", "green", "blue"))]  # fmt: skip
        self.stretch = Choice(
            _STRETCHES | {_BY_HAND: "By hand"}, self._pick_stretch, "Stretch of the grey scale"
        )
        self.stretch.setMinimumContentsLength(7)
        self.levels = [Number(-1e12, 1e12, self._type_levels, decimals=4) for _ in range(2)]
        for level in self.levels:
            level.setFixedWidth(66)
        self._gap = Label()
        whole_window = QToolButton()
        whole_window.setDefaultAction(images_only)
        self.setLayout(
            row(
                *(self.mode, self.plumes, self.slider, self._band_text, *self.colour_bands),
                *(self._gap, self.stretch, *self.levels),
                icon_button("fit-to-screen-outline", view.camera.fit, "Fit to view (Ctrl+0)"),
                whole_window,
                grow=self.slider,
            )
        )
        for signal in (
            document.changed,
            display.look_changed,
            display.axis_changed,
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
            {k: v for k, v in MODES.items() if scene.plain.thermal or k != "temperature"}
        )
        self.mode.display(look.mode)
        self.plumes.display(look.plumes)
        self.plumes.setVisible(bool(scene.project.plumes) or look.plumes != "after")
        one_band, colour = look.one_band, look.mode == "false-colour"
        self.slider.setVisible(one_band)
        self._band_text.setVisible(one_band)
        self._gap.setHidden(one_band)
        with quietly(self.slider):
            self.slider.setRange(0, len(bands) - 1)
            self.slider.setValue(look.band)
        self._band_text.setText(display.band_text(bands, look.band))
        for choice, band in zip(self.colour_bands, look.colour_bands, strict=True):
            choice.setVisible(colour)
            if colour:
                choice.offer({n: display.band_text(bands, n) for n in range(len(bands))})
                choice.display(band)
        self.stretch.setHidden(colour)
        self.stretch.display(_BY_HAND if look.levels else look.stretch)
        for place, number in enumerate(self.levels):
            number.setVisible(look.levels is not None and not colour)
            number.display(look.levels[place] if look.levels else 0)

    def _pick_colour(self, channel: int, band: int) -> None:
        bands = list(self._display.look.colour_bands)
        bands[channel] = band
        self._display.change(colour_bands=tuple(bands))

    def _pick_stretch(self, stretch: float | str) -> None:
        if stretch != _BY_HAND:
            self._display.change(stretch=stretch, levels=None)
        elif self._view.whole:
            self._display.change(levels=self._view.whole.picture.levels)

    def _type_levels(self, _value: float) -> None:
        self._display.change(levels=tuple(number.value() for number in self.levels))

"""The histogram of the image or of a score map, with its stretch and colour table."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from plumelab.look.readings import histogram
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.viewing import CHANNELS, SCORES, Display
from plumelab_app.gui.widgets.controls import Choice, Label, Number, column, holder, row
from plumelab_app.gui.widgets.histogram import Histogram

_BY_HAND = "by hand"
_CLIPS = {0.0: "Full range", 0.1: "0.1% clip", 1.0: "1% clip", 2.0: "2% clip", 5.0: "5% clip"}
_COLOURS = {
    "": "Usual",
    "gray": "Grey",
    "gray_r": "Black hot",
    **{name: name.capitalize() for name in ("viridis", "inferno", "magma", "cividis", "turbo")},
    "RdBu_r": "Blue–red",
}


class StretchPanel(Panel):
    def __init__(self, document: OpenProject, display: Display) -> None:
        super().__init__(document)
        self._display = display
        self.target = Choice({}, lambda _target: self.invalidate(), "What to stretch")
        self.histogram = Histogram()
        self.histogram.dragged.connect(self._set_levels)
        self.clip = Choice(
            _CLIPS | {_BY_HAND: "By hand"}, self._pick_clip, "Pixels beyond each end"
        )
        self.colours = Choice(
            _COLOURS, lambda name: display.rescale(self.target.value, colours=name), "Colour table"
        )
        for choice in (self.clip, self.colours):
            choice.setMinimumContentsLength(5)
        self.levels = [Number(-1e12, 1e12, self._type_levels, decimals=6) for _ in range(2)]
        parts = self.target, self.histogram, row(*self.levels), row(self.clip, self.colours)
        self._controls: QWidget = holder(column(*parts, grow=self.histogram, spacing=4))
        self._note = Label("This view has no stretch.", "muted", wrap=True)
        self.setLayout(column(self._note, self._controls, grow=self._controls, margin=6))
        self.follow(display.shown_changed)

    def refresh(self) -> None:
        shown = self._display.stretched
        self._note.setHidden(bool(shown))
        self._controls.setVisible(bool(shown))
        if not shown:
            return
        new_scores = SCORES in shown and self.target.findText(SCORES) < 0
        self.target.offer({name: name for name in shown})
        if new_scores:
            self.target.display(SCORES)
        self.target.setVisible(len(shown) > 1)
        picture, scale = shown[self.target.value], self._display.scales[self.target.value]
        self.clip.display(_BY_HAND if scale.levels else scale.clip)
        self.colours.display(scale.colours)
        self.colours.setEnabled(self.target.value not in CHANNELS)
        for number, level in zip(self.levels, picture.levels, strict=True):
            number.display(float(f"{level:.6g}"))
        if not self.histogram.dragging:
            plot = histogram(picture.values, quantity=picture.label)
            self.histogram.show_plot(replace(plot, x_marks=picture.levels))

    def _set_levels(self, low: float, high: float) -> None:
        if low != high:
            self._display.rescale(self.target.value, levels=(min(low, high), max(low, high)))

    def _type_levels(self, _value: float) -> None:
        self._set_levels(*(number.value() for number in self.levels))

    def _pick_clip(self, clip: float | str) -> None:
        target = self.target.value
        if clip == _BY_HAND:
            self._set_levels(*self._display.stretched[target].levels)
        else:
            self._display.rescale(
                *CHANNELS if target in CHANNELS else [target], clip=clip, levels=None
            )

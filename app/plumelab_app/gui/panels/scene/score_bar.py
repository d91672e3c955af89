"""The threshold of a detector's run, and the stretch of its score map.

The map follows the slider at once. The run's alarms, counts and confusion table follow as fast as
they can be worked out, from the scores that it kept.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from plumelab.core.wording import counted
from plumelab.look.thresholds import SCALE, with_threshold
from plumelab.reports.plots import Map
from plumelab.results.result import Result
from plumelab_app.gui.graphics.colouring import colour_table, stretch, tint
from plumelab_app.gui.graphics.drawings import Picture, Snapshot
from plumelab_app.gui.panels.run_map import RunMap
from plumelab_app.gui.state.document import Document
from plumelab_app.gui.state.layers import Layer
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import SCORES, Display, Scale
from plumelab_app.gui.widgets.controls import Label, Number, icon_button, quietly, row

_STEPS = 200  # of the slider, to a factor of ten
_ALARM_COLOUR = "#ff8a3d"


class ScoreBar(QWidget):
    painted = Signal()

    def __init__(
        self,
        document: Document,
        runs: Runs,
        display: Display,
        notifier: Notifier,
        threads: Threads,
        view: RunMap,
    ) -> None:
        super().__init__()
        self._document, self._runs, self._display, self._view = document, runs, display, view
        self._run: ProjectRun | None = None
        self._layer: Layer | None = None
        self._index = 0  # of the scores that the number is for
        self._base: Snapshot | None = None  # the score map, as the run draws it
        self._scale = 1.0  # of the calibrated threshold
        self._gesture: object = None
        self._asked = self._answered = 0
        self._recount, self._repaint = Latest(threads), Latest(threads)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-_STEPS, 2 * _STEPS)
        self.slider.setToolTip("Every gas's threshold moves in proportion.")
        self.slider.valueChanged.connect(lambda place: self._set(10 ** (place / _STEPS)))
        self.slider.sliderPressed.connect(lambda: setattr(self, "_gesture", object()))
        self.slider.sliderReleased.connect(lambda: setattr(self, "_gesture", None))
        self.level = Number(1e-8, 1e12, lambda x: self._set(x / self._calibrated), decimals=8)
        self.level.setFixedWidth(84)
        self.count = Label()
        self.count.setMinimumWidth(150)
        controls = (
            *(Label("Threshold", "muted"), self.slider, self.level),
            icon_button("restore", lambda: self._set(1.0), "Back to the calibrated threshold"),
            self.count,
            icon_button("chart-histogram", lambda: notifier.wanted.emit("stretch"), "Stretch"),
        )
        self.setLayout(row(*controls, grow=self.slider, margin=4))
        view.drawn.connect(self._on_drawn)
        display.scale_changed.connect(self._restyle)

    @property
    def _calibrated(self) -> float:
        result = self._run.result if self._run else None
        return result.thresholds[self._index] / result.chosen.get(SCALE, 1) if result else 1.0

    def follow(self, run: ProjectRun | None, layer: Layer | None) -> None:
        result = run.result if run and not run.active else None
        run = run if result and result.thresholds else None
        if (run, layer) != (self._run, self._layer):
            self._base = None
            self._repaint.cancel()
            self._display.show_stretched({}, scores=True)
            self._display.rescale(SCORES, levels=None)
        if run is not self._run:
            self._recount.cancel()
            self._answered = self._asked
        self._run, self._layer = run, layer
        self.setVisible(run is not None)
        if not (run and run.final and result and layer):
            return
        known = layer[0] == "scores" and layer[1] in result.chemicals
        self._index = result.chemicals.index(layer[1]) if known else 0
        self.level.setVisible(layer[0] == "scores")
        if self._answered == self._asked:
            self._scale = result.chosen.get(SCALE, 1.0)
        self._show_level()

    def _show_level(self) -> None:
        with quietly(self.slider):
            self.slider.setValue(round(_STEPS * math.log10(self._scale)))
        self.level.display(float(f"{self._scale * self._calibrated:.4g}"))

    def _set(self, scale: float) -> None:
        if not (run := self._run) or not (before := run.final) or not (result := run.result):
            return
        self._scale, self._asked = scale, self._asked + 1
        self._show_level()
        self._restyle()
        gas = result.chemicals[self._index] if len(result.thresholds) > 1 else ""
        level, asked, gesture = scale * self._calibrated, self._asked, self._gesture

        def apply(output: RunOutput) -> None:
            self._answered = asked
            do, undo = (partial(self._settle, run, each) for each in (output, run.final or before))
            self._document.history.record("Change threshold", do, undo, gesture)

        self._recount.request(
            lambda: RunOutput.final(with_threshold(result, level, gas)),
            apply,
            lambda error: self.count.setText(str(error)),
        )

    def _settle(self, run: ProjectRun, output: RunOutput) -> None:
        run.settle(output)
        self._runs.changed.emit()

    def _on_drawn(self) -> None:
        scored = self._run and self._layer and self._layer[0] == "scores"
        drawing = self._view.drawing()
        self._base = drawing if scored and isinstance(drawing.source, Map) else None
        self._restyle()

    def _restyle(self) -> None:
        if not (result := self._run.result if self._run else None):
            return
        base, scale = self._base, self._display.scales[SCORES]
        level = self._scale * self._calibrated

        def draw() -> tuple[Snapshot | None, int]:
            return base and _styled(base, scale, level), _alarms(result)

        self._repaint.request(draw, lambda drawn: self._show(*drawn))

    def _show(self, snapshot: Snapshot | None, alarms: int) -> None:
        self.count.setText(f"Alarms in {counted(alarms, 'pixel')}")
        if snapshot and self._base:
            view = self._view
            view.show_snapshot(replace(snapshot, outlines=(), title=view.title), view.warning)
            self._display.show_stretched({SCORES: snapshot.pictures[1]}, scores=True)
            self.painted.emit()


def _alarms(result: Result) -> int:
    return int(np.count_nonzero(result.alarms()))


def _styled(base: Snapshot, scale: Scale, level: float) -> Snapshot:
    backdrop, scores = base.pictures[:2]
    sizes = np.abs(scores.values)
    top = stretch(sizes, scale.clip)[1]
    levels = scale.levels or (-top if scores.levels[0] < 0 else 0, top)
    label, colours = f"Score; alarm above {level:.3g}", scale.colours or scores.colour_map
    colour_table(colours)  # its import would stall the window's thread
    picture = Picture(scores.values, levels, colours, label)
    passed = sizes > level
    legend = ((counted(int(np.count_nonzero(passed)), "alarm"), _ALARM_COLOUR),)
    assert isinstance(base.source, Map)
    source = replace(base.source, label=label, limits=levels, colours=colours)
    # Only their edges, so that the scores inside a plume can still be read.
    inner = np.zeros_like(passed)
    inner[1:-1, 1:-1] = passed[:-2, 1:-1] & passed[2:, 1:-1] & passed[1:-1, :-2] & passed[1:-1, 2:]
    pictures = backdrop, picture, tint(passed & ~inner, _ALARM_COLOUR)
    return replace(base, pictures=pictures, legend=legend, source=source)

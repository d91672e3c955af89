"""The threshold of a detector's run, and the stretch of its score map.

The map follows the slider at once. The run's alarms, counts and confusion table follow as fast as
they can be worked out, from the scores that it kept.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import QSlider, QWidget

from plumelab.look.thresholds import with_threshold
from plumelab.model.findings import THRESHOLD_SCALE
from plumelab.reports.plots import Map
from plumelab_app.gui.graphics.colouring import colour_table, stretch, tint
from plumelab_app.gui.graphics.drawings import Picture, Snapshot
from plumelab_app.gui.panels.run_map import RunMap
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.layers import Layer
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import SCORES, ColourScale, Display
from plumelab_app.gui.widgets.controls import Label, Number, icon_button, quietly, row
from plumelab_app.gui.widgets.image_view import Part

_STEPS = 200  # of the slider, to a factor of ten
_RECOUNT_MS = 150  # during a drag: every panel of the run redraws for each
_ALARM_COLOUR = "#ff8a3d"


class ScoreBar(QWidget):
    painted = Signal()

    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        display: Display,
        threads: Threads,
        view: RunMap,
    ) -> None:
        super().__init__()
        self._document, self._runs, self._display, self._view = document, runs, display, view
        self._run: ProjectRun | None = None
        self._layer: Layer | None = None
        self._index = 0  # of the scores that the number is for
        self._base: Snapshot | None = None  # the score map, as the run draws it
        self._last: Snapshot | None = None  # and as it is on show
        self._scale = 1.0  # of the calibrated threshold
        self._gesture: object = None
        self._asked = self._sent = self._answered = 0
        self._rest = QTimer(self, singleShot=True, interval=_RECOUNT_MS)
        self._rest.timeout.connect(self._count_again)
        self._recount, self._repaint = Latest(threads), Latest(threads)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-_STEPS, 2 * _STEPS)
        self.slider.setToolTip("The threshold for an alarm. Every gas's moves in proportion.")
        self.slider.valueChanged.connect(lambda place: self._set(10 ** (place / _STEPS)))
        self.slider.sliderPressed.connect(lambda: setattr(self, "_gesture", object()))
        self.slider.sliderReleased.connect(self._release)
        self.level = Number(1e-8, 1e12, lambda x: self._set(x / self._calibrated), decimals=8)
        self.level.setFixedWidth(72)
        self.level.setToolTip("The threshold of the scores on show")
        reset = icon_button("restore", lambda: self._set(1.0), "Back to the calibrated threshold")
        title = Label("Threshold", "muted")
        self.setLayout(row(title, self.slider, self.level, reset, grow=self.slider, spacing=3))
        view.drawn.connect(self._on_drawn)
        view.view_changed.connect(self._restyle)
        display.scale_changed.connect(self._restyle)

    def sizeHint(self) -> QSize:
        return QSize(380, super().sizeHint().height())

    @property
    def _calibrated(self) -> float:
        result = self._run.result if self._run else None
        return (
            result.thresholds[self._index] / result.chosen.get(THRESHOLD_SCALE, 1)
            if result
            else 1.0
        )

    def follow(self, run: ProjectRun | None, layer: Layer | None) -> None:
        result = run.result if run and not run.active else None
        run = run if result and result.thresholds else None
        if (run, layer) != (self._run, self._layer):
            self._base = self._last = None
            self._repaint.cancel()
            self._display.show_stretched({}, scores=True)
            self._display.rescale(SCORES, levels=None)
        if run is not self._run:
            self._recount.cancel()
            self._answered = self._sent = self._asked
        self._run, self._layer = run, layer
        self.setVisible(run is not None)
        if not (run and run.final and result and layer):
            return
        known = layer[0] == "scores" and layer[1] in result.chemicals
        self._index = result.chemicals.index(layer[1]) if known else 0
        self.level.setVisible(layer[0] == "scores")
        if self._answered == self._asked:
            self._scale = result.chosen.get(THRESHOLD_SCALE, 1.0)
        self._show_level()

    def _show_level(self) -> None:
        with quietly(self.slider):
            self.slider.setValue(round(_STEPS * math.log10(self._scale)))
        self.level.display(float(f"{self._scale * self._calibrated:.4g}"))

    def _set(self, scale: float) -> None:
        self._scale, self._asked = scale, self._asked + 1
        self._show_level()
        self._restyle()
        if not (self._gesture and self._rest.isActive()):
            self._count_again()

    def _release(self) -> None:
        self._count_again()
        self._gesture = None

    def _count_again(self) -> None:
        run = self._run
        if self._sent == self._asked or not (
            run and (before := run.final) and (result := run.result)
        ):
            return
        self._sent = self._asked
        self._rest.start()
        gas = result.chemicals[self._index] if len(result.thresholds) > 1 else ""
        level, asked, gesture = self._scale * self._calibrated, self._asked, self._gesture

        def apply(output: RunOutput) -> None:
            self._answered = asked
            do, undo = (partial(self._settle, run, each) for each in (output, run.final or before))
            self._document.history.record("Change threshold", do, undo, gesture)

        self._recount.request(
            lambda: RunOutput.final(with_threshold(result, level, gas)),
            apply,
        )

    def _settle(self, run: ProjectRun, output: RunOutput) -> None:
        if run.result and output.result and output.result.truth is not run.result.truth:
            output = RunOutput.final(replace(output.result, truth=run.result.truth))  # loaded since
        run.settle(output)
        self._runs.changed.emit()

    def _on_drawn(self) -> None:
        """The run has drawn its map afresh, as it does after each recount."""
        scored = self._run and self._layer and self._layer[0] == "scores"
        drawing = self._view.drawing()
        if not (scored and isinstance(drawing.source, Map)):
            self._base = self._last = None
        elif self._base is None:
            self._base = drawing
        self._present()
        self._restyle()

    def _restyle(self) -> None:
        if base := self._base:
            scale, level = self._display.scales[SCORES], self._scale * self._calibrated
            part = self._view.visible_part()
            self._repaint.request(lambda: _styled(base, scale, level, part), self._show)

    def _show(self, snapshot: Snapshot) -> None:
        if self._base:
            self._last = snapshot
            self._present()
            shown, scores = self._display.stretched.get(SCORES), snapshot.pictures[1]
            if not shown or (shown.levels, shown.colour_map) != (scores.levels, scores.colour_map):
                self._display.show_stretched({SCORES: scores}, scores=True)
            self.painted.emit()

    def _present(self) -> None:
        if self._last:
            view = self._view
            view.show_snapshot(replace(self._last, outlines=(), title=view.title), view.warning)


def _styled(base: Snapshot, scale: ColourScale, level: float, part: Part) -> Snapshot:
    """With the alarms of the `part` in view, so that a flight line costs little more."""
    backdrop, scores = base.pictures[:2]
    values = scores.values
    reach = max(map(abs, stretch(values, scale.clip)))
    levels = scale.levels or (-reach if scores.levels[0] < 0 else 0, reach)
    colours = scale.colours or scores.colour_map
    colour_table(colours)  # its import would stall the window's thread
    count = np.count_nonzero(values > level)
    count += np.count_nonzero(values < -level) if scores.levels[0] < 0 else 0
    legend = ((f"{count:,} above {level:.3g}", _ALARM_COLOUR),)
    # Only their edges are marked, so that the scores inside a plume can still be read.
    edges = np.abs(values[part]) > level
    edges[1:-1, 1:-1] &= ~(edges[:-2, 1:-1] & edges[2:, 1:-1] & edges[1:-1, :-2] & edges[1:-1, 2:])
    origin, step = (part[0].start, part[1].start), part[0].step
    marks = replace(tint(edges, _ALARM_COLOUR), origin=origin, step=step)
    assert isinstance(base.source, Map)
    label = f"Score; alarm above {level:.3g}"
    source = replace(base.source, label=label, limits=levels, colours=colours)
    pictures = backdrop, Picture(values, levels, colours, "Score"), marks
    return replace(base, pictures=pictures, legend=legend, source=source)

"""Step and play through a sequence, track its plumes, and export them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSlider, QSplitter

from plumelab.core.errors import PlumelabError
from plumelab.sequences import summary
from plumelab.sequences.record import frame_path
from plumelab_app.gui.graphics.drawings import Snapshot
from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.panels.sequence.pictures import VIEWS, Showing, frame_snapshot
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.sequence import SequenceState
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.widgets import controls
from plumelab_app.gui.widgets.controls import Label, Number, column, holder, quietly, row
from plumelab_app.gui.widgets.image_view import ImageView
from plumelab_app.gui.widgets.plot_view import PlotView
from plumelab_app.gui.widgets.table_view import TableView

_PLAY_MILLISECONDS = 250
_EXPORTS = {
    "Table…": ["CSV table (*.csv)"],
    "Animation…": ["GIF animation (*.gif)"],
    "Report…": ["PDF report (*.pdf)", "HTML report (*.html)"],
}


class Questions(Protocol):
    def folder(self, title: str) -> Path | None: ...
    def save_file(self, title: str, stem: str, kinds: Sequence[str]) -> Path | None: ...
    def ask(self, title: str, text: str, answers: Sequence[str]) -> str: ...


class SequencePanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        state: SequenceState,
        notifier: Notifier,
        threads: Threads,
        questions: Questions,
    ) -> None:
        super().__init__(document)
        self.state, self._notifier, self._questions = state, notifier, questions
        self._drawing, self._drawn = Latest(threads), True
        self._player = QTimer(self, interval=_PLAY_MILLISECONDS)
        self._player.timeout.connect(self._play_on)
        self.view, self.plot, self.table = ImageView(), PlotView(), TableView()
        self.finding, self.outcome = controls.ElidedLabel(), Label(wrap=True)

        def redraw(_value: object) -> None:
            self.invalidate()

        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.slider.valueChanged.connect(state.go_to)
        self.play = controls.icon_button("play", self._toggle_play, "Play or pause")
        back, forward = (
            controls.icon_button(name, partial(self._step, by), tip)
            for name, by, tip in (("skip-previous", -1, "Back"), ("skip-next", 1, "Forward"))
        )
        self.showing = controls.Choice(VIEWS, redraw)
        self.showing.setMinimumContentsLength(18)
        self.reference, self.count = (Number(low, 9999, redraw, decimals=0) for low in (0, 2))
        self.count.setValue(4)
        self.band = Number(1, 9999, redraw, decimals=0, blank="Mean")
        self.band.display(None)
        self.interval = Number(0.01, 1e6, self._set_interval, unit="s", decimals=2, blank="Unknown")
        self.size_given = Number(0.001, 1e5, self._set_size, unit="m", decimals=3, blank="Unknown")
        self.start = controls.button("Track plumes…", self._start_or_stop, primary=True)
        self.exports = {
            title: controls.button(title, partial(self._export, title)) for title in _EXPORTS
        }
        looks = self.showing, self.reference, self.count, Label("Band"), self.band
        needs = Label("Interval"), self.interval, Label("Pixel size"), self.size_given
        top = row(*looks, None, *needs, self.start)
        transport = row(back, self.play, forward, self.slider, grow=self.slider)
        outcome = row(self.outcome, *self.exports.values(), grow=self.outcome)
        self._figures = figures = QSplitter()
        figures.addWidget(self.table)
        figures.addWidget(self.plot)
        figures.setSizes([600, 400])
        self._both = both = QSplitter(Qt.Orientation.Vertical)
        both.addWidget(holder(column(top, self.view, self.finding, transport, grow=self.view)))
        both.addWidget(holder(column(outcome, figures, grow=figures)))
        both.setChildrenCollapsible(False)
        self._make_room(for_figures=False)
        self.setLayout(column(both, margin=6))
        self.follow(document.changed, state.changed)

    def set_exposed(self, exposed: bool) -> None:
        super().set_exposed(exposed)
        if not exposed and self._player.isActive():
            self._toggle_play()

    def refresh(self) -> None:
        state, project, scene = self.state, self._document.project, self._document.scene
        last, view = max(len(state.frames) - 1, 0), self.showing.value
        with quietly(self.slider), quietly(self.reference), quietly(self.band):
            self.slider.setRange(0, last)
            self.slider.setValue(state.frame)
            self.reference.setMaximum(last)
            self.band.setMaximum(len(scene.plain.bands) if scene else 1)
        self.reference.setVisible(view == "difference")
        self.count.setVisible(view == "average")
        self.interval.follow(project.frame_interval)
        self.size_given.follow(project.settings.pixel_size)
        self.start.setText("Stop" if state.task else "Track plumes…")
        self.start.setEnabled(bool(state.frames and scene))
        self._show_tracking()
        if not (state.frames and scene):
            self._drawing.cancel()
            self._show_trouble("Open several cubes of one view together to make a sequence.")
            return
        number = int((self.reference if view == "difference" else self.count).value())
        band = int(self.band.value())
        showing = Showing(state.frame, view, number, band - 1 if band else None)
        draw = partial(frame_snapshot, project, scene.plain.thermal, state.tracking, showing)
        self._drawn = False
        self._drawing.request(
            draw, partial(self._show, state.frames[state.frame]), self._show_trouble
        )

    def _show(self, path: str, drawn: tuple[Snapshot, str]) -> None:
        snapshot, finding = drawn
        self.view.show_snapshot(snapshot, snapshot.warning)
        self.finding.setText(f"{Path(*Path(path).parts[-2:])}: {finding}")
        self._drawn = True

    def _show_trouble(self, trouble: PlumelabError | str) -> None:
        self.view.clear()
        self.finding.setText(str(trouble))
        self._drawn = True

    def _show_tracking(self) -> None:
        state, tracking = self.state, self.state.tracking
        for control in self.exports.values():
            control.setEnabled(bool(tracking) and not state.task)
        if (found := bool(tracking and tracking.tracks)) == self._figures.isHidden():
            self._make_room(found)
        if tracking is None:
            self.outcome.setText(state.trouble or ("Tracking…" if state.task else "Not tracked."))
            return
        lines = state.trouble, summary.headline(tracking), *tracking.cautions
        self.outcome.setText(" ".join(filter(None, [*lines, *summary.advice(tracking)])))
        self.table.show_table(summary.tracks_table(tracking))
        now = state.frame * (tracking.interval or 1)
        plot = summary.amounts_plot(tracking, named=False)
        self.plot.show_plot(replace(plot, x_marks=[now], y_label="ppm·m × pixels"))

    def _make_room(self, for_figures: bool) -> None:
        """The image has the whole page until there are plumes to list and plot."""
        self._figures.setVisible(for_figures)
        self._both.setSizes([680, 320] if for_figures else [1000, 1])

    def _step(self, by: int) -> None:
        self.state.go_to(self.state.frame + by)

    def _toggle_play(self) -> None:
        self._player.stop() if self._player.isActive() else self._player.start()
        self.play.setIcon(icon("pause" if self._player.isActive() else "play"))

    def _play_on(self) -> None:
        if self._drawn and self.state.frames:  # slow frames slow the film, and none is skipped
            self.state.go_to((self.state.frame + 1) % len(self.state.frames))

    def _set_interval(self, seconds: float | None) -> None:
        self._document.edit("Change the interval", frame_interval=seconds)

    def _set_size(self, metres: float | None) -> None:
        self._document.change_settings("Change the pixel size", pixel_size=metres)

    def _start_or_stop(self) -> None:
        if self.state.task:
            self.state.task.stop()
        elif folder := self._questions.folder("A folder for the frames' results"):
            text = f"{folder.name} holds the results of a sequence. Replace them?"
            ask = partial(self._questions.ask, "Replace results", text, ["Replace", "Cancel"])
            if not frame_path(folder, 0).exists() or ask() == "Replace":
                self._notifier.attempt(self.state.track, folder)

    def _export(self, title: str) -> None:
        if path := self._questions.save_file(title.rstrip("…"), "sequence", _EXPORTS[title]):
            self.state.export(path)
